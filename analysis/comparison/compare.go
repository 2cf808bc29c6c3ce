// Package comparison pairs the runs of two sweeps and measures what changed.
package comparison

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/internal/collection"
	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

// A Comparison describes the change from one set of runs, A, to another, B. A pair is a run and its
// parent, or two runs of one start with settings as close as the sets allow. A run is solved as in
// a ranking, against the lowest f that either set reached from its start.
type Comparison struct {
	Contrast
	Before, After Totals

	SharedCount          int64 // runs that are in both sets
	UnpairedA, UnpairedB int64 // other runs that are in no pair
	CappedCount          int64 // runs that a tuner stopped; they are not compared
	ByParent             bool  // one sweep is a child of the other, and each of its runs is paired with its parent
	StartCount           int
	Resampled            bool // there are enough starts for intervals

	// ByChange and ByProblem partition the pairs, with the largest net change first.
	ByChange, ByProblem []Contrast

	runs *pairedRunSet
}

// A PairedRun is one run of a pair.
type PairedRun struct {
	RunID, Cost int64
	Solved      bool
}

// ListRunPairs yields the run of A and the run of B of each pair.
func (c *Comparison) ListRunPairs(yield func(a, b PairedRun) bool) {
	s := c.runs
	getRun := func(i int32) PairedRun { return PairedRun{s.runIDs[i], s.Runs[i].Cost, s.Runs[i].Solved} }
	for _, p := range s.pairs {
		if !yield(getRun(p.a), getRun(p.b)) {
			return
		}
	}
}

// Totals sums the paired runs of A or of B, each once for every pair that it is in.
type Totals struct {
	health.RunCounts
	Steps, Evals int64
}

// A pairedRunSet holds the runs of A, then those of B, and their pairs.
type pairedRunSet struct {
	*scoring.RunSet
	countA    int
	totals    []store.RunTotals // by run
	runIDs    []int64           // by run; ascending within A and within B
	settings  scoring.Axes
	pairs     []pair
	changes   collection.Indexer[string]
	bootstrap *scoring.Bootstrap
}

// A pair holds two indexes into Runs and one into changes.
type pair struct{ a, b, change int32 }

// CompareSweeps pairs the runs of two selections.
func CompareSweeps(ctx context.Context, db *store.Reader, a, b store.Selection, band health.Band) (*Comparison, error) {
	s, err := readRuns(ctx, db, a, b)
	if err != nil {
		return nil, err
	}
	if s.countA == 0 || s.countA == len(s.Runs) {
		return nil, input.Errorf("no run matches the filter in one of the sweeps, so there is nothing to compare")
	}
	c := &Comparison{runs: s}
	if err := s.pairRuns(ctx, db, c, a.Sweep, b.Sweep); err != nil {
		return nil, err
	}
	if len(s.pairs) == 0 && c.SharedCount == 0 {
		if c.CappedCount > 0 {
			return nil, input.Errorf("the sweeps have no pair of complete runs with one problem and start; runs that a tuner capped are not compared")
		}
		return nil, input.Errorf("no run of one sweep has a partner in the other; they need a problem and a start in common, " +
			"and a problem whose formula, data or program was edited is another problem")
	}
	isPaired := make([]bool, len(s.StartIDs.IDs))
	for _, p := range s.pairs {
		isPaired[s.Runs[p.a].Start] = true
		s.addTotals(&c.Before, p.a, band)
		s.addTotals(&c.After, p.b, band)
	}
	s.bootstrap = scoring.NewBootstrap(func(yield func(*scoring.Run) bool) {
		for _, p := range s.pairs {
			if !yield(&s.Runs[p.a]) || !yield(&s.Runs[p.b]) {
				return
			}
		}
	}, s.settings)
	c.StartCount, c.Resampled = collection.CountMatches(isPaired, func(paired bool) bool { return paired }), s.bootstrap.CanResample()
	c.Contrast = s.computeContrast("", s.pairs, true)
	labels := labelProblems(s.Problems)
	c.ByChange = s.partitionPairs(func(p pair) string { return s.changes.Keys[p.change] })
	c.ByProblem = s.partitionPairs(func(p pair) string { return labels[s.ProblemByStart[s.Runs[p.a].Start]] })
	return c, nil
}

func (s *pairedRunSet) addTotals(sum *Totals, run int32, band health.Band) {
	totals := s.totals[run]
	sum.AddCounts(band.CountRun(int64(totals.Trials), int64(totals.Rejected), totals.Converged))
	sum.Steps, sum.Evals = sum.Steps+int64(totals.Steps), sum.Evals+s.Runs[run].Cost
}

func readRuns(ctx context.Context, db *store.Reader, a, b store.Selection) (*pairedRunSet, error) {
	runs, err := scoring.NewRunSet(ctx, db)
	if err != nil {
		return nil, err
	}
	s := &pairedRunSet{RunSet: runs}
	if a.Where == "" && b.Where == "" { // counting is then an index scan, and spares the copies of growing slices
		countA, errA := db.CountRuns(ctx, a)
		countB, errB := db.CountRuns(ctx, b)
		if err := cmp.Or(errA, errB); err != nil {
			return nil, err
		}
		s.Runs, s.totals, s.runIDs = make([]scoring.Run, 0, countA+countB), make([]store.RunTotals, 0, countA+countB), make([]int64, 0, countA+countB)
		s.pairs = make([]pair, 0, min(countA, countB))
	}
	totalsScanner := store.NewTotalsScanner(func(totals *store.RunTotals) { s.totals = append(s.totals, *totals) })
	for _, selection := range []store.Selection{a, b} {
		s.countA = len(s.Runs)
		if err := db.ScanRuns(ctx, selection, s.NewScanner(), totalsScanner, store.NewRunIDScanner(&s.runIDs)); err != nil {
			return nil, err
		}
	}
	if s.settings, err = s.ReadSettings(ctx, db); err != nil {
		return nil, err
	}
	noise, getNoise := 0.0, s.settings.NewNoiseGetter()
	for setting := range int32(len(s.SettingIDs.IDs)) {
		noise = max(noise, getNoise(setting))
	}
	for i := range s.Runs {
		s.Runs[i].Instance = s.Runs[i].Start
	}
	_, err = s.ClassifyRuns(ctx, db, len(s.StartIDs.IDs), scoring.DefaultTolerance, func(int32) float64 { return noise })
	return s, err
}

// labelProblems returns each problem's name, with its id if several problems have that name.
func labelProblems(problems map[int64]*store.ProblemSummary) map[*store.ProblemSummary]string {
	labels, nameCounts := map[*store.ProblemSummary]string{}, map[string]int{}
	for _, problem := range problems {
		nameCounts[problem.Name]++
	}
	for id, problem := range problems {
		if labels[problem] = problem.Name; nameCounts[problem.Name] > 1 {
			labels[problem] = fmt.Sprintf("%s (problem_id %d)", problem.Name, id)
		}
	}
	return labels
}
