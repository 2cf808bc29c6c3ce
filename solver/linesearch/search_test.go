package linesearch

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/record"
)

// A curve is φ with its slope, and a Line.
type curve func(alpha float64) (value, slope float64)

func (c curve) Keep() {}

func (c curve) Value(alpha float64, _ bool) (float64, bool) {
	value, _ := c(alpha)
	return value, true
}

func (c curve) Slope(alpha float64) float64 {
	_, slope := c(alpha)
	return slope
}

func (c curve) runSearch(rule *Rule, o Options, first float64) (trials []Trial, taken int, end End) {
	var s Searcher
	s.Reset(rule, o, c)
	value, slope := c(0)
	taken, end = s.Search(value, slope, first)
	return s.Trials(), taken, end
}

func findRule(name string) *Rule {
	return &Rules[slices.IndexFunc(Rules, func(r Rule) bool { return r.Name == name })]
}

func listAlphas(trials []Trial) []float64 {
	var all []float64
	for _, t := range trials {
		all = append(all, t.Alpha)
	}
	return all
}

// parabola has its minimum at α = 1.
var parabola curve = func(a float64) (float64, float64) { return (a - 1) * (a - 1), 2 * (a - 1) }

func newYanaiCurve(p, q float64) curve {
	weight := func(t float64) float64 { return math.Sqrt(1+t*t) - t }
	return func(a float64) (float64, float64) {
		left, right := math.Hypot(1-a, q), math.Hypot(a, p)
		return weight(p)*left + weight(q)*right, weight(p)*(a-1)/left + weight(q)*a/right
	}
}

func evaluateOscillatingCurve(a float64) (float64, float64) {
	const b, frequency = 0.01, 39 * math.Pi / 2
	value, slope := math.Abs(a-1), math.Copysign(1, a-1)
	if value < b {
		value, slope = (a-1)*(a-1)/(2*b)+b/2, (a-1)/b
	}
	sin, cos := math.Sincos(frequency * a)
	return value + (1-b)*sin/frequency, slope + (1-b)*cos
}

// paperTables are tables 1 to 6 of Moré and Thuente (1994), with a count for each of paperStarts.
var (
	paperStarts = []float64{1e-3, 1e-1, 1e1, 1e3}
	paperTables = []struct {
		curve  curve
		c1, c2 float64
		counts [4]int
	}{
		{func(a float64) (float64, float64) { return -a / (a*a + 2), (a*a - 2) / ((a*a + 2) * (a*a + 2)) },
			1e-3, 0.1, [4]int{6, 3, 1, 4}},
		{func(a float64) (float64, float64) {
			a += 0.004
			return math.Pow(a, 5) - 2*math.Pow(a, 4), 5*math.Pow(a, 4) - 8*math.Pow(a, 3)
		}, 0.1, 0.1, [4]int{12, 8, 8, 11}},
		{evaluateOscillatingCurve, 0.1, 0.1, [4]int{12, 12, 10, 13}},
		{newYanaiCurve(1e-3, 1e-3), 1e-3, 1e-3, [4]int{4, 1, 3, 4}},
		{newYanaiCurve(1e-2, 1e-3), 1e-3, 1e-3, [4]int{6, 3, 7, 8}},
		{newYanaiCurve(1e-3, 1e-2), 1e-3, 1e-3, [4]int{13, 11, 8, 11}},
	}
)

// The file lists the trials of dcsrch in SciPy 1.18.1, one line for each table and first trial.
func TestMoreThuenteMatchesPaperAndMINPACK(t *testing.T) {
	text, err := os.ReadFile("testdata/more_thuente_trials.txt")
	lines := slices.Collect(strings.Lines(string(text)))
	if err != nil || len(lines) != 24 {
		t.Fatalf("read %d lines, expected 24: %v", len(lines), err)
	}
	for i, line := range lines {
		table, expected := paperTables[i/4], fixture.ParseNumbers(t, line)
		trials, _, end := table.curve.runSearch(findRule("more-thuente"), Options{C1: table.c1, C2: table.c2, MaxIter: 64}, paperStarts[i%4])
		if end != Found || len(trials) != table.counts[i%4] ||
			!slices.EqualFunc(listAlphas(trials), expected, func(a, b float64) bool { return math.Abs(a-b) <= 1e-7*b }) {
			t.Errorf("table %d: tried %v, expected %v", i/4+1, listAlphas(trials), expected)
		}
	}
}

func TestWolfeSearchesMeetTheirConditionsOnThePapersFunctions(t *testing.T) {
	for _, name := range []string{"wolfe", "strong-wolfe", "hager-zhang"} {
		for i, table := range paperTables {
			for _, first := range paperStarts {
				o := Options{C1: table.c1 / 2, C2: table.c2, Rho: 0.5, MaxIter: 64}
				trials, taken, end := table.curve.runSearch(findRule(name), o, first)
				if end != Found {
					t.Fatalf("%s on table %d from %v found nothing in %v", name, i+1, first, listAlphas(trials))
				}
				value0, slope0 := table.curve(0)
				alpha := trials[taken].Alpha
				value, slope := table.curve(alpha)
				decreases := value <= value0+o.C1*alpha*slope0 ||
					name == "hager-zhang" && slope <= (2*o.C1-1)*slope0 && value <= value0+1e-6*math.Abs(value0)
				if !decreases || slope < o.C2*slope0 || name == "strong-wolfe" && slope > -o.C2*slope0 {
					t.Errorf("%s on table %d from %v accepted %+v", name, i+1, first, trials[taken])
				}
			}
		}
	}
}

func TestTrialsOnAParabola(t *testing.T) {
	for _, c := range []struct {
		search   string
		o        Options
		expected []float64
		taken    int
		end      End
	}{
		// Growth by 3 overshoots the Armijo limit of 0.8, and ρ = ¼ then comes back inside.
		{"wolfe", Options{C1: 0.6, C2: 0.7, Rho: 0.25, MaxIter: 9}, []float64{0.09375, 0.28125, 0.84375, 0.421875}, 3, Found},
		{"wolfe", Options{C1: 1e-4, C2: 0.1, Rho: 0.5, MaxIter: 2}, []float64{0.125, 0.375}, 1, Capped},
		{"strong-wolfe", Options{C1: 1e-4, C2: 0.1, MaxIter: 9}, []float64{0.5, 1.5, 1}, 2, Found},
		{"strong-wolfe", Options{C1: 1e-4, C2: 0.1, MaxIter: 2}, []float64{0.625, 1.875}, 0, Capped},
		{"hager-zhang", Options{C1: 1e-4, C2: 0.1, MaxIter: 9}, []float64{0.5, 2.5, 1}, 2, Found},
		{"armijo", Options{C1: 1e-4, Rho: 0.5, MaxIter: 3}, []float64{8, 4, 2}, -1, Capped},
		{"armijo", Options{C1: 1e-4, Rho: 0.5, MaxIter: 4}, []float64{8, 4, 2, 1}, 3, Found},
		{"armijo-interpolated", Options{C1: 1e-4, MaxIter: 9}, []float64{40, 4, 1}, 2, Found},
		{"damped", Options{Rho: 0.5, MaxIter: 9}, []float64{4, 2, 1}, 2, Found},
		{"damped", Options{Rho: 0.5, MaxIter: 9, AlphaMin: 1.5}, []float64{4, 2}, -1, Returned},
		{"fixed", Options{}, []float64{5}, 0, Found},
	} {
		trials, taken, end := parabola.runSearch(findRule(c.search), c.o, c.expected[0])
		if !slices.Equal(listAlphas(trials), c.expected) || taken != c.taken || end != c.end {
			t.Errorf("%s %+v tried %v and took %d with end %d, expected %v, %d, %d",
				c.search, c.o, listAlphas(trials), taken, end, c.expected, c.taken, c.end)
		}
	}
}

func TestGoldenFindsTheMinimumFromAnyFirstTrial(t *testing.T) {
	for _, first := range []float64{1e-20, 1e-3, 0.9, 1, 2, 1e6} {
		trials, taken, end := parabola.runSearch(findRule("golden"), Options{AlphaTol: 1e-6, MaxIter: 200}, first)
		if end != Returned || math.Abs(trials[taken].Alpha-1) > 1e-6 {
			t.Errorf("from %v: took %+v with end %d", first, trials[taken], end)
		}
	}
}

func TestNonmonotoneIgnoresValuesOutsideWindow(t *testing.T) {
	var s Searcher
	flat := func(float64) (float64, float64) { return 5, 0 }
	s.Reset(findRule("nonmonotone"), Options{C1: 1e-4, Rho: 0.5, MaxIter: 1, Lookback: 3}, curve(flat))
	for i, value := range []float64{9, 1, 1, 1} {
		if taken, _ := s.Search(value, -1, 1); (taken == 0) != (i < 3) {
			t.Errorf("search %d took trial %d", i+1, taken)
		}
	}
}

func TestProbeRecordsTrialsOfInvalidSearch(t *testing.T) {
	invalid := &Rule{Find: func(p *Probe, _ float64, _ Options) {
		p.WithSlope()
		p.Accept(Trial{Alpha: 7})
		for _, alpha := range []float64{math.NaN(), -1, 0, math.Inf(1), 3, 3, 0.5, 1e-300, 0.25, 1} {
			p.Try(alpha)
		}
	}}
	trials, taken, end := parabola.runSearch(invalid, Options{MaxIter: 3}, 1)
	if !slices.Equal(listAlphas(trials), []float64{3, 0.5, 0.25}) || taken != 1 || end != Capped || trials[0].Verdict != record.ArmijoFailed {
		t.Errorf("recorded %+v and took %d with end %d", trials, taken, end)
	}
}
