package problems

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

func TestBuiltinErrors(t *testing.T) {
	for _, c := range []struct {
		spec     Spec
		expected string
	}{
		{Spec{Builtin: "rosenbrok"}, `did you mean "rosenbrock"?`},
		{Spec{Builtin: "Freudenstein_Roth"}, `did you mean "freudenstein-roth"?`},
		{Spec{Builtin: "MGH"}, `did you mean "mgh"?`},
		{Spec{Builtin: ""}, "`sweep problems` lists them"},
		{Spec{Builtin: "mgh"}, `write problem = "mgh"`},
		{Spec{Builtin: "rosenbrock", Dim: 10}, `fixed size 2, not dim = 10: remove dim, or use "extended-rosenbrock"`},
		{Spec{Builtin: "powell-singular", Dim: 8}, `use "extended-powell"`},
		{Spec{Builtin: "beale", Dim: 3}, "with other sizes"},
		{Spec{Builtin: "extended-powell", Dim: 10}, "a multiple of 4 up to 10000000"},
		{Spec{Builtin: "extended-rosenbrock", Dim: -2}, "dim = -2"},
		{Spec{Builtin: "extended-rosenbrock", Dim: 1 << 30}, "up to 10000000"},
		{Spec{Builtin: "watson", Dim: 32}, "2 to 31"},
		{Spec{Builtin: "wood", Condition: 10}, "takes no condition"},
		{Spec{Builtin: "quadratic", Condition: 0.5}, "1 or more"},
		{Spec{Builtin: "quadratic", Condition: math.NaN()}, "finite"},
		{Spec{Builtin: "quadratic", Condition: math.Inf(1)}, "finite"},
	} {
		c.spec.Kind = "builtin"
		if _, err := new(Loader).Build(c.spec); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%+v: got %v, expected %q", c.spec, err, c.expected)
		}
	}
}

func TestBuiltinNamesAndIdentities(t *testing.T) {
	seen := map[string]bool{}
	distinct := func(spec Spec, name string) {
		t.Helper()
		spec.Kind = "builtin"
		p, _ := openSpec(t, spec)
		if seen[p.Identity] || p.Name != name {
			t.Errorf("%+v: name %q, identity %q (seen before: %t)", spec, p.Name, p.Identity, seen[p.Identity])
		}
		seen[p.Identity] = true
	}
	for _, info := range ListBuiltins() {
		distinct(Spec{Builtin: info.Name}, info.Name)
		if p, _ := openBuiltin(t, info.Name, info.Dim); !seen[p.Identity] {
			t.Errorf("%s: writing out the default dim changes the identity", info.Name)
		}
		if info.MGH != slices.Contains(ListProblemSet("mgh"), info.Name) {
			t.Errorf("%s: MGH = %t disagrees with the set", info.Name, info.MGH)
		}
	}
	distinct(Spec{Builtin: "quadratic", Dim: 11}, "quadratic")
	distinct(Spec{Builtin: "quadratic", Condition: 1e6}, "quadratic")
	if len(ListProblemSet("mgh")) != 35 || ListProblemSet("rosenbrock") != nil {
		t.Errorf("sets: mgh is %v, rosenbrock is %v", ListProblemSet("mgh"), ListProblemSet("rosenbrock"))
	}
}

func TestEveryBuiltinIsDocumented(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(fixture.GetRootDirectory(), "docs", "builtins.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, info := range ListBuiltins() {
		if !strings.Contains(string(page), "`"+info.Name+"`") {
			t.Errorf("docs/builtins.md leaves out %s", info.Name)
		}
	}
}

// getFusionTolerance returns 0, unless the compiler fuses multiplications with additions.
func getFusionTolerance() float64 {
	if a := math.Nextafter(1, 2); a*(2-a)-1 != 0 {
		return 1e-13
	}
	return 0
}

func TestBuiltinWorkedValues(t *testing.T) {
	for _, c := range []struct {
		name string
		x    []float64
		f    float64
		g    []float64
	}{
		{"rosenbrock", []float64{-1.5, 2}, 12.5, []float64{-155, -50}},
		{"rosenbrock", []float64{-1.42431640625, 2.0244140625}, 5.879127493159331, nil},
		{"rosenbrock", []float64{-1.4207629542024733, 2.0248303869739175}, 5.8640158160526745, nil},
		{"rosenbrock", []float64{1.1052287537283594, 1.2222592745678722}, 0.011126187555378687, nil},
		{"rosenbrock", []float64{1.0908123392152311, 1.1908309617807933}, 0.008338926249600254, nil},
		{"rosenbrock", []float64{1.0000070355790012, 1.0000141329588699}, 4.9880695029653094e-11, nil},
		{"rosenbrock", []float64{1.0000010066621559, 1.0000020174583482}, 1.0150768839728966e-12, nil},
		{"quartic", []float64{-1.5, 2}, 43.0625, []float64{-62.5, 4}},
		{"quartic", []float64{1.7110214233398438, 1.53125}, 2.600308845705737, nil},
		{"quartic", []float64{1.6211569428839652, 1.33984375}, 1.944050652946182, nil},
		{"quartic", []float64{1.561240773453042, 1.17236328125}, 1.4736551229458912, nil},
		{"quartic", []float64{1.0987710829351245, 5.042438384746501e-12}, 9.517420586797133e-05, nil},
		{"quartic", []float64{1.024998016419509, 0}, 3.9050104097324665e-07, nil},
		{"himmelblau", []float64{0, 0}, 170, []float64{-14, -22}},
		{"himmelblau", []float64{3, 2}, 0, []float64{0, 0}},
		{"log-barrier", []float64{1}, 5, []float64{9}},
		{"nonsmooth-rosenbrock", []float64{2, 1}, 25, []float64{34, -8}},
		{"nonsmooth-rosenbrock", []float64{1, 1}, 0, []float64{0, 0}},
	} {
		_, o := openBuiltin(t, c.name, 0)
		description := fmt.Sprint(c.name, c.x)
		assertClose(t, description+" f", 1e4*getFusionTolerance(), 0, evaluateValue(o, c.x), c.f)
		if c.g != nil {
			assertClose(t, description+" g", 0, 0, evaluateInto(len(c.x), o.Gradient, c.x), c.g...)
		}
	}
}

func TestCubicRootTakesElevenNewtonSteps(t *testing.T) {
	p, o := openBuiltin(t, "cubic-root", 0)
	if !p.IsRootFinding {
		t.Error("not marked as a root")
	}
	x := slices.Clone(p.Start)
	for step, expected := range []float64{
		17.899999999999984, 11.946802328608761, 7.9855203519362075, 5.356909314795458,
		3.624996032946096, 2.5055891901066314, 1.8201294223194688, 1.4610441098876819,
		1.3393232242625257, 1.324912867718656, 1.3247179926378148,
	} {
		x[0] -= evaluateInto(1, o.Residuals, x)[0] / evaluateInto(1, o.Jacobian, x)[0]
		assertClose(t, fmt.Sprint("step ", step+1), getFusionTolerance(), 0, x, expected)
	}
}

func TestLogBarrierIsNaNBelowZero(t *testing.T) {
	p, o := openBuiltin(t, "log-barrier", 0)
	assertClose(t, "start", 0, 0, p.Start, 2)
	assertClose(t, "minimum", 1e-11, 0, []float64{*p.Minimum}, 1.65129254650)
	if f := o.Value([]float64{-1}); !math.IsNaN(f) {
		t.Errorf("f(-1) = %v", f)
	}
}

// runDampedNewton returns the value at which a shifted Newton iteration from x stops.
func runDampedNewton(o *Objective, x []float64) float64 {
	n, f := len(x), o.Value(x)
	for shift := 1.0; shift < 1e20; {
		h := mat.NewSymDense(n, evaluateInto(n*n, o.Hessian, x))
		for j := range n {
			h.SetSym(j, j, h.At(j, j)+shift)
		}
		var factor mat.Cholesky
		var step mat.VecDense
		shift *= 4
		if !factor.Factorize(h) || factor.SolveVecTo(&step, mat.NewVecDense(n, evaluateInto(n, o.Gradient, x))) != nil {
			continue
		}
		if next := floats.SubTo(make([]float64, n), x, step.RawVector().Data); o.Value(next) < f {
			x, f, shift = next, o.Value(next), max(shift/16, 1e-30)
		}
		if f < 1e-30 {
			break
		}
	}
	return f
}

func TestBuiltinMinimaAreReached(t *testing.T) {
	// From its standard start each of these ends elsewhere.
	starts := map[string]func(j, n int) float64{
		"freudenstein-roth":    repeatValues(6, 3),
		"biggs-exp6":           repeatValues(1, 9, 1, 4, 4, 3),
		"trigonometric":        repeatValues(1e-3),
		"nonsmooth-rosenbrock": repeatValues(1),
	}
	reach := func(t *testing.T, p *Problem, o *Objective) {
		if p.Minimum == nil {
			return
		}
		x := slices.Clone(p.Start)
		if start := starts[p.Name]; start != nil {
			for j := range x {
				x[j] = start(j+1, p.Dim)
			}
		}
		assertClose(t, "f", 1e-8, 1e-12, []float64{runDampedNewton(o, x)}, *p.Minimum)
	}
	forEachBuiltin(t, reach)
	_, o := openBuiltin(t, "chebyquad", 10)
	lowest := runDampedNewton(o, []float64{0.03, 0.16, 0.2, 0.38, 0.39, 0.53, 0.64, 0.71, 0.83, 0.93})
	assertClose(t, "chebyquad/10", 1e-8, 0, []float64{lowest}, 0.004772713696)
	for name, dims := range map[string][]int{"watson": {6, 12}, "penalty-2": {4}, "chebyquad": {3, 4, 5, 6, 7, 9}} {
		for _, dim := range dims {
			p, o := openBuiltin(t, name, dim)
			t.Run(fmt.Sprint(name, "/", dim), func(t *testing.T) { reach(t, p, o) })
		}
	}
}

// At this size, work that grew as n² would not finish.
func TestSparseBuiltinsScale(t *testing.T) {
	const dim = 200_000
	for _, b := range builtins {
		if b.sizes.high != maxSparseDim {
			continue
		}
		p, o := openBuiltin(t, b.name, dim)
		product := evaluateInto(dim, func(dst, x []float64) { o.HessianProduct(dst, x, x) }, p.Start)
		sum := o.Value(p.Start) + floats.Sum(evaluateInto(dim, o.Gradient, p.Start)) + floats.Sum(product)
		if math.IsNaN(sum) || math.IsInf(sum, 0) {
			t.Errorf("%s is not finite at its start", b.name)
		}
	}
}

func BenchmarkBuiltins(b *testing.B) {
	for _, row := range builtins {
		dims := []int{row.dim}
		if row.sizes.high == maxSparseDim {
			dims = append(dims, 100_000)
		}
		for _, dim := range dims {
			p, o := openBuiltin(b, row.name, dim)
			x, out := getProbePoint(p), make([]float64, dim)
			measure := func(description string, evaluate func()) {
				b.Run(fmt.Sprint(row.name, "/", dim, "/", description), func(b *testing.B) {
					for b.Loop() {
						evaluate()
					}
				})
			}
			measure("value", func() { o.Value(x) })
			measure("gradient", func() { o.Gradient(out, x) })
			measure("product", func() { o.HessianProduct(out, x, p.Start) })
		}
	}
}
