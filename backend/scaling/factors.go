package scaling

import (
	"cmp"
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/problems"
)

// maxMeasuredDimension bounds the number of variables whose curvature is measured one by one.
const maxMeasuredDimension = 1000

// convertToUnit returns |number|, or 1 if that is zero or not finite, or too extreme to divide by.
func convertToUnit(number float64) float64 {
	if magnitude := math.Abs(number); magnitude > 1e-300 && magnitude < 1e300 {
		return magnitude
	}
	return 1
}

// computeStartUnits returns the magnitude of each variable at the start, or 1 where it is zero.
func computeStartUnits(start []float64) []float64 {
	units := make([]float64, len(start))
	for i, x := range start {
		units[i] = convertToUnit(x)
	}
	return units
}

// computeCurvatureUnits returns √(fUnit / |Hᵢᵢ|) for each variable, so that the scaled Hessian has a
// unit diagonal at the start. A variable with no curvature there gets its magnitude.
func computeCurvatureUnits(diagonal, start []float64, fUnit float64) []float64 {
	units := computeStartUnits(start)
	for i, curvature := range diagonal {
		if curvature != 0 && numeric.IsFinite(curvature) {
			units[i] = convertToUnit(math.Sqrt(fUnit / math.Abs(curvature)))
		}
	}
	return units
}

// measureDiagonal returns the Hessian's diagonal at x, from the best derivative that the objective has.
func (s *scaler) measureDiagonal(objective *problems.Objective, x []float64) []float64 {
	n := len(x)
	diagonal, work := make([]float64, n), make([]float64, n)
	if objective.Hessian != nil && objective.Gradient != nil && n <= maxMeasuredDimension {
		hessian := make([]float64, n*n)
		objective.Hessian(hessian, x)
		s.evalCount++
		for i := range diagonal {
			diagonal[i] = hessian[i*n+i]
		}
		return diagonal
	}
	f, point := s.evaluateStart(objective, x), slices.Clone(x)
	for i, xi := range x {
		if objective.HessianProduct != nil && objective.Gradient != nil {
			clear(point)
			point[i] = 1
			objective.HessianProduct(work, x, point)
			s.evalCount++
			diagonal[i] = work[i]
			continue
		}
		// The step is adjusted until the second difference is small, but well above rounding error.
		target := max(1e-8*math.Abs(f), 1e3*s.precision.BoundError(f))
		h := 1e-4 * cmp.Or(math.Abs(xi), 1)
		for range 6 {
			point[i] = xi + h
			change := objective.Value(point) - f
			point[i] = xi - h
			change = math.Abs(change + (objective.Value(point) - f))
			s.evalCount += 2
			if diagonal[i] = change / (h * h); target == 0 && change > 0 || change > target/100 && change < 1e3*target {
				break
			}
			if diagonal[i] = 0; numeric.IsFinite(change) {
				h *= min(max(math.Sqrt(target/(change+1e-300)), 1e-3), 1e3)
			} else {
				h /= 1e3
			}
		}
		point[i] = xi
	}
	return diagonal
}
