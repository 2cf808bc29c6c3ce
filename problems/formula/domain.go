package formula

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

// checkDomain returns an error for a row that lies outside the model's domain, as x = -1 does for
// sqrt(x), x^b and sqrt(k*x). It evaluates the residuals at random parameters, and rejects a row
// that is never finite together with most of the rows that are finite at the best of them.
func (f *fitter) checkDomain(m *Model) error {
	evaluator, residuals := m.NewEvaluator(), make([]float64, m.ResidualCount)
	countFiniteRows := func(x []float64) (count int) {
		evaluator.Residuals(residuals, x)
		return floats.Count(numeric.IsFinite, residuals)
	}
	points, best, bestCount := f.searchDomain(m.Dim, countFiniteRows)
	if bestCount == 0 { // the search may have missed a small feasible region, so this is no error
		m.Notes = append(m.Notes, f.formatRow(0)+" and all other rows are outside the domain of the model at any parameters tried; check the data and the model")
	}
	if bestCount == 0 || bestCount == len(residuals) {
		return nil
	}
	countFiniteRows(best)
	row := slices.IndexFunc(residuals, func(r float64) bool { return !numeric.IsFinite(r) })
	for _, x := range points {
		// The rows that fail at best may all be finite at x, and do not count.
		if count := countFiniteRows(x); numeric.IsFinite(residuals[row]) && 2*(count-(len(residuals)-bestCount)) > bestCount {
			return nil
		}
	}
	return fmt.Errorf("%s is outside the domain of the model, which is not finite on %d of the %d rows at any parameters tried; "+
		"correct or delete such rows, or change the model", f.formatRow(row), len(residuals)-bestCount, len(residuals))
}

// formatRow returns the position of a row and the cells that the model uses.
func (f *fitter) formatRow(row int) string {
	var cells []string
	for i, column := range f.dataColumns {
		cells = append(cells, fmt.Sprintf("%s = %g", f.table.Names[column], f.data[i][row]))
	}
	return fmt.Sprintf("%s (%s)", f.table.FormatRowPosition(row), strings.Join(cells, ", "))
}

// searchDomain looks for parameters at which all rows are finite. It returns the points that it tried,
// and the one with the most finite rows. Coordinates take either sign, and magnitudes near 1, near a
// cell of the data, or far beyond all cells.
func (f *fitter) searchDomain(dim int, countFiniteRows func([]float64) int) (points [][]float64, best []float64, bestCount int) {
	const pointCount = 300
	random, large := rand.New(rand.NewPCG(1, 2)), 1.0
	for _, column := range f.data {
		large = max(large, floats.Norm(column, math.Inf(1)))
	}
	for i := 0; i < pointCount && bestCount < f.table.RowCount; i++ {
		x, coordinate := make([]float64, dim), -1
		if i%2 == 1 && best != nil { // change one coordinate of the best point
			copy(x, best)
			coordinate = random.IntN(dim)
		}
		for j := range x {
			if coordinate >= 0 && j != coordinate {
				continue
			}
			cell := f.data[random.IntN(len(f.data))][random.IntN(f.table.RowCount)]
			candidates := [...]float64{1, cell, 1e3 * large, 1e-3 / large, -1, -cell, -1e3 * large, -1e-3 / large}
			x[j] = candidates[random.IntN(min(1+i/2, len(candidates)))] * (0.5 + random.Float64())
		}
		if count := countFiniteRows(x); count >= max(bestCount, 1) {
			best, bestCount = x, count
		}
		points = append(points, x)
	}
	return points, best, bestCount
}
