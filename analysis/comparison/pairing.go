package comparison

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/analysis/sqlvalue"
	"github.com/stepsweep/stepsweep/store"
)

// pairRuns sets s.pairs, and the counts of the runs outside them in c.
func (s *pairedRunSet) pairRuns(ctx context.Context, db *store.Reader, c *Comparison, sweepA, sweepB int64) error {
	isMatched, varying := make([]bool, len(s.Runs)), s.settings.FilterAxes((*scoring.Axis).Varies)
	lastSettings, change := [2]int32{-1}, int32(0)
	addPair := func(a, b int32) {
		runA, runB := &s.Runs[a], &s.Runs[b]
		if isMatched[a], isMatched[b] = true, true; runA.Capped || runB.Capped {
			return
		}
		if s.runIDs[a] == s.runIDs[b] {
			c.SharedCount++
			return
		}
		if settings := [2]int32{runA.Setting, runB.Setting}; settings != lastSettings {
			lastSettings, change = settings, s.changes.GetIndex(formatChange(varying, runA.Setting, runB.Setting))
		}
		s.pairs = append(s.pairs, pair{a, b, change})
	}
	var err error
	if c.ByParent, err = s.pairWithParents(ctx, db, sweepA, sweepB, addPair); err == nil && !c.ByParent {
		s.pairBySetting(varying, isMatched, addPair)
	}
	for i, run := range s.Runs {
		switch {
		case run.Capped:
			c.CappedCount++
		case !isMatched[i] && i < s.countA:
			c.UnpairedA++
		case !isMatched[i]:
			c.UnpairedB++
		}
	}
	return err
}

// pairWithParents returns false if neither sweep is the parent of the other.
func (s *pairedRunSet) pairWithParents(ctx context.Context, db *store.Reader, sweepA, sweepB int64, addPair func(a, b int32)) (bool, error) {
	sweeps, err := db.Sweeps(ctx)
	i := slices.IndexFunc(sweeps, func(sweep store.Sweep) bool {
		return sweep.ParentID != 0 && (sweep.ID == sweepB && sweep.ParentID == sweepA || sweep.ID == sweepA && sweep.ParentID == sweepB)
	})
	if i < 0 {
		return false, err
	}
	return true, db.VisitParentRuns(ctx, sweeps[i].ID, func(idB, idA int64) {
		if sweeps[i].ID == sweepA {
			idA, idB = idB, idA
		}
		a, foundA := slices.BinarySearch(s.runIDs[:s.countA], idA)
		if b, foundB := slices.BinarySearch(s.runIDs[s.countA:], idB); foundA && foundB {
			addPair(int32(a), int32(s.countA+b))
		}
	})
}

// pairBySetting pairs the runs of one start under equal settings, and then under the closest of the other settings.
func (s *pairedRunSet) pairBySetting(varying scoring.Axes, isMatched []bool, addPair func(a, b int32)) {
	runsA, runsB := s.groupBySetting(0, s.countA), s.groupBySetting(s.countA, len(s.Runs))
	joinRuns := func(settingA, settingB int32) {
		for _, a := range runsA[settingA] {
			if i, found := slices.BinarySearchFunc(runsB[settingB], a, s.compareStarts); found {
				addPair(a, runsB[settingB][i])
			}
		}
	}
	for setting := range int32(len(runsA)) {
		joinRuns(setting, setting)
	}
	// Settings that both sweeps have are paired only if one sweep has no others.
	settingsA, onlyA := listSettings(runsA, runsB, varying)
	settingsB, onlyB := listSettings(runsB, runsA, varying)
	if len(onlyA) == 0 && len(onlyB) > 0 {
		onlyA = settingsA
	} else if len(onlyB) == 0 {
		onlyB = settingsB
	}
	matchSettings(varying, onlyA, onlyB, joinRuns)

	// In a tune or a child sweep each start has other settings, so matched settings may share no start.
	listUnmatched := func(settings []int32, runs [][]int32) map[int32][]int32 {
		settingsByStart := map[int32][]int32{}
		for _, setting := range settings {
			for _, i := range runs[setting] {
				if run := &s.Runs[i]; !isMatched[i] && !run.Capped {
					settingsByStart[run.Start] = append(settingsByStart[run.Start], setting)
				}
			}
		}
		return settingsByStart
	}
	unmatchedA, unmatchedB := listUnmatched(onlyA, runsA), listUnmatched(onlyB, runsB)
	for _, start := range slices.Sorted(maps.Keys(unmatchedA)) {
		findRun := func(runs []int32) int32 {
			i, _ := slices.BinarySearchFunc(runs, start, func(run, start int32) int { return cmp.Compare(s.Runs[run].Start, start) })
			return runs[i]
		}
		matchSettings(varying, unmatchedA[start], unmatchedB[start], func(a, b int32) { addPair(findRun(runsA[a]), findRun(runsB[b])) })
	}
}

func (s *pairedRunSet) compareStarts(a, b int32) int {
	return cmp.Compare(s.Runs[a].Start, s.Runs[b].Start)
}

// groupBySetting returns the indexes of Runs[first:end] by setting, each list ordered by start.
func (s *pairedRunSet) groupBySetting(first, end int) [][]int32 {
	groups := make([][]int32, len(s.SettingIDs.IDs))
	for i := first; i < end; i++ {
		groups[s.Runs[i].Setting] = append(groups[s.Runs[i].Setting], int32(i))
	}
	for _, runs := range groups {
		slices.SortFunc(runs, s.compareStarts)
	}
	return groups
}

// listSettings returns in order the settings that have runs, and those of them that have no otherRuns.
func listSettings(runs, otherRuns [][]int32, axes scoring.Axes) (all, exclusive []int32) {
	for setting := range int32(len(runs)) {
		if len(runs[setting]) > 0 {
			all = append(all, setting)
		}
	}
	slices.SortFunc(all, axes.CompareSettings)
	return all, slices.DeleteFunc(slices.Clone(all), func(setting int32) bool { return len(otherRuns[setting]) > 0 })
}

// matchSettings recurses over axes. Settings with a value that both sides have are matched with
// each other, and the remaining values are taken as the change. After the last axis, the longer
// list is distributed evenly over the shorter.
func matchSettings(axes scoring.Axes, a, b []int32, visit func(a, b int32)) {
	if len(a) == 0 || len(b) == 0 {
		return
	}
	if len(axes) == 0 || len(a) == 1 && len(b) == 1 {
		count := max(len(a), len(b))
		for i := range count {
			visit(a[i*len(a)/count], b[i*len(b)/count])
		}
		return
	}
	axis := axes[0]
	groupsA, groupsB := groupByValue(axis, a), groupByValue(axis, b)
	for code, group := range groupsA {
		matchSettings(axes[1:], group, groupsB[code], visit)
	}
	matchSettings(axes[1:],
		slices.DeleteFunc(slices.Clone(a), func(setting int32) bool { return groupsB[axis.GetCode(setting)] != nil }),
		slices.DeleteFunc(slices.Clone(b), func(setting int32) bool { return groupsA[axis.GetCode(setting)] != nil }), visit)
}

func groupByValue(axis *scoring.Axis, settings []int32) map[int32][]int32 {
	groups := map[int32][]int32{}
	for _, setting := range settings {
		groups[axis.GetCode(setting)] = append(groups[axis.GetCode(setting)], setting)
	}
	return groups
}

// NoChange labels the pairs whose settings are equal.
const NoChange = "no parameter"

// formatChange describes how two settings differ. It omits a parameter that only one of them uses,
// since that follows from another change.
func formatChange(axes scoring.Axes, from, to int32) string {
	var changes []string
	solvers := axes.FindAxis("solver")
	for _, axis := range axes {
		if axis.Key == scoring.DefinitionKey || axis.Key == "solver_version" && solvers != nil && solvers.GetCode(from) != solvers.GetCode(to) {
			continue
		}
		before, after := axis.GetValue(from), axis.GetValue(to)
		if before != after && (before != nil && after != nil || store.IsOptionalParameter(axis.Key)) {
			changes = append(changes, axis.Key+" "+sqlvalue.FormatExactValue(before)+" → "+sqlvalue.FormatExactValue(after))
		}
	}
	return cmp.Or(strings.Join(changes, ", "), NoChange)
}
