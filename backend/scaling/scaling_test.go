package scaling_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/backend/builtin"
	"github.com/stepsweep/stepsweep/backend/scaling"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

type stepList []record.Step

func (l *stepList) RecordStep(s *record.Step) {
	step := *s
	step.X, step.Trials = slices.Clone(s.X), slices.Clone(s.Trials)
	*l = append(*l, step)
}

func openFormula(t *testing.T, formula string) (*problems.Problem, *problems.Objective) {
	t.Helper()
	p, err := new(problems.Loader).Build(problems.Spec{Kind: "formula", Formula: formula})
	if err != nil {
		t.Fatal(err)
	}
	objective, err := p.Open()
	if err != nil {
		t.Fatal(err)
	}
	return p, objective
}

func runScaled(t *testing.T, p *problems.Problem, objective *problems.Objective, values builtin.Values, xScale, fScale string, start ...float64) (record.Result, stepList) {
	inner := builtin.NewSolver()
	setting := inner.NewSetting(values)
	setting.SetValue(record.ParameterXScale, record.Value{Word: xScale})
	setting.SetValue(record.ParameterFScale, record.Value{Word: fScale})
	var steps stepList
	spec := record.RunSpec{Start: &record.Start{Point: start}, Setting: setting}
	return scaling.WrapSolver(inner).RunSolver(t.Context(), spec, p, objective, &steps), steps
}

func isClose(actual, expected float64) bool {
	return math.Abs(actual-expected) <= 1e-6*math.Abs(expected)
}

// With a unit diagonal, a unit step along −g solves a separable quadratic.
func TestCurvatureScalingMakesASeparableQuadraticIsotropic(t *testing.T) {
	p, exact := openFormula(t, "(1e6*a - 2)^2 + (b/1e5 - 3)^2")
	for name, objective := range map[string]*problems.Objective{
		"Hessian":     exact,
		"products":    {Value: exact.Value, Gradient: exact.Gradient, HessianProduct: exact.HessianProduct},
		"differences": {Value: exact.Value, Gradient: exact.Gradient},
	} {
		for _, fScale := range []string{scaling.None, scaling.Start} {
			values := builtin.Values{"method": "steepest", "search": "fixed", "alpha_init": 1, "max_steps": 1}
			result, _ := runScaled(t, p, objective, values, scaling.Curvature, fScale, 0, 0)
			if !slices.EqualFunc(result.X, []float64{2e-6, 3e5}, isClose) || result.FStart != 13 || result.FEvals != 2 {
				t.Errorf("%s with f_scale %s: %+v", name, fScale, result)
			}
		}
	}
}

// From (2, −4), f = 20 and g = (4, −8), so the step is −α·x₀²·g / f₀.
func TestStartScaling(t *testing.T) {
	p, objective := openFormula(t, "x^2 + y^2")
	values := builtin.Values{"method": "steepest", "search": "fixed", "alpha_init": 0.5, "max_steps": 1}
	if result, _ := runScaled(t, p, objective, values, scaling.Start, scaling.Start, 2, -4); !slices.EqualFunc(result.X, []float64{1.6, -0.8}, isClose) {
		t.Errorf("%+v", result)
	}
}

func TestRecordsAreInTheUnitsOfTheProblem(t *testing.T) {
	p, objective := openFormula(t, "7 + 100*(b/1e3 - (50*a)^2)^2 + (1 - 50*a)^2")
	for _, method := range []string{"lbfgs", "newton", "newton-cg"} {
		previous, g := []float64{-0.024, 1e3}, make([]float64, 2)
		result, steps := runScaled(t, p, objective, builtin.Values{"method": method}, scaling.Curvature, scaling.Start, previous...)
		if result.Outcome != record.Converged || !isClose(result.FFinal, 7) || math.Abs(result.X[1]-1e3) > 0.01 || len(steps) == 0 {
			t.Fatalf("%s: %+v", method, result)
		}
		for i, step := range steps[:10] {
			objective.Gradient(g, previous)
			slope := floats.Dot(g, floats.SubTo(previous, step.X, previous)) / step.Alpha
			objective.Gradient(g, step.X)
			if !isClose(step.F, objective.Value(step.X)) || !isClose(step.GradNorm, floats.Norm(g, 2)) || !isClose(step.Slope, slope) ||
				step.Trials[len(step.Trials)-1].Value != step.F {
				t.Errorf("%s, step %d: %+v, expected slope %v", method, i+1, step, slope)
			}
			copy(previous, step.X)
		}
	}
}

func TestFailureAtTheStartIsReportedByTheRun(t *testing.T) {
	p, _ := openFormula(t, "x^2")
	objective := &problems.Objective{Value: func([]float64) float64 { panic("simulated failure") }}
	if result, _ := runScaled(t, p, objective, nil, scaling.Curvature, scaling.Start, 1); result.Outcome != record.Error || result.Message != "simulated failure" {
		t.Errorf("%+v", result)
	}
}
