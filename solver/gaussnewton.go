package solver

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/record"
)

// gaussNewton is leastSquares with damping after a search that shortened the step severely, which
// indicates a nearly rank-deficient Jacobian (Levenberg 1944; Marquardt 1963).
type gaussNewton struct {
	leastSquares
	step *record.Step
	// These serve limitStep. They are nil if steps are not limited.
	trialX, trialResiduals, magnitudes []float64
}

func newGaussNewton(r *run) direction {
	g := &gaussNewton{leastSquares: *newLeastSquares(r), step: &r.step}
	if r.config.Verify != nil && !r.config.NoSafeguards {
		g.magnitudes = r.allocateVector()
		g.trialX, g.trialResiduals = r.allocateVector(), r.arena.allocateVector(r.problem.ResidualCount)
	}
	return g
}

func (g *gaussNewton) next(d []float64, at *point) directionKind {
	if g.trialX != nil {
		for i, x := range at.x {
			// The floor lets a variable pass through zero.
			g.magnitudes[i] = max(math.Abs(x), 0.3*math.Abs(g.eval.start[i]))
		}
		g.relativeTo = g.magnitudes
	}
	kind := g.leastSquares.next(d, at)
	if kind == ownDirection && g.trialX != nil && isLongStep(d, g.magnitudes) {
		g.limitStep(d, at)
	}
	return kind
}

// limitStep damps a long step until it is no longer long, unless the linear model holds over it.
// A line search along such a step tends to end on a plateau, where an exponential has underflowed.
func (g *gaussNewton) limitStep(d []float64, at *point) {
	slope := dot(at.g, d)
	g.eval.countHessian()
	g.eval.objective.Residuals(g.trialResiduals, floats.AddTo(g.trialX, at.x, d))
	if at.f-dot(g.trialResiduals, g.trialResiduals) >= -0.25*slope {
		return
	}
	original := append(g.trialX[:0], d...)
	g.relativeTo = g.magnitudes
	for damping := 1e-8; damping < 1e4 && isLongStep(d, g.magnitudes); damping *= 3 {
		if !g.solveDamped(d, damping) {
			copy(d, original)
		}
	}
	if dot(at.g, d) > 1e-6*slope { // a variable near zero blocks all progress
		copy(d, original)
	} else if g.damping == 0 {
		g.eval.result.HessianShifts++
	}
}

// isLongStep reports whether d changes a variable that is not zero by more than its magnitude.
func isLongStep(d, magnitudes []float64) bool {
	for i, magnitude := range magnitudes {
		if magnitude != 0 && math.Abs(d[i]) > magnitude {
			return true
		}
	}
	return false
}

func (g *gaussNewton) update(_, _ *point) {
	switch fraction := g.step.Alpha / g.step.Trials[0].Alpha; {
	case g.noSafeguards:
	case fraction < 0.01:
		g.damping = min(1, max(0.01, 4*g.damping))
	case fraction >= 1 && g.damping > 1e-9:
		g.damping /= 4
	case fraction >= 1:
		g.damping = 0
	}
}
