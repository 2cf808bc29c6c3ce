// Package check validates a user's objective before a sweep relies on it.
package check

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/problems/program"
	"github.com/stepsweep/stepsweep/problems/share"
	"github.com/stepsweep/stepsweep/record"
)

// Findings holds the results of the checks.
type Findings struct {
	// NoGradient means that the objective gives no g, so that runs need differences.
	NoGradient bool
	// Inconclusive means that f was finite at none of the points tried, so that the other
	// findings are unknown. Another start may settle them.
	Inconclusive bool
	// Nondeterministic means that it returned two results for one point, and must not be shared.
	Nondeterministic bool
	// NotConcurrent means that simultaneous copies of a program interfere. CheckConcurrency sets it.
	NotConcurrent bool
	// Precision is the rounding of f, if it has fewer digits than a float64.
	Precision record.Precision
	// GradientFault names a component of g that disagrees with central differences, if one does.
	GradientFault string
	// EvaluationCount is the number of requests that the checks made.
	EvaluationCount int
}

// CheckObjective checks p near the start x, waiting up to timeout for each reply, or without limit if
// that is 0. It fails only if p cannot start, or if ctx ends.
func CheckObjective(ctx context.Context, p *problems.Problem, x []float64, timeout time.Duration) (Findings, error) {
	c := newObjectiveChecker(ctx, timeout)
	if err := c.openObjective(p); err != nil {
		return Findings{}, err
	}
	defer c.closeObjective()
	if center, f, ok := c.findFinitePoint(x, p.Start); ok {
		c.Precision = c.measurePrecision(center, f)
		c.checkNeighborhood(center)
		// A program may sample different data in each process.
		if c.closeObjective(); c.openObjective(p) == nil {
			c.repeatValue(center, f)
		}
	} else {
		c.Inconclusive = true
	}
	c.NoGradient = c.lacksGradient && !c.gaveGradient
	return c.Findings, c.getFatalError()
}

// getFatalError returns the error that must stop the sweep, if there is one.
func (c *objectiveChecker) getFatalError() error {
	_, isProgram := errors.AsType[*program.Failure](c.firstFailure)
	switch {
	case c.ctx.Err() != nil && errors.Is(c.firstFailure, c.ctx.Err()):
		return c.firstFailure // includes the last output of the program
	case c.ctx.Err() != nil:
		return c.ctx.Err()
	case isProgram && !c.answered && c.timeoutCount == 0:
		return c.firstFailure
	}
	return nil
}

// findFinitePoint searches for a point in the domain: x, one near it, or one that most domains
// contain.
func (c *objectiveChecker) findFinitePoint(x, standard []float64) (center []float64, f float64, ok bool) {
	mirrored := make([]float64, len(x))
	for i, v := range x {
		mirrored[i] = math.Abs(v) + 0.5 + c.random.Float64()
	}
	half := slices.Repeat([]float64{0.5}, len(x))
	candidates := [][]float64{
		x, c.sampleNearbyPoint(x, estimateScales(x, 1), 0.01), c.sampleNearbyPoint(half, half, 0.5), mirrored, standard,
		c.sampleNearbyPoint(x, estimateScales(x, 1), 1), c.sampleNearbyPoint(x, estimateScales(x, 1), 1), c.sampleNearbyPoint(x, estimateScales(x, 1), 10),
	}
	for _, point := range candidates {
		if len(point) != len(x) {
			continue
		}
		if f, ok := c.evaluateValue(point); ok {
			return point, f, true
		}
	}
	return nil, 0, false
}

// checkNeighborhood tests random points near the center. The center itself is unsuitable: zeros and
// symmetry hide wrong terms there, and at a kink no gradient is correct.
func (c *objectiveChecker) checkNeighborhood(center []float64) {
	// Relative steps suit variables of any size; the last suits a start that just happens to be small.
	for _, region := range []struct{ radius, floor float64 }{{0.1, 0}, {0.8, 0}, {1, 1}} {
		if c.Nondeterministic {
			region.floor = 1 // noise dominates the small steps of a small start
		}
		scale := estimateScales(center, region.floor)
		for _, shrink := range []float64{1, 0.1, 1e-3} {
			if c.checkPoint(c.sampleNearbyPoint(center, scale, region.radius*shrink), scale) {
				break
			}
		}
	}
	if !c.gaveGradient && !c.lacksGradient {
		c.evaluateGradient(center)
	}
}

// checkPoint runs all checks at x, and reports whether f is finite there.
func (c *objectiveChecker) checkPoint(x, scale []float64) bool {
	f, ok := c.evaluateValue(x)
	if !ok {
		return false
	}
	g, ok := c.evaluateGradient(x)
	c.repeatValue(x, f)
	if ok && c.GradientFault == "" {
		s := &testPoint{objectiveChecker: c, x: x, scale: scale, f: f, g: g, jitter: c.repeatGradient(x, g)}
		c.GradientFault = s.findFault()
	}
	return true
}

func (c *objectiveChecker) repeatValue(x []float64, f float64) {
	var repeated float64
	if c.sendRequest(func() { repeated = c.objective.Value(x) }) && !share.HaveEqualBits([]float64{f}, []float64{repeated}) {
		c.Nondeterministic = true
	}
}

// repeatGradient returns by how much each component of g varies from one request to the next.
func (c *objectiveChecker) repeatGradient(x, g []float64) []float64 {
	jitter := make([]float64, len(g))
	for range 5 {
		repeated, ok := c.evaluateGradient(x)
		if !ok || share.HaveEqualBits(g, repeated) {
			break
		}
		c.Nondeterministic = true
		for i := range g {
			jitter[i] = max(jitter[i], math.Abs(repeated[i]-g[i]))
		}
	}
	return jitter
}

// sampleNearbyPoint returns a point with each coordinate moved by between a half and the whole of radius × scale.
func (c *objectiveChecker) sampleNearbyPoint(x, scale []float64, radius float64) []float64 {
	point := make([]float64, len(x))
	for i := range x {
		point[i] = x[i] + radius*scale[i]*c.sampleStep()
	}
	return point
}

func (c *objectiveChecker) sampleStep() float64 {
	r := c.random.Float64() - 0.5
	return r + math.Copysign(0.5, r)
}

// estimateScales estimates the scale of each variable from its value, as at least floor.
func estimateScales(x []float64, floor float64) []float64 {
	scale := make([]float64, len(x))
	for i, v := range x {
		scale[i] = cmp.Or(max(math.Abs(v), floor), 1)
	}
	return scale
}
