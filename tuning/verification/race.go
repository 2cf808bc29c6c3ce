package verification

import (
	"context"
	"errors"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/record"
)

const (
	// screeningRunCount is the number of runs after which only the finalists continue.
	screeningRunCount = 8
	finalistCount     = 2
	// sufficientRunCount is the number of runs after which a race may use only a third of its budget.
	sufficientRunCount = 24
	// minRunCount is the number of runs from which a race that exhausts its budget is decided.
	minRunCount = 3
)

var errConflict = errors.New("the overrides conflict with the other parameters of a run")

// raceContenders executes the contenders on one sampled run after another, until the sample or the
// budget is exhausted. It returns the work that it used. It moves each run that a contender made
// fail to the front of f.Sample, so that the next race tests it first.
func (v verifier) raceContenders(ctx context.Context, f *diagnosis.Finding, contenders []*contender, budget float64) (usedWork float64, err error) {
	active := slices.Clone(contenders)
	for i, runID := range slices.Clone(f.Sample) {
		if i == screeningRunCount {
			active = selectFinalists(active)
		}
		if len(active) == 0 || i >= sufficientRunCount && usedWork > budget/3 {
			break
		}
		parent, before, err := v.loader.LoadJob(ctx, runID)
		if err != nil {
			return usedWork, err
		}
		if i == 0 { // race only as many contenders as can each afford a few runs
			affordableCount := budget / (2 * minRunCount * countEvaluations(&before) * estimateEvaluationWork(parent))
			active = active[:int(max(1, min(affordableCount, float64(len(active)))))]
		}
		usedWork += derivationWork * float64(1+len(active))
		var jobs []*executor.Job
		for _, c := range active {
			derived, err := v.loader.DeriveJobs(ctx, f.Sweep, runID, c.remedy.FormatOverrides())
			if c.err = err; err == nil && len(derived) != 1 { // the printed command would skip this run
				c.err = errConflict
			} else if err == nil {
				jobs = append(jobs, derived[0])
			}
		}
		active = slices.DeleteFunc(active, func(c *contender) bool { return c.err != nil })
		roundBudget := budget - usedWork
		if i+1 < len(f.Sample) { // one expensive run must not starve the others
			roundBudget /= 2
		}
		for _, job := range jobs {
			if job.EvalLimit = int(roundBudget / float64(len(jobs)) / estimateEvaluationWork(job)); job.EvalLimit < 10 {
				return usedWork, nil
			}
		}
		results, err := v.executor.ExecuteJobs(ctx, jobs)
		if err != nil {
			return usedWork, err
		}
		for j, after := range results {
			usedWork += float64(after.FEvals+after.GEvals+after.CheckEvals) * estimateEvaluationWork(jobs[j])
		}
		// A truncated result says nothing about its remedy, unless another remedy converged instead.
		if slices.ContainsFunc(results, isCapped) {
			if active[0].RunCount >= minRunCount {
				break
			} else if !slices.ContainsFunc(results, func(r record.Result) bool { return hasConverged(&r) }) {
				continue
			}
		}
		for j, c := range active {
			if c.isEliminated = isCapped(results[j]); !c.isEliminated {
				c.addPair(&before, &results[j], parent.Setting.GetNumber(record.ParameterNoise))
			}
		}
		active = slices.DeleteFunc(active, func(c *contender) bool { return c.isEliminated })
		if hasConverged(&before) && slices.ContainsFunc(results, func(r record.Result) bool { return !hasConverged(&r) }) {
			copy(f.Sample[1:i+1], f.Sample[:i])
			f.Sample[0] = runID
		}
	}
	return usedWork, nil
}

func isCapped(r record.Result) bool { return r.StopReason == record.StopCapped }

// selectFinalists eliminates all but the best few contenders. It keeps alternative values of the
// leader's keys, because a later run may need a larger one.
func selectFinalists(contenders []*contender) []*contender {
	var finalists []*contender
	for range finalistCount {
		if leader := selectWinner(slices.DeleteFunc(slices.Clone(contenders), func(c *contender) bool { return slices.Contains(finalists, c) })); leader != nil {
			finalists = append(finalists, leader)
		}
	}
	return slices.DeleteFunc(contenders, func(c *contender) bool {
		c.isEliminated = !slices.Contains(finalists, c) && !(len(finalists) > 0 && c.hasSameKeys(finalists[0]))
		return c.isEliminated
	})
}
