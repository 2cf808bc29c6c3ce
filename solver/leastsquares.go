package solver

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/problems"
)

// leastSquares minimizes ‖J·d + r‖² + damping²·‖D·d‖², where D holds the norms of J's columns.
// It adds damping itself only if J is rank deficient. For a square J, d is the system's Newton step.
type leastSquares struct {
	memoryless
	eval                *evaluator
	residuals, jacobian []float64
	columns             []float64 // the n columns of J·D⁻¹ above damping·I, and then −r above zeros
	triangle            []float64 // R of their QR factorization, n×(n+1)
	scale               []float64 // D
	damping             float64
	noSafeguards        bool
	relativeTo          []float64 // if set, D is ‖r‖ over the magnitudes of these variables, where they are not zero
}

func newLeastSquares(r *run) *leastSquares {
	n, m, a := r.problem.Dim, r.problem.ResidualCount, &r.arena
	return &leastSquares{
		eval: &r.evaluator, noSafeguards: r.config.NoSafeguards, residuals: a.allocateVector(m), jacobian: a.allocateVector(m * n),
		columns: a.allocateVector((n + 1) * (m + n)), triangle: a.allocateVector(n * (n + 1)), scale: r.allocateVector(),
	}
}

func countLeastSquaresEntries(p *problems.Problem) float64 {
	n, m := float64(p.Dim), float64(p.ResidualCount)
	return m*n + (n+1)*(m+2*n)
}

func (l *leastSquares) next(d []float64, at *point) directionKind {
	const rankDamping = 1e-6
	l.eval.evaluateJacobian(l.residuals, l.jacobian, at.x)
	solved := l.solveDamped(d, l.damping)
	if !solved && l.noSafeguards {
		clear(d)
		return ownDirection
	}
	if !solved || l.damping > 0 {
		l.eval.result.HessianShifts++
	}
	if !solved {
		l.relativeTo = nil // relative damping vanishes with the residuals
	}
	if !solved && !l.solveDamped(d, rankDamping) {
		negate(d, at.g)
		return unscaledGradient
	}
	return ownDirection
}

func (l *leastSquares) getColumn(j int) []float64 {
	rows := len(l.residuals) + len(l.scale)
	return l.columns[j*rows:][:rows]
}

func (l *leastSquares) loadColumns(damping float64) {
	n, m := len(l.scale), len(l.residuals)
	clear(l.columns)
	for i, r := range l.residuals {
		for j, entry := range l.jacobian[i*n:][:n] {
			l.columns[j*(m+n)+i] = entry
		}
		l.columns[n*(m+n)+i] = -r
	}
	for j := range l.scale {
		column := l.getColumn(j)
		if l.scale[j] = norm(column); l.scale[j] < 1e-300 {
			l.scale[j] = 1
		}
		floats.Scale(1/l.scale[j], column)
		if column[m+j] = damping; damping > 0 && l.relativeTo != nil && l.relativeTo[j] != 0 {
			column[m+j] *= min(1e100, norm(l.residuals)/math.Abs(l.relativeTo[j])/l.scale[j])
		}
	}
}

// solveDamped reports whether the columns are independent. Modified Gram–Schmidt with the right-hand
// side as a last column is as stable as Householder's method (Björck 1967).
func (l *leastSquares) solveDamped(d []float64, damping float64) bool {
	const minPivot = 1e-12
	n, m := len(d), len(l.residuals)
	l.loadColumns(damping)
	for j := range n {
		l.eval.checkTime()
		q, row := l.getColumn(j)[:m+j+1], l.triangle[j*(n+1):][:n+1]
		if row[j] = math.Sqrt(dot(q, q)); !(row[j] > minPivot) {
			return false
		}
		floats.Scale(1/row[j], q)
		for k := j + 1; k <= n; k++ {
			later := l.getColumn(k)[:len(q)]
			row[k] = dot(q, later)
			addScaled(later, -row[k], q)
		}
	}
	for j := n - 1; j >= 0; j-- {
		row := l.triangle[j*(n+1):][:n+1]
		d[j] = (row[n] - dot(row[j+1:n], d[j+1:])) / row[j]
	}
	floats.Div(d, l.scale)
	return true
}
