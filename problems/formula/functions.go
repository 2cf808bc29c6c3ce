package formula

import (
	"maps"
	"math"
	"slices"
)

// A function takes one argument or two. Its derivatives are formulas themselves, which gives
// derivatives of any order.
type function struct {
	name       string
	unary      func(a float64) float64
	derivative func(g *graph, a, f term) term // f is the function's value; nil if the derivative is 0
	binary     func(a, b float64) float64
	partials   func(g *graph, a, b, f term) (da, db term)
}

func (f *function) evaluate(a, b float64) float64 {
	if f.unary != nil {
		return f.unary(a)
	}
	return f.binary(a, b)
}

var (
	functions   []function
	functionIDs = map[string]uint8{}

	aliases = map[string]string{
		"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan", "arctan2": "atan2",
		"arcsinh": "asinh", "arccosh": "acosh", "arctanh": "atanh",
	}
	operators = map[string]operation{
		"+": (*graph).add, "-": (*graph).subtract, "*": (*graph).multiply, "/": (*graph).divide,
		"^": (*graph).power, "**": (*graph).power,
	}
	reductions = map[string]reduction{
		"sum":  {(*graph).add, 0},
		"prod": {(*graph).multiply, 1},
		"min":  {newCallOperation("min"), math.NaN()},
		"max":  {newCallOperation("max"), math.NaN()},
	}
)

// A reduction combines terms over a range.
type reduction struct {
	combine    operation
	emptyValue float64
}

// The derivatives call back into the table, so it cannot be a plain initialiser.
func init() {
	one := newNumber(1)
	inverse := func(g *graph, a term) term { return g.divide(one, a) }
	scaled := func(g *graph, factor float64, a term) term { return g.multiply(newNumber(factor), a) }
	oneMinusSquare := func(g *graph, a term) term { return g.multiply(g.subtract(one, a), g.add(one, a)) }
	arcsineDerivative := func(g *graph, a term) term { return inverse(g, g.callUnary("sqrt", oneMinusSquare(g, a))) }
	gaussian := func(g *graph, a term) term { return g.callUnary("exp", g.negate(g.square(a))) }
	// stepFunction is 1 where a > b and 0 where a < b. At a tie min and max average the derivatives.
	stepFunction := func(g *graph, a, b term) term {
		return scaled(g, 0.5, g.add(one, g.callUnary("sign", g.subtract(a, b))))
	}

	functions = []function{
		{name: "sign", unary: sign},
		{name: "floor", unary: math.Floor},
		{name: "ceil", unary: math.Ceil},
		{name: "abs", unary: math.Abs, derivative: func(g *graph, a, _ term) term { return g.callUnary("sign", a) }},
		{name: "sqrt", unary: math.Sqrt, derivative: func(g *graph, _, f term) term { return g.divide(newNumber(0.5), f) }},
		{name: "cbrt", unary: math.Cbrt, derivative: func(g *graph, _, f term) term { return g.divide(newNumber(1.0/3), g.square(f)) }},
		{name: "exp", unary: math.Exp, derivative: func(_ *graph, _, f term) term { return f }},
		{name: "expm1", unary: math.Expm1, derivative: func(g *graph, a, _ term) term { return g.callUnary("exp", a) }},
		{name: "log", unary: math.Log, derivative: func(g *graph, a, _ term) term { return inverse(g, a) }},
		{name: "log1p", unary: math.Log1p, derivative: func(g *graph, a, _ term) term { return inverse(g, g.add(one, a)) }},
		{name: "log2", unary: math.Log2, derivative: func(g *graph, a, _ term) term { return g.divide(newNumber(math.Log2E), a) }},
		{name: "log10", unary: math.Log10, derivative: func(g *graph, a, _ term) term { return g.divide(newNumber(math.Log10E), a) }},
		{name: "sin", unary: math.Sin, derivative: func(g *graph, a, _ term) term { return g.callUnary("cos", a) }},
		{name: "cos", unary: math.Cos, derivative: func(g *graph, a, _ term) term { return g.negate(g.callUnary("sin", a)) }},
		{name: "tan", unary: math.Tan, derivative: func(g *graph, _, f term) term { return g.add(one, g.square(f)) }},
		{name: "asin", unary: math.Asin, derivative: func(g *graph, a, _ term) term { return arcsineDerivative(g, a) }},
		{name: "acos", unary: math.Acos, derivative: func(g *graph, a, _ term) term { return g.negate(arcsineDerivative(g, a)) }},
		{name: "atan", unary: math.Atan, derivative: func(g *graph, a, _ term) term { return inverse(g, g.add(one, g.square(a))) }},
		{name: "sinh", unary: math.Sinh, derivative: func(g *graph, a, _ term) term { return g.callUnary("cosh", a) }},
		{name: "cosh", unary: math.Cosh, derivative: func(g *graph, a, _ term) term { return g.callUnary("sinh", a) }},
		{name: "tanh", unary: math.Tanh, derivative: func(g *graph, a, _ term) term { return g.square(inverse(g, g.callUnary("cosh", a))) }},
		{name: "asinh", unary: math.Asinh, derivative: func(g *graph, a, _ term) term { return inverse(g, g.callBinary("hypot", a, one)) }},
		{name: "acosh", unary: math.Acosh, derivative: func(g *graph, _, f term) term { return inverse(g, g.callUnary("sinh", f)) }},
		{name: "atanh", unary: math.Atanh, derivative: func(g *graph, a, _ term) term { return inverse(g, oneMinusSquare(g, a)) }},
		{name: "erf", unary: math.Erf, derivative: func(g *graph, a, _ term) term { return scaled(g, 2/math.SqrtPi, gaussian(g, a)) }},
		{name: "erfc", unary: math.Erfc, derivative: func(g *graph, a, _ term) term { return scaled(g, -2/math.SqrtPi, gaussian(g, a)) }},

		{name: "pow", binary: math.Pow, partials: func(g *graph, a, b, f term) (da, db term) {
			return g.multiplyDerivatives(b, g.power(a, g.subtract(b, one))), g.multiplyDerivatives(f, g.callUnary("log", a))
		}},
		{name: "hypot", binary: math.Hypot, partials: func(g *graph, a, b, f term) (da, db term) {
			return g.multiplyDerivatives(a, inverse(g, f)), g.multiplyDerivatives(b, inverse(g, f))
		}},
		{name: "atan2", binary: math.Atan2, partials: func(g *graph, a, b, _ term) (da, db term) {
			radius2 := g.add(g.square(a), g.square(b))
			return g.divide(b, radius2), g.negate(g.divide(a, radius2))
		}},
		{name: "min", binary: func(a, b float64) float64 { return min(a, b) }, partials: func(g *graph, a, b, _ term) (da, db term) {
			return stepFunction(g, b, a), stepFunction(g, a, b)
		}},
		{name: "max", binary: func(a, b float64) float64 { return max(a, b) }, partials: func(g *graph, a, b, _ term) (da, db term) {
			return stepFunction(g, a, b), stepFunction(g, b, a)
		}},
	}
	for id, f := range functions {
		functionIDs[f.name] = uint8(id)
	}
	for alias, name := range aliases {
		functionIDs[alias] = functionIDs[name]
	}
}

func sign(a float64) float64 {
	if a == 0 || a != a {
		return a
	}
	return math.Copysign(1, a)
}

func newCallOperation(name string) operation {
	return func(g *graph, a, b term) term { return g.callBinary(name, a, b) }
}

// lookUpFunction returns the function that users call by name, and how many arguments it takes.
func lookUpFunction(name string) (combine operation, arity int, ok bool) {
	id, ok := functionIDs[name]
	switch {
	case name == "pow":
		return (*graph).power, 2, true
	case functions[id].unary != nil:
		return newCallOperation(name), 1, ok
	}
	return newCallOperation(name), 2, true
}

func isFunction(name string) bool {
	_, ok := functionIDs[name]
	return ok
}

func listFunctionNames() []string {
	return append(slices.Sorted(maps.Keys(functionIDs)), "sum", "prod")
}
