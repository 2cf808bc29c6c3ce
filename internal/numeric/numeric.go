// Package numeric tests and formats numbers.
package numeric

import (
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"gonum.org/v1/gonum/floats"
)

// IsFinite reports whether x is neither NaN nor an infinity.
func IsFinite(x float64) bool { return x-x == 0 }

// IsFiniteVector reports whether every element of x is finite. A finite sum, which is faster to
// compute, proves it.
func IsFiniteVector(x []float64) bool {
	return IsFinite(floats.Sum(x)) || !slices.ContainsFunc(x, func(v float64) bool { return !IsFinite(v) })
}

// FormatCount formats a count with its noun, as in "1,024 runs".
func FormatCount[N int | int64](count N, noun string) string {
	return humanize.Comma(int64(count)) + " " + english.PluralWord(int(count), noun, "")
}

// FormatPercent formats a fraction as a percentage with decimalCount decimals.
// Only 0 prints as zero and only 1 as 100%: values that would round to those get < or >.
func FormatPercent(fraction float64, decimalCount int) string {
	format := func(percent float64) string { return strconv.FormatFloat(percent, 'f', decimalCount, 64) + "%" }
	text, resolution := format(100*fraction), math.Pow10(-decimalCount)
	switch {
	case fraction > 0 && text == format(0):
		return "<" + format(resolution)
	case fraction < 1 && text == format(100):
		return ">" + format(100-resolution)
	}
	return text
}
