package ranking_test

import (
	"database/sql"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/analysis/analysistest"
	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/experiment/experimenttest"

	"github.com/stepsweep/stepsweep/store"
)

const a, b, c = "method = 'a'", "method = 'b'", "method = 'c'"

// The cheapest costs on the four starts are 10, 20, 100 and 5.
var workedExample = slices.Concat(
	analysistest.BuildRunsWithCosts(a, 10, 40, 400, 0), // ratios 1, 2, 4
	analysistest.BuildRunsWithCosts(b, 20, 20, 800, 5), // 2, 1, 8, 1
	analysistest.BuildRunsWithCosts(c, 30, 0, 100, 5),  // 3, 1, 1
)

func TestRankingOfAWorkedExample(t *testing.T) {
	r := rankRuns(t, workedExample...)
	if actual := formatRanking(r); actual != "b:4, c:3, a:3" {
		t.Fatal(actual)
	}
	for i, expected := range []struct{ fraction, cost, evals float64 }{
		{1, 2, math.Pow(20*20*800*5, 0.25)}, {0.75, math.Cbrt(3), math.Cbrt(30 * 100 * 5)}, {0.75, 2, math.Cbrt(10 * 40 * 400)},
	} {
		if s := r.Best[i]; s.SolvedFraction.Value != expected.fraction || !analysistest.IsClose(s.Cost.Value, expected.cost) || !analysistest.IsClose(s.Evals, expected.evals) {
			t.Errorf("%s: %v, %v, %v; expected %v", s.FormatLabel(), s.SolvedFraction.Value, s.Cost.Value, s.Evals, expected)
		}
	}
	if r.ProblemCount != 4 || r.Resampled {
		t.Errorf("four problems of one name count as %d; resampled: %v", r.ProblemCount, r.Resampled)
	}
}

func TestProfilesOfAWorkedExample(t *testing.T) {
	r := rankRuns(t, workedExample...)
	const performance = "[{b [] [{1 0.5} {2 0.75} {8 1}]} {c [] [{1 0.5} {3 0.75}]} {a [] [{1 0.25} {2 0.5} {4 0.75}]}]"
	if actual := fmt.Sprint(clearSettings(r.ComputePerformanceProfiles())); actual != performance {
		t.Errorf("performance profiles are %s", actual)
	}
	// The dimensions are 1 to 4, so the units are 2 to 5.
	const data = "[{b [] [{1 0.25} {6.67 0.5} {10 0.75} {200 1}]} {c [] [{1 0.25} {15 0.5} {25 0.75}]} {a [] [{5 0.25} {13.3 0.5} {100 0.75}]}]"
	if actual := fmt.Sprintf("%.3v", clearSettings(r.ComputeDataProfiles())); actual != data {
		t.Errorf("data profiles are %s", actual)
	}
}

func TestRankingIsRobustToMisleadingRuns(t *testing.T) {
	baseline := analysistest.Run{Setting: a, Start: 1, Evals: 100}
	for name, test := range map[string]struct {
		runs     []analysistest.Run
		expected string
	}{
		"NaN":             {[]analysistest.Run{baseline, {Setting: b, Start: 1, Evals: 1, F: math.NaN()}}, "a:1, b:0"},
		"minus infinity":  {[]analysistest.Run{baseline, {Setting: b, Start: 1, Evals: 1, F: math.Inf(-1)}}, "a:1, b:0"},
		"divergence":      {[]analysistest.Run{baseline, {Setting: b, Start: 1, Evals: 1, F: -1e200, Outcome: "diverged"}}, "a:1, b:0"},
		"plateau":         {[]analysistest.Run{baseline, {Setting: b, Start: 1, Evals: 1, F: 1e-4}}, "a:1, b:0"},
		"budget":          {[]analysistest.Run{baseline, {Setting: b, Start: 1, Evals: 9, Outcome: "max_steps"}}, "a:1, b:0"},
		"steep stall":     {[]analysistest.Run{baseline, {Setting: b, Start: 1, Evals: 9, Outcome: "stalled"}}, "a:1, b:0"},
		"last digits":     {[]analysistest.Run{baseline, {Setting: b, Start: 1, Evals: 9, F: 1e-9}}, "b:1, a:1"},
		"sum of costs":    {slices.Concat(analysistest.BuildRunsWithCosts(a, 10, 10, 2000), analysistest.BuildRunsWithCosts(b, 40, 40, 1000)), "a:3, b:3"},
		"part of the set": {slices.Concat(analysistest.BuildRunsWithCosts(a, 100, 100, 0), analysistest.BuildRunsWithCosts(b, 1)), "a:2, b:1"},
		"looser gtol":     {[]analysistest.Run{baseline, {Setting: b + ", gtol = 0.1", Start: 1, Evals: 1, F: 1e-3}}, "a:1, b:1"},
		"gtol as an axis": {slices.Concat(analysistest.BuildRunsWithCosts(a, 100), analysistest.BuildRunsWithCosts(a+", gtol = 0.1", 10), analysistest.BuildRunsWithCosts(b, 400), analysistest.BuildRunsWithCosts(b+", gtol = 0.1", 5)),
			"a:2, b:2"},
		"lucky repeat": {slices.Concat(analysistest.BuildRunsWithCosts(a+", repeat = 1", 10), analysistest.BuildRunsWithCosts(a+", repeat = 2", 10),
			analysistest.BuildRunsWithCosts(b+", repeat = 1", 1), analysistest.BuildRunsWithCosts(b+", repeat = 2", 0)), "a:2, b:1"},
		"when nothing is solved": {[]analysistest.Run{{Setting: a, Start: 1, Evals: 1, F: 9, Outcome: "max_steps"},
			{Setting: b, Start: 1, Evals: 5, F: 1, Outcome: "max_steps"}}, "b:0, a:0"},
	} {
		if actual := formatRanking(rankRuns(t, test.runs...)); actual != test.expected {
			t.Errorf("%s: %s, expected %s", name, actual, test.expected)
		}
	}
}

func TestTiesAreJudgedInPairs(t *testing.T) {
	r := rankRuns(t, slices.Concat(
		analysistest.BuildRunsWithCosts(a, 10, 20, 10, 20, 10, 20, 10, 19),
		analysistest.BuildRunsWithCosts(b, 20, 10, 20, 10, 20, 10, 20, 10), // wins half of the starts
		analysistest.BuildRunsWithCosts(c, 11, 22, 11, 22, 11, 22, 11, 21), // always a tenth behind, well inside a's own interval
	)...)
	if actual := []bool{r.Best[0].Tied, r.Best[1].Tied, r.Best[2].Tied}; !slices.Equal(actual, []bool{true, true, false}) {
		t.Errorf("%s: tied %v", formatRanking(r), actual)
	}
}

func TestIntervalMatchesTheBinomialWhateverTheOrder(t *testing.T) {
	for _, starts := range []int{100, 1000} { // below and above the number at which starts are pooled
		evals := make([]int, starts)
		for i := range evals {
			evals[i] = i % 2 * (i + 1)
		}
		runs := analysistest.BuildRunsWithCosts(a, evals...)
		for i := range runs {
			runs[i].F += float64(i) / 100
		}
		expected := rankRuns(t, runs...).Best
		if half := (expected[0].SolvedFraction.High - expected[0].SolvedFraction.Low) / 2; math.Abs(half/(1.96*0.5/math.Sqrt(float64(starts)))-1) > 0.2 {
			t.Errorf("%d starts: the interval is %v", starts, expected[0].SolvedFraction)
		}
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
		if actual := rankRuns(t, runs...).Best; !reflect.DeepEqual(actual, expected) {
			t.Errorf("in another order: %v, expected %v", actual, expected)
		}
	}
}

func TestEffectsAndFolding(t *testing.T) {
	var runs []analysistest.Run
	for _, limit := range []string{", max_iter = 32", ", max_iter = 64"} {
		runs = slices.Concat(runs, analysistest.BuildRunsWithCosts(a+", rho = 0.3"+limit, 10, 10), analysistest.BuildRunsWithCosts(a+", rho = 0.8"+limit, 40, 0))
	}
	r := analysistest.Must(ranking.RankSettings(t.Context(), analysistest.WriteRuns(t, runs...), store.Selection{}, ranking.RankOptions{Fold: true}))
	if actual := fmt.Sprintf("%.3v", r.Effects); actual != "[{rho [{0.3 004 004 1} {0.8 004 002 4}] false} {max [{032 004 003 1.59} {064 004 003 1.59}] true}]" {
		t.Errorf("the effects are %s", actual)
	}
	if actual := formatRanking(r); actual != "rho=0.3:2, rho=0.8:1" || r.Best[0].IdenticalCount != 1 {
		t.Errorf("folded: %s, with %d identical", actual, r.Best[0].IdenticalCount)
	}
}

func TestWinnerGridReproducesTheBestSetting(t *testing.T) {
	db := analysistest.SweepGrids(t, `gtol = 1e-4; method = ["steepest", "bfgs"]; rho = [0.3, 0.6]; c2 = 0.5; `+
		`[[grid]]; problem = { formula = "(x-1)^2 + 30*(y-x^2)^2", name = "it's" }; initial_points = [[0, 3]]; [[grid]]; problem = "wood"`)
	r := analysistest.Must(ranking.RankSettings(t.Context(), db, store.Selection{}, ranking.RankOptions{}))
	lines, _, err := ranking.FormatInstanceKeys(analysistest.Must(db.FindSweep(t.Context(), "")))
	if err != nil {
		t.Fatal(err)
	}
	repeated := analysistest.Must(ranking.RankSettings(t.Context(), analysistest.SweepGrids(t, r.FormatWinner()+lines), store.Selection{}, ranking.RankOptions{}))
	if repeated.SettingCount != 1 || repeated.InstanceCount != 2 || repeated.Best[0].Evals != r.Best[0].Evals || !slices.Equal(repeated.Best[0].Setting, r.Best[0].Setting) {
		t.Errorf("the grid\n%s%s\ngave %+v, expected %+v", r.FormatWinner(), lines, repeated.Best, r.Best[0])
	}
}

// The settings fill several chunks, in which different columns vary, and a filter leaves gaps.
func TestManySettingsKeepTheirParameters(t *testing.T) {
	db := analysistest.SweepGrids(t, `problem = { quadratic = [3, 1] }; method = ["steepest", "bfgs"]; search = "armijo"; record = "runs"; `+
		`c1 = { from = 0.01, to = 0.4, count = 140 }; rho = { from = 0.1, to = 0.9, count = 130 }`)
	runs := store.Selection{Where: "run_id % 7 > 0"}
	evals := map[[3]any]float64{}
	for row, err := range db.Rows(t.Context(), "SELECT method, c1, rho, f_evals + g_evals FROM "+runs.BuildRunsSQL()) {
		evals[[3]any(analysistest.Must(row, err))] = store.ToFloat64(row[3])
	}
	all := analysistest.Must(ranking.RankSettings(t.Context(), db, runs, ranking.RankOptions{}))
	if len(all.Best) != len(evals) {
		t.Fatalf("ranked %d settings of %d", len(all.Best), len(evals))
	}
	for _, r := range all.Best {
		p := r.Parameters
		if expected := evals[[3]any{p[0].Value, p[1].Value, p[2].Value}]; !analysistest.IsClose(r.Evals, expected) {
			t.Fatalf("%s took %v evaluations, and the view says %v", r.FormatLabel(), r.Evals, expected)
		}
	}
	for i, r := range analysistest.Must(ranking.RankSettings(t.Context(), db, runs, ranking.RankOptions{Top: 20})).Best {
		if expected := all.Best[i].FormatLabel(); r.FormatLabel() != expected {
			t.Errorf("rank %d of the short list has %s, and of the whole one %s", i+1, r.FormatLabel(), expected)
		}
	}
}

func rankRuns(t *testing.T, runs ...analysistest.Run) *ranking.Ranking {
	t.Helper()
	return analysistest.Must(ranking.RankSettings(t.Context(), analysistest.WriteRuns(t, runs...), store.Selection{}, ranking.RankOptions{}))
}

// formatRanking formats a ranking as the label and the number solved of each setting.
func formatRanking(r *ranking.Ranking) string {
	var labels []string
	for _, s := range r.Best {
		labels = append(labels, fmt.Sprint(s.FormatLabel(), ":", s.SolvedCount))
	}
	return strings.Join(labels, ", ")
}

func TestSelectBestByValue(t *testing.T) {
	r, err := ranking.RankSettings(t.Context(), experimenttest.SweepGrid(t, fixedSteps), store.Selection{}, ranking.RankOptions{Top: 1})
	if err != nil {
		t.Fatal(err)
	}
	var labels []string
	for _, best := range r.SelectBestByValue("max_steps", 9).Best {
		labels = append(labels, best.FormatLabel())
	}
	if expected := []string{"alpha_init=0.5 max_steps=50", "alpha_init=0.5 max_steps=60"}; !slices.Equal(labels, expected) {
		t.Errorf("actual %q, expected %q", labels, expected)
	}
}

const fixedSteps = `problem = [{ quadratic = [2], name = "parabola" }]
initial_points = [[0], [1]]
method = "steepest"
search = "fixed"
alpha_init = [1, 0.25, 0.5]
max_steps = [50, 60]`

func clearSettings(profiles []ranking.Profile) []ranking.Profile {
	for i := range profiles {
		profiles[i].Setting = nil
	}
	return profiles
}

// Fixed steps of 1/scale give the same iterates at every scale, so the ranking must be the same.
func TestRankingIsScaleFree(t *testing.T) {
	for _, scale := range []float64{1e-12, 1e-6, 1, 1e12} {
		// From -2 the short step ends in the local minimum near -1.3; the long step reaches the global one.
		db := analysistest.SweepGrids(t, fmt.Sprintf(`problem = { formula = "%g*((x^2 - 2)^2 - x)" }; initial_points = [[-2]]; `+
			`method = "steepest"; search = "armijo"; gtol = %g; alpha_init = [%g, %g]`, scale, 1e-4*scale, 0.01/scale, 0.2/scale))
		r := analysistest.Must(ranking.RankSettings(t.Context(), db, store.Selection{}, ranking.RankOptions{}))
		if first := r.Best[0]; first.SolvedCount != 1 || !analysistest.IsClose(store.ToFloat64(first.Parameters[0].Value), 0.2/scale) || r.Best[1].SolvedCount != 0 {
			t.Errorf("scale %g: %s", scale, formatRanking(r))
		}
	}
}

func TestHighStartAdmitsNoWorseMinimum(t *testing.T) {
	// f is 1e16 at the start, and the minima differ by 2.8.
	db := analysistest.SweepGrids(t, `problem = { formula = "(x^2 - 2)^2 - x + 1.44" }; initial_points = [[-1e4]]; gtol = 1e-6; `+
		`method = ["steepest", "bfgs", "newton"]; search = ["armijo", "strong-wolfe"]; rho = [0.3, 0.5, 0.7]; alpha_init = 1`)
	solvedCounts := map[bool]int{}
	for _, score := range analysistest.Must(ranking.ScoreRuns(t.Context(), db, store.Selection{Where: "converged"}, 0)) {
		f := store.ToFloat64(analysistest.Must(db.QueryFirstRow(t.Context(), "SELECT f_final FROM runs WHERE run_id = ?", score.RunID))[0])
		if solvedCounts[score.Solved]++; score.Solved != (f < 1) {
			t.Errorf("run %d with f = %g has Solved = %v", score.RunID, f, score.Solved)
		}
	}
	if len(solvedCounts) != 2 {
		t.Errorf("the runs must reach both minima: %v", solvedCounts)
	}
}

func TestParameterWithDependentParametersHasAnEffect(t *testing.T) {
	r := rankRuns(t, slices.Concat(
		analysistest.BuildRunsWithCosts(a+", search = 'x', c2 = 0.9", 10), analysistest.BuildRunsWithCosts(a+", search = 'y', c2 = 0.9", 10),
		analysistest.BuildRunsWithCosts(a+", search = 'z', rho = 0.5", 30))...)
	if !slices.Equal(r.Keys, []string{"search"}) || r.Effects[0].HasNoEffect {
		t.Errorf("keys %v, effects %v", r.Keys, r.Effects)
	}
}

func TestHessianWeight(t *testing.T) {
	db := analysistest.SweepGrids(t, `problem = "wood"; method = ["newton", "gauss-newton", "newton-cg"]`)
	for weight, hessianCost := range map[int]float64{0: 4, 1: 1, 7: 7} {
		for _, ranked := range analysistest.Must(ranking.RankSettings(t.Context(), db, store.Selection{}, ranking.RankOptions{HessianWeight: weight})).Best {
			row := analysistest.Must(db.QueryFirstRow(t.Context(), "SELECT f_evals + g_evals, h_evals FROM runs WHERE method = ?", ranked.FormatLabel()))
			expected := store.ToFloat64(row[0]) + hessianCost*store.ToFloat64(row[1])
			if ranked.FormatLabel() == "newton-cg" {
				expected = store.ToFloat64(row[0]) + store.ToFloat64(row[1])
			}
			if ranked.SolvedCount == 1 && !analysistest.IsClose(ranked.Evals, expected) {
				t.Errorf("weight %d: %s costs %v, expected %v", weight, ranked.FormatLabel(), ranked.Evals, expected)
			}
		}
	}
}

func TestSolversMeetDespiteDifferentDefaults(t *testing.T) {
	r := rankRuns(t, slices.Concat(analysistest.BuildRunsWithCosts(a, 30, 30),
		analysistest.BuildRunsWithCosts(a+", solver = 'scipy', search = NULL, gtol = 1e-5, noise = NULL", 10, 10))...)
	if r.InstanceCount != 2 || formatRanking(r) != "scipy:2, builtin:2" || !analysistest.IsClose(r.Best[1].Cost.Value, 3) {
		t.Errorf("%d instances: %s", r.InstanceCount, formatRanking(r))
	}
	if winner := r.FormatWinner(); !strings.HasPrefix(winner, "solver = \"scipy\"\nmethod = \"a\"\n") {
		t.Errorf("the winner is\n%s", winner)
	}
}

// rankAfterUpdate ranks runs as sweep 1, after an SQL statement.
func rankAfterUpdate(t *testing.T, statement string, runs ...analysistest.Run) *ranking.Ranking {
	t.Helper()
	for i := range runs {
		runs[i].Sweep = 1
	}
	reader := analysistest.WriteRuns(t, runs...)
	db := analysistest.Must(sql.Open("sqlite3", reader.Path()))
	defer db.Close()
	analysistest.Must(db.Exec(statement))
	return analysistest.Must(ranking.RankSettings(t.Context(), reader, store.Selection{Sweep: 1}, ranking.RankOptions{}))
}

func TestUnfinishedSweepIsRankedFairly(t *testing.T) {
	// The costs are 1, 2 and 4 times those of the starts, 10, 100 and 1000. On start 3, b is the cheapest that ran.
	r := rankAfterUpdate(t, "UPDATE sweep_rows SET status = 'interrupted'", slices.Concat(analysistest.BuildRunsWithCosts(c, 40, 400, 4000),
		analysistest.BuildRunsWithCosts(a, 10), []analysistest.Run{{Setting: b, Start: 3, Evals: 2000}})...)
	if formatRanking(r) != "a:1, b:1, c:3" || r.FormatWinner() != "" { // one run does not make a winner
		t.Fatal(formatRanking(r), r.FormatWinner())
	}
	for i, expected := range []float64{1, 2, 4} {
		if s := r.Best[i]; s.SolvedFraction.Value != 1 || math.Abs(s.Cost.Value/expected-1) > 1e-3 {
			t.Errorf("%s solved %v at cost %v, expected all at %v", s.FormatLabel(), s.SolvedFraction.Value, s.Cost.Value, expected)
		}
	}
}

func TestCappedRunsAreNotFailures(t *testing.T) {
	r := rankAfterUpdate(t, "UPDATE sweep_rows SET kind = 'tune'; UPDATE run_rows SET outcome = 'max_evals', stop_reason = 'capped' WHERE outcome = 'max_steps'",
		slices.Concat(analysistest.BuildRunsWithCosts(a, 10, 10), analysistest.BuildRunsWithCosts(b, 9, 0), analysistest.BuildRunsWithCosts(c, 0))...)
	if formatRanking(r) != "a:2, b:1" || r.Best[1].SolvedFraction.Value != 1 || r.CappedCount != 2 {
		t.Errorf("%s, with %d capped: %+v", formatRanking(r), r.CappedCount, r.Best)
	}
}

func TestUnsetGtolOfAnExternalSolverIsAValue(t *testing.T) {
	const external = a + ", solver = 'scipy', gtol = "
	r := rankRuns(t, slices.Concat(analysistest.BuildRunsWithCosts(external+"NULL", 10), analysistest.BuildRunsWithCosts(external+"1e-14", 30))...)
	if r.SettingCount != 1 || !slices.Equal(r.InstanceKeys, []string{"gtol"}) {
		t.Errorf("%d settings, by %v", r.SettingCount, r.InstanceKeys)
	}
}

func TestSolverDefinitionIsNoParameter(t *testing.T) {
	r := rankRuns(t, slices.Concat(analysistest.BuildRunsWithCosts(a+", c1 = 0.1, solver_definition = '{}'", 10), analysistest.BuildRunsWithCosts(a+", c1 = 0.2", 30))...)
	if !slices.Equal(r.Keys, []string{"c1"}) || len(r.Effects) != 1 {
		t.Errorf("keys %v, effects %v", r.Keys, r.Effects)
	}
}

func TestImportedRunsAreJudgedByFinalValue(t *testing.T) {
	r := rankAfterUpdate(t, "UPDATE run_rows SET f_start = NULL", analysistest.Run{Setting: a, Evals: 9, F: 2}, analysistest.Run{Setting: b, Evals: 10, F: 1, Outcome: "unknown"})
	if formatRanking(r) != "b:1, a:0" {
		t.Error(formatRanking(r))
	}
}

func TestWinnerOfAScriptNamesTheBuiltinSolver(t *testing.T) {
	for kind, expected := range map[string]bool{"script": true, "formula": false} {
		r := rankAfterUpdate(t, "UPDATE problem_rows SET definition = json_object('kind', '"+kind+"')", analysistest.BuildRunsWithCosts(a, 10)...)
		if winner := r.FormatWinner(); strings.Contains(winner, `solver = "builtin"`) != expected {
			t.Errorf("the winner of a %s problem is %q", kind, winner)
		}
	}
}
