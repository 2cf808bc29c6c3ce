package experiment

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/store"
)

// newDB returns a path with characters that are special in a URL.
func newDB(t *testing.T) string { return filepath.Join(t.TempDir(), "a b?#%41.db") }

func mustRun(t *testing.T, sweep Sweep) Summary {
	t.Helper()
	summary, err := Run(t.Context(), sweep)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func openReader(t *testing.T, path string) *store.Reader {
	t.Helper()
	db, err := store.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return db
}

// queryRows returns the rows of a query, separated by "|".
func queryRows(t *testing.T, path, query string) string {
	t.Helper()
	db := openReader(t, path)
	defer db.Close()
	var rows []string
	for row, err := range db.Rows(t.Context(), query) {
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, strings.TrimSpace(fmt.Sprintln(row...)))
	}
	return strings.Join(rows, "|")
}

func assertEqual(t *testing.T, actual any, expected string) {
	t.Helper()
	if text := fmt.Sprint(actual); text != expected {
		t.Errorf("got %.300s, expected %.300s", text, expected)
	}
}

// dumpRecord returns the runs, steps and trials of a database, without their timings.
func dumpRecord(t *testing.T, path string) string {
	return queryRows(t, path, "SELECT run_id, initial_point, method, rho, outcome, f_evals, g_evals, x_final FROM runs") +
		queryRows(t, path, "SELECT * FROM steps") + queryRows(t, path, "SELECT * FROM trials")
}

func newQuadraticFunctions(value func(x []float64) float64) []Function {
	return []Function{{Name: "bowl", Start: []float64{1, 2}, Value: value,
		Gradient: func(g, x []float64) { g[0], g[1] = 2*x[0], 20*x[1] }}}
}

func evaluateQuadratic(x []float64) float64 { return x[0]*x[0] + 10*x[1]*x[1] }
