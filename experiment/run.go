package experiment

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// A Summary reports what Run did.
type Summary struct {
	Sweep store.Sweep
	// Of Runs in the grid or its shard, Stored were in the database, and Made were executed now.
	// A budget leaves the rest.
	Runs, Stored, Made int64
	// StoredTimeouts counts those of Stored that ended in a timeout.
	StoredTimeouts int64
	// Of those executed, Refused ended in an error and so did not replace their stored results.
	// Refusal is the message of the first.
	Refused int64
	Refusal string
	// Evaluations of expensive objectives: those that the new runs requested, those that were
	// computed rather than shared, and those of the checks.
	Asked, Computed, Checks int64
}

// errBudget stops the runs in progress when a budget is exhausted.
var errBudget = errors.New("the budget is exhausted")

// maxOpenProblems is how many objectives a worker keeps open if consecutive jobs have different problems.
const maxOpenProblems = 8

// Run executes the runs of a grid that the database lacks. A failed run is a result, not an error.
// If ctx ends, the finished runs are kept and the same call resumes. The Summary is valid also
// with an error.
func Run(ctx context.Context, sweep Sweep) (Summary, error) {
	plan, err := sweep.BuildPlan(ctx)
	if err != nil {
		return Summary{}, err
	}
	defer plan.Close()
	s := newSweepState(sweep, plan)
	err = s.runGrid(ctx)
	return s.summary, err
}

func (s *sweepState) runGrid(ctx context.Context) (err error) {
	cells, err := newCellSet(ctx, s.plan, s.Shard)
	if err == nil {
		err = s.Only.restrictCells(cells)
	}
	if err == nil {
		err = s.checkProblems(ctx)
	}
	if err == nil {
		err = s.openWriter(ctx, s.Shard != Shard{})
	}
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, s.closeWriter()) }()
	selected := cells.bits.Clone()
	getDepth, err := s.beginGrid(ctx, cells)
	if err != nil {
		return err
	}
	for {
		if err = s.executeCells(ctx, cells, getDepth); !errors.Is(err, errTainted) {
			break
		}
		if slices.ContainsFunc(s.plan.Problems, s.hasTaintedStoredRuns) { // beginGrid invalidates them
			selected.Copy(cells.bits)
			s.summary.Made, s.summary.StoredTimeouts = 0, 0
			if err = s.writer.SetStatus(ctx, &s.summary.Sweep, store.Partial); err == nil {
				getDepth, err = s.beginGrid(ctx, cells)
			}
			if err != nil {
				return err
			}
		}
	}
	return s.endSweep(ctx, err, s.Shard.Count > 1 || s.Only != nil || cells.bits.Any())
}

// beginGrid registers the sweep and removes from cells those that need no execution. The function
// that it returns gives the depth at which to record a cell.
func (s *sweepState) beginGrid(ctx context.Context, cells cellSet) (getDepth func(cell int64) record.Depth, err error) {
	db, err := store.Open(ctx, s.getPath())
	if err != nil {
		return nil, err
	}
	defer db.Close()
	sweep := &s.summary.Sweep
	*sweep = store.Sweep{Fingerprint: s.plan.ComputeFingerprint(), Cells: s.plan.RunCount, Shards: s.Shard.Count}
	if s.Parent != nil {
		sweep.ParentID = s.Parent.Sweep.ID
	}
	if err := s.beginSweep(ctx, db); err != nil {
		return nil, err
	}
	s.summary.Runs = cells.countCells()
	if !s.Rerun {
		if err := s.reuseStoredRuns(ctx, db, cells); err != nil {
			return nil, err
		}
	}
	getDepth = func(int64) record.Depth { return s.plan.Record }
	if s.Rerun || s.RetryTimeouts {
		getDepth, err = cells.findStoredDepths(ctx, db)
	}
	if s.summary.Stored = s.summary.Runs - cells.countCells(); err == nil && cells.bits.Any() {
		err = s.writer.SetStatus(ctx, sweep, store.Running)
	}
	return getDepth, err
}

// reuseStoredRuns adds the stored runs to the sweep, and removes their cells.
func (s *sweepState) reuseStoredRuns(ctx context.Context, db *store.Reader, cells cellSet) error {
	sweep, selected := &s.summary.Sweep, cells.bits.Clone()
	err := cells.removeStored(ctx, db, s.plan.Record, func(members []store.Member) error {
		for i := range members {
			members[i].ParentRunID = s.plan.GetParentRunID(members[i].Cell)
		}
		return s.writer.AddMembers(ctx, sweep, members)
	})
	if err != nil || cells.countCells() == s.summary.Runs || !s.plan.HasTimeout() {
		return err
	}
	return db.VisitCellsWithOutcome(ctx, sweep.ID, record.Timeout, func(cell int64) {
		if isReused := selected.Test(uint(cell)) && !cells.bits.Test(uint(cell)); isReused && s.RetryTimeouts {
			cells.bits.Set(uint(cell))
		} else if isReused {
			s.summary.StoredTimeouts++
		}
	})
}

// executeCells executes cells until the budget is exhausted, and leaves those that remain. It
// returns errTainted if it has discarded runs, for the caller to repeat it.
func (s *sweepState) executeCells(ctx context.Context, cells cellSet, getDepth func(cell int64) record.Depth) error {
	if cells.bits.None() {
		return nil
	}
	runCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	pending := cellSet{cells.plan, cells.bits.Clone()}
	order, options := s.chooseSchedule(pending)
	if s.startTime.IsZero() {
		s.startTime = time.Now()
	}
	total := s.summary.Runs - s.summary.Stored
	forecast := diskForecast{runCount: total, initialBytes: s.writer.GetSizeBytes(), hasWarned: s.Budget != Budget{}}
	s.onCommit = func(entry *store.Entry) { cells.removeCell(entry.Cell) }
	e := s.startExecution(ctx, options, func(e *execution, err error) {
		if err != nil {
			stop(err)
		} else if slices.ContainsFunc(s.plan.Problems, e.isTainted) {
			stop(errTainted)
		} else if e.isOutOfTime() {
			stop(errBudget)
		}
		s.checkDiskSpace(&forecast)
		s.reportProgress(total)
	})
	if s.Budget.Evaluations > 0 {
		e.gate = &budgetGate{release: e.queue.putEntry, remainingEvals: s.Budget.Evaluations, held: map[int64]heldRun{}}
	}
	jobs := func(yield func(*executor.Job) bool) {
		for job := range s.plan.ExpandCells(order) {
			job.Depth = getDepth(job.Index)
			if e.gate != nil && !e.gate.admitCell(job.Index) || e.isOutOfTime() || !yield(job) {
				return
			}
		}
	}
	runErr := e.executor.StreamJobs(runCtx, jobs, func() executor.Observer { return e.newRecorder() })
	if errors.Is(runErr, errBudget) || errors.Is(runErr, errTainted) {
		runErr = ctx.Err()
	} else if runErr != nil {
		runErr = cmp.Or(ctx.Err(), runErr)
	}
	if e.gate != nil {
		e.gate.flushRuns()
	}
	discardedCells, commitErr := e.finishExecution()
	for _, cell := range discardedCells {
		cells.bits.Set(uint(cell))
	}
	if err := cmp.Or(commitErr, runErr); err != nil || !slices.ContainsFunc(s.plan.Problems, e.isTainted) {
		return err
	}
	return errTainted
}

// chooseSchedule returns the order of the cells, and the options that suit it. Adjacent cells share
// most evaluations, so their runs wait for each other. Workers stay busy by interleaving runs. That
// would count against timeouts and multiply the processes of an external solver, so those sweeps
// give concurrent runs distant cells instead.
func (s *sweepState) chooseSchedule(cells cellSet) (iter.Seq[int64], executor.Options) {
	canInterleave := !s.plan.HasTimeout() && !s.plan.HasExternalSolver()
	mayWait := s.plan.Share && s.getWorkerCount() > 1 && len(s.plan.Problems) <= maxOpenProblems &&
		slices.ContainsFunc(s.plan.Problems, func(p *grid.Problem) bool { return p.External })
	if s.Budget != (Budget{}) {
		return cells.iterateBalanced, executor.Options{MaxOpenProblems: maxOpenProblems}
	} else if mayWait && !canInterleave {
		return cells.iterateShuffled, executor.Options{MaxOpenProblems: maxOpenProblems}
	}
	return cells.iterateCells, executor.Options{Interleave: canInterleave}
}

// isOutOfTime is false until a run has finished, so that each command makes progress.
func (e *execution) isOutOfTime() bool {
	return e.Budget.Duration > 0 && e.finishedCount.Load() > 0 && time.Since(e.startTime) >= e.Budget.Duration
}

func (s *sweepState) reportProgress(total int64) {
	if s.Progress != nil {
		s.callbackMutex.Lock()
		defer s.callbackMutex.Unlock()
		s.Progress(s.summary.Made, total)
	}
}
