package tuning_test

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/analysis/analysistest"
	"github.com/stepsweep/stepsweep/analysis/race"
	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
	"github.com/stepsweep/stepsweep/tuning"
)

const valleyGrid = `problem = "rosenbrock"
initial_points = { random = 12, low = -2, high = 2, seed = 1 }
record = "runs"
gtol = 1e-5
max_evals = 600
method = ["cg", "steepest", "lbfgs"]
search = ["armijo", "strong-wolfe"]
c2 = [0.1, 0.9]
rho = [0.2, 0.9]
alpha_init = ["unit", 1e-3]
`

func newSweep(t *testing.T, grid string) experiment.Sweep {
	return experiment.Sweep{DB: filepath.Join(t.TempDir(), "results.db"), Grid: strings.ReplaceAll(grid, "; ", "\n")}
}

func runTune(t *testing.T, sweep experiment.Sweep, options tuning.Options) (*race.Race, experiment.Summary) {
	t.Helper()
	result, summary, err := tuning.Tune(t.Context(), sweep, options)
	if err != nil {
		t.Fatal(err)
	}
	return result, summary
}

func openDatabase(t *testing.T, path string) *store.Reader {
	db := analysistest.Must(store.Open(t.Context(), path))
	t.Cleanup(func() { db.Close() })
	return db
}

func TestResultIgnoresWorkersAndStoredRuns(t *testing.T) {
	options, sweep := tuning.Options{Seed: 3, Budget: experiment.Budget{Evaluations: 9000}, ValidationCount: 6}, newSweep(t, valleyGrid)
	sweep.Workers = 1
	expected, _ := runTune(t, sweep, options)
	if expected.Evaluations > 9000 || expected.CappedCount == 0 {
		t.Errorf("%d evaluations, %d capped runs", expected.Evaluations, expected.CappedCount)
	}
	parallel, afterGrid, afterOtherSeed := newSweep(t, valleyGrid), newSweep(t, valleyGrid), newSweep(t, valleyGrid)
	parallel.Workers = 5
	analysistest.Must(experiment.Run(t.Context(), afterGrid))
	runTune(t, afterOtherSeed, tuning.Options{Seed: 4})
	for name, sweep := range map[string]experiment.Sweep{"5 workers": parallel, "after the grid": afterGrid, "after another seed": afterOtherSeed, "repeated": sweep} {
		actual, summary := runTune(t, sweep, options)
		if !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s: %+v, expected %+v", name, actual, expected)
		}
		if name == "repeated" && (summary.Made != 0 || summary.Sweep.ID != 1) {
			t.Errorf("the same tune executed %d runs in sweep %d", summary.Made, summary.Sweep.ID)
		}
	}
}

func TestWinnerIsNearTheBestOfTheFullGrid(t *testing.T) {
	sweep := newSweep(t, valleyGrid)
	result, _ := runTune(t, sweep, tuning.Options{})
	winnerSweep := sweep
	winnerSweep.Grid = strings.Split(valleyGrid, "max_evals")[0] + result.Grid
	var costs []float64
	for _, s := range []experiment.Sweep{sweep, winnerSweep} {
		selection := store.Selection{Sweep: analysistest.Must(experiment.Run(t.Context(), s)).Sweep.ID}
		best := analysistest.Must(ranking.RankSettings(t.Context(), openDatabase(t, s.DB), selection, ranking.RankOptions{Top: 1})).Best[0]
		if costs = append(costs, best.Evals); best.SolvedCount != 12 {
			t.Errorf("%s solved %d of 12", best.FormatLabel(), best.SolvedCount)
		}
	}
	if costs[1] > 1.05*costs[0] {
		t.Errorf("the winner costs %v, and the best of the grid %v:\n%s", costs[1], costs[0], result.Grid)
	}
	if count := analysistest.Must(openDatabase(t, sweep.DB).CountRuns(t.Context(), store.Selection{Sweep: 2, Where: "stop_reason = 'capped'"})); count > 0 {
		t.Errorf("the grid reused %d capped runs", count)
	}
}

func TestVerdictOfWholeTunes(t *testing.T) {
	const starts = `problem = "rosenbrock"; initial_points = { random = 8, low = -2, high = 2 }; `
	for grid, expected := range map[string]race.Verdict{
		starts + `c1 = 0.91; c2 = [0.99, 0.99001]`:                             race.KeepDefault,
		starts + `max_iter = [63, 64, 65]`:                                     race.KeepDefault,
		starts + `method = ["steepest", "bfgs"]`:                               race.UseWinner,
		starts + `max_steps = 1; c1 = [0.1, 0.2]`:                              race.NoWinner,
		starts + `gtol = [0.1, 1e-6]; method = ["steepest", "bfgs"]`:           race.UseWinner,
		starts + `[[grid]]; method = "steepest"; [[grid]]; method = "bfgs"`:    race.UseWinner,
		`problem = { formula = "(x-1)^2 + 1e4*(y-x)^2" }; method = "steepest"`: race.UseWinner,
	} {
		if result, _ := runTune(t, newSweep(t, grid), tuning.Options{ValidationCount: 10}); result.Verdict != expected {
			t.Errorf("%s: %+v, expected %s", grid, result, expected)
		}
	}
}

func TestHugeGridIsNotExpanded(t *testing.T) {
	result, _ := runTune(t, newSweep(t, `problem = "beale"; c1 = { from = 1e-5, to = 0.3, count = 10000 }; `+
		`c2 = { from = 0.05, to = 0.95, count = 10000 }; rho = { from = 0.1, to = 0.9, count = 10000 }`), tuning.Options{Budget: experiment.Budget{Evaluations: 2000}})
	if len(result.Incumbents) == 0 || result.Evaluations > 2000 {
		t.Errorf("%+v", result)
	}
}

func TestBlocksWithDifferentProblemsAreRefused(t *testing.T) {
	_, _, err := tuning.Tune(t.Context(), newSweep(t, `c1 = [0.1, 0.2]; [[grid]]; problem = "beale"; [[grid]]; problem = "wood"`), tuning.Options{})
	if !input.IsInputError(err) {
		t.Errorf("the error is %v", err)
	}
}

func TestInterruptedTuneResumes(t *testing.T) {
	expected, _ := runTune(t, newSweep(t, valleyGrid), tuning.Options{})
	sweep, runCount := newSweep(t, valleyGrid), 0
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, _, err := tuning.Tune(ctx, sweep, tuning.Options{ReportProgress: func(r *race.Race) {
		if runCount = r.RunCount; runCount >= 10 {
			cancel()
		}
	}})
	if partial := analysistest.Must(race.ReadRace(t.Context(), openDatabase(t, sweep.DB), 1)); !errors.Is(err, context.Canceled) || partial.RunCount != runCount {
		t.Fatalf("error %v after %d runs, with %d in the stored race", err, runCount, partial.RunCount)
	}
	if actual, summary := runTune(t, sweep, tuning.Options{}); !reflect.DeepEqual(actual, expected) || summary.Stored == 0 || summary.Sweep.ID != 1 {
		t.Errorf("resumed as %+v with %+v, expected %+v", summary, actual, expected)
	}
}

func TestStoppingEarlyDoesNotWin(t *testing.T) {
	// f is near 1e8 at the starts, so f_scale loosens gtol to about 1e4.
	result, _ := runTune(t, newSweep(t, `problem = "rosenbrock"; initial_points = { random = 8, low = 25, high = 35 }; gtol = 1e-4; `+
		`f_scale = ["start", "none"]; memory = [5, 15]`), tuning.Options{})
	if result.Winner["f_scale"] != "none" {
		t.Errorf("%+v", result.Contenders)
	}
}

func TestPerturbedStartsStayComparable(t *testing.T) {
	// f is 2 at the start, and overflows for x above 0.0007.
	sweep := newSweep(t, `problem = { formula = "exp(1e6*x) - 2e6*x + (y-1)^2" }; initial_points = [[0, 0]]; max_steps = 30`)
	runTune(t, sweep, tuning.Options{Budget: experiment.Budget{Evaluations: 3000}, ValidationCount: 5})
	row := analysistest.Must(openDatabase(t, sweep.DB).QueryFirstRow(t.Context(), "SELECT max(f_start), count(DISTINCT start_id) FROM runs"))
	if store.ToFloat64(row[0]) > 22 || store.ToInt64(row[1]) < 5 {
		t.Errorf("the highest f_start and the number of starts are %v", row)
	}
}

func TestTotalsMatchTheStoredRuns(t *testing.T) {
	const scaledGrid = `problem = "beale"; gtol = 1e-5; x_scale = ["none", "start"]; c2 = [0.1, 0.9]; initial_points = { random = 6, low = 1, high = 2 }`
	for _, grid := range []string{valleyGrid, scaledGrid} {
		for _, budget := range []int64{1, 3, 100, 1001, 5000} {
			sweep := newSweep(t, grid)
			r, _ := runTune(t, sweep, tuning.Options{Seed: 1, Budget: experiment.Budget{Evaluations: budget}, ValidationCount: 5})
			expected := analysistest.Must(openDatabase(t, sweep.DB).QueryFirstRow(t.Context(), "SELECT sum(f_evals + g_evals), count(*), sum(stop_reason IS 'capped') FROM runs"))
			if actual := []any{r.Evaluations - r.RepeatedEvaluations, int64(r.RunCount), int64(r.CappedCount)}; r.Evaluations > budget || !reflect.DeepEqual(actual, expected) {
				t.Errorf("budget %d: %d evaluations; totals %v, expected %v", budget, r.Evaluations, actual, expected)
			}
		}
	}
}

func TestSearchBeginsAtTheGivenStart(t *testing.T) {
	for seed := range uint64(3) {
		sweep := newSweep(t, `problem = "beale"; initial_points = [[2, 0.25]]`)
		r, _ := runTune(t, sweep, tuning.Options{Seed: seed, Budget: experiment.Budget{Evaluations: 5}})
		row := analysistest.Must(openDatabase(t, sweep.DB).QueryFirstRow(t.Context(), "SELECT initial_point FROM runs"))
		if row[0] != "[2,0.25]" || r.InstanceCount != 1 {
			t.Errorf("seed %d: the search began at %v, and used %d instances", seed, row[0], r.InstanceCount)
		}
	}
}

func TestDefaultWinnerNeedsNoValidation(t *testing.T) {
	if r, _ := runTune(t, newSweep(t, `problem = "beale"; method = ["lbfgs", "steepest"]`), tuning.Options{}); r.Verdict != race.KeepDefault {
		t.Errorf("%+v", r)
	}
}

func TestRankingAgreesWithTheRace(t *testing.T) {
	for _, budget := range []int64{1, 400, 2000} {
		sweep := newSweep(t, `problem = "rosenbrock"; initial_points = { random = 10, low = -2, high = 2 }`)
		result, _ := runTune(t, sweep, tuning.Options{Budget: experiment.Budget{Evaluations: budget}, ValidationCount: 5})
		r := analysistest.Must(ranking.RankSettings(t.Context(), openDatabase(t, sweep.DB), store.Selection{Sweep: 1}, ranking.RankOptions{}))
		if r.FormatWinner() != result.Grid || r.Unsolved > 0 {
			t.Errorf("budget %d: %d instances unsolved; winner %q, expected %q", budget, r.Unsolved, r.FormatWinner(), result.Grid)
		}
	}
}

func TestOneFailingRunDoesNotUseTheBudget(t *testing.T) {
	// The first setting does not converge from one of the added starts.
	if r, _ := runTune(t, newSweep(t, `problem = "beale"`), tuning.Options{Seed: 1, Budget: experiment.Budget{Evaluations: 6000}}); r.SettingCount < 2 {
		t.Errorf("%+v", r)
	}
}
