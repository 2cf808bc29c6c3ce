package builtin

import (
	"fmt"
	"testing"
	"time"

	"github.com/stepsweep/stepsweep/backend"
	"github.com/stepsweep/stepsweep/backend/stationary"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// BenchmarkChecks reports the time of a checked run as a multiple of an unchecked run with gtol = 1e-6.
func BenchmarkChecks(b *testing.B) {
	for _, dim := range []int{2, 10, 50, 1000, 100_000} {
		p := buildProblem(b, problems.Spec{Kind: "builtin", Builtin: "extended-rosenbrock", Dim: dim})
		objective, err := p.Open()
		if err != nil {
			b.Fatal(err)
		}
		measure := func(solver backend.Solver, setting *record.Setting) time.Duration {
			startTime := time.Now()
			solver.RunSolver(b.Context(), record.RunSpec{Start: &record.Start{Point: p.Start}, Setting: setting}, p, objective, nil)
			return time.Since(startTime)
		}
		checked, absolute, scaleFree := stationary.WrapSolver(testSolver), testSolver.NewSetting(Values{"gtol": 1e-6}), testSolver.NewSetting(nil)
		b.Run(fmt.Sprint(dim), func(b *testing.B) {
			var baseline, absoluteTime, scaleFreeTime time.Duration
			for b.Loop() {
				baseline += measure(testSolver, absolute)
				absoluteTime += measure(checked, absolute)
				scaleFreeTime += measure(checked, scaleFree)
			}
			b.ReportMetric(float64(absoluteTime)/float64(baseline), "gtol-ratio")
			b.ReportMetric(float64(scaleFreeTime)/float64(baseline), "default-ratio")
		})
	}
}
