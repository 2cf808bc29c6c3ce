package logistic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
)

// A matrix holds the features A. Its products cover the rows from first on, one for each
// element of z, r or c.
type matrix interface {
	// getRow returns the stored entries of a row, in increasing column order.
	getRow(i int) (columns []int32, values []float64)
	// copyFirstRows copies the values of the first rows, and counts them.
	copyFirstRows(rows int) (copied matrix, entries int)
	// multiply sets z = Aw.
	multiply(z, w []float64, first int)
	// addTransposed adds Aᵀr to g.
	addTransposed(g, r []float64, first int)
	// addGram adds the upper triangle of Aᵀdiag(c)A to the top left of h.
	addGram(h blas64.General, c []float64, first int)
}

type dense struct {
	values  []float64 // row-major
	columns []int32   // 0, 1, 2 ...
}

func (a dense) getRow(i int) ([]int32, []float64) {
	n := len(a.columns)
	return a.columns, a.values[i*n : (i+1)*n]
}

func (a dense) copyFirstRows(rows int) (matrix, int) {
	a.values = slices.Clone(a.values[:rows*len(a.columns)])
	return a, len(a.values)
}

// multiply reads a matrix that exceeds the CPU cache as four distant streams, one row of each at a
// time. The CPU prefetches them in parallel, which is faster than one stream, and much faster than
// Dgemv's four adjacent rows.
func (a dense) multiply(z, w []float64, first int) {
	n, streamLength := len(w), 0
	if len(a.values) >= minLargeEntries {
		streamLength = len(z) / 4
		clear(z)
	}
	for i := range streamLength {
		blas64.Implementation().Dgemv(blas.NoTrans, 4, n, 1, a.values[(first+i)*n:], streamLength*n, w, 1, 1, z[i:], streamLength)
	}
	for i := 4 * streamLength; i < len(z); i++ {
		z[i] = floats.Dot(a.values[(first+i)*n:][:n], w)
	}
}

func (a dense) addTransposed(g, r []float64, first int) {
	blas64.Implementation().Dgemv(blas.Trans, len(r), len(g), 1, a.values[first*len(g):], len(g), r, 1, 1, g, 1)
}

func (a dense) addGram(h blas64.General, c []float64, first int) {
	n := len(a.columns)
	scaled := make([]float64, n*len(c)) // transposed, so that the sums run along memory
	for i, weight := range c {
		_, values := a.getRow(first + i)
		root := math.Sqrt(weight)
		for j, value := range values {
			scaled[j*len(c)+i] = root * value
		}
	}
	blas64.Implementation().Dsyrk(blas.Upper, blas.NoTrans, n, len(c), 1, scaled, len(c), 1, h.Data, h.Stride)
}

type sparse struct {
	starts  []int
	columns []int32
	values  []float64
}

func (a sparse) getRow(i int) ([]int32, []float64) {
	return a.columns[a.starts[i]:a.starts[i+1]], a.values[a.starts[i]:a.starts[i+1]]
}

func (a sparse) copyFirstRows(rows int) (matrix, int) {
	a.values = slices.Clone(a.values[:a.starts[rows]])
	return a, len(a.values)
}

func (a sparse) multiply(z, w []float64, first int) {
	for i := range z {
		columns, values := a.getRow(first + i)
		sum := 0.0
		for k, j := range columns {
			sum += values[k] * w[j]
		}
		z[i] = sum
	}
}

func (a sparse) addTransposed(g, r []float64, first int) {
	for i, weight := range r {
		columns, values := a.getRow(first + i)
		scatterAdd(g, weight, columns, values)
	}
}

func (a sparse) addGram(h blas64.General, c []float64, first int) {
	for i, weight := range c {
		columns, values := a.getRow(first + i)
		for k, j := range columns {
			scatterAdd(h.Data[int(j)*h.Stride:], weight*values[k], columns[k:], values[k:])
		}
	}
}

func scatterAdd(dst []float64, weight float64, columns []int32, values []float64) {
	for k, j := range columns {
		dst[j] += weight * values[k]
	}
}
