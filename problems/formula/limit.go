package formula

import (
	"math"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

// A zeroAbsorber multiplies the factors of the chain rule, and counts each 0 × ∞ that it takes as 0.
type zeroAbsorber struct{ absorbedCount int }

func (z *zeroAbsorber) multiplyFactors(a, b float64) float64 {
	product := float64(a * b)
	if product != product && (a == 0 || b == 0) {
		z.absorbedCount++
		return 0
	}
	return product
}

func (z *zeroAbsorber) takeAbsorbedCount() (count int) {
	count, z.absorbedCount = z.absorbedCount, 0
	return count
}

// A limitFinder corrects first derivatives in which 0 × ∞ was taken as 0. That is right for
// x*sqrt(x) at 0, and wrong for sqrt(x)^2.
type limitFinder struct{ shifted, near, far []float64 }

// correctDerivatives replaces each entry of dst, which compute gave at x, by its limit: the mean of
// the limits from above and below, or the one of them that lies in the domain. An entry is unchanged
// if its difference from the nearby values shrinks with their distance.
func (l *limitFinder) correctDerivatives(dst, x []float64, compute func(dst, x []float64)) {
	const farFactor = 1024
	if len(l.near) != 2*len(dst) {
		l.shifted, l.near, l.far = make([]float64, len(x)), make([]float64, 2*len(dst)), make([]float64, 2*len(dst))
	}
	computeMean := func(values []float64, distance float64) {
		for side, sign := range [...]float64{1, -1} {
			for i, value := range x {
				l.shifted[i] = value + sign*distance*max(math.Abs(value)*0x1p-51, 0x1p-300)
			}
			compute(values[side*len(dst):][:len(dst)], l.shifted)
		}
		for i := range dst {
			if above, below := values[i], values[len(dst)+i]; math.IsNaN(above) {
				values[i] = below
			} else if !math.IsNaN(below) {
				values[i] = (above + below) / 2
			}
		}
	}
	computeMean(l.near, 1)
	computeMean(l.far, farFactor)
	for i, value := range dst {
		if numeric.IsFinite(value) && math.Abs(l.near[i]-value) > 0.9*math.Abs(l.far[i]-value) {
			dst[i] = l.near[i]
		}
	}
}
