package experiment

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// ErrProgram means that a stored run needs a program, and that runPrograms was false.
var ErrProgram = grid.ErrProgram

// A JobLoader rebuilds stored runs as jobs. It is not safe for concurrent use.
type JobLoader struct {
	db          *store.Reader
	rebuilder   *grid.Rebuilder
	derivations map[string]*grid.Derivation // by sweep and overrides
}

// NewJobLoader returns a JobLoader, which the caller must close after it has executed the jobs.
// Only if runPrograms is true may it start a program or an external solver.
func NewJobLoader(db *store.Reader, runPrograms bool) *JobLoader {
	return &JobLoader{db, grid.NewRebuilder(nil, runPrograms), map[string]*grid.Derivation{}}
}

// LoadJob returns the job that repeats a stored run, and the stored result. It fails if the
// problem has changed. The job uses the current version of its solver, so its result may differ.
func (l *JobLoader) LoadJob(ctx context.Context, runID int64) (*executor.Job, record.Result, error) {
	spec, result, err := l.db.LoadRun(ctx, runID)
	if err != nil {
		return nil, result, err
	}
	job, err := l.rebuilder.RebuildJob(ctx, spec)
	return job, result, err
}

// DeriveJobs returns the jobs that a child of sweep with the given overrides has for one of its
// runs: none if the values conflict. It fails if the run's problem has changed.
func (l *JobLoader) DeriveJobs(ctx context.Context, sweep store.Sweep, runID int64, overrides []string) ([]*executor.Job, error) {
	spec, _, err := l.db.LoadRun(ctx, runID)
	if err == nil {
		_, err = l.rebuilder.RebuildProblem(spec.Start.Problem)
	}
	key := fmt.Sprintf("%d %q", sweep.ID, overrides)
	if err == nil && l.derivations[key] == nil {
		source := grid.Source{Text: sweep.Grid, Overrides: overrides, Directory: filepath.Dir(sweep.GridPath)}
		l.derivations[key], err = l.rebuilder.NewDerivation(source, sweep.Overrides)
	}
	if err != nil {
		return nil, err
	}
	derivation := l.derivations[key]
	derivation.Reset()
	if err := derivation.AddParent(ctx, runID, spec); err != nil {
		return nil, err
	}
	plan := derivation.GetPlan()
	return slices.Collect(plan.ExpandCells(plan.IterateCells)), nil
}

// Close releases the solvers of the jobs.
func (l *JobLoader) Close() { l.rebuilder.Close() }
