package experiment

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

// newChild returns the child of all runs of a sweep.
func newChild(t *testing.T, parent Sweep, overrides ...string) Sweep {
	t.Helper()
	summary := mustRun(t, parent)
	child := Sweep{DB: parent.DB, Set: overrides, Parent: &Parent{Sweep: summary.Sweep}}
	for cell := range summary.Runs {
		child.Parent.RunIDs = append(child.Parent.RunIDs, cell+1)
	}
	return child
}

func queryChildren(t *testing.T, db, columns string) string {
	return queryRows(t, db, "SELECT parent_run_id, "+columns+" FROM sweep_runs JOIN runs USING (run_id) WHERE sweep_id = 2 ORDER BY 1, run_id")
}

func TestChildAppliesOverridesToEachParent(t *testing.T) {
	const grid = "problem = { builtin = 'quadratic', condition = 10 }\nsearch = 'armijo'\nrho = [0.3, 0.5]\ngtol = 1e-3\n"
	for overrides, c := range map[string]struct{ columns, expected string }{
		"c1=0.1":                             {"rho, c1", "1 0.3 0.1|2 0.5 0.1"},
		"c1=[0.1,0.2]":                       {"rho, c1", "1 0.3 0.1|1 0.3 0.2|2 0.5 0.1|2 0.5 0.2"},
		"rho=0.5":                            {"run_id", "1 2"},
		"search=wolfe c2=0.5":                {"rho, c2", "1 0.3 0.5|2 0.5 0.5"},
		"method=cg":                          {"search, memory", "1 armijo <nil>|2 armijo <nil>"},
		"gtol=auto":                          {"gtol", "1 <nil>|2 <nil>"},
		"problem.condition=50":               {"rho, condition", "1 0.3 50|2 0.5 50"},
		"problem=beale initial_points=[1,2]": {"problem, initial_point", "1 beale [1,2]|2 beale [1,2]"},
	} {
		t.Run(overrides, func(t *testing.T) {
			child := newChild(t, Sweep{DB: newDB(t), Grid: grid}, strings.Fields(overrides)...)
			mustRun(t, child)
			assertEqual(t, queryChildren(t, child.DB, c.columns), c.expected)
			assertEqual(t, mustRun(t, child).Made, "0")
			assertEqual(t, queryRows(t, child.DB, "SELECT parent_sweep_id, status FROM sweeps"), "<nil> finished|1 finished")
		})
	}
}

func TestChildMatchesTheGridWithTheSameOverrides(t *testing.T) {
	parent := Sweep{DB: newDB(t), Grid: "problem = ['rosenbrock', 'beale']\nmethod = 'steepest'\nmax_steps = [5, 10]"}
	child := newChild(t, parent, "method=cg")
	assertEqual(t, mustRun(t, child).Made, "4")
	parent.Set = child.Set
	assertEqual(t, mustRun(t, parent).Stored, "4")

	db := openReader(t, parent.DB)
	defer db.Close()
	loader := NewJobLoader(db, false)
	defer loader.Close()
	for _, runID := range child.Parent.RunIDs {
		jobs, err := loader.DeriveJobs(t.Context(), child.Parent.Sweep, runID, child.Set)
		if err != nil || len(jobs) != 1 {
			t.Fatalf("run %d has %d jobs (%v)", runID, len(jobs), err)
		}
		childID, _, _ := db.FindLatestRun(t.Context(), jobs[0].RunSpec)
		assertEqual(t, queryRows(t, parent.DB, fmt.Sprint("SELECT run_id FROM sweep_runs WHERE parent_run_id = ", runID)), fmt.Sprint(childID))
	}
}

func TestInvalidChildIsRejected(t *testing.T) {
	parent := Sweep{DB: newDB(t), Grid: "problem = 'rosenbrock'\nsearch = 'wolfe'"}
	for override, expected := range map[string]string{
		"c1=0.95": "no run is left", "roh=0.3": `did you mean "rho"`, "rho=2": "must be a number above 0",
		"problem.l2=1": "has the key l2", "problem=wood": "initial_points=standard", "method=newton x": "cannot be",
	} {
		if _, err := Run(t.Context(), newChild(t, parent, override)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", override, err, expected)
		}
	}
	assertEqual(t, queryRows(t, parent.DB, "SELECT count(*) FROM sweeps"), "1")
}

func TestChildOfScriptKeepsItsArgumentsUnderAnotherMethod(t *testing.T) {
	python, directory := fixture.RequirePythonModules(t, "scipy"), t.TempDir()
	if testing.Short() {
		t.Skip("starts SciPy several times")
	}
	script := "from scipy.optimize import minimize, rosen\nminimize(rosen, [-1.2, 1], method='CG', options={'maxiter': 3})\n"
	if err := os.WriteFile(filepath.Join(directory, "fit.py"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	parent := Sweep{DB: newDB(t), Workers: 1, GridFile: filepath.Join(directory, "g.toml"), Grid: fmt.Sprintf("problem = { script = [%q, 'fit.py'] }", python)}
	child := newChild(t, parent, "method=lbfgs")
	child.Workers, child.Parent.RunPrograms = 1, true
	mustRun(t, child)
	assertEqual(t, queryChildren(t, child.DB, "method, max_steps, gradient"), "1 lbfgs 3 forward")
}
