package experiment

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/record"
)

func TestOnlyMissingRunsAreExecuted(t *testing.T) {
	s := Sweep{DB: newDB(t), Grid: "problem = 'rosenbrock'\nrho = [0.3, 0.5]\nrecord = 'runs'"}
	assertSweep := func(expected string, overrides ...string) {
		t.Helper()
		s.Set = overrides
		preview, err := DryRun(t.Context(), s)
		actual := mustRun(t, s)
		if err != nil || preview.StoredCount != actual.Stored && !s.Rerun {
			t.Errorf("the dry run found %d stored (%v), and the run %d", preview.StoredCount, err, actual.Stored)
		}
		assertEqual(t, fmt.Sprintf("sweep %d: %d stored, %d made", actual.Sweep.ID, actual.Stored, actual.Made), expected)
	}
	assertSweep("sweep 1: 0 stored, 2 made")
	assertSweep("sweep 1: 2 stored, 0 made")
	assertSweep("sweep 2: 2 stored, 1 made", "rho=[0.3, 0.4, 0.5]")
	assertEqual(t, queryRows(t, s.DB, "SELECT (SELECT count(*) FROM steps), (SELECT count(*) FROM trials)"), "0 0")
	assertSweep("sweep 1: 0 stored, 2 made", "record=steps")
	assertEqual(t, queryRows(t, s.DB, "SELECT (SELECT count(DISTINCT run_id) FROM steps), (SELECT count(*) FROM trials)"), "2 0")
	assertSweep("sweep 1: 0 stored, 2 made", "record=trials")
	assertSweep("sweep 1: 2 stored, 0 made")
	s.Rerun = true
	assertSweep("sweep 1: 0 stored, 2 made", "record=trials")
	assertEqual(t, queryRows(t, s.DB, "SELECT sweep_id, rho, record FROM sweep_runs JOIN runs USING (run_id) ORDER BY 1, 2"),
		"1 0.3 trials|1 0.5 trials|2 0.3 runs|2 0.4 runs|2 0.5 runs")
	assertEqual(t, queryRows(t, s.DB, "SELECT runs, status FROM sweeps"), "2 finished|3 finished")
}

func TestRerunPreservesStoredDepth(t *testing.T) {
	s := Sweep{DB: newDB(t), Grid: "problem = 'rosenbrock'\nrho = [0.3, 0.4, 0.5]\nrecord = 'runs'"}
	for _, s.Set = range [][]string{{"rho=0.3", "record=trials"}, {"rho=0.4", "record=steps"}, nil} {
		mustRun(t, s)
	}
	s.Rerun = true
	for _, s.Set = range [][]string{nil, {"name=other"}} {
		summary := mustRun(t, s)
		assertEqual(t, summary.Made, "3")
		assertEqual(t, queryRows(t, s.DB, fmt.Sprint("SELECT rho, record FROM sweep_runs JOIN runs USING (run_id) WHERE sweep_id = ",
			summary.Sweep.ID, " ORDER BY rho")), "0.3 trials|0.4 steps|0.5 runs")
	}
}

func TestRerunDoesNotChangeOtherSweeps(t *testing.T) {
	s := Sweep{DB: newDB(t), Version: "1", Grid: "name = 'before'", Functions: newQuadraticFunctions(evaluateQuadratic)}
	mustRun(t, s)
	const query = "SELECT runs.* FROM sweep_runs JOIN runs USING (run_id) WHERE sweep_id = 1"
	before := queryRows(t, s.DB, query) // includes seconds
	s.Set, s.Rerun = []string{"name=after"}, true
	assertEqual(t, mustRun(t, s).Made, "1")
	assertEqual(t, queryRows(t, s.DB, query), before)
	assertEqual(t, queryRows(t, s.DB, "SELECT count(DISTINCT run_id) FROM sweep_runs"), "2")
}

func TestRepeatedShardKeepsFinishedAt(t *testing.T) {
	s := Sweep{DB: newDB(t), Grid: "problem = 'rosenbrock'\nrho = [0.3, 0.5]", Shard: Shard{1, 2}}
	mustRun(t, s)
	db, err := sql.Open("sqlite3", "file:"+url.PathEscape(s.DB))
	if err == nil {
		_, err = db.Exec("UPDATE sweep_rows SET finished_at = 'long ago'")
		db.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	mustRun(t, s)
	assertEqual(t, queryRows(t, s.DB, "SELECT status, finished_at FROM sweeps"), "partial long ago")
}

func TestEditedDataIsNotReused(t *testing.T) {
	directory := t.TempDir()
	s := Sweep{DB: newDB(t), GridFile: filepath.Join(directory, "g.toml"), Grid: "problem = { logistic = 'd.csv', l2 = 0.1 }"}
	for _, c := range []struct{ data, made string }{
		{"x,y\n0,0\n1,1\n2,0\n3,1\n", "1"}, {"X;Y\r\n0;0\r\n1;1\r\n2;0\r\n3;1\r\n", "0"}, {"x,y\n0,0\n1,1\n2,1\n3,1\n", "1"},
	} {
		if err := os.WriteFile(filepath.Join(directory, "d.csv"), []byte(c.data), 0o644); err != nil {
			t.Fatal(err)
		}
		assertEqual(t, mustRun(t, s).Made, c.made)
	}
	assertEqual(t, queryRows(t, s.DB, "SELECT sweep_id, count(*) FROM sweep_runs GROUP BY 1"), "1 1|2 1")
}

func TestChangedFunctionIsNotReused(t *testing.T) {
	offset := 0.0
	s := Sweep{DB: newDB(t), Version: "1", Grid: "rho = [0.3, 0.5]\nnoise = 1e-9",
		Functions: newQuadraticFunctions(func(x []float64) float64 { return evaluateQuadratic(x) + offset })}
	assertEqual(t, mustRun(t, s).Made, "2")
	assertEqual(t, mustRun(t, s).Made, "0")
	offset = 1
	assertEqual(t, mustRun(t, s).Made, "2")
	assertEqual(t, mustRun(t, s).Made, "0")
	assertEqual(t, queryRows(t, s.DB, "SELECT sweep_id, round(f_start) FROM sweep_runs JOIN runs USING (run_id) GROUP BY 1, 2"), "1 41|2 42")
}

func TestChangeAwayFromStartIsDetected(t *testing.T) {
	weight := 0.0
	s := Sweep{DB: newDB(t), Functions: newQuadraticFunctions(func(x []float64) float64 { return evaluateQuadratic(x) + weight*(x[0]-1) })}
	assertEqual(t, mustRun(t, s).Made, "1")
	assertEqual(t, mustRun(t, s).Made, "0")
	weight = 1e-3
	assertEqual(t, mustRun(t, s).Made, "1")
}

func TestFunctionsThatModifyArgumentsCannotCorruptARun(t *testing.T) {
	reference := Sweep{DB: newDB(t), Functions: newQuadraticFunctions(evaluateQuadratic)}
	mutating := Sweep{DB: newDB(t), Functions: newQuadraticFunctions(func(x []float64) float64 { defer clear(x); return evaluateQuadratic(x) })}
	mutating.Functions[0].Gradient = func(g, x []float64) { g[0] += 2 * x[0]; g[1] += 20 * x[1] }
	mustRun(t, reference)
	mustRun(t, mutating)
	assertEqual(t, dumpRecord(t, mutating.DB), dumpRecord(t, reference.DB))
}

func TestProblemsWithEqualNamesGetSuffixes(t *testing.T) {
	directory, db := t.TempDir(), newDB(t)
	if err := os.WriteFile(filepath.Join(directory, "d.csv"), []byte("a,b\n0,0\n0,1\n1,0\n1,1\n1,1\n0,1\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	const a, b = "{ logistic = 'd.csv', label = 'a' }", "{ logistic = 'd.csv', label = 'b' }"
	for _, problems := range []string{a, b, a + ", " + b, b} {
		mustRun(t, Sweep{DB: db, GridFile: filepath.Join(directory, "g.toml"), Grid: "problem = [" + problems + "]"})
	}
	assertEqual(t, queryRows(t, db, "SELECT problem FROM runs"), "d|d #2")
}

func TestNoisyFunctionIsReusedUntilItMovesBeyondItsNoise(t *testing.T) {
	offset, random := 0.0, rand.New(rand.NewPCG(1, 1))
	s := Sweep{DB: newDB(t), Workers: 1, Grid: "rho = [0.3, 0.5]",
		Functions: newQuadraticFunctions(func(x []float64) float64 { return evaluateQuadratic(x) + offset + 1e-6*random.NormFloat64() })}
	assertEqual(t, mustRun(t, s).Made, "2")
	assertEqual(t, mustRun(t, s).Made, "0")
	offset = 1e-3
	assertEqual(t, mustRun(t, s).Made, "2")
}

func TestPanicEndsOneRunWhichIsRetried(t *testing.T) {
	broken := true
	s := Sweep{DB: newDB(t), Grid: "initial_points = [[1, 2], [50, 0], [2, 1]]", Functions: newQuadraticFunctions(func(x []float64) float64 {
		if broken && x[0] == 50 {
			panic("too far")
		}
		return evaluateQuadratic(x)
	})}
	mustRun(t, s)
	assertEqual(t, queryRows(t, s.DB, "SELECT outcome, coalesce(message LIKE '%too far%', 0) FROM runs"), "converged 0|error 1|converged 0")
	broken = false
	assertEqual(t, mustRun(t, s).Made, "1")
	assertEqual(t, queryRows(t, s.DB, "SELECT run_id, outcome FROM runs"), "1 converged|2 converged|3 converged")
}

const quadraticGrid = `method = ["steepest", "bfgs"]
	c1 = [1e-4, 1e-3, 1e-2]
	rho = [0.3, 0.5]
	initial_points = { random = 4, low = -2, high = 2 }`

func TestRecordIsTheSameWithAnyWorkersOrSharing(t *testing.T) {
	var calls atomic.Int64
	functions := newQuadraticFunctions(func(x []float64) float64 { calls.Add(1); return evaluateQuadratic(x) })
	gradient := functions[0].Gradient
	functions[0].Gradient = func(g, x []float64) { calls.Add(1); gradient(g, x) }

	plain := Sweep{DB: newDB(t), Grid: quadraticGrid, Functions: functions, Workers: 1, Set: []string{"share=false"}}
	summary := mustRun(t, plain)
	assertEqual(t, queryRows(t, plain.DB, "SELECT sum(f_evals + g_evals) FROM runs"), fmt.Sprint(calls.Swap(0)-summary.Checks))

	shared := Sweep{DB: newDB(t), Grid: quadraticGrid, Functions: functions, Workers: 16}
	summary = mustRun(t, shared)
	if made := calls.Load() - summary.Checks; made != summary.Computed || made >= summary.Asked {
		t.Errorf("%d calls, and the summary is %+v", made, summary)
	}
	assertEqual(t, dumpRecord(t, shared.DB), dumpRecord(t, plain.DB))

	shared.DB, shared.Set = newDB(t), []string{"timeout=1000"} // selects another order
	mustRun(t, shared)
	assertEqual(t, dumpRecord(t, shared.DB), dumpRecord(t, plain.DB))
}

func TestCancelledSweepResumesToTheSameRecord(t *testing.T) {
	uninterrupted := Sweep{DB: newDB(t), Grid: quadraticGrid, Functions: newQuadraticFunctions(evaluateQuadratic)}
	mustRun(t, uninterrupted)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var calls atomic.Int64
	broken := Sweep{DB: newDB(t), Grid: quadraticGrid, Functions: newQuadraticFunctions(func(x []float64) float64 {
		if calls.Add(1) == 500 {
			cancel()
		}
		return evaluateQuadratic(x)
	})}
	first, err := Run(ctx, broken)
	if !errors.Is(err, context.Canceled) || first.Made == 0 || first.Made == first.Runs {
		t.Fatalf("%v, with %+v", err, first)
	}
	assertEqual(t, queryRows(t, broken.DB, "SELECT status, finished_at FROM sweeps"), "interrupted <nil>")
	assertEqual(t, mustRun(t, broken).Made, fmt.Sprint(first.Runs-first.Made))
	assertEqual(t, dumpRecord(t, broken.DB), dumpRecord(t, uninterrupted.DB))
}

func TestMissingOrWrongGradientIsRecorded(t *testing.T) {
	functions := newQuadraticFunctions(evaluateQuadratic)
	functions[0].Gradient = func(g, x []float64) { g[0], g[1] = 2*x[0], 10*x[1] }
	functions = append(functions, Function{Name: "bare", Start: []float64{1, 2}, Value: evaluateQuadratic})
	s := Sweep{DB: newDB(t), Functions: functions}
	mustRun(t, s)
	assertEqual(t, queryRows(t, s.DB, "SELECT problem, gradient FROM runs"), "bowl exact|bare central")
	assertEqual(t, queryRows(t, s.DB, "SELECT problem FROM gradient_faults JOIN problem_rows USING (problem_id)"), "bowl")
}

// trialLines lists trials as queryRows does.
type trialLines []string

func (l *trialLines) RecordStep(step *record.Step) {
	for _, t := range step.Trials {
		var f, slope any
		if !math.IsNaN(t.Value) {
			f = t.Value
		}
		if t.HasSlope && !math.IsNaN(t.Slope) {
			slope = t.Slope
		}
		*l = append(*l, strings.TrimSpace(fmt.Sprintln(t.Alpha, f, slope, t.Verdict)))
	}
}

// The views must give back exactly what the solver reported, however it was packed.
func TestViewsMatchAReplay(t *testing.T) {
	s := Sweep{DB: newDB(t), Grid: `problem = ["rosenbrock", "log-barrier"]
		method = ["steepest", "lbfgs"]
		search = ["armijo", "wolfe", "more-thuente", "golden", "fixed"]
		alpha_init = [1, "previous"]
		max_iter = [8, 64]
		max_steps = 40
		[[grid]]
		[[grid]] # long enough to go through a temporary file
		problem = "rosenbrock"
		method = "steepest"
		search = "armijo"
		alpha_init = 1
		max_iter = 64
		rho = 0.8
		max_steps = 5000`}
	summary := mustRun(t, s)
	db := openReader(t, s.DB)
	defer db.Close()
	loader, e := NewJobLoader(db, false), executor.New(executor.Options{})
	defer loader.Close()
	defer e.Close()
	for id := int64(1); id <= summary.Runs; id++ {
		var expected trialLines
		job, _, err := loader.LoadJob(t.Context(), id)
		if err == nil {
			job.Sink = &expected
			_, err = e.ExecuteJobs(t.Context(), []*executor.Job{job})
		}
		if err != nil {
			t.Fatal(id, err)
		}
		assertEqual(t, queryRows(t, s.DB, fmt.Sprint("SELECT alpha, f, slope, verdict FROM trials WHERE run_id = ", id)), strings.Join(expected, "|"))
	}
}

func TestViewsUseIndexesAndDatabaseIsOneFile(t *testing.T) {
	s := Sweep{DB: newDB(t), Grid: "problem = 'rosenbrock'"}
	mustRun(t, s)
	for _, view := range []string{"trials", "steps"} {
		if plan := queryRows(t, s.DB, "EXPLAIN QUERY PLAN SELECT * FROM "+view+" WHERE run_id = 1"); strings.Contains(plan, "SCAN") {
			t.Errorf("one run's %s are not found by index: %s", view, plan)
		}
	}
	const join = "SELECT * FROM steps JOIN trials USING (run_id, step) WHERE run_id = 1"
	if plan := queryRows(t, s.DB, "EXPLAIN QUERY PLAN "+join); strings.Count(plan, "rowid<?") != 1 {
		t.Errorf("a step's trials are not found by key: %s", plan)
	}
	db := openReader(t, s.DB)
	defer db.Close()
	columns, err := db.ListColumns(t.Context(), "runs")
	for _, key := range record.ParameterKeys {
		if !slices.Contains(columns, key) {
			t.Errorf("the runs view has no column for %s (%v)", key, err)
		}
	}
	if files, _ := os.ReadDir(filepath.Dir(s.DB)); len(files) != 1 {
		t.Errorf("a finished database is not one file: %v", files)
	}
}

func TestShardsAreEven(t *testing.T) {
	for _, cells := range []int64{1, 6, 7, 192, 1000, 65_537, 300_001} {
		for _, count := range []int{1, 2, 7, 1000} {
			sizes := make([]int, count)
			for cell := range cells {
				sizes[ShardOf(cell, cells, count)-1]++
			}
			if slices.Max(sizes)-slices.Min(sizes) > 1 {
				t.Errorf("%d cells in %d shards: from %d to %d", cells, count, slices.Min(sizes), slices.Max(sizes))
			}
		}
	}
}

func TestDiskForecast(t *testing.T) {
	f := diskForecast{runCount: 1000, initialBytes: 5e6}
	assertEqual(t, f.estimateRemainingBytes(100, 15e6), "9e+07")
	assertEqual(t, f.estimateRemainingBytes(2, 7e6), "0")
}
