package solver_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

func TestWithoutSafeguardsEveryFirstTrialIsOneAndNothingFallsBack(t *testing.T) {
	for _, name := range []string{"rosenbrock", "brown-badly-scaled", "box-3d"} {
		for _, m := range solver.Methods {
			for _, rule := range linesearch.Rules[:len(linesearch.Rules)-1] {
				tr := runSetting(t, buildBuiltin(t, name), setting{"method": m.Name, "search": rule.Name, "safeguards": "false", "max_steps": 100})
				isRepaired := tr.HessianShifts > 0 && m.Name != "newton" && m.Name != "newton-cg" // their papers have a repair
				if tr.steps[0].Trials[0].Alpha != 1 || tr.Fallbacks > 0 || tr.FailedSearches > 1 || isRepaired || tr.Outcome == record.Error {
					t.Errorf("%s with %s on %s: %+v", m.Name, rule.Name, name, tr.Result)
				}
			}
		}
	}
}

// The heavy ball on x²/2 oscillates, so many of its directions ascend.
func TestWithoutSafeguardsMomentumIsTheHeavyBall(t *testing.T) {
	s := setting{"method": "momentum", "search": "fixed", "alpha_init": 1, "safeguards": "false", "max_steps": 30}
	x, v := 1.0, 0.0
	for range 30 {
		v = 0.9*v + 0.1*x
		x -= v
	}
	if tr := runSetting(t, buildQuadratic(t, 1), s, 1); !isClose(tr.X[0], x, 1e-12) {
		t.Errorf("%v, expected x = %v", tr, x)
	}
	s["search"] = "armijo"
	if tr := runSetting(t, buildQuadratic(t, 1), s, 1); tr.Outcome != record.SearchFailed || tr.StopReason != record.StopNotDescent {
		t.Errorf("with Armijo: %v", tr)
	}
}

func TestWithoutSafeguardsSecondDirections(t *testing.T) {
	// As in TestSecondDirections, β = (3.25 − 5)/8 is negative, and is now not replaced by 0.
	start := []float64{1, 2}
	tr := runSetting(t, buildQuadratic(t, 2, 1), setting{"method": "cg", "search": "fixed", "alpha_init": 0.25, "max_steps": 2, "safeguards": "false"}, start...)
	if d, expected := scaleVector(tr.listDisplacements(start)[1], 4), []float64{-1 + 2*1.75/8, -1.5 + 2*1.75/8}; !floats.EqualApprox(d, expected, 1e-14) {
		t.Errorf("Polak–Ribière: d = %v, expected %v", d, expected)
	}
	// H = diag(−2, 4) needs τ = 2.001, and g = (−2, 4).
	tr = runSetting(t, buildFormula(t, "2*y^2 - x^2", 1, 1), setting{"method": "newton", "search": "fixed", "max_steps": 1, "safeguards": "false"})
	if expected := []float64{1 + 2/0.001, 1 - 4/6.001}; !slices.EqualFunc(tr.X, expected, newCloseComparator(1e-9)) {
		t.Errorf("Newton: %v, expected x = %v", tr, expected)
	}
}

func TestWithoutSafeguardsNonmonotoneAcceptsEveryTrialThatPasses(t *testing.T) {
	for safeguards, expected := range map[string]bool{"true": true, "false": false} {
		// α = 0.99999 reflects x across the minimum of x², with almost no decrease.
		s := setting{"method": "steepest", "search": "nonmonotone", "alpha_init": 0.99999, "c1": 1e-8, "safeguards": safeguards, "max_steps": 100}
		tr := runSetting(t, buildQuadratic(t, 2), s, 1)
		if hasSkipped := tr.Trials > tr.Steps; hasSkipped != expected || !expected && !isClose(math.Abs(tr.X[0]), math.Pow(0.99998, 100), 1e-9) {
			t.Errorf("safeguards = %s: %v", safeguards, tr)
		}
	}
}
