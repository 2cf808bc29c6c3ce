package builtin

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/backend/stationary"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

var (
	testSolver = NewSolver()
	// fastMethods converge on every test problem within the default max_steps.
	fastMethods = []string{"lbfgs", "bfgs", "newton", "newton-cg", "cg"}
	allMethods  = append(slices.Clip(fastMethods), "steepest", "momentum", "adam")
)

// A testRun is a result that formats itself for a failure message.
type testRun struct{ record.Result }

func (r testRun) String() string {
	return fmt.Sprintf("%s (%s) after %d steps, %d evaluations and %d checks: f = %.10g, x = %.8g, %+v",
		r.Outcome, r.StopReason, r.Steps, r.FEvals+r.GEvals, r.CheckEvals, r.FFinal, r.X[:min(5, len(r.X))], r.Evidence)
}

func runProblem(t testing.TB, p *problems.Problem, values Values) testRun {
	t.Helper()
	return runWithPrecision(t, p, values, record.Precision{})
}

func runWithPrecision(t testing.TB, p *problems.Problem, values Values, precision record.Precision) testRun {
	t.Helper()
	objective, err := p.Open()
	if err != nil {
		t.Fatal(err)
	}
	spec := record.RunSpec{Start: &record.Start{Point: p.Start, Problem: &record.Problem{Precision: precision}}, Setting: testSolver.NewSetting(values)}
	return testRun{stationary.WrapSolver(testSolver).RunSolver(t.Context(), spec, p, objective, nil)}
}

// buildProblem replaces the standard start if start is given.
func buildProblem(t testing.TB, spec problems.Spec, start ...float64) *problems.Problem {
	t.Helper()
	p, err := new(problems.Loader).Build(spec)
	if err != nil {
		t.Fatal(err)
	}
	if start != nil {
		p.Start = start
	}
	return p
}

func buildFormula(t testing.TB, text string, start ...float64) *problems.Problem {
	t.Helper()
	return buildProblem(t, problems.Spec{Kind: "formula", Formula: text}, start...)
}

func buildBuiltin(t testing.TB, name string) *problems.Problem {
	t.Helper()
	return buildProblem(t, problems.Spec{Kind: "builtin", Builtin: name})
}

// transformProblem returns a copy of p whose objectives are modified by transform.
func transformProblem(p *problems.Problem, transform func(*problems.Objective)) *problems.Problem {
	transformed := *p
	transformed.Open = func() (*problems.Objective, error) {
		objective, err := p.Open()
		if err == nil {
			transform(objective)
		}
		return objective, err
	}
	return &transformed
}

// derivativeLevels removes derivatives from an objective, as a user's program lacks them.
var derivativeLevels = map[string]func(*problems.Objective){
	"Hessian":  func(*problems.Objective) {},
	"gradient": func(o *problems.Objective) { *o = problems.Objective{Value: o.Value, Gradient: o.Gradient} },
	"value":    func(o *problems.Objective) { *o = problems.Objective{Value: o.Value} },
}

// rescaleProblem returns the problem fFactor·f(x / xFactor).
func rescaleProblem(p *problems.Problem, fFactor, xFactor float64) *problems.Problem {
	rescaled := transformProblem(p, func(o *problems.Objective) {
		inner := *o
		unscale := func(x []float64) []float64 { return floats.ScaleTo(make([]float64, len(x)), 1/xFactor, x) }
		wrap := func(evaluate func(dst, x []float64), factor float64) func(dst, x []float64) {
			if evaluate == nil {
				return nil
			}
			return func(dst, x []float64) { evaluate(dst, unscale(x)); floats.Scale(factor, dst) }
		}
		*o = problems.Objective{
			Value:     func(x []float64) float64 { return fFactor * inner.Value(unscale(x)) },
			Gradient:  wrap(inner.Gradient, fFactor/xFactor),
			Hessian:   wrap(inner.Hessian, fFactor/xFactor/xFactor),
			Residuals: wrap(inner.Residuals, math.Sqrt(fFactor)),
			Jacobian:  wrap(inner.Jacobian, math.Sqrt(fFactor)/xFactor),
		}
	})
	rescaled.Start = floats.ScaleTo(make([]float64, p.Dim), xFactor, p.Start)
	return rescaled
}

func isClose(actual, expected, relative float64) bool {
	return math.Abs(actual-expected) <= relative*math.Abs(expected)
}
