package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
)

// A Run is a row of the runs view. The fields are its main columns, with NaN for a NULL float;
// Value, Number and Text give any column by name.
type Run struct {
	ID                      int64
	Problem, Method, Search string
	Outcome                 record.Outcome
	Message                 string

	Steps, Trials, Rejected int
	FEvals, GEvals          int
	RejectionRate           float64
	Health                  string // low, healthy or high; empty where the rate is NaN

	FStart, FFinal, GradNorm float64

	columns []string
	cells   []any
}

func newRun(columns []string, cells []any) Run {
	r := Run{columns: columns, cells: slices.Clone(cells)}
	getCount := func(column string) int { return toInt(r.Value(column)) }
	r.ID, _ = r.Value("run_id").(int64)
	r.Problem, r.Method, r.Search = r.Text("problem"), r.Text("method"), r.Text("search")
	r.Outcome, r.Message = record.Outcome(r.Text("outcome")), r.Text("message")
	r.Steps, r.Trials, r.Rejected = getCount("steps"), getCount("trials"), getCount("rejected")
	r.FEvals, r.GEvals = getCount("f_evals"), getCount("g_evals")
	r.RejectionRate, r.Health = r.Number("rejection_rate"), r.Text("health")
	r.FStart, r.FFinal, r.GradNorm = r.Number("f_start"), r.Number("f_final"), r.Number("grad_norm")
	return r
}

// HasValue reports whether f was computed, which is false for a run that ended before its first evaluation.
func (r Run) HasValue() bool { return !math.IsNaN(r.FStart) || r.Outcome == record.BadStart }

// HasGradient reports whether GradNorm was computed, even if as NaN.
func (r Run) HasGradient() bool {
	return !math.IsNaN(r.GradNorm) || (r.Outcome == record.BadStart || r.Outcome == record.Diverged) && numeric.IsFinite(r.FFinal)
}

// Value returns a column as an int64, a float64 or a string, or nil if it is NULL or unknown.
func (r Run) Value(column string) any {
	if i := slices.Index(r.columns, column); i >= 0 {
		return r.cells[i]
	}
	return nil
}

// Number returns a column's number, or NaN if it holds none.
func (r Run) Number(column string) float64 {
	if _, isText := r.Value(column).(string); isText { // alpha_init, restart or fd_step
		column += "_value"
	}
	return ToFloat64(r.Value(column))
}

// Text returns a column as text, which is empty for NULL.
func (r Run) Text(column string) string {
	if value := r.Value(column); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// Inputs yields the columns of the run's problem, start and setting that are not NULL.
func (r Run) Inputs() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, name := range ListInputColumns(r.columns) {
			if value := r.Value(name); value != nil && !yield(name, value) {
				return
			}
		}
	}
}

// InitialPoint returns the point at which the run began.
func (r Run) InitialPoint() []float64 { return parsePointJSON(r.Value("initial_point")) }

// XFinal returns the point at which the run ended.
func (r Run) XFinal() []float64 { return parsePointJSON(r.Value("x_final")) }

// Runs streams the selected runs in the order of their ids.
func (r *Reader) Runs(ctx context.Context, s Selection) iter.Seq2[Run, error] {
	return func(yield func(Run, error) bool) {
		columns, err := r.ListColumns(ctx, "runs")
		if err = cmp.Or(err, r.CheckFilter(ctx, s)); err != nil {
			yield(Run{}, err)
			return
		}
		for cells, err := range r.Rows(ctx, "SELECT * FROM "+s.BuildRunsSQL()+" ORDER BY run_id") {
			if err != nil {
				yield(Run{}, err)
			} else if !yield(newRun(columns, cells), nil) {
				return
			}
		}
	}
}

// Run returns the run with an id, from any sweep.
func (r *Reader) Run(ctx context.Context, id int64) (Run, error) {
	for run, err := range r.Runs(ctx, selectRun(id)) {
		return run, err
	}
	return Run{}, r.newMissingRunError(id)
}
