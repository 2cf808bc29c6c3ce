package experiment

import (
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

const mergeGrid = `problem = ["rosenbrock", "beale"]
method = ["steepest", "bfgs"]
search = ["armijo", "wolfe"]
rho = [0.3, 0.5]
max_iter = [32, 64]
max_steps = 25
initial_points = [[-1.2, 1], [1, 1], [2, -1]]`

func sweepIntoNewDB(t *testing.T, s Sweep) string {
	t.Helper()
	s.DB = newDB(t)
	mustRun(t, s)
	return s.DB
}

// mustMerge returns for each file its counts of new, replaced, existing and conflicting runs, or its error.
func mustMerge(t *testing.T, m Merge) string {
	t.Helper()
	var reports []string
	m.OnFile = func(_ string, r store.MergeSummary, err error) {
		text := fmt.Sprint(r.NewCount, r.ReplacedCount, r.ExistingCount, r.ConflictCount)
		for _, d := range r.Examples {
			text += fmt.Sprintf(" run %d %s", d.RunID, d.Column)
		}
		if errors.Is(err, store.ErrMergeConflict) {
			text += " refused"
		} else if err != nil {
			text = err.Error()
		}
		reports = append(reports, text)
	}
	if _, err := m.MergeFiles(t.Context()); err != nil {
		t.Fatal(err)
	}
	return strings.Join(reports, "|")
}

// execSQL modifies a database directly.
func execSQL(t *testing.T, path, statements string) *sql.DB {
	t.Helper()
	link := filepath.Join(filepath.Dir(path), "plain.db") // the driver would truncate the path at its "?"
	if err := os.Link(path, link); err != nil {
		t.Fatal(err)
	}
	db, err := sql.Open("sqlite3", link)
	if err == nil {
		t.Cleanup(func() { db.Close() })
		_, err = db.Exec(statements)
	}
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func formatCoverage(t *testing.T, path string) string {
	db := openReader(t, path)
	defer db.Close()
	sweep, sweepErr := db.FindSweep(t.Context(), "")
	c, err := ComputeCoverage(t.Context(), db, sweep, record.DepthRuns)
	if err := errors.Join(sweepErr, err); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(sweep.Status, " ", c)
}

func TestShardsMergeInAnyOrderToOneProcess(t *testing.T) {
	expected := dumpRecord(t, sweepIntoNewDB(t, Sweep{Grid: mergeGrid}))
	var files []string
	for _, count := range []int{3, 5} { // so each run comes twice
		for i := range count {
			files = append(files, sweepIntoNewDB(t, Sweep{Grid: mergeGrid, Shard: Shard{i + 1, count}}))
		}
	}
	db := newDB(t)
	assertEqual(t, mustMerge(t, Merge{DB: db, Files: files[1:2]}), "32 0 0 0")
	assertEqual(t, formatCoverage(t, db), "partial {32 [1 3] []}")
	assertEqual(t, mustMerge(t, Merge{DB: db, Files: files[:3]}), "32 0 0 0|0 0 32 0|32 0 0 0")
	assertEqual(t, formatCoverage(t, db), "finished {96 [] []}")
	assertEqual(t, dumpRecord(t, db), expected)

	random := rand.New(rand.NewPCG(1, 2))
	for range 3 {
		random.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
		half, db := newDB(t), newDB(t)
		mustMerge(t, Merge{DB: half, Files: files[:4]})
		mustMerge(t, Merge{DB: db, Files: append(files[4:len(files):len(files)], half)})
		assertEqual(t, dumpRecord(t, db), expected)
		assertEqual(t, queryRows(t, db, "SELECT runs, status FROM sweeps"), "96 finished")
		assertEqual(t, mustRun(t, Sweep{Grid: mergeGrid, DB: db}).Made, "0")
	}
}

// dumpWithoutIDs returns the runs and trials of each sweep.
func dumpWithoutIDs(t *testing.T, path string) string {
	const run = "name, problem, initial_point, method, search, rho, max_iter"
	const from = " FROM sweeps JOIN sweep_runs USING (sweep_id) JOIN runs USING (run_id) "
	return queryRows(t, path, "SELECT "+run+", x_final"+from+"ORDER BY "+run) + queryRows(t, path,
		"SELECT step, trial, t.alpha, t.f, t.slope, verdict"+from+"JOIN trials t USING (run_id) ORDER BY "+run+", step, trial")
}

func TestMergeAndDeleteSweepsThatShareRuns(t *testing.T) {
	sweeps := []Sweep{
		{Grid: mergeGrid, Set: []string{"name=a", "problem=beale"}},
		{Grid: mergeGrid, Set: []string{"name=b", "rho=[0.5, 0.7]"}},
		{Grid: mergeGrid, Set: []string{"name=c", "max_iter=[16, 64]", "problem=rosenbrock"}},
	}
	sweepTogether := func(indexes ...int) string {
		db := newDB(t)
		for _, i := range indexes {
			s := sweeps[i]
			s.DB = db
			mustRun(t, s)
		}
		return db
	}
	db := sweepTogether(2)
	assertEqual(t, mustMerge(t, Merge{DB: db, Files: []string{sweepTogether(0, 1)}}), "108 0 12 0")
	assertEqual(t, dumpWithoutIDs(t, db), dumpWithoutIDs(t, sweepTogether(0, 1, 2)))

	const rowCountQuery = `SELECT (SELECT count(*) FROM run_rows), (SELECT count(*) FROM starts), (SELECT count(*) FROM settings),
		(SELECT count(*) FROM problem_rows), (SELECT count(*) FROM shapes), (SELECT count(*) FROM shape_trials)`
	for _, step := range []struct {
		name, runs string
		remaining  []int
	}{{"b", "60 36", []int{0, 2}}, {"c", "48 0", []int{0}}} {
		d, err := DeleteSweep(t.Context(), db, step.name, nil)
		if err != nil || d.BytesAfter >= d.BytesBefore {
			t.Fatalf("from %d to %d bytes: %v", d.BytesBefore, d.BytesAfter, err)
		}
		expected := sweepTogether(step.remaining...)
		assertEqual(t, fmt.Sprint(d.DeletedCount, d.SharedCount), step.runs)
		assertEqual(t, dumpWithoutIDs(t, db), dumpWithoutIDs(t, expected))
		assertEqual(t, queryRows(t, db, rowCountQuery), queryRows(t, expected, rowCountQuery))
		assertNoUnusedTraces(t, db)
	}
}

func assertNoUnusedTraces(t *testing.T, path string) {
	t.Helper()
	assertEqual(t, queryRows(t, path, "SELECT count(*), (SELECT count(*) FROM numbers) FROM step_rows"),
		queryRows(t, path, "SELECT sum(steps), sum(blocks) FROM (SELECT DISTINCT first_step, steps, blocks FROM run_rows WHERE depth > 0)"))
}

func TestUnreferencedTracesAreDeleted(t *testing.T) {
	s := Sweep{Grid: mergeGrid}
	expected := dumpRecord(t, sweepIntoNewDB(t, s))
	s.DB = sweepIntoNewDB(t, Sweep{Grid: mergeGrid, Set: []string{"record=steps"}})
	mustRun(t, s)
	assertNoUnusedTraces(t, s.DB)
	s.Rerun, s.Set = true, []string{"max_iter=32"} // half of the runs that share each trace
	mustRun(t, s)
	assertNoUnusedTraces(t, s.DB)
	assertEqual(t, queryRows(t, s.DB, "SELECT count(*) FROM runs"), "144")
	if _, err := DeleteSweep(t.Context(), s.DB, "2", nil); err != nil {
		t.Fatal(err)
	}
	assertEqual(t, dumpRecord(t, s.DB), expected)
}

func TestMergeReplacesIncompleteResultsInAnyOrder(t *testing.T) {
	complete := sweepIntoNewDB(t, Sweep{Grid: mergeGrid})
	incomplete := map[string]string{
		"runs":    sweepIntoNewDB(t, Sweep{Grid: mergeGrid, Set: []string{"record=runs"}}),
		"steps":   sweepIntoNewDB(t, Sweep{Grid: mergeGrid, Set: []string{"record=steps"}}),
		"error":   sweepIntoNewDB(t, Sweep{Grid: mergeGrid}),
		"timeout": sweepIntoNewDB(t, Sweep{Grid: mergeGrid}),
	}
	for _, outcome := range []string{"error", "timeout"} {
		execSQL(t, incomplete[outcome], "UPDATE run_rows SET f_final = 7, outcome = '"+outcome+"'")
	}
	for name, file := range incomplete {
		t.Run(name, func(t *testing.T) {
			first, last := newDB(t), newDB(t)
			assertEqual(t, mustMerge(t, Merge{DB: first, Files: []string{file, file, complete}}), "96 0 0 0|0 0 96 0|0 96 0 0")
			assertEqual(t, mustMerge(t, Merge{DB: last, Files: []string{complete, file}}), "96 0 0 0|0 0 96 0")
			assertEqual(t, dumpRecord(t, first), dumpRecord(t, complete))
			assertEqual(t, dumpRecord(t, last), dumpRecord(t, complete))
			assertNoUnusedTraces(t, first)
		})
	}
}

func TestMergeNeverMixesConflictingResults(t *testing.T) {
	const grid = "problem = 'rosenbrock'\nmethod = 'steepest'\nmax_steps = 5\nrho = [0.3, 0.4, 0.5, 0.6]"
	expected := dumpRecord(t, sweepIntoNewDB(t, Sweep{Grid: grid}))
	for change, column := range map[string]string{
		"UPDATE run_rows SET f_final = f_final * (1 + 3e-16) WHERE run_id = 1":                                     "f_final",
		"UPDATE step_rows SET slope = NULL WHERE step_id = (SELECT first_step + 4 FROM run_rows WHERE run_id = 1)": "",
	} {
		db, other := sweepIntoNewDB(t, Sweep{Grid: grid, Shard: Shard{1, 4}}), sweepIntoNewDB(t, Sweep{Grid: grid})
		execSQL(t, other, change)
		before := dumpRecord(t, db)
		assertEqual(t, mustMerge(t, Merge{DB: db, Files: []string{other}}), "3 0 0 1 run 1 "+column+" refused")
		assertEqual(t, dumpRecord(t, db)+formatCoverage(t, db), before+"partial {1 [2 3 4] []}")
		assertEqual(t, mustMerge(t, Merge{DB: db, Files: []string{other}, KeepStored: true}), "3 0 0 1 run 1 "+column)
		assertEqual(t, dumpRecord(t, db)+formatCoverage(t, db), expected+"finished {4 [] []}")
	}
}

func TestMergeRefusesSourceWithMissingRows(t *testing.T) {
	for _, table := range []string{"step_rows", "numbers", "shapes", "starts", "settings", "run_rows"} {
		file, db := sweepIntoNewDB(t, Sweep{Grid: mergeGrid}), newDB(t)
		execSQL(t, file, "DELETE FROM "+table+" WHERE rowid = 2")
		if reports := mustMerge(t, Merge{DB: db, Files: []string{file}}); !strings.Contains(reports, "is corrupt") {
			t.Errorf("without a row of %s: %s", table, reports)
		}
		assertEqual(t, queryRows(t, db, "SELECT count(*) FROM sweeps"), "0")
	}
}

func TestMergeRecoversHotJournalWithoutModifyingSource(t *testing.T) {
	file := sweepIntoNewDB(t, Sweep{Grid: mergeGrid})
	expected := dumpRecord(t, file)
	execSQL(t, file, "PRAGMA cache_size = 1; BEGIN; UPDATE step_rows SET f = 0; UPDATE numbers SET n0 = 0")
	crashed, db := filepath.Join(t.TempDir(), "crashed.db"), newDB(t)
	contents := map[string]string{}
	for _, suffix := range []string{"", "-journal"} {
		text, err := os.ReadFile(filepath.Join(filepath.Dir(file), "plain.db"+suffix))
		if err := errors.Join(err, os.WriteFile(crashed+suffix, text, 0o644)); err != nil {
			t.Fatal(err)
		}
		contents[crashed+suffix] = string(text)
	}
	assertEqual(t, mustMerge(t, Merge{DB: db, Files: []string{crashed}}), "96 0 0 0")
	assertEqual(t, dumpRecord(t, db), expected)
	for path, before := range contents {
		if after, _ := os.ReadFile(path); string(after) != before {
			t.Errorf("%s changed", path)
		}
	}
	if remaining, _ := os.ReadDir(filepath.Dir(db)); len(remaining) != 1 {
		t.Errorf("the merge created %v", remaining)
	}
}
