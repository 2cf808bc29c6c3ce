package inference

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
)

// A point is an evaluated x. Its f and gradNorm are NaN until they are known.
type point struct {
	x, g        []float64
	f, gradNorm float64
	hasF        bool
}

// merge adds the values of another evaluation at the same x.
func (p *point) merge(other *point) {
	if other.hasF {
		p.f, p.hasF = other.f, true
	}
	if other.g != nil {
		p.g, p.gradNorm = other.g, other.gradNorm
	}
}

func isSameVector(a, b []float64) bool { return &a[0] == &b[0] || slices.Equal(a, b) }

// isNearVector reports whether a and b differ only by rounding error.
func isNearVector(a, b []float64) bool {
	if &a[0] == &b[0] {
		return true
	}
	tolerance := 8 * getEpsilon(a, b)
	return slices.EqualFunc(a, b, func(u, v float64) bool { return math.Abs(u-v) <= tolerance*math.Abs(u) })
}

// getEpsilon returns the relative precision of the vectors: that of float32 if it represents them
// all, else that of their decimal digits.
func getEpsilon(vectors ...[]float64) float64 {
	for _, vector := range vectors {
		if slices.ContainsFunc(vector, func(v float64) bool { return float64(float32(v)) != v }) {
			return getDecimalEpsilon(vectors)
		}
	}
	return 0x1p-23
}

// getDecimalEpsilon returns the rounding error of vectors that were printed with 10 to 15
// significant digits, as R does, and otherwise the machine epsilon. Shorter numbers may be exact.
func getDecimalEpsilon(vectors [][]float64) float64 {
	const minDigits, maxDigits, sampleLength = 10, 15, 32
	var buffer [32]byte
	digitCount := 0
	for _, vector := range vectors {
		for _, value := range vector[:min(len(vector), sampleLength)] {
			text := strconv.AppendFloat(buffer[:0], math.Abs(value), 'e', -1, 64)
			if digitCount = max(digitCount, bytes.IndexByte(text, 'e')-len(".")); digitCount > maxDigits {
				return 0x1p-52
			}
		}
	}
	if digitCount < minDigits {
		return 0x1p-52
	}
	return 2 * math.Pow10(-digitCount)
}

// computeNorm returns ‖x‖₂, and uses the slower scaled algorithm only if the squares overflow or underflow.
func computeNorm(x []float64) float64 {
	if sum := floats.Dot(x, x); sum > 1e-280 && sum < 1e280 {
		return math.Sqrt(sum)
	}
	return floats.Norm(x, 2)
}

func hashVector(x []float64) (hash uint64) {
	for _, value := range x {
		hash = bits.RotateLeft64((hash^math.Float64bits(value+0))*0x9e3779b97f4a7c15, 29)
	}
	return hash
}
