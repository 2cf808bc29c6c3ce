package experiment

import (
	"context"
	"slices"

	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// A replayTrace holds the numbers of a run that its objective determines, step by step.
type replayTrace struct {
	depth record.Depth
	steps [][]float64
	final []float64 // nil if the end of the run is not comparable
}

// RecordStep keeps the numbers that are stored at t.depth.
func (t *replayTrace) RecordStep(step *record.Step) {
	if t.depth == record.DepthRuns {
		return
	}
	numbers := []float64{step.Alpha, step.Slope, step.F, step.GradNorm}
	for _, trial := range step.Trials {
		if t.depth == record.DepthTrials {
			numbers = append(numbers, trial.Alpha, trial.Value)
		}
	}
	t.steps = append(t.steps, numbers)
}

func listFinalNumbers(result *record.Result) []float64 {
	return []float64{result.FFinal, result.GradNorm, float64(result.Trials), float64(result.FEvals), float64(result.GEvals)}
}

// matches compares what both traces have.
func (t *replayTrace) matches(other *replayTrace, tolerance float64) bool {
	isEqual := func(a, b []float64) bool {
		return slices.EqualFunc(a, b, func(a, b float64) bool { return isClose(a, b, tolerance) })
	}
	stepCount := min(len(t.steps), len(other.steps))
	return slices.EqualFunc(t.steps[:stepCount], other.steps[:stepCount], isEqual) &&
		(t.final == nil || other.final == nil || isEqual(t.final, other.final))
}

// readStoredTrace reads up to maxStepCount steps of a stored run.
func readStoredTrace(ctx context.Context, db *store.Reader, runID int64, depth record.Depth, maxStepCount int) (*replayTrace, error) {
	t := &replayTrace{depth: depth}
	for step, err := range db.Steps(ctx, runID) {
		if err != nil {
			return nil, err
		} else if step.Step > maxStepCount {
			break
		}
		t.steps = append(t.steps, []float64{step.Alpha, step.Slope, step.F, step.GradNorm})
	}
	for trial, err := range db.Trials(ctx, runID) {
		if err != nil {
			return nil, err
		} else if trial.Step > len(t.steps) {
			break
		}
		t.steps[trial.Step-1] = append(t.steps[trial.Step-1], trial.Alpha, trial.F)
	}
	return t, nil
}

// A replay is the job that repeats the first steps of a stored run, with what it must reproduce.
type replay struct {
	job    *executor.Job
	stored *replayTrace
}

// compareReplays repeats the first steps of a sample of the stored runs, which tests the gradient
// and the points of the trials. After a mismatch it repeats the replays, and marks the problem
// nondeterministic if they differ from each other.
func (s *sweepState) compareReplays(ctx context.Context, db *store.Reader, problem *grid.Problem) (reason string, err error) {
	const maxRepetitionCount, noiseEvalCount = 4, 400
	replays, err := s.sampleReplays(ctx, db, problem)
	if err != nil {
		return "", err
	}
	options, tolerance := executor.Options{Workers: s.getWorkerCount()}, 0.0
	if s.isRemote {
		options.Workers, tolerance = 1, remoteTolerance
	}
	e := executor.New(options)
	defer e.Close()
	traces, err := s.executeReplays(ctx, e, replays)
	if err != nil || slices.EqualFunc(traces, replays, func(t *replayTrace, r replay) bool { return t.matches(r.stored, tolerance) }) {
		return "", err
	}
	for i, limit := 0, s.summary.Checks+noiseEvalCount; i < maxRepetitionCount && s.summary.Checks < limit; i++ {
		repetitions, err := s.executeReplays(ctx, e, replays)
		if err != nil {
			return "", err
		}
		if !slices.EqualFunc(repetitions, traces, func(a, b *replayTrace) bool { return a.matches(b, 0) }) {
			s.markNondeterministic(problem)
			return "", nil
		}
	}
	return "no longer gives the gradients or trials of its stored runs", nil
}

// sampleReplays divides a fixed number of evaluations among stored runs that the plan can reuse.
// A run without stored steps is replayed whole.
func (s *sweepState) sampleReplays(ctx context.Context, db *store.Reader, problem *grid.Problem) (replays []replay, err error) {
	const sampleSize, maxRunCount, totalEvalLimit, minStepCount = 64, 16, 256, 3
	runIDs, err := db.SampleRunIDs(ctx, problem.Row.Key, sampleSize)
	if err != nil {
		return nil, err
	}
	remainingEvals := totalEvalLimit
	for _, runID := range runIDs {
		spec, result, err := db.LoadRun(ctx, runID)
		if err != nil {
			return nil, err
		}
		job := s.plan.FindJob(problem, spec)
		if job == nil {
			continue
		}
		evalCount := result.FEvals + result.GEvals
		job.EvalLimit = max(totalEvalLimit/min(len(runIDs), maxRunCount), minStepCount*evalCount/max(result.Steps, 1))
		isWhole := spec.Depth == record.DepthRuns || evalCount <= job.EvalLimit
		if isWhole {
			job.EvalLimit = evalCount + 1
		}
		stored, err := readStoredTrace(ctx, db, runID, spec.Depth, job.EvalLimit)
		if err != nil {
			return nil, err
		}
		if s.isRemote {
			stored.steps = stored.steps[:min(len(stored.steps), 1)] // later steps amplify differences in rounding
			job.Setting.SetValue(record.ParameterTimeout, record.Value{Number: remoteTimeout.Seconds()})
		} else if isWhole {
			stored.final = listFinalNumbers(&result)
		}
		replays = append(replays, replay{job, stored})
		if remainingEvals -= job.EvalLimit; len(replays) == maxRunCount || remainingEvals <= 0 {
			break
		}
	}
	return replays, nil
}

func (s *sweepState) executeReplays(ctx context.Context, e *executor.Executor, replays []replay) (traces []*replayTrace, err error) {
	jobs := make([]*executor.Job, len(replays))
	for i, r := range replays {
		traces = append(traces, &replayTrace{depth: r.job.Depth})
		jobs[i] = new(*r.job)
		jobs[i].Sink = traces[i]
	}
	results, err := e.ExecuteJobs(ctx, jobs)
	for i, result := range results {
		s.summary.Checks += int64(result.FEvals + result.GEvals + result.CheckEvals)
		trace, hasFailed := traces[i], result.Outcome == record.Timeout || result.Outcome == record.Error
		if !hasFailed {
			trace.final = listFinalNumbers(&result)
		}
		if (hasFailed || result.StopReason == record.StopCapped) && len(trace.steps) > 0 {
			trace.steps = trace.steps[:len(trace.steps)-1] // it may be incomplete
		}
	}
	return traces, err
}
