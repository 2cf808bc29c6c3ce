package experiment

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"
)

func reserveCells(t *testing.T, s Sweep) *PendingCells {
	t.Helper()
	plan, err := s.BuildPlan(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	pending, err := ReserveSweep(t.Context(), s, plan)
	var saved bytes.Buffer
	if err == nil {
		err = pending.Save(&saved)
	}
	pending, loadErr := LoadPendingCells(&saved)
	if err := errors.Join(err, loadErr); err != nil {
		t.Fatal(err)
	}
	return pending
}

func TestShardsExecuteOnlyPendingCells(t *testing.T) {
	db := sweepIntoNewDB(t, Sweep{Grid: mergeGrid, Set: []string{"name=earlier", "rho=0.3"}})
	pending := reserveCells(t, Sweep{Grid: mergeGrid, DB: db})
	assertEqual(t, pending.CountRuns(), "48")
	var files []string
	for _, i := range pending.ListShards(2) {
		files = append(files, sweepIntoNewDB(t, Sweep{Grid: mergeGrid, Shard: Shard{i, 2}, Only: pending}))
	}
	assertEqual(t, mustMerge(t, Merge{DB: db, Files: files}), "24 0 0 0|24 0 0 0")
	assertEqual(t, formatCoverage(t, db), "finished {96 [] []}")
	assertEqual(t, reserveCells(t, Sweep{Grid: mergeGrid, DB: db}).ListShards(2), "[]")

	if _, err := Run(t.Context(), Sweep{Grid: mergeGrid, Set: []string{"rho=[0.3, 0.6]"}, DB: newDB(t), Only: pending}); err == nil {
		t.Error("another grid ran under the remainder")
	}
}

func TestReserveInvalidatesOnlyChangedProblems(t *testing.T) {
	exact := func(x []float64) float64 { return x[0]*x[0] + 10*x[1]*x[1] }
	noisy := func(x []float64) float64 { return exact(x) + rand.Float64() - 0.5 }
	alwaysNoisy := Sweep{Functions: newQuadraticFunctions(noisy), Version: "1"}
	alwaysNoisy.DB = sweepIntoNewDB(t, alwaysNoisy)
	assertEqual(t, reserveCells(t, alwaysNoisy).CountRuns(), "0")
	for name, c := range map[string]struct {
		value   func([]float64) float64
		missing string
	}{
		"same":           {exact, "0"},
		"other rounding": {func(x []float64) float64 { return exact(x) * (1 + 1e-15) }, "0"},
		"became noisy":   {noisy, "1"},
		"cannot run":     {func([]float64) float64 { panic("no GPU") }, "1"},
		"changed":        {func(x []float64) float64 { return exact(x) + 0.01 }, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			db := sweepIntoNewDB(t, Sweep{Functions: newQuadraticFunctions(exact), Version: "1"})
			assertEqual(t, reserveCells(t, Sweep{Functions: newQuadraticFunctions(c.value), Version: "1", DB: db}).CountRuns(), c.missing)
		})
	}
}
