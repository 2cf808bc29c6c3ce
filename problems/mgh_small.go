package problems

import "math"

// The Moré–Garbow–Hillstrom problems that are a few equations with no data.
// The paper's x₁ is x[0].

// rosenbrockTerms applies to each pair of variables in turn.
func rosenbrockTerms(s *residualSum, x []float64) {
	for j := 0; j < len(x); j += 2 {
		if s.addResidual(10 * (x[j+1] - x[j]*x[j])) {
			s.addDerivatives(j, -20*x[j], 10)
			s.addSecondDerivative(j, j, -20)
		}
		if s.addResidual(1 - x[j]) {
			s.addDerivatives(j, -1)
		}
	}
}

// rosenbrockDirect is the textbook form, which is faster and rounds as other programs do.
func rosenbrockDirect(o *Objective, _ Spec) {
	o.Value = func(x []float64) (f float64) {
		for j := 1; j < len(x); j += 2 {
			a, b := x[j]-x[j-1]*x[j-1], 1-x[j-1]
			f += 100*a*a + b*b
		}
		return f
	}
	o.Gradient = func(g, x []float64) {
		for j := 1; j < len(x); j += 2 {
			a, b := x[j]-x[j-1]*x[j-1], 1-x[j-1]
			g[j-1], g[j] = -400*x[j-1]*a-2*b, 200*a
		}
	}
}

func bealeTerms(s *residualSum, x []float64) {
	p, dp, ddp := 1.0, 0.0, 0.0 // x₂ⁱ and its derivatives
	for _, y := range [...]float64{1.5, 2.25, 2.625} {
		p, dp, ddp = p*x[1], dp*x[1]+p, ddp*x[1]+2*dp
		if s.addResidual(y - x[0]*(1-p)) {
			s.addDerivatives(0, p-1, x[0]*dp)
			s.addSecondDerivative(0, 1, dp)
			s.addSecondDerivative(1, 1, x[0]*ddp)
		}
	}
}

func freudensteinRoth(s *residualSum, x []float64) {
	a, b := x[0], x[1]
	if s.addResidual(a - 13 + ((5-b)*b-2)*b) {
		s.addDerivatives(0, 1, (10-3*b)*b-2)
		s.addSecondDerivative(1, 1, 10-6*b)
	}
	if s.addResidual(a - 29 + ((b+1)*b-14)*b) {
		s.addDerivatives(0, 1, (3*b+2)*b-14)
		s.addSecondDerivative(1, 1, 6*b+2)
	}
}

func powellBadlyScaled(s *residualSum, x []float64) {
	if s.addResidual(1e4*x[0]*x[1] - 1) {
		s.addDerivatives(0, 1e4*x[1], 1e4*x[0])
		s.addSecondDerivative(0, 1, 1e4)
	}
	if a, b := math.Exp(-x[0]), math.Exp(-x[1]); s.addResidual(a + b - 1.0001) {
		s.addDerivatives(0, -a, -b)
		s.addSecondDerivative(0, 0, a)
		s.addSecondDerivative(1, 1, b)
	}
}

func brownBadlyScaled(s *residualSum, x []float64) {
	if s.addResidual(x[0] - 1e6) {
		s.addDerivatives(0, 1)
	}
	if s.addResidual(x[1] - 2e-6) {
		s.addDerivatives(1, 1)
	}
	if s.addResidual(x[0]*x[1] - 2) {
		s.addDerivatives(0, x[1], x[0])
		s.addSecondDerivative(0, 1, 1)
	}
}

func helicalValley(s *residualSum, x []float64) {
	a, b := x[0], x[1]
	turn := math.Atan2(b, a) / (2 * math.Pi)
	if turn < -0.25 { // the paper's angle runs from −¼ to ¾ of a turn
		turn++
	}
	square := a*a + b*b
	if s.addResidual(10 * (x[2] - 10*turn)) {
		c := 100 / (2 * math.Pi * square)
		s.addDerivatives(0, c*b, -c*a, 10)
		s.addSecondDerivative(0, 0, -2*c*a*b/square)
		s.addSecondDerivative(0, 1, c*(a*a-b*b)/square)
		s.addSecondDerivative(1, 1, 2*c*a*b/square)
	}
	if radius := math.Sqrt(square); s.addResidual(10 * (radius - 1)) {
		c := 10 / radius
		s.addDerivatives(0, c*a, c*b)
		s.addSecondDerivative(0, 0, c*b*b/square)
		s.addSecondDerivative(0, 1, -c*a*b/square)
		s.addSecondDerivative(1, 1, c*a*a/square)
	}
	if s.addResidual(x[2]) {
		s.addDerivatives(2, 1)
	}
}

// powellSingular applies to each four variables in turn.
func powellSingular(s *residualSum, x []float64) {
	root5, root10 := math.Sqrt(5), math.Sqrt(10)
	for j := 0; j < len(x); j += 4 {
		if s.addResidual(x[j] + 10*x[j+1]) {
			s.addDerivatives(j, 1, 10)
		}
		if s.addResidual(root5 * (x[j+2] - x[j+3])) {
			s.addDerivatives(j+2, root5, -root5)
		}
		if a := x[j+1] - 2*x[j+2]; s.addResidual(a * a) {
			s.addDerivatives(j+1, 2*a, -4*a)
			s.addSecondDerivative(j+1, j+1, 2)
			s.addSecondDerivative(j+1, j+2, -4)
			s.addSecondDerivative(j+2, j+2, 8)
		}
		if a := x[j] - x[j+3]; s.addResidual(root10 * a * a) {
			s.addDerivatives(j, 2*root10*a, 0, 0, -2*root10*a)
			s.addSecondDerivative(j, j, 2*root10)
			s.addSecondDerivative(j, j+3, -2*root10)
			s.addSecondDerivative(j+3, j+3, 2*root10)
		}
	}
}

func wood(s *residualSum, x []float64) {
	root10, root90 := math.Sqrt(10), math.Sqrt(90)
	rosenbrockTerms(s, x[:2])
	if s.addResidual(root90 * (x[3] - x[2]*x[2])) {
		s.addDerivatives(2, -2*root90*x[2], root90)
		s.addSecondDerivative(2, 2, -2*root90)
	}
	if s.addResidual(1 - x[2]) {
		s.addDerivatives(2, -1)
	}
	if s.addResidual(root10 * (x[1] + x[3] - 2)) {
		s.addDerivatives(1, root10, 0, root10)
	}
	if s.addResidual((x[1] - x[3]) / root10) {
		s.addDerivatives(1, 1/root10, 0, -1/root10)
	}
}
