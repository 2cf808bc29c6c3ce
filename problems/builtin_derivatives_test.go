package problems

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// forEachBuiltinSize tests a problem at its default size and, if it scales, at its smallest and two more.
func forEachBuiltinSize(t *testing.T, name string, test func(*testing.T, *Problem, *Objective)) {
	b, err := findBuiltin(name)
	if err != nil {
		t.Fatal(err)
	}
	dims := []int{b.dim}
	if b.sizes != (dimRange{}) {
		dims = append(dims, b.sizes.low, b.sizes.low+b.sizes.step, 16)
	}
	for _, dim := range dims {
		t.Run(fmt.Sprint(name, "/", dim), func(t *testing.T) {
			p, o := openBuiltin(t, name, dim)
			test(t, p, o)
		})
	}
}

func forEachBuiltin(t *testing.T, test func(*testing.T, *Problem, *Objective)) {
	for _, info := range ListBuiltins() {
		forEachBuiltinSize(t, info.Name, test)
	}
}

func listPointsNearStart(p *Problem) [][]float64 {
	random := rand.New(rand.NewPCG(1, 2))
	points := make([][]float64, 4)
	for i := range points {
		points[i] = getProbePoint(p)
		for j := range points[i] {
			points[i][j] *= 0.7 + 0.6*random.Float64()
		}
	}
	return points
}

func computeMaxNorm(v []float64) float64 { return floats.Norm(v, math.Inf(1)) }

// checkJacobian compares each entry of the m×n matrix with a central difference of f. Each has
// a tolerance of its own, so that a badly scaled problem cannot hide a wrong small entry.
func checkJacobian(t *testing.T, description string, actual []float64, f func(y, x []float64), x []float64) {
	t.Helper()
	const step = 1e-6
	m, n := len(actual)/len(x), len(x)
	expected := mat.NewDense(m, n, nil)
	fd.Jacobian(expected, f, x, &fd.JacobianSettings{Formula: fd.Central, Step: step})
	for i, y := range evaluateInto(m, f, x) {
		row := expected.RawRowView(i)
		rounding := 1e-14 * (math.Abs(y) + computeMaxNorm(row)) / step
		assertClose(t, fmt.Sprintf("%s[%d]", description, i), 1e-6, rounding/1e-6, actual[i*n:(i+1)*n], row...)
	}
}

func TestBuiltinDerivativesMatchDifferences(t *testing.T) {
	forEachBuiltin(t, func(t *testing.T, p *Problem, o *Objective) {
		n := p.Dim
		for _, x := range listPointsNearStart(p) {
			checkJacobian(t, "gradient", evaluateInto(n, o.Gradient, x), func(y, x []float64) { y[0] = o.Value(x) }, x)
			checkJacobian(t, "Hessian", evaluateInto(n*n, o.Hessian, x), o.Gradient, x)
			if p.ResidualCount > 0 {
				checkJacobian(t, "Jacobian", evaluateInto(p.ResidualCount*n, o.Jacobian, x), o.Residuals, x)
				r := evaluateInto(p.ResidualCount, o.Residuals, x)
				assertClose(t, "sum of squares", 1e-13, 0, evaluateValue(o, x), floats.Dot(r, r))
			}
		}
	})
}

func TestBuiltinHessianProductMatchesHessian(t *testing.T) {
	forEachBuiltin(t, func(t *testing.T, p *Problem, o *Objective) {
		points := listPointsNearStart(p)
		x, v := points[0], points[1]
		h := mat.NewDense(p.Dim, p.Dim, evaluateInto(p.Dim*p.Dim, o.Hessian, x))
		if !mat.Equal(h, h.T()) {
			t.Error("the Hessian is not symmetric")
		}
		var expected mat.VecDense
		expected.MulVec(h, mat.NewVecDense(p.Dim, v))
		actual := evaluateInto(p.Dim, func(dst, x []float64) { o.HessianProduct(dst, x, v) }, x)
		assertClose(t, "product", 1e-11, 1e-3*computeMaxNorm(actual), actual, expected.RawVector().Data...)
	})
}

// newFullEvaluation returns a function that calls all that o has, and returns the results end to end.
func newFullEvaluation(p *Problem, o *Objective) func(x []float64) []float64 {
	n, m := p.Dim, p.ResidualCount
	out := make([]float64, 1+2*n+n*n+m+m*n)
	return func(x []float64) []float64 {
		rest := out
		take := func(size int) (part []float64) { part, rest = rest[:size], rest[size:]; return part }
		take(1)[0] = o.Value(x)
		o.Gradient(take(n), x)
		o.Hessian(take(n*n), x)
		o.HessianProduct(take(n), x, p.Start)
		if m > 0 {
			o.Residuals(take(m), x)
			o.Jacobian(take(m*n), x)
		}
		return out
	}
}

func TestBuiltinsDoNotAllocate(t *testing.T) {
	forEachBuiltin(t, func(t *testing.T, p *Problem, o *Objective) {
		evaluate := newFullEvaluation(p, o)
		if count := testing.AllocsPerRun(3, func() { evaluate(p.Start) }); count != 0 {
			t.Errorf("%v allocations", count)
		}
	})
}

func TestBuiltinsAreStateless(t *testing.T) {
	forEachBuiltin(t, func(t *testing.T, p *Problem, o *Objective) {
		evaluate, x := newFullEvaluation(p, o), getProbePoint(p)
		expected := slices.Clone(evaluate(x))
		for _, extreme := range []float64{0, -1e300, math.Inf(1), math.NaN()} {
			evaluate(slices.Repeat([]float64{extreme}, p.Dim))
			unaligned := append([]float64{0}, x...)[1:]
			assertClose(t, fmt.Sprint("results after ", extreme), 0, 0, evaluate(unaligned), expected...)
			assertClose(t, "x", 0, 0, unaligned, getProbePoint(p)...)
		}
	})
}
