package problems

import "gonum.org/v1/gonum/floats"

// A sharedSum is u = φ₁(x₁) + … + φₙ(xₙ), on which many residuals depend. Derivatives are
// accumulated as if u were one more variable, and the chain rule is applied once at the end,
// which takes O(n) in all rather than O(n) for each residual.
type sharedSum struct {
	d, dd         []float64 // φⱼ′ and φⱼ″
	mixedPartials []float64 // ∂²f/∂xⱼ∂u

	slope                 float64 // ∂r/∂u of the latest residual
	gradient              float64 // ∂f/∂u
	secondPartial         float64 // ∂²f/∂u², less what product already holds
	directionalDerivative float64 // ∇u·v
	product               float64 // u's entry of the Hessian product
}

func (u *sharedSum) reset() {
	*u = sharedSum{d: u.d[:0], dd: u.dd[:0], mixedPartials: u.mixedPartials[:0]}
}

// declareSharedSum declares the sum u by the derivatives of its terms, before any residual that uses it.
func (s *residualSum) declareSharedSum(term func(j int) (d, dd float64)) {
	if !s.needsFirstOrder() {
		return
	}
	u := &s.shared
	for j := range s.n {
		d, dd := term(j)
		u.d, u.dd, u.mixedPartials = append(u.d, d), append(u.dd, dd), append(u.mixedPartials, 0)
	}
	if s.pass == productPass {
		u.directionalDerivative = floats.Dot(u.d, s.v)
	}
}

// addSumDerivatives adds the residual's first and second derivatives by u. It may have no mixed ones.
func (s *residualSum) addSumDerivatives(slope, curvature float64) {
	u := &s.shared
	u.slope = slope
	u.gradient += 2 * s.r * slope
	u.secondPartial += 2 * s.r * curvature
	if s.pass == jacobianPass {
		floats.AddScaled(s.out[(s.m-1)*s.n:s.m*s.n], slope, u.d)
	}
}

// applySharedSum turns the derivatives by u into derivatives by x.
func (s *residualSum) applySharedSum() {
	u := &s.shared
	switch s.pass {
	case gradientPass:
		floats.AddScaled(s.out, u.gradient, u.d)
	case hessianPass:
		for j, d := range u.d {
			s.addSymmetric(j, j, u.gradient*u.dd[j])
			for k := j; k < s.n; k++ {
				s.addSymmetric(j, k, (u.mixedPartials[j]+u.secondPartial*d)*u.d[k]+d*u.mixedPartials[k])
			}
		}
	case productPass:
		for j, d := range u.d {
			s.out[j] += (u.product+u.secondPartial*u.directionalDerivative)*d + u.gradient*u.dd[j]*s.v[j]
		}
	}
}
