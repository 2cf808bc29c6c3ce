package problems

import "math"

// otherBuiltins are the built-in problems outside the Moré–Garbow–Hillstrom set.
var otherBuiltins = []builtin{{
	name: "quadratic", description: "eigenvalues spaced geometrically from 1 to condition",
	dim: 10, sizes: dimRange{2, maxSparseDim, 1}, condition: 100,
	start: repeatValues(1), minimum: useConstantMinimum(0), setFunctions: setConditionedQuadratic,
}, {
	name: "quartic", description: "(x-1)^4 + y^2, flat at its minimum",
	dim: 2, start: repeatValues(-1.5, 2), minimum: useConstantMinimum(0), defineResiduals: quarticTerms,
}, {
	name: "himmelblau", description: "four equal minima around a maximum",
	dim: 2, start: repeatValues(0), minimum: useConstantMinimum(0), defineResiduals: himmelblau,
}, {
	name: "log-barrier", description: "sum of 5x^2 - log(x), NaN where any x < 0",
	dim: 1, sizes: anySparseDim, start: repeatValues(2), setFunctions: logBarrier,
	minimum: useMinimumFormula(func(n float64) float64 { return n * ((1 + math.Ln10) / 2) }),
}, {
	name: "nonsmooth-rosenbrock", description: "8|y - x^2| + (1-x)^2, a valley with a kink",
	dim: 2, start: repeatValues(-1.2, 1), minimum: useConstantMinimum(0), setFunctions: nonsmoothRosenbrock,
}, {
	name: "cubic-root", description: "the root of x^3 - x - 1, from where it is nearly flat",
	dim: 1, isRootFinding: true, start: repeatValues(0.6), minimum: useConstantMinimum(0), defineResiduals: cubicRoot,
}}

func quarticTerms(s *residualSum, x []float64) {
	if a := x[0] - 1; s.addResidual(a * a) {
		s.addDerivatives(0, 2*a)
		s.addSecondDerivative(0, 0, 2)
	}
	if s.addResidual(x[1]) {
		s.addDerivatives(1, 1)
	}
}

func himmelblau(s *residualSum, x []float64) {
	if s.addResidual(x[0]*x[0] + x[1] - 11) {
		s.addDerivatives(0, 2*x[0], 1)
		s.addSecondDerivative(0, 0, 2)
	}
	if s.addResidual(x[0] + x[1]*x[1] - 7) {
		s.addDerivatives(0, 1, 2*x[1])
		s.addSecondDerivative(1, 1, 2)
	}
}

func cubicRoot(s *residualSum, x []float64) {
	a, square := x[0], x[0]*x[0]
	cube := math.FMA(square, a, math.FMA(a, a, -square)*a) // rounded once, like C's pow(a, 3)
	if s.addResidual(cube - a - 1) {
		s.addDerivatives(0, 3*square-1)
		s.addSecondDerivative(0, 0, 6*a)
	}
}

func logBarrier(o *Objective, _ Spec) {
	o.Value = func(x []float64) (f float64) {
		for _, a := range x {
			f += 5*a*a - math.Log(a)
		}
		return f
	}
	o.Gradient = func(g, x []float64) {
		for j, a := range x {
			g[j] = 10*a - 1/a
		}
	}
	curvature := func(a float64) float64 { return 10 + 1/(a*a) }
	o.Hessian = func(h, x []float64) {
		clear(h)
		for j, a := range x {
			h[j*len(x)+j] = curvature(a)
		}
	}
	o.HessianProduct = func(dst, x, v []float64) {
		for j, a := range x {
			dst[j] = curvature(a) * v[j]
		}
	}
}

// nonsmoothRosenbrock is from Curtis and Overton (2012).
// On the kink it takes the mean of the two sides' derivatives, which is 0 at the minimum.
func nonsmoothRosenbrock(o *Objective, _ Spec) {
	weight := func(x []float64) float64 {
		if a := x[1] - x[0]*x[0]; a != 0 {
			return math.Copysign(8, a)
		}
		return 0
	}
	o.Value = func(x []float64) float64 { return 8*math.Abs(x[1]-x[0]*x[0]) + (1-x[0])*(1-x[0]) }
	o.Gradient = func(g, x []float64) { g[0], g[1] = -2*weight(x)*x[0]-2*(1-x[0]), weight(x) }
	o.Hessian = func(h, x []float64) { h[0], h[1], h[2], h[3] = 2-2*weight(x), 0, 0, 0 }
	o.HessianProduct = func(dst, x, v []float64) { dst[0], dst[1] = (2-2*weight(x))*v[0], 0 }
}
