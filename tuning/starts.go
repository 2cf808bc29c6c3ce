package tuning

import (
	"context"
	"math"

	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/tuning/space"
)

const (
	// maxValueGrowth is how far f at a perturbed start may exceed f at its origin, relative to that.
	maxValueGrowth = 10
	shrinkFactor   = 0.1
	maxShrinkCount = 10
)

// moderateStarts shrinks the perturbation of each start that has one until f is finite and of
// the size that it has at the origin. Otherwise a badly scaled variable makes the new starts far
// harder than the user's. The evaluations are checks: they are neither stored nor charged.
func (t *tuner) moderateStarts(ctx context.Context, instances []space.Instance) error {
	runner := executor.New(executor.Options{Workers: 1})
	defer runner.Close()
	var err error
	evaluate := func(instance space.Instance) float64 {
		var job *executor.Job
		if err != nil {
			return math.NaN()
		}
		if job, err = t.space.NewJob(nil, instance); err != nil {
			return math.NaN()
		}
		job.EvalLimit = 2 // f and the gradient
		results, runErr := runner.ExecuteJobs(ctx, []*executor.Job{job})
		if err = runErr; err != nil {
			return math.NaN()
		}
		return results[0].FStart
	}
	for i := range instances {
		if !instances[i].IsPerturbed() {
			continue
		}
		origin := evaluate(instances[i].ScalePerturbation(0))
		limit := origin + maxValueGrowth*math.Abs(origin)
		if origin == 0 {
			limit = math.MaxFloat64
		}
		for count := 0; count < maxShrinkCount && !math.IsNaN(limit) && !(evaluate(instances[i]) <= limit); count++ {
			instances[i] = instances[i].ScalePerturbation(shrinkFactor)
		}
	}
	return err
}
