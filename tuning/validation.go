package tuning

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/stepsweep/stepsweep/analysis/race"
	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/tuning/search"
)

// maxUsefulRatio is the highest ratio of costs for which leaving the default is recommended.
const maxUsefulRatio = 0.95

// A runResult is the result of a run with its initial f.
type runResult struct {
	search.Result
	fStart float64
	// isReused is set if an earlier complete run of this tune answered the request, so that it was not charged.
	isReused bool
}

// A resultPair holds the winner's and the default's result on one new start.
type resultPair [2]runResult

// judgePairs recommends the winner if it is significantly cheaper, with failures penalized as in
// the search, or cheaper where both converged and no less reliable. It never recommends a winner
// that ends at a higher f significantly more often.
func judgePairs(pairs []resultPair, cutoff int, resolution, noise float64) (*race.Validation, race.Verdict) {
	v := &race.Validation{StartCount: len(pairs)}
	var logRatios, penalizedLogRatios []float64
	for _, pair := range pairs {
		costs, bothConverged := [2]float64{}, pair[0].Converged && pair[1].Converged
		for i, tally := range []*race.Tally{&v.Winner, &v.Default} {
			run, other := pair[i], pair[1-i]
			if costs[i] = search.FailureFactor * max(float64(cutoff), run.Cost, other.Cost); run.Converged {
				costs[i] = run.Cost
				tally.ConvergedCount++
			}
			target := scoring.Target{F: other.Value, Resolution: resolution}
			if bothConverged && !(&scoring.Run{FStart: run.fStart, F: run.Value}).ReachesTarget(target, scoring.DefaultTolerance, noise) {
				tally.HigherCount++
			}
		}
		if penalizedLogRatios = append(penalizedLogRatios, math.Log(costs[0]/costs[1])); bothConverged {
			logRatios = append(logRatios, math.Log(costs[0]/costs[1]))
		}
	}
	v.CostRatio = estimateRatio(logRatios)
	isUseful := func(r *race.Ratio) bool { return r != nil && r.Value <= maxUsefulRatio && 0 < r.High && r.High < 1 }
	switch {
	case len(pairs) < scoring.MinStartCount:
		return v, race.Unvalidated
	case v.EndsHigher():
		return v, race.KeepDefault
	case isUseful(estimateRatio(penalizedLogRatios)), isUseful(v.CostRatio) && v.Winner.ConvergedCount >= v.Default.ConvergedCount:
		return v, race.UseWinner
	}
	return v, race.KeepDefault
}

// estimateRatio returns the geometric mean with Student's interval, or nil for an empty sample.
func estimateRatio(logRatios []float64) *race.Ratio {
	if len(logRatios) == 0 {
		return nil
	}
	mean, deviation := stat.MeanStdDev(logRatios, nil)
	ratio, count := &race.Ratio{Value: math.Exp(mean)}, float64(len(logRatios))
	if count >= scoring.MinStartCount {
		radius := distuv.StudentsT{Sigma: 1, Nu: count - 1}.Quantile(0.975) * stat.StdErr(deviation, count)
		ratio.Low, ratio.High = math.Exp(mean-radius), math.Exp(mean+radius)
	}
	return ratio
}
