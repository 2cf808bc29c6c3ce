// Package analysistest builds databases for the tests of the analysis packages.
package analysistest

import (
	"database/sql"
	"fmt"
	"iter"
	"math"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/experiment/experimenttest"
	"github.com/stepsweep/stepsweep/store"
)

// Must returns value, and panics if err is not nil.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// IsClose reports whether actual is within a relative 1e-8 of expected.
func IsClose(actual, expected float64) bool {
	return math.Abs(actual-expected) <= 1e-8*math.Abs(expected)
}

// SweepGrids runs grids, whose lines may be separated by semicolons, into one new database.
func SweepGrids(t *testing.T, grids ...string) *store.Reader {
	t.Helper()
	lines := strings.NewReplacer("; ", "\n").Replace
	db := experimenttest.SweepGrid(t, lines(grids[0]))
	for _, grid := range grids[1:] {
		Must(experiment.Run(t.Context(), experiment.Sweep{DB: db.Path(), Grid: lines(grid)}))
	}
	return db
}

// A Run is a synthetic run, for tests whose expected values are computed by hand.
// It starts at f = 100. Start n is on problem n, of dimension n, and all problems have one name.
type Run struct {
	Setting string // SQL that assigns columns of settings
	Start   int
	Evals   int
	F       float64
	Outcome string // converged if empty
	Sweep   int

	Trials, Rejected int
}

// WriteRuns returns a new database that holds exactly these runs.
func WriteRuns(t *testing.T, runs ...Run) *store.Reader {
	t.Helper()
	reader := SweepGrids(t, `problem = "beale"`)
	db := Must(sql.Open("sqlite3", reader.Path()))
	defer db.Close()
	tx := Must(db.Begin())
	exec := func(query string, args ...any) { Must(tx.Exec(query, args...)) }
	exec("DELETE FROM run_rows; DELETE FROM members; DELETE FROM settings; DELETE FROM starts; DELETE FROM problem_rows")
	for _, r := range runs {
		exec("INSERT OR IGNORE INTO settings (key, search, gtol, noise, gradient) VALUES (?, 'wolfe', 1e-6, 0, 'exact')", r.Setting)
		exec(fmt.Sprintf("UPDATE settings SET %s WHERE key = ?", r.Setting), r.Setting)
		exec("INSERT OR IGNORE INTO problem_rows (key, problem, dim, differenced, directory) VALUES (?1, 'p', ?1, 0, '')", r.Start)
		exec("INSERT OR IGNORE INTO starts (key, problem_id, initial_point) SELECT key, problem_id, '[]' FROM problem_rows WHERE key = ?", r.Start)
		const ids = "FROM starts s, settings t WHERE s.key = ?1 AND t.key = ?2"
		exec(`INSERT OR IGNORE INTO run_rows (start_id, setting_id, outcome, tested, steps, trials, rejected, f_evals, g_evals, h_evals,
			f_start, f_final, grad_norm, depth) SELECT start_id, setting_id, coalesce(nullif(?3, ''), 'converged'), 1, 1, ?4, ?5, ?6, 0, 0, 100, ?7, 1, 0 `+ids,
			r.Start, r.Setting, r.Outcome, r.Trials, r.Rejected, r.Evals, r.F)
		exec("INSERT INTO members (sweep_id, run_id, cell) SELECT ?3, run_id, 0 FROM run_rows WHERE (start_id, setting_id) = (SELECT start_id, setting_id "+ids+")",
			r.Start, r.Setting, r.Sweep)
	}
	if err := tx.Commit(); err != nil {
		t.Fatal(err)
	}
	return reader
}

// BuildRunsWithCosts returns one run of setting for each start. A cost of 0 is a run that failed.
func BuildRunsWithCosts(setting string, evals ...int) (runs []Run) {
	for i, n := range evals {
		r := Run{Setting: setting, Start: i + 1, Evals: n}
		if n == 0 {
			r.Evals, r.F, r.Outcome = 1, 50, "max_steps"
		}
		runs = append(runs, r)
	}
	return runs
}

// CollectRows returns the values of a stream, and panics on an error.
func CollectRows[T any](stream iter.Seq2[T, error]) (rows []T) {
	for row, err := range stream {
		rows = append(rows, Must(row, err))
	}
	return rows
}
