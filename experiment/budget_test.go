package experiment

import (
	"fmt"
	"testing"
	"time"
)

func TestBudgetParsesCountsAndDurations(t *testing.T) {
	for text, expected := range map[string]Budget{
		"5000": {Evaluations: 5000}, "1e6": {Evaluations: 1e6}, "2m": {Duration: 2 * time.Minute},
		"0": {}, "-5": {}, "1.5": {}, "-2m": {}, "0s": {}, "NaN": {}, "Inf": {}, "2 minutes": {}, "": {},
	} {
		var budget Budget
		if err := budget.Set(text); budget != expected || (err != nil) != (expected == Budget{}) {
			t.Errorf("%q: got %+v (%v), expected %+v", text, budget, err, expected)
		}
	}
}

func TestBudgetedCommandsAddUpToTheWholeSweep(t *testing.T) {
	reference := Sweep{DB: newDB(t), Grid: quadraticGrid, Functions: newQuadraticFunctions(evaluateQuadratic), Workers: 1}
	runCount := mustRun(t, reference).Runs
	budgeted := reference
	budgeted.DB, budgeted.Budget = newDB(t), Budget{Evaluations: 1000}
	summary := mustRun(t, budgeted)
	assertEqual(t, summary.Sweep.Status, "partial")
	assertEqual(t, queryRows(t, budgeted.DB, `SELECT sum(f_evals + g_evals) >= 1000, sum(f_evals + g_evals) - max(f_evals + g_evals) < 1000,
		count(DISTINCT initial_point) = min(count(*), 4), count(DISTINCT method) FROM runs`), "1 1 1 2")
	budgeted.Budget = Budget{Duration: time.Nanosecond} // each command still finishes a run
	if summary = mustRun(t, budgeted); summary.Made == 0 || summary.Stored+summary.Made == runCount {
		t.Fatalf("after a second budget: %+v", summary)
	}
	budgeted.Budget = Budget{Duration: time.Hour}
	summary = mustRun(t, budgeted)
	assertEqual(t, summary.Sweep.Status, "finished")
	assertEqual(t, dumpRecord(t, budgeted.DB), dumpRecord(t, reference.DB))
}

func TestDryRunEstimatesCostFromStoredRuns(t *testing.T) {
	s := Sweep{DB: newDB(t), Grid: "problem = 'rosenbrock'\nrho = [0.3, 0.5]"}
	mustRun(t, s)
	s.Set = []string{"problem=[rosenbrock, beale]", "rho=[0.3, 0.4, 0.6]"}
	preview, err := DryRun(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	assertEqual(t, fmt.Sprint(preview.PendingCount, preview.Cost.RunCount, preview.Cost.SampleSize, preview.Cost.Evaluations),
		"5 2 2 "+queryRows(t, s.DB, "SELECT sum(f_evals + g_evals) FROM runs"))
}

func TestEvaluationBudgetStoresTheSameRunsForAnyWorkerCount(t *testing.T) {
	var dumps []string
	for _, workerCount := range []int{1, 16} {
		s := Sweep{DB: newDB(t), Grid: quadraticGrid, Workers: workerCount, Budget: Budget{Evaluations: 500}}
		s.Functions = newQuadraticFunctions(evaluateQuadratic)
		mustRun(t, s)
		assertEqual(t, mustRun(t, s).Sweep.Status, "partial")
		dumps = append(dumps, dumpRecord(t, s.DB))
	}
	assertEqual(t, dumps[1], dumps[0])
}
