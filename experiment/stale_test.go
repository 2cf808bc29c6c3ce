package experiment

import (
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"time"
)

func TestChangeInGradientOrTrialsIsDetected(t *testing.T) {
	for _, depth := range []string{"runs", "steps", "trials"} {
		sign, isNarrow := -1.0, false
		s := Sweep{DB: newDB(t), Version: "1", Grid: "method = 'steepest'\nsearch = 'armijo'\nalpha_init = 1\nrecord = '" + depth + "'"}
		s.Functions = newQuadraticFunctions(func(x []float64) float64 {
			if isNarrow && math.Abs(x[1]) > 10 { // only the first trials go so far
				return -1
			}
			return evaluateQuadratic(x)
		})
		s.Functions[0].Gradient = func(g, x []float64) { g[0], g[1] = sign*2*x[0], sign*20*x[1] }
		assertEqual(t, mustRun(t, s).Made, "1")
		assertEqual(t, mustRun(t, s).Made, "0")
		sign = 1
		assertEqual(t, mustRun(t, s).Made, "1")
		assertEqual(t, mustRun(t, s).Made, "0")
		isNarrow = true
		assertEqual(t, mustRun(t, s).Made, "1")
	}
}

// An objective that becomes noisy only after sharing has verified it.
func TestNoRunRestsOnASharedNoisyValue(t *testing.T) {
	var mutex sync.Mutex
	callCount, random := 0, rand.New(rand.NewPCG(1, 1))
	s := Sweep{DB: newDB(t), Workers: 2, Grid: `method = "steepest"
		search = "armijo"
		alpha_init = 1
		gtol = 1e-3
		c1 = { from = 1e-6, to = 1e-5, count = 40 }
		initial_points = { random = 20, low = -2, high = 2 }`}
	s.Functions = newQuadraticFunctions(func(x []float64) float64 {
		mutex.Lock()
		defer mutex.Unlock()
		if callCount++; callCount > 1500 {
			return evaluateQuadratic(x) + 1e-9*random.Float64()
		}
		return evaluateQuadratic(x)
	})
	summary := mustRun(t, s)
	assertEqual(t, []any{summary.Made, summary.Sweep.Status}, "[800 finished]")
	assertEqual(t, queryRows(t, s.DB, "SELECT count(*), count(DISTINCT f_final) FROM runs"), "800 800")
	assertEqual(t, queryRows(t, s.DB, "SELECT notes LIKE '%not shared%' FROM sweeps"), "1")
	assertEqual(t, mustRun(t, s).Made, "0")
}

func TestStoredTimeoutsAreCountedAndRetried(t *testing.T) {
	s := Sweep{DB: newDB(t), Version: "1", Grid: "timeout = 1e-9\nrho = [0.3, 0.5]"}
	s.Functions = newQuadraticFunctions(func(x []float64) float64 {
		time.Sleep(time.Microsecond)
		return evaluateQuadratic(x)
	})
	assertEqual(t, mustRun(t, s).StoredTimeouts, "0")
	assertEqual(t, queryRows(t, s.DB, "SELECT outcome FROM runs"), "timeout|timeout")
	summary := mustRun(t, s)
	assertEqual(t, []int64{summary.StoredTimeouts, summary.Made}, "[2 0]")
	s.RetryTimeouts = true
	summary = mustRun(t, s)
	assertEqual(t, []int64{summary.StoredTimeouts, summary.Made}, "[0 2]")
}

// The limit of a replay may fall on any evaluation of a step.
func TestTruncatedReplaysMatchUnchangedRuns(t *testing.T) {
	functions := []Function{{
		Name: "rosenbrock", Start: []float64{-1.2, 1},
		Value:    func(x []float64) float64 { return 100*(x[1]-x[0]*x[0])*(x[1]-x[0]*x[0]) + (1-x[0])*(1-x[0]) },
		Gradient: func(g, x []float64) { g[0], g[1] = -400*x[0]*(x[1]-x[0]*x[0])-2*(1-x[0]), 200*(x[1]-x[0]*x[0]) },
	}}
	for _, search := range []string{"armijo", "wolfe", "more-thuente", "hager-zhang", "golden"} {
		s := Sweep{DB: newDB(t), Functions: functions, Version: "1", Set: []string{"search=" + search}, Grid: `max_steps = 50
			method = ["lbfgs", "newton", "cg", "steepest"]
			gradient = ["exact", "central"]
			f_scale = ["none", "start"]
			x_scale = ["none", "curvature"]`}
		assertEqual(t, mustRun(t, s).Made, "32")
		assertEqual(t, mustRun(t, s).Made, "0")
	}
}

// The noise is confined to a region that the runs of the first command do not reach.
func TestLateNoiseInvalidatesTheRunsOfEarlierCommands(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	s := Sweep{DB: newDB(t), Workers: 1, Version: "1", Grid: "search = 'armijo'\nc1 = { from = 1e-6, to = 1e-5, count = 40 }"}
	s.Functions = newQuadraticFunctions(func(x []float64) float64 {
		if x[0] > 50 {
			return evaluateQuadratic(x) + 1e-9*random.Float64()
		}
		return evaluateQuadratic(x)
	})
	assertEqual(t, mustRun(t, s).Made, "40")
	s.Set = []string{"initial_points=[[1, 2], [100, 2]]"}
	summary := mustRun(t, s)
	assertEqual(t, []any{summary.Made, summary.Stored, summary.Sweep.Status}, "[80 0 finished]")
	assertEqual(t, queryRows(t, s.DB, "SELECT count(*) FROM sweep_runs GROUP BY sweep_id"), "40|40|80")
	assertEqual(t, mustRun(t, s).Made, "0")
}
