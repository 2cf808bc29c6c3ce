// Package runtrace reads the steps and trials of one run, from the database or from a replay.
package runtrace

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// TraceOptions selects what ReadTrace reads.
type TraceOptions struct {
	Step     int        // the step whose trials are read; 0 for none
	OnlyStep bool       // Trace.Steps may end at Step
	Path     bool       // read x after each step, which needs a replay
	MaxSteps int        // 0 for 2000
	Replay   ReplayFunc // executes the run again if its stored trace is not enough
}

// A Trace is the history of one run, as stored or as replayed.
type Trace struct {
	Run store.Run
	// Steps holds every step or, of a run with more than MaxSteps, the first and last endSteps
	// and an even sample of the rest.
	Steps      []TraceStep
	StartEvals int64   // evaluations before the first step; 0 if Steps ends early
	Search     *Search // the step that TraceOptions.Step selects
	Replayed   bool    // the run was replayed, and matched its stored result
	// Missing is the error of a replay that was needed. The other fields then hold the stored data.
	Missing error
}

// endStepCount is the number of steps at each end of a run that a Trace never omits.
const endStepCount = 20

// A TraceStep is a step with its cumulative cost and position.
type TraceStep struct {
	store.Step
	Evals int64     // of f and the gradient, from the start of the run to the end of this step
	X     []float64 // after it; only with Path
}

// A Search is one step's line search.
type Search struct {
	store.Step
	FBefore float64 // f at α = 0
	// The decrease test is f ≤ Reference + C1·α·Slope. Reference is FBefore, unless the search is
	// nonmonotone. C1 is 0 if any decrease is sufficient, and NaN if there is no known test.
	Reference, C1 float64
	Tried         []store.Trial
}

// ComputeArmijoBound is the Armijo line at α.
func (s *Search) ComputeArmijoBound(alpha float64) float64 { return s.Reference + s.C1*alpha*s.Slope }

// ReadTrace returns a run's history. It replays the run if the stored depth is not sufficient.
func ReadTrace(ctx context.Context, db *store.Reader, runID int64, options TraceOptions) (*Trace, error) {
	run, err := db.Run(ctx, runID)
	if err != nil {
		return nil, err
	}
	if options.Step < 0 || options.Step > run.Steps {
		return nil, input.Errorf("run %d has no step %d; it took %d, counted from 1", runID, options.Step, run.Steps)
	}
	var missing error
	depth := run.Text("record")
	if run.Steps > 0 && (options.Path || depth == "runs" || depth == "steps" && options.Step > 0) {
		t := newTraceBuilder(run, options)
		if missing = replaySteps(ctx, db, runID, options.Replay, t.addReplayedStep); missing == nil {
			t.Replayed = true
			return t.buildTrace(), nil
		}
	}
	t := newTraceBuilder(run, options)
	t.Missing = missing
	if err := t.readStoredSteps(ctx, db); err != nil {
		return nil, err
	}
	return t.buildTrace(), nil
}

// A traceBuilder builds a Trace from steps as they stream, in bounded memory.
type traceBuilder struct {
	Trace
	options         TraceOptions
	stride          int
	evaluationCount int64
	recentValues    []float64 // the latest values of f, as many as lookback
}

func newTraceBuilder(run store.Run, options TraceOptions) *traceBuilder {
	t := &traceBuilder{Run: run, options: options, stride: 1, recentValues: []float64{run.FStart}}
	if limit := cmp.Or(options.MaxSteps, 2000); run.Steps > limit {
		t.stride = 1 + run.Steps/max(limit-2*endStepCount, 1)
	}
	return t
}

func (t *traceBuilder) addStep(s store.Step, x []float64) {
	t.evaluationCount += int64(s.FEvals + s.GEvals)
	if s.Step <= endStepCount || s.Step > t.Run.Steps-endStepCount || s.Step%t.stride == 0 {
		t.Steps = append(t.Steps, TraceStep{s, t.evaluationCount, slices.Clone(x)})
	}
	if s.Step == t.options.Step {
		t.Search = &Search{Step: s, FBefore: t.recentValues[len(t.recentValues)-1], Reference: slices.Max(t.recentValues), C1: t.Run.Number("c1")}
		if math.IsNaN(t.Search.C1) && !math.IsNaN(t.Run.RejectionRate) && t.Run.Text("solver") == "builtin" {
			t.Search.C1 = 0
		}
	}
	if s.Step < t.options.Step {
		t.recentValues = append(t.recentValues, s.F)
		t.recentValues = t.recentValues[max(0, len(t.recentValues)-max(1, int(store.ToInt64(t.Run.Value("lookback"))))):]
	}
}

// addReplayedStep adds a step of a replay.
func (t *traceBuilder) addReplayedStep(step store.Step, s *record.Step) {
	if t.options.Path {
		t.addStep(step, s.X)
	} else {
		t.addStep(step, nil)
	}
	if step.Step == t.options.Step {
		t.Search.Tried = convertTrials(step.Step, s)
	}
}

func (t *traceBuilder) readStoredSteps(ctx context.Context, db *store.Reader) error {
	for step, err := range db.Steps(ctx, t.Run.ID) {
		if err != nil {
			return err
		}
		if t.addStep(step, nil); t.options.OnlyStep && t.Search != nil {
			break
		}
	}
	if t.Search == nil {
		return nil
	}
	// The limit keeps SQLite from scanning the later steps.
	for row, err := range db.Rows(ctx, `SELECT * FROM (SELECT trial, alpha, f, slope, verdict FROM trials
		WHERE run_id = ? AND step = ? LIMIT ?) ORDER BY trial`, t.Run.ID, t.options.Step, t.Search.Trials) {
		if err != nil {
			return err
		}
		t.Search.Tried = append(t.Search.Tried, store.Trial{Step: t.options.Step, Trial: int(store.ToInt64(row[0])),
			Alpha: store.ToFloat64(row[1]), F: store.ToFloat64(row[2]), Slope: store.ToFloat64(row[3]), HasSlope: row[3] != nil, Verdict: store.ToString(row[4])})
	}
	return nil
}

// buildTrace adds the evaluations at the start, which are those that no step accounts for.
func (t *traceBuilder) buildTrace() *Trace {
	if t.Run.Steps == 0 || len(t.Steps) > 0 && t.Steps[len(t.Steps)-1].Step.Step == t.Run.Steps {
		t.StartEvals = int64(t.Run.FEvals+t.Run.GEvals) - t.evaluationCount
	}
	for i := range t.Steps {
		t.Steps[i].Evals += t.StartEvals
	}
	return &t.Trace
}

// FindStepWithMostTrials returns the first of the trace's steps that has the most trials. There must be one.
func (t *Trace) FindStepWithMostTrials() int {
	return slices.MaxFunc(t.Steps, func(a, b TraceStep) int { return cmp.Compare(a.Trials, b.Trials) }).Step.Step
}
