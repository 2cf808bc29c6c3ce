// Package scaling implements the parameters x_scale and f_scale for any solver.
//
// The solver minimizes f(D·z)/s over z, where D is diagonal. Every recorded x, f, slope and
// gradient norm is converted back to the units of the problem; α is the same in both.
package scaling

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/backend"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// The values of x_scale and f_scale.
const (
	None      = "none"
	Start     = "start"
	Curvature = "curvature"
)

// Parameters declares x_scale and f_scale.
var Parameters = []record.Parameter{
	{ID: record.ParameterXScale, Doc: "divides each variable by |x₀|, or scales the Hessian's diagonal at x₀ to 1",
		Words: []string{None, Start, Curvature}, Default: getDefault},
	{ID: record.ParameterFScale, Doc: "divides f by |f₀|", Words: []string{None, Start}, Default: getDefault},
}

func getDefault(*record.Setting) record.Value { return record.Value{Word: None} }

// WrapSolver returns a solver that accepts Parameters in addition to those of inner.
func WrapSolver(inner backend.Solver) backend.Solver {
	return &scaledSolver{inner, slices.Concat(inner.ListParameters(), Parameters)}
}

type scaledSolver struct {
	backend.Solver
	parameters []record.Parameter
}

func (s *scaledSolver) ListParameters() []record.Parameter { return s.parameters }

func (s *scaledSolver) CheckProblem(setting *record.Setting, problem *problems.Problem) (int64, error) {
	const maxDimension = 20 * maxMeasuredDimension
	if setting.GetWord(record.ParameterXScale) == Curvature && problem.Dim > maxDimension {
		return 0, fmt.Errorf(`x_scale = "curvature" measures each variable separately, and the %d variables of %s exceed its limit of %d; use "start"`,
			problem.Dim, problem.Name, maxDimension)
	}
	return s.Solver.CheckProblem(setting, problem)
}

func (s *scaledSolver) RunSolver(ctx context.Context, spec record.RunSpec, problem *problems.Problem, objective *problems.Objective, sink record.StepSink) record.Result {
	xScale, fScale := spec.Setting.GetWord(record.ParameterXScale), spec.Setting.GetWord(record.ParameterFScale)
	if xScale != Start && xScale != Curvature && fScale != Start {
		return s.Solver.RunSolver(ctx, spec, problem, objective, sink)
	}
	scaler := newScaler(ctx, spec, objective)
	if sink != nil {
		scaler.sink, sink = sink, scaler
	}
	result := s.Solver.RunSolver(ctx, scaler.scaleSpec(spec), scaler.scaleProblem(problem), scaler.scaleObjective(objective, problem.ResidualCount), sink)
	scaler.unscaleResult(&result)
	return result
}

// A scaler converts one run between the units of the problem and those of the solver.
type scaler struct {
	xUnits    []float64 // D
	fUnit     float64   // s
	precision record.Precision
	start     []float64

	fStart    float64 // NaN until it is evaluated
	evalCount int     // spent on choosing the units

	sink          record.StepSink
	step          record.Step
	previousX     []float64
	gradientNorms []normPair // of the latest gradients
}

// maxNormCount bounds the gradients that a scaler remembers.
const maxNormCount = 1 << 16

// A normPair holds the norm of one gradient in the units of the solver and of the problem.
type normPair struct{ scaled, original float64 }

// newScaler chooses the units. Where the objective fails at the start they stay 1, and the run
// itself then reports that failure.
func newScaler(ctx context.Context, spec record.RunSpec, objective *problems.Objective) (s *scaler) {
	start := spec.Start.Point
	s = &scaler{xUnits: slices.Repeat([]float64{1}, len(start)), start: start, previousX: slices.Clone(start), fUnit: 1, fStart: math.NaN()}
	if spec.Start.Problem != nil {
		s.precision = spec.Start.Problem.Precision
	}
	if timeout := spec.Setting.GetNumber(record.ParameterTimeout); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(timeout*float64(time.Second)))
		defer cancel()
	}
	defer func() { _ = recover() }()
	if objective.BeginRun != nil {
		objective.BeginRun(ctx)
	}
	if spec.Setting.GetWord(record.ParameterFScale) == Start {
		s.fUnit = convertToUnit(s.evaluateStart(objective, start))
	}
	switch spec.Setting.GetWord(record.ParameterXScale) {
	case Start:
		s.xUnits = computeStartUnits(start)
	case Curvature:
		s.xUnits = computeCurvatureUnits(s.measureDiagonal(objective, start), start, s.fUnit)
	}
	return s
}

func (s *scaler) evaluateStart(objective *problems.Objective, start []float64) float64 {
	if math.IsNaN(s.fStart) {
		s.evalCount++
		s.fStart = objective.Value(start)
	}
	return s.fStart
}

// scalePoint returns D⁻¹·x, or nil for nil.
func (s *scaler) scalePoint(x []float64) []float64 {
	if x == nil {
		return nil
	}
	return floats.DivTo(make([]float64, len(x)), x, s.xUnits)
}

// unscalePoint writes D·z to x and returns x. A variable at its start value is restored exactly.
func (s *scaler) unscalePoint(x, z []float64) []float64 {
	for i, unit := range s.xUnits {
		if z[i] == s.start[i]/unit {
			x[i] = s.start[i]
		} else {
			x[i] = z[i] * unit
		}
	}
	return x
}

func (s *scaler) scaleSpec(spec record.RunSpec) record.RunSpec {
	start := *spec.Start
	if start.Point = s.scalePoint(start.Point); start.Problem != nil {
		start.Problem = new(*start.Problem)
		start.Problem.Precision.Absolute /= s.fUnit
	}
	spec.Start = &start
	return spec
}

func (s *scaler) scaleProblem(problem *problems.Problem) *problems.Problem {
	scaled := *problem
	scaled.Start, scaled.Minimum = s.scalePoint(problem.Start), nil
	scaled.Lower, scaled.Upper = s.scalePoint(problem.Lower), s.scalePoint(problem.Upper)
	return &scaled
}

// scaleObjective omits BeginLine, whose cheaper trials are in the units of the problem.
func (s *scaler) scaleObjective(objective *problems.Objective, residualCount int) *problems.Objective {
	n, units, residualUnit := len(s.xUnits), s.xUnits, math.Sqrt(s.fUnit)
	x := make([]float64, n)
	unscale := func(z []float64) []float64 { return s.unscalePoint(x, z) }
	scaleRow := func(row []float64, factor float64) {
		floats.Mul(row, units)
		floats.Scale(factor, row)
	}
	scaled := &problems.Objective{BeginRun: objective.BeginRun}
	scaled.Value = func(z []float64) float64 { return objective.Value(unscale(z)) / s.fUnit }
	if objective.Gradient != nil {
		scaled.Gradient = func(g, z []float64) {
			objective.Gradient(g, unscale(z))
			norm := floats.Norm(g, 2)
			scaleRow(g, 1/s.fUnit)
			if len(s.gradientNorms) == maxNormCount {
				s.gradientNorms = slices.Delete(s.gradientNorms, 1, maxNormCount/2)
			}
			s.gradientNorms = append(s.gradientNorms, normPair{floats.Norm(g, 2), norm})
		}
	}
	if objective.Hessian != nil {
		scaled.Hessian = func(h, z []float64) {
			objective.Hessian(h, unscale(z))
			for i, unit := range units {
				scaleRow(h[i*n:][:n], unit/s.fUnit)
			}
		}
	}
	if objective.HessianProduct != nil {
		direction := make([]float64, n)
		scaled.HessianProduct = func(dst, z, v []float64) {
			objective.HessianProduct(dst, unscale(z), floats.MulTo(direction, v, units))
			scaleRow(dst, 1/s.fUnit)
		}
	}
	if objective.Residuals != nil {
		scaled.Residuals = func(r, z []float64) {
			objective.Residuals(r, unscale(z))
			floats.Scale(1/residualUnit, r)
		}
		scaled.Jacobian = func(j, z []float64) {
			objective.Jacobian(j, unscale(z))
			for i := range residualCount {
				scaleRow(j[i*n:][:n], 1/residualUnit)
			}
		}
	}
	return scaled
}

// unscaleGradientNorm converts the norm of a gradient that the solver has seen. With units that
// differ between variables, the norm of a gradient from differences or with noise is unknown: NaN.
func (s *scaler) unscaleGradientNorm(norm float64) float64 {
	for _, pair := range slices.Backward(s.gradientNorms) {
		if math.Abs(pair.scaled-norm) <= 1e-12*norm {
			return pair.original
		}
	}
	if floats.Max(s.xUnits) == floats.Min(s.xUnits) {
		return norm * s.fUnit / s.xUnits[0]
	}
	return math.NaN()
}

// RecordStep converts a step for the sink of the run.
func (s *scaler) RecordStep(scaled *record.Step) {
	step, trials, x := &s.step, s.step.Trials[:0], s.step.X[:0]
	*step = *scaled
	step.F, step.Slope, step.GradNorm = scaled.F*s.fUnit, scaled.Slope*s.fUnit, s.unscaleGradientNorm(scaled.GradNorm)
	step.Trials = append(trials, scaled.Trials...)
	for i := range step.Trials {
		step.Trials[i].Value *= s.fUnit
		step.Trials[i].Slope *= s.fUnit
	}
	if scaled.X != nil {
		step.X = s.unscalePoint(append(x, scaled.X...), scaled.X)
		if step.Length != 0 {
			step.Length = floats.Distance(step.X, s.previousX, 2)
		}
		copy(s.previousX, step.X)
	} else if step.Length != 0 {
		step.Length = math.NaN()
	}
	s.sink.RecordStep(step)
}

// unscaleResult converts a result, and adds the evaluations that chose the units to its checks.
func (s *scaler) unscaleResult(result *record.Result) {
	for _, f := range []*float64{&result.FStart, &result.ExactFStart, &result.FFinal, &result.RemainingDecrease} {
		*f *= s.fUnit
	}
	if len(result.X) == len(s.xUnits) {
		s.unscalePoint(result.X, result.X)
	}
	result.GradNorm = s.unscaleGradientNorm(result.GradNorm)
	if result.StopReason == record.StopPrecision {
		result.Message = s.precision.DescribeStall()
	}
	result.CheckEvals += s.evalCount
}
