package problems

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func openQuadratic(t *testing.T, lambda ...float64) (*Problem, *Objective) {
	t.Helper()
	return openSpec(t, Spec{Kind: "quadratic", Quadratic: lambda})
}

func TestQuadratic(t *testing.T) {
	p, o := openQuadratic(t, 100, 2)
	if p.Name != "quadratic(100, 2)" || *p.Minimum != 0 {
		t.Errorf("name %q, minimum %v", p.Name, *p.Minimum)
	}
	x := []float64{10, 10}
	assertClose(t, "start", 0, 0, p.Start, 1, 1)
	assertClose(t, "f", 0, 0, evaluateValue(o, x), 5100)
	assertClose(t, "gradient", 0, 0, evaluateInto(2, o.Gradient, x), 1000, 20)
	assertClose(t, "Hessian", 0, 0, evaluateInto(4, o.Hessian, x), 100, 0, 0, 2)
}

func TestQuadraticOfGivenCondition(t *testing.T) {
	p, o := openSpec(t, Spec{Kind: "builtin", Builtin: "quadratic", Dim: 4, Condition: 1000})
	assertClose(t, "eigenvalues", 1e-15, 0, evaluateInto(4, o.Gradient, p.Start), 1, 10, 100, 1000)
}

func TestIndefiniteQuadraticHasNoMinimum(t *testing.T) {
	if p, _ := openQuadratic(t, 1, -1); p.Minimum != nil || len(p.Notes) != 1 {
		t.Errorf("minimum %v, notes %q", p.Minimum, p.Notes)
	}
}

func TestLongQuadraticsKeepShortDistinctNames(t *testing.T) {
	lambda := slices.Repeat([]float64{3}, 1000)
	a, _ := openQuadratic(t, lambda...)
	lambda[500] = math.Nextafter(3, 4)
	b, _ := openQuadratic(t, lambda...)
	if a.Name == b.Name || a.Identity == b.Identity || len(a.Name) > 40 {
		t.Errorf("%q is %s, and %q is %s", a.Name, a.Identity, b.Name, b.Identity)
	}
}

func TestQuadraticErrors(t *testing.T) {
	for expected, lambda := range map[string][]float64{
		"is empty":                          nil,
		"eigenvalue 2 of quadratic is NaN":  {1, math.NaN()},
		"eigenvalue 1 of quadratic is +Inf": {math.Inf(1)},
	} {
		_, err := new(Loader).Build(Spec{Kind: "quadratic", Quadratic: lambda})
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%v: got %v, expected %q", lambda, err, expected)
		}
	}
}
