package problems_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/backend/builtin"
	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

func tryBuildLogistic(t *testing.T, text string, spec problems.Spec) (*problems.Problem, error) {
	t.Helper()
	loader := problems.Loader{Directory: t.TempDir()}
	spec.Kind, spec.Logistic = "logistic", "trial.v2.csv"
	if err := os.WriteFile(loader.ResolvePath(spec.Logistic), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return loader.Build(spec)
}

func buildLogistic(t *testing.T, text string, spec problems.Spec) *problems.Problem {
	t.Helper()
	p, err := tryBuildLogistic(t, text, spec)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func assertMinimum(t *testing.T, p *problems.Problem, method string, expected float64) record.Result {
	t.Helper()
	objective, err := p.Open()
	if err != nil {
		t.Fatal(err)
	}
	r := runSolver(t, p, objective, p.Start, builtin.Values{"method": method, "gtol": 1e-10}, nil)
	if !(math.Abs(r.FFinal-expected) <= 1e-9*expected) {
		t.Errorf("%s: f = %.12g (%s after %d steps), expected %.12g", method, r.FFinal, r.Outcome, r.Steps, expected)
	}
	return r
}

func hasNote(p *problems.Problem, part string) bool {
	return strings.Contains(strings.Join(p.Notes, "\n"), part)
}

func TestReferenceMinima(t *testing.T) {
	files := map[string][]string{"wdbc": {"wdbc.csv"}, "sonar": {"sonar.csv"}, "heart_scale": {"heart_scale.csv", "heart_scale"}}
	loader := problems.Loader{Directory: fixture.RequireSharedFile(t, "reference/logistic")}
	for _, row := range fixture.ReadSharedRows(t, "reference/logistic/optima.csv") {
		number := func(column string) float64 { return fixture.ParseNumbers(t, row[column])[0] }
		for _, file := range files[row["dataset"]] {
			t.Run(fmt.Sprint(file, " ", row["scaling"], " ", row["lambda"]), func(t *testing.T) {
				p, err := loader.Build(problems.Spec{Kind: "logistic", Logistic: file, L2: number("lambda"), Standardize: row["scaling"] != "raw"})
				if err != nil {
					t.Fatal(err)
				}
				x := assertMinimum(t, p, "newton", number("f_min")).X
				actual, expected := []float64{x[p.Dim-1], floats.Norm(x[:p.Dim-1], 2)}, []float64{number("intercept"), number("weight_norm")}
				if !floats.EqualApprox(actual, expected, 1e-6) {
					t.Errorf("intercept and ‖w‖ are %v, expected %v", actual, expected)
				}
				assertMinimum(t, p, "bfgs", number("f_min"))
				if number("hessian_condition") < 1e6 {
					assertMinimum(t, p, "lbfgs", number("f_min"))
					assertMinimum(t, p, "newton-cg", number("f_min"))
				}
			})
		}
	}
}

func TestDecimalCommas(t *testing.T) {
	p := buildLogistic(t, "dose;ok\n0,5;0\n1,5;1\n2,5;0\n3,5;1\n", problems.Spec{})
	if x := assertMinimum(t, p, "newton", 0.5868716338).X; !floats.EqualApprox(x, []float64{0.9081842626, -1.8163685251}, 1e-8) {
		t.Errorf("x = %v", x)
	}
	if p.Name != "trial.v2" || len(p.Notes) != 1 {
		t.Errorf("name %q, notes %q", p.Name, p.Notes)
	}
}

// formatTwoGroups has one positive row in four at x = 0, and three in four at x = 1.
func formatTwoGroups(no, yes string) string {
	return strings.NewReplacer("N", no, "Y", yes).Replace("x,y\n0,N\n0,N\n0,N\n0,Y\n1,N\n1,Y\n1,Y\n1,Y\n")
}

const twoGroupsMinimum = 0.5623351446

func TestLabelCodings(t *testing.T) {
	identity := buildLogistic(t, formatTwoGroups("0", "1"), problems.Spec{}).Identity
	for coding, mapping := range map[[2]string]string{
		{"0", "1"}:    "1 counts as +1 (4 of 8 rows) and 0 as -1",
		{"-1", "+1"}:  "1 counts as +1 (4 of 8 rows) and -1 as -1",
		{"1", "2"}:    "2 counts as +1 (4 of 8 rows) and 1 as -1",
		{"no", "yes"}: `"yes" counts as +1 (4 of 8 rows) and "no" as -1`,
	} {
		p := buildLogistic(t, formatTwoGroups(coding[0], coding[1]), problems.Spec{})
		assertMinimum(t, p, "lbfgs", twoGroupsMinimum)
		if !hasNote(p, mapping) || p.Identity != identity {
			t.Errorf("%v: notes %q, identity %s", coding, p.Notes, p.Identity)
		}
	}
}

func TestConstantColumn(t *testing.T) {
	text := strings.NewReplacer("x,", "batch,x,", "\n0,", "\n0.1,0,", "\n1,", "\n0.1,1,").Replace(formatTwoGroups("0", "1"))
	p := buildLogistic(t, text, problems.Spec{Standardize: true})
	for _, method := range []string{"newton", "lbfgs"} {
		if x := assertMinimum(t, p, method, twoGroupsMinimum).X; x[0] != 0 {
			t.Errorf("%s: x = %v", method, x)
		}
	}
	if !hasNote(p, `constant, and so of no use to the model: column "batch"`) {
		t.Errorf("notes %q", p.Notes)
	}
}

func TestSuspiciousFeatureNotes(t *testing.T) {
	const text = "Class,PatientID,smokes\n0,71,1\n1,12,0\n1,30,1\n"
	if p := buildLogistic(t, text, problems.Spec{}); !hasNote(p, `set label = "Class"`) || !hasNote(p, `"PatientID" is a feature`) {
		t.Errorf("notes %q", p.Notes)
	}
	if p := buildLogistic(t, text, problems.Spec{Columns: []string{"patientid", "class"}}); hasNote(p, "is a feature") {
		t.Errorf("notes %q", p.Notes)
	}
}

func TestRowCountersAreNotDefaultFeatures(t *testing.T) {
	const rowCount = 40
	for name, c := range map[string]struct {
		getValue  func(i int) int
		isCounter bool
	}{
		"from 0":           {func(i int) int { return i }, true},
		"from 1001":        {func(i int) int { return 1001 + i }, true},
		"descending":       {func(i int) int { return rowCount - i }, true},
		"shuffled":         {func(i int) int { return i * 7 % rowCount }, true},
		"filtered":         {func(i int) int { return i + i/3 }, true},
		"filtered heavily": {func(i int) int { return 9*i + i*i%7 }, false},
		"age":              {func(i int) int { return 20 + i*7%31 }, false},
		"income":           {func(i int) int { return i * 7919 % 10007 }, false},
		"dose":             {func(i int) int { return 5 * i }, false},
	} {
		text := "x,any,y\n"
		for i := range rowCount {
			text += fmt.Sprintf("%d,%d,%d\n", i%3, c.getValue(i), i%2)
		}
		p := buildLogistic(t, text, problems.Spec{})
		if (p.Dim == 2) != c.isCounter || hasNote(p, `column "any" numbers the rows`) != c.isCounter {
			t.Errorf("%s: variables %q, notes %q", name, p.Variables(), p.Notes)
		}
		if hasNote(p, "only identifies the rows") != (name == "dose" || name == "filtered heavily") {
			t.Errorf("%s: notes %q", name, p.Notes)
		}
		if p := buildLogistic(t, text, problems.Spec{Columns: []string{"x", "any"}}); p.Dim != 3 {
			t.Errorf("%s: a listed column was removed", name)
		}
	}
	for header, expected := range map[string]string{
		"No|5 4 3 2 1":           "numbers the rows",
		"X|1 2 3 5 6 7 8 9":      "numbers the rows",
		"Unnamed: 0.1|0 1 2 0 1": "numbers the rows",
		"X|97 3 41 120 66":       "is a feature; if",
		"X|0.5 3 41 120 66":      "",
	} {
		name, values, _ := strings.Cut(header, "|")
		text := name + ",a,y\n"
		for i, value := range strings.Fields(values) {
			text += fmt.Sprintf("%s,%d,%d\n", value, i%3, i%2)
		}
		if p := buildLogistic(t, text, problems.Spec{L2: 1}); hasNote(p, fmt.Sprintf("column %q %s", name, expected)) != (expected != "") {
			t.Errorf("%s: notes %q", header, p.Notes)
		}
	}
	if p := buildLogistic(t, "dose,y\n1,0\n2,1\n3,0\n4,1\n", problems.Spec{}); p.Dim != 2 || !hasNote(p, "only feature") {
		t.Errorf("variables %q, notes %q", p.Variables(), p.Notes)
	}
}

func TestSeparationNotes(t *testing.T) {
	wdbc, err := os.ReadFile(filepath.Join(fixture.GetRootDirectory(), "grids", "wdbc.csv"))
	if err != nil {
		t.Fatal(err)
	}
	// The breast cancer data's documentation says that its 30 features separate it.
	for text, expected := range map[string]string{
		string(wdbc):                        "separable, so with l2 = 0",
		"a,b,y\n0,1,0\n1,0,1\n3,4,0\n4,3,1": "separable, so with l2 = 0",
		"a,y\n0,0\n0,1\n1,1\n":              `by column "a" alone`,
		"0 1:1\n1 1:1\n0\n1 1:-1 7:2\n1":    "by column 7 alone",
	} {
		for _, spec := range []problems.Spec{{}, {Standardize: true}, {L2: 1e-4}} {
			if p := buildLogistic(t, text, spec); hasNote(p, expected) != (spec.L2 == 0) {
				t.Errorf("%.20q, %+v: notes %q", text, spec, p.Notes)
			}
		}
	}
}

func TestLogisticIdentity(t *testing.T) {
	const text = "a,b,y\n1,0,0\n3,4.5,1\n"
	identity := buildLogistic(t, text, problems.Spec{}).Identity
	reworded := problems.Spec{Label: "Ok", Columns: []string{"U", "v"}}
	if buildLogistic(t, "Title\r\nok;v;note;u\r\nno;-0;x;1\r\nyes;4,50;;3\r\n", reworded).Identity != identity {
		t.Error("the identity depends on the formatting")
	}
	seen := map[string]bool{identity: true}
	for i, p := range []*problems.Problem{
		buildLogistic(t, "a,b,y\n1,0,1\n3,4.5,0\n", problems.Spec{}),
		buildLogistic(t, "a,b,y\n1,0,0\n3,4.500000000000001,1\n", problems.Spec{}),
		buildLogistic(t, text, problems.Spec{L2: 1e-300}),
		buildLogistic(t, text, problems.Spec{Standardize: true}),
		buildLogistic(t, text, problems.Spec{Columns: []string{"b", "a"}}),
	} {
		if seen[p.Identity] {
			t.Errorf("change %d kept the identity", i)
		}
		seen[p.Identity] = true
	}
}

func TestDataIsLoadedOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data.csv")
	if err := os.WriteFile(path, []byte(formatTwoGroups("0", "1")), 0o644); err != nil {
		t.Fatal(err)
	}
	var loader problems.Loader
	for _, l2 := range []float64{0, 1} {
		if _, err := loader.Build(problems.Spec{Kind: "logistic", Logistic: path, L2: l2}); err != nil {
			t.Fatal(err)
		}
		os.Remove(path)
	}
}

func TestLogisticErrors(t *testing.T) {
	good := formatTwoGroups("0", "1")
	for _, c := range []struct {
		text     string
		spec     problems.Spec
		expected string
	}{
		{formatTwoGroups("1", "1"), problems.Spec{}, "has 1: 1"},
		{good + "1,2\n", problems.Spec{}, "has 3: 0, 1, 2"},
		{good + ",1\n", problems.Spec{}, `line 10, column 1 ("x")`},
		{"id,x,y\na,1,0\nb,2,1\n", problems.Spec{}, "columns = [...]"},
		{"y\n0\n1\n", problems.Spec{}, "no feature"},
		{good, problems.Spec{L2: -1}, "at least 0"},
		{good, problems.Spec{L2: math.NaN()}, "at least 0"},
		{good, problems.Spec{Label: "outcome"}, "choose from x, y"},
		{good, problems.Spec{Columns: []string{"x", "X"}}, "twice"},
		{good, problems.Spec{Columns: []string{"y"}}, "is the label"},
		{good, problems.Spec{Columns: []string{}}, "empty"},
		{"0 1:1\n1 1:2\n", problems.Spec{Label: "y"}, "LIBSVM"},
	} {
		if _, err := tryBuildLogistic(t, c.text, c.spec); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%q: error %v, expected one with %q", c.text, err, c.expected)
		}
	}
}
