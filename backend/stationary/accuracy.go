package stationary

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// An accuracy grades a point as a minimum. Each grade implies the lower ones.
type accuracy uint8

const (
	accuracyNone     accuracy = iota
	accuracyLoose             // within looseTolerance, or to the precision of f
	accuracyUncapped          // within strictTolerance, but for its maxStart
	accuracyStrict            // within strictTolerance
)

// A tolerance is an accuracy at which a point counts as a minimum.
type tolerance struct {
	x float64 // the error of a variable, relative to its value or to its distance from the start
	f float64 // the remaining decrease, relative to |f|
	// A minimizer at zero has no relative error. These bound its error relative to the start, if
	// the Hessian is regular and if it is singular.
	zero, singularZero float64
	// maxStart caps the start in those bounds, so that a run from far away continues while it can.
	maxStart float64
}

var (
	// strictTolerance stops a run that could continue.
	strictTolerance = tolerance{x: 2e-6, f: 1e-9, zero: 1e-7, singularZero: 1e-5, maxStart: 100}
	// looseTolerance accepts a run that cannot continue.
	looseTolerance = tolerance{x: 4e-5, f: 1e-6, zero: 1e-6, singularZero: 1e-4, maxStart: math.Inf(1)}
	// farTolerance separates an inaccurate result from a wrong one.
	farTolerance = tolerance{x: 1e-2, zero: 1e-2, singularZero: 1e-2, maxStart: math.Inf(1)}
)

// isNearZero reports whether a variable is consistent with a singular minimum at zero, where
// Newton's method covers only a fraction of the distance, and finally cannot resolve it.
func isNearZero(magnitude, distance, start float64) bool {
	return magnitude <= 4*distance || magnitude <= 1e-6*start
}

// gradeAccuracy grades x, where f is gap above its estimated minimum. It also returns the largest
// ratio of an error to strictTolerance.
func (c *checker) gradeAccuracy(e *estimate, gap float64, depth checkDepth) (grade accuracy, excess float64) {
	f, hasGradient := math.Abs(c.f), c.objective.Gradient != nil
	meetsF := func(t tolerance) bool {
		// Neither differences of f nor a subspace can show that the remaining f vanishes.
		return (!hasGradient || c.model.basis != nil) && f <= 1e-15*c.localProgress ||
			gap <= t.f*f || gap <= 16*c.noise || math.Abs(c.lowestF) <= 0.1*f && gap <= t.f*c.computeSmallestTerm(e)
	}
	strict, loose := strictTolerance, looseTolerance
	if gap > 16*c.noise && depth == depthAccuracy && !c.confirmSingularZero(e) {
		strict.singularZero, loose.singularZero = 0, 0
	}
	uncapped := strict
	uncapped.maxStart = math.Inf(1)
	switch excess = c.computeExcess(e, strict); {
	case e.isRefuted || c.failureCount >= maxFailureCount || c.isLostInRounding():
	case excess <= 1 && meetsF(strict):
		grade = accuracyStrict
	case meetsF(strict) && c.computeExcess(e, uncapped) <= 1:
		grade = accuracyUncapped
	case excess <= 1 || c.isAtPrecision(e, gap) || meetsF(loose) && c.computeExcess(e, loose) <= 1:
		grade = accuracyLoose
	}
	if grade != accuracyNone && depth == depthAccuracy && c.refuteDifferences() {
		grade = accuracyNone
	}
	if !meetsF(strict) {
		excess = max(excess, math.Sqrt(gap/(strict.f*f)))
	}
	return grade, excess
}

// isAtPrecision reports whether f cannot resolve the gap, although it resolves either the progress
// of the run or the first two digits of each variable.
func (c *checker) isAtPrecision(e *estimate, gap float64) bool {
	isNear := true
	for i, distance := range e.errors {
		isNear = isNear && distance <= 0.01*math.Abs(c.x[i])
	}
	return gap <= 16*c.noise && c.progress > 100*c.noise || gap <= c.noise && isNear ||
		gap <= 1e4*c.noise && gap <= 1e-8*c.localProgress ||
		c.objective.Gradient == nil && max(gap, math.Abs(c.f)) <= 1e-18*c.localProgress
}

// computeExcess returns the largest ratio of the error of a variable to its tolerance.
func (c *checker) computeExcess(e *estimate, t tolerance) (excess float64) {
	// Both lengths are in the units of the model, so they apply to every variable.
	var pathLength, typicalLength float64
	units, largestX := c.model.units, floats.Norm(c.x, math.Inf(1))
	for i, xi := range c.x {
		pathLength = max(pathLength, math.Abs(xi-c.start[i])/units[i])
		if c.model.basis != nil { // a subspace does not resolve single variables
			typicalLength += math.Abs(xi) / units[i] / float64(len(units))
		}
	}
	for i, distance := range e.errors {
		magnitude, path := max(math.Abs(e.minimizer[i]), min(typicalLength*units[i], largestX)), pathLength*units[i]
		limit := max(t.x*min(magnitude, max(path, t.x*magnitude)), 8*c.precision.GetInputError()*magnitude)
		if c.model.diagonal[i] != 0 { // an error far below what f resolves
			limit = max(limit, 1e-3*math.Sqrt(c.noise)*units[i])
		}
		reference := math.Abs(c.start[i])
		if reference == 0 {
			reference = path
		}
		if magnitude <= 0.01*distance {
			limit = max(limit, t.zero*min(reference, t.maxStart))
		} else if isNearZero(magnitude, distance, reference) {
			limit = max(limit, t.singularZero*min(reference, t.maxStart))
		}
		if distance != 0 {
			excess = max(excess, distance/limit)
		}
	}
	if math.IsNaN(excess) {
		return math.Inf(1)
	}
	return excess
}

// computeSmallestTerm returns the least change of f, according to the model, from doubling one
// variable that is not zero. It is the magnitude of an f that tends to zero. At a singular minimum,
// where the model underestimates that change, it is +Inf.
func (c *checker) computeSmallestTerm(e *estimate) float64 {
	smallest := math.Inf(1)
	if math.Abs(c.lowestF) > 1e-4*math.Abs(c.f) || c.model.basis != nil {
		return smallest
	}
	for i, xi := range e.minimizer {
		if term := c.model.diagonal[i] * xi * xi; term > 0 && math.Abs(xi) > 1e4*e.errors[i] && math.Abs(xi) > 1e-7*math.Abs(c.start[i]) {
			smallest = min(smallest, term)
		}
	}
	return smallest
}

// isLostInRounding reports that the run has gone so far that rounding x changes f about as much as
// the whole run did, as in a valley without a lower bound.
func (c *checker) isLostInRounding() bool {
	return c.progress > 0 && c.noise > max(1e-6*c.progress, 1e4*c.precision.BoundError(c.f)) &&
		floats.Norm(c.x, 2) > 1e6*floats.Norm(c.start, 2) && !c.precision.IsLimited() && c.f < 0
}

// confirmSingularZero reports whether the variables that Newton's method moves slowly towards zero
// have their minimum there. From far away, every polynomial looks like a singular minimum at zero.
func (c *checker) confirmSingularZero(e *estimate) bool {
	regular := strictTolerance
	regular.singularZero = 0
	if c.isNested || c.computeExcess(e, regular) <= 1 || c.computeExcess(e, looseTolerance) > 1 {
		return false
	}
	nested := Run{problem: c.problem, objective: c.objective, precision: c.precision, start: slices.Clone(c.start), isNested: true, minNoise: c.noise}
	point := slices.Clone(c.lowestX)
	for i, distance := range e.errors {
		if isNearZero(math.Abs(e.minimizer[i]), distance, cmp.Or(math.Abs(c.start[i]), c.largestStart)) {
			point[i], nested.start[i] = 0, c.x[i]
		}
	}
	v := nested.checkPoint(point, c.f, depthAccuracy)
	c.evalCount += nested.evalCount
	return v.accuracy != accuracyNone && c.evaluateValue(point)-v.decrease <= c.f+c.getSignificantChange()
}
