package formula

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/problems/dataset"
)

func readTable(t testing.TB, csv string) *dataset.Table {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data.csv")
	if err := os.WriteFile(path, []byte(csv), 0o600); err != nil {
		t.Fatal(err)
	}
	table, err := dataset.ReadTable(path)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func mustFit(t testing.TB, text, csv, response string, options Options) *Model {
	t.Helper()
	m, err := BuildFit(text, readTable(t, csv), response, options)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// formatDecayTable tabulates y = 2·exp(−x) from x = 0.
func formatDecayTable(rows int) string {
	var csv strings.Builder
	csv.WriteString("x,y\n")
	for i := range rows {
		x := float64(i) / float64(rows)
		fmt.Fprintf(&csv, "%v,%v\n", x, 2*math.Exp(-x))
	}
	return csv.String()
}

func TestFitReadsNames(t *testing.T) {
	const plain = "x,y\n1,3\n2,4\n"
	for _, c := range []struct {
		text, csv, response string
		options             Options
	}{
		{text: "b*x", csv: plain},
		{text: "y = b*x", csv: plain, response: "Y"},
		{text: "y ~ b*x", csv: "y,x\n3,1\n4,2\n"},
		{text: "b*x", csv: "y,note,x\n3,fine,1\n4,odd,2\n", response: "y"},
		{text: "b*x", csv: "X,Y\n1,3\n2,4\n"},
		{text: "X*x", csv: plain, options: Options{Variables: []string{"X"}}},
		{text: "b*x*X", csv: plain, options: Options{Constants: map[string]float64{"X": 1}}},
		{text: "`a~b` = b*`time (s)`", csv: "a~b,time (s)\n3,1\n4,2\n"},
		{text: "b*'Sepal.Length'", csv: "sepal.length,y\n1,3\n2,4\n"},
		{text: "b*matches", csv: "matches,y\n1,3\n2,4\n"},
		{text: "sqrt(y) ~ b*x", csv: "x,y\n1,9\n2,16\n"},
		{text: "y/x = b*x", csv: "x,y\n1,3\n2,8\n"},
		{text: "sum(k in 1..1, b[k]*x^k)", csv: plain},
		{text: "b*x*e^(x-x)", csv: plain},
		{text: "n*x", csv: plain},
	} {
		m, r := mustFit(t, c.text, c.csv, c.response, c.options), make(vector, 2)
		if m.Dim != 1 || m.ResidualCount != 2 {
			t.Errorf("%s has %d variables and %d residuals, expected 1 and 2", c.text, m.Dim, m.ResidualCount)
		} else if m.NewEvaluator().Residuals(r, vector{5}); !slices.Equal(r, vector{2, 6}) {
			t.Errorf("%s on %q has residuals %v, expected [2 6]", c.text, c.csv, r)
		}
	}
}

func TestFitRejectsAmbiguousNames(t *testing.T) {
	const plain = "x,y\n1,3\n2,4\n"
	for _, c := range []struct {
		text, csv, response string
		options             Options
		expected            string
	}{
		{text: "b*x", csv: "y,x\n3,1\n4,2\n", expected: "character 3: x is the response"},
		{text: "Y*x", csv: plain, expected: "Y is the response"},
		{text: "y = b*y + x", csv: plain, expected: "needs a column that the model does not use"},
		{text: "z = b*x", csv: plain, expected: `no column "z"`},
		{text: "y = b*x", csv: plain, response: "x", expected: `does not use the response "x"`},
		{text: "b*x", csv: plain, response: "z", expected: "response: "},
		{text: "b*t", csv: plain, expected: "none of the model's names (b, t) is a column"},
		{text: "sin(x/X)", csv: plain, expected: `X and x both match the column "x"`},
		{text: "b*time + x", csv: "time (s),x,y\n1,2,3\n", expected: "write `time (s)`"},
		{text: "b*time_s + x", csv: "time (s),x,y\n1,2,3\n", expected: "write `time (s)`"},
		{text: "b*`time (h)`", csv: "time (s),y\n1,3\n", expected: `did you mean "time (s)"?`},
		{text: "e*x/(k + x)", csv: plain, expected: "e could be a variable"},
		{text: "e^(k*x)", csv: "x,e,y\n1,2,3\n", expected: "e could be a column"},
		{text: "b*x[1]", csv: plain, expected: "x is a column, so it takes no index"},
		{text: "2*x", csv: plain, expected: "uses no variable"},
		{text: "b*x", csv: plain, options: Options{Variables: []string{"x"}}, expected: "variables lists the parameters"},
		{text: "b*x", csv: plain, options: Options{Constants: map[string]float64{"x": 1}}, expected: "both a column and a constant"},
		{text: "b*x", csv: "x,y\n1,3\nmany,4\n", expected: "many"},
	} {
		if _, err := BuildFit(c.text, readTable(t, c.csv), c.response, c.options); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%s on %q: got %v, expected %q", c.text, c.csv, err, c.expected)
		}
	}
}

func TestFitNotesListVariablesAndColumns(t *testing.T) {
	m := mustFit(t, "b*x + c*tme", "X,time,y\n1,2,3\n2,3,4\n", "", Options{})
	expected := []string{`fitting b, c, tme to 2 rows of "y" against "X"`,
		`tme is fitted as a variable, and the column "time" is unused; if you meant the column, correct the name`,
		"2 rows cannot determine 3 variables, so many fits are equally good"}
	if !slices.Equal(m.Notes, expected) {
		t.Errorf("notes = %q", m.Notes)
	}
}

func TestMisspelledColumnNote(t *testing.T) {
	for text, expected := range map[string]bool{"tiem*x": true, "Times*x": true, "tame*x": true, "team*x": false, "b*x": false, "tme*time": false} {
		notes := mustFit(t, text, "x,z,time,y\n1,2,3,4\n", "", Options{}).Notes
		if actual := strings.Contains(strings.Join(notes, ""), "is unused"); actual != expected {
			t.Errorf("%s: notes %q", text, notes)
		}
	}
}

func TestRowOutsideDomainIsError(t *testing.T) {
	for _, c := range []struct {
		cell           string
		invalid, valid []string
	}{
		{"-0.01", []string{"k*sqrt(x)", "sqrt(k*x)", "a*x^b", "a + b*log(x)", "1/(1 + (x/a)^b)", "log(y*x) = a*x"}, []string{"a*log(x - b)", "a*x^2", "sqrt(a + b*x)"}},
		{"0", []string{"a + b/x", "a*log(b*x)", "a*sin(x)/x"}, []string{"a*exp(-b/x)", "exp(b*log(x))", "a*x^b", "a/(x + b)"}},
		{"2.1", nil, []string{"sqrt(3.1 - (x - c)^2)", "a*acos((x - c)/1.8)"}},
		{"-3e9", nil, []string{"a*log(x - b)", "a*exp(-b*x)", "asin(a*x)", "a*(1 - x/b)^c", "log(a + x) + log(b - x) + sqrt(c)"}},
	} {
		table := readTable(t, "x,y\n0.5,1\n\n"+c.cell+",2\n2,3\n4,4\n")
		for _, text := range slices.Concat(c.invalid, c.valid) {
			_, err := BuildFit(text, table, "", Options{})
			if (err != nil) != slices.Contains(c.invalid, text) || err != nil && !strings.Contains(err.Error(), "data.csv: line 4 (") {
				t.Errorf("%s with x = %s: got %v", text, c.cell, err)
			}
		}
	}
}

func TestAllRowsOutsideDomainGetNote(t *testing.T) {
	if notes := mustFit(t, "a*log(x)", "x,y\n-1,1\n-2,2\n", "", Options{}).Notes; !strings.Contains(notes[len(notes)-1], "line 2 (x = -1, y = 1) and all other rows") {
		t.Errorf("notes %q", notes)
	}
}

func TestFitAcrossBlocks(t *testing.T) {
	for _, rows := range []int{1, 5, 256, 257, 700} {
		// The first row has x = 0, where x^c must still have a slope in c.
		m := mustFit(t, "a*exp(-b*x) - x^c/sqrt(a) + (b - x)^2 - a*x", formatDecayTable(rows), "", Options{})
		var expected float64
		for i := range rows {
			x := float64(i) / float64(rows)
			expected += math.Pow(4*math.Exp(-x/2)-math.Pow(x, 1.5)/2+(0.5-x)*(0.5-x)-4*x-2*math.Exp(-x), 2)
		}
		if actual := m.NewEvaluator().Value(vector{4, 0.5, 1.5}); !areClose(vector{actual}, vector{expected}, 1e-13) {
			t.Errorf("%d rows: got %v, expected %v", rows, actual, expected)
		}
		checkDerivatives(t, fmt.Sprint(rows, " rows"), m, vector{4, 0.5, 1.5})
	}
}

func TestFitHasDerivativesAtZeroDose(t *testing.T) {
	for _, text := range []string{"1/(1 + (a/x)^b)", "x^b/(a^b + x^b)", "1 - exp(-(x/a)^b)", "a*exp(-b/x)", "b*sqrt(a*x)"} {
		checkDerivatives(t, text, mustFit(t, text, formatDecayTable(3), "", Options{}), vector{0.6, 0.8})
	}
}
