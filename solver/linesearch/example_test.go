package linesearch_test

import (
	"context"
	"fmt"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

// A custom search only proposes steps. The probe tests, counts and records them.
func ExampleRule() {
	goldstein := linesearch.Rule{
		Name: "goldstein",
		Uses: []string{"c1", "max_iter"},
		Find: func(p *linesearch.Probe, alpha float64, o linesearch.Options) {
			origin, lo, hi := p.Origin(), 0.0, 0.0
			for {
				t, ok := p.Try(alpha)
				switch {
				case !ok:
					return
				case !t.Passed():
					hi = alpha
				case t.Value < origin.Value+(1-o.C1)*alpha*origin.Slope:
					lo = alpha
				default:
					p.Accept(t)
					return
				}
				if alpha = (lo + hi) / 2; hi == 0 {
					alpha = 2 * lo
				}
			}
		},
	}

	square := &problems.Objective{
		Value:    func(x []float64) float64 { return x[0] * x[0] },
		Gradient: func(g, x []float64) { g[0] = 2 * x[0] },
	}
	config := &solver.Config{
		Method: &solver.Methods[0], Memory: 5, MaxSteps: 10, AlphaInit: record.Value{Number: 0.125},
		Search: &goldstein, C1: 0.4, MaxIter: 20,
	}
	result := solver.Minimize(context.Background(), &problems.Problem{Dim: 1}, square, []float64{3}, config, nil)
	fmt.Println(result.Outcome, "after", result.Trials, "trials at", result.X)
	// Output: converged after 3 trials at [0]
}
