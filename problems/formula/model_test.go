package formula

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"
	oracles "gonum.org/v1/gonum/optimize/functions"
)

const (
	rosenbrock        = "100*(y-x^2)^2 + (1-x)^2"
	chainedRosenbrock = "sum(i in 1..n-1, 100*(x[i+1] - x[i]^2)^2 + (1 - x[i])^2)"
)

type vector = []float64

func mustScalar(t testing.TB, text string, options Options) *Model {
	t.Helper()
	m, err := BuildScalar(text, options)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func areClose(a, b vector, tolerance float64) bool {
	return slices.EqualFunc(a, b, func(a, b float64) bool { return scalar.EqualWithinAbsOrRel(a, b, tolerance, tolerance) })
}

func generatePoint(random *rand.Rand, dim int) vector {
	x := make(vector, dim)
	for i := range x {
		x[i] = 0.2 + 0.6*random.Float64()
	}
	return x
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		text     string
		options  Options
		x        vector
		expected float64
	}{
		{text: rosenbrock, x: vector{-1.2, 1}, expected: 24.2},
		{text: "-x^2", x: vector{3}, expected: -9},
		{text: "2*x**2", x: vector{3}, expected: 18},
		{text: "2^-x*y", x: vector{1, 6}, expected: 3},
		{text: "2^x^2", x: vector{3}, expected: 512},
		{text: "8/x/2 - x - -1 + +.5", x: vector{2}, expected: 1.5},
		{text: "x^-2 + x^17 + x^0.5", x: vector{4}, expected: 1.0/16 + 1<<34 + 2},
		{text: "100000000000000000000*x + 1_000e17", x: vector{1}, expected: 2e20},
		{text: "\r\n  x +\r\n\t2*y\n", x: vector{1, 2}, expected: 5},
		{text: "ln(e^x) + log10(1000) + cos(pi) + cos(π)", x: vector{2}, expected: 3},
		{text: "x10 + 10*x2 + 100*X3", x: vector{1, 2, 3}, expected: 213},
		{text: "x - y", options: Options{Variables: []string{"y", "x"}}, x: vector{1, 5}, expected: 4},
		{text: "d + 2*e", options: Options{Variables: []string{"d", "e"}}, x: vector{1, 5}, expected: 11},
		{text: "d*e^(x-1)", x: vector{3, 1}, expected: 3},
		{text: "a*x + e", options: Options{Constants: map[string]float64{"a": 2, "e": 7}}, x: vector{3}, expected: 13},
		{text: "if + 2*in + 3*matches + 4*not + 5*true + 6*α", x: vector{1, 1, 1, 1, 1, 2}, expected: 27},
		{text: "m^2 + n", options: Options{Dim: 2}, x: vector{3, 4}, expected: 13},
		{text: "max(x, 1, y) - min(x, y)", x: vector{-2, 0}, expected: 3},
		{text: "x[2] - x[1]", x: vector{1, 5}, expected: 4},
		{text: "sum(i in 1..n, i*x[i])", options: Options{Dim: 3}, x: vector{1, 10, 100}, expected: 321},
		{text: "prod(i in 1..n, x[i]) + max(i in 1..n, x[i])", options: Options{Dim: 3}, x: vector{2, 5, 3}, expected: 35},
		{text: "sum(i in 1..n, sum(j in i+1..n, x[i]*x[j]))", options: Options{Dim: 3}, x: vector{2, 3, 5}, expected: 31},
		{text: "sum(i in 1..n, j in 1..i, x[j])", options: Options{Dim: 3}, x: vector{1, 10, 100}, expected: 123},
		{text: "sum(i in 1..n, prod(j in 1..2, sum(k in 1..1, x[i])))", options: Options{Dim: 2}, x: vector{2, 3}, expected: 13},
		{text: "sum(i in 1..n/2, x[2*i])", options: Options{Dim: 4}, x: vector{1, 2, 4, 8}, expected: 10},
		{text: "a*sum(i in 1..n, x[i] - y[i])", options: Options{Constants: map[string]float64{"n": 2}}, x: vector{2, 10, 20, 1, 2}, expected: 54},
	} {
		m := mustScalar(t, c.text, c.options)
		if m.Dim != len(c.x) {
			t.Errorf("%s has %d variables, expected %d", c.text, m.Dim, len(c.x))
		} else if actual := m.NewEvaluator().Value(c.x); !areClose(vector{actual}, vector{c.expected}, 1e-14) {
			t.Errorf("%s at %v = %v, expected %v", c.text, c.x, actual, c.expected)
		}
	}
}

func TestSingularPoints(t *testing.T) {
	inf := math.Inf(1)
	for _, c := range []struct {
		text string
		x    vector
		f    float64
		g, h vector
	}{
		{"x^2", vector{-3}, 9, vector{-6}, vector{2}},
		{"x^2", vector{0}, 0, vector{0}, vector{2}},
		{"x^1", vector{0}, 0, vector{1}, vector{0}},
		{"x^0", vector{0}, 1, vector{0}, vector{0}},
		{"x^21", vector{-1}, -1, vector{21}, vector{-420}},
		{"x^2.5", vector{0}, 0, vector{0}, vector{0}},
		{"x^y", vector{0, 2}, 0, vector{0, 0}, vector{2, 0, 0, 0}},
		{"0^x", vector{2}, 0, vector{0}, vector{0}},
		{"0*log(x) + x", vector{0}, 0, vector{1}, vector{0}},
		{"log(x)*(1-1) + x", vector{-1}, -1, vector{1}, vector{0}},
		{"abs(x)", vector{0}, 0, vector{0}, vector{0}},
		{"abs(x)^2", vector{0}, 0, vector{0}, vector{2}},
		{"abs(x)^3", vector{0}, 0, vector{0}, vector{0}},
		{"sqrt(x) + y^2", vector{0, 1}, 1, vector{inf, 2}, vector{-inf, 0, 0, 2}},
		{"x*sqrt(x)", vector{0}, 0, vector{0}, vector{inf}},
		{"sqrt(x^2 + y^2)", vector{0, 0}, 0, vector{0, 0}, vector{inf, 0, 0, inf}},
		{"max(x, -x)", vector{0}, 0, vector{0}, vector{0}},
		{"min(x, x)", vector{1}, 1, vector{1}, vector{0}},
		{"max(1, sqrt(x))", vector{0}, 1, vector{0}, vector{0}},
		{"max(0, x)^2", vector{-1}, 0, vector{0}, vector{0}},
		{"1/(1 + exp(x))", vector{800}, 0, vector{0}, vector{0}},
		{"tanh(x)", vector{800}, 1, vector{0}, vector{0}},
		{"x*y", vector{0, 0}, 0, vector{0, 0}, vector{0, 1, 1, 0}},
	} {
		e := mustScalar(t, c.text, Options{}).NewEvaluator()
		g, h := make(vector, len(c.g)), make(vector, len(c.h))
		e.Gradient(g, c.x)
		e.Hessian(h, c.x)
		if f := e.Value(c.x); f != c.f || !slices.Equal(g, c.g) || !slices.Equal(h, c.h) {
			t.Errorf("%s at %v gives %v, %v, %v; expected %v, %v, %v", c.text, c.x, f, g, h, c.f, c.g, c.h)
		}
	}
}

func TestZeroTimesInfinityGivesLimit(t *testing.T) {
	for _, c := range []struct {
		text string
		x, g vector
	}{
		{"(sqrt(x)^2 - 1)^2", vector{0}, vector{-2}},
		{"cos(sqrt(x)) + y^2", vector{0, 3}, vector{-0.5, 6}},
		{"x - 2*sqrt(x - 1)*sqrt(x - 1)", vector{1}, vector{-1}},
		{"sqrt(2 - x)^2", vector{2}, vector{-1}},
		{"cbrt(x)^3", vector{0}, vector{1}},
		{"(x - 1)*sqrt(x - 1)", vector{1}, vector{0}},
		{"sqrt((x - 1)^2 + (y - 3)^2)", vector{1, 3}, vector{0, 0}},
		{"sum(i in 1..100, sqrt(x)^2)", vector{0}, vector{100}},
	} {
		g := make(vector, len(c.x))
		if mustScalar(t, c.text, Options{}).NewEvaluator().Gradient(g, c.x); !areClose(g, c.g, 1e-12) {
			t.Errorf("%s at %v: gradient %v, expected %v", c.text, c.x, g, c.g)
		}
	}
	j := make(vector, 2)
	if mustFit(t, "sqrt(a)^2*x", "x,y\n2,1\n3,1\n", "", Options{}).NewEvaluator().Jacobian(j, vector{0}); !areClose(j, vector{2, 3}, 1e-12) {
		t.Errorf("Jacobian %v, expected [2 3]", j)
	}
}

func TestVectorizedSumsMatchUnrolled(t *testing.T) {
	for text, isVectorized := range map[string]bool{
		chainedRosenbrock:      true,
		"sum(i in 1..n, x[i])": true,
		"sum(i in 1..n/2, i*(x[2*i] - x[2*i-1]^2)^2 + x[n+1-i]*x[1]) + x[n]^3": true,
		"log(sum(i in 1..n, exp(x[i])))*sum(i in 3..n, sin(x[i-2]/i))":         true,
		"sum(i in 1..n, (x[i] - sum(j in 1..n, x[j]^2)/n)^4)":                  true,
		"a*sum(i in 1..n-2, (sum(j in 0..2, j*x[i+j]) - y[i]*a)^2)":            true,
		"sum(i in 1..n, (i-1)*log(x[i] + i - 2))":                              true, // NaN in the dropped term
		"sum(i in 1..n, x[ceil(i/2)]*x[i])":                                    false,
		"sum(i in 1..n, j in 1..i, x[i]*x[j])":                                 false,
	} {
		m := mustScalar(t, text, Options{Constants: map[string]float64{"n": 300}})
		random := rand.New(rand.NewPCG(1, 2))
		x, v := generatePoint(random, m.Dim), generatePoint(random, m.Dim)
		evaluateAll := func(m Model) vector {
			e, g, product := m.NewEvaluator(), make(vector, m.Dim), make(vector, m.Dim)
			e.Gradient(g, v) // leaves state behind
			e.Gradient(g, x)
			e.HessianProduct(product, x, v)
			return slices.Concat(vector{e.Value(x)}, g, product)
		}
		unrolled := *m
		unrolled.loops = nil
		if (m.loops != nil) != isVectorized || !areClose(evaluateAll(*m), evaluateAll(unrolled), 1e-11) {
			t.Errorf("%s (%d loops) differs from its unrolled form", text, len(m.loops))
		}
	}
}

func TestOutsideTheDomainIsNaN(t *testing.T) {
	for _, text := range []string{"log(x)", "sqrt(x)", "x^1.5", "max(0, log(x))", "(x+1)*log(x)", "sign(sqrt(x))"} {
		if f := mustScalar(t, text, Options{}).NewEvaluator().Value(vector{-1}); !math.IsNaN(f) {
			t.Errorf("%s at -1 = %v, expected NaN", text, f)
		}
	}
}

// checkDerivatives compares every derivative with differences of the order below.
func checkDerivatives(t *testing.T, name string, m *Model, x vector) {
	t.Helper()
	const tolerance = 1e-5
	e, n := m.NewEvaluator(), m.Dim
	differences := func(rows int, f func(y, x vector)) *mat.Dense {
		j := mat.NewDense(rows, n, nil)
		fd.Jacobian(j, f, x, &fd.JacobianSettings{Formula: fd.Central})
		return j
	}
	compare := func(description string, actual vector, expected *mat.Dense) {
		t.Helper()
		if !areClose(actual, expected.RawMatrix().Data, tolerance) {
			t.Errorf("%s at %v: %s = %v, expected %v", name, x, description, actual, expected.RawMatrix().Data)
		}
	}
	g, h, product := make(vector, n), make(vector, n*n), make(vector, n)
	e.Gradient(g, x)
	compare("gradient", g, differences(1, func(y, x vector) { y[0] = e.Value(x) }))
	e.Hessian(h, x)
	compare("Hessian", h, differences(n, e.Gradient))
	var expected mat.Dense
	expected.Mul(mat.NewDense(n, n, h), mat.NewDense(n, 1, g))
	e.HessianProduct(product, x, g)
	compare("Hessian product", product, &expected)
	if m.ResidualCount > 0 {
		r, j := make(vector, m.ResidualCount), make(vector, m.ResidualCount*n)
		e.Residuals(r, x)
		compare("sum of squares", vector{floats.Dot(r, r)}, mat.NewDense(1, 1, vector{e.Value(x)}))
		e.Jacobian(j, x)
		compare("Jacobian", j, differences(m.ResidualCount, e.Residuals))
	}
}

func TestEveryFunction(t *testing.T) {
	for name, id := range functionIDs {
		text := name + "(x*y)"
		if functions[id].binary != nil {
			text = name + "(x*y, y + x^2)"
		} else if strings.HasSuffix(name, "cosh") {
			text = name + "(1 + x*y)"
		}
		checkDerivatives(t, text, mustScalar(t, text, Options{}), vector{0.4, 0.7})
	}
}

// generateFormula returns a smooth formula in x[1] to x[3], and the same in Go.
func generateFormula(random *rand.Rand, depth int) (string, func(x vector) float64) {
	if depth == 0 {
		if k := random.IntN(4); k < 3 {
			return fmt.Sprintf("x[%d]", k+1), func(x vector) float64 { return x[k] }
		}
		c := float64(random.IntN(4) - 1)
		return fmt.Sprintf("(%v)", c), func(vector) float64 { return c }
	}
	forms := []struct {
		text string
		f    func(a, b float64) float64
	}{
		{"(A + B)", func(a, b float64) float64 { return a + b }},
		{"(A - B)", func(a, b float64) float64 { return a - b }},
		{"(A * B)", func(a, b float64) float64 { return a * b }},
		{"(A + -B)", func(a, b float64) float64 { return a - b }},
		{"(A - B)^2", func(a, b float64) float64 { return (a - b) * (a - b) }},
		{"(A*B - B*A*A)", func(a, b float64) float64 { return a*b - b*a*a }},
		{"(A / (2 + B^2))", func(a, b float64) float64 { return a / (2 + b*b) }},
		{"((2 + sin(A))^cos(B))", func(a, b float64) float64 { return math.Pow(2+math.Sin(a), math.Cos(b)) }},
	}
	form := forms[random.IntN(len(forms))]
	aText, a := generateFormula(random, depth-1)
	bText, b := generateFormula(random, random.IntN(depth))
	return "(" + strings.NewReplacer("A", aText, "B", bText).Replace(form.text) + ")", func(x vector) float64 { return form.f(a(x), b(x)) }
}

func TestRandomFormulas(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		text, f := generateFormula(random, 1+random.IntN(4))
		text += " + 0*x[1]"
		m, x := mustScalar(t, text, Options{Dim: 3}), generatePoint(random, 3)
		if actual := m.NewEvaluator().Value(x); !areClose(vector{actual}, vector{f(x)}, 1e-11) {
			t.Fatalf("%s at %v = %v, expected %v", text, x, actual, f(x))
		}
		if math.Abs(f(x)) < 100 { // above that, finite differences are too inaccurate
			checkDerivatives(t, text, m, x)
		}
	}
}

func TestHessianFromProducts(t *testing.T) {
	const dim = 700
	m := mustScalar(t, chainedRosenbrock, Options{Dim: dim})
	if m.programs.hessian != nil {
		t.Fatal("the Hessian has a program of its own")
	}
	x, h, expected := generatePoint(rand.New(rand.NewPCG(1, 2)), dim), make(vector, dim*dim), make(vector, dim*dim)
	for i := range dim - 1 {
		expected[i*dim+i] += 1200*x[i]*x[i] - 400*x[i+1] + 2
		expected[(i+1)*dim+i+1] += 200
		expected[i*dim+i+1], expected[(i+1)*dim+i] = -400*x[i], -400*x[i]
	}
	if m.NewEvaluator().Hessian(h, x); !areClose(h, expected, 1e-12) {
		t.Error("the Hessian differs from its closed form")
	}
}

func TestLongSum(t *testing.T) {
	const dim = 100_000
	e := mustScalar(t, chainedRosenbrock, Options{Dim: dim}).NewEvaluator()
	x, g, expected := generatePoint(rand.New(rand.NewPCG(1, 2)), dim), make(vector, dim), make(vector, dim)
	e.Gradient(g, x)
	oracles.ExtendedRosenbrock{}.Grad(expected, x)
	if !areClose(g, expected, 1e-12) || !areClose(vector{e.Value(x)}, vector{oracles.ExtendedRosenbrock{}.Func(x)}, 1e-12) {
		t.Error("the value or the gradient differs from gonum's")
	}
}

func TestInnerSumIsExpandedOnce(t *testing.T) {
	const dim = 20_000
	m := mustScalar(t, "sum(i in 1..n, (x[i] - sum(j in 1..n, x[j])/n)^2)", Options{Dim: dim})
	x := floats.Span(make(vector, dim), 1, dim)
	if actual, expected := m.NewEvaluator().Value(x), dim*(dim*dim-1.0)/12; !areClose(vector{actual}, vector{expected}, 1e-12) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestSystem(t *testing.T) {
	m, err := BuildSystem([]string{"x^2 + y^2 = 4", "exp(x) == y", "x*z - 1", "z"}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	r := make(vector, m.ResidualCount)
	if m.NewEvaluator().Residuals(r, vector{0, 3, 5}); !slices.Equal(r, vector{5, -2, -1, 5}) {
		t.Errorf("residuals = %v", r)
	}
	checkDerivatives(t, "the system", m, vector{0.3, -1, 2})
}

func checkNoAllocation(t *testing.T, m *Model) {
	t.Helper()
	e, x := m.NewEvaluator(), slices.Repeat(vector{0.5}, m.Dim)
	g, h, r, j := make(vector, m.Dim), make(vector, m.Dim*m.Dim), make(vector, m.ResidualCount), make(vector, m.ResidualCount*m.Dim)
	allocations := testing.AllocsPerRun(5, func() {
		e.Value(x)
		e.Gradient(g, x)
		e.Hessian(h, x)
		e.HessianProduct(g, x, x)
		e.Residuals(r, x)
		e.Jacobian(j, x)
	})
	if allocations > 0 {
		t.Errorf("%v allocations a round", allocations)
	}
}

func TestNoAllocation(t *testing.T) {
	m, err := BuildSystem([]string{"sin(x)*y", "x^y - 2"}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	checkNoAllocation(t, m)
	checkNoAllocation(t, mustFit(t, "a*exp(b*x)", formatDecayTable(600), "", Options{}))
}
