package solver

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// The values of the gradient parameter.
const (
	GradientExact   = "exact"
	GradientCentral = "central"
	GradientForward = "forward"
)

// The steps that balance truncation against rounding: ε^½ one-sided, and ε^⅓ two-sided.
const (
	forwardStep = 0x1p-26
	centralStep = 6e-6
	// nestedStep suits differences of a gradient that is itself made of differences.
	nestedStep = 1e-4
)

// getGradientStep is the step of a differenced gradient, relative to max(1, |xᵢ|).
func (e *evaluator) getGradientStep() float64 {
	if e.formula == GradientForward {
		return max(epsilon, cmp.Or(e.fdStep, max(forwardStep, math.Sqrt(e.precision.Relative))))
	}
	// A longer step is taken only where rounding requires it, since its truncation error persists as f → 0.
	return max(epsilon, cmp.Or(e.fdStep, max(centralStep, math.Sqrt(min(e.precision.Relative, record.Float32Precision.Relative)))))
}

// estimateHiddenSlope returns the largest component of g that rounding error in f could reduce to 0.
func (e *evaluator) estimateHiddenSlope(at *point) float64 {
	if e.formula == GradientExact {
		return 0
	}
	smallest := math.Inf(1)
	for i, x := range at.x {
		h := e.getGradientStep() * max(1, math.Abs(x))
		if e.minSteps != nil {
			h = max(h, e.minSteps[i])
		}
		smallest = min(smallest, h)
	}
	return e.precision.BoundError(at.f) / smallest
}

func (e *evaluator) approximateGradient(g, x []float64, f float64) {
	step, isAdaptive := e.getGradientStep(), e.minSteps != nil
	copy(e.perturbedX, x)
	for i, xi := range x {
		if isAdaptive {
			g[i] = e.approximateAdaptively(i, xi, f, step)
		} else {
			g[i], _ = e.approximateDerivative(i, xi, f, step*max(1, math.Abs(xi)))
		}
		e.perturbedX[i] = xi
	}
}

// approximateDerivative returns the difference quotient of variable i over the step h, and the
// largest change of f that it saw.
func (e *evaluator) approximateDerivative(i int, xi, f, h float64) (derivative, change float64) {
	above, below := xi+h, xi-h
	high, low := e.evaluatePerturbed(i, above), f
	if e.formula == GradientCentral || !numeric.IsFinite(high) {
		low = e.evaluatePerturbed(i, below)
	} else {
		below = xi
	}
	// At the edge of the domain, use the finite side.
	if !numeric.IsFinite(high) {
		above, high = xi, f
	} else if !numeric.IsFinite(low) {
		below, low = xi, f
	}
	return (high - low) / (above - below), max(math.Abs(high-f), math.Abs(low-f))
}

// approximateAdaptively takes a step relative to the magnitude of the variable, and lengthens it
// until the change of f exceeds the rounding error, so that no rounded difference is taken for zero.
func (e *evaluator) approximateAdaptively(i int, xi, f, step float64) float64 {
	const maxRoundCount = 8
	target := 200 * e.precision.BoundError(f)
	if e.formula == GradientForward { // the truncation error is as large as the change itself
		target /= 50
	}
	h := max(step*math.Abs(xi), 1e-3*min(step*math.Abs(e.start[i]), cmp.Or(math.Abs(xi), math.Inf(1))), e.minSteps[i])
	maxStep := 0.1 * max(math.Abs(xi), math.Abs(e.start[i]))
	if e.start[i] == 0 || e.precision.IsLimited() {
		maxStep = math.Inf(1)
	}
	isUnknown := h == 0
	if isUnknown {
		h = step
	}
	for round := 1; ; round++ {
		derivative, change := e.approximateDerivative(i, xi, f, h)
		factor := math.Sqrt(target / change)
		switch {
		case round == maxRoundCount || change < target && (h >= maxStep || e.minSteps[i] < 0 && change == 0):
			e.minSteps[i] = -1 // f does not depend on this variable here; do not search again
			return derivative
		case change < target:
			h, isUnknown = min(maxStep, h*min(2*factor, 300)), false
		case isUnknown && f != 0 && change > 1e-2*math.Abs(f):
			h /= 1e3
		default:
			if e.minSteps[i] = 0; factor > 0 {
				e.minSteps[i] = h * min(1, 2*factor)
			}
			return derivative
		}
	}
}

// ApproximateGradient writes the gradient of value at x from central differences, with steps that
// suit the magnitudes of the variables and the precision of f.
func ApproximateGradient(value func([]float64) float64, g, x []float64, precision record.Precision) {
	e := evaluator{
		objective: &problems.Objective{Value: value}, result: new(record.Result), evalsUntilCheck: math.MaxInt,
		formula: GradientCentral, precision: precision, start: x,
		perturbedX: make([]float64, len(x)), minSteps: make([]float64, len(x)),
	}
	e.approximateGradient(g, x, value(x))
}

// getMagnitude returns the length to which a difference step for a Hessian is relative, given the
// length of x or of one variable.
func (e *evaluator) getMagnitude(length float64, x []float64) float64 {
	if !e.isScaleFree {
		return max(1, length)
	}
	return cmp.Or(max(length, 1e-2*floats.Norm(x, math.Inf(1)), 1e-6*floats.Norm(e.start, math.Inf(1))), 1)
}

func (e *evaluator) evaluatePerturbed(i int, xi float64) float64 {
	e.perturbedX[i] = xi
	return e.evaluateForDifference(e.perturbedX)
}

func (e *evaluator) evaluateForDifference(x []float64) float64 {
	e.countValue()
	e.result.DifferenceEvals++
	return e.addNoise(e.objective.Value(x))
}

func (e *evaluator) getHessianStep() float64 {
	if e.formula == GradientExact {
		return max(forwardStep, math.Sqrt(e.precision.Relative+e.precision.Absolute))
	}
	return max(nestedStep, e.fdStep, math.Cbrt(e.precision.Relative+e.precision.Absolute))
}

// computeGradientDifference writes (g(hessianX) − g(at)) / h.
func (e *evaluator) computeGradientDifference(dst []float64, at *point, h float64) {
	f := math.NaN()
	if e.formula == GradientForward || e.minSteps != nil {
		f = e.evaluateForDifference(e.hessianX)
	}
	e.evaluateGradient(dst, e.hessianX, f)
	if e.formula == GradientExact {
		e.result.DifferenceEvals++
	}
	for i, g := range at.g {
		dst[i] = (dst[i] - g) / h
	}
}

func (e *evaluator) approximateHessian(hessian []float64, at *point) {
	n := len(at.x)
	copy(e.hessianX, at.x)
	for i, xi := range at.x {
		e.hessianX[i] += e.getHessianStep() * e.getMagnitude(math.Abs(xi), at.x)
		e.computeGradientDifference(hessian[i*n:][:n], at, e.hessianX[i]-xi)
		e.hessianX[i] = xi
		for j := range i {
			mean := (hessian[i*n+j] + hessian[j*n+i]) / 2
			hessian[i*n+j], hessian[j*n+i] = mean, mean
		}
	}
}

func (e *evaluator) approximateHessianProduct(dst []float64, at *point, v []float64) {
	h := e.getHessianStep() * e.getMagnitude(norm(at.x), at.x) / norm(v)
	floats.AddScaledTo(e.hessianX, at.x, h, v)
	e.computeGradientDifference(dst, at, h)
}
