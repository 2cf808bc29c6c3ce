package ranking

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/analysis/scoring"
)

// compareScores orders the better score first. A partial sweep is ordered by means over each
// setting's own runs. A race is not, since a few runs may look good by chance, and it gives
// more runs to better settings.
func (s *scoredRunSet) compareScores(a, b *settingScore) int {
	if s.coverage == Partial && a.runCount != b.runCount {
		return cmp.Or(cmp.Compare(b.solvedCount*a.runCount, a.solvedCount*b.runCount), cmp.Compare(a.computeCostRatio(), b.computeCostRatio()),
			cmp.Compare(b.logGapReduction.ComputeGeometricMean(b.runCount), a.logGapReduction.ComputeGeometricMean(a.runCount)))
	}
	return cmp.Or(cmp.Compare(b.solvedCount, a.solvedCount), cmp.Compare(a.logCostRatio, b.logCostRatio), cmp.Compare(b.logGapReduction, a.logGapReduction))
}

// newComparator returns a total order of indexes into scores. Of equal scores it prefers higher
// limits, which are safer on a harder problem.
func (s *scoredRunSet) newComparator() func(i, j int32) int {
	varying := s.settingAxes.FilterAxes((*scoring.Axis).Varies)
	limits := varying.FilterAxes(func(a *scoring.Axis) bool { return strings.HasPrefix(a.Key, "max_") })
	return func(i, j int32) int {
		a, b := &s.scores[i], &s.scores[j]
		if order := s.compareScores(a, b); order != 0 {
			return order
		}
		return cmp.Or(limits.CompareSettings(b.setting, a.setting), varying.CompareSettings(a.setting, b.setting))
	}
}

// selectBest returns the indexes of the best scores in order. With options.Fold it lists one of
// each set with identical results, and counts the others by resultHash.
func (s *scoredRunSet) selectBest(options RankOptions) (best []int32, identicalCounts map[uint64]int) {
	compare, threshold := s.newComparator(), s.findThreshold(options.Top)
	positions, identicalCounts := map[uint64]int{}, map[uint64]int{}
	for i := range int32(len(s.scores)) {
		score := &s.scores[i]
		if score.runCount == 0 || threshold != nil && s.compareScores(score, threshold) > 0 { // all its runs may be capped
			continue
		}
		if position, found := positions[score.resultHash]; found {
			if identicalCounts[score.resultHash]++; compare(i, best[position]) < 0 {
				best[position] = i
			}
			continue
		}
		if options.Fold {
			positions[score.resultHash] = len(best)
		}
		best = append(best, i)
	}
	slices.SortFunc(best, compare)
	return best[:min(len(best), cmp.Or(options.Top, len(best)))], identicalCounts
}

// findThreshold returns the count-th best distinct score, or nil, so that a short list needs no full sort.
func (s *scoredRunSet) findThreshold(count int) *settingScore {
	const maxCount = 1000
	if count == 0 || count > maxCount {
		return nil
	}
	var best []*settingScore
	for i := range s.scores {
		score := &s.scores[i]
		if score.runCount == 0 || len(best) == count && s.compareScores(score, best[count-1]) >= 0 {
			continue
		}
		if position, found := slices.BinarySearchFunc(best, score, s.compareScores); !found {
			best = slices.Insert(best[:min(len(best), count-1)], position, score)
		}
	}
	if len(best) < count {
		return nil
	}
	return best[count-1]
}

// SelectBestByValue returns a ranking that lists the best setting for each of the maxCount best
// values of a parameter, in the order of the values. It returns nil if the parameter is constant.
func (r *Ranking) SelectBestByValue(key string, maxCount int) *Ranking {
	s := r.runs
	axes := s.settingAxes.FilterAxes(func(a *scoring.Axis) bool { return a.Key == key && a.Varies() })
	if len(axes) == 0 {
		return nil
	}
	compare, bestByCode := s.newComparator(), map[int32]int32{}
	for i := range int32(len(s.scores)) {
		code := axes[0].GetCode(s.scores[i].setting)
		if best, found := bestByCode[code]; s.scores[i].runCount > 0 && (!found || compare(i, best) < 0) {
			bestByCode[code] = i
		}
	}
	best := slices.SortedFunc(maps.Values(bestByCode), compare)[:min(maxCount, len(bestByCode))]
	slices.SortFunc(best, func(i, j int32) int { return axes.CompareSettings(s.scores[i].setting, s.scores[j].setting) })
	selected := *r
	selected.listSettings(best, s.settingAxes.FilterAxes((*scoring.Axis).DistinguishesSettings), nil)
	return &selected
}
