package tuning

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/backend/builtin"
	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/tuning/search"
)

// The default's reference run is capped at referenceLimitRatio times the first run on its
// instance, but no lower than minReferenceLimit.
const referenceLimitRatio, minReferenceLimit = 10, 1000

// A reference is the f that a run on an instance must reach to count as converged: that of the
// default if it converged, and otherwise the lowest of any run.
type reference struct {
	f       float64
	isFinal bool
}

// hasOneConvergenceTest reports whether "converged" means the same for all settings. Otherwise a
// setting could win by stopping early: the methods of an external solver have different tests,
// and scaling changes the meaning of an absolute gtol.
func (t *tuner) hasOneConvergenceTest() bool {
	isTuned := func(key string) bool { return slices.Contains(t.space.Keys, key) }
	_, hasGtol := t.defaultSetting.GetValue(record.ParameterGtol)
	return t.defaultSetting.Solver == builtin.Name && !isTuned("solver") &&
		!((hasGtol || t.space.HasSeveralGtols) && (isTuned("x_scale") || isTuned("f_scale")))
}

// getResolution returns the scoring.Target.Resolution with which values of f are compared.
func (t *tuner) getResolution() float64 {
	if t.hasOneConvergenceTest() {
		return math.Inf(1)
	}
	return math.NaN()
}

// checkAccuracy updates the reference of each instance of a batch, and passes it to the search.
func (t *tuner) checkAccuracy(ctx context.Context, requests []search.Request, runs []runResult) error {
	for i, request := range requests {
		r, run := t.references[request.Instance], runs[i]
		if r == nil {
			r = &reference{f: math.Inf(1)}
			t.references[request.Instance] = r
			if err := t.runReference(ctx, r, request.Instance, max(minReferenceLimit, referenceLimitRatio*run.Evaluations)); err != nil {
				return err
			}
		}
		if run.Capped {
			continue // its f depends on whether a longer run was stored
		}
		if !r.isFinal && run.Value < r.f {
			r.f = run.Value
		}
		if allowance := scoring.ComputeAllowance(run.fStart, scoring.Target{F: r.f, Resolution: t.getResolution()}, scoring.DefaultTolerance); allowance >= 0 {
			t.search.LimitValue(request.Instance, r.f+allowance+scoring.NoiseDeviations*t.defaultSetting.GetNumber(record.ParameterNoise))
		}
	}
	return nil
}

func (t *tuner) runReference(ctx context.Context, r *reference, instance, limit int) error {
	if t.searchBudget > 0 {
		limit = int(min(int64(limit), t.searchBudget-t.race.Evaluations))
	}
	job, err := t.space.NewJob(nil, t.space.GetInstance(instance))
	if err != nil || limit <= 0 {
		return err
	}
	runs, err := t.executeBatch(ctx, []experiment.Request{{Job: job, EvalLimit: limit}})
	if err != nil {
		return err
	}
	if !runs[0].isReused {
		t.search.ChargeEvaluations(runs[0].Evaluations)
	}
	if runs[0].Value < r.f {
		r.f, r.isFinal = runs[0].Value, runs[0].Converged
	}
	return nil
}

// hasDefaultConverged reports whether some reference run converged.
func (t *tuner) hasDefaultConverged() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.references)), func(r *reference) bool { return r.isFinal })
}
