package record

import (
	"math"
	"strconv"
)

// Evidence describes the objective at the end point of a run. A zero field was not observed.
type Evidence struct {
	// SuspectVariables lists the variables of a saddle, a maximum or a plateau, as in "a, k".
	SuspectVariables string
	// RemainingDecrease is FFinal minus a significantly lower value of f that was evaluated after
	// the run. It proves that the end point is not a minimum, whatever the outcome.
	RemainingDecrease float64
	// ScalingRatio is the square root of the largest over the smallest diagonal entry of the
	// Hessian, if that is at least 100. ScalingVariables names those two variables, in that order.
	ScalingRatio     float64
	ScalingVariables string
	// CheckEvals counts the evaluations that gathered the evidence. They are not in FEvals or GEvals.
	CheckEvals int
}

// SetScaling sets ScalingRatio and ScalingVariables from an estimate of the Hessian's diagonal.
// It ignores entries that are not positive and finite. The names may be nil.
func (e *Evidence) SetScaling(diagonal []float64, names []string) {
	stiffest, flattest := -1, -1
	for i, curvature := range diagonal {
		if !(curvature > 0) || math.IsInf(curvature, 1) {
			continue
		}
		if stiffest < 0 || curvature > diagonal[stiffest] {
			stiffest = i
		}
		if flattest < 0 || curvature < diagonal[flattest] {
			flattest = i
		}
	}
	if stiffest < 0 {
		return
	}
	if ratio := math.Sqrt(diagonal[stiffest]) / math.Sqrt(diagonal[flattest]); ratio >= 100 {
		e.ScalingRatio, e.ScalingVariables = ratio, GetVariableName(names, stiffest)+", "+GetVariableName(names, flattest)
	}
}

// GetVariableName returns names[index], or x1, x2 and so on if names is nil.
func GetVariableName(names []string, index int) string {
	if names == nil {
		return "x" + strconv.Itoa(index+1)
	}
	return names[index]
}
