// Package stationary decides whether a point is a local minimum, for any solver.
//
// The check builds a quadratic model of f, takes Newton steps to estimate the distance to the
// minimizer, and probes the directions of negative or zero curvature. It is invariant to the units
// of f and of each variable. It calls a point "not a minimum" only on the evidence of function
// values, never on that of the model alone.
package stationary

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// maxFailureCount is the number of panics of the objective after which a check is abandoned.
const maxFailureCount = 4

// A checker holds the state of the check of one point.
type checker struct {
	*Run
	random       rand.PCG
	failureCount int

	x, g         []float64 // the point under test, and the gradient there
	f            float64
	largestStart float64 // the largest magnitude in start
	progress     float64 // the decrease of f since the start
	// localProgress limits progress by the model at x, since a start far up a steep wall overstates it.
	localProgress float64
	noise         float64 // bounds the rounding error of f near x

	lowestX []float64 // the lowest point found
	lowestF float64
	// firstLowerX is the first point found that is significantly lower than x, or nil.
	firstLowerX []float64
	firstLowerF float64
	trialX      []float64
	model       model
}

// A Run checks the points of one run, and counts the evaluations of those checks.
type Run struct {
	problem   *problems.Problem
	objective *problems.Objective
	start     []float64
	precision record.Precision
	timeout   float64 // seconds for the check of the end point; 0 is no limit

	isNested  bool    // the run serves another check
	minNoise  float64 // what that check measured
	evalCount int
	verifiedX []float64 // the latest candidate
	verdict   verdict   // of that candidate
}

// newChecker evaluates f and the quadratic model at x. It returns nil if either is not finite.
func newChecker(run *Run, x []float64, fStart float64) *checker {
	n := len(x)
	buffer := make([]float64, 3*n)
	c := &checker{Run: run, x: x, g: buffer[:n], lowestX: buffer[n : 2*n], trialX: buffer[2*n:]}
	copy(c.lowestX, x)
	c.largestStart = floats.Norm(run.start, math.Inf(1))
	if c.f = c.evaluateValue(x); !numeric.IsFinite(c.f) {
		return nil
	}
	c.lowestF, c.noise = c.f, max(run.precision.BoundError(c.f), run.minNoise)
	if fStart > c.f { // false for NaN
		c.progress = fStart - c.f
	}
	c.measureNoise()
	if !c.buildModel(c.g) {
		return nil
	}
	// Even the nearest representable point to the minimizer has an f above the minimum.
	for i, xi := range x {
		h := 2 * run.precision.GetInputError() * xi
		c.noise += math.Abs(c.g[i]*h) + math.Abs(c.model.diagonal[i])*h*h
		if math.Abs(xi) < 1e-20*math.Abs(run.start[i]) { // the variable is zero for every purpose
			c.noise += 1e-40 * min(c.progress, math.Abs(c.model.diagonal[i])*run.start[i]*run.start[i])
		}
		c.localProgress += math.Abs(c.model.diagonal[i]) * (xi - run.start[i]) * (xi - run.start[i])
	}
	c.localProgress = min(c.localProgress, c.progress)
	return c
}

// measureNoise raises noise to the variation of f within a few rounding errors of x. That covers
// cancellation inside the objective, and objectives that are not deterministic.
func (c *checker) measureNoise() {
	radius := 8 * c.precision.GetInputError()
	nearest := max(c.sampleChange(radius, 0), c.sampleChange(radius, 0))
	c.noise = max(c.noise, nearest)
	hasCancelled := math.Abs(c.f) <= 1e-12*c.progress
	hasVanished := false
	for i, xi := range c.x {
		hasVanished = hasVanished || math.Abs(xi) < 1e-3*c.getStartMagnitude(i)
	}
	// Near zero, terms as large as the start may cancel. Unlike a smooth change of f, their
	// rounding error does not grow with the distance.
	if !hasVanished && c.f != 0 && !(hasCancelled && nearest == 0) || c.precision.IsLimited() {
		return
	}
	near := c.sampleChange(radius, 1)
	if near > c.noise && !(near > 1e-3*c.progress && c.progress > 0) && c.sampleChange(256*radius, 1) < 32*near {
		c.noise = near
	}
	// An f that has cancelled almost to zero may show its resolution only further away.
	for ; near == 0 && hasCancelled && radius < 1e-7; radius *= 30 {
		near = c.sampleChange(30*radius, 1)
		c.noise = max(c.noise, near)
	}
}

// sampleChange returns the absolute change of f, or 0 if that is not finite, when each variable
// moves by about radius·max(|x|, startWeight·|start|).
func (c *checker) sampleChange(radius, startWeight float64) float64 {
	for i, xi := range c.x {
		c.trialX[i] = xi + radius*c.sampleStep()*max(math.Abs(xi), startWeight*c.getStartMagnitude(i))
	}
	if change := math.Abs(c.evaluateValue(c.trialX) - c.f); numeric.IsFinite(change) {
		return change
	}
	return 0
}

// sampleStep returns a pseudorandom number of either sign, with a magnitude from 0.5 to 1.
func (c *checker) sampleStep() float64 {
	r := float64(c.random.Uint64()>>11)/(1<<53) - 0.5
	return r + math.Copysign(0.5, r)
}

// getScale returns the magnitude of a variable, or 0 if it is zero both here and at the start.
func (c *checker) getScale(i int) float64 {
	return max(math.Abs(c.x[i]), 1e-6*c.getStartMagnitude(i))
}

// getStartMagnitude returns |start[i]|. For a variable that began at zero and has returned to a
// rounded zero, it returns the largest start instead.
func (c *checker) getStartMagnitude(i int) float64 {
	if c.start[i] == 0 && c.x[i] != 0 && math.Abs(c.x[i]) < 1e-12*c.largestStart {
		return c.largestStart
	}
	return math.Abs(c.start[i])
}

// getSignificantChange returns the smallest change of f that cannot be rounding error.
func (c *checker) getSignificantChange() float64 {
	if c.precision.IsLimited() {
		return 16 * c.noise
	}
	return 128 * c.noise
}

// callObjective counts and executes one evaluation, and reports whether it completed. A panic of
// the objective is not an error of the run, which never requested that point.
func (c *checker) callObjective(evaluate func()) (completed bool) {
	if c.failureCount >= maxFailureCount {
		return false
	}
	defer func() {
		if recover() != nil {
			c.failureCount++
		}
	}()
	c.evalCount++
	evaluate()
	return true
}

// evaluateValue returns f(x), or NaN if the objective failed.
func (c *checker) evaluateValue(x []float64) float64 {
	f := math.NaN()
	if areFinite(x) {
		c.callObjective(func() { f = c.objective.Value(x) })
	}
	return f
}

// evaluateAlong returns f at origin + t·d, and leaves that point in trialX.
func (c *checker) evaluateAlong(origin []float64, t float64, d []float64) float64 {
	for i, xi := range origin {
		c.trialX[i] = xi + t*d[i]
	}
	return c.evaluateValue(c.trialX)
}

// updateLowest makes trialX the lowest point if f, its value, is lower than any before.
func (c *checker) updateLowest(f float64) bool {
	isLower := f < c.lowestF && numeric.IsFinite(f)
	if isLower {
		c.lowestF = f
		copy(c.lowestX, c.trialX)
		if c.firstLowerX == nil && f < c.f-c.getSignificantChange() {
			c.firstLowerX, c.firstLowerF = slices.Clone(c.trialX), f
		}
	}
	return isLower
}

func areFinite(values []float64) bool {
	for _, value := range values {
		if !numeric.IsFinite(value) {
			return false
		}
	}
	return true
}

// getScaleOrOne is getScale with a substitute for a variable of unknown magnitude.
func (c *checker) getScaleOrOne(i int) float64 { return cmp.Or(c.getScale(i), 1) }
