// Package replay executes stored runs again, for the plots and traces that need more than was stored.
package replay

import (
	"context"
	"fmt"

	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// ErrProgram is wrapped by the error for a run that needs a program which may not be started.
var ErrProgram = experiment.ErrProgram

// A Replayer executes the runs of one database.
type Replayer struct {
	db          *store.Reader
	runPrograms bool
}

// NewReplayer returns a Replayer that starts programs named in db only if runPrograms is true.
func NewReplayer(db *store.Reader, runPrograms bool) Replayer { return Replayer{db, runPrograms} }

// ReplayRun is a runtrace.ReplayFunc.
func (r Replayer) ReplayRun(ctx context.Context, runID int64, sink record.StepSink) error {
	loader := experiment.NewJobLoader(r.db, r.runPrograms)
	defer loader.Close()
	job, stored, err := loader.LoadJob(ctx, runID)
	if stored.Outcome == record.Timeout || stored.Outcome == record.Error {
		return fmt.Errorf("a run with the outcome %s is not reproducible", stored.Outcome)
	} else if err != nil {
		return err
	}
	job.Sink = sink
	job.Setting.SetValue(record.ParameterTimeout, record.Value{})
	if stored.StopReason == record.StopCapped {
		job.EvalLimit = stored.FEvals + stored.GEvals
	}
	e := executor.New(executor.Options{Workers: 1})
	defer e.Close()
	results, err := e.ExecuteJobs(ctx, []*executor.Job{job})
	if err != nil {
		return err
	}
	if actual, expected := formatResult(&results[0]), formatResult(&stored); actual != expected {
		return fmt.Errorf("the replay has %s, but the stored run has %s; the objective, the solver's version or "+
			"the processor differs, so sweep again with -rerun", actual, expected)
	}
	return nil
}

// formatResult formats, without rounding, the fields that a replay must reproduce.
func formatResult(r *record.Result) string {
	return fmt.Sprintf("%d steps, %d trials, %d evaluations of f and f = %v", r.Steps, r.Trials, r.FEvals, r.FFinal)
}

// RebuildProblem builds the problem of a run. It returns an error if the problem has changed.
func (r Replayer) RebuildProblem(ctx context.Context, runID int64) (*problems.Problem, error) {
	spec, _, err := r.db.LoadRun(ctx, runID)
	if err != nil {
		return nil, err
	}
	return grid.NewRebuilder(nil, r.runPrograms).RebuildProblem(spec.Start.Problem)
}
