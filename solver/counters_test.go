package solver_test

import (
	"testing"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver"
)

var testedSearches = []string{"wolfe", "strong-wolfe", "armijo", "armijo-interpolated", "more-thuente", "hager-zhang", "nonmonotone", "damped", "golden"}

func corruptGradient(t *testing.T, p *problems.Problem, corrupt func(g []float64)) *problems.Problem {
	objective := openObjective(t, p)
	return newCustomProblem(problems.Objective{Value: objective.Value, Gradient: func(g, x []float64) {
		objective.Gradient(g, x)
		corrupt(g)
	}}, p.Start...)
}

func TestWrongGradientsAreContradicted(t *testing.T) {
	for _, c := range []struct {
		fault   string
		corrupt func(g []float64)
		s       setting
	}{
		{"the wrong sign", func(g []float64) { g[0], g[1] = -g[0], -g[1] }, setting{}},
		{"the wrong sign of one component", func(g []float64) { g[1] = -g[1] }, setting{}},
		{"a missing term", func(g []float64) { g[0] += 3 }, setting{}},
		{"noise", func([]float64) {}, setting{"noise": 1e-3}},
		{"coarse differences", func([]float64) {}, setting{"gradient": "forward", "fd_step": 1e-2}},
	} {
		var runs, found int
		for _, search := range testedSearches {
			for _, name := range []string{"rosenbrock", "beale", "wood", "helical-valley", "bard", "himmelblau"} {
				for _, method := range []string{"lbfgs", "bfgs", "cg", "steepest"} {
					c.s["method"], c.s["search"] = method, search
					tr := runSetting(t, corruptGradient(t, buildBuiltin(t, name), c.corrupt), c.s)
					if tr.Outcome == record.SearchFailed || tr.Outcome == record.Stalled {
						runs++
						found += boolToInt(tr.Contradictions > 0)
					}
				}
			}
		}
		if t.Logf("%s is found in %d of the %d runs that failed", c.fault, found, runs); runs < 100 || 10*found < 9*runs {
			t.Error("expected nine in ten")
		}
	}
}

func TestCorrectGradientsAreNotContradicted(t *testing.T) {
	var runs, falsePositiveCount int
	for _, name := range problems.ListProblemSet("mgh") {
		p := buildBuiltin(t, name)
		for _, m := range solver.Methods {
			for _, search := range testedSearches {
				tr := runSetting(t, p, setting{"method": m.Name, "search": search, "gtol": 0, "max_steps": 100})
				if runs++; tr.Contradictions > 0 {
					falsePositiveCount++
					t.Logf("%s, %s, %s: %d contradictions, %v", name, m.Name, search, tr.Contradictions, tr)
				}
			}
		}
	}
	if t.Logf("%d of %d correct runs have contradictions", falsePositiveCount, runs); falsePositiveCount > runs/1000 {
		t.Error("expected at most one in a thousand")
	}
}

func TestNeededIterIsSufficient(t *testing.T) {
	for _, name := range problems.ListProblemSet("mgh") {
		for _, rho := range []float64{0.5, 0.9} {
			for _, search := range []string{"armijo", "wolfe", "strong-wolfe"} {
				p, s := buildBuiltin(t, name), newBacktrackingSetting(1e-4, rho, 2, 100)
				s["search"] = search
				tr := runSetting(t, p, s)
				if (tr.NeededIter > 0) != (tr.Outcome == record.SearchFailed) || tr.Contradictions > 0 {
					t.Errorf("%s with %v: %v, %+v", name, s, tr, tr.Counters)
				}
				if tr.NeededIter == 0 {
					continue
				}
				s["max_iter"] = tr.NeededIter
				if rerun := runSetting(t, p, s); rerun.MaxIterHits > 0 {
					t.Errorf("%s with %v: %d more hits", name, s, rerun.MaxIterHits)
				}
			}
		}
	}
}

func TestFirstTrialsThatAreFarTooShortAreCounted(t *testing.T) {
	p := buildQuadratic(t, 1, 2)
	for _, search := range testedSearches {
		short := runSetting(t, p, setting{"method": "steepest", "search": search, "alpha_init": 1e-5, "max_steps": 5}, 1, 1)
		if short.ShortSteps != short.Steps {
			t.Errorf("%s from 1e-5: %+v in %d steps", search, short.Counters, short.Steps)
		}
		if adequate := runSetting(t, p, setting{"method": "steepest", "search": search, "alpha_init": 0.6, "max_steps": 5}, 1, 1); adequate.ShortSteps+adequate.TinySteps > 0 {
			t.Errorf("%s from 0.6: %+v", search, adequate.Counters)
		}
	}
	tr := runSetting(t, p, setting{"method": "steepest", "search": "armijo", "alpha_init": 0x1p-10, "max_steps": 8}, 1, 1)
	if tr.FirstAccepted != 8 || tr.TinySteps != 8 || tr.MeanAlpha != 0x1p-10 {
		t.Errorf("%+v", tr.Counters)
	}
}

func TestRoundingAtOptimumIsNotCountedAsRejection(t *testing.T) {
	for _, search := range testedSearches[:5] {
		tr := runSetting(t, buildBuiltin(t, "brown-dennis"), setting{"method": "newton", "search": search, "gtol": 0})
		if tr.Outcome != record.Stalled || tr.MaxIterHits > 0 || tr.Rejected > 5 {
			t.Errorf("%s: %v, with %d rejected and %+v", search, tr, tr.Rejected, tr.Counters)
		}
	}
}
