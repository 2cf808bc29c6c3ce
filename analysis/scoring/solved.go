package scoring

import (
	"context"
	"encoding/json"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/store"
)

// DefaultTolerance is the fraction of the possible decrease that a solved run may miss.
const DefaultTolerance = 1e-5

// A Target is a value of f that runs should reach. Every quantity in the test is proportional to
// f and independent of the units of x, so the scale of a problem does not affect it.
type Target struct {
	F float64
	// Resolution is how far above its minimum a stationary run may be, given its gradient:
	// on a convex basin f − f* ≤ ‖g‖·‖x − x*‖. It is NaN if that is unknown.
	Resolution float64
}

// NoiseDeviations is the number of standard deviations of noise by which a solved run may exceed its target.
const NoiseDeviations = 6

// ComputeAllowance returns how far above target a run from fStart may end: tolerance times the
// possible decrease. It is bounded by the size and the resolution of the target, so that a very
// high fStart admits no worse minimum.
func ComputeAllowance(fStart float64, target Target, tolerance float64) float64 {
	const relativeRounding, fallbackFraction = 1e-14, 1e-3
	decrease, size := max(fStart-target.F, 0), math.Abs(target.F)
	bound := target.Resolution / DefaultTolerance
	if math.IsNaN(decrease) { // an imported run may have no fStart
		decrease, bound = size, 0
	} else if math.IsNaN(bound) {
		bound = fallbackFraction * decrease
	}
	return tolerance*min(decrease, max(size, bound)) + relativeRounding*size
}

// ReachesTarget reports whether the run ended as low as target, given the deviation of its noise.
func (r *Run) ReachesTarget(target Target, tolerance, noise float64) bool {
	return r.F-target.F <= ComputeAllowance(r.FStart, target, tolerance)+NoiseDeviations*noise
}

// ClassifyRuns sets Solved in every run, and returns the target of each instance: the lowest f of
// its runs. getNoise returns the standard deviation of f under a setting.
func (s *RunSet) ClassifyRuns(ctx context.Context, db *store.Reader, instanceCount int, tolerance float64, getNoise func(setting int32) float64) ([]Target, error) {
	lengths, err := s.readLengthScales(ctx, db)
	if err != nil {
		return nil, err
	}
	targets := make([]Target, instanceCount)
	for i := range targets {
		targets[i] = Target{math.Inf(1), math.NaN()}
	}
	for i := range s.Runs {
		run := &s.Runs[i]
		target := &targets[run.Instance]
		if run.F < target.F {
			target.F = run.F
		}
		if resolution := float64(run.GradNorm) * lengths[s.ProblemByStart[run.Start]]; run.Stationary && resolution > 0 && !(resolution < target.Resolution) {
			target.Resolution = resolution
		}
	}
	for i := range s.Runs {
		run := &s.Runs[i]
		target, noise := targets[run.Instance], getNoise(run.Setting)
		// A run that stalled at a nondifferentiable point has no small gradient, so it must reach the known minimum.
		minimum := Target{s.ProblemByStart[run.Start].Minimum, math.NaN()}
		run.Solved = run.ReachesTarget(target, tolerance, noise) && (run.Stationary || run.Stalled && run.ReachesTarget(minimum, tolerance, noise))
	}
	return targets, nil
}

// readLengthScales returns for each problem a bound of the distances in x: ‖x₀‖ + ‖x‖ of the
// stationary run with the highest FStart.
func (s *RunSet) readLengthScales(ctx context.Context, db *store.Reader) (map[*store.ProblemSummary]float64, error) {
	highest := map[*store.ProblemSummary]*Run{}
	for i := range s.Runs {
		run := &s.Runs[i]
		if !run.Stationary {
			continue
		}
		problem := s.ProblemByStart[run.Start]
		if other := highest[problem]; other == nil || run.FStart > other.FStart || run.FStart == other.FStart && run.F < other.F {
			highest[problem] = run
		}
	}
	lengths := map[*store.ProblemSummary]float64{}
	for problem, run := range highest {
		initial, final, err := db.ReadEndpoints(ctx, s.StartIDs.IDs[run.Start], s.SettingIDs.IDs[run.Setting])
		if err != nil {
			return nil, err
		}
		for _, text := range []string{initial, final} {
			var point []float64
			if json.Unmarshal([]byte(text), &point) == nil { // an imported run may have no point
				lengths[problem] += floats.Norm(point, 2)
			}
		}
	}
	return lengths, nil
}
