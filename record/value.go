package record

import (
	"fmt"
	"math"
	"strconv"
)

// A Value is a word, or else a number.
type Value struct {
	Number float64
	Word   string
}

// String returns the word, or the shortest decimal that reads back as the number.
func (v Value) String() string {
	if v.Word != "" {
		return v.Word
	}
	if v.Number == math.Trunc(v.Number) && math.Abs(v.Number) < 1e15 {
		return strconv.FormatFloat(v.Number, 'f', -1, 64)
	}
	return strconv.FormatFloat(v.Number, 'g', -1, 64)
}

// A Range is an interval of numbers.
type Range struct {
	Low, High                 float64
	IncludesLow, IncludesHigh bool
	Integer                   bool
}

// NewIntegerRange returns the integers from low to high, inclusive.
func NewIntegerRange(low, high float64) *Range {
	return &Range{Low: low, High: high, IncludesLow: true, IncludesHigh: true, Integer: true}
}

// Contains reports whether x is finite and in the range.
func (r Range) Contains(x float64) bool {
	return !math.IsInf(x, 0) && (x > r.Low || r.IncludesLow && x == r.Low) &&
		(x < r.High || r.IncludesHigh && x == r.High) && (!r.Integer || x == math.Trunc(x))
}

// Union returns the smallest Range that contains both r and other.
func (r Range) Union(other Range) Range {
	if other.Low < r.Low || other.Low == r.Low && other.IncludesLow {
		r.Low, r.IncludesLow = other.Low, other.IncludesLow
	}
	if other.High > r.High || other.High == r.High && other.IncludesHigh {
		r.High, r.IncludesHigh = other.High, other.IncludesHigh
	}
	r.Integer = r.Integer && other.Integer
	return r
}

// String describes the range for an error message.
func (r Range) String() string {
	low, high := Value{Number: r.Low}, Value{Number: r.High}
	if r.Integer {
		return fmt.Sprintf("a whole number from %v to %v", low, high)
	}
	text := fmt.Sprintf("a number above %v", low)
	if r.IncludesLow {
		text = fmt.Sprintf("a number of %v or more", low)
	}
	switch {
	case math.IsInf(r.High, 1):
		return text
	case r.IncludesHigh:
		return fmt.Sprintf("%s and at most %v", text, high)
	}
	return fmt.Sprintf("%s and below %v", text, high)
}
