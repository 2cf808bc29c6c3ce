package problems

// A residualSum derives a whole Objective, f = r₁² + … + r_m², from one function that adds
// each residual in turn and, on request, its nonzero derivatives:
//
//	if s.addResidual(x[0]*x[1] - 2) {
//		s.addDerivatives(0, x[1], x[0])
//		s.addSecondDerivative(0, 1, 1)
//	}
//
// The work grows with the number of derivatives added. Residuals that all depend on one sum
// over the variables stay cheap by treating it as a variable: see sharedSum.
type residualSum struct {
	defineResiduals func(s *residualSum, x []float64)

	pass   residualPass
	n      int
	out, v []float64 // the result, and the vector of a Hessian product
	f      float64
	m      int     // residuals added so far
	r      float64 // the latest of them

	row    []partialDerivative // its first derivatives, in the second-order passes
	shared sharedSum
	buffer []float64
}

type partialDerivative struct {
	j int
	d float64
}

// A residualPass is what one call of defineResiduals computes, in increasing order of derivative.
type residualPass int

const (
	valuePass residualPass = iota
	countPass
	residualsPass
	gradientPass
	jacobianPass
	hessianPass
	productPass
)

func (s *residualSum) newObjective() *Objective {
	return &Objective{
		Value: func(x []float64) float64 {
			s.pass, s.f = valuePass, 0
			s.defineResiduals(s, x)
			return s.f
		},
		Residuals:      func(r, x []float64) { s.runPass(residualsPass, r, x, nil) },
		Gradient:       func(g, x []float64) { s.runPass(gradientPass, g, x, nil) },
		Jacobian:       func(j, x []float64) { s.runPass(jacobianPass, j, x, nil) },
		Hessian:        func(h, x []float64) { s.runPass(hessianPass, h, x, nil) },
		HessianProduct: func(dst, x, v []float64) { s.runPass(productPass, dst, x, v) },
	}
}

// countResiduals returns the number of residuals.
func (s *residualSum) countResiduals(x []float64) int {
	s.runPass(countPass, nil, x, nil)
	return s.m
}

func (s *residualSum) runPass(pass residualPass, out, x, v []float64) {
	s.pass, s.n, s.out, s.v, s.m = pass, len(x), out, v, 0
	s.shared.reset()
	clear(out)
	s.defineResiduals(s, x)
	if s.needsSecondOrder() {
		s.addGaussNewtonTerm()
	}
	if len(s.shared.d) > 0 {
		s.applySharedSum()
	}
	s.out, s.v = nil, nil
}

func (s *residualSum) needsFirstOrder() bool  { return s.pass >= gradientPass }
func (s *residualSum) needsSecondOrder() bool { return s.pass >= hessianPass }

// getScratch returns working memory with arbitrary content.
func (s *residualSum) getScratch(size int) []float64 {
	if len(s.buffer) < size {
		s.buffer = make([]float64, size)
	}
	return s.buffer[:size]
}

// addResidual adds the next residual, and reports whether the pass needs its derivatives.
func (s *residualSum) addResidual(r float64) bool {
	s.f += r * r
	return s.pass != valuePass && s.recordResidual(r)
}

func (s *residualSum) recordResidual(r float64) bool {
	if s.pass == residualsPass {
		s.out[s.m] = r
	} else if s.needsSecondOrder() {
		s.addGaussNewtonTerm()
	}
	s.r = r
	s.m++
	return s.needsFirstOrder()
}

// addDerivatives adds the residual's derivatives by x[j], x[j+1] and so on, once for each variable.
func (s *residualSum) addDerivatives(j int, slopes ...float64) {
	switch s.pass {
	case gradientPass:
		for k, d := range slopes {
			s.out[j+k] += 2 * s.r * d
		}
	case jacobianPass:
		for k, d := range slopes {
			s.out[(s.m-1)*s.n+j+k] += d
		}
	default:
		for k, d := range slopes {
			s.row = append(s.row, partialDerivative{j + k, d})
		}
	}
}

// addSecondDerivative adds the residual's second derivative by x[j] and x[k], once for each pair.
func (s *residualSum) addSecondDerivative(j, k int, curvature float64) {
	if s.needsSecondOrder() {
		s.addSymmetric(j, k, 2*s.r*curvature)
	}
}

// addSymmetric adds h to the Hessian's entry (j, k) and to (k, j).
func (s *residualSum) addSymmetric(j, k int, h float64) {
	if s.pass == hessianPass {
		s.out[j*s.n+k] += h
		s.out[k*s.n+j] = s.out[j*s.n+k]
		return
	}
	s.out[j] += h * s.v[k]
	if j != k {
		s.out[k] += h * s.v[j]
	}
}

// addGaussNewtonTerm adds the latest residual's Gauss–Newton term, 2 ∇r ∇rᵀ.
func (s *residualSum) addGaussNewtonTerm() {
	u := &s.shared
	if s.pass == hessianPass {
		for i, a := range s.row {
			for _, b := range s.row[i:] {
				s.addSymmetric(a.j, b.j, 2*a.d*b.d)
			}
			if u.slope != 0 {
				u.mixedPartials[a.j] += 2 * a.d * u.slope
			}
		}
		u.secondPartial += 2 * u.slope * u.slope
	} else {
		directionalDerivative := u.slope * u.directionalDerivative
		for _, a := range s.row {
			directionalDerivative += a.d * s.v[a.j]
		}
		for _, a := range s.row {
			s.out[a.j] += 2 * a.d * directionalDerivative
		}
		u.product += 2 * u.slope * directionalDerivative
	}
	s.row, u.slope = s.row[:0], 0
}
