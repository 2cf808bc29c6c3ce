package executor

import (
	"context"
	"iter"
	"slices"
	"sync"
)

// A scheduler assigns workers to runners during one call of StreamJobs. A free worker goes to a
// run that waits for one, or else to a new runner.
type scheduler struct {
	executor    *Executor
	ctx         context.Context
	cancel      context.CancelCauseFunc
	group       sync.WaitGroup
	newObserver func() Observer

	mutex       sync.Mutex
	pullJob     func() (*Job, bool)
	free        []*worker
	waiting     []chan *worker
	runnerCount int
}

func newScheduler(ctx context.Context, e *Executor, newObserver func() Observer) *scheduler {
	ctx, cancel := context.WithCancelCause(ctx)
	return &scheduler{executor: e, ctx: ctx, cancel: cancel, newObserver: newObserver, free: slices.Clone(e.workers)}
}

func (s *scheduler) executeJobs(jobs iter.Seq[*Job]) error {
	pullJob, stop := iter.Pull(jobs)
	defer stop()
	s.mutex.Lock()
	s.pullJob = pullJob
	s.assignWorkers()
	s.mutex.Unlock()
	s.group.Wait()
	defer s.cancel(nil)
	return context.Cause(s.ctx)
}

// assignWorkers requires the mutex.
func (s *scheduler) assignWorkers() {
	for ; len(s.free) > 0; s.free = s.free[1:] {
		if len(s.waiting) > 0 {
			s.waiting[0] <- s.free[0]
			s.waiting = s.waiting[1:]
			continue
		}
		if s.runnerCount == s.executor.options.MaxRuns || s.ctx.Err() != nil {
			return
		}
		job, ok := s.pullJob()
		if !ok {
			return
		}
		r := &runner{scheduler: s, observer: s.newObserver(), worker: s.free[0]}
		s.runnerCount++
		s.group.Go(func() { r.executeJobs(job) })
	}
}

// takeJob returns the next job for a runner that has a worker, unless another run waits for one.
func (s *scheduler) takeJob() (*Job, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.waiting) > 0 {
		return nil, false
	}
	return s.pullJob()
}

// releaseWorker frees w, unless it is nil. isFinal tells that its runner ends.
func (s *scheduler) releaseWorker(w *worker, isFinal bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if w != nil {
		s.free = append(s.free, w)
	}
	if isFinal {
		s.runnerCount--
	}
	s.assignWorkers()
}

// acquireWorker blocks until a worker is free. It needs no context: each run releases its worker
// when it ends or waits.
func (s *scheduler) acquireWorker() *worker {
	granted := make(chan *worker, 1)
	s.mutex.Lock()
	s.waiting = append(s.waiting, granted)
	s.assignWorkers()
	s.mutex.Unlock()
	return <-granted
}
