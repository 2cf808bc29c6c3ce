package solver

import (
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/problems"
)

// newton solves (H + τD) d = −g, where D is the size of H's diagonal. The shift τ is 0 if H is
// positive definite, and otherwise is raised until the sum is (Nocedal and Wright 2006,
// algorithm 3.3). Measuring it by D makes the repair independent of units.
type newton struct {
	memoryless
	eval *evaluator
	// matrix keeps H above its diagonal, and the Cholesky factor on and below it.
	matrix, diagonal []float64
	noSafeguards     bool
	shift            float64 // the latest τ
}

func newNewton(r *run) direction {
	if r.problem.IsRootFinding {
		return newLeastSquares(r)
	}
	n := r.problem.Dim
	r.evaluator.hessianX = r.allocateVector()
	return &newton{eval: &r.evaluator, noSafeguards: r.config.NoSafeguards, matrix: r.arena.allocateVector(n * n), diagonal: r.allocateVector()}
}

func countNewtonEntries(p *problems.Problem) float64 {
	if p.IsRootFinding {
		return countLeastSquaresEntries(p)
	}
	return countSquareEntries(p)
}

func (m *newton) next(d []float64, at *point) directionKind {
	n := len(d)
	m.eval.evaluateHessian(m.matrix, at)
	for i := range m.diagonal {
		m.diagonal[i] = m.matrix[i*n+i]
	}
	negate(d, at.g)
	if !m.factorCholesky(0, 0) {
		m.eval.result.HessianShifts++
		if !m.factorShifted() {
			return unscaledGradient
		}
	}
	for i := range d {
		row := m.matrix[i*n:]
		d[i] = (d[i] - dot(row[:i], d[:i])) / row[i]
	}
	for i := n - 1; i >= 0; i-- {
		row := m.matrix[i*n:]
		d[i] /= row[i]
		addScaled(d[:i], -d[i], row[:i])
	}
	return ownDirection
}

// factorShifted factors H with twice a sufficient shift, since the smallest would leave it nearly singular.
// It fails if H is zero or not finite.
func (m *newton) factorShifted() bool {
	const minShift, maxShift = 1e-10, 1e30
	if m.noSafeguards {
		return m.factorWithIdentityShift()
	}
	n, largest := len(m.diagonal), 0.0
	for i, h := range m.diagonal {
		largest = max(largest, math.Abs(h), norm(m.matrix[i*n+i+1:(i+1)*n]))
	}
	if largest == 0 || !numeric.IsFinite(largest) {
		return false
	}
	for m.shift = max(minShift, m.shift/64); m.shift < maxShift; m.shift *= 4 {
		if m.eval.checkTime(); m.factorCholesky(m.shift, largest) {
			return m.factorCholesky(2*m.shift, largest)
		}
	}
	m.shift = 0
	return false
}

// factorWithIdentityShift is algorithm 3.3 as published, with β = 0.001: it factors H + τI.
func (m *newton) factorWithIdentityShift() bool {
	const beta = 1e-3
	for shift := beta - min(0, slices.Min(m.diagonal)); numeric.IsFinite(shift); shift *= 2 {
		if m.eval.checkTime(); m.factorCholesky(shift, 1) {
			return true
		}
	}
	return false
}

// factorCholesky reports whether H + shift·D is positive definite beyond rounding. D takes the value
// zeroSubstitute where H's diagonal is zero, and everywhere without safeguards.
func (m *newton) factorCholesky(shift, zeroSubstitute float64) bool {
	n := len(m.diagonal)
	for i, h := range m.diagonal {
		if i%64 == 63 {
			m.eval.checkTime()
		}
		row := m.matrix[i*n:][:n]
		size := math.Abs(h)
		if h == 0 || m.noSafeguards && shift > 0 {
			size = zeroSubstitute
		}
		pivot := h + shift*size - dot(row[:i], row[:i])
		if !(pivot > float64(n)*epsilon*size && numeric.IsFinite(pivot)) {
			return false
		}
		row[i] = math.Sqrt(pivot)
		for j := i + 1; j < n; j++ {
			below := m.matrix[j*n:][:i+1]
			below[i] = (row[j] - dot(row[:i], below[:i])) / row[i]
		}
	}
	return true
}
