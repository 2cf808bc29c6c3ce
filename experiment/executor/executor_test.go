package executor

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stepsweep/stepsweep/backend/builtin"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// newJobs returns jobs that minimize x² from 0, 1, 2 …, and counters of opened and closed objectives.
func newJobs(count int) (jobs []*Job, openCount, closeCount *atomic.Int64) {
	openCount, closeCount = new(atomic.Int64), new(atomic.Int64)
	problem := &problems.Problem{Dim: 1, Expensive: true, Open: func() (*problems.Objective, error) {
		openCount.Add(1)
		return &problems.Objective{
			Value:    func(x []float64) float64 { return x[0] * x[0] },
			Gradient: func(g, x []float64) { g[0] = 2 * x[0] },
			Close:    func() { closeCount.Add(1) },
		}, nil
	}}
	solver, row := builtin.NewSolver(), &record.Problem{Key: record.ComputeProblemKey("square", "")}
	for i := range count {
		jobs = append(jobs, &Job{Start: record.NewStart(row, []float64{float64(i)}), Setting: solver.NewSetting(nil), Problem: problem, Solver: solver})
	}
	return jobs, openCount, closeCount
}

func TestExecuteJobsKeepsOrderAndReusesObjectives(t *testing.T) {
	const workerCount = 4
	jobs, openCount, closeCount := newJobs(50)
	e := New(Options{Workers: workerCount, Share: true})
	for range 3 {
		results, err := e.ExecuteJobs(t.Context(), jobs)
		for i, result := range results {
			if err != nil || result.FStart != float64(i*i) || result.Outcome != record.Converged {
				t.Fatalf("job %d: %+v (%v)", i, result, err)
			}
		}
	}
	if e.Close(); openCount.Load() > workerCount || closeCount.Load() != openCount.Load() {
		t.Errorf("%d objectives opened and %d closed by %d workers", openCount.Load(), closeCount.Load(), workerCount)
	}
}

func TestExecuteJobsReportsCancellation(t *testing.T) {
	jobs, _, _ := newJobs(3)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	e := New(Options{})
	defer e.Close()
	if _, err := e.ExecuteJobs(ctx, jobs); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, expected context.Canceled", err)
	}
}

// In virtual time, workers must evaluate nearly all the time although adjacent runs are identical.
func TestInterleavingKeepsWorkersBusy(t *testing.T) {
	const workerCount, copyCount, evaluationTime = 6, 8, 20 * time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		distinct, _, _ := newJobs(120)
		var activeCount, maxActiveCount, evaluationCount atomic.Int64
		evaluate := func() {
			maxActiveCount.Store(max(maxActiveCount.Load(), activeCount.Add(1)))
			time.Sleep(evaluationTime)
			activeCount.Add(-1)
			evaluationCount.Add(1)
		}
		distinct[0].Problem.Open = func() (*problems.Objective, error) {
			return &problems.Objective{
				Value:    func(x []float64) float64 { evaluate(); return math.Cosh(x[0] / 50) },
				Gradient: func(g, x []float64) { evaluate(); g[0] = math.Sinh(x[0]/50) / 50 },
			}, nil
		}
		var jobs []*Job
		for _, job := range distinct {
			jobs = append(jobs, slices.Repeat([]*Job{job}, copyCount)...)
		}
		e := New(Options{Workers: workerCount, Share: true, Interleave: true, MaxRuns: 1000})
		defer e.Close()
		startTime := time.Now()
		results, err := e.ExecuteJobs(t.Context(), jobs)
		busyFraction := float64(evaluationCount.Load()) * evaluationTime.Seconds() / time.Since(startTime).Seconds() / workerCount
		if err != nil || busyFraction < 0.9 || maxActiveCount.Load() > workerCount {
			t.Errorf("workers were busy %.2f of the time, with up to %d evaluations at once (%v)", busyFraction, maxActiveCount.Load(), err)
		}
		for i, result := range results {
			if first := results[i-i%copyCount]; result.Outcome != record.Converged || result.FEvals != first.FEvals || result.X[0] != first.X[0] {
				t.Fatalf("job %d: %+v differs from %+v", i, result, first)
			}
		}
	})
}
