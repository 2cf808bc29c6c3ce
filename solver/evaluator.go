package solver

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// A haltSignal is the panic value that ends a run from inside an evaluation.
type haltSignal record.Outcome

// An evaluator mediates every call to the objective. It counts, adds noise, approximates missing
// derivatives, and halts the run at max_evals or the timeout.
type evaluator struct {
	objective *problems.Objective
	result    *record.Result // holds the counts
	ctx       context.Context

	budget          int // of f and g together
	checkInterval   int // evaluations between checks of ctx
	evalsUntilCheck int

	noise  float64
	source rand.PCG
	random *rand.Rand // on source

	formula              string // of the gradient
	precision            record.Precision
	isScaleFree          bool
	start                []float64
	minSteps             []float64 // of adaptive differences, learned from the last gradient; nil if the step is fixed
	fdStep               float64
	perturbedX, hessianX []float64 // points near x, for first and for second derivatives
}

func (e *evaluator) reset(ctx context.Context, r *run, objective *problems.Objective, start []float64) {
	c, p := &r.config, r.problem
	e.objective, e.result, e.ctx = objective, &r.result, ctx
	e.budget, e.checkInterval, e.evalsUntilCheck = math.MaxInt, 32, 0
	if c.MaxEvals > 0 {
		e.budget = c.MaxEvals
	}
	if p.Expensive || p.External || max(p.Dim, p.ResidualCount) > 100 {
		e.checkInterval = 1
	}
	if e.noise = c.Noise; e.noise > 0 {
		e.seedNoise(c.Repeat, start)
	}
	e.formula, e.fdStep = GradientExact, c.FDStep
	if c.Gradient == GradientCentral || c.Gradient == GradientForward {
		e.formula = c.Gradient
	} else if objective.Gradient == nil {
		e.formula = GradientCentral
	}
	e.precision, e.isScaleFree, e.start, e.minSteps = c.Precision, c.Verify != nil, start, nil
	if e.formula != GradientExact {
		e.perturbedX = r.allocateVector()
		if c.FDStep == 0 && (e.isScaleFree || c.Precision.IsLimited()) {
			e.minSteps = r.allocateVector()
		}
	}
}

// seedNoise ignores the other parameters, so that settings are compared on the same noise.
func (e *evaluator) seedNoise(repeat int, start []float64) {
	e.source.Seed(uint64(repeat), 0)
	for _, x := range start {
		e.source.Seed(e.source.Uint64(), math.Float64bits(x))
	}
	if e.random == nil {
		e.random = rand.New(&e.source)
	}
}

// checkLimits enforces the timeout and max_evals before an evaluation, and resets evalsUntilCheck.
func (e *evaluator) checkLimits() {
	e.checkTime()
	remaining := e.budget - e.result.FEvals - e.result.GEvals
	if remaining <= 0 {
		panic(haltSignal(record.MaxEvals))
	}
	e.evalsUntilCheck = min(remaining, e.checkInterval) - 1
}

func (e *evaluator) checkTime() {
	if e.ctx.Err() != nil {
		panic(haltSignal(record.Timeout))
	}
}

func (e *evaluator) countValue() {
	if e.evalsUntilCheck--; e.evalsUntilCheck < 0 {
		e.checkLimits()
	}
	e.result.FEvals++
}

func (e *evaluator) addNoise(v float64) float64 {
	if e.noise > 0 {
		v += e.noise * e.random.NormFloat64()
	}
	return v
}

// evaluateGradient writes g at x, where the objective is f. Only differences read f.
func (e *evaluator) evaluateGradient(g, x []float64, f float64) {
	if e.formula != GradientExact {
		e.approximateGradient(g, x, f)
		return
	}
	if e.evalsUntilCheck--; e.evalsUntilCheck < 0 {
		e.checkLimits()
	}
	e.result.GEvals++
	e.objective.Gradient(g, x)
	if e.noise > 0 {
		for i := range g {
			g[i] = e.addNoise(g[i])
		}
	}
}

func (e *evaluator) countHessian() {
	e.checkTime()
	e.result.HEvals++
}

func (e *evaluator) evaluateHessian(h []float64, at *point) {
	if e.objective.Hessian == nil {
		e.approximateHessian(h, at)
		return
	}
	e.countHessian()
	e.objective.Hessian(h, at.x)
}

func (e *evaluator) evaluateHessianProduct(dst []float64, at *point, v []float64) {
	if e.objective.HessianProduct == nil {
		e.approximateHessianProduct(dst, at, v)
		return
	}
	e.countHessian()
	e.objective.HessianProduct(dst, at.x, v)
}

// evaluateJacobian counts as a Hessian evaluation, because the Jacobian replaces the Hessian.
func (e *evaluator) evaluateJacobian(residuals, jacobian, x []float64) {
	e.countHessian()
	e.objective.Residuals(residuals, x)
	e.objective.Jacobian(jacobian, x)
}
