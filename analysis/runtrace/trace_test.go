package runtrace_test

import (
	"fmt"
	"testing"

	"github.com/stepsweep/stepsweep/analysis/analysistest"
	"github.com/stepsweep/stepsweep/analysis/runtrace"
	"github.com/stepsweep/stepsweep/tuning/replay"
)

const rosenbrockGrid = `problem = "rosenbrock"; method = "steepest"; alpha_init = 1; c1 = 0.2; initial_points = [[-1.5, 2]]; `

func TestReplayMatchesStoredTrace(t *testing.T) {
	var stored string
	for _, depth := range []string{"trials", "steps", "runs"} {
		db := analysistest.SweepGrids(t, rosenbrockGrid+`search = "wolfe"; max_steps = 50; record = "`+depth+`"`)
		trace := analysistest.Must(runtrace.ReadTrace(t.Context(), db, 1, runtrace.TraceOptions{Replay: replay.NewReplayer(db, false).ReplayRun, Step: 7}))
		actual := fmt.Sprint(trace.Steps, trace.Search, trace.StartEvals, analysistest.CollectRows(runtrace.StreamSteps(t.Context(), db, 1, replay.NewReplayer(db, false).ReplayRun)))
		if depth == "trials" {
			stored = actual
		}
		if actual != stored || trace.Replayed != (depth != "trials") {
			t.Errorf("record = %s, replayed %v:\n actual %s\nwant %s", depth, trace.Replayed, actual, stored)
		}
	}
}

// At (−1.5, 2) f is 12.5 and g·d is −26525, and halving first passes at 2⁻¹¹.
func TestArmijoLine(t *testing.T) {
	db := analysistest.SweepGrids(t, rosenbrockGrid+`search = "armijo"; max_steps = 1`)
	trace := analysistest.Must(runtrace.ReadTrace(t.Context(), db, 1, runtrace.TraceOptions{Replay: replay.NewReplayer(db, false).ReplayRun, Step: 1}))
	if s := trace.Search; len(s.Tried) != 12 || s.ComputeArmijoBound(1) != 12.5-0.2*26525 || trace.StartEvals != 2 || trace.Steps[0].Evals != 15 {
		t.Errorf("%+v after %d evaluations", s, trace.StartEvals)
	}
}

func TestNonmonotoneLineMatchesVerdicts(t *testing.T) {
	db := analysistest.SweepGrids(t, rosenbrockGrid+`search = "nonmonotone"; lookback = 4; max_steps = 30`)
	for step := 1; step <= 30; step++ {
		s := analysistest.Must(runtrace.ReadTrace(t.Context(), db, 1, runtrace.TraceOptions{Replay: replay.NewReplayer(db, false).ReplayRun, Step: step})).Search
		for _, trial := range s.Tried {
			if (trial.F <= s.ComputeArmijoBound(trial.Alpha)) != (trial.Verdict == "accepted") {
				t.Errorf("%+v against %v", trial, s.ComputeArmijoBound(trial.Alpha))
			}
		}
	}
}

func TestLongRunIsSampled(t *testing.T) {
	db := analysistest.SweepGrids(t, rosenbrockGrid+`search = "armijo"; max_steps = 1000; record = "runs"`)
	trace := analysistest.Must(runtrace.ReadTrace(t.Context(), db, 1, runtrace.TraceOptions{Replay: replay.NewReplayer(db, false).ReplayRun, MaxSteps: 100}))
	last := trace.Steps[len(trace.Steps)-1]
	// The whole run has 9526 trials, and so 9527 values and 1001 gradients.
	if len(trace.Steps) > 100 || len(trace.Steps) < 80 || last.Step.Step != 1000 || last.Evals != 9527+1001 {
		t.Errorf("%d steps, the last %+v", len(trace.Steps), last)
	}
}
