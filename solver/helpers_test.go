package solver_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stepsweep/stepsweep/backend/builtin"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

// A setting holds values for some grid keys. Here gtol defaults to 1e-6; package builtin tests
// the scale-free default.
type setting builtin.Values

func (s setting) newConfig(searches ...linesearch.Rule) *solver.Config {
	backend := builtin.NewSolver(searches...)
	values := builtin.Values{"gtol": 1e-6}
	maps.Copy(values, s)
	return new(backend.NewConfig(backend.NewSetting(values)))
}

// A trace is a run with all its steps.
type trace struct {
	record.Result
	steps []record.Step
}

func (tr *trace) RecordStep(s *record.Step) {
	step := *s
	step.Trials, step.X = slices.Clone(s.Trials), slices.Clone(s.X)
	tr.steps = append(tr.steps, step)
}

func (tr *trace) String() string {
	return fmt.Sprintf("%s (%s) after %d steps and %d trials, f = %v, ‖g‖ = %.3g, x = %.9g",
		tr.Outcome, tr.Message, tr.Steps, tr.Trials, tr.FFinal, tr.GradNorm, tr.X[:min(4, len(tr.X))])
}

func openObjective(t testing.TB, p *problems.Problem) *problems.Objective {
	t.Helper()
	objective, err := p.Open()
	if err != nil {
		t.Fatal(err)
	}
	return objective
}

// runSetting runs from start, or from the standard start if there is none.
func runSetting(t testing.TB, p *problems.Problem, s setting, start ...float64) *trace {
	t.Helper()
	return runConfig(t, p, s.newConfig(), start...)
}

func runConfig(t testing.TB, p *problems.Problem, c *solver.Config, start ...float64) *trace {
	t.Helper()
	if start == nil {
		start = p.Start
	}
	tr := new(trace)
	tr.Result = solver.Minimize(t.Context(), p, openObjective(t, p), start, c, tr)
	return tr
}

func buildProblem(t testing.TB, spec problems.Spec) *problems.Problem {
	t.Helper()
	p, err := new(problems.Loader).Build(spec)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func buildBuiltin(t testing.TB, name string) *problems.Problem {
	t.Helper()
	return buildProblem(t, problems.Spec{Kind: "builtin", Builtin: name})
}

func newCustomProblem(objective problems.Objective, start ...float64) *problems.Problem {
	return &problems.Problem{Name: "custom", Dim: len(start), Start: start,
		Open: func() (*problems.Objective, error) { return &objective, nil }}
}

func newRosenbrock(start ...float64) *problems.Problem {
	return newCustomProblem(problems.Objective{
		Value: func(x []float64) float64 {
			a, b := x[1]-x[0]*x[0], 1-x[0]
			return 100*(a*a) + b*b
		},
		Gradient: func(g, x []float64) {
			a := x[1] - x[0]*x[0]
			g[0], g[1] = -400*x[0]*a-2*(1-x[0]), 200*a
		},
	}, start...)
}

func isClose(actual, expected, relative float64) bool {
	return math.Abs(actual-expected) <= relative*math.Abs(expected)
}
