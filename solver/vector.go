package solver

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	epsilon = 0x1p-52
	// minAssemblyLength is the length below which a plain loop is faster than a call into assembly.
	minAssemblyLength = 8
)

func dot(a, b []float64) float64 {
	if len(a) >= minAssemblyLength {
		return floats.Dot(a, b)
	}
	sum := 0.0
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

// addScaled adds scale·v to dst.
func addScaled(dst []float64, scale float64, v []float64) {
	if len(dst) >= minAssemblyLength {
		floats.AddScaled(dst, scale, v)
		return
	}
	for i := range dst {
		dst[i] += scale * v[i]
	}
}

// addThenDot adds scale·v to dst and returns dst·w, in one pass.
func addThenDot(dst []float64, scale float64, v, w []float64) float64 {
	v, w = v[:len(dst)], w[:len(dst)]
	var even, odd float64
	i := 0
	for ; i < len(dst)-1; i += 2 {
		a, b := dst[i]+scale*v[i], dst[i+1]+scale*v[i+1]
		dst[i], dst[i+1] = a, b
		even += a * w[i]
		odd += b * w[i+1]
	}
	if i < len(dst) {
		dst[i] += scale * v[i]
		even += dst[i] * w[i]
	}
	return even + odd
}

func negate(dst, v []float64) {
	for i := range dst {
		dst[i] = -v[i]
	}
}

// norm rescales only when the squares overflow or underflow.
func norm(v []float64) float64 {
	if squares := dot(v, v); squares > 1e-280 && squares < 1e280 {
		return math.Sqrt(squares)
	}
	return floats.Norm(v, 2)
}

// An arena allocates a run's vectors from a buffer that later runs reuse.
type arena struct {
	buffer []float64
	used   int
}

// reset frees every vector, and grows the buffer to the size that the last run requested.
func (a *arena) reset() {
	const maxRetained = 1 << 20
	if a.used > len(a.buffer) && a.used <= maxRetained {
		a.buffer = make([]float64, a.used)
	} else {
		clear(a.buffer[:min(a.used, len(a.buffer))])
	}
	a.used = 0
}

// allocateVector returns n zeros.
func (a *arena) allocateVector(n int) []float64 {
	if a.used += n; a.used > len(a.buffer) {
		return make([]float64, n)
	}
	return a.buffer[a.used-n : a.used : a.used]
}
