package problems_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/backend/builtin"
	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

var (
	builtinRosenbrock = problems.Spec{Kind: "builtin", Builtin: "rosenbrock"}
	formulaRosenbrock = problems.Spec{Kind: "formula", Formula: "100*(y-x^2)^2 + (1-x)^2"}
)

func openSpec(t testing.TB, spec problems.Spec) (*problems.Problem, *problems.Objective) {
	t.Helper()
	p, err := new(problems.Loader).Build(spec)
	if err != nil {
		t.Fatal(err)
	}
	o, err := p.Open()
	if err != nil {
		t.Fatal(err)
	}
	return p, o
}

var builtinSolver = builtin.NewSolver()

func runSolver(t testing.TB, p *problems.Problem, o *problems.Objective, start []float64, values builtin.Values, sink record.StepSink) record.Result {
	spec := record.RunSpec{Start: &record.Start{Point: start, Problem: &record.Problem{}}, Setting: builtinSolver.NewSetting(values)}
	return builtinSolver.RunSolver(t.Context(), spec, p, o, sink)
}

// listBacktrackingSettings is steepest descent on Rosenbrock's function, where trials are most of the cost.
func listBacktrackingSettings(steps float64) (configs []builtin.Values, starts [][]float64) {
	for _, c1 := range []float64{1e-4, 1e-3, 1e-2, 0.1} {
		for _, rho := range []float64{0.3, 0.5, 0.8} {
			configs = append(configs, builtin.Values{"method": "steepest", "search": "armijo", "alpha_init": 1.0, "c1": c1, "rho": rho, "max_steps": steps})
		}
	}
	return configs, [][]float64{{-1.2, 1}, {-1.5, 2}, {0, 0}, {2, -1}, {-0.7, -1.6}, {1.7, 1.9}, {0.4, -0.9}, {-1.9, 0.3}}
}

type verdictLog []record.Verdict

func (v *verdictLog) RecordStep(s *record.Step) {
	for _, trial := range s.Trials {
		*v = append(*v, trial.Verdict)
	}
}

func TestRosenbrockFormulaGivesTheBuiltinVerdicts(t *testing.T) {
	builtinProblem, builtinObjective := openSpec(t, builtinRosenbrock)
	formula, formulaObjective := openSpec(t, formulaRosenbrock)
	configs, starts := listBacktrackingSettings(20)
	for _, c := range configs {
		for _, start := range starts {
			var actual, expected verdictLog
			runSolver(t, builtinProblem, builtinObjective, start, c, &expected)
			runSolver(t, formula, formulaObjective, start, c, &actual)
			if len(expected) < 20 || !slices.Equal(actual, expected) {
				t.Errorf("from %v with %v: verdicts %v, expected %v", start, c, actual, expected)
			}
		}
	}
}

func TestNISTRegressions(t *testing.T) {
	sets := fixture.ReadSharedRows(t, "reference/nist/index.csv")
	if len(sets) != 27 {
		t.Fatalf("found %d data sets, expected 27", len(sets))
	}
	missed := map[string][]string{}
	for _, set := range sets {
		data := fixture.RequireSharedFile(t, "reference/nist/"+set["name"]+".csv")
		p, o := openSpec(t, problems.Spec{Kind: "fit", Fit: set["model"], Data: data, Response: "y"})
		certified := fixture.ParseNumbers(t, set["certified_rss"])[0]
		tolerance := 1e-6 * certified
		if set["name"] == "Lanczos1" {
			tolerance = 1e-20 // the fit is exact but for rounding
		}
		for _, key := range []string{"start1", "start2"} {
			start, expected := fixture.ParseNumbers(t, set[key]), fixture.ParseNumbers(t, set["rss_at_"+key])[0]
			if actual := o.Value(start); !(math.Abs(actual-expected) <= 1e-11*expected) {
				t.Errorf("%s: RSS at %s = %v, expected %v", set["name"], key, actual, expected)
			}
			reaches := func(method string) bool {
				result := runSolver(t, p, o, start, builtin.Values{"method": method, "search": "wolfe", "gtol": 0.0}, nil)
				return math.Abs(result.FFinal-certified) <= tolerance
			}
			if !reaches("gauss-newton") && !reaches("bfgs") {
				missed[key] = append(missed[key], set["name"])
			}
		}
	}
	if len(missed["start2"]) > 0 || len(missed["start1"]) > 27-23 {
		t.Errorf("missed the certified RSS on %v from the near start, and on %v from the far one", missed["start2"], missed["start1"])
	}
}

func TestEquationsAreSolved(t *testing.T) {
	p, o := openSpec(t, problems.Spec{Kind: "equations", Equations: []string{"x^2 + y^2 = 2*r^2", "x = y"}, Constants: map[string]float64{"r": 3}})
	result := runSolver(t, p, o, []float64{1, 2}, builtin.Values{"method": "newton", "search": "armijo"}, nil)
	if result.Outcome != record.Converged || math.Hypot(result.X[0]-3, result.X[1]-3) > 1e-6 {
		t.Errorf("%s at %v, expected the root (3, 3)", result.Outcome, result.X)
	}
	if !p.IsRootFinding || p.ResidualCount != 2 || *p.Minimum != 0 || p.Name != "x^2 + y^2 = 2*r^2; x = y" {
		t.Errorf("problem = %+v", p)
	}
}

func newFitSpec(t *testing.T, model, csv string) problems.Spec {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data.csv")
	if err := os.WriteFile(path, []byte(csv), 0o600); err != nil {
		t.Fatal(err)
	}
	return problems.Spec{Kind: "fit", Fit: model, Data: path}
}

func TestFormulaIdentity(t *testing.T) {
	type spec = problems.Spec
	const sum = "sum(i in 1..n, x[i])"
	otherResponse := newFitSpec(t, "b*x", "x,z,y\n1,5,2\n")
	otherResponse.Response = "z"
	groups := [][]spec{ // equal within a group, and distinct between them
		{{Kind: "formula", Formula: "x-2*y"}, {Kind: "formula", Formula: " x - 2*y\n", Variables: []string{"x", "y"}, Name: "line"}},
		{{Kind: "formula", Formula: "x-2*y", Variables: []string{"y", "x"}}},
		{{Kind: "formula", Formula: "x-3*y"}},
		{{Kind: "formula", Formula: "x-2*y", Constants: map[string]float64{"y": 1}}},
		{{Kind: "formula", Formula: "x-2*y", Constants: map[string]float64{"y": math.Nextafter(1, 2)}}},
		{{Kind: "equations", Equations: []string{"x-2*y"}}},
		{{Kind: "equations", Equations: []string{"x", "-2*y"}}},
		{{Kind: "formula", Formula: sum, Dim: 2}},
		{{Kind: "formula", Formula: sum, Dim: 3}},
		{newFitSpec(t, "b*x", "x,y\n1,2\n"), newFitSpec(t, "b*x", "z,X,Y\n7,1.0,2\n")},
		{newFitSpec(t, "b*x", "b,y\n1,2\n")},
		{newFitSpec(t, "b*x", "x,y\n1,3\n")},
		{otherResponse},
	}
	groupOf := map[string]int{}
	for i, group := range groups {
		for k, s := range group {
			p, _ := openSpec(t, s)
			if j, seen := groupOf[p.Identity]; seen != (k > 0) || seen && j != i {
				t.Errorf("%+v: identity seen before: %t, in group %d", s, seen, j)
			}
			groupOf[p.Identity] = i
		}
	}
}

func TestLongFormulasKeepDistinctNames(t *testing.T) {
	long := strings.Repeat("x +\n", 100)
	a, _ := openSpec(t, problems.Spec{Kind: "formula", Formula: long + "1"})
	b, _ := openSpec(t, problems.Spec{Kind: "formula", Formula: long + "2"})
	if a.Name == b.Name || len(a.Name) > 80 || !strings.HasPrefix(a.Name, "x + x + ") {
		t.Errorf("names %q and %q", a.Name, b.Name)
	}
}

func TestFitIsExpensiveOnlyWithManyRows(t *testing.T) {
	for rows, expected := range map[int]bool{10: false, 10_000: true} {
		p, _ := openSpec(t, newFitSpec(t, "a*exp(b*x)", "x,y\n"+strings.Repeat("1,2\n", rows)))
		if p.Expensive != expected || p.ResidualCount != rows || !slices.Equal(p.Start, []float64{1, 1}) {
			t.Errorf("%d rows: %+v", rows, p)
		}
	}
}
