// Package executor executes runs on a pool of workers. It does not touch a database: the caller
// stores, scores or discards the results.
package executor

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/stepsweep/stepsweep/backend"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/problems/share"
	"github.com/stepsweep/stepsweep/record"
)

const cacheBytes = 48 << 20

// A Job is a run spec with the problem and the solver that it describes.
type Job struct {
	record.RunSpec
	Problem *problems.Problem
	Solver  backend.Solver
	Sink    record.StepSink // optional; ExecuteJobs sends it the steps
	Index   int64           // for the caller, such as the cell of a sweep
	// EvalLimit, unless 0, lowers max_evals. A run that reaches it has the StopReason record.StopCapped.
	EvalLimit int

	// StreamJobs sets these for Observer.EndRun.
	QueueTime     time.Duration // how long the run, once started, waited for a worker
	ComputedCount int           // the evaluations of an expensive objective that were not shared
}

// Options configures an Executor.
type Options struct {
	Workers int  // concurrent evaluations; default GOMAXPROCS
	Share   bool // evaluate each point of an expensive objective once for all runs
	// MaxOpenProblems is how many objectives each worker keeps open; default 1.
	MaxOpenProblems int
	// Interleave lets a run that waits for a shared evaluation lend its worker to another run, with up
	// to MaxRuns in progress. It prolongs runs, so it does not suit timeouts.
	Interleave bool
	MaxRuns    int
}

// An Executor keeps its objectives open between calls of StreamJobs and ExecuteJobs, which must not
// be concurrent.
type Executor struct {
	options Options
	cache   *share.Cache
	workers []*worker

	mutex      sync.Mutex
	problemIDs map[*problems.Problem]int
	unshared   map[*problems.Problem]bool
}

// New returns an Executor, which the caller must close.
func New(options Options) *Executor {
	const runsPerWorker = 64
	options.Workers = cmp.Or(options.Workers, runtime.GOMAXPROCS(0))
	options.MaxRuns = min(max(options.MaxRuns, options.Workers), runsPerWorker*options.Workers)
	e := &Executor{options: options, cache: share.NewCache(cacheBytes), problemIDs: map[*problems.Problem]int{}, unshared: map[*problems.Problem]bool{}}
	for range options.Workers {
		e.workers = append(e.workers, &worker{capacity: max(options.MaxOpenProblems, 1)})
	}
	return e
}

// DisableSharing excludes a problem from sharing. It must precede the problem's first job.
func (e *Executor) DisableSharing(problem *problems.Problem) { e.unshared[problem] = true }

// An Observer receives runs one at a time.
type Observer interface {
	// BeginRun returns the sink for the steps of job, or nil.
	BeginRun(job *Job) record.StepSink
	// EndRun is not called for a run that the end of the context interrupted.
	EndRun(job *Job, result *record.Result) error
}

// StreamJobs executes jobs, which may be a lazy sequence of any length. Each goroutine reports its
// runs to an Observer of its own. A failed run is a result. An error stops all runs.
func (e *Executor) StreamJobs(ctx context.Context, jobs iter.Seq[*Job], newObserver func() Observer) error {
	return newScheduler(ctx, e, newObserver).executeJobs(jobs)
}

// ExecuteJobs executes jobs and returns their results in the same order.
func (e *Executor) ExecuteJobs(ctx context.Context, jobs []*Job) ([]record.Result, error) {
	numbered := make([]*Job, len(jobs))
	for i, job := range jobs {
		numbered[i] = new(*job)
		numbered[i].Index = int64(i)
	}
	results := make(resultList, len(jobs))
	return results, e.StreamJobs(ctx, slices.Values(numbered), func() Observer { return results })
}

type resultList []record.Result

func (resultList) BeginRun(job *Job) record.StepSink { return job.Sink }

func (r resultList) EndRun(job *Job, result *record.Result) error {
	r[job.Index] = *result
	return nil
}

// getProblemID returns the id of a problem in the cache.
func (e *Executor) getProblemID(problem *problems.Problem) int {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.problemIDs[problem] = cmp.Or(e.problemIDs[problem], len(e.problemIDs)+1)
	return e.problemIDs[problem]
}

// CountEvaluations returns how many evaluations of expensive objectives the runs requested, and
// how many were computed.
func (e *Executor) CountEvaluations() (requested, computed int64) { return e.cache.CountEvaluations() }

// IsNondeterministic reports whether sharing has found two different values of problem at one point.
func (e *Executor) IsNondeterministic(problem *problems.Problem) bool {
	return slices.Contains(e.cache.ListNondeterministic(), e.getProblemID(problem))
}

// IsTainted reports whether problem is nondeterministic, and runs used shared values before that was found.
func (e *Executor) IsTainted(problem *problems.Problem) bool {
	return e.cache.IsTainted(e.getProblemID(problem))
}

// Close closes the open objectives.
func (e *Executor) Close() {
	var group sync.WaitGroup
	for _, w := range e.workers {
		group.Go(func() { w.closeObjectives(0) })
	}
	group.Wait()
}
