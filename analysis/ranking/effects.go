package ranking

import (
	"cmp"
	"slices"
	"sync"

	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/analysis/sqlvalue"
	"github.com/stepsweep/stepsweep/store"
)

// An Effect holds the score of each value of one parameter, pooled over the other parameters.
// It covers only the methods and searches that were run with several of its values.
type Effect struct {
	Key    string
	Levels []Level // in the order of their values
	// HasNoEffect is true if every value was compared with the others, and none changed a result or cost.
	HasNoEffect bool
}

// A Level is one value of a parameter.
type Level struct {
	Value                 any
	RunCount, SolvedCount int64
	Cost                  float64 // as in RankedSetting
}

// GetSolvedFraction returns the fraction of the level's runs that solved their instance.
func (l Level) GetSolvedFraction() float64 { return float64(l.SolvedCount) / float64(l.RunCount) }

// FindBestAndWorst orders the levels by fraction solved and then by cost.
func (e Effect) FindBestAndWorst() (best, worst Level) {
	compare := func(a, b Level) int {
		return cmp.Or(cmp.Compare(b.GetSolvedFraction(), a.GetSolvedFraction()), cmp.Compare(a.Cost, b.Cost))
	}
	return slices.MinFunc(e.Levels, compare), slices.MaxFunc(e.Levels, compare)
}

func isAlgorithmKey(key string) bool { return key == "solver" || key == "method" || key == "search" }

func (s *scoredRunSet) computeEffects() []Effect {
	algorithms := s.groupSettings(s.settingAxes.FilterAxes(func(a *scoring.Axis) bool { return isAlgorithmKey(a.Key) }))
	axes := s.settingAxes.FilterAxes((*scoring.Axis).DistinguishesSettings)
	effects := make([]Effect, len(axes))
	var group sync.WaitGroup
	for i, axis := range axes {
		group.Go(func() {
			isPooled := newPoolingFilter(axis, algorithms)
			levels := s.computeLevels(axis, isPooled)
			effects[i] = Effect{axis.Key, levels, s.hasNoEffect(axis, isPooled, len(levels))}
		})
	}
	group.Wait()
	return slices.DeleteFunc(effects, func(e Effect) bool { return len(e.Levels) < 2 })
}

// newPoolingFilter rejects the settings that ignore axis, and those of an algorithm in which it is
// constant, so that a default that differs by method is not credited with the method's effect.
// algorithms holds a group index by stored setting.
func newPoolingFilter(axis *scoring.Axis, algorithms []int32) func(setting int32) bool {
	firstCodes := make([]int32, slices.Max(algorithms)+1) // code + 1
	varies := make([]bool, len(firstCodes))
	for setting, algorithm := range algorithms {
		code := axis.GetCode(int32(setting)) + 1
		firstCodes[algorithm] = cmp.Or(firstCodes[algorithm], code)
		varies[algorithm] = varies[algorithm] || code != firstCodes[algorithm]
	}
	isAlgorithm, isOptional := isAlgorithmKey(axis.Key), store.IsOptionalParameter(axis.Key)
	return func(setting int32) bool {
		return (isAlgorithm || varies[algorithms[setting]]) && (isOptional || axis.GetValue(setting) != nil)
	}
}

func (s *scoredRunSet) computeLevels(axis *scoring.Axis, isPooled func(setting int32) bool) (levels []Level) {
	sums := make([]score, len(axis.Values))
	for i := range s.scores {
		if total := &s.scores[i]; isPooled(total.setting) {
			sums[axis.GetCode(total.setting)].addScore(total.score)
		}
	}
	for code, sum := range sums {
		if sum.runCount > 0 {
			levels = append(levels, Level{axis.Values[code], sum.runCount, sum.solvedCount, sum.computeCostRatio()})
		}
	}
	slices.SortFunc(levels, func(a, b Level) int { return sqlvalue.CompareValues(a.Value, b.Value) })
	return levels
}

// hasNoEffect groups the settings that differ in axis alone. It reports whether each group has
// several settings with equal results, and some group has all levelCount values.
func (s *scoredRunSet) hasNoEffect(axis *scoring.Axis, isPooled func(setting int32) bool, levelCount int) (hasAllLevels bool) {
	type settingGroup struct {
		resultHash uint64
		size       int
	}
	otherAxes := s.settingAxes.FilterAxes(func(other *scoring.Axis) bool { return other != axis && other.Varies() })
	// A sample of one group in 64 nearly always shows a difference, and needs only a small map.
	for _, sampleMask := range []uint64{63, 0} {
		groups := map[uint64]settingGroup{}
		for i := range s.scores {
			total := &s.scores[i]
			key := otherAxes.HashSetting(total.setting)
			if key&sampleMask != 0 || !isPooled(total.setting) {
				continue
			}
			group := groups[key]
			if group.size > 0 && group.resultHash != total.resultHash {
				return false
			}
			groups[key] = settingGroup{total.resultHash, group.size + 1}
		}
		for _, group := range groups {
			if group.size == 1 {
				return false
			}
			hasAllLevels = hasAllLevels || group.size == levelCount
		}
	}
	return hasAllLevels
}
