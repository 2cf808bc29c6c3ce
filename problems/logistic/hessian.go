package logistic

import (
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
)

// curvature is the state of the second derivatives, allocated on first use.
type curvature struct {
	weights   []float64 // the second derivative of each row's loss by its score
	isCurrent bool      // weights belong to the Loss's x

	sum *rowSum // of the Hessian

	v, products []float64
	offset      float64 // of v
}

func (l *Loss) computeCurvature(x []float64) {
	l.evaluate(x, valueCached)
	c := &l.curvature
	if c.isCurrent {
		return
	}
	if c.weights == nil {
		c.weights, c.products = make([]float64, l.data.RowCount), make([]float64, l.data.RowCount)
	}
	for i, z := range l.scores {
		e := math.Exp(-math.Abs(z))
		c.weights[i] = e / ((1 + e) * (1 + e))
	}
	c.isCurrent = true
}

// HessianProduct sets dst to the Hessian at x times v.
func (l *Loss) HessianProduct(dst, x, v []float64) {
	l.computeCurvature(x)
	l.curvature.v, l.curvature.offset = v, l.data.computeOffset(v)
	l.finishProduct(dst, l.sum.computeSum((*productTerm)(l), len(x)), v)
	l.curvature.v = nil
}

type productTerm Loss

func (l *productTerm) addRows(sum []float64, first, end int) {
	c := &l.curvature
	products := c.products[first:end]
	l.data.computeScores(products, c.v, c.offset, first)
	floats.Mul(products, c.weights[first:end])
	l.data.addWeighted(sum, products, first)
}

// Hessian sets h to the Hessian at x, row-major.
func (l *Loss) Hessian(h, x []float64) {
	l.computeCurvature(x)
	if l.curvature.sum == nil {
		l.curvature.sum = newRowSum(l.data, len(h), maxBlock)
	}
	floats.ScaleTo(h, 1/float64(l.data.RowCount), l.curvature.sum.computeSum((*hessianTerm)(l), len(h)))
	n, dim := l.data.FeatureCount, len(x)
	if l.data.shift != nil {
		applyShift(h, l.data.shift)
	}
	for i := range n {
		h[i*dim+i] += l.l2
		h[i*dim+n] = h[n*dim+i]
		for j := range i {
			h[i*dim+j] = h[j*dim+i]
		}
	}
}

// A hessianTerm sums the upper triangle for the weights, and the last row for the intercept.
type hessianTerm Loss

func (l *hessianTerm) addRows(sum []float64, first, end int) {
	dim, weights := len(l.x), l.curvature.weights[first:end]
	l.data.matrix.addGram(blas64.General{Rows: dim, Cols: dim, Stride: dim, Data: sum}, weights, first)
	l.data.addWeighted(sum[(dim-1)*dim:], weights, first)
}

// applyShift turns a hessianTerm's sum over the rows a into the one over a - shift.
func applyShift(h, shift []float64) {
	n := len(shift)
	means, total := h[n*(n+1):][:n], h[len(h)-1]
	for i := range n {
		for j := i; j < n; j++ {
			h[i*(n+1)+j] += shift[i]*(total*shift[j]-means[j]) - means[i]*shift[j]
		}
	}
	floats.AddScaled(means, -total, shift)
}
