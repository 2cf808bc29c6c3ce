package record

import (
	"fmt"
	"math"
)

// Float32Precision is the precision of an objective that is computed in float32.
var Float32Precision = Precision{Relative: 0x1p-24}

// IsLimited reports whether f has fewer digits than a float64.
func (p Precision) IsLimited() bool { return p != Precision{} }

// BoundError returns the largest rounding error of the value f.
func (p Precision) BoundError(f float64) float64 {
	return max(p.Relative, 0x1p-53)*math.Abs(f) + p.Absolute
}

// GetInputError returns the relative rounding error of the variables inside the objective.
func (p Precision) GetInputError() float64 {
	if p.Relative == Float32Precision.Relative {
		return p.Relative
	}
	return 0x1p-53
}

// Describe returns "float64", "float32", or a phrase such as "6 significant digits" or "4 decimals".
func (p Precision) Describe() string {
	switch {
	case p.Absolute > 0:
		return fmt.Sprintf("%.0f decimals", math.Abs(math.Log10(2*p.Absolute)))
	case p == Float32Precision:
		return "float32"
	case p.Relative > 0:
		return fmt.Sprintf("%.0f significant digits", -math.Log10(p.Relative/5))
	}
	return "float64"
}

// DescribeStall returns the message of a run that ends with StopPrecision.
func (p Precision) DescribeStall() string {
	return fmt.Sprintf("the precision of f (%s) prevents progress", p.Describe())
}
