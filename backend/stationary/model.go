package stationary

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
)

// These limits bound the cost of a check. Above the first two, the model covers only a subspace.
const (
	maxExactDimension       = 64 // with the objective's Hessian
	maxDifferencedDimension = 16 // with a Hessian from differences
	subspaceDimension       = 16
)

// A model is the Hessian of f in variables that are scaled to unit curvature.
type model struct {
	diagonal []float64   // of the unscaled Hessian; a rough estimate if basis is set
	units    []float64   // the length of a scaled unit of each variable
	steps    []float64   // the difference step of each variable; 0 with exact derivatives
	basis    [][]float64 // orthonormal, in scaled variables; nil for the full space
	size     int
	maxSize  int       // of the basis
	matrix   []float64 // size×size

	// resolution is the magnitude below which an eigenvalue cannot be distinguished from zero.
	resolution float64
	// Either factor holds the Cholesky factor of matrix, or the other two its eigendecomposition.
	factor       []float64
	eigenvalues  []float64 // ascending
	eigenvectors mat.Dense
}

// buildModel builds the model at lowestX and writes the gradient there. It reports whether both
// are finite.
func (c *checker) buildModel(g []float64) bool {
	n, m := len(g), &c.model
	buffer := make([]float64, 3*n)
	*m = model{diagonal: buffer[:n], units: buffer[n : 2*n], steps: buffer[2*n:], size: n, maxSize: subspaceDimension, resolution: 1e-13}
	isExact := c.objective.Hessian != nil && c.objective.Gradient != nil && n <= maxExactDimension
	switch {
	case isExact:
	case c.precision.IsLimited():
		m.resolution = 1e-4
	default:
		m.resolution = 1e-6
	}
	if !isExact && n > maxDifferencedDimension {
		return c.buildSubspaceModel(g) && m.decompose()
	}
	m.matrix = make([]float64, n*n)
	isExact = isExact && c.evaluateGradient(g, c.lowestX) &&
		c.callObjective(func() { c.objective.Hessian(m.matrix, c.lowestX) }) && areFinite(m.matrix)
	if !isExact && !c.approximateHessian(m.matrix, g) {
		return false
	}
	for i := range n {
		m.diagonal[i] = m.matrix[i*n+i]
		m.units[i] = c.getScaleOrOne(i) / math.Sqrt(cmp.Or(math.Abs(c.f), 1))
		if m.diagonal[i] != 0 {
			m.units[i] = 1 / math.Sqrt(math.Abs(m.diagonal[i]))
		}
	}
	for i, unit := range m.units {
		for j := range n {
			m.matrix[i*n+j] = m.matrix[i*n+j] * unit * m.units[j]
		}
	}
	return m.decompose()
}

// buildSubspaceModel projects the Hessian onto the block Krylov subspace of the gradient, which
// contains an approximate Newton step, and of a random vector, which reveals negative curvature.
func (c *checker) buildSubspaceModel(g []float64) bool {
	n, m := len(g), &c.model
	typicalScale := max(floats.Norm(c.x, 2), 1e-6*floats.Norm(c.start, 2)) / math.Sqrt(float64(n))
	for i := range n {
		m.units[i] = 1
		if c.objective.Gradient == nil {
			m.steps[i], _, _ = c.chooseStep(i)
		} else if c.objective.HessianProduct == nil {
			m.steps[i] = max(1e-7, math.Sqrt(c.precision.Relative)) * cmp.Or(c.getScale(i), typicalScale)
		}
	}
	v, product := make([]float64, n), make([]float64, n)
	if !c.evaluateGradient(g, c.lowestX) || !c.equilibrateUnits(g, v, product) {
		return false
	}
	m.extendBasis(floats.MulTo(v, g, m.units))
	for i := range v {
		v[i] = c.sampleStep()
	}
	m.extendBasis(v)
	// Symmetry holds a run at a saddle by keeping some variables at their start.
	for i := range v {
		if v[i] = 0; c.x[i] == c.start[i] {
			v[i] = c.sampleStep()
		}
	}
	m.extendBasis(v)
	if c.objective.Gradient == nil { // each product costs 2n evaluations
		m.maxSize /= 2
	}
	var projection [subspaceDimension + 2][subspaceDimension + 2]float64
	hasGuesses := false
	for j := 0; j < len(m.basis); j++ {
		if !c.multiplyHessian(product, g, floats.MulTo(v, m.basis[j], m.units)) {
			return false
		}
		floats.Mul(product, m.units)
		for i, vector := range m.basis[:j+1] {
			projection[i][j] = floats.Dot(vector, product)
			projection[j][i] = projection[i][j]
		}
		m.extendBasis(product)
		if j == len(m.basis)-1 && !hasGuesses {
			// The minimizer may be zero, or lie further along the run's recent progress.
			hasGuesses, m.maxSize = true, len(m.basis)+2
			m.extendBasis(floats.DivTo(v, c.lowestX, m.units))
			if c.verifiedX != nil {
				m.extendBasis(floats.DivTo(v, floats.SubTo(v, c.lowestX, c.verifiedX), m.units))
			}
		}
	}
	m.size = len(m.basis)
	for _, row := range projection[:m.size] {
		m.matrix = append(m.matrix, row[:m.size]...)
	}
	return true
}

// equilibrateUnits estimates the units from products with random vectors. Each round halves the
// error of their logarithms. Deviations that the randomness could explain are discarded.
func (c *checker) equilibrateUnits(g, v, product []float64) bool {
	const roundCount, minDeviation = 4, 30
	m := &c.model
	var meanUnit float64
	for round := range roundCount {
		for i, unit := range m.units {
			v[i] = unit * c.sampleStep()
		}
		if !c.multiplyHessian(product, g, v) {
			return false
		}
		exponentSum := 0
		for i, unit := range m.units {
			if size := math.Abs(product[i]) * unit; size > 0 {
				m.units[i] = unit / math.Sqrt(size)
			} else if round > 0 {
				m.units[i] = meanUnit
			}
			exponentSum += math.Ilogb(m.units[i])
		}
		meanUnit = math.Exp2(float64(exponentSum) / float64(len(g)))
	}
	for i, unit := range m.units {
		if unit < minDeviation*meanUnit && unit > meanUnit/minDeviation {
			m.units[i] = meanUnit
		}
		if product[i] != 0 {
			m.diagonal[i] = 1 / (m.units[i] * m.units[i])
		}
	}
	return true
}

// extendBasis appends the part of v that is orthogonal to the basis, unless that part is
// negligible or the basis is complete. It overwrites v.
func (m *model) extendBasis(v []float64) {
	norm := floats.Norm(v, 2)
	if len(m.basis) == m.maxSize || !(norm > 1e-300) {
		return
	}
	floats.Scale(1/norm, v)
	for _, vector := range m.basis {
		floats.AddScaled(v, -floats.Dot(vector, v), vector)
	}
	if norm = math.Sqrt(floats.Dot(v, v)); norm > 1e-5 {
		m.basis = append(m.basis, floats.ScaleTo(make([]float64, len(v)), 1/norm, v))
	}
}

// decompose factorizes the matrix, and reports whether it is finite. The eigendecomposition is
// needed only if the matrix is not safely positive definite.
func (m *model) decompose() bool {
	if !areFinite(m.matrix) {
		return false
	}
	if m.basis != nil {
		m.resolution *= floats.Norm(m.matrix, math.Inf(1))
	}
	m.factor = slices.Clone(m.matrix)
	_, isDefinite := lapack64.Potrf(blas64.Symmetric{N: m.size, Stride: m.size, Data: m.factor, Uplo: blas.Upper})
	for i := 0; i < m.size && isDefinite; i++ {
		pivot := m.factor[i*m.size+i]
		isDefinite = pivot*pivot > 100*m.resolution
	}
	if isDefinite {
		return true
	}
	var eigen mat.EigenSym
	if m.factor = nil; !eigen.Factorize(mat.NewSymDense(m.size, m.matrix), true) {
		return false
	}
	m.eigenvalues = eigen.Values(nil)
	eigen.VectorsTo(&m.eigenvectors)
	return true
}

// computeNewtonStep returns the step to the minimum of the model within the directions of positive
// curvature, and its predicted decrease.
func (m *model) computeNewtonStep(g []float64) (d []float64, predicted float64) {
	coordinates := m.projectGradient(g)
	if m.factor != nil {
		lapack64.Potrs(blas64.Triangular{N: m.size, Stride: m.size, Data: m.factor, Uplo: blas.Upper, Diag: blas.NonUnit},
			blas64.General{Rows: m.size, Cols: 1, Stride: 1, Data: coordinates})
	} else {
		solution := make([]float64, m.size)
		for k, eigenvalue := range m.eigenvalues {
			if eigenvalue > m.resolution {
				vector := mat.Col(nil, k, &m.eigenvectors)
				floats.AddScaled(solution, floats.Dot(vector, coordinates)/eigenvalue, vector)
			}
		}
		coordinates = solution
	}
	d = m.convertToVariables(coordinates)
	floats.Scale(-1, d)
	return d, -floats.Dot(g, d) / 2
}

// projectGradient returns the gradient g in the coordinates of the model.
func (m *model) projectGradient(g []float64) []float64 {
	scaled := floats.MulTo(make([]float64, len(g)), g, m.units)
	if m.basis == nil {
		return scaled
	}
	coordinates := make([]float64, m.size)
	for i, vector := range m.basis {
		coordinates[i] = floats.Dot(vector, scaled)
	}
	return coordinates
}

// convertToVariables converts a vector of the model to the units of the variables. It may
// overwrite its argument.
func (m *model) convertToVariables(coordinates []float64) []float64 {
	vector := coordinates
	if m.basis != nil {
		vector = make([]float64, len(m.units))
		for i, basisVector := range m.basis {
			floats.AddScaled(vector, coordinates[i], basisVector)
		}
	}
	floats.Mul(vector, m.units)
	return vector
}

// getEigenvector returns eigenvector k in the units of the variables.
func (m *model) getEigenvector(k int) []float64 {
	return m.convertToVariables(mat.Col(nil, k, &m.eigenvectors))
}
