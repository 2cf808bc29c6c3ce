package formula

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
)

var invalidFormulas = []struct {
	text     string
	options  Options
	expected string
}{
	{text: " ", expected: "formula is empty"},
	{text: "2x", expected: "character 2: an operator is missing"},
	{text: "2 x", expected: "character 3: an operator is missing"},
	{text: "2(x+1)", expected: "character 2: an operator is missing"},
	{text: "2exp(x)", expected: "character 2: an operator is missing"},
	{text: "2e^x", expected: "character 1: 2e is not a number"},
	{text: "(x)(y)", expected: "character 4: an operator is missing"},
	{text: "x(y+1)", expected: "character 1: x is not a function; write a product"},
	{text: "sin x", expected: "character 5: a function takes brackets"},
	{text: "sin^2*x", expected: "character 1: sin is a function"},
	{text: "α + x²", expected: `character 6: "²" has no meaning in a formula; write a power with ^`},
	{text: "x − 1", expected: "character 3: \"−\" has no meaning in a formula; write the minus sign"},
	{text: "x//2", expected: `character 2: "//" has no meaning in a formula; divide with a single /`},
	{text: "x //2\n+ y", expected: "line 1, character 3"},
	{text: "x /* y */ + 1", expected: `character 3: "/*"`},
	{text: "x /* y", expected: `character 3: "/*"`},
	{text: "x % 2", expected: `character 3: "%"`},
	{text: "x > 0 ? x : 0", expected: "character 3: \">\" has no meaning in a formula; there are no conditions"},
	{text: "|x|", expected: "write abs(x)"},
	{text: "np.exp(x)", expected: "character 3"},
	{text: "0,5*x", expected: "character 2: a comma"},
	{text: "1e400*x", expected: "character 1: 1e400 is not a number within range"},
	{text: "x +", expected: "character 4: a number or a name is missing"},
	{text: "x * * 2", expected: "character 5: a number or a name is missing"},
	{text: "exp()", expected: "character 5: a number or a name is missing"},
	{text: "(x + (y)", expected: "character 1: this bracket is never closed"},
	{text: "x)", expected: "character 2: this bracket has no opening bracket"},
	{text: "x[1)", expected: "character 4: ) does not close ["},
	{text: "2*[x+1]", expected: "character 3: square brackets"},
	{text: "x'", expected: "character 2: this quote"},
	{text: "sqr(x)", expected: `character 1: sqr is not a function; did you mean "sqrt"?`},
	{text: "Exp(x)", expected: `did you mean "exp"?`},
	{text: "len(x)", expected: "len is not a function"},
	{text: "log(x, 2)", expected: "log takes one argument, not 2"},
	{text: "max(x)", expected: "max takes two or more arguments"},
	{text: "f(x) = x^2", expected: "leave out f(...) ="},
	{text: "y = x^2", expected: "character 3: a formula has one side"},
	{text: "x = y = 1", expected: "character 7: this is a second ="},
	{text: "Pi*x", expected: "write pi"},
	{text: "a + b + c + d + e", expected: "character 17: e could be a variable"},
	{text: "1 + 2", expected: "uses no variable"},
	{text: "sum(i, 1, n, x[i])", expected: "sum takes a range and a term"},
	{text: "sum(i = 1..n, x[i])", expected: "character 7: = is not allowed inside brackets"},
	{text: "sum(i in 1:n, x[i])", expected: "write a range as"},
	{text: "sum(i in 1..2, x[i], 3)", expected: "only one term"},
	{text: "x + 1..2", expected: "character 6: a range belongs"},
	{text: "sum(i in 1..n, x[i])", expected: "character 13: the end of a range must be constant"},
	{text: "sum(i in 1..2, sum(i in 1..2, x[i]))", expected: "character 20: i is already the index"},
	{text: "sum(i in 0..n, x[i])", options: Options{Dim: 3}, expected: "character 16: x[0] is out of range"},
	{text: "sum(i in 1..n, x[i+1])", options: Options{Dim: 3}, expected: "character 16: x[4] is out of range"},
	{text: "sum(i in 1..n/2, x[i])", options: Options{Dim: 3}, expected: "this is 1.5"},
	{text: "sum(i in n..1, x[i])", options: Options{Dim: 3}, expected: "ranges are not empty"},
	{text: "max(i in 2..1, x[i])", expected: "is empty"},
	{text: "sum(i in 1..n, a*x[i])", options: Options{Dim: 3}, expected: "character 16: a has no value"},
	{text: "x[1] + x", expected: "character 8: x appears both with and without an index"},
	{text: "x + y", options: Options{Dim: 3}, expected: "dim is 3, but the formula has 2 variables (x, y)"},
	{text: "x + y", options: Options{Variables: []string{"x"}}, expected: "character 5: y is not in variables"},
	{text: "x", options: Options{Variables: []string{"x", "z"}}, expected: `variables lists "z", which is not in the formula`},
	{text: "x", options: Options{Variables: []string{"x", "x"}}, expected: "twice"},
	{text: "x", options: Options{Variables: []string{"x"}, Constants: map[string]float64{"x": 1}}, expected: "in both"},
	{text: "mu*x", options: Options{Constants: map[string]float64{"Mu": 1}}, expected: `did you mean "mu"?`},
	{text: "a*x", options: Options{Constants: map[string]float64{"a": math.NaN()}}, expected: "give a finite number"},

	{text: "x[1]", options: Options{Dim: maxDim + 1}, expected: "give a number from 1 to"},
	{text: "x[1e9]", expected: "exceeds the limit"},
	{text: "x[1e7] + y[1e7]", expected: "exceeds the limit"},
	{text: "sum(i in 1..1e15, x)", expected: "exceeds the limit"},
	{text: "sum(i in 1..n, j in 1..n, x[i]*x[j])", options: Options{Dim: 100_000}, expected: "exceeds the limit"},
	{text: strings.Repeat("(", maxNesting+1) + "x", expected: "nested deeper than the limit"},
	{text: strings.Repeat("-", 20_000) + "x", expected: "nesting"},
	{text: strings.Repeat("x+", maxLength/2) + "x", expected: "longer than the limit"},
}

func TestInvalidFormulas(t *testing.T) {
	for _, c := range invalidFormulas {
		if _, err := BuildScalar(c.text, c.options); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%.60s: got %v, expected %q", c.text, err, c.expected)
		}
	}
}

func TestErrorShowsPosition(t *testing.T) {
	_, err := BuildSystem([]string{"x", "x +\n\tα × y\n- 1"}, Options{})
	const expected = `equation 2, line 2, character 4: "×" has no meaning in a formula; write a product with *
     α × y
       ^`
	if err == nil || err.Error() != expected {
		t.Errorf("got\n%v\nexpected\n%s", err, expected)
	}
}

func TestLongText(t *testing.T) {
	const terms = 50_000
	m := mustScalar(t, strings.Repeat("x+", terms-1)+"x", Options{})
	if actual := m.NewEvaluator().Value(vector{1}); actual != terms {
		t.Errorf("got %v, expected %v", actual, terms)
	}
}

func TestUnusedVariablesAreNoted(t *testing.T) {
	m := mustScalar(t, "x[1] + x[3]", Options{Dim: 4})
	if expected := []string{"the formula does not use 2 of its 4 variables, the first being x[2]"}; !slices.Equal(m.Notes, expected) {
		t.Errorf("notes = %q", m.Notes)
	}
}

// FuzzFormula checks that no text panics, and that the two machines agree on whatever is accepted.
func FuzzFormula(f *testing.F) {
	for _, c := range invalidFormulas {
		if len(c.text) < 100 && !strings.Contains(c.expected, "limit") {
			f.Add(c.text, uint8(c.options.Dim))
		}
	}
	f.Add(rosenbrock, uint8(0))
	f.Add(chainedRosenbrock, uint8(5))
	f.Add("y ~ a*`x`^b/max(x, 1)", uint8(0))
	table := readTable(f, "x,y\n1,2\n3,4\n")
	f.Fuzz(func(t *testing.T, text string, dim uint8) {
		if m, err := BuildFit(text, table, "", Options{}); err == nil && m.Dim+m.Work < 1000 {
			checkNoAllocation(t, m)
		}
		m, err := BuildSystem([]string{text}, Options{Dim: int(dim)})
		if err != nil || m.Dim+m.Work > 1000 {
			return
		}
		x, single, block := slices.Repeat(vector{0.7}, m.Dim), make(vector, m.Dim), make(vector, m.Dim)
		newScalarMachine(m.programs.product()).sumOutputs(single, x, x)
		newBlockMachine(m.programs.product(), []vector{{0}}, 1).sumOutputs(block, x, x)
		if !floats.Same(single, block) {
			t.Errorf("%q: the machines give %v and %v", text, single, block)
		}
	})
}
