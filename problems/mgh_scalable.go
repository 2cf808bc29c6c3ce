package problems

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// The Moré–Garbow–Hillstrom problems of any size. The paper's x₁ is x[0].

func watson(s *residualSum, x []float64) {
	power := s.getScratch(len(x))
	for i := 1.0; i <= 29; i++ {
		t := i / 29
		p, dp := x[0], 0.0
		power[0] = 1
		for j := 1; j < len(x); j++ {
			power[j] = power[j-1] * t
			p, dp = p+x[j]*power[j], dp+float64(j)*x[j]*power[j-1]
		}
		if !s.addResidual(dp - p*p - 1) {
			continue
		}
		for j := range x {
			s.addDerivatives(j, (float64(j)/t-2*p)*power[j])
			for k := j; k < len(x) && s.needsSecondOrder(); k++ {
				s.addSecondDerivative(j, k, -2*power[j]*power[k])
			}
		}
	}
	if s.addResidual(x[0]) {
		s.addDerivatives(0, 1)
	}
	if s.addResidual(x[1] - x[0]*x[0] - 1) {
		s.addDerivatives(0, -2*x[0], 1)
		s.addSecondDerivative(0, 0, -2)
	}
}

const penaltyWeight = 1e-5

func penalty1(s *residualSum, x []float64) {
	a := math.Sqrt(penaltyWeight)
	for j := range x {
		if s.addResidual(a * (x[j] - 1)) {
			s.addDerivatives(j, a)
		}
	}
	if s.addResidual(floats.Dot(x, x) - 0.25) {
		for j := range x {
			s.addDerivatives(j, 2*x[j])
			s.addSecondDerivative(j, j, 2)
		}
	}
}

// computePenalty1Minimum uses that every xⱼ has the same value t there: the positive root of the
// convex 2t(nt² − ¼) + 1e-5·(t − 1), which Newton's method approaches from above.
func computePenalty1Minimum(n float64) float64 {
	for t := 1.0; ; {
		excess := n*t*t - 0.25
		next := t - (2*t*excess+penaltyWeight*(t-1))/(6*n*t*t-0.5+penaltyWeight)
		if next >= t {
			return penaltyWeight*n*(t-1)*(t-1) + excess*excess
		}
		t = next
	}
}

func penalty2(s *residualSum, x []float64) {
	n, e := len(x), s.getScratch(len(x))
	term := func(z float64) float64 { return math.Sqrt(penaltyWeight) * math.Exp(z/10) }
	for j := range x {
		e[j] = term(x[j])
	}
	if s.addResidual(x[0] - 0.2) {
		s.addDerivatives(0, 1)
	}
	for j := 1; j < n; j++ {
		if s.addResidual(e[j] + e[j-1] - term(float64(j+1)) - term(float64(j))) {
			s.addDerivatives(j-1, e[j-1]/10, e[j]/10)
			s.addSecondDerivative(j-1, j-1, e[j-1]/100)
			s.addSecondDerivative(j, j, e[j]/100)
		}
	}
	for j, target := 1, term(-1); j < n; j++ {
		if s.addResidual(e[j] - target) {
			s.addDerivatives(j, e[j]/10)
			s.addSecondDerivative(j, j, e[j]/100)
		}
	}
	sum := 0.0
	for j := range x {
		sum += float64(n-j) * x[j] * x[j]
	}
	if s.addResidual(sum - 1) {
		for j := range x {
			s.addDerivatives(j, 2*float64(n-j)*x[j])
			s.addSecondDerivative(j, j, 2*float64(n-j))
		}
	}
}

func variablyDimensioned(s *residualSum, x []float64) {
	s.declareSharedSum(func(j int) (d, dd float64) { return float64(j + 1), 0 })
	u := 0.0
	for j := range x {
		u += float64(j+1) * (x[j] - 1)
		if s.addResidual(x[j] - 1) {
			s.addDerivatives(j, 1)
		}
	}
	if s.addResidual(u) {
		s.addSumDerivatives(1, 0)
	}
	if s.addResidual(u * u) {
		s.addSumDerivatives(2*u, 2)
	}
}

// trigonometric works in half angles, since 1 − cos x cancels for the tiny x of a large n.
func trigonometric(s *residualSum, x []float64) {
	both := s.getScratch(2 * len(x))
	sin, versine := both[:len(x)], both[len(x):]
	u := 0.0
	for j := range x {
		a, b := math.Sincos(x[j] / 2)
		sin[j], versine[j] = 2*a*b, 2*a*a
		u += versine[j]
	}
	s.declareSharedSum(func(j int) (d, dd float64) { return sin[j], 1 - versine[j] })
	for j := range x {
		if i, cos := float64(j+1), 1-versine[j]; s.addResidual(u + i*versine[j] - sin[j]) {
			s.addSumDerivatives(1, 0)
			s.addDerivatives(j, i*sin[j]-cos)
			s.addSecondDerivative(j, j, i*cos+sin[j])
		}
	}
}

// declareTotal declares and returns u = Σ xⱼ.
func declareTotal(s *residualSum, x []float64) float64 {
	s.declareSharedSum(func(int) (d, dd float64) { return 1, 0 })
	u := 0.0
	for _, a := range x { // the rounding of floats.Sum depends on the alignment of x
		u += a
	}
	return u
}

func brownAlmostLinear(s *residualSum, x []float64) {
	n, u := len(x), declareTotal(s, x)
	for j := range n - 1 {
		if s.addResidual(x[j] + u - float64(n+1)) {
			s.addSumDerivatives(1, 0)
			s.addDerivatives(j, 1)
		}
	}
	if !s.addResidual(floats.Prod(x) - 1) {
		return
	}
	// Partial products leave a factor out without dividing by it, which may be 0.
	after := s.getScratch(n)
	for j, product := n-1, 1.0; j >= 0; j-- {
		after[j], product = product, product*x[j]
	}
	for j, before := 0, 1.0; j < n; j, before = j+1, before*x[j] {
		s.addDerivatives(j, before*after[j])
		for k, others := j+1, before; k < n && s.needsSecondOrder(); k, others = k+1, others*x[k] {
			s.addSecondDerivative(j, k, others*after[k])
		}
	}
}

// getMeshPoint is the jth of n points that divide the unit interval evenly.
func getMeshPoint(j, n int) float64 { return float64(j) / float64(n+1) }

func getMeshParabola(j, n int) float64 { return getMeshPoint(j, n) * (getMeshPoint(j, n) - 1) }

// getOrZero returns x[j], and 0 beyond either end.
func getOrZero(x []float64, j int) float64 {
	if j < 0 || j >= len(x) {
		return 0
	}
	return x[j]
}

// addTridiagonalDerivatives adds the derivatives by x[j] and by the neighbours that it has.
func addTridiagonalDerivatives(s *residualSum, j int, left, middle, right float64) {
	slopes := []float64{left, middle, right}
	first, last := max(j-1, 0), min(j+1, s.n-1)
	s.addDerivatives(first, slopes[first-j+1:last-j+2]...)
}

func discreteBoundaryValue(s *residualSum, x []float64) {
	h := getMeshPoint(1, len(x))
	for j := range x {
		c := x[j] + float64(j+1)*h + 1
		if s.addResidual(2*x[j] - getOrZero(x, j-1) - getOrZero(x, j+1) + h*h*c*c*c/2) {
			addTridiagonalDerivatives(s, j, -1, 2+1.5*h*h*c*c, -1)
			s.addSecondDerivative(j, j, 3*h*h*c)
		}
	}
}

func discreteIntegralEquation(s *residualSum, x []float64) {
	n, h := len(x), getMeshPoint(1, len(x))
	node := func(j int) (t, c float64) { t = float64(j+1) * h; return t, x[j] + t + 1 }
	both := s.getScratch(2 * n)
	upperSums, slopes := both[:n], both[n:] // the kernel splits at j = i into two running sums
	for j, sum := n-1, 0.0; j >= 0; j-- {
		t, c := node(j)
		upperSums[j], sum = sum, sum+(1-t)*c*c*c
	}
	lowerSum := 0.0
	for i := range x {
		ti, ci := node(i)
		lowerSum += ti * ci * ci * ci
		if !s.addResidual(x[i] + h/2*((1-ti)*lowerSum+ti*upperSums[i])) {
			continue
		}
		for j := range x {
			t, c := node(j)
			kernel := h / 2 * ti * (1 - t)
			if j < i {
				kernel = h / 2 * t * (1 - ti)
			}
			slopes[j] = 3 * kernel * c * c
			s.addSecondDerivative(j, j, 6*kernel*c)
		}
		slopes[i]++
		s.addDerivatives(0, slopes...)
	}
}

func broydenTridiagonal(s *residualSum, x []float64) {
	for j := range x {
		if s.addResidual((3-2*x[j])*x[j] - getOrZero(x, j-1) - 2*getOrZero(x, j+1) + 1) {
			addTridiagonalDerivatives(s, j, -1, 3-4*x[j], -2)
			s.addSecondDerivative(j, j, -4)
		}
	}
}

func broydenBanded(s *residualSum, x []float64) {
	for i := range x {
		first, last := max(0, i-5), min(len(x)-1, i+1)
		r := x[i]*(2+5*x[i]*x[i]) + 1
		for j := first; j <= last; j++ {
			if j != i {
				r -= x[j] * (1 + x[j])
			}
		}
		if !s.addResidual(r) {
			continue
		}
		s.addDerivatives(i, 2+15*x[i]*x[i])
		s.addSecondDerivative(i, i, 30*x[i])
		for j := first; j <= last; j++ {
			if j != i {
				s.addDerivatives(j, -1-2*x[j])
				s.addSecondDerivative(j, j, -2)
			}
		}
	}
}

// countLinearRows is m for the three linear problems, where the paper leaves it free.
func countLinearRows(n int) int { return 2 * n }

func useLinearMinimum(f func(m, n float64) float64) func(int) *float64 {
	return func(n int) *float64 { return new(f(float64(countLinearRows(n)), float64(n))) }
}

func linearFullRank(s *residualSum, x []float64) {
	m, u := countLinearRows(len(x)), declareTotal(s, x)
	c := 2 / float64(m)
	for i := range m {
		if s.addResidual(getOrZero(x, i) - c*u - 1) {
			s.addSumDerivatives(-c, 0)
			if i < len(x) {
				s.addDerivatives(i, 1)
			}
		}
	}
}

func linearRank1(s *residualSum, x []float64) { addRank1Residuals(s, x, 0) }

func linearRank1ZeroEnds(s *residualSum, x []float64) { addRank1Residuals(s, x, 1) }

// addRank1Residuals adds rᵢ = (i − margin)·Σ j·xⱼ − 1, with that many zero rows and columns at each end.
func addRank1Residuals(s *residualSum, x []float64, margin int) {
	weight := func(i, count, shift int) float64 {
		if i < margin || i >= count-margin {
			return 0
		}
		return float64(i + 1 - shift)
	}
	s.declareSharedSum(func(j int) (d, dd float64) { return weight(j, len(x), 0), 0 })
	m, u := countLinearRows(len(x)), 0.0
	for j := range x {
		u += weight(j, len(x), 0) * x[j]
	}
	for i := range m {
		if w := weight(i, m, margin); s.addResidual(w*u - 1) {
			s.addSumDerivatives(w, 0)
		}
	}
}

func chebyquad(s *residualSum, x []float64) {
	n := len(x)
	// Rows hold Cᵢ(2xⱼ − 1)/n and its two derivatives by xⱼ, for degree i and for the one before.
	work := s.getScratch(6 * n)
	c, dc, ddc := work[:n], work[n:2*n], work[2*n:3*n]
	b, db, ddb := work[3*n:4*n], work[4*n:5*n], work[5*n:]
	for j, w := 0, 1/float64(n); j < n; j++ {
		c[j], dc[j], ddc[j], b[j], db[j], ddb[j] = (2*x[j]-1)*w, 2*w, 0, w, 0, 0
	}
	for i := 1; i <= n; i++ {
		r := 0.0
		if i%2 == 0 {
			r = 1 / float64(i*i-1)
		}
		for j := range x {
			r += c[j]
			b[j] = (4*x[j]-2)*c[j] - b[j]
		}
		if s.addResidual(r) {
			s.addDerivatives(0, dc...)
			for j := range x {
				s.addSecondDerivative(j, j, ddc[j])
				db[j] = (4*x[j]-2)*dc[j] + 4*c[j] - db[j]
				ddb[j] = (4*x[j]-2)*ddc[j] + 8*dc[j] - ddb[j]
			}
		}
		c, dc, ddc, b, db, ddb = b, db, ddb, c, dc, ddc
	}
}
