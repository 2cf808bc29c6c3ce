package problems

import (
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gocarina/gocsv"
	"gonum.org/v1/gonum/optimize/functions"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

// openBuiltin builds a built-in problem, at its default size if dim is 0.
func openBuiltin(t testing.TB, name string, dim int) (*Problem, *Objective) {
	t.Helper()
	return openSpec(t, Spec{Kind: "builtin", Builtin: name, Dim: dim})
}

func openSpec(t testing.TB, spec Spec) (*Problem, *Objective) {
	t.Helper()
	p, err := new(Loader).Build(spec)
	if err != nil {
		t.Fatal(err)
	}
	o, err := p.Open()
	if err != nil {
		t.Fatal(err)
	}
	return p, o
}

// getProbePoint has none of the zeros and equal entries that hide mistakes at a standard start.
func getProbePoint(p *Problem) []float64 {
	x := slices.Clone(p.Start)
	for j := range x {
		x[j] += float64(j+1) / 128
	}
	return x
}

// evaluateInto returns what fill writes over NaNs, so that an entry that it skips shows.
func evaluateInto(size int, fill func(out, x []float64), x []float64) []float64 {
	out := slices.Repeat([]float64{math.NaN()}, size)
	fill(out, x)
	return out
}

// assertClose checks each number to a relative tolerance, with floor as the smallest scale.
func assertClose(t *testing.T, description string, tolerance, floor float64, actual []float64, expected ...float64) {
	t.Helper()
	if len(actual) != len(expected) {
		t.Fatalf("%s has %d entries, expected %d", description, len(actual), len(expected))
	}
	for i := range expected {
		if !(math.Abs(actual[i]-expected[i]) <= tolerance*max(math.Abs(expected[i]), floor)) {
			t.Errorf("%s[%d] = %v, expected %v", description, i, actual[i], expected[i])
			return
		}
	}
}

func evaluateValue(o *Objective, x []float64) []float64 { return []float64{o.Value(x)} }

// The reference values were computed in Python, independently of this package.
func TestMGHMatchesReference(t *testing.T) {
	var names []string
	file, err := os.Open("testdata/mgh.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := gocsv.CSVToMaps(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		name := strings.ReplaceAll(row["name"], "_", "-")
		names = append(names, name)
		t.Run(name, func(t *testing.T) {
			p, o := openBuiltin(t, name, 0)
			expected := func(column string) []float64 { return fixture.ParseNumbers(t, row[column]) }
			if strconv.Itoa(p.ResidualCount) != row["m"] {
				t.Errorf("m = %d, expected %s", p.ResidualCount, row["m"])
			}
			probe := getProbePoint(p)
			assertClose(t, "start", 1e-15, 0, p.Start, expected("start")...)
			assertClose(t, "f_start", 1e-12, 0, evaluateValue(o, p.Start), expected("f_start")...)
			assertClose(t, "f_probe", 1e-12, 0, evaluateValue(o, probe), expected("f_probe")...)
			assertClose(t, "gradient_probe", 1e-11, 0, evaluateInto(p.Dim, o.Gradient, probe), expected("gradient_probe")...)
			assertClose(t, "minimum", 1e-11, 0, []float64{*p.Minimum}, expected("f_min")...)
			assertClose(t, "f at x_min", 1e-10, 1e-10, evaluateValue(o, expected("x_min")), *p.Minimum)
		})
	}
	if !slices.Equal(ListProblemSet("mgh"), names) {
		t.Errorf("the set is %v, expected %v", ListProblemSet("mgh"), names)
	}
}

func TestMGHAtOtherPublishedSizes(t *testing.T) {
	for _, c := range []struct {
		name            string
		n, m            int
		fStart, minimum float64
	}{
		{"watson", 6, 31, 30, 2.28767e-3},
		{"watson", 12, 31, 30, 4.72238e-10},
		{"penalty-1", 4, 5, 885.06264, 2.24997e-5},
		{"penalty-2", 4, 8, 2.340008805463, 9.37629e-6},
		{"chebyquad", 9, 9, 0.028882980288226, 0},
		{"chebyquad", 10, 10, 0.03376326546288, 4.77271e-3},
	} {
		t.Run(c.name+"/"+strconv.Itoa(c.n), func(t *testing.T) {
			p, o := openBuiltin(t, c.name, c.n)
			if p.ResidualCount != c.m {
				t.Errorf("m = %d, expected %d", p.ResidualCount, c.m)
			}
			assertClose(t, "f_start", 1e-12, 0, evaluateValue(o, p.Start), c.fStart)
			assertClose(t, "minimum", 1e-5, 0, []float64{*p.Minimum}, c.minimum)
		})
	}
}

func TestMGHMatchesGonum(t *testing.T) {
	for name, oracle := range map[string]interface {
		Func(x []float64) float64
		Grad(g, x []float64)
	}{
		"rosenbrock":           functions.ExtendedRosenbrock{},
		"powell-badly-scaled":  functions.PowellBadlyScaled{},
		"brown-badly-scaled":   functions.BrownBadlyScaled{},
		"beale":                functions.Beale{},
		"helical-valley":       functions.HelicalValley{},
		"gaussian":             functions.Gaussian{},
		"gulf":                 functions.GulfResearchAndDevelopment{},
		"box-3d":               functions.Box3D{},
		"powell-singular":      functions.ExtendedPowellSingular{},
		"wood":                 functions.Wood{},
		"brown-dennis":         functions.BrownAndDennis{},
		"biggs-exp6":           functions.BiggsEXP6{},
		"watson":               functions.Watson{},
		"extended-powell":      functions.ExtendedPowellSingular{},
		"penalty-1":            functions.PenaltyI{},
		"penalty-2":            functions.PenaltyII{},
		"variably-dimensioned": functions.VariablyDimensioned{},
		"trigonometric":        functions.Trigonometric{},
	} {
		forEachBuiltinSize(t, name, func(t *testing.T, p *Problem, o *Objective) {
			for _, x := range listPointsNearStart(p) {
				assertClose(t, "f", 1e-10, 0, evaluateValue(o, x), oracle.Func(x))
				expected := evaluateInto(p.Dim, oracle.Grad, x)
				assertClose(t, "gradient", 1e-10, computeMaxNorm(expected), evaluateInto(p.Dim, o.Gradient, x), expected...)
			}
		})
	}
}

func TestHelicalValleyAngleIsContinuousThroughTheStart(t *testing.T) {
	_, o := openBuiltin(t, "helical-valley", 0)
	for _, y := range []float64{1e-12, 0, math.Copysign(0, -1), -1e-12} {
		assertClose(t, "f", 1e-10, 0, evaluateValue(o, []float64{-1, y, 1}), 40*40+1)
	}
}
