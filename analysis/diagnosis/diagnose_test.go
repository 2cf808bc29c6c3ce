package diagnosis_test

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/analysis"
	"github.com/stepsweep/stepsweep/analysis/analysistest"
	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/store"
)

const setting = "method = 'a'"

func executeSQL(t *testing.T, db *store.Reader, statements string) {
	t.Helper()
	raw := analysistest.Must(sql.Open("sqlite3", db.Path()))
	defer raw.Close()
	analysistest.Must(raw.Exec(statements))
}

func TestBandIncludesItsBounds(t *testing.T) {
	var runs []analysistest.Run
	for i, rejected := range []int{2, 3, 9, 10} {
		runs = append(runs, analysistest.Run{Setting: setting, Start: i + 1, Trials: 30, Rejected: rejected})
	}
	db := analysistest.WriteRuns(t, append(runs, analysistest.Run{Setting: setting, Start: 5},
		analysistest.Run{Setting: setting, Start: 6, Trials: 30, Rejected: 6, Outcome: "timeout"})...)
	d := analysistest.Must(diagnosis.Diagnose(t.Context(), db, store.Selection{}, health.DefaultBand))
	if expected := (health.RunCounts{Runs: 6, Converged: 5, Low: 1, Healthy: 3, High: 1, Trials: 150, Rejected: 30}); d.RunCounts != expected {
		t.Errorf("%+v, expected %+v", d.RunCounts, expected)
	}
	var flagged []int64
	for _, r := range analysistest.CollectRows(d.StreamFlaggedRuns(t.Context(), db)) {
		flagged = append(flagged, r.Run.ID)
	}
	if !slices.Equal(flagged, []int64{1, 4, 6}) {
		t.Errorf("runs %v are flagged", flagged)
	}
}

func TestGroupsPoolCountsAndSeparateProblems(t *testing.T) {
	db := analysistest.WriteRuns(t, analysistest.Run{Setting: setting, Start: 1, Trials: 10}, analysistest.Run{Setting: setting, Start: 2, Trials: 90, Rejected: 45})
	g := analysistest.Must(diagnosis.GroupRuns(t.Context(), db, store.Selection{}, health.DefaultBand, []string{"method"}))
	if len(g.Groups) != 1 || g.Groups[0].GetRejectionRate() != 0.45 || g.Groups[0].Health != health.High || g.Groups[0].Example != 2 {
		t.Errorf("the mean of the rates is healthy, but the pooled rate is 45%%: %+v", g.Groups)
	}
	g = analysistest.Must(diagnosis.GroupRuns(t.Context(), db, store.Selection{}, health.DefaultBand, []string{"problem"}))
	if len(g.Groups) != 2 || !slices.Equal(g.By, []string{"problem", "problem_id"}) {
		t.Errorf("two problems of one name gave %+v", g)
	}
}

func TestCappedRunsAreNotDiagnosed(t *testing.T) {
	db := analysistest.WriteRuns(t, analysistest.Run{Setting: setting, Start: 1, Trials: 10, Rejected: 2},
		analysistest.Run{Setting: setting, Start: 2, Trials: 90, Rejected: 80, Outcome: "max_evals"})
	executeSQL(t, db, "UPDATE run_rows SET stop_reason = 'capped' WHERE outcome = 'max_evals'")
	g := analysistest.Must(diagnosis.GroupRuns(t.Context(), db, store.Selection{}, health.DefaultBand, []string{"method"}))
	if d := g.Diagnosis; d.CappedCount != 1 || d.Runs != 1 || len(d.Findings) != 0 || len(d.Outcomes) != 1 || g.Groups[0].Health != health.Healthy {
		t.Errorf("%+v", d)
	}
}

func TestRelativeAlphaIsNeverCited(t *testing.T) {
	db := analysistest.WriteRuns(t, analysistest.Run{Setting: "method = 'bfgs', solver = 'scipy', search = NULL", Start: 1, Trials: 40, Rejected: 39})
	for isRelative, expected := range map[int]bool{0: true, 1: false} {
		executeSQL(t, db, fmt.Sprint("UPDATE run_rows SET steps = 4, tiny_steps = 4, mean_alpha = 1e-4, alpha_relative = ", isRelative))
		f := analysistest.Must(diagnosis.DiagnoseRun(t.Context(), db, 1, health.DefaultBand))
		if strings.Contains(f.Evidence, "α") != expected {
			t.Errorf("alpha_relative = %d: %s: %s", isRelative, f.Name, f.Evidence)
		}
	}
}

func TestFindingsSelectExactlyTheirRuns(t *testing.T) {
	db := analysistest.SweepGrids(t, `problem = ["beale", "wood"]; method = ["steepest", "cg", "bfgs", "newton"]; search = ["armijo", "wolfe"]; `+
		`alpha_init = [1e-3, 1, 30]; max_steps = 60; record = "runs"`)
	runs, filterCount := store.Selection{Sweep: 1}, 0
	for _, band := range []health.Band{health.DefaultBand, {Low: 0.2, High: 0.8}} {
		d := analysistest.Must(diagnosis.Diagnose(t.Context(), db, runs, band))
		expected := map[*diagnosis.Finding][]int64{}
		for _, r := range analysistest.CollectRows(d.StreamFlaggedRuns(t.Context(), db)) {
			expected[r.Finding] = append(expected[r.Finding], r.Run.ID)
		}
		for f, ids := range expected {
			actual := analysistest.Must(diagnosis.SelectRunIDs(t.Context(), db, store.Selection{Sweep: 1, Where: f.Filter}, f.Name, band))
			if filterCount += len(f.Filter); !slices.Equal(actual, ids) || int64(len(ids)) != f.Runs {
				t.Errorf("%s where %q selects %v, expected the %d runs %v", f.Name, f.Filter, actual, f.Runs, ids)
			}
		}
		high := analysistest.Must(diagnosis.SelectRunIDs(t.Context(), db, runs.And("health = 'high'"), "", band))
		if int64(len(high)) != d.High {
			t.Errorf("band %v: the filter selects %d high runs, and the diagnosis counts %d", band, len(high), d.High)
		}
	}
	if filterCount == 0 {
		t.Error("no cause has several findings")
	}
}

func TestSummaryMatchesSQLAndReadsNoTrace(t *testing.T) {
	db := analysistest.SweepGrids(t, `problem = "beale"; method = ["bfgs", "steepest"]; max_steps = 9; record = "runs"; `+
		`initial_points = { random = 10000, low = -2, high = 2, seed = 1 }`)
	executeSQL(t, db, "DROP VIEW trials; DROP VIEW steps; DROP TABLE step_rows; DROP TABLE numbers")
	o := analysistest.Must(analysis.Summarize(t.Context(), db, store.Selection{Sweep: 1}, health.DefaultBand, ranking.RankOptions{}))
	var flaggedCount int64
	for _, f := range o.Diagnosis.Findings {
		flaggedCount += f.Runs
	}
	d := o.Diagnosis
	actual := fmt.Sprint([]int64{d.Runs, d.Converged, d.Low, d.High, d.Rejected, flaggedCount, int64(o.Ranking.InstanceCount)})
	expected := analysistest.Must(db.QueryFirstRow(t.Context(), `SELECT count(*), sum(converged), sum(health = 'low'), sum(health = 'high'), sum(rejected),
		sum(health <> 'healthy' OR NOT converged OR remaining_decrease NOT NULL), count(DISTINCT start_id) FROM runs`))
	if actual != fmt.Sprint(expected) {
		t.Errorf("%s, expected %v", actual, expected)
	}
}
