package solver_test

import (
	"fmt"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/solver"
)

// BenchmarkBesideGonum gives both the same objective, kind of search and limit of steps, in turn.
// The ratio is our time for a step over gonum's.
func BenchmarkBesideGonum(b *testing.B) {
	for _, m := range []struct {
		ours   setting
		theirs func() optimize.Method
	}{
		{setting{"method": "lbfgs", "memory": 15, "search": "strong-wolfe"}, func() optimize.Method { return &optimize.LBFGS{Store: 15} }},
		{setting{"method": "bfgs", "search": "strong-wolfe"}, func() optimize.Method { return &optimize.BFGS{} }},
		{setting{"method": "cg", "search": "more-thuente", "c2": 0.1}, func() optimize.Method { return &optimize.CG{} }},
		{setting{"method": "newton", "search": "strong-wolfe"}, func() optimize.Method { return &optimize.Newton{} }},
	} {
		for _, dim := range []int{2, 100, 100_000} {
			p := buildProblem(b, problems.Spec{Kind: "builtin", Builtin: "extended-rosenbrock", Dim: dim})
			m.ours["max_steps"] = 30
			if c := m.ours.newConfig(); c.CheckProblem(p) == nil {
				b.Run(fmt.Sprintf("%s/%d", c.Method.Name, dim), func(b *testing.B) { compareWithGonum(b, p, c, m.theirs) })
			}
		}
	}
}

func compareWithGonum(b *testing.B, p *problems.Problem, c *solver.Config, method func() optimize.Method) {
	objective := openObjective(b, p)
	theirs := optimize.Problem{Func: objective.Value, Grad: objective.Gradient, Hess: func(h *mat.SymDense, x []float64) {
		objective.Hessian(h.RawSymmetric().Data, x)
	}}
	settings := &optimize.Settings{MajorIterations: c.MaxSteps, GradientThreshold: c.Gtol}
	var ourTime, theirTime time.Duration
	var ourSteps, theirSteps int
	for b.Loop() {
		startTime := time.Now()
		ourSteps += solver.Minimize(b.Context(), p, objective, p.Start, c, nil).Steps
		between := time.Now()
		result, err := optimize.Minimize(theirs, p.Start, settings, method())
		if err != nil {
			b.Fatal(err)
		}
		ourTime, theirTime = ourTime+between.Sub(startTime), theirTime+time.Since(between)
		theirSteps += result.MajorIterations
	}
	ours, gonum := float64(ourTime)/float64(ourSteps), float64(theirTime)/float64(theirSteps)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours, "ns/step")
	b.ReportMetric(gonum, "gonum-ns/step")
	b.ReportMetric(ours/gonum, "ratio")
}

func BenchmarkBacktracking(b *testing.B) {
	p := buildBuiltin(b, "rosenbrock")
	objective, trials := openObjective(b, p), 0
	var configs []*solver.Config
	for _, rho := range []float64{0.3, 0.5, 0.8} {
		configs = append(configs, newBacktrackingSetting(1e-4, rho, 64, 1000).newConfig())
	}
	for b.Loop() {
		for _, c := range configs {
			trials += solver.Minimize(b.Context(), p, objective, p.Start, c, nil).Trials
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(trials), "ns/trial")
}

func BenchmarkOneStepRun(b *testing.B) {
	p := buildBuiltin(b, "rosenbrock")
	objective, c := openObjective(b, p), setting{"max_steps": 1}.newConfig()
	b.ReportAllocs()
	for b.Loop() {
		solver.Minimize(b.Context(), p, objective, p.Start, c, nil)
	}
}
