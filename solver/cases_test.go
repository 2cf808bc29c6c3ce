package solver_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

func buildFormula(t testing.TB, text string, start ...float64) *problems.Problem {
	t.Helper()
	p := buildProblem(t, problems.Spec{Kind: "formula", Formula: text})
	p.Start = start
	return p
}

// checkAllCombinations checks the run of each method with each search, other than fixed unless asked.
func checkAllCombinations(t *testing.T, p *problems.Problem, s setting, withFixed bool, isCorrect func(*solver.Config, *trace) bool) {
	t.Helper()
	for _, m := range solver.Methods {
		for _, rule := range linesearch.Rules {
			s["method"], s["search"] = m.Name, rule.Name
			c := s.newConfig()
			if c.CheckProblem(p) != nil || rule.Name == "fixed" && !withFixed {
				continue
			}
			tr := runConfig(t, p, c)
			if violations := tr.violations(c); len(violations) > 0 || !isCorrect(c, tr) {
				t.Errorf("%s with %s on %s: %v %v", m.Name, rule.Name, p.Name, tr, violations)
			}
		}
	}
}

func TestStartThatIsNotFinite(t *testing.T) {
	for _, p := range []*problems.Problem{buildFormula(t, "sqrt(x1) + x2^2", -4, 1), buildFormula(t, "exp(x^2)", 30), buildFormula(t, "sqrt(x)", 0)} {
		checkAllCombinations(t, p, setting{}, true, func(_ *solver.Config, tr *trace) bool {
			return tr.Outcome == record.BadStart && tr.Trials == 0 && slices.Equal(tr.X, p.Start)
		})
	}
}

func TestNaNRegion(t *testing.T) {
	p := buildFormula(t, "5*x^2 - log(x)", 2)
	tr := runSetting(t, p, newBacktrackingSetting(1e-4, 0.5, 64, 1))
	if tr.Trials != 5 || tr.NonfiniteTrials != 4 || tr.steps[0].Alpha != 0.0625 || !isClose(tr.FFinal, 3.298617890431526, 1e-15) {
		t.Errorf("%v", tr)
	}
	for _, first := range []any{1, nil} {
		checkAllCombinations(t, p, setting{"alpha_init": first, "gtol": 1e-9, "max_steps": 1e6}, false, func(_ *solver.Config, tr *trace) bool {
			return tr.Outcome != record.MaxSteps && isClose(tr.X[0], 0.316227766, 1e-7) && isClose(tr.FFinal, 1.65129254650, 1e-11)
		})
	}
	if tr := runSetting(t, p, setting{"method": "steepest", "search": "fixed", "alpha_init": 1}); tr.Outcome != record.Diverged || tr.X[0] != 2 {
		t.Errorf("a fixed step out of the domain: %v", tr)
	}
}

func TestStartAtTheOptimum(t *testing.T) {
	checkAllCombinations(t, buildFormula(t, "(x-4)^2 + 3*(y+1)^2", 4, -1), setting{}, true, func(_ *solver.Config, tr *trace) bool {
		return tr.Outcome == record.Converged && tr.Steps == 0 && tr.FEvals == 1 && tr.GEvals == 1 && tr.HEvals == 0
	})
}

func TestUnreachableTolerance(t *testing.T) {
	for _, first := range []any{1, nil} {
		s := setting{"alpha_init": first, "gtol": 1e-16, "max_steps": 1e9, "max_evals": 1e7}
		checkAllCombinations(t, buildFormula(t, "1 + (x^2-2)^2", 1), s, false, func(c *solver.Config, tr *trace) bool {
			// A memory of gradients, or of f behind a guessed first trial, slows the way down.
			endsPromptly := tr.Steps < 100 || (c.Beta > 0 || c.Lookback > 0 && first == nil) && tr.Steps < 400
			return tr.Outcome == record.Stalled && endsPromptly && isClose(tr.X[0], math.Sqrt2, 1e-7)
		})
	}
}

func TestCountsEqualObjectiveCalls(t *testing.T) {
	var values, gradients, hessians int
	counting := func(p *problems.Problem) *problems.Problem {
		objective := openObjective(t, p)
		return newCustomProblem(problems.Objective{
			Value:    func(x []float64) float64 { values++; return objective.Value(x) },
			Gradient: func(g, x []float64) { gradients++; objective.Gradient(g, x) },
			Hessian:  func(h, x []float64) { hessians++; objective.Hessian(h, x) },
		}, p.Start...)
	}
	countsMatch := func(_ *solver.Config, tr *trace) bool {
		defer func() { values, gradients, hessians = 0, 0, 0 }()
		return tr.FEvals == values && tr.GEvals == gradients && tr.HEvals == hessians
	}
	tr := runSetting(t, counting(buildFormula(t, "(x-3)^2", 0)), newBacktrackingSetting(1e-4, 0.5, 64, 10))
	if !countsMatch(nil, tr) || tr.Trials != 2 || tr.Rejected != 1 || tr.FEvals != 3 || tr.GEvals != 2 {
		t.Errorf("%+v", tr.Result)
	}
	p := counting(buildBuiltin(t, "wood"))
	checkAllCombinations(t, p, setting{"gradient": "forward", "max_steps": 20}, true, countsMatch)
	// Under a low cap a step often takes an earlier trial, whose gradient must not be recomputed.
	checkAllCombinations(t, p, setting{"max_iter": 3, "c2": 0.01, "max_steps": 50}, true, func(c *solver.Config, tr *trace) bool {
		needed := 1 + tr.DifferenceEvals
		for _, s := range tr.steps {
			for _, trial := range s.Trials {
				needed += boolToInt(trial.HasSlope || trial.Alpha == s.Alpha)
			}
		}
		return countsMatch(c, tr) && tr.FEvals == 1+tr.Trials && tr.GEvals == needed
	})
}

func TestIndefiniteHessian(t *testing.T) {
	for _, rule := range linesearch.Rules {
		tr := runSetting(t, buildFormula(t, "x^4/4 - x^2/2 + y^2", 0.1, 1), setting{"method": "newton", "search": rule.Name, "alpha_init": 1})
		if !isClose(tr.FFinal, -0.25, 1e-11) || tr.HessianShifts == 0 {
			t.Errorf("%s: %v, %d shifts", rule.Name, tr, tr.HessianShifts)
		}
	}
}

func TestSingularSystems(t *testing.T) {
	for _, c := range []struct {
		method string
		p      *problems.Problem
	}{
		{"newton", buildFormula(t, "(x+y-2)^2", 5, 1)},
		{"newton", buildFormula(t, "(x*y-1)^2 + (x-y)^4", 0, 0.5)},
		{"newton", buildFormula(t, "x^4 - 4*x + 3", 0)},
		{"newton", buildProblem(t, problems.Spec{Kind: "equations", Equations: []string{"x^2 + y^2 - 4"}})},
		{"gauss-newton", buildProblem(t, problems.Spec{Kind: "equations", Equations: []string{"1e8*x + 1e-8*y - 3", "2e8*x + 2e-8*y - 6"}})},
	} {
		start := c.p.Start
		if c.p.IsRootFinding {
			start = []float64{1, 0.5}
		}
		if tr := runSetting(t, c.p, setting{"method": c.method}, start...); tr.Outcome != record.Converged || tr.FFinal > 1e-8 || tr.HessianShifts == 0 {
			t.Errorf("%s on %s: %v, %d shifts", c.method, c.p.Name, tr, tr.HessianShifts)
		}
	}
}

func TestNegativeCurvaturePair(t *testing.T) {
	for _, method := range []string{"bfgs", "lbfgs"} {
		for _, first := range []any{1, nil} {
			tr := runSetting(t, buildFormula(t, "x^4/4 - x^2/2", 0.1), setting{"method": method, "search": "armijo", "alpha_init": first})
			if !isClose(tr.FFinal, -0.25, 1e-11) || tr.SkippedUpdates == 0 {
				t.Errorf("%s: %v, %d skipped", method, tr, tr.SkippedUpdates)
			}
		}
	}
}

func TestHugeScale(t *testing.T) {
	checkAllCombinations(t, buildFormula(t, "exp(x) + exp(-x)", 50), setting{}, false, func(_ *solver.Config, tr *trace) bool {
		return isClose(tr.FFinal, 2, 1e-11)
	})
	checkAllCombinations(t, buildFormula(t, "1e20*((x-1)^2 + (y+2)^2)", 0, 0), setting{}, false, func(_ *solver.Config, tr *trace) bool {
		return floats.EqualApprox(tr.X, []float64{1, -2}, 1e-9)
	})
	if tr := runSetting(t, buildFormula(t, "exp(x) + exp(-x)", 500), setting{}); !isClose(tr.FFinal, 2, 1e-11) {
		t.Errorf("where the square of g overflows: %v", tr)
	}
	if tr := runSetting(t, buildFormula(t, "exp(x) + exp(-x)", 50), newBacktrackingSetting(1e-4, 0.5, 100, 1)); tr.Trials != 67 || tr.FailedSearches != 0 {
		t.Errorf("halving from 1: %v", tr)
	}
}

func TestTinyScale(t *testing.T) {
	p := buildFormula(t, "1e-20*((x-1)^2 + 10*(y+2)^2)", 0, 0)
	for _, method := range []string{"lbfgs", "bfgs", "steepest", "newton", "cg"} {
		for _, search := range []string{"wolfe", "armijo"} {
			if tr := runSetting(t, p, setting{"method": method, "search": search, "gtol": 1e-27}); tr.Outcome != record.Converged {
				t.Errorf("%s with %s: %v", method, search, tr)
			}
		}
	}
}

func TestValueLostInRounding(t *testing.T) {
	p := buildFormula(t, "1e12 + (x-1)^2 + 10*(y-2)^2", 1.001, 2.001)
	for _, first := range []any{1, nil} {
		checkAllCombinations(t, p, setting{"alpha_init": first, "gtol": 1e-8}, false, func(c *solver.Config, tr *trace) bool {
			if c.Search.Name == "hager-zhang" {
				return tr.Outcome == record.Converged && floats.EqualApprox(tr.X, []float64{1, 2}, 1e-8)
			}
			return (tr.Outcome == record.Converged || tr.Outcome == record.Stalled) && tr.MaxIterHits == 0 && tr.Contradictions == 0
		})
	}
}

func TestDifferencesLostInRoundingAreNotConvergence(t *testing.T) {
	for _, gradient := range []string{"central", "forward"} {
		for text, expected := range map[string]record.Outcome{"1e12 + (x-1)^2": record.Stalled, "10 + (x-1)^2": record.Converged} {
			if tr := runSetting(t, buildFormula(t, text, 3), setting{"gradient": gradient}); tr.Outcome != expected {
				t.Errorf("%s differences of %s: %v", gradient, text, tr)
			}
		}
	}
}

func TestUnbounded(t *testing.T) {
	for _, first := range []any{1, nil} {
		checkAllCombinations(t, buildFormula(t, "y^2 - 3*x", 0, 0), setting{"alpha_init": first}, true, func(c *solver.Config, tr *trace) bool {
			sum := tr.FFinal + floats.Sum(tr.X)
			return tr.Outcome != record.Converged && sum-sum == 0 && tr.Trials <= 2000 && (c.C2 == 0 || tr.Outcome == record.Diverged)
		})
	}
}

func TestMinusInfinityIsDivergence(t *testing.T) {
	checkAllCombinations(t, buildFormula(t, "-exp(x)", 1), setting{"max_steps": 5000}, false, func(_ *solver.Config, tr *trace) bool {
		return tr.Outcome == record.Diverged && !math.IsInf(tr.FFinal, 0)
	})
}

func TestCancellationIsNoContradiction(t *testing.T) {
	checkAllCombinations(t, buildFormula(t, "exp(x) - 1 - x + (y^2-2)^2", 1, 1), setting{"gtol": 0}, false, func(_ *solver.Config, tr *trace) bool {
		return tr.Contradictions == 0 && math.Abs(tr.FFinal) < 1e-9
	})
}

func TestHagerZhangEndsAtAKink(t *testing.T) {
	for _, method := range []string{"lbfgs", "bfgs", "steepest", "newton", "cg", "momentum", "adam"} {
		for _, first := range []any{1, nil} {
			s := setting{"method": method, "search": "hager-zhang", "alpha_init": first, "c2": 0.1, "max_iter": 500}
			// Around a kink at 0, brackets shrink to the smallest floats.
			if tr := runSetting(t, buildFormula(t, "abs(x) + 0.2*x", 1.7), s); tr.FFinal > 1e-15 {
				t.Errorf("%s: %v", method, tr)
			}
			// Elsewhere, the search lets f rise and fall again without end.
			s["max_steps"] = 5000
			if tr := runSetting(t, buildFormula(t, "abs(x - 7.1) - 0.3*x", -4), s); tr.Outcome == record.MaxSteps {
				t.Errorf("%s: %v", method, tr)
			}
		}
	}
}

func TestNegligibleGradientDecreaseIsNoProgress(t *testing.T) {
	s := setting{"search": "more-thuente", "alpha_init": 1, "gtol": 0}
	if tr := runSetting(t, buildFormula(t, "(x^2-5)^2 + (y^3-2)^2", 1, 2), s); tr.Outcome != record.Stalled {
		t.Errorf("%v", tr)
	}
}

func TestKink(t *testing.T) {
	for _, search := range []string{"strong-wolfe", "more-thuente"} {
		for _, m := range []string{"steepest", "bfgs", "lbfgs", "newton", "cg"} {
			c := setting{"method": m, "search": search, "alpha_init": 1, "c2": 0.1, "max_iter": 500}.newConfig()
			tr := runConfig(t, buildFormula(t, "abs(x - 1/3) + 0.1*x", 1), c)
			if violations := tr.violations(c); len(violations) > 0 || tr.MaxIterHits > 0 || !isClose(tr.FFinal, 1.0/30, 1e-10) {
				t.Errorf("%s with %s: %v %v", m, search, tr, violations)
			}
		}
	}
}
