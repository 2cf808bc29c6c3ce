package experiment

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// errTainted stops an execution once sharing has served values of a nondeterministic objective.
var errTainted = errors.New("runs used shared values of a nondeterministic objective")

// An execution connects an executor to the database: it queues each finished run as the cell
// Job.Index of the sweep, and commits the queue in the background.
type execution struct {
	*sweepState
	executor     *executor.Executor
	queue        *runQueue
	gate         *budgetGate // nil without an evaluation budget
	commitCtx    context.Context
	cancelCommit context.CancelFunc

	requestedInChecks, computedInChecks atomic.Int64
	sweepMutex                          sync.Mutex // guards summary.Sweep, which a commit updates

	mutex         sync.Mutex
	members       []store.Member                        // stored runs that the next commit adds to the sweep
	externalCells map[*problems.Problem]map[int64]int64 // the run id of each cell, or 0 before its commit
}

// startExecution calls afterCommit, from one goroutine, with the result of each commit, about ten
// times a second. After an error, later runs are dropped.
func (s *sweepState) startExecution(ctx context.Context, options executor.Options, afterCommit func(*execution, error)) *execution {
	options.Workers, options.MaxRuns, options.Share = s.getWorkerCount(), s.getRunLimit(), s.plan.Share
	if s.Workers == 0 && options.MaxRuns < runtime.GOMAXPROCS(0) {
		s.notef("one run needs about %s, so only %d run at once; -workers allows more", humanize.Bytes(uint64(s.plan.MaxRunBytes)), options.MaxRuns)
	}
	e := &execution{sweepState: s, executor: executor.New(options), externalCells: map[*problems.Problem]map[int64]int64{}}
	for problem := range s.nondeterministic {
		e.executor.DisableSharing(problem.Problem)
	}
	e.commitCtx, e.cancelCommit = withGracePeriod(ctx)
	e.queue = startRunQueue(func(entries []*store.Entry) error {
		err := e.commitRuns(entries)
		afterCommit(e, err)
		return err
	})
	return e
}

// getRunLimit returns how many concurrent runs fit in the default amount of memory.
func (s *sweepState) getRunLimit() int {
	const defaultMemoryBytes = 8 << 30
	return int(max(defaultMemoryBytes/max(s.plan.MaxRunBytes, 1), 1))
}

func (s *sweepState) getWorkerCount() int {
	if s.isSerial {
		return 1
	}
	return cmp.Or(s.Workers, min(runtime.GOMAXPROCS(0), s.getRunLimit()))
}

// A runRecorder is the executor.Observer of one worker.
type runRecorder struct {
	*execution
	recorder *store.RunRecorder
}

func (e *execution) newRecorder() runRecorder { return runRecorder{e, e.writer.NewRunRecorder()} }

func (r runRecorder) BeginRun(job *executor.Job) record.StepSink {
	return r.recorder.BeginRun(job.RunSpec)
}

func (r runRecorder) EndRun(job *executor.Job, result *record.Result) error {
	if result.Outcome == record.Error {
		result.Message = r.maskSecrets(result.Message)
	}
	spec := job.RunSpec
	spec.Setting = grid.MaskSetting(spec.Setting)
	entry, err := r.recorder.EndRun(job.Index, spec, result)
	if err != nil {
		return err
	}
	entry.ParentRunID = r.plan.GetParentRunID(job.Index)
	entry.Duration -= job.QueueTime
	if job.Problem.External {
		r.mutex.Lock()
		if r.externalCells[job.Problem] == nil {
			r.externalCells[job.Problem] = map[int64]int64{}
		}
		r.externalCells[job.Problem][job.Index] = 0
		r.mutex.Unlock()
	}
	if job.Problem.Expensive {
		// The checks of a run come last, where it is least likely to share a value.
		r.requestedInChecks.Add(int64(result.CheckEvals))
		r.computedInChecks.Add(int64(min(result.CheckEvals, job.ComputedCount)))
	}
	r.finishedCount.Add(1)
	if r.gate != nil {
		return r.gate.finishRun(entry, int64(result.FEvals+result.GEvals))
	}
	r.queue.putEntry(entry)
	return nil
}

// queueMember makes a stored run a cell of the sweep.
func (e *execution) queueMember(member store.Member) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.members = append(e.members, member)
}

func (e *execution) commitRuns(entries []*store.Entry) error {
	e.sweepMutex.Lock()
	defer e.sweepMutex.Unlock()
	sweep := &e.summary.Sweep
	e.mutex.Lock()
	members := e.members
	e.members = nil
	e.mutex.Unlock()
	if len(members) > 0 {
		if err := e.writer.AddMembers(e.commitCtx, sweep, members); err != nil {
			return err
		}
	}
	if len(entries) == 0 {
		return nil
	}
	if sweep.Kind == store.KindTune { // a run may follow a capped run of its cell
		lastByCell := map[int64]*store.Entry{}
		for _, entry := range entries {
			lastByCell[entry.Cell] = entry
		}
		entries = slices.Collect(maps.Values(lastByCell))
	}
	if err := e.writer.WriteRuns(e.commitCtx, sweep, entries, e.Rerun || e.RetryTimeouts); err != nil {
		return err
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.summary.Made += int64(len(entries))
	for _, entry := range entries {
		if message, isRejected := entry.GetRejectedError(); isRejected {
			e.summary.Refused++
			e.summary.Refusal = cmp.Or(e.summary.Refusal, message)
		}
		if e.onCommit != nil {
			e.onCommit(entry)
		}
		for _, runIDs := range e.externalCells {
			if _, ok := runIDs[entry.Cell]; ok {
				runIDs[entry.Cell] = entry.RunID
			}
		}
	}
	return nil
}

// finishExecution commits the queue and closes the executor. It then deletes the new runs of each
// tainted problem, and returns their cells.
func (e *execution) finishExecution() (discardedCells []int64, err error) {
	defer e.cancelCommit()
	err = e.queue.closeQueue()
	e.executor.Close()
	requested, computed := e.executor.CountEvaluations()
	e.summary.Asked += requested - e.requestedInChecks.Load()
	e.summary.Computed += computed - e.computedInChecks.Load()
	e.summary.Checks += e.computedInChecks.Load()
	for _, problem := range e.plan.Problems {
		if problem.External && !e.nondeterministic[problem] && e.executor.IsNondeterministic(problem.Problem) {
			cells, recordErr := e.recordNondeterminism(problem)
			discardedCells, err = append(discardedCells, cells...), cmp.Or(err, recordErr)
		}
	}
	return discardedCells, err
}
