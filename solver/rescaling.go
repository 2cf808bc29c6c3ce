package solver

import (
	"math"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

// A quasi-Newton matrix begins as a multiple of I that suits the stiffest variable. For a variable
// in much larger units, the steps are then too short to change f, and so never correct the matrix.
// The remedy adds a multiple of diag(x²), which weighs relative changes of all variables equally.

// computeRelativeScale returns the multiple of diag(x²) that the pair (s, y) implies, as s·y / y·y
// does for I, and the predicted decrease of a step by that matrix. The step at most doubles any xᵢ.
func computeRelativeScale(at *point, y []float64, sy float64) (scale, predicted float64) {
	var yy, gg float64
	for i, x := range at.x {
		yy += (y[i] * x) * (y[i] * x)
		gg += (at.g[i] * x) * (at.g[i] * x)
	}
	if scale = min(sy/yy, 1/math.Sqrt(gg)); !numeric.IsFinite(scale * gg) {
		return 0, 0
	}
	return scale, scale * gg
}

// computeRescalingFactor returns that multiple if d predicts a negligible decrease and the multiple
// predicts a far larger one. Otherwise it returns 0.
func computeRescalingFactor(at *point, d, y []float64, sy float64) float64 {
	const negligibleFraction, largeFactor = 1e-5, 1e4
	ownDecrease := -dot(at.g, d)
	if ownDecrease > negligibleFraction*math.Abs(at.f) {
		return 0
	}
	if scale, predicted := computeRelativeScale(at, y, sy); predicted > largeFactor*ownDecrease {
		return scale
	}
	return 0
}
