package ranking

import (
	"context"
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/internal/collection"
	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/backend/builtin"
	"github.com/stepsweep/stepsweep/store"
)

// InstanceKeys are the parameters that define the problem instance, not how it is solved.
var InstanceKeys = []string{"gtol", "noise", "repeat"}

// knownMinimumTolerance allows for a known minimum that is published with few digits.
const knownMinimumTolerance = 1e-4

// An instance is a start with one value of each of InstanceKeys.
type instance struct {
	start      int32
	setting    int32            // one that has the instance's values
	lowestCost int64            // of the runs that solved it; 0 if none did
	baseline   scoring.FixedLog // the cost that counts as 1: lowestCost, unless adjustBaselines changed it

	hasCompleteRun bool // some run was not capped
}

// A score is a sum over runs.
type score struct {
	runCount, solvedCount int64
	logCostRatio          scoring.FixedLog // to the instance's lowest cost, over the solved runs
}

func (s *score) addScore(other score) {
	s.runCount += other.runCount
	s.solvedCount += other.solvedCount
	s.logCostRatio += other.logCostRatio
}

func (s score) computeCostRatio() float64 { return s.logCostRatio.ComputeGeometricMean(s.solvedCount) }

// A settingScore pools the stored settings that differ only in InstanceKeys.
type settingScore struct {
	score
	setting         int32
	logCost         scoring.FixedLog // over the solved runs
	logGapReduction scoring.FixedLog // of the factor by which each run reduced the gap to the lowest f
	resultHash      uint64           // equal for equal results; it depends on ids, so it must not order anything
}

// A scoredRunSet is a set of runs with their instances and scores.
type scoredRunSet struct {
	*scoring.RunSet
	settingAxes, instanceAxes scoring.Axes
	coverage                  Coverage
	instances                 []instance
	scores                    []settingScore
	scoreIndexes              []int32 // by stored setting
	missedMinimumCount        int     // solved instances whose lowest f is above the known minimum
}

func scoreRunSet(ctx context.Context, db *store.Reader, runs *scoring.RunSet, tolerance float64, coverage Coverage) (*scoredRunSet, error) {
	axes, err := runs.ReadSettings(ctx, db)
	if err != nil {
		return nil, err
	}
	s := &scoredRunSet{RunSet: runs, coverage: coverage}
	s.instanceAxes = axes.FilterAxes(func(a *scoring.Axis) bool {
		return slices.Contains(InstanceKeys, a.Key) && s.variesWithinSolver(a, axes)
	})
	s.settingAxes = axes.FilterAxes(func(a *scoring.Axis) bool { return !slices.Contains(InstanceKeys, a.Key) })
	s.assignIndexes()
	targets, err := s.ClassifyRuns(ctx, db, len(s.instances), tolerance, axes.NewNoiseGetter())
	if err != nil {
		return nil, err
	}
	s.findLowestCosts(targets, max(tolerance, knownMinimumTolerance), axes.NewNoiseGetter())
	if coverage != Complete && len(s.Runs) < len(s.scores)*len(s.instances) {
		s.adjustBaselines()
	}
	s.sumScores(targets)
	return s, nil
}

// variesWithinSolver reports whether some solver has several values on axis. If none has, the
// axis must not separate the instances: solvers differ in their defaults, and some lack the key.
// So do some methods of an external solver, whose NULL therefore counts only within one method.
func (s *scoredRunSet) variesWithinSolver(axis *scoring.Axis, axes scoring.Axes) bool {
	const anyMethod = -1
	solvers, methods, codes := axes.FindAxis("solver"), axes.FindAxis("method"), map[[2]int32]int32{}
	for setting := int32(0); axis.Varies() && int(setting) < len(s.SettingIDs.IDs); setting++ {
		for _, method := range []int32{methods.GetCode(setting), anyMethod} {
			if method == anyMethod && axis.GetValue(setting) == nil && solvers.GetValue(setting) != builtin.Name {
				continue
			}
			group := [2]int32{solvers.GetCode(setting), method}
			if code, found := codes[group]; found && code != axis.GetCode(setting) {
				return true
			}
			codes[group] = axis.GetCode(setting)
		}
	}
	return false
}

// groupSettings returns a group index for each stored setting, equal for those that agree on axes.
func (s *scoredRunSet) groupSettings(axes scoring.Axes) []int32 {
	axes = axes.FilterAxes((*scoring.Axis).Varies)
	var indexer collection.Indexer[uint64]
	groups := make([]int32, len(s.SettingIDs.IDs))
	for setting := range groups {
		groups[setting] = indexer.GetIndex(axes.HashSetting(int32(setting)))
	}
	return groups
}

// assignIndexes builds scores and instances. In the common case of constant InstanceKeys it needs no map.
func (s *scoredRunSet) assignIndexes() {
	hasVariants, variants := len(s.instanceAxes) > 0, s.groupSettings(s.instanceAxes)
	s.scoreIndexes, s.scores = make([]int32, len(variants)), make([]settingScore, 0, len(variants))
	if hasVariants {
		s.scoreIndexes = s.groupSettings(s.settingAxes)
	}
	for setting := range int32(len(variants)) {
		if !hasVariants {
			s.scoreIndexes[setting] = setting
		}
		if int(s.scoreIndexes[setting]) == len(s.scores) {
			s.scores = append(s.scores, settingScore{setting: setting})
		}
	}
	var indexer collection.Indexer[[2]int32]
	s.instances = make([]instance, 0, len(s.StartIDs.IDs))
	for i := range s.Runs {
		run := &s.Runs[i]
		if run.Instance = run.Start; hasVariants {
			run.Instance = indexer.GetIndex([2]int32{run.Start, variants[run.Setting]})
		}
		if int(run.Instance) == len(s.instances) {
			s.instances = append(s.instances, instance{start: run.Start, setting: run.Setting})
		}
	}
}

func (s *scoredRunSet) findLowestCosts(targets []scoring.Target, tolerance float64, getNoise func(int32) float64) {
	for i := range s.Runs {
		run := &s.Runs[i]
		instance, target := &s.instances[run.Instance], targets[run.Instance]
		instance.hasCompleteRun = instance.hasCompleteRun || !run.Capped
		if !run.Solved || instance.lowestCost != 0 && instance.lowestCost <= run.Cost {
			continue
		}
		if best := (scoring.Run{FStart: run.FStart, F: target.F}); instance.lowestCost == 0 {
			if target.F = s.ProblemByStart[run.Start].Minimum; !math.IsNaN(target.F) && !best.ReachesTarget(target, tolerance, getNoise(run.Setting)) {
				s.missedMinimumCount++
			}
		}
		instance.lowestCost, instance.baseline = run.Cost, scoring.ToFixedLog(float64(run.Cost))
	}
}

// adjustBaselines fits log cost = setting + instance to the solved runs by alternating least squares.
// Otherwise a setting would gain from an instance on which only expensive settings were run.
// The cheapest setting gets a cost of 1.
func (s *scoredRunSet) adjustBaselines() {
	const iterationCount = 20
	effects := [2][]scoring.FixedLog{make([]scoring.FixedLog, len(s.instances)), make([]scoring.FixedLog, len(s.scores))}
	for i := range 2 * iterationCount {
		side := i % 2
		counts := make([]scoring.FixedLog, len(effects[side]))
		clear(effects[side])
		for j := range s.Runs {
			if run := &s.Runs[j]; run.Solved {
				indexes := [2]int32{run.Instance, s.scoreIndexes[run.Setting]}
				effects[side][indexes[side]] += scoring.ToFixedLog(float64(run.Cost)) - effects[1-side][indexes[1-side]]
				counts[indexes[side]]++
			}
		}
		for j, count := range counts {
			effects[side][j] /= max(count, 1)
		}
	}
	lowest := slices.Min(effects[1])
	for i := range s.instances {
		s.instances[i].baseline = effects[0][i] + lowest
	}
}

func (s *scoredRunSet) scoreRun(run *scoring.Run) score {
	switch {
	case run.Capped:
		return score{}
	case !run.Solved:
		return score{runCount: 1}
	}
	return score{1, 1, scoring.ToFixedLog(float64(run.Cost)) - s.instances[run.Instance].baseline}
}

func (s *scoredRunSet) sumScores(targets []scoring.Target) {
	lowest := slices.Repeat([]float64{math.Inf(1)}, len(s.StartIDs.IDs))
	for i, instance := range s.instances {
		lowest[instance.start] = min(lowest[instance.start], targets[i].F)
	}
	for i := range s.Runs {
		run := &s.Runs[i]
		total := &s.scores[s.scoreIndexes[run.Setting]]
		total.addScore(s.scoreRun(run))
		total.resultHash += scoring.MixHash(run.ComputeHash(), uint64(run.Instance))
		if run.Solved {
			total.logCost += scoring.ToFixedLog(float64(run.Cost))
		}
		target := lowest[run.Start]
		if minimum := s.ProblemByStart[run.Start].Minimum; minimum < target {
			target = minimum
		}
		if factor := (run.FStart - target) / (run.F - target); factor > 1 && !run.Capped {
			total.logGapReduction += scoring.ToFixedLog(min(factor, 1e16))
		}
	}
}

// countAttempts returns the denominator of a score's fraction solved, out of instanceCount instances.
func (s *scoredRunSet) countAttempts(total score, instanceCount int64) int64 {
	if s.coverage == Complete {
		return instanceCount
	}
	return total.runCount
}
