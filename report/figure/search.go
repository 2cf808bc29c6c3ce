package figure

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/stepsweep/stepsweep/analysis/runtrace"
	"github.com/stepsweep/stepsweep/analysis/series"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/store"
)

type searchPlot struct{ runtrace.Search }

func loadSearch(ctx context.Context, s *Source) (*Figure, error) {
	if len(s.Runs) > 1 {
		return nil, input.Errorf("this plot is of one search; give -run one run")
	}
	runID, step, err := series.SelectSearch(ctx, s.DB, s.getSelection(), s.Step, s.newReplayer().ReplayRun)
	if err != nil {
		return nil, err
	}
	trace, err := s.readTrace(ctx, runID, runtrace.TraceOptions{Step: step})
	if err != nil {
		return nil, err
	}
	if trace.Search == nil || len(trace.Search.Tried) == 0 {
		return nil, input.Errorf("step %d of run %d has no recorded trials", step, runID)
	}
	search := searchPlot{*trace.Search}
	if trace.Run.Value("c1") == nil && trace.Run.Text("solver") != "builtin" {
		search.C1 = math.NaN() // the decrease test of that solver is unknown
	}
	f := drawSearch(search)
	if isAlphaRelative(trace.Run) {
		f.addNote(relativeAlphaNote)
	}
	f.Subtitle = formatRunLabel(trace.Run)
	return f, nil
}

var verdictLegend = []struct {
	verdict string
	legendEntry
}{
	{"armijo", legendEntry{"rejected: failed the Armijo condition", seriesStyle{color: vermilion, shape: cross}}},
	{"nonfinite", legendEntry{"rejected: not finite", seriesStyle{color: purple, shape: pyramid}}},
	{"curvature", legendEntry{"failed the curvature condition", seriesStyle{color: orange, shape: box}}},
	{"probe", legendEntry{"probe", seriesStyle{color: sky, shape: ring}}},
	{"accepted", legendEntry{"accepted", seriesStyle{color: blue, shape: circle}}},
}

var (
	armijoStyle  = seriesStyle{color: textColor, width: 1.1}
	tangentStyle = seriesStyle{color: mutedColor, width: 0.8, dashes: []vg.Length{3, 2}}
)

func drawSearch(s searchPlot) *Figure {
	const maxTrialCount = 1000
	f := &Figure{Title: fmt.Sprintf("The trials of step %d", s.Step.Step), dataColumns: []string{"trial", "alpha", "f", "f_change", "verdict"}}
	var data []dataPoint
	yLabel, fBefore := "f(x + αd) − f(x)", s.FBefore
	if math.IsNaN(fBefore) { // an imported table may lack f at the start
		yLabel, s.FBefore, s.Reference, s.Slope = "f(x + αd)", 0, 0, math.NaN()
	}
	for _, t := range s.Tried {
		data = append(data, dataPoint{position: point{t.Alpha, t.F - s.FBefore}, cells: []any{t.Trial, t.Alpha, t.F, t.F - fBefore, t.Verdict}})
	}
	if n := len(s.Tried); n > maxTrialCount {
		s.Tried = slices.Concat(s.Tried[:maxTrialCount/2], s.Tried[n-maxTrialCount/2:])
		f.addNote(fmt.Sprintf("The first and last %d of %d trials are shown.", maxTrialCount/2, n))
	}
	x, y, alphas := s.buildAxes(f, yLabel)
	bound, tangent := make([]point, len(alphas)), make([]point, len(alphas))
	for i, alpha := range alphas {
		bound[i] = point{alpha, s.Reference - s.FBefore + s.C1*alpha*s.Slope}
		tangent[i] = point{alpha, alpha * s.Slope}
	}
	for _, k := range verdictLegend {
		if slices.ContainsFunc(s.Tried, func(t store.Trial) bool { return t.Verdict == k.verdict }) {
			f.addLegendEntry(k.label, k.style)
		}
	}
	if numeric.IsFinite(s.C1 * s.Slope) {
		f.addLegendEntry("Armijo line, c1 = "+formatNumber(s.C1, 6), armijoStyle)
	}
	if numeric.IsFinite(s.Slope) {
		f.addLegendEntry("tangent", tangentStyle)
	}
	f.panels = []panel{{x: x, y: y, data: data, drawData: func(fr frame) {
		fr.addLine(tangentStyle, tangent...)
		fr.addLine(armijoStyle, bound...)
		s.drawTrials(fr)
	}}}
	return f
}

// buildAxes uses logarithmic axes if the trials span too many decades. It also returns the values of α
// at which to evaluate the Armijo line and the tangent.
func (s searchPlot) buildAxes(f *Figure, yLabel string) (x, y axis, alphas []float64) {
	const xLabel, segments = "step length α", 200
	var lengths valueRange
	changes := newRange(0, s.Reference-s.FBefore)
	for _, t := range s.Tried {
		lengths.addValues(t.Alpha)
		changes.addValues(t.F - s.FBefore)
	}
	changes.addValues(lengths.minMagnitude * s.Slope)
	needsLogScale := changes.needsLogScale()
	x = newLinearAxis(xLabel, newRange(0, newRange(0, lengths.high).addPadding(2*axisMargin).high), 0)
	getAlpha := x.limits.interpolateValue
	if lengths.high > 40*lengths.minMagnitude || needsLogScale && lengths.high > 0 {
		x = newLogAxis(xLabel, newRange(lengths.minMagnitude, lengths.high))
		getAlpha = func(fraction float64) float64 { return math.Pow(10, x.limits.interpolateValue(fraction)) }
	}
	for i := range segments + 1 {
		alphas = append(alphas, getAlpha(float64(i)/segments))
	}
	changes.addValues(s.C1 * lengths.high * s.Slope)
	y = newLinearAxis(yLabel, changes.addPadding(2.5*axisMargin), 0)
	if needsLogScale {
		f.addNote("The change in f is on a symlog scale, which bends straight lines.")
		y = newSymlogAxis(yLabel, changes)
	}
	return x, y, alphas
}

// drawTrials marks the trials, with nonfinite ones along the top, and numbers those that do not
// overlap a later one.
func (s searchPlot) drawTrials(f frame) {
	getPosition := func(t store.Trial) plotter.XY {
		if change := t.F - s.FBefore; numeric.IsFinite(change) {
			return f.normalizePoints(point{getNonzeroOr(t.Alpha, 0), change})[0]
		}
		return plotter.XY{X: f.x.normalizeValue(getNonzeroOr(t.Alpha, 0)), Y: 0.98}
	}
	for _, k := range verdictLegend {
		marks := &plotter.Scatter{GlyphStyle: k.style.getGlyphStyle(3.3)}
		for _, t := range s.Tried {
			if t.Verdict == k.verdict {
				marks.XYs = append(marks.XYs, getPosition(t))
			}
		}
		f.Add(marks)
	}
	var numbered plotter.XYs
	for _, t := range slices.Backward(s.Tried) {
		position := getPosition(t)
		if !slices.ContainsFunc(numbered, func(p plotter.XY) bool { return math.Abs(p.X-position.X) < 0.036 && math.Abs(p.Y-position.Y) < 0.04 }) {
			numbered = append(numbered, position)
			f.addLabel(valueText, position, 9, fmt.Sprint(t.Trial))
		}
	}
}
