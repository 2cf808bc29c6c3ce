package figure

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/runtrace"
	"github.com/stepsweep/stepsweep/analysis/series"
	"github.com/stepsweep/stepsweep/store"
)

// A panelData holds the runs of one panel, which are all of one problem.
type panelData struct {
	title             string
	runs              []runSeries
	isAlwaysConnected bool // never draw its lines as dots
}

// A runSeries is a run with the style that it has throughout a figure.
type runSeries struct {
	*runtrace.Trace
	label string
	style seriesStyle
}

// maxPointCount limits the steps in one figure, and thus its file size.
const maxPointCount = 12000

// loadPanels reads s.Runs, or else representative runs of the selection, and returns a figure with
// their legend. It omits a problem whose runs cannot be read, and fails only if it omits all.
func (s *Source) loadPanels(ctx context.Context, runs store.Selection, withPath bool) (*Figure, []panelData, error) {
	column, selected, err := s.selectRepresentativeRuns(ctx, runs)
	if err != nil {
		return nil, nil, err
	}
	var ids []int64
	for _, p := range selected.Problems {
		ids = append(ids, p.IDs...)
	}
	options := runtrace.TraceOptions{Path: withPath, MaxSteps: min(2000, maxPointCount/max(len(ids), 1))}
	f := new(Figure)
	var panels []panelData
	failure := errNoRuns
	for _, p := range selected.Problems {
		data, err := s.loadPanel(ctx, f, p, column, options)
		if err == nil {
			panels = append(panels, data)
		} else if failure = err; ctx.Err() == nil {
			f.addNote(fmt.Sprintf("%s is omitted: %v.", p.Title, err))
		}
	}
	if len(panels) == 0 || ctx.Err() != nil {
		return nil, nil, cmp.Or(ctx.Err(), failure)
	}
	if err := s.styleSeries(ctx, f, panels, column); err != nil {
		return nil, nil, err
	}
	switch {
	case len(s.Runs) == 1:
		f.Subtitle, f.legend, panels[0].title = formatRunLabel(panels[0].runs[0].Run), nil, ""
	case len(s.Runs) == 0:
		f.addNote(fmt.Sprintf("Each line is the best run of its %s from the start where most runs converged (%s).", column, formatRunList(ids)))
		f.addTruncationNote(len(selected.Problems), selected.ProblemCount, "problems")
		f.addTruncationNote(MaxSeriesCount, selected.ValueCount, "values of "+column)
	}
	return f, panels, nil
}

func formatRunList(ids []int64) string {
	const maxListedRuns = 12
	switch {
	case len(ids) == 1:
		return "run " + joinIDs(ids)
	case len(ids) > maxListedRuns:
		return "runs " + joinIDs(ids[:maxListedRuns]) + " …"
	}
	return "runs " + joinIDs(ids)
}

// selectRepresentativeRuns also returns the column whose values the runs represent.
func (s *Source) selectRepresentativeRuns(ctx context.Context, runs store.Selection) (column string, selected series.RepresentativeRuns, err error) {
	if column = s.By; len(s.Runs) > 0 {
		column = "run_id"
	} else if column == "" {
		varying, err := s.listVaryingColumns(ctx)
		if err != nil {
			return "", selected, err
		}
		varying = slices.DeleteFunc(varying, func(name string) bool { return slices.Contains(problemColumns, name) })
		column = slices.Concat(intersectNames(varying, "method", "solver", "search", "rho"), varying, []string{"method"})[0]
	}
	selected, known := s.representativeRuns[runs]
	if !known {
		selected, err = series.SelectRepresentativeRuns(ctx, s.DB, runs, column, min(maxPanelCount, MaxSeriesCount))
		if err == nil {
			s.representativeRuns = map[store.Selection]series.RepresentativeRuns{runs: selected}
		}
	}
	return column, selected, err
}

func (s *Source) loadPanel(ctx context.Context, f *Figure, p series.ProblemRuns, column string, options runtrace.TraceOptions) (panelData, error) {
	data := panelData{title: p.Title}
	for _, id := range p.IDs {
		trace, err := s.readTrace(ctx, id, options)
		if err != nil {
			return panelData{}, err
		}
		label := formatValueLabel(column, series.FormatLabel(trace.Run.Value(column)))
		if column == "run_id" {
			label = formatRunLabel(trace.Run)
		} else if column == "method" && trace.Run.Method == "" {
			label = trace.Run.Text("solver")
		}
		if 0 < len(trace.Steps) && len(trace.Steps) < trace.Run.Steps {
			f.addNote("Long runs are drawn from an even sample of their steps.")
		}
		data.runs = append(data.runs, runSeries{Trace: trace, label: label})
	}
	return data, nil
}

// styleSeries adds each label to the legend, and gives its runs one style in all panels.
func (s *Source) styleSeries(ctx context.Context, f *Figure, panels []panelData, column string) error {
	var labels []string
	var firstRuns []store.Run
	for _, data := range panels {
		for _, run := range data.runs {
			if !slices.Contains(labels, run.label) {
				labels, firstRuns = append(labels, run.label), append(firstRuns, run.Run)
			}
		}
	}
	styles, err := s.assignStyles(ctx, len(labels), func(i int, nameColumn string) any {
		if column != nameColumn && column != "run_id" { // the label does not determine the name
			return nil
		}
		return firstRuns[i].Value(nameColumn)
	})
	if err != nil {
		return err
	}
	for _, data := range panels {
		for i, run := range data.runs {
			data.runs[i].style = styles[slices.Index(labels, run.label)]
			f.addLegendEntry(run.label, data.runs[i].style)
		}
	}
	return nil
}
