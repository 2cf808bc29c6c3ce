package figure

import (
	"math"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

// A valueRange is the range of the finite values added to it.
type valueRange struct {
	low, high    float64
	minMagnitude float64 // the smallest nonzero magnitude; 0 if none
	hasValues    bool
}

func newRange(values ...float64) (s valueRange) {
	s.addValues(values...)
	return s
}

func (s *valueRange) addValues(values ...float64) {
	for _, v := range values {
		if !numeric.IsFinite(v) {
			continue
		}
		if !s.hasValues {
			s.low, s.high, s.hasValues = v, v, true
		}
		s.low, s.high = min(s.low, v), max(s.high, v)
		if magnitude := math.Abs(v); magnitude > 0 && (s.minMagnitude == 0 || magnitude < s.minMagnitude) {
			s.minMagnitude = magnitude
		}
	}
}

// addPadding extends both ends by a fraction of the width. The result always has a nonzero width.
func (s valueRange) addPadding(fraction float64) valueRange {
	magnitude := max(math.Abs(s.low), math.Abs(s.high))
	pad := fraction*s.high - fraction*s.low
	if s.high-s.low <= max(1e-13*magnitude, 1e-300) {
		pad = max(1, magnitude/2)
	}
	return newRange(max(s.low-pad, -math.MaxFloat64), min(s.high+pad, math.MaxFloat64))
}

// needsLogScale reports whether a linear scale would hide the smaller magnitudes.
func (s valueRange) needsLogScale() bool { return max(-s.low, s.high) > 100*s.minMagnitude }

// interpolateValue returns the value at a fraction of the way from low to high.
func (s valueRange) interpolateValue(fraction float64) float64 {
	return s.low*(1-fraction) + s.high*fraction
}

// computeFraction is the inverse of interpolateValue. Halving prevents overflow.
func (s valueRange) computeFraction(v float64) float64 { return (v/2 - s.low/2) / (s.high/2 - s.low/2) }

func computeLineRanges(lines ...[]point) (x, y valueRange) {
	for _, line := range lines {
		for _, p := range line {
			x.addValues(p.x)
			y.addValues(p.y)
		}
	}
	return x, y
}

// getNonzeroOr returns v, or fallback if v is zero or not finite.
func getNonzeroOr(v, fallback float64) float64 {
	if v == 0 || !numeric.IsFinite(v) {
		return fallback
	}
	return v
}
