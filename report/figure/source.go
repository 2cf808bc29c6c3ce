package figure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/analysis/comparison"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/analysis/runtrace"
	"github.com/stepsweep/stepsweep/analysis/series"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
	"github.com/stepsweep/stepsweep/tuning/replay"
)

// A Source holds the runs to plot and the plot options. It caches data that several plots share, so
// its fields must not change after the first Load.
type Source struct {
	DB        *store.Reader
	Selection store.Selection
	Subject   string // describes the selection
	Band      health.Band

	// The remaining fields are optional.
	X, Y, By    string  // columns of the runs view
	Runs        []int64 // from any sweep
	Step        int
	RunPrograms bool             // a replay may start a program that the database names
	Tolerance   float64          // of a solved run
	Baseline    *store.Sweep     // sweep A of a comparison
	Ranking     *ranking.Ranking // of the selection, if already computed

	isValidated        bool
	inputs             []store.Input
	names              map[string][]string // series.ListNames by column
	comparison         *comparison.Comparison
	swept              []string
	representativeRuns map[store.Selection]series.RepresentativeRuns
}

var errNoRuns = input.Errorf("no run matches the filter, so there is nothing to draw")

// FormatSubject describes a selection of one sweep, or of all sweeps if sweep is nil.
func FormatSubject(sweep *store.Sweep, where string) string {
	subject := "all sweeps"
	if sweep != nil {
		subject = sweep.FormatLabel()
	}
	if where != "" {
		subject += ", where " + where
	}
	return subject
}

// validateOptions rejects unknown columns, unknown runs and an empty selection.
func (s *Source) validateOptions(ctx context.Context) error {
	if s.isValidated {
		return nil
	}
	if err := s.Band.Validate(); err != nil {
		return err
	}
	for i, column := range []*string{&s.X, &s.Y, &s.By} {
		names, err := s.DB.ParseRunColumns(ctx, *column)
		if len(names) > 1 {
			err = input.Errorf("%q is more than one column", *column)
		}
		if err != nil {
			return fmt.Errorf("-%s: %w", []string{"x", "y", "by"}[i], err)
		}
		*column = strings.Join(names, "")
	}
	if len(s.Runs) > MaxSeriesCount {
		return input.Errorf("-run names %d runs, and a plot can distinguish %d; name fewer", len(s.Runs), MaxSeriesCount)
	}
	for _, id := range s.Runs {
		if _, err := s.DB.Run(ctx, id); err != nil {
			return err
		}
	}
	hasRuns, err := s.DB.HasSelectedRuns(ctx, s.getSelection())
	if err == nil && !hasRuns {
		err = errNoRuns
	}
	s.isValidated, s.names = err == nil, map[string][]string{}
	return err
}

// getSelection returns s.Runs as a selection if it is set, and otherwise s.Selection.
func (s *Source) getSelection() store.Selection {
	if len(s.Runs) == 0 {
		return s.Selection
	}
	return store.SelectRunIDs(s.Runs)
}

func joinIDs(ids []int64) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ", ")
}

// problemColumns are the columns that distinguish problems.
var problemColumns = []string{"l2", "condition", "problem", "dim"}

// listVaryingColumns returns the inputs that vary in the selection: swept parameters, then search and
// method, then problemColumns.
func (s *Source) listVaryingColumns(ctx context.Context) (names []string, err error) {
	if s.inputs != nil {
		return slices.Clone(s.swept), nil
	}
	inputs, err := s.DB.ReadInputs(ctx, s.Selection)
	if err != nil {
		return nil, err
	}
	for _, in := range inputs {
		if in.Varies && in.Setting && !isNameColumn(in.Name) && in.Name != "solver_version" {
			names = append(names, in.Name)
		}
	}
	algorithm := intersectNames(store.ListVaryingInputs(inputs), "search", "method", "solver")
	if len(algorithm) > 0 {
		if names, err = s.DB.ListSweptKeys(ctx, s.Selection, names); err != nil {
			return nil, err
		}
	}
	s.inputs, s.swept = inputs, slices.Concat(names, algorithm, intersectNames(store.ListVaryingInputs(inputs), problemColumns...))
	return slices.Clone(s.swept), nil
}

// isNameColumn reports whether the values of a column are self-explanatory.
func isNameColumn(column string) bool {
	return column == "problem" || slices.Contains(series.NameColumns, column)
}

// intersectNames returns the candidates that are available, in the order of candidates.
func intersectNames(available []string, candidates ...string) []string {
	return slices.DeleteFunc(slices.Clone(candidates), func(name string) bool { return !slices.Contains(available, name) })
}

func formatValueLabel(column, value string) string {
	if isNameColumn(column) {
		return value
	}
	return column + " = " + value
}

// readTrace is ReadTrace, but fails instead of returning a partial trace.
func (s *Source) readTrace(ctx context.Context, runID int64, options runtrace.TraceOptions) (*runtrace.Trace, error) {
	options.Replay = s.newReplayer().ReplayRun
	trace, err := runtrace.ReadTrace(ctx, s.DB, runID, options)
	if err != nil {
		return nil, err
	}
	return trace, wrapReplayError(runID, trace.Missing)
}

func wrapReplayError(runID int64, err error) error {
	switch {
	case errors.Is(err, replay.ErrProgram):
		return input.Errorf("run %d must be replayed for this plot, and that starts the program which the database "+
			"names for its problem; if you trust the database, add -run-programs", runID)
	case err != nil:
		return fmt.Errorf("run %d must be replayed for this plot: %w", runID, err)
	}
	return nil
}

func formatRunLabel(run store.Run) string {
	return fmt.Sprintf("run %d: %s", run.ID, FormatRunParameters(run))
}

// FormatRunParameters describes a run by its problem, solver, method and search parameters.
func FormatRunParameters(run store.Run) string {
	words := slices.DeleteFunc([]string{run.Problem, run.Text("solver"), run.Method, run.Search}, func(word string) bool { return word == "" || word == "builtin" })
	for _, key := range []string{"c1", "c2", "rho", "max_iter", "alpha_init"} {
		if value := run.Value(key); value != nil {
			words = append(words, formatValueLabel(key, series.FormatLabel(value)))
		}
	}
	for _, key := range []string{"x_scale", "f_scale", "options"} {
		if value := run.Text(key); value != "" && value != "none" && value != "{}" {
			words = append(words, formatValueLabel(key, value))
		}
	}
	return strings.Join(words, ", ")
}

func (s *Source) newReplayer() replay.Replayer { return replay.NewReplayer(s.DB, s.RunPrograms) }

// assignStyles returns a style for each of count series. If the series differ in method, solver or
// search, or there is only one, each gets the colour that its name has in every plot. getValue
// returns a column of a series.
func (s *Source) assignStyles(ctx context.Context, count int, getValue func(index int, column string) any) ([]seriesStyle, error) {
	styles := make([]seriesStyle, count)
	for i := range styles {
		styles[i] = getSeriesStyle(i)
	}
	for _, column := range series.NameColumns {
		values := make([]string, count)
		for i := range values {
			values[i] = store.ToString(getValue(i, column))
		}
		if distinct := slices.Compact(slices.Clone(values)); len(distinct) < 2 && (count != 1 || values[0] == "") {
			continue
		}
		if s.names[column] == nil {
			names, err := series.ListNames(ctx, s.DB, column)
			if err != nil {
				return nil, err
			}
			s.names[column] = append(names, "")
		}
		for i, value := range values {
			style := getSeriesStyle(max(0, slices.Index(s.names[column], value)))
			// Series that share a name keep its colour, and differ in their dashes and markers.
			for next := 0; next < len(seriesStyles) && slices.ContainsFunc(styles[:i], func(other seriesStyle) bool { return other.color == style.color && other.shape == style.shape }); next++ {
				style.dashes, style.shape = getSeriesStyle(next).dashes, getSeriesStyle(next).shape
			}
			styles[i] = style
		}
		break
	}
	return styles, nil
}
