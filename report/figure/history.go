package figure

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/plot/plotter"

	"github.com/stepsweep/stepsweep/analysis/runtrace"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

// newHistoryLoader returns the loader of a plot of the steps of runs.
func newHistoryLoader(draw func(*Figure, []panelData)) func(context.Context, *Source) (*Figure, error) {
	return func(ctx context.Context, s *Source) (*Figure, error) {
		f, panels, err := s.loadPanels(ctx, s.getSelection(), false)
		if err == nil {
			draw(f, panels)
		}
		return f, err
	}
}

func drawConvergence(f *Figure, panels []panelData) {
	f.Title, f.dataColumns = "Convergence", listRunDataColumns("evaluations", "f", "f_minus_reference")
	for _, data := range panels {
		data.runs = slices.Clone(data.runs)
		for i, run := range data.runs {
			if len(run.Steps) == 0 && run.Run.FFinal < run.Run.FStart { // its solver has no line search
				data.runs[i].Trace = &runtrace.Trace{Run: run.Run, StartEvals: int64(run.Run.FEvals + run.Run.GEvals)}
				data.runs[i].Run.FStart = run.Run.FFinal
				f.addNote("A run with no recorded steps is shown only by its final f.")
			}
		}
		reference, hasReference := data.findReferenceValue()
		lines := data.buildLines(func(a runSeries) []point {
			points := []point{{float64(a.StartEvals), a.Run.FStart - reference}}
			for _, step := range a.Steps {
				points = append(points, point{float64(step.Evals), step.F - reference})
			}
			return points
		})
		x, y := computeLineRanges(lines...)
		if slices.ContainsFunc(data.runs, func(a runSeries) bool { return a.Run.Outcome != record.Diverged }) {
			_, y = data.computeRanges(lines)
		}
		yAxis := newValueAxis("f", y)
		if hasReference {
			yAxis = newLogAxis("f − f*", y)
			f.addNote("f* is the problem's known minimum, or else the lowest f in the panel.")
		}
		p := data.buildPanel(newProgressAxis("evaluations of f and g", x, lines), yAxis, lines)
		p.data = data.buildData(lines, func(step runtrace.TraceStep, position point) []any {
			if !hasReference {
				return []any{step.Evals, step.F, nil}
			}
			return []any{step.Evals, step.F, position.y}
		})
		f.panels = append(f.panels, p)
	}
}

// findReferenceValue returns the problem's known minimum, or the lowest f of the runs that did not
// diverge. It returns 0 and false if no minimum is known and no run converged or stalled: the
// distance to the last f would make any descent look like convergence.
func (data panelData) findReferenceValue() (reference float64, hasReference bool) {
	var values valueRange
	for _, a := range data.runs {
		known := a.Run.FFinal - a.Run.Number("f_gap")
		hasReference = hasReference || numeric.IsFinite(known) || a.Run.Outcome == record.Converged || a.Run.Outcome == record.Stalled
		values.addValues(a.Run.FStart, known)
		if a.Run.Outcome != record.Diverged {
			for _, step := range a.Steps {
				values.addValues(step.F)
			}
		}
	}
	if !hasReference {
		return 0, false
	}
	return values.low, true
}

var failedSearchStyle = seriesStyle{color: textColor, shape: cross}

func drawAlpha(f *Figure, panels []panelData) {
	f.Title, f.dataColumns = "Step length by step", listRunDataColumns("alpha", "step_length")
	for _, data := range panels {
		if slices.ContainsFunc(data.runs, func(a runSeries) bool { return isAlphaRelative(a.Run) }) {
			f.addNote(relativeAlphaNote)
		}
		failures := make([][]point, 0, len(data.runs))
		lines := data.buildLines(func(a runSeries) (points []point) {
			var failed []point
			for _, step := range a.Steps {
				points = append(points, point{float64(step.Step.Step), step.Alpha})
				if math.IsNaN(step.Alpha) {
					failed = append(failed, point{float64(step.Step.Step), 0})
					f.addLegendEntry("the search failed", failedSearchStyle)
				}
			}
			failures = append(failures, failed)
			return points
		})
		x, y := computeLineRanges(append(failures, lines...)...)
		p := data.buildPanel(newProgressAxis("step", x, lines), newLogAxis("step length α", y), lines)
		p.data = data.buildData(lines, func(step runtrace.TraceStep, _ point) []any {
			return []any{table.ConvertNaNToNil(step.Alpha), table.ConvertNaNToNil(cmp.Or(step.Length, math.NaN()))}
		})
		drawLines := p.drawData
		p.drawData = func(fr frame) {
			drawLines(fr)
			for i, failed := range failures {
				fr.addMarkers(seriesStyle{color: data.runs[i].style.color, shape: failedSearchStyle.shape}, markerSize, failed...)
			}
		}
		f.panels = append(f.panels, p)
	}
}

func (data panelData) buildLines(extract func(runSeries) []point) (lines [][]point) {
	for _, a := range data.runs {
		lines = append(lines, extract(a))
	}
	return lines
}

// computeRanges returns the ranges of the lines, ignoring all but the first step of a diverged run.
func (data panelData) computeRanges(lines [][]point) (x, y valueRange) {
	lines = slices.Clone(lines)
	for i, a := range data.runs {
		if a.Run.Outcome == record.Diverged {
			lines[i] = lines[i][:min(2, len(lines[i]))]
		}
	}
	return computeLineRanges(lines...)
}

// newProgressAxis is logarithmic if the longest line is over 8 times as long as another.
func newProgressAxis(label string, xRange valueRange, lines [][]point) axis {
	for _, line := range lines {
		if len(line) > 1 && xRange.high > 8*line[len(line)-1].x {
			return newLogAxis(label, xRange)
		}
	}
	return newCountAxis(label, xRange.high)
}

// buildPanel draws the longest lines first, so that they hide none of the others.
func (data panelData) buildPanel(x, y axis, lines [][]point) panel {
	return panel{title: data.title, x: x, y: y, drawData: func(f frame) {
		order := make([]int, len(lines))
		for i := range order {
			order[i] = i
		}
		slices.SortStableFunc(order, func(a, b int) int { return len(lines[b]) - len(lines[a]) })
		if _, y := computeLineRanges(lines...); !y.hasValues {
			f.addLabel(noteText, plotter.XY{X: 0.5, Y: 0.5}, 0, "nothing to draw: "+string(data.runs[0].Run.Outcome))
		}
		for _, i := range order {
			f.addSeries(data.runs[i].style, lines[i], data.isAlwaysConnected)
		}
	}}
}

const relativeAlphaNote = "The solver does not report α, so α is relative to the first trial of its step."

func isAlphaRelative(run store.Run) bool { return run.Number("alpha_relative") == 1 }

// listRunDataColumns returns the names of the cells of buildData.
func listRunDataColumns(valueColumns ...string) []string {
	return append([]string{"problem", "series", "run_id", "step"}, valueColumns...)
}

// buildData returns the data points of lines, each of which has a point for every step of its run,
// optionally preceded by the start as step 0.
func (data panelData) buildData(lines [][]point, getValues func(runtrace.TraceStep, point) []any) (points []dataPoint) {
	for i, run := range data.runs {
		steps := run.Steps
		if len(lines[i]) > len(steps) {
			steps = append([]runtrace.TraceStep{{F: run.Run.FStart, Evals: run.StartEvals}}, steps...)
		}
		for j, step := range steps {
			cells := append([]any{cmp.Or(data.title, run.Run.Problem), run.label, run.Run.ID, step.Step.Step}, getValues(step, lines[i][j])...)
			points = append(points, dataPoint{position: lines[i][j], cells: cells, target: &Target{RunID: run.Run.ID, Step: step.Step.Step}})
		}
	}
	return points
}
