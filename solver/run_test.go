package solver_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

func TestEveryMethodSolvesRosenbrockWithEverySearch(t *testing.T) {
	p := newRosenbrock(-1.2, 1)
	for _, m := range solver.Methods {
		for _, rule := range linesearch.Rules {
			c := setting{"method": m.Name, "search": rule.Name, "max_steps": 100_000}.newConfig()
			if c.CheckProblem(p) != nil || rule.Name == "fixed" {
				continue
			}
			if tr := runConfig(t, p, c); tr.Outcome != record.Converged || tr.FFinal > 1e-11 {
				t.Errorf("%s with %s: %v", m.Name, rule.Name, tr)
			}
		}
	}
}

func TestStopRules(t *testing.T) {
	for _, c := range []struct {
		s         setting
		outcome   record.Outcome
		isCorrect func(tr *trace) bool
	}{
		{setting{"max_steps": 0}, record.MaxSteps, func(tr *trace) bool { return tr.Steps == 0 && tr.FFinal == tr.FStart }},
		{setting{"max_steps": 7}, record.MaxSteps, func(tr *trace) bool { return tr.Steps == 7 }},
		{setting{"max_evals": 1}, record.MaxEvals, func(tr *trace) bool { return tr.FEvals == 1 && math.IsNaN(tr.GradNorm) }},
		{setting{"max_evals": 41}, record.MaxEvals, func(tr *trace) bool { return tr.FEvals+tr.GEvals == 41 }},
		{setting{"xtol": 0.01}, record.Stalled, func(tr *trace) bool {
			return strings.Contains(tr.Message, "xtol") && floats.Distance(tr.X, tr.steps[tr.Steps-2].X, 2) <= 0.01*max(1, floats.Norm(tr.X, 2))
		}},
		{setting{"ftol": 1e-4}, record.Stalled, func(tr *trace) bool {
			return strings.Contains(tr.Message, "ftol") && tr.steps[tr.Steps-2].F-tr.FFinal <= 1e-4*max(1, tr.FFinal)
		}},
	} {
		if tr := runSetting(t, newRosenbrock(-1.2, 1), c.s); tr.Outcome != c.outcome || !c.isCorrect(tr) {
			t.Errorf("%v: %v", c.s, tr)
		}
	}
}

// newFailingProblem is Rosenbrock's function until it has been evaluated after times.
func newFailingProblem(t *testing.T, after int, fault func(ctx context.Context)) *problems.Problem {
	var ctx context.Context
	objective := openObjective(t, newRosenbrock(0, 0))
	countCall := func() {
		if after--; after < 0 {
			fault(ctx)
		}
	}
	return newCustomProblem(problems.Objective{
		BeginRun: func(c context.Context) { ctx = c },
		Value:    func(x []float64) float64 { countCall(); return objective.Value(x) },
		Gradient: func(g, x []float64) { countCall(); objective.Gradient(g, x) },
	}, -1.2, 1)
}

func TestPanicLeavesConsistentRecord(t *testing.T) {
	for _, search := range []string{"armijo", "wolfe"} {
		for after := range 30 {
			c := setting{"method": "newton", "search": search}.newConfig()
			tr := runConfig(t, newFailingProblem(t, after, func(context.Context) { panic(errors.New("simulated failure")) }), c)
			if violations := tr.violations(c); tr.Outcome != record.Error || tr.Message != "simulated failure" || len(violations) > 0 {
				t.Errorf("%s after %d evaluations: %v %v", search, after, tr, violations)
			}
		}
	}
}

func TestTimeout(t *testing.T) {
	for name, fault := range map[string]func(context.Context){
		"blocking": func(ctx context.Context) { <-ctx.Done(); panic(ctx.Err()) },
		"slow":     func(context.Context) { time.Sleep(time.Second) },
	} {
		synctest.Test(t, func(t *testing.T) {
			c := setting{"method": "steepest", "timeout": 2.5}.newConfig()
			tr := runConfig(t, newFailingProblem(t, 10, fault), c)
			if violations := tr.violations(c); tr.Outcome != record.Timeout || tr.Message != "" || tr.Steps == 0 || len(violations) > 0 {
				t.Errorf("%s: %v %v", name, tr, violations)
			}
		})
	}
}

func TestCancellationEndsARun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p := newFailingProblem(t, 10, func(context.Context) { cancel() })
	if r := solver.Minimize(ctx, p, openObjective(t, p), p.Start, setting{"method": "steepest"}.newConfig(), nil); r.FEvals+r.GEvals > 50 {
		t.Errorf("the run continued for %d steps", r.Steps)
	}
}

func TestASearchThatIgnoresRefusalsIsStopped(t *testing.T) {
	endless := linesearch.Rule{Name: "endless", Find: func(p *linesearch.Probe, alpha float64, _ linesearch.Options) {
		for ; ; alpha *= 1.001 {
			p.Try(alpha)
		}
	}}
	if tr := runConfig(t, newRosenbrock(-1.2, 1), setting{"search": "endless"}.newConfig(endless)); tr.Outcome != record.Error || tr.Trials != 64 || len(tr.steps) != 1 {
		t.Errorf("%v", tr)
	}
}

func TestAFailedSearchIsRetriedAlongTheGradient(t *testing.T) {
	// The Hessian is so small that Newton's step is far too long.
	p := buildFormula(t, "sqrt(1 + x^2) + sqrt(1 + y^2)", 100, 3)
	tr := runSetting(t, p, setting{"method": "newton", "search": "armijo", "max_iter": 2, "max_steps": 2})
	failed, retry := tr.steps[0], tr.steps[1]
	if !math.IsNaN(failed.Alpha) || failed.F != tr.FStart || failed.Fallback || !failed.HitMaxIter ||
		!retry.Fallback || !isClose(retry.Slope, -failed.GradNorm*failed.GradNorm, 1e-15) || retry.F >= failed.F {
		t.Errorf("%+v", tr.steps)
	}
}

func TestValueOnLineIsUsedOnlyWhenExact(t *testing.T) {
	var x0, d0 []float64
	var calls int
	objective := *openObjective(t, newRosenbrock(0, 0))
	objective.BeginLine = func(x, d []float64) { x0, d0 = x, d }
	objective.ValueOnLine = func(alpha float64, at []float64) float64 {
		if calls++; !floats.EqualApprox(floats.AddScaledTo(make([]float64, 2), x0, alpha, d0), at, 1e-15) {
			t.Errorf("%v is not on the line", at)
		}
		return objective.Value(at)
	}
	for i, s := range []setting{{}, {"noise": 1e-9}, {"gradient": "central"}} {
		calls = 0
		if tr := runSetting(t, newCustomProblem(objective, -1.2, 1), s); calls != tr.Trials*boolToInt(i == 0) {
			t.Errorf("%v: %d calls in %d trials", s, calls, tr.Trials)
		}
	}
}

func TestStepsDoNotAllocate(t *testing.T) {
	p := buildProblem(t, problems.Spec{Kind: "builtin", Builtin: "extended-powell", Dim: 12})
	objective := openObjective(t, p)
	for _, m := range solver.Methods {
		for _, rule := range linesearch.Rules {
			c := setting{"method": m.Name, "search": rule.Name, "gtol": 0, "max_steps": 20}.newConfig()
			// The race detector drops pooled memory at random, so take the least.
			minimum := math.Inf(1)
			for range 20 {
				minimum = min(minimum, testing.AllocsPerRun(1, func() {
					if r := solver.Minimize(t.Context(), p, objective, p.Start, c, nil); r.Steps < 20 {
						t.Fatalf("%s with %s ends after %d steps", m.Name, rule.Name, r.Steps)
					}
				}))
				if minimum <= 3 {
					break
				}
			}
			if minimum > 3 {
				t.Errorf("%s with %s makes %v allocations in 20 steps", m.Name, rule.Name, minimum)
			}
		}
	}
}

func TestCheckProblemRejectsInfeasibleMethods(t *testing.T) {
	large := buildProblem(t, problems.Spec{Kind: "builtin", Builtin: "extended-rosenbrock", Dim: 100_000})
	for _, m := range solver.Methods {
		c := setting{"method": m.Name}.newConfig()
		dense := m.Name == "bfgs" || m.Name == "newton" || m.Name == "gauss-newton"
		if err := c.CheckProblem(large); (err != nil) != dense || dense && !strings.Contains(err.Error(), `use "lbfgs"`) {
			t.Errorf("%s on 100,000 variables: %v", m.Name, err)
		}
		if bytes := c.EstimateBytes(large); bytes < 8*100_000 || (bytes >= 8*100_000*100_000) != dense {
			t.Errorf("%s needs %d bytes", m.Name, bytes)
		}
		if err := c.CheckProblem(newRosenbrock(0, 0)); (err != nil) != (m.Name == "gauss-newton") {
			t.Errorf("%s with no residuals: %v", m.Name, err)
		}
	}
}

func TestAnLBFGSMemoryThatCannotFitIsAnError(t *testing.T) {
	p := buildProblem(t, problems.Spec{Kind: "builtin", Builtin: "extended-rosenbrock", Dim: 300_000})
	// 4 GiB holds 894 pairs of that length, and one is spare.
	for memory, maxMemory := range map[int]bool{893: true, 894: false} {
		if err := (setting{"memory": memory}).newConfig().CheckProblem(p); (err == nil) != maxMemory {
			t.Errorf("memory = %d: %v", memory, err)
		}
	}
	if tr := runSetting(t, p, setting{"memory": 1000}); tr.Outcome != record.Error || !strings.Contains(tr.Message, "memory = 1000") {
		t.Errorf("%v", tr)
	}
}
