package solver_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// listDisplacements returns the change of x in each step.
func (tr *trace) listDisplacements(start []float64) (listDisplacements [][]float64) {
	for _, s := range tr.steps {
		listDisplacements = append(listDisplacements, floats.SubTo(make([]float64, len(start)), s.X, start))
		start = s.X
	}
	return listDisplacements
}

func TestNewtonSolvesAQuadraticInOneUnitStep(t *testing.T) {
	p := buildFormula(t, "50*x^2 + 7*x*y + y^2 + 3*z^2 - y*z + x", 10, -20, 30)
	for _, search := range testedSearches[:8] {
		if tr := runSetting(t, p, setting{"method": "newton", "search": search}); tr.Outcome != record.Converged || tr.Trials != 1 || tr.MeanAlpha != 1 || tr.HEvals != 1 {
			t.Errorf("%s: %v", search, tr)
		}
	}
}

func TestExactSteepestDescentZigzags(t *testing.T) {
	const kappa = 50.0
	start := []float64{1, kappa} // where the bound on the rate is attained
	tr := runSetting(t, buildQuadratic(t, kappa, 1), setting{"method": "steepest", "search": "golden", "max_steps": 20}, start...)
	moves := tr.listDisplacements(start)
	for i := 1; i < 20; i++ {
		cosine := floats.Dot(moves[i], moves[i-1]) / floats.Norm(moves[i], 2) / floats.Norm(moves[i-1], 2)
		if rate := math.Sqrt(tr.steps[i].F / tr.steps[i-1].F); math.Abs(cosine) > 1e-5 || !isClose(rate, (kappa-1)/(kappa+1), 1e-6) {
			t.Errorf("step %d: cosine %v, rate %v", i+1, cosine, rate)
		}
	}
}

func TestConjugateMethodsFinishAQuadraticInNSteps(t *testing.T) {
	for _, s := range []setting{
		{"method": "bfgs"}, {"method": "lbfgs", "memory": 1}, {"method": "lbfgs"},
		{"method": "cg", "cg_formula": "fletcher-reeves"}, {"method": "cg", "cg_formula": "polak-ribiere"}, {"method": "cg", "cg_formula": "hager-zhang"},
	} {
		s["search"], s["c1"], s["c2"] = "more-thuente", 1e-12, 1e-10
		if tr := runSetting(t, buildQuadratic(t, 1, 2, 4, 7, 11, 16, 22, 29, 37), s, slices.Repeat([]float64{1}, 9)...); tr.Outcome != record.Converged || tr.Steps != 9 {
			t.Errorf("%v: %v", s, tr)
		}
	}
}

// On x² + ½y² from (1, 2), a first step of ¼ along −(2, 2) leads to (½, 3/2), where g = (1, 3/2).
// Then s = (−½, −½) and y = (−1, −½), and each second direction follows by hand.
func TestSecondDirections(t *testing.T) {
	for _, c := range []struct {
		s        setting
		expected []float64
	}{
		{setting{"method": "cg", "cg_formula": "fletcher-reeves", "restart": 0}, []float64{-1 - 2*3.25/8, -1.5 - 2*3.25/8}},
		{setting{"method": "cg", "cg_formula": "polak-ribiere", "restart": 0}, []float64{-1, -1.5}},
		{setting{"method": "cg", "cg_formula": "hager-zhang", "restart": 0}, []float64{-1 - 2*29.0/36, -1.5 - 2*29.0/36}},
		{setting{"method": "cg", "cg_formula": "fletcher-reeves", "restart": 1}, []float64{-1, -1.5}},
		{setting{"method": "cg", "cg_formula": "fletcher-reeves", "restart": "powell"}, []float64{-1, -1.5}},
		{setting{"method": "bfgs"}, []float64{-17.0 / 30, -41.0 / 30}},
		{setting{"method": "lbfgs"}, []float64{-17.0 / 30, -41.0 / 30}},
	} {
		c.s["search"], c.s["alpha_init"], c.s["max_steps"] = "fixed", 0.25, 2
		start := []float64{1, 2}
		if d := scaleVector(runSetting(t, buildQuadratic(t, 2, 1), c.s, start...).listDisplacements(start)[1], 4); !floats.EqualApprox(d, c.expected, 1e-14) {
			t.Errorf("%v: d = %v, expected %v", c.s, d, c.expected)
		}
	}
}

func TestAdamCorrectsItsBias(t *testing.T) {
	tr := runSetting(t, buildQuadratic(t, 2), setting{"method": "adam", "search": "fixed", "alpha_init": 0.5, "max_steps": 2}, 1)
	// The first step is α, so the gradients are 2 and 1.
	mean, squares := (0.9*2+1)/(1+0.9), (0.999*4+1)/(1+0.999)
	if expected := 0.5 - 0.5*mean/math.Sqrt(squares); math.Abs(tr.X[0]-expected) > 1e-7 {
		t.Errorf("%v, expected x = %v", tr, expected)
	}
}

func TestFirstStepRules(t *testing.T) {
	p, start := buildQuadratic(t, 2, 1), []float64{1, 2}
	for word, expected := range map[string]func(tr *trace) float64{
		"unit":         func(*trace) float64 { return 1 },
		"inverse-norm": func(tr *trace) float64 { return 1 / tr.steps[0].GradNorm },
		"previous":     func(tr *trace) float64 { return 1.2 * tr.steps[0].Alpha },
		"interpolated": func(tr *trace) float64 { return 2 * (tr.steps[0].F - tr.FStart) / tr.steps[1].Slope },
		// s is a multiple of (1, 1), and y the same multiple of (2, 1).
		"barzilai-borwein": func(*trace) float64 { return 2.0 / 3 },
	} {
		tr := runSetting(t, p, setting{"method": "steepest", "search": "armijo", "alpha_init": word, "max_steps": 2}, start...)
		if actual := tr.steps[1].Trials[0].Alpha; !isClose(actual, expected(tr), 1e-15) {
			t.Errorf("%s: the second search begins at %v, expected %v", word, actual, expected(tr))
		}
	}
}

func TestMissingDerivativesComeFromDifferences(t *testing.T) {
	objective := openObjective(t, buildBuiltin(t, "wood"))
	valueOnly := newCustomProblem(problems.Objective{Value: objective.Value}, -3, -1, -3, -1)
	withGradient := newCustomProblem(problems.Objective{Value: objective.Value, Gradient: objective.Gradient}, -3, -1, -3, -1)
	for _, method := range []string{"newton", "newton-cg", "lbfgs"} {
		for _, p := range []*problems.Problem{valueOnly, withGradient} {
			tr := runSetting(t, p, setting{"method": method})
			differenced := p == valueOnly || method != "lbfgs"
			if tr.FFinal > 1e-12 || tr.HEvals > 0 || (tr.DifferenceEvals > 0) != differenced || (tr.GEvals == 0) != (p == valueOnly) {
				t.Errorf("%s: %+v", method, tr.Result)
			}
		}
	}
}

func TestDifferenceFormulas(t *testing.T) {
	// For x³ at 2 the step is h = 2·fd_step, and the formulas give 12 + 6h + h² and 12 + h².
	for gradient, expected := range map[string]struct {
		g     float64
		evals int
	}{"forward": {15.25, 1}, "central": {12.25, 2}} {
		tr := runSetting(t, buildFormula(t, "x^3", 2), setting{"gradient": gradient, "fd_step": 0.25, "max_steps": 0})
		if tr.GradNorm != expected.g || tr.DifferenceEvals != expected.evals || tr.FEvals != 1+expected.evals || tr.GEvals != 0 {
			t.Errorf("%s: %+v", gradient, tr.Result)
		}
		for _, edge := range []string{"x + 0*sqrt(x)", "x + 0*sqrt(-x)"} {
			if tr := runSetting(t, buildFormula(t, edge, 0), setting{"gradient": gradient, "max_steps": 0}); !isClose(tr.GradNorm, 1, 1e-9) {
				t.Errorf("%s of %s: %v", gradient, edge, tr)
			}
		}
	}
}

func TestNoiseIsSeededByRepeat(t *testing.T) {
	p := buildQuadratic(t, 2)
	var values []float64
	for repeat := range 2000 {
		s := setting{"noise": 0.5, "repeat": repeat, "max_steps": 0}
		tr := runSetting(t, p, s, 3)
		if tr.ExactFStart != 9 || tr.FStart != runSetting(t, p, s, 3).FStart {
			t.Fatalf("repeat %d: %+v", repeat, tr.Result)
		}
		values = append(values, tr.FStart)
	}
	if mean, deviation := stat.MeanStdDev(values, nil); math.Abs(mean-9) > 0.04 || !isClose(deviation, 0.5, 0.06) {
		t.Errorf("mean %v, deviation %v", mean, deviation)
	}
}
