package runtrace

import (
	"context"
	"iter"
	"math"

	"github.com/stepsweep/stepsweep/analysis/internal/collection"

	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// A ReplayFunc executes a stored run again and sends its steps to sink. It returns an error if the
// result differs from the stored one.
type ReplayFunc func(ctx context.Context, runID int64, sink record.StepSink) error

// replaySteps replays a run, and passes each step to visit in its stored and its full form.
func replaySteps(ctx context.Context, db *store.Reader, runID int64, replayRun ReplayFunc, visit func(store.Step, *record.Step)) error {
	run, err := db.Run(ctx, runID)
	if err != nil {
		return err
	}
	return replayRun(ctx, runID, &replaySink{hasGradient: run.HasGradient(), visit: visit})
}

// A replaySink numbers the steps of a replay.
type replaySink struct {
	count       int
	hasGradient bool // at the run's end
	visit       func(store.Step, *record.Step)
}

func (c *replaySink) RecordStep(s *record.Step) {
	c.count++
	step := store.Step{
		Step: c.count, Alpha: s.Alpha, Slope: s.Slope, F: s.F, GradNorm: s.GradNorm, Trials: len(s.Trials),
		FEvals: s.FEvals, GEvals: s.GEvals, HitMaxIter: s.HitMaxIter, Fallback: s.Fallback,
		NoGradient: math.IsNaN(s.GradNorm) && !c.hasGradient,
	}
	for _, trial := range s.Trials {
		step.Rejected += int(collection.BoolToInt(trial.Verdict.Rejected()))
	}
	c.visit(step, s)
}

func convertTrials(step int, s *record.Step) []store.Trial {
	trials := make([]store.Trial, len(s.Trials))
	for i, t := range s.Trials {
		if !t.HasSlope {
			t.Slope = math.NaN()
		}
		trials[i] = store.Trial{Step: step, Trial: i + 1, Alpha: t.Alpha, F: t.Value, Slope: t.Slope, HasSlope: t.HasSlope, Verdict: t.Verdict.String()}
	}
	return trials
}

// StreamSteps streams every step of a run, from the record or else from a replay. A replay that does
// not match the stored result ends in an error.
func StreamSteps(ctx context.Context, db *store.Reader, runID int64, replayRun ReplayFunc) iter.Seq2[store.Step, error] {
	return func(yield func(store.Step, error) bool) {
		run, err := db.Run(ctx, runID)
		if err != nil {
			yield(store.Step{}, err)
			return
		}
		if run.Text("record") != "runs" || run.Steps == 0 {
			db.Steps(ctx, runID)(yield)
			return
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		isActive := true
		err = replaySteps(ctx, db, runID, replayRun, func(s store.Step, _ *record.Step) {
			if isActive = isActive && yield(s, nil); !isActive {
				cancel()
			}
		})
		if err != nil && isActive {
			yield(store.Step{}, err)
		}
	}
}
