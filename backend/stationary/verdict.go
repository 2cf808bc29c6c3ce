package stationary

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/record"
)

// A verdict is the result of the check of one point. The zero value means inconclusive.
type verdict struct {
	accuracy accuracy
	excess   float64 // the largest ratio of an error to strictTolerance, or +Inf if it is unknown
	decrease float64 // of f, at the lowest point found
	isLower  bool    // that decrease is significant, and the point is not a minimum
	isFar    bool    // the lowest point also lies beyond farTolerance

	reason    record.StopReason // StopSaddle, StopMaximum, StopPlateau or ""
	variables []int             // of the saddle, maximum or plateau
	diagonal  []float64         // of the Hessian; nil if it is unknown
}

// A checkDepth selects how much of a verdict is needed.
type checkDepth uint8

const (
	depthScaling  checkDepth = iota // only the diagonal
	depthRefute                     // also whether the point is far from a minimum, or of another kind
	depthAccuracy                   // also whether it is a minimum within a tolerance
)

// checkPoint checks x, which a run reached from f(Start) = fStart.
func (r *Run) checkPoint(x []float64, fStart float64, depth checkDepth) (v verdict) {
	c := newChecker(r, x, fStart)
	if c == nil {
		return verdict{excess: math.Inf(1)}
	}
	first := c.model
	if first.basis == nil || floats.Max(first.diagonal) > 1e10*floats.Min(first.diagonal) {
		v.diagonal = first.diagonal
	}
	if depth == depthScaling {
		return v
	}
	flat := c.probeFlatVariables()
	e := estimate{minimizer: slices.Clone(x), errors: make([]float64, len(x)), isRefuted: flat.isUnresolved || c.hasUnexplainedSlope()}
	if !flat.isPlateau {
		// The model is that at x, so the Newton steps begin there.
		flatX, flatF := slices.Clone(c.lowestX), c.lowestF
		copy(c.lowestX, x)
		c.lowestF = c.f
		c.takeNewtonSteps(&e, depth)
		copy(c.trialX, flatX)
		c.updateLowest(flatF)
	}
	variables, hasChanged := c.probeEigenvectors(flat.isConstant)
	if v.decrease = c.f - c.lowestF; v.decrease > c.getSignificantChange() {
		if r.problem.External && !(c.evaluateValue(c.lowestX)-c.lowestF < v.decrease/2) {
			return verdict{excess: math.Inf(1)} // the lower value was an outlier
		}
		e.includePoint(x, c.lowestX)
	}
	c.model = first

	v.accuracy, v.excess = c.gradeAccuracy(&e, max(v.decrease, e.predicted), depth)
	v.isLower = v.decrease > c.getSignificantChange() && v.accuracy == accuracyNone
	v.isFar = v.isLower && v.decrease > 1e-4*c.localProgress && c.computeExcess(&e, farTolerance) > 1
	switch {
	case flat.isPlateau || flat.isConstant && !hasChanged:
		v.reason, v.variables = record.StopPlateau, flat.variables
	case !v.isLower || !c.isStationary() || c.computeExcess(&e, looseTolerance) <= 1 || c.isDescentExplainedBySlope():
	case flat.maximumCount == len(x) || first.eigenvalues != nil && floats.Max(first.eigenvalues) < -first.resolution:
		v.reason = record.StopMaximum
		for i := range x {
			v.variables = append(v.variables, i)
		}
	case variables != nil:
		v.reason, v.variables = record.StopSaddle, variables
	default:
		v.reason, v.variables = record.StopSaddle, c.listInvolvedVariables(floats.SubTo(c.trialX, c.lowestX, x))
	}
	// A system of equations is solved only where the residuals vanish.
	if v.reason != "" || r.problem.IsRootFinding && c.lowestF > 0.5*c.f && c.f > c.getSignificantChange() {
		v.accuracy = accuracyNone
	}
	return v
}

// isDescentExplainedBySlope reports whether f falls to the lowest point at first order, according
// to the gradient or to the values of f.
func (c *checker) isDescentExplainedBySlope() bool {
	decrease := c.f - c.lowestF
	return math.Abs(floats.Dot(c.g, floats.SubTo(c.trialX, c.lowestX, c.x))) > 0.01*decrease ||
		!c.isDescentConcave(c.lowestX, decrease) && (c.firstLowerX == nil || !c.isDescentConcave(c.firstLowerX, c.f-c.firstLowerF))
}
