package figure

import (
	"bytes"
	"encoding/xml"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/analysis/runtrace"
	"github.com/stepsweep/stepsweep/analysis/series"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// A boundsCheckingCanvas is a canvas that fails the test when anything is drawn off the page.
type boundsCheckingCanvas struct {
	vg.CanvasWriterTo
	t *testing.T
}

func (p boundsCheckingCanvas) checkPath(path vg.Path) {
	width, height := p.Size()
	for _, part := range path {
		if position := part.Pos; !(position.X >= 0 && position.X <= width && position.Y >= -1e-6 && position.Y <= height) {
			p.t.Fatalf("a path goes to %v, on a page of %v by %v", position, width, height)
		}
	}
}

func (p boundsCheckingCanvas) Stroke(path vg.Path) { p.checkPath(path); p.CanvasWriterTo.Stroke(path) }
func (p boundsCheckingCanvas) Fill(path vg.Path)   { p.checkPath(path); p.CanvasWriterTo.Fill(path) }

func (p boundsCheckingCanvas) FillString(face font.Face, position vg.Point, s string) {
	if !numeric.IsFinite(float64(position.X+position.Y)) || strings.Contains(s, "NaN") || strings.Contains(s, "Inf") {
		p.t.Fatalf("%q is written at %v", s, position)
	}
	p.CanvasWriterTo.FillString(face, position, s)
}

// extractTexts requires a figure to be well-formed SVG that stays on its page, and returns its texts.
func extractTexts(t *testing.T, f *Figure) (texts []string) {
	t.Helper()
	var svg bytes.Buffer
	if err := f.Write(&svg, func(w, h, scale vg.Length) vg.CanvasWriterTo { return boundsCheckingCanvas{SVG(w, h, scale), t} }); err != nil {
		t.Fatal(err)
	}
	for decoder := xml.NewDecoder(&svg); ; {
		token, err := decoder.Token()
		if err == io.EOF {
			return texts
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if !slices.Contains([]string{"svg", "g", "path", "text"}, token.Name.Local) {
				t.Fatalf("the SVG has a %s element", token.Name.Local)
			}
		case xml.CharData:
			if text := strings.TrimSpace(string(token)); text != "" {
				texts = append(texts, text)
			}
		}
	}
}

var extremeValues = []float64{0, 1, -1, 1e-3, 1 + 1e-15, 1 + 1e-12, 5e-324, 1e-310, 1e-30, 1e300, -1e300,
	math.MaxFloat64, -math.MaxFloat64, math.NaN(), math.Inf(1), math.Inf(-1)}

func TestExtremeValuesStayInBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		// Few distinct values in each figure make constant series and single outliers common.
		var pool []float64
		for range 1 + random.IntN(4) {
			pool = append(pool, extremeValues[random.IntN(len(extremeValues))])
		}
		for _, f := range buildExtremeFigures(random.IntN(6), func() float64 { return pool[random.IntN(len(pool))] }) {
			if t.Run("", func(t *testing.T) { extractTexts(t, f) }); t.Failed() {
				t.Fatalf("%s of the values %v", f.Title, pool)
			}
		}
	}
}

func buildExtremeFigures(n int, next func() float64) []*Figure {
	trace := &runtrace.Trace{Run: store.Run{FStart: next()}, StartEvals: 2}
	if n%2 == 0 {
		trace.Run.Outcome = record.Converged
	}
	s := searchPlot{runtrace.Search{FBefore: next(), Reference: next(), C1: 1e-4}}
	s.Slope = next()
	starts := &series.StartMap{Dim: 2}
	path := []point{{0, 0}}
	for i := range n {
		trace.Steps = append(trace.Steps, runtrace.TraceStep{Step: store.Step{Step: i + 1, Alpha: math.Abs(next()), F: next()}, Evals: int64(4 + 2*i)})
		s.Tried = append(s.Tried, store.Trial{Trial: i + 1, Alpha: math.Abs(next()), F: next(), Verdict: "armijo"})
		starts.Points = append(starts.Points, series.StartPoint{
			Coordinates: [2]float64{getNonzeroOr(next(), 0), getNonzeroOr(next(), 0)}, RunCounts: map[record.Outcome]int{record.Converged: 1, record.Error: i},
		})
		path = append(path, point{next(), next()})
	}
	panels := []panelData{{runs: []runSeries{{Trace: trace, style: seriesStyles[0]}}}}
	convergence, alpha, route := new(Figure), new(Figure), &Figure{Title: "Path"}
	drawConvergence(convergence, panels)
	drawAlpha(alpha, panels)
	x, y := panels[0].computeViewport([][]point{path})
	drawPath(route, panels[0], [][]point{path}, sampleSurface(x, y, 5, func(point) float64 { return next() }))
	return []*Figure{convergence, alpha, route, drawSearch(s), drawStarts([]*series.StartMap{starts})}
}

func TestUserTextIsEscaped(t *testing.T) {
	const markup = `</text><script>alert("&amp;")</script>`
	f := drawProfiles(markup, "a\x00b\nc\xff", []ranking.Profile{{Label: strings.Repeat("long ", 10_000)}}, seriesStyles)
	texts := extractTexts(t, f)
	for _, expected := range []string{markup, "a\ufffdb c\ufffd"} {
		if !slices.Contains(texts, expected) {
			t.Errorf("no text is %q in %q", expected, texts)
		}
	}
	if !slices.ContainsFunc(texts, func(s string) bool { return strings.HasSuffix(s, "…") && len(s) < 200 }) {
		t.Errorf("the long label was not cut: %q", texts)
	}
}

func TestTicks(t *testing.T) {
	for _, c := range []struct {
		axis     axis
		expected string
	}{
		{newLinearAxis("", newRange(0, 1), 0), "0 0.2 0.4 0.6 0.8 1"},
		{newLinearAxis("", newRange(-0.35, 0.25), 0), "−0.3 −0.2 −0.1 0 0.1 0.2"},
		{newLinearAxis("", newRange(1000.0005, 1000.0055), 0), "1000.001 1000.002 1000.003 1000.004 1000.005"},
		{newCountAxis("", 2), "0 1 2"},
		{newLogAxis("", newRange(1e-3)), "0.0005 0.0007 0.001 0.002"},
		{newLogAxis("", newRange(0)), "0"},
		{newLogAxis("", newRange(0, 1e-30, 1)), "0 10^−30 10^−25 10^−20 10^−15 10^−10 10^−5 10^0"},
		{newLogAxis("", newRange(1e-6, 0.01)), "10^−6 10^−5 10^−4 10^−3 10^−2"},
		{newLogAxis("", newRange(1, 1000)), "1 10 100 1000"},
		{newSymlogAxis("", newRange(-10, 1, 1e3)), "−10 −1 0 1 10 100 1000"},
		{newSymlogAxis("", newRange(5e-324, 1e-310)), "0"},
	} {
		var labels []string
		for _, tick := range c.axis.selectTicks(1000, 50) {
			if !tick.IsMinor() {
				labels = append(labels, tick.Label)
			}
		}
		if actual := strings.Join(labels, " "); actual != c.expected {
			t.Errorf("ticks %s, expected %s", actual, c.expected)
		}
	}
}

func TestContourOfParaboloidIsCircle(t *testing.T) {
	segments := sampleSurface(newRange(-2, 2), newRange(-1.5, 3), 101, func(p point) float64 { return p.x*p.x + p.y*p.y }).traceContour(1)
	length := 0.0
	for _, segment := range segments {
		length += math.Hypot(segment[0].x-segment[1].x, segment[0].y-segment[1].y)
		if radius := math.Hypot(segment[0].x, segment[0].y); math.Abs(radius-1) > 1e-3 {
			t.Fatalf("%v is %v from the centre", segment[0], radius)
		}
	}
	if math.Abs(length-2*math.Pi) > 0.01 {
		t.Errorf("the contour is %v long, expected 2π", length)
	}
}

func TestStepLineOfMillionPointsIsSmallAndAccurate(t *testing.T) {
	const n = 1_000_000
	steps := make([]ranking.ProfilePoint, n)
	for i := range steps {
		steps[i] = ranking.ProfilePoint{Budget: float64(i + 1), SolvedFraction: float64(i+1) / n}
	}
	points := buildStepLine(newLogAxis("", newRange(1, n)), steps)
	if len(points) > 2000 || points[0].y != 0 || points[len(points)-1].y != 1 {
		t.Errorf("%d points, from %v to %v", len(points), points[0], points[len(points)-1])
	}
	for _, p := range points {
		if expected := min(math.Floor(p.x)/n, 1); math.Abs(p.y-expected) > 0.02 {
			t.Fatalf("the share at %v is %v, expected %v", p.x, p.y, expected)
		}
	}
}

func TestMarkersPreserveOutcomeFractions(t *testing.T) {
	mixed := series.StartPoint{RunCounts: map[record.Outcome]int{record.Converged: 2, record.MaxSteps: 3}}
	pure := series.StartPoint{Coordinates: [2]float64{1, 0}, RunCounts: map[record.Outcome]int{record.MaxSteps: 1}}
	converged := assignOutcomes(slices.Repeat([]series.StartPoint{mixed, pure}, 100))[0]
	if len(converged) != 40 || slices.Contains(converged, point{1, 0}) {
		t.Errorf("converged are %v; expected 40 of the mixed starts", converged)
	}
}

func TestOutlineFollowsTheBand(t *testing.T) {
	of100 := func(rejected int64) health.RunCounts { return health.RunCounts{Trials: 100, Rejected: rejected} }
	m := heatMap{bandScale{health.DefaultBand}, [][]health.RunCounts{{of100(9), of100(10), of100(30), of100(31)}, {{}, of100(20), of100(100), of100(0)}}}
	outline := m.traceBandOutline()
	if len(outline) != 8 { // three squares in an L
		t.Errorf("the outline has %d edges, expected 8", len(outline))
	}
	for _, edge := range outline {
		if edge[0].x < 1 || edge[1].x > 3 {
			t.Errorf("the outline has %v, outside the middle columns", edge)
		}
	}
	for rate, expected := range map[float64]int{0: 0, 0.09: 1, 0.1: 2, 0.3: 2, 0.31: 3, 0.45: 4, 0.6: 5, 1: 6} {
		if actual := m.getColorIndex(rate); actual != expected {
			t.Errorf("a rate of %v has shade %d, expected %d", rate, actual, expected)
		}
	}
	if actual := (bandScale{health.DefaultBand}).formatRate(0.096); actual != "9.6%" {
		t.Errorf("a rate just under the band reads %s", actual)
	}
}

func TestRunWithoutStepsIsPlottedAtItsFinalValue(t *testing.T) {
	trace := &runtrace.Trace{Run: store.Run{FStart: 24, FFinal: 3, FEvals: 150}, StartEvals: 150}
	f := new(Figure)
	drawConvergence(f, []panelData{{runs: []runSeries{{Trace: trace}}}})
	if data := f.panels[0].data; len(data) != 1 || data[0].position != (point{150, 3}) || trace.Run.FStart != 24 {
		t.Errorf("the data points are %v", data)
	}
}
