package executor

import (
	"context"
	"time"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// A runner is a goroutine that executes jobs while it has a worker.
type runner struct {
	*scheduler
	observer Observer
	worker   *worker // nil while it is lent to another run

	job       *Job
	runCtx    context.Context
	objective *problems.Objective // of the worker, for the job

	sharedProblem *problems.Problem
	shared        *problems.Objective // the objective of sharedProblem behind the cache
}

func (r *runner) executeJobs(job *Job) {
	defer func() { r.releaseWorker(r.worker, true) }()
	for ok := true; ok; job, ok = r.takeJob() {
		if err := r.executeJob(job); err != nil {
			r.cancel(err)
			return
		} else if r.worker == nil {
			return
		}
	}
}

func (r *runner) executeJob(job *Job) (err error) {
	r.job = job
	if r.objective, err = r.worker.getObjective(job); err != nil {
		return err
	}
	objective := r.objective
	if e := r.executor; job.Problem.Expensive {
		if r.sharedProblem != job.Problem {
			r.sharedProblem = job.Problem
			r.shared = e.cache.WrapObjective(e.getProblemID(job.Problem), job.Problem.Dim, r.newProxy(), e.options.Share && !e.unshared[job.Problem])
		}
		objective = r.shared
	}
	spec := job.RunSpec
	maxEvals, hasMaxEvals := spec.Setting.GetValue(record.ParameterMaxEvals)
	isLimited := job.EvalLimit > 0 && (!hasMaxEvals || float64(job.EvalLimit) < maxEvals.Number)
	if isLimited {
		spec.Setting = new(*spec.Setting)
		spec.Setting.SetValue(record.ParameterMaxEvals, record.Value{Number: float64(job.EvalLimit)})
	}
	result := job.Solver.RunSolver(r.ctx, spec, job.Problem, objective, r.observer.BeginRun(job))
	if r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	if isLimited && result.Outcome == record.MaxEvals {
		result.StopReason = record.StopCapped
	}
	return r.observer.EndRun(job, &result)
}

// newProxy returns an objective with the functions of r.objective, which evaluates on whichever
// worker the runner has.
func (r *runner) newProxy() *problems.Objective {
	proxy := *r.objective
	proxy.Value = func(x []float64) float64 { return r.getObjective().Value(x) }
	if proxy.Gradient != nil {
		proxy.Gradient = func(g, x []float64) { r.getObjective().Gradient(g, x) }
	}
	if proxy.Hessian != nil {
		proxy.Hessian = func(h, x []float64) { r.getObjective().Hessian(h, x) }
	}
	if proxy.HessianProduct != nil {
		proxy.HessianProduct = func(dst, x, v []float64) { r.getObjective().HessianProduct(dst, x, v) }
	}
	if proxy.Residuals != nil {
		proxy.Residuals = func(residuals, x []float64) { r.getObjective().Residuals(residuals, x) }
	}
	if proxy.Jacobian != nil {
		proxy.Jacobian = func(j, x []float64) { r.getObjective().Jacobian(j, x) }
	}
	if proxy.ValueOnLine != nil { // such an objective is not shared, so its runs never wait
		proxy.BeginLine = func(x, d []float64) { r.objective.BeginLine(x, d) }
		proxy.ValueOnLine = func(alpha float64, x []float64) float64 { return r.getObjective().ValueOnLine(alpha, x) }
	}
	proxy.BeginRun = func(ctx context.Context) {
		if r.runCtx = ctx; r.worker != nil && r.objective.BeginRun != nil {
			r.objective.BeginRun(ctx)
		}
	}
	if r.executor.options.Interleave {
		proxy.BeforeWait = func() {
			if w := r.worker; w != nil {
				r.worker = nil
				r.releaseWorker(w, false)
			}
		}
	}
	return &proxy
}

// getObjective counts an evaluation, and acquires a worker if the runner has none. Like any
// evaluation, it panics on failure.
func (r *runner) getObjective() *problems.Objective {
	r.job.ComputedCount++
	if r.worker == nil {
		startTime := time.Now()
		r.worker = r.acquireWorker()
		r.job.QueueTime += time.Since(startTime)
		objective, err := r.worker.getObjective(r.job)
		if err != nil {
			panic(err)
		}
		if r.objective = objective; objective.BeginRun != nil {
			objective.BeginRun(r.runCtx)
		}
	}
	return r.objective
}
