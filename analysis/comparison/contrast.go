package comparison

import (
	"cmp"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/internal/collection"
	"github.com/stepsweep/stepsweep/analysis/scoring"
)

// A Contrast summarizes a set of pairs. B is better in a pair if it alone solved the instance, or
// else it alone converged, at an f that is not higher. Otherwise, if both solved it, B must cost less;
// if neither did, B must be better in f or in cost, and worse in neither.
type Contrast struct {
	Label                              string
	PairCount, BetterCount, WorseCount int64
	SolvedA, SolvedB, BothSolved       int64
	LowerA, LowerB                     int64 // pairs that neither solved, by which ended at the lower f

	Gain        scoring.Estimate // in the fraction solved
	Cost        scoring.Estimate // evaluations of B over A: the geometric mean where both solved
	Verdict     Verdict
	Significant bool // the verdict rests on a 95% interval
}

// A Verdict is decided by the first of these whose interval shows a difference: fraction solved,
// fraction converged, cost, pairs won. Without intervals, the values decide. So do pairs that were
// solved or converged on one side only, if all favor the same side and no interval opposes it.
type Verdict string

// The verdicts on B.
const (
	Better  Verdict = "better"
	Worse   Verdict = "worse"
	Same    Verdict = "same"
	Unclear Verdict = "unclear"
)

// comparePair returns the sums of one pair, and which run ended at the lower f: 1 for B, -1 for A.
func (s *pairedRunSet) comparePair(p pair) (sum pairSum, byValue int64) {
	a, b, toInt := &s.Runs[p.a], &s.Runs[p.b], collection.BoolToInt
	sum = pairSum{pairCount: 1, solvedGain: toInt(b.Solved) - toInt(a.Solved)}
	byCost := int64(cmp.Compare(a.Cost, b.Cost))
	if a.Solved && b.Solved {
		sum.bothSolved, sum.logCostRatio = 1, scoring.ToFixedLog(float64(b.Cost))-scoring.ToFixedLog(float64(a.Cost))
	} else if !a.Solved && !b.Solved && s.ProblemByStart[a.Start] == s.ProblemByStart[b.Start] {
		byValue = compareFinalValues(a, b)
		if byValue == 0 && a.F >= a.FStart { // failing sooner without progress is no improvement
			byCost = 0
		}
	}
	if gain := toInt(s.totals[p.b].Converged && b.Stationary) - toInt(s.totals[p.a].Converged && a.Stationary); gain*cmp.Or(sum.solvedGain, byValue) >= 0 {
		sum.convergedGain = gain
	}
	sum.netWins = cmp.Or(sum.solvedGain, sum.convergedGain, int64(cmp.Compare(byValue+byCost, 0)))
	return sum, byValue
}

// compareFinalValues is positive if b ended at a lower f.
func compareFinalValues(a, b *scoring.Run) int64 {
	if a.ReachesTarget(scoring.Target{F: b.F}, scoring.DefaultTolerance, 0) && b.ReachesTarget(scoring.Target{F: a.F}, scoring.DefaultTolerance, 0) {
		return 0
	}
	return int64(cmp.Compare(-b.F, -a.F)) // NaN is less than any number
}

// partitionPairs returns a contrast for each label.
func (s *pairedRunSet) partitionPairs(getLabel func(pair) string) (contrasts []Contrast) {
	sizes, groups := map[string]int{}, map[string][]pair{}
	for _, p := range s.pairs {
		sizes[getLabel(p)]++
	}
	for _, p := range s.pairs {
		label := getLabel(p)
		groups[label] = append(slices.Grow(groups[label], sizes[label]-len(groups[label])), p)
	}
	for label, pairs := range groups {
		contrasts = append(contrasts, s.computeContrast(label, pairs, false))
	}
	getNetChange := func(c Contrast) int64 { return max(c.BetterCount-c.WorseCount, c.WorseCount-c.BetterCount) }
	slices.SortFunc(contrasts, func(a, b Contrast) int {
		return cmp.Or(cmp.Compare(getNetChange(b), getNetChange(a)), cmp.Compare(a.Label, b.Label))
	})
	for i, c := range contrasts[:min(len(contrasts), scoring.MaxIntervalCount)] {
		contrasts[i] = s.computeContrast(c.Label, groups[c.Label], true)
	}
	return contrasts
}

// A pairSum holds the sums over pairs that the bootstrap resamples.
type pairSum struct {
	pairCount, solvedGain, convergedGain, netWins, bothSolved int64
	logCostRatio                                              scoring.FixedLog
}

func (s *pairSum) addSum(other pairSum) {
	*s = pairSum{s.pairCount + other.pairCount, s.solvedGain + other.solvedGain, s.convergedGain + other.convergedGain,
		s.netWins + other.netWins, s.bothSolved + other.bothSolved, s.logCostRatio + other.logCostRatio}
}

// computeStatistics returns the criteria of a Verdict, in order.
func (s pairSum) computeStatistics() [4]float64 {
	count := float64(s.pairCount)
	return [...]float64{float64(s.solvedGain) / count, float64(s.convergedGain) / count, s.logCostRatio.ComputeGeometricMean(s.bothSolved), float64(s.netWins) / count}
}

// computeContrast adds intervals if resample is true and the pairs span enough units.
func (s *pairedRunSet) computeContrast(label string, pairs []pair, resample bool) Contrast {
	c, toInt := Contrast{Label: label}, collection.BoolToInt
	var total pairSum
	var byUnit []pairSum
	var hasGain, hasLoss bool // in solving or converging
	if resample {
		byUnit = make([]pairSum, s.bootstrap.UnitCount)
	}
	for _, p := range pairs {
		a, b := &s.Runs[p.a], &s.Runs[p.b]
		sum, byValue := s.comparePair(p)
		if total.addSum(sum); resample {
			byUnit[s.bootstrap.GetUnit(a.Start, a.Setting)].addSum(sum)
		}
		hasGain, hasLoss = hasGain || sum.solvedGain+sum.convergedGain > 0, hasLoss || sum.solvedGain+sum.convergedGain < 0
		c.LowerA, c.LowerB = c.LowerA+toInt(byValue < 0), c.LowerB+toInt(byValue > 0)
		c.BetterCount, c.WorseCount = c.BetterCount+toInt(sum.netWins > 0), c.WorseCount+toInt(sum.netWins < 0)
		c.SolvedA, c.SolvedB = c.SolvedA+toInt(a.Solved), c.SolvedB+toInt(b.Solved)
	}
	var sums []pairSum
	if collection.CountMatches(byUnit, func(sum pairSum) bool { return sum.pairCount > 0 }) >= scoring.MinStartCount {
		sums = scoring.SumResamples(s.bootstrap, byUnit, (*pairSum).addSum)
	}
	var convergedGain, netWins scoring.Estimate
	for k, estimate := range []*scoring.Estimate{&c.Gain, &convergedGain, &c.Cost, &netWins} {
		if *estimate = scoring.NewPointEstimate(total.computeStatistics()[k]); sums != nil {
			estimate.SetInterval(func(i int) float64 { return sums[i].computeStatistics()[k] })
		}
	}
	hasCostInterval := collection.CountMatches(byUnit, func(sum pairSum) bool { return sum.bothSolved > 0 }) >= scoring.MinStartCount
	costOrder := -c.Cost.CompareInterval(1)
	if sums != nil && !hasCostInterval { // too few starts were solved by both for the cost to decide
		c.Cost, costOrder = scoring.NewPointEstimate(c.Cost.Value), 0
	}
	if c.BetterCount+c.WorseCount < (c.LowerA+c.LowerB+1)/2 { // most pairs traded f for cost, so the few others decide nothing
		netWins = scoring.NewPointEstimate(0)
	}
	c.PairCount, c.BothSolved = total.pairCount, total.bothSolved
	direction := cmp.Or(c.Gain.CompareInterval(0), convergedGain.CompareInterval(0), costOrder, netWins.CompareInterval(0))
	c.Significant = direction != 0 && sums != nil
	if oneSided := int(toInt(hasGain) - toInt(hasLoss)); oneSided != 0 && oneSided != direction {
		direction, c.Significant = direction+oneSided, false
	}
	if c.Verdict = [...]Verdict{Worse, Unclear, Better}[1+direction]; c.BetterCount+c.WorseCount+c.LowerA+c.LowerB == 0 {
		c.Verdict = Same
	}
	return c
}
