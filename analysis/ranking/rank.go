// Package ranking orders settings by the fraction of problem instances solved, then by cost.
package ranking

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/analysis/internal/collection"
	"github.com/stepsweep/stepsweep/analysis/race"
	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/analysis/sqlvalue"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

// RankOptions configures a ranking.
type RankOptions struct {
	Top       int     // maximum number of settings to list; 0 for all
	Fold      bool    // list only one of the settings that have identical results in every run
	Tolerance float64 // below 1; 0 for scoring.DefaultTolerance
	// HessianWeight is the cost of a Hessian or Jacobian; 0 for dim. Only RankSettings reads it.
	HessianWeight int
}

// A Coverage says why a setting may lack a run on an instance.
type Coverage int

// The coverages.
const (
	Complete Coverage = iota // the grid has no such run, so the instance counts as unsolved
	Partial                  // the sweep is unfinished, so each setting is judged on its own runs
	Raced                    // a tuner chose the runs
)

func findCoverage(ctx context.Context, db *store.Reader, sweepID int64) (Coverage, error) {
	sweeps, err := db.Sweeps(ctx)
	switch i := slices.IndexFunc(sweeps, func(s store.Sweep) bool { return s.ID == sweepID }); {
	case i < 0:
		return Complete, err
	case sweeps[i].Kind == store.KindTune:
		return Raced, nil
	case sweeps[i].Status != store.Finished:
		return Partial, nil
	}
	return Complete, nil
}

// A Ranking orders settings by the fraction of instances that they solved, and then by cost.
//
// An instance is a problem, a start, and one value each of gtol, noise and repeat; a setting is
// the other parameters. A run solved its instance if it reached a stationary point at the lowest f
// of any run of the instance.
type Ranking struct {
	Keys         []string // the parameters that distinguish the settings
	Best         []RankedSetting
	SettingCount int // listed or not
	Effects      []Effect
	Coverage     Coverage
	CappedCount  int // runs that a tuner stopped; they are not scored

	ProblemCount, StartCount, InstanceCount int
	InstanceKeys                            []string // those of gtol, noise and repeat that vary
	Unsolved                                int      // instances that no setting solved, except those with only capped runs
	MissedMinimumCount                      int      // solved instances whose lowest f is above the known minimum
	IncompleteCount                         int      // settings that lack a run on some instance
	Resampled                               bool     // there are enough starts for intervals

	runs        *scoredRunSet
	tunedWinner string // lines of a grid; set if the selection is a whole tune that has a winner
}

// A RankedSetting is one row of a Ranking.
type RankedSetting struct {
	Rank       int
	Parameters []scoring.Parameter // one for each of the ranking's Keys
	Setting    []scoring.Parameter // all that it uses, except those of the instance

	RunCount, SolvedCount int64
	AttemptCount          int64 // all instances under Complete coverage, and else RunCount
	SolvedFraction        scoring.Estimate
	// Cost is the geometric mean, over the solved instances, of the evaluations divided by the
	// instance's lowest. Evals is that of the evaluations. Both are NaN if it solved none.
	Cost  scoring.Estimate
	Evals float64
	// Digits is the mean log10 of the factor by which its runs reduced the gap to the lowest f.
	// It orders the settings that solved nothing.
	Digits float64

	Tied           bool // not significantly worse than the first
	IdenticalCount int  // further settings that were folded into this one

	scoreIndex int32
}

// FormatLabel names the setting by the parameters that distinguish it.
func (r RankedSetting) FormatLabel() string {
	var words []string
	for _, p := range r.Parameters {
		if p.Value != nil && isAlgorithmKey(p.Key) {
			words = append(words, store.ToString(p.Value))
		} else if p.Value != nil && p.Value != "{}" {
			words = append(words, p.String())
		}
	}
	i := max(0, slices.IndexFunc(r.Setting, func(p scoring.Parameter) bool { return p.Key == "method" }))
	return cmp.Or(strings.Join(words, " "), sqlvalue.FormatExactValue(r.Setting[i].Value))
}

// RankSettings ranks the settings of the selected runs.
func RankSettings(ctx context.Context, db *store.Reader, selection store.Selection, options RankOptions) (*Ranking, error) {
	runs, err := scoring.NewRunSet(ctx, db)
	if err != nil {
		return nil, err
	}
	runs.HessianWeight = options.HessianWeight
	if err := db.ScanRuns(ctx, selection, runs.NewScanner()); err != nil {
		return nil, err
	}
	return RankScannedRuns(ctx, db, selection, runs, options)
}

// RankScannedRuns ranks the settings of a selection whose runs were already scanned.
func RankScannedRuns(ctx context.Context, db *store.Reader, selection store.Selection, runs *scoring.RunSet, options RankOptions) (*Ranking, error) {
	coverage, err := findCoverage(ctx, db, selection.Sweep)
	if err != nil {
		return nil, err
	}
	s, err := scoreRunSet(ctx, db, runs, cmp.Or(options.Tolerance, scoring.DefaultTolerance), coverage)
	if err != nil {
		return nil, err
	}
	r := &Ranking{
		SettingCount: len(s.scores), Effects: s.computeEffects(), runs: s, Coverage: coverage,
		CappedCount:  collection.CountMatches(s.Runs, func(run scoring.Run) bool { return run.Capped }),
		ProblemCount: len(s.Problems), StartCount: len(s.StartIDs.IDs), InstanceCount: len(s.instances),
		InstanceKeys: s.instanceAxes.ListKeys(), MissedMinimumCount: s.missedMinimumCount,
		Unsolved:        collection.CountMatches(s.instances, func(i instance) bool { return i.lowestCost == 0 && i.hasCompleteRun }),
		IncompleteCount: collection.CountMatches(s.scores, func(total settingScore) bool { return total.runCount < int64(len(s.instances)) }),
	}
	shownAxes := s.settingAxes.FilterAxes(func(a *scoring.Axis) bool {
		return slices.ContainsFunc(r.Effects, func(e Effect) bool { return e.Key == a.Key && !(e.HasNoEffect && options.Fold) })
	})
	best, identicalCounts := s.selectBest(options)
	r.Keys = shownAxes.ListKeys()
	r.listSettings(best, shownAxes, identicalCounts)
	r.addIntervals()
	if coverage == Raced && selection.Where == "" {
		if tune, err := race.ReadRace(ctx, db, selection.Sweep); err == nil {
			r.tunedWinner = tune.Grid
		} else if !input.IsInputError(err) { // a tune has no race until its first save
			return nil, err
		}
	}
	return r, nil
}

// listSettings sets Best.
func (r *Ranking) listSettings(scoreIndexes []int32, shownAxes scoring.Axes, identicalCounts map[uint64]int) {
	r.Best = make([]RankedSetting, len(scoreIndexes))
	for i, scoreIndex := range scoreIndexes {
		total := &r.runs.scores[scoreIndex]
		attemptCount := r.runs.countAttempts(total.score, int64(r.InstanceCount))
		r.Best[i] = RankedSetting{
			AttemptCount: attemptCount, Rank: i + 1, Parameters: shownAxes.GetParameters(total.setting), scoreIndex: scoreIndex,
			Setting:  slices.DeleteFunc(r.runs.settingAxes.GetParameters(total.setting), func(p scoring.Parameter) bool { return p.Value == nil }),
			RunCount: total.runCount, SolvedCount: total.solvedCount, IdenticalCount: identicalCounts[total.resultHash],
			SolvedFraction: scoring.NewPointEstimate(float64(total.solvedCount) / float64(attemptCount)),
			Cost:           scoring.NewPointEstimate(total.computeCostRatio()), Evals: total.logCost.ComputeGeometricMean(total.solvedCount),
			Digits: math.Log10(total.logGapReduction.ComputeGeometricMean(attemptCount)),
			Tied:   i == 0 || total.solvedCount > 0 && total.score == r.runs.scores[scoreIndexes[0]].score,
		}
	}
}

// addIntervals uses the same resamples for every setting, so that the test for a tie is paired.
func (r *Ranking) addIntervals() {
	s := r.runs
	bootstrap := scoring.NewBootstrap(func(yield func(*scoring.Run) bool) {
		for i := 0; i < len(s.Runs) && yield(&s.Runs[i]); i++ {
		}
	}, s.instanceAxes)
	if r.Resampled = bootstrap.CanResample() && len(r.Best) > 0; !r.Resampled {
		return
	}
	instanceCounts := make([]score, bootstrap.UnitCount)
	for _, instance := range s.instances {
		instanceCounts[bootstrap.GetUnit(instance.start, instance.setting)].runCount++
	}
	scores := make([][]score, min(len(r.Best), scoring.MaxIntervalCount))
	for i := range scores {
		scores[i] = make([]score, bootstrap.UnitCount)
	}
	r.visitRuns(len(scores), func(position int, run *scoring.Run) {
		scores[position][bootstrap.GetUnit(run.Start, run.Setting)].addScore(s.scoreRun(run))
	})
	totals, first := scoring.SumResamples(bootstrap, instanceCounts, (*score).addScore), scoring.SumResamples(bootstrap, scores[0], (*score).addScore)
	computeFraction := func(sums []score, i int) float64 {
		return float64(sums[i].solvedCount) / float64(s.countAttempts(sums[i], totals[i].runCount))
	}
	for position := range scores {
		ranked, sums := &r.Best[position], scoring.SumResamples(bootstrap, scores[position], (*score).addScore)
		if s.coverage != Complete && collection.CountMatches(scores[position], func(unit score) bool { return unit.runCount > 0 }) < scoring.MinStartCount {
			continue
		}
		ranked.SolvedFraction.SetInterval(func(i int) float64 { return computeFraction(sums, i) })
		ranked.Cost.SetInterval(func(i int) float64 { return sums[i].computeCostRatio() })
		var solvedGap, costRatio scoring.Estimate
		solvedGap.SetInterval(func(i int) float64 { return computeFraction(first, i) - computeFraction(sums, i) })
		costRatio.SetInterval(func(i int) float64 { return sums[i].computeCostRatio() / first[i].computeCostRatio() })
		ranked.Tied = ranked.Tied || solvedGap.Low <= 0 && costRatio.Low <= 1
	}
}

// visitRuns visits the runs of the first count settings of Best.
func (r *Ranking) visitRuns(count int, visit func(position int, run *scoring.Run)) {
	s := r.runs
	ranks := make([]int32, len(s.scores))
	for _, ranked := range r.Best[:count] {
		ranks[ranked.scoreIndex] = int32(ranked.Rank)
	}
	for i := range s.Runs {
		if rank := ranks[s.scoreIndexes[s.Runs[i].Setting]]; rank > 0 {
			visit(int(rank-1), &s.Runs[i])
		}
	}
}
