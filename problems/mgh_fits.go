package problems

import "math"

// The Moré–Garbow–Hillstrom problems that fit a curve to points. The paper's x₁ is x[0].

// addDecayDerivatives adds the derivatives of the term x[a]·e, where e = ±exp(−t·x[b]).
func addDecayDerivatives(s *residualSum, x []float64, a, b int, t, e float64) {
	s.addDerivatives(a, e)
	s.addDerivatives(b, -t*x[a]*e)
	s.addSecondDerivative(a, b, -t*e)
	s.addSecondDerivative(b, b, t*t*x[a]*e)
}

// addGaussianDerivatives adds the derivatives of the term x[a]·e, where e = ±exp(−k·x[b]·(t − x[c])²).
func addGaussianDerivatives(s *residualSum, x []float64, a, b, c int, k, t, e float64) {
	w, term := t-x[c], x[a]*e
	zb, zc := -k*w*w, 2*k*x[b]*w // of the exponent
	s.addDerivatives(a, e)
	s.addDerivatives(b, term*zb)
	s.addDerivatives(c, term*zc)
	s.addSecondDerivative(a, b, e*zb)
	s.addSecondDerivative(a, c, e*zc)
	s.addSecondDerivative(b, b, term*zb*zb)
	s.addSecondDerivative(b, c, term*(zb*zc+2*k*w))
	s.addSecondDerivative(c, c, term*(zc*zc-2*k*x[b]))
}

// A curvePoint is a value y that is computed once from its t.
type curvePoint struct{ t, y float64 }

// sampleCurve tabulates y at t = i/scale for i from 1 to m.
func sampleCurve(m int, scale float64, y func(t float64) float64) []curvePoint {
	points := make([]curvePoint, m)
	for i := range points {
		t := float64(i+1) / scale
		points[i] = curvePoint{t, y(t)}
	}
	return points
}

func jennrichSampson(s *residualSum, x []float64) {
	for i := 1.0; i <= 10; i++ {
		if a, b := math.Exp(i*x[0]), math.Exp(i*x[1]); s.addResidual(2 + 2*i - a - b) {
			s.addDerivatives(0, -i*a, -i*b)
			s.addSecondDerivative(0, 0, -i*i*a)
			s.addSecondDerivative(1, 1, -i*i*b)
		}
	}
}

var bardY = []float64{
	0.14, 0.18, 0.22, 0.25, 0.29, 0.32, 0.35, 0.39, 0.37, 0.58, 0.73, 0.96, 1.34, 2.10, 4.39,
}

func bard(s *residualSum, x []float64) {
	for i, y := range bardY {
		u := float64(i + 1)
		v, w := 16-u, min(u, 16-u)
		if denominator := v*x[1] + w*x[2]; s.addResidual(y - x[0] - u/denominator) {
			q := u / (denominator * denominator)
			s.addDerivatives(0, -1, q*v, q*w)
			s.addSecondDerivative(1, 1, -2*q*v*v/denominator)
			s.addSecondDerivative(1, 2, -2*q*v*w/denominator)
			s.addSecondDerivative(2, 2, -2*q*w*w/denominator)
		}
	}
}

var gaussianY = []float64{
	0.0009, 0.0044, 0.0175, 0.0540, 0.1295, 0.2420, 0.3521, 0.3989, 0.3521, 0.2420, 0.1295,
	0.0540, 0.0175, 0.0044, 0.0009,
}

func gaussianTerms(s *residualSum, x []float64) {
	for i, y := range gaussianY {
		t := float64(7-i) / 2
		if e := math.Exp(-x[1] * (t - x[2]) * (t - x[2]) / 2); s.addResidual(x[0]*e - y) {
			addGaussianDerivatives(s, x, 0, 1, 2, 0.5, t, e)
		}
	}
}

var meyerY = []float64{
	34780, 28610, 23650, 19630, 16370, 13720, 11540, 9744, 8261, 7030, 6005, 5147, 4427, 3820,
	3307, 2872,
}

func meyer(s *residualSum, x []float64) {
	for i, y := range meyerY {
		t := float64(50+5*i) + x[2]
		z := x[1] / t
		if e := math.Exp(z); s.addResidual(x[0]*e - y) {
			q := x[0] * e / t
			s.addDerivatives(0, e, q, -q*z)
			s.addSecondDerivative(0, 1, e/t)
			s.addSecondDerivative(0, 2, -e*z/t)
			s.addSecondDerivative(1, 1, q/t)
			s.addSecondDerivative(1, 2, -q*(z+1)/t)
			s.addSecondDerivative(2, 2, q*z*(z+2)/t)
		}
	}
}

var gulfPoints = sampleCurve(99, 100, func(t float64) float64 { return 25 + math.Pow(-50*math.Log(t), 2.0/3) })

func gulf(s *residualSum, x []float64) {
	for _, p := range gulfPoints {
		w := p.y - x[1]
		logW := math.Log(math.Abs(w))
		q := math.Exp(x[2]*logW) / x[0]
		// Where e or q vanishes so do the derivatives, though the formulas would give 0·∞.
		if e := math.Exp(-q); s.addResidual(e-p.t) && e != 0 && q != 0 {
			a, b, c := -1/x[0], -x[2]/w, logW // the gradient of log q
			k := e * q
			s.addDerivatives(0, -k*a, -k*b, -k*c)
			s.addSecondDerivative(0, 0, k*(q-2)*a*a)
			s.addSecondDerivative(0, 1, k*(q-1)*a*b)
			s.addSecondDerivative(0, 2, k*(q-1)*a*c)
			s.addSecondDerivative(1, 1, k*((q-1)*b*b-b/w))
			s.addSecondDerivative(1, 2, k*((q-1)*b*c+1/w))
			s.addSecondDerivative(2, 2, k*(q-1)*c*c)
		}
	}
}

var boxPoints = sampleCurve(10, 10, func(t float64) float64 { return math.Exp(-t) - math.Exp(-10*t) })

func box3D(s *residualSum, x []float64) {
	for _, p := range boxPoints {
		if a, b := math.Exp(-p.t*x[0]), math.Exp(-p.t*x[1]); s.addResidual(a - b - x[2]*p.y) {
			s.addDerivatives(0, -p.t*a, p.t*b, -p.y)
			s.addSecondDerivative(0, 0, p.t*p.t*a)
			s.addSecondDerivative(1, 1, -p.t*p.t*b)
		}
	}
}

var (
	kowalikY = []float64{0.1957, 0.1947, 0.1735, 0.1600, 0.0844, 0.0627, 0.0456, 0.0342, 0.0323, 0.0235, 0.0246}
	kowalikU = []float64{4, 2, 1, 0.5, 0.25, 0.167, 0.125, 0.1, 0.0833, 0.0714, 0.0625}
)

func kowalikOsborne(s *residualSum, x []float64) {
	for i, u := range kowalikU {
		denominator := u*u + u*x[2] + x[3]
		if q := (u*u + u*x[1]) / denominator; s.addResidual(kowalikY[i] - x[0]*q) {
			a, b := u/denominator, 1/denominator
			s.addDerivatives(0, -q, -x[0]*a, x[0]*q*a, x[0]*q*b)
			s.addSecondDerivative(0, 1, -a)
			s.addSecondDerivative(0, 2, q*a)
			s.addSecondDerivative(0, 3, q*b)
			s.addSecondDerivative(1, 2, x[0]*a*a)
			s.addSecondDerivative(1, 3, x[0]*a*b)
			s.addSecondDerivative(2, 2, -2*x[0]*q*a*a)
			s.addSecondDerivative(2, 3, -2*x[0]*q*a*b)
			s.addSecondDerivative(3, 3, -2*x[0]*q*b*b)
		}
	}
}

var brownDennisExp, brownDennisSin, brownDennisCos = sampleCurve(20, 5, math.Exp),
	sampleCurve(20, 5, math.Sin), sampleCurve(20, 5, math.Cos)

func brownDennis(s *residualSum, x []float64) {
	for i, exp := range brownDennisExp {
		t, sin, cos := exp.t, brownDennisSin[i].y, brownDennisCos[i].y
		if a, b := x[0]+t*x[1]-exp.y, x[2]+x[3]*sin-cos; s.addResidual(a*a + b*b) {
			s.addDerivatives(0, 2*a, 2*a*t, 2*b, 2*b*sin)
			s.addSecondDerivative(0, 0, 2)
			s.addSecondDerivative(0, 1, 2*t)
			s.addSecondDerivative(1, 1, 2*t*t)
			s.addSecondDerivative(2, 2, 2)
			s.addSecondDerivative(2, 3, 2*sin)
			s.addSecondDerivative(3, 3, 2*sin*sin)
		}
	}
}

var osborne1Y = []float64{
	0.844, 0.908, 0.932, 0.936, 0.925, 0.908, 0.881, 0.850, 0.818, 0.784, 0.751, 0.718, 0.685,
	0.658, 0.628, 0.603, 0.580, 0.558, 0.538, 0.522, 0.506, 0.490, 0.478, 0.467, 0.457, 0.448,
	0.438, 0.431, 0.424, 0.420, 0.414, 0.411, 0.406,
}

func osborne1(s *residualSum, x []float64) {
	for i, y := range osborne1Y {
		t := float64(10 * i)
		if a, b := math.Exp(-t*x[3]), math.Exp(-t*x[4]); s.addResidual(y - x[0] - x[1]*a - x[2]*b) {
			s.addDerivatives(0, -1)
			addDecayDerivatives(s, x, 1, 3, t, -a)
			addDecayDerivatives(s, x, 2, 4, t, -b)
		}
	}
}

var biggsPoints = sampleCurve(13, 10, func(t float64) float64 {
	return math.Exp(-t) - 5*math.Exp(-10*t) + 3*math.Exp(-4*t)
})

func biggsExp6(s *residualSum, x []float64) {
	for _, p := range biggsPoints {
		a, b, c := math.Exp(-p.t*x[0]), math.Exp(-p.t*x[1]), math.Exp(-p.t*x[4])
		if s.addResidual(x[2]*a - x[3]*b + x[5]*c - p.y) {
			addDecayDerivatives(s, x, 2, 0, p.t, a)
			addDecayDerivatives(s, x, 3, 1, p.t, -b)
			addDecayDerivatives(s, x, 5, 4, p.t, c)
		}
	}
}

var osborne2Y = []float64{
	1.366, 1.191, 1.112, 1.013, 0.991, 0.885, 0.831, 0.847, 0.786, 0.725, 0.746, 0.679, 0.608,
	0.655, 0.616, 0.606, 0.602, 0.626, 0.651, 0.724, 0.649, 0.649, 0.694, 0.644, 0.624, 0.661,
	0.612, 0.558, 0.533, 0.495, 0.500, 0.423, 0.395, 0.375, 0.372, 0.391, 0.396, 0.405, 0.428,
	0.429, 0.523, 0.562, 0.607, 0.653, 0.672, 0.708, 0.633, 0.668, 0.645, 0.632, 0.591, 0.559,
	0.597, 0.625, 0.739, 0.710, 0.729, 0.720, 0.636, 0.581, 0.428, 0.292, 0.162, 0.098, 0.054,
}

func osborne2(s *residualSum, x []float64) {
	for i, y := range osborne2Y {
		t := float64(i) / 10
		decay := math.Exp(-t * x[4])
		var bell [3]float64
		for k := range bell {
			bell[k] = math.Exp(-x[5+k] * (t - x[8+k]) * (t - x[8+k]))
		}
		if s.addResidual(y - x[0]*decay - x[1]*bell[0] - x[2]*bell[1] - x[3]*bell[2]) {
			addDecayDerivatives(s, x, 0, 4, t, -decay)
			for k, e := range bell {
				addGaussianDerivatives(s, x, 1+k, 5+k, 8+k, 1, t, -e)
			}
		}
	}
}
