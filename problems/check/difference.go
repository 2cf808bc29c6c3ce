package check

import (
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
)

// No single step suits every objective: noise and single precision need long steps, and kinks and
// high curvature short ones. So g passes if it matches at any step of a geometric sequence, and
// fails only if three consecutive steps agree with each other far better than with g.
const (
	defaultStep = 1e-5
	maxStep     = 0.3
	stepRatio   = 4.3 // not round, so that rounded values of f do not agree by design
	stepCount   = 13

	tolerance = 1e-3 // the relative error of g that is accepted
	margin    = 10   // the minimum ratio of a discrepancy to its uncertainty
)

// A line is x + t·d, where d moves the components from lo on.
type line struct {
	*testPoint
	lo int
	d  []float64
}

// A difference holds the slopes over a step h to either side. They are NaN if f was not finite.
type difference struct{ h, forward, backward float64 }

func (d difference) getCentral() float64 { return (d.forward + d.backward) / 2 }

func (l line) computeDifference(h float64) difference {
	return difference{h, l.change(h) / h, -l.change(-h) / h}
}

// change returns f(x + t·d) − f(x).
func (l line) change(t float64) float64 {
	x := slices.Clone(l.x)
	for i, d := range l.d {
		x[l.lo+i] += t * d
	}
	f, ok := l.evaluateValue(x)
	if !ok {
		return math.NaN()
	}
	return f - l.f
}

// findContradiction returns a difference that proves g wrong along the line, if there is one.
func (l line) findContradiction() (found difference, wrong bool) {
	if l.matchesGradient(l.computeDifference(defaultStep)) {
		return found, false
	}
	var differences []difference
	for h := maxStep; len(differences) < stepCount; h /= stepRatio {
		d := l.computeDifference(h)
		if l.matchesGradient(d) {
			return found, false
		}
		differences = append(differences, d)
	}
	minUncertainty := math.Inf(1)
	for i := range stepCount - 2 {
		if wrong && l.isCloserToGradient(differences[i+1], found) && l.isCloserToGradient(differences[i+2], found) {
			return found, false // the long steps skipped over detail that g describes
		}
		if uncertainty, ok := l.refutesGradient(differences[i], differences[i+1], differences[i+2]); ok && uncertainty < minUncertainty {
			found, wrong, minUncertainty = differences[i+1], true, uncertainty
		}
	}
	return found, wrong
}

func (l line) matchesGradient(d difference) bool { return l.isWithinDistance(d, l.computeTolerance()) }

// isCloserToGradient reports whether d is much closer to g's slope than other is, on at least one
// side, as there may be a kink on the opposite side.
func (l line) isCloserToGradient(d, other difference) bool {
	near := math.Abs(other.getCentral()-l.getAnalyticSlope()) / 3
	return l.isWithinDistance(d, near) || l.isWithinDistance(difference{d.h, d.forward, d.forward}, near) ||
		l.isWithinDistance(difference{d.h, d.backward, d.backward}, near)
}

// isWithinDistance reports whether d confirms g's slope to the given distance. A short step that
// leaves f unchanged confirms nothing, as rounding has the same effect.
func (l line) isWithinDistance(d difference, distance float64) bool {
	slope, unchanged := l.getAnalyticSlope(), d.forward == 0 && d.backward == 0
	return numeric.IsFinite(slope) && (!unchanged || d.h == maxStep) && math.Abs(d.getCentral()-slope) <= distance
}

// computeTolerance returns the accepted error of the slope: a fraction of one component's
// contribution, plus the jitter of g.
func (l line) computeTolerance() float64 {
	var size, jitter float64
	for i, d := range l.d {
		size += math.Abs(l.g[l.lo+i] * d)
		jitter += math.Abs(l.jitter[l.lo+i] * d)
	}
	return tolerance*size/float64(len(l.d)) + 4*jitter
}

// refutesGradient reports whether three differences, of decreasing step, agree on a slope other
// than g's, and returns the uncertainty of that slope.
func (l line) refutesGradient(long, middle, short difference) (uncertainty float64, ok bool) {
	measured := middle.getCentral()
	spread := max(math.Abs(long.getCentral()-measured), math.Abs(short.getCentral()-measured))
	uncertainty = spread + l.estimateResolution()/middle.h
	if !(spread <= 0.02*math.Abs(measured)) {
		return uncertainty, false
	}
	if !numeric.IsFinite(l.getAnalyticSlope()) {
		return uncertainty, margin*uncertainty < math.Abs(measured)
	}
	discrepancy := math.Abs(measured - l.getAnalyticSlope())
	if measured == 0 && discrepancy*short.h < 1e-5*math.Abs(l.f) {
		return uncertainty, false // the change may be lost in a part of f that has fewer digits
	}
	// At a kink, any slope between the two sides is correct. Near a stationary point, g is small
	// compared with its rounding error, which is proportional to the curvature.
	slopeJump := math.Abs(short.forward - short.backward)
	return uncertainty, discrepancy > margin*uncertainty+l.computeTolerance()+slopeJump*max(1, defaultStep/short.h)
}

// estimateResolution returns the size of the last digit of f at the test point. The digits of that
// value cover an objective whose precision could not be measured.
func (l line) estimateResolution() float64 {
	_, decimalCount := countDigits(l.f, 64)
	resolution := max(2*l.Precision.BoundError(l.f), math.Pow10(-decimalCount), 0x1p-1022)
	if float64(float32(l.f)) == l.f {
		resolution = max(resolution, 2*record.Float32Precision.BoundError(l.f), 0x1p-126)
	}
	return resolution
}
