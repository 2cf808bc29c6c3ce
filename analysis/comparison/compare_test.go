package comparison_test

import (
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/analysis/analysistest"
	"github.com/stepsweep/stepsweep/analysis/comparison"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/experiment"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

func compareFirstSweeps(t *testing.T, db *store.Reader) (*comparison.Comparison, error) {
	return comparison.CompareSweeps(t.Context(), db, store.Selection{Sweep: 1}, store.Selection{Sweep: 2}, health.DefaultBand)
}

func assignSweep(sweep int, runs []analysistest.Run) []analysistest.Run {
	for i := range runs {
		runs[i].Sweep = sweep
	}
	return runs
}

func TestComparisonOfAWorkedExample(t *testing.T) {
	actual := analysistest.Must(compareFirstSweeps(t, analysistest.WriteRuns(t, slices.Concat(
		assignSweep(1, analysistest.BuildRunsWithCosts(a, 40, 40, 40, 40, 40, 10, 0, 0)),
		assignSweep(2, analysistest.BuildRunsWithCosts(b, 10, 10, 10, 10, 10, 10, 7, 0)),
	)...)))
	counts := []int64{actual.PairCount, actual.BetterCount, actual.WorseCount, actual.SolvedA, actual.SolvedB, actual.BothSolved}
	if !slices.Equal(counts, []int64{8, 6, 0, 6, 7, 6}) || actual.Gain.Value != 0.125 || actual.Verdict != comparison.Better {
		t.Errorf("%v, gain %v, %s", counts, actual.Gain, actual.Verdict)
	}
	if expected := 0.314980262473718; !analysistest.IsClose(actual.Cost.Value, expected) || !(actual.Cost.Low < expected && expected < actual.Cost.High && actual.Cost.High < 1) {
		t.Errorf("the cost is %v, expected 4^(-5/6)", actual.Cost)
	}
	if len(actual.ByProblem) != 8 {
		t.Errorf("eight problems of one name were pooled into %d", len(actual.ByProblem))
	}
}

func TestVerdicts(t *testing.T) {
	for expected, after := range map[comparison.Verdict][]int{
		comparison.Same:    {10, 20, 10, 20, 10, 20},
		comparison.Unclear: {20, 10, 20, 10, 20, 10},
		comparison.Worse:   {1, 0, 0, 0, 0, 0},
		comparison.Better:  {9, 19, 9, 19, 9, 19},
	} {
		db := analysistest.WriteRuns(t, slices.Concat(assignSweep(1, analysistest.BuildRunsWithCosts(a, 10, 20, 10, 20, 10, 20)), assignSweep(2, analysistest.BuildRunsWithCosts(b, after...)))...)
		if actual := analysistest.Must(compareFirstSweeps(t, db)).Verdict; actual != expected {
			t.Errorf("%v is %s, expected %s", after, actual, expected)
		}
	}
}

func TestLowerFAtHigherCostIsUnclear(t *testing.T) {
	for evals, expected := range map[int]comparison.Verdict{40: comparison.Unclear, 10: comparison.Better} {
		db := analysistest.WriteRuns(t, analysistest.Run{Setting: a, Sweep: 1, Evals: 10, F: 9, Outcome: "max_steps"}, analysistest.Run{Setting: b, Sweep: 2, Evals: evals, F: 8, Outcome: "max_steps"})
		if actual := analysistest.Must(compareFirstSweeps(t, db)); actual.Verdict != expected || actual.LowerB != 1 {
			t.Errorf("with %d evaluations against 10: %+v", evals, actual.Contrast)
		}
	}
}

func TestPairing(t *testing.T) {
	const common = `problem = "beale"; max_steps = 5; `
	for _, test := range []struct{ a, b, expected string }{
		{`rho = [0.3, 0.5]; c1 = 0.1`, `rho = [0.3, 0.5]; c1 = 0.2`, "c1 0.1 → 0.2: 2 | shared 0, unpaired 0 and 0"},
		{`rho = [0.3, 0.5]`, `rho = [0.5, 0.8]`, "rho 0.3 → 0.8: 1 | shared 1, unpaired 0 and 0"},
		{`rho = [0.3, 0.5, 0.8]`, `rho = 0.5`, "rho 0.3 → 0.5: 1; rho 0.8 → 0.5: 1 | shared 1, unpaired 0 and 0"},
		{`method = ["steepest", "bfgs"]; alpha_init = 1; rho = [0.3, 0.5]`, `method = "steepest"; rho = 0.5`,
			"alpha_init 1 → previous: 1 | shared 0, unpaired 3 and 0"},
		{`search = "armijo"; c1 = [0.01, 0.02]`, `search = "strong-wolfe"; c1 = [0.01, 0.02]; c2 = [0.1, 0.9]`,
			"search armijo → strong-wolfe: 4 | shared 0, unpaired 0 and 0"},
		{`name = "one"`, `name = "other"`, " | shared 1, unpaired 0 and 0"},
	} {
		c := analysistest.Must(compareFirstSweeps(t, analysistest.SweepGrids(t, common+test.a, common+test.b)))
		var changes []string
		for _, change := range c.ByChange {
			changes = append(changes, fmt.Sprint(change.Label, ": ", change.PairCount))
		}
		slices.Sort(changes)
		if actual := fmt.Sprintf("%s | shared %d, unpaired %d and %d", strings.Join(changes, "; "), c.SharedCount, c.UnpairedA, c.UnpairedB); actual != test.expected {
			t.Errorf("%s against %s:\n  actual %s\nexpected %s", test.a, test.b, actual, test.expected)
		}
	}
}

func TestSweepsWithNoStartInCommonAreRefused(t *testing.T) {
	if _, err := compareFirstSweeps(t, analysistest.SweepGrids(t, `problem = "beale"`, `problem = "rosenbrock"`)); !input.IsInputError(err) {
		t.Errorf("actual %v", err)
	}
}

const a, b = "method = 'a'", "method = 'b'"

func TestGainsOnOneStartAreNotUnclear(t *testing.T) {
	db := analysistest.WriteRuns(t, slices.Concat(assignSweep(1, analysistest.BuildRunsWithCosts(a, 0, 10, 10, 10, 10, 10, 10, 10)),
		assignSweep(2, analysistest.BuildRunsWithCosts(b, 10, 10, 10, 10, 10, 10, 10, 10)))...)
	if c := analysistest.Must(compareFirstSweeps(t, db)); c.Verdict != comparison.Better || c.Significant {
		t.Errorf("%+v", c.Contrast)
	}
}

func TestOneSolvedPairHasNoCostInterval(t *testing.T) {
	db := analysistest.WriteRuns(t, slices.Concat(assignSweep(1, analysistest.BuildRunsWithCosts(a, 10, 0, 0, 0, 0, 0)),
		assignSweep(2, analysistest.BuildRunsWithCosts(b, 20, 0, 0, 0, 0, 0)))...)
	if c := analysistest.Must(compareFirstSweeps(t, db)); !math.IsNaN(c.Cost.Low) || c.Significant {
		t.Errorf("%+v", c.Contrast)
	}
}

func TestConvergingAtTheSameValueIsBetter(t *testing.T) {
	// Neither run of start 1 solves it, because setting c ended lower.
	db := analysistest.WriteRuns(t, analysistest.Run{Setting: a, Sweep: 1, Evals: 10, F: 9, Outcome: "max_steps"}, analysistest.Run{Setting: b, Sweep: 2, Evals: 10, F: 9},
		analysistest.Run{Setting: "method = 'c'", Sweep: 1, Evals: 10}, analysistest.Run{Setting: "method = 'c'", Sweep: 2, Evals: 10})
	if c := analysistest.Must(compareFirstSweeps(t, db)); c.Verdict != comparison.Better || c.PairCount != 1 || c.SolvedB != 0 {
		t.Errorf("%+v", c.Contrast)
	}
}

func TestChildRunsArePairedWithTheirParents(t *testing.T) {
	// By settings, B's run would be paired with method b; its parent has method a.
	reader := analysistest.WriteRuns(t, analysistest.Run{Setting: a, Sweep: 1, Evals: 40}, analysistest.Run{Setting: b, Sweep: 1, Evals: 5},
		analysistest.Run{Setting: b + ", c1 = 0.1", Sweep: 2, Evals: 10})
	analysistest.Must(experiment.Run(t.Context(), experiment.Sweep{DB: reader.Path(), Grid: `problem = "wood"`}))
	db := analysistest.Must(sql.Open("sqlite3", reader.Path()))
	defer db.Close()
	analysistest.Must(db.Exec(`UPDATE sweep_rows SET parent_sweep_id = 1 WHERE sweep_id = 2;
		UPDATE members SET parent_run_id = (SELECT run_id FROM runs WHERE method = 'a') WHERE run_id = (SELECT run_id FROM runs WHERE c1 = 0.1)`))
	for sweeps, expected := range map[[2]int64]float64{{1, 2}: 0.25, {2, 1}: 4} {
		c := analysistest.Must(comparison.CompareSweeps(t.Context(), reader, store.Selection{Sweep: sweeps[0]}, store.Selection{Sweep: sweeps[1]}, health.DefaultBand))
		if !c.ByParent || c.PairCount != 1 || !analysistest.IsClose(c.Cost.Value, expected) {
			t.Errorf("sweeps %v: %+v", sweeps, c.Contrast)
		}
	}
}

func TestSparseSweepsArePairedByStart(t *testing.T) {
	// Equal values of c1 match the settings, but those settings have no start in common.
	c := analysistest.Must(compareFirstSweeps(t, analysistest.SweepGrids(t,
		`rho = 0.3; [[grid]]; problem = "beale"; c1 = 0.1; [[grid]]; problem = "wood"; c1 = 0.2`,
		`rho = 0.6; [[grid]]; problem = "beale"; c1 = 0.2; [[grid]]; problem = "wood"; c1 = 0.1`)))
	if c.PairCount != 2 || c.UnpairedA+c.UnpairedB != 0 || len(c.ByChange) != 2 {
		t.Errorf("%+v", c)
	}
}
