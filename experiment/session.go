package experiment

import (
	"cmp"
	"context"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// A Request asks for the result of a job, at a cost of at most EvalLimit evaluations unless that is 0.
type Request struct {
	Job       *executor.Job
	EvalLimit int
}

// A JobResult answers a Request. It has no X. A run that reached its EvalLimit has the StopReason
// record.StopCapped. A reused run may have cost more than the limit.
type JobResult struct {
	record.Result
	Reused bool
}

// A Session executes batches of jobs into a sweep that grows with them. It is not safe for concurrent use.
type Session struct {
	*execution
	db     *store.Reader
	cells  map[string]*batchCell // by the keys of start and setting
	failed chan error            // receives the first error of a commit
}

type batchCell struct {
	index     int64
	result    record.Result
	hasResult bool
}

// OpenSession checks the problems of a plan from BuildSpace, and begins or resumes the sweep of kind
// tune that has this plan and identity. The caller must close the Session, and then the plan.
func OpenSession(ctx context.Context, sweep Sweep, plan *grid.Plan, identity string) (_ *Session, err error) {
	state := newSweepState(sweep, plan)
	if err := state.checkProblems(ctx); err != nil {
		return nil, err
	}
	if err := state.openWriter(ctx, false); err != nil {
		return nil, err
	}
	s := &Session{cells: map[string]*batchCell{}, failed: make(chan error, 1)}
	fingerprint := xxh3.Hash128(append(plan.ComputeFingerprint(), "tune "+identity...)).Bytes()
	state.summary.Sweep = store.Sweep{Kind: store.KindTune, Fingerprint: fingerprint[:]}
	if s.db, err = store.Open(ctx, state.getPath()); err == nil {
		if err = state.beginSweep(ctx, s.db); err == nil {
			err = state.writer.SetStatus(ctx, &state.summary.Sweep, store.Running)
		}
		if err != nil {
			s.db.Close()
		}
	}
	if err != nil {
		return nil, cmp.Or(err, state.closeWriter())
	}
	s.execution = state.startExecution(ctx, executor.Options{MaxOpenProblems: maxOpenProblems}, func(_ *execution, err error) {
		if err != nil {
			s.failed <- err
		}
	})
	return s, nil
}

// ExecuteJobs returns the result of each request, in order. It reuses stored runs, and adds every run
// to the sweep. It does not wait for the new runs to be committed.
func (s *Session) ExecuteJobs(ctx context.Context, requests []Request) ([]JobResult, error) {
	select {
	case err := <-s.failed:
		return nil, err
	default:
	}
	results, cells := make([]JobResult, len(requests)), make([]*batchCell, len(requests))
	var jobs []*executor.Job
	jobsByCell := map[int64]*executor.Job{}
	for i, request := range requests {
		cell, err := s.findCell(ctx, request.Job.RunSpec)
		if err != nil {
			return nil, err
		}
		cells[i], results[i].Reused = cell, true
		if job := jobsByCell[cell.index]; job != nil {
			if job.EvalLimit != 0 && (request.EvalLimit == 0 || request.EvalLimit > job.EvalLimit) {
				job.EvalLimit = request.EvalLimit
			}
		} else if !cell.satisfies(request.EvalLimit) {
			job := new(*request.Job)
			job.Index, job.EvalLimit = cell.index, request.EvalLimit
			jobs, jobsByCell[cell.index], results[i].Reused = append(jobs, job), job, false
		}
	}
	err := s.executor.StreamJobs(ctx, slices.Values(jobs), func() executor.Observer { return batchRecorder{s.newRecorder(), s.cells} })
	for i, cell := range cells {
		results[i].Result = cell.result
	}
	return results, err
}

// findCell returns the cell of a run. A new cell gets the stored run, if there is one.
func (s *Session) findCell(ctx context.Context, spec record.RunSpec) (*batchCell, error) {
	key := spec.Start.Key + spec.Setting.Key
	if cell := s.cells[key]; cell != nil {
		return cell, nil
	}
	runID, result, err := s.db.FindLatestRun(ctx, spec)
	if err != nil {
		return nil, err
	}
	result.X = nil
	cell := &batchCell{int64(len(s.cells)), result, runID != 0 && result.Outcome != record.Error && !s.Rerun}
	if s.cells[key] = cell; cell.hasResult {
		s.queueMember(store.Member{RunID: runID, Cell: cell.index})
	}
	return cell, nil
}

func (c *batchCell) satisfies(evalLimit int) bool {
	return c.hasResult && (c.result.StopReason != record.StopCapped || evalLimit != 0 && c.result.FEvals+c.result.GEvals >= evalLimit)
}

// A batchRecorder also keeps each result in its cell.
type batchRecorder struct {
	runRecorder
	cells map[string]*batchCell
}

func (r batchRecorder) EndRun(job *executor.Job, result *record.Result) error {
	cell := r.cells[job.Start.Key+job.Setting.Key]
	cell.result, cell.hasResult = *result, true
	cell.result.X = nil
	return r.runRecorder.EndRun(job, result)
}

// SaveRace stores the history of the search with the sweep, in place of any earlier one.
func (s *Session) SaveRace(ctx context.Context, race string) error {
	ctx, cancel := withGracePeriod(ctx)
	defer cancel()
	s.sweepMutex.Lock()
	defer s.sweepMutex.Unlock()
	return s.writer.SaveRace(ctx, &s.summary.Sweep, race)
}

// Close commits the remaining runs and stores the status that follows from searchErr. It returns
// searchErr or a later error.
func (s *Session) Close(ctx context.Context, searchErr error) (Summary, error) {
	s.db.Close()
	_, err := s.finishExecution()
	err = s.endSweep(ctx, cmp.Or(searchErr, err), false)
	s.summary.Runs = int64(len(s.cells))
	s.summary.Stored = max(s.summary.Runs-s.summary.Made, 0)
	return s.summary, cmp.Or(err, s.closeWriter())
}
