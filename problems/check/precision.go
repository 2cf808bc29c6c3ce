package check

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/record"
)

// maxLimitedDigits is the largest number of significant digits that counts as limited precision.
const maxLimitedDigits = 13

// measurePrecision samples f around center, at growing distances so that its magnitude varies,
// unless a nearby value has full precision.
func (c *objectiveChecker) measurePrecision(center []float64, f float64) record.Precision {
	values := []float64{f}
	for _, radius := range []float64{0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.8, 0.8, 2, 4, 10, 30, 100, 300, 1000} {
		// Only an f that rounds to one or two values near the center needs the farthest samples.
		if radius == 100 && len(slices.Compact(slices.Sorted(slices.Values(values)))) > 4 {
			break
		}
		if radius < 1 && hasFullPrecision(values[len(values)-1]) {
			return record.Precision{}
		}
		// The far samples may be outside the domain, and must not exhaust the failure limit.
		if radius > 1 && c.failureCount+c.timeoutCount > 0 {
			break
		}
		floor := 0.0
		if radius > 1 {
			floor = 1
		}
		if f, ok := c.evaluateValue(c.sampleNearbyPoint(center, estimateScales(center, floor), radius)); ok {
			values = append(values, f)
		}
	}
	return inferPrecision(values)
}

func hasFullPrecision(f float64) bool {
	digitCount, _ := countDigits(f, 64)
	return digitCount > maxLimitedDigits && float64(float32(f)) != f
}

// countDigits returns the significant digits and the decimals of the shortest representation of f.
func countDigits(f float64, bitSize int) (digitCount, decimalCount int) {
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(math.Abs(f), 'e', -1, bitSize), "e")
	power, _ := strconv.Atoi(exponent)
	digitCount = max(len(mantissa)-1, 1)
	return digitCount, digitCount - 1 - power
}

// inferPrecision returns the rounding that explains the values. Fewer than four distinct values,
// as from a piecewise constant function, prove nothing.
func inferPrecision(values []float64) record.Precision {
	values = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(values))), func(f float64) bool { return f == 0 })
	if len(values) < 4 {
		return record.Precision{}
	}
	// jsonlite rounds to four decimals, but gives tiny numbers an exponent.
	if large := slices.DeleteFunc(slices.Clone(values), func(f float64) bool { return math.Abs(f) < 1e-4 }); len(large) >= 4 {
		values = large
	}
	var digitCounts, decimalCounts []int
	isShortestFloat32 := true // as NumPy prints a float32
	for _, f := range values {
		digitCount, decimalCount := countDigits(f, 64)
		float32DigitCount, _ := countDigits(float64(float32(f)), 32)
		digitCounts, decimalCounts = append(digitCounts, digitCount), append(decimalCounts, decimalCount)
		isShortestFloat32 = isShortestFloat32 && float32DigitCount == digitCount
	}
	maxDigits, digitMatches := findMaximum(digitCounts)
	maxDecimals, decimalMatches := findMaximum(decimalCounts)
	isFloat32 := !slices.ContainsFunc(values, func(f float64) bool { return float64(float32(f)) != f })
	switch {
	case (isFloat32 || isShortestFloat32) && maxDigits > 7 && (maxDecimals > 0 || slices.Min(digitCounts) > 5):
		return record.Float32Precision
	// If all values have the same magnitude, both roundings match. Six digits is the default of %g.
	case maxDecimals >= 0 && (decimalMatches > digitMatches || decimalMatches == digitMatches && maxDigits != 6):
		return record.Precision{Absolute: 0.5 * math.Pow10(-maxDecimals)}
	case maxDigits > maxLimitedDigits:
		return record.Precision{}
	}
	return record.Precision{Relative: 5 * math.Pow10(-maxDigits)}
}

// findMaximum returns the largest count, and how often it occurs.
func findMaximum(counts []int) (maximum, occurrenceCount int) {
	maximum = slices.Max(counts)
	for _, count := range counts {
		if count == maximum {
			occurrenceCount++
		}
	}
	return maximum, occurrenceCount
}
