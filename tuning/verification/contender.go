package verification

import (
	"cmp"
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/record"
)

// A contender is a candidate with its results on the sampled runs so far.
type contender struct {
	remedy diagnosis.Remedy
	diagnosis.Effect
	isEliminated bool
	err          error // why the remedy cannot be applied to some run

	lostCount                 int // runs that converged only before the remedy
	stalledCount              int // runs that stalled before the remedy, and that it takes no further
	evalsBefore, evalsAfter   float64
	logRatioSum               float64 // of evaluations after over before
	countsBefore, countsAfter health.RunCounts
}

func hasConverged(r *record.Result) bool {
	return r.Outcome == record.Converged && r.RemainingDecrease == 0
}

func countEvaluations(r *record.Result) float64 { return float64(max(1, r.FEvals+r.GEvals+r.HEvals)) }

// countTrials omits the trials of a run that has no rejection rate.
func countTrials(r *record.Result) health.RunCounts {
	if !r.HasDecreaseTest {
		return health.RunCounts{}
	}
	return health.RunCounts{Trials: int64(r.Trials), Rejected: int64(r.Rejected)}
}

// addPair adds the results of one run. noise is the standard deviation of f before the remedy.
func (c *contender) addPair(before, after *record.Result, noise float64) {
	c.RunCount++
	if hasConverged(before) {
		c.ConvergedBefore++
	}
	if hasConverged(after) {
		c.ConvergedAfter++
	} else if hasConverged(before) {
		c.lostCount++
	}
	c.countsBefore.AddCounts(countTrials(before))
	c.countsAfter.AddCounts(countTrials(after))
	c.evalsBefore += countEvaluations(before)
	c.evalsAfter += countEvaluations(after)
	c.logRatioSum += math.Log(countEvaluations(after) / countEvaluations(before))

	lowest := min(before.FFinal, after.FFinal)
	tolerance := scoring.DefaultTolerance*math.Abs(before.FStart-lowest) + 1e-13*math.Abs(lowest) + 6*noise
	switch {
	case after.FFinal > before.FFinal+tolerance, math.IsNaN(after.FFinal) && !math.IsNaN(before.FFinal):
		c.HigherCount++
	case after.FFinal < before.FFinal-tolerance:
		c.LowerCount++
	case !hasConverged(after) && (before.Outcome == record.Stalled || before.Outcome == record.SearchFailed):
		c.stalledCount++
	}
}

func (c *contender) getEffect() diagnosis.Effect {
	effect := c.Effect
	effect.EvaluationRatio = c.evalsAfter / c.evalsBefore
	effect.RateBefore, effect.RateAfter = c.countsBefore.GetRejectionRate(), c.countsAfter.GetRejectionRate()
	return effect
}

func (c *contender) getConvergedGain() int { return c.ConvergedAfter - c.ConvergedBefore }

// A benefit classifies how a contender helps.
type benefit int

// The benefits, in ascending order.
const (
	noBenefit benefit = iota
	lowersF           // at any cost, and without converging more often
	improves          // converges more often, or is cheaper
)

// getBenefit demands margins, because the sample must predict the effect on the other runs.
func (c *contender) getBenefit() benefit {
	const maxCostRatio = 0.9
	gain := c.getConvergedGain()
	switch {
	case c.err != nil || c.isEliminated || c.RunCount == 0 || gain < 4*c.lostCount || gain == 0 && 2*c.stalledCount > c.RunCount:
		return noBenefit
	case gain > 0 && 2*(c.HigherCount-c.LowerCount) < gain && (8*gain >= c.RunCount || c.evalsAfter <= c.evalsBefore):
		return improves
	case 3*c.HigherCount <= c.LowerCount && c.evalsAfter <= maxCostRatio*c.evalsBefore && math.Exp(c.logRatioSum/float64(c.RunCount)) <= maxCostRatio:
		return improves
	case c.HigherCount == 0 && 2*c.LowerCount > c.RunCount:
		return lowersF
	}
	return noBenefit
}

func (c *contender) hasSameKeys(other *contender) bool {
	return slices.EqualFunc(c.remedy.Overrides, other.remedy.Overrides, func(a, b diagnosis.Override) bool { return a.Key == b.Key })
}

// selectWinner returns the best contender that helps, or nil. To displace an earlier one, a contender
// must converge more often, or be clearly cheaper through other keys. Of a sequence of limits, the
// first that suffices therefore wins. Further overrides must also save a part of the original cost.
func selectWinner(contenders []*contender) (winner *contender) {
	const displacingCostRatio, minSavedFraction = 0.8, 0.05
	for _, c := range contenders {
		if c.getBenefit() == noBenefit {
			continue
		}
		if winner == nil {
			winner = c
			continue
		}
		order := cmp.Or(cmp.Compare(c.getBenefit(), winner.getBenefit()), cmp.Compare(c.getConvergedGain(), winner.getConvergedGain()))
		if order == 0 && c.getBenefit() == lowersF {
			order = cmp.Compare(c.LowerCount, winner.LowerCount)
		}
		isCheaper := c.evalsAfter < displacingCostRatio*winner.evalsAfter &&
			(len(c.remedy.Overrides) <= len(winner.remedy.Overrides) || winner.evalsAfter-c.evalsAfter > minSavedFraction*c.evalsBefore)
		if order > 0 || order == 0 && !c.hasSameKeys(winner) && isCheaper {
			winner = c
		}
	}
	return winner
}
