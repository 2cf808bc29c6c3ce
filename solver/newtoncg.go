package solver

import "math"

// newtonCG solves H d = −g approximately by conjugate gradients, and stops early where the curvature
// is not positive (Nocedal and Wright 2006, algorithm 7.1).
type newtonCG struct {
	memoryless
	eval                    *evaluator
	gradientUnit            float64
	residual, step, product []float64
}

func newNewtonCG(r *run) direction {
	r.evaluator.hessianX = r.allocateVector()
	return &newtonCG{eval: &r.evaluator, gradientUnit: r.gradientUnit, residual: r.allocateVector(), step: r.allocateVector(), product: r.allocateVector()}
}

func (m *newtonCG) next(d []float64, at *point) directionKind {
	// The system is solved for g / ‖g‖, so that no square of a gradient can overflow.
	for i, g := range at.g {
		d[i], m.residual[i], m.step[i] = 0, g/at.gradNorm, -g/at.gradNorm
	}
	squares, tolerance := 1.0, min(0.25, at.gradNorm/m.gradientUnit)
	for i := range 2*len(d) + 10 { // rounding delays what takes n iterations in theory
		m.eval.evaluateHessianProduct(m.product, at, m.step)
		length := squares / dot(m.step, m.product)
		if !(length > 0) || math.IsInf(length, 1) {
			m.eval.result.HessianShifts++
			if i > 0 {
				break
			}
			negate(d, at.g)
			return unscaledGradient
		}
		addScaled(d, length*at.gradNorm, m.step)
		addScaled(m.residual, length, m.product)
		before := squares
		if squares = dot(m.residual, m.residual); squares <= tolerance {
			break
		}
		beta := squares / before
		for j, r := range m.residual {
			m.step[j] = beta*m.step[j] - r
		}
	}
	return ownDirection
}
