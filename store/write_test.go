package store_test

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// A testDatabase is a database with an open Writer and Reader.
type testDatabase struct {
	t *testing.T
	*store.Writer
	reader *store.Reader
}

func newTestDatabase(t *testing.T) testDatabase {
	path := filepath.Join(t.TempDir(), "test.db")
	db := testDatabase{t, must(store.Create(t.Context(), path, store.WriterOptions{})), must(store.Open(t.Context(), path))}
	t.Cleanup(func() { db.reader.Close(); db.Close() })
	return db
}

func (db testDatabase) beginSweep(name string, kind store.Kind, cellCount, parentID int64) *store.Sweep {
	sweep := &store.Sweep{Name: name, Fingerprint: []byte(name), Kind: kind, Cells: cellCount, ParentID: parentID}
	must(0, db.BeginSweep(db.t.Context(), sweep, nil, nil))
	return sweep
}

// newRun returns a run of a problem whose f_final tells it from other results of that run.
func newRun(problem string, outcome record.Outcome, f float64) syntheticRun {
	return syntheticRun{problem: problem, depth: record.DepthTrials, steps: []record.Step{{F: f}},
		result: &record.Result{Outcome: outcome, FFinal: f}}
}

func (db testDatabase) writeRun(sweep *store.Sweep, cell int64, run syntheticRun, parentRunID int64, overwrite bool) {
	entry := run.buildEntry(db.Writer, cell)
	entry.ParentRunID = parentRunID
	must(0, db.WriteRuns(db.t.Context(), sweep, []*store.Entry{entry}, overwrite))
}

func (db testDatabase) mergeFrom(other testDatabase) string {
	source := must(store.OpenSource(db.t.Context(), other.reader.Path(), db.reader.Path()))
	defer source.Close()
	s := must(db.MergeSource(db.t.Context(), source, false))
	return fmt.Sprint(s.NewCount, s.ReplacedCount, s.ExistingCount, s.ConflictCount)
}

func (db testDatabase) assertRows(query, expected string) {
	db.t.Helper()
	var rows []string
	for cells, err := range db.reader.Rows(db.t.Context(), query) {
		rows = append(rows, strings.TrimSpace(fmt.Sprintln(must(cells, err)...)))
	}
	assertEqual(db.t, strings.Join(rows, "|"), expected)
}

// assertMembers compares the sweep, problem and f of each member, and the f of its parent run.
func (db testDatabase) assertMembers(expected string) {
	db.t.Helper()
	db.assertRows(`SELECT name || ':' || problem || '=' || f || coalesce('<' || (SELECT f_final FROM runs WHERE run_id = parent_run_id), '')
		FROM sweeps JOIN sweep_runs USING (sweep_id) JOIN runs USING (run_id) JOIN steps USING (run_id) WHERE f = f_final ORDER BY 1`, expected)
	db.assertRows("SELECT count(*) FROM runs WHERE run_id NOT IN (SELECT run_id FROM sweep_runs)", "0")
}

func assertEqual(t *testing.T, actual any, expected string) {
	t.Helper()
	if text := fmt.Sprint(actual); text != expected {
		t.Errorf("got %s, expected %s", text, expected)
	}
}

func TestRunOfAnotherSweepNeverChanges(t *testing.T) {
	db := newTestDatabase(t)
	before, after := db.beginSweep("before", store.KindGrid, 1, 0), db.beginSweep("after", store.KindGrid, 1, 0)
	db.writeRun(before, 0, newRun("a", record.Converged, 1), 0, false)
	db.writeRun(after, 0, newRun("a", record.Converged, 9), 0, false)
	db.writeRun(db.beginSweep("child", store.KindGrid, 1, after.ID), 0, newRun("b", record.Converged, 5), 1, false)
	db.assertMembers("after:pa=1.0|before:pa=1.0|child:pb=5.0<1.0")

	db.writeRun(after, 0, newRun("a", record.Stalled, 2), 0, true)
	db.writeRun(after, 0, newRun("a", record.Stalled, 3), 0, true)
	db.writeRun(after, 0, newRun("a", record.Error, 4), 0, true)
	const expected = "after:pa=3.0|before:pa=1.0|child:pb=5.0<3.0"
	db.assertMembers(expected)
	_, latest, err := db.reader.FindLatestRun(t.Context(), newRun("a", "", 0).buildSpec())
	assertEqual(t, must(latest, err).FFinal, "3")

	merged := newTestDatabase(t)
	merged.writeRun(merged.beginSweep("before", store.KindGrid, 1, 0), 0, newRun("a", record.Converged, 1), 0, false)
	assertEqual(t, merged.mergeFrom(db)+"|"+merged.mergeFrom(db), "2 0 1 0|0 0 3 0")
	merged.assertMembers(expected)
	merged.assertRows("SELECT s.name, p.name FROM sweeps s JOIN sweeps p ON p.sweep_id = s.parent_sweep_id", "child after")

	_, _, err = db.DeleteSweep(t.Context(), after)
	db.assertMembers(must("before:pa=1.0|child:pb=5.0", err))
	db.assertRows("SELECT count(parent_sweep_id), (SELECT count(parent_run_id) FROM sweep_runs) FROM sweeps", "0 0")
}

func TestFailedRunIsReplacedOnlyInTheSweepThatRetries(t *testing.T) {
	db, shard := newTestDatabase(t), newTestDatabase(t)
	first := db.beginSweep("first", store.KindGrid, 1, 0)
	db.writeRun(first, 0, newRun("a", record.Error, 1), 0, false)
	shard.writeRun(shard.beginSweep("second", store.KindGrid, 1, 0), 0, newRun("a", record.Converged, 2), 0, false)
	db.mergeFrom(shard)
	db.assertMembers("first:pa=1.0|second:pa=2.0")

	spec := newRun("a", "", 0).buildSpec()
	members := must(db.reader.FindStoredRuns(t.Context(), []store.RunLookup{{Start: spec.Start.Key, Setting: spec.Setting.Key}}, spec.Depth))
	must(0, db.AddMembers(t.Context(), first, members))
	db.assertMembers("first:pa=2.0|second:pa=2.0")
}

func TestCappedRunIsNotReusedByAGrid(t *testing.T) {
	db, capped := newTestDatabase(t), newRun("a", record.MaxEvals, 1)
	capped.result.StopReason = record.StopCapped
	tune := db.beginSweep("tune", store.KindTune, 0, 0)
	db.writeRun(tune, 0, capped, 0, false)
	db.writeRun(db.beginSweep("grid", store.KindGrid, 1, 0), 0, newRun("a", record.Converged, 2), 0, false)
	db.writeRun(tune, 1, newRun("b", record.Converged, 3), 0, false)
	must(0, db.SaveRace(t.Context(), tune, "[1]"))

	merged := newTestDatabase(t)
	merged.mergeFrom(db)
	for _, db := range []testDatabase{db, merged} {
		db.assertMembers("grid:pa=2.0|tune:pa=1.0|tune:pb=3.0")
		db.assertRows("SELECT kind, planned_runs FROM sweeps", "tune 2|grid 1")
		assertEqual(t, must(db.reader.ReadRace(t.Context(), 1)), "[1]")
	}
}

func TestTrackedRunsAreNeitherReusedNorDuplicated(t *testing.T) {
	db := newTestDatabase(t)
	for _, name := range []string{"one", "two"} {
		sweep := db.beginSweep(name, store.KindTracked, 0, 0)
		db.writeRun(sweep, store.NextCell, newRun("a", record.Converged, 1), 0, false)
		db.writeRun(sweep, store.NextCell, newRun("a", record.Error, 2), 0, false)
		db.writeRun(sweep, 1, newRun("a", record.Error, 2), 0, true)
	}
	db.writeRun(db.beginSweep("grid", store.KindGrid, 1, 0), 0, newRun("a", record.Converged, 3), 0, false)
	merged := newTestDatabase(t)
	assertEqual(t, merged.mergeFrom(db)+"|"+merged.mergeFrom(db), "5 0 0 0|0 0 5 0")
	for _, db := range []testDatabase{db, merged} {
		db.assertMembers("grid:pa=3.0|one:pa=1.0|one:pa=2.0|two:pa=1.0|two:pa=2.0")
	}
}

func TestStepsOfExternalSolvers(t *testing.T) {
	relative, absolute, unrecorded := newRun("a", "", 1), newRun("b", "", 1), newRun("c", "", 1)
	relative.result = &record.Result{Outcome: record.Converged, AlphaRelative: true}
	relative.steps[0].Length, absolute.result.Outcome = 0.25, record.Converged
	unrecorded.steps, unrecorded.result = nil, &record.Result{Outcome: record.Converged, Steps: 40}
	db := testDatabase{t: t, reader: writeSweeps(t, []syntheticRun{absolute, relative, unrecorded})}
	db.assertRows("SELECT run_id, alpha_relative, steps, rejection_rate, step_length FROM runs LEFT JOIN steps USING (run_id)",
		"1 0 1 <nil> <nil>|2 1 1 <nil> 0.25|3 0 40 <nil> <nil>")
	assertEqual(t, collectRows(db.reader.Steps(t.Context(), 2))[0].Length, "0.25")
	assertEqual(t, collectRows(db.reader.Steps(t.Context(), 3)), "[]")
}

func TestLoadRunReturnsWhatWasWritten(t *testing.T) {
	run := syntheticRun{problem: "a", depth: record.DepthSteps, steps: generateSteps(rand.New(rand.NewPCG(1, 2)), 3),
		setting: map[string]any{"method": "cg", "restart": 5.0, "alpha_init": "unit", "c1": 1e-4, "safeguards": "false"}}
	run.result = &record.Result{Outcome: record.NotMinimum, StopReason: record.StopSaddle, Message: "m", HasDecreaseTest: true,
		FStart: 1, ExactFStart: 2, FFinal: math.Inf(-1), GradNorm: math.NaN(), X: []float64{1, math.NaN()}, Steps: 3, HEvals: 4,
		NeededIter: 5, MeanAlpha: 0.5, SuspectVariables: "x", ScalingRatio: 1e3}
	spec, result, err := writeSweeps(t, []syntheticRun{run}).LoadRun(t.Context(), 1)
	describe := func(spec record.RunSpec, result record.Result) string {
		return fmt.Sprint(spec.Depth, *spec.Setting, spec.Start.Key, spec.Start.Point, *spec.Start.Problem, result)
	}
	assertEqual(t, describe(must(spec, err), result), describe(run.buildSpec(), *run.result))
}

func TestLiveness(t *testing.T) {
	db := newTestDatabase(t)
	db.writeRun(db.beginSweep("s", store.KindGrid, 4, 0), 0, newRun("a", record.Converged, 1), 0, false)
	sweep := must(db.reader.FindSweep(t.Context(), ""))
	if p := must(db.reader.ReadProgress(t.Context(), sweep)); p.RunCount != 1 || p.PlannedCount != 4 || (p.TimeLeft-3*p.Elapsed).Abs() > 10 {
		t.Errorf("the progress is %+v", p)
	}
	raw := must(sql.Open("sqlite3", db.reader.Path()))
	defer raw.Close()
	for _, c := range []struct{ update, expected, expectedElsewhere string }{
		{"pid = pid", "running", "running"},
		{"pid = 1 << 30", "interrupted", "running"},
		{"host = 'other'", "running", "running"},
		{"heartbeat_at = heartbeat_at - 121", "interrupted", "interrupted"},
	} {
		var status string
		must(raw.Exec("UPDATE sweep_rows SET " + c.update))
		must(0, raw.QueryRow("SELECT status FROM sweeps").Scan(&status))
		assertEqual(t, status, c.expectedElsewhere)
		db.assertRows("SELECT status FROM sweeps", c.expected)
		sweep := must(db.reader.FindSweep(t.Context(), ""))
		assertEqual(t, fmt.Sprint(sweep.Status, " ", sweep.Killed), fmt.Sprint(c.expected, " ", c.expected != "running"))
	}
	sweep.GridPath, sweep.Overrides = "g.toml", []string{"c1=0.1"}
	assertEqual(t, sweep.GetResumeCommand("a.db"), "[sweep -grid g.toml -set c1=0.1 -db a.db]")
}

func TestResumeCommandNamesTheCurrentParent(t *testing.T) {
	source, merged := newTestDatabase(t), newTestDatabase(t)
	parent := source.beginSweep("parent", store.KindGrid, 1, 0)
	child := &store.Sweep{Name: "child", Fingerprint: []byte("child"), ParentID: parent.ID, Arguments: []string{"-from", "id:1"}}
	must(0, source.BeginSweep(t.Context(), child, nil, nil))
	merged.beginSweep("unrelated", store.KindGrid, 1, 0)
	merged.mergeFrom(source)
	assertEqual(t, must(merged.reader.FindSweep(t.Context(), "child")).GetResumeCommand("a.db"), "[sweep -from id:2 -db a.db]")
	_, _, err := source.DeleteSweep(t.Context(), parent)
	assertEqual(t, must(source.reader.FindSweep(t.Context(), "child")).GetResumeCommand("a.db"), "[]")
	must(0, err)
}

func TestTruncatedFileIsRefusedDespiteItsLog(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "test.db")
	must(0, must(store.Create(ctx, path, store.WriterOptions{})).Close())
	raw := must(sql.Open("sqlite3", path))
	defer raw.Close()
	must(raw.Exec(`CREATE TABLE checkpointed AS SELECT zeroblob(100000); PRAGMA journal_mode = WAL;
		CREATE TABLE logged AS SELECT zeroblob(100000)`))
	content, log := must(os.ReadFile(path)), must(os.ReadFile(path+"-wal"))
	for _, missingBytes := range []int{0, 1, 12288, 16384, 40000} {
		copyPath := filepath.Join(t.TempDir(), "copy.db")
		must(0, os.WriteFile(copyPath, content[:len(content)-missingBytes], 0o600))
		must(0, os.WriteFile(copyPath+"-wal", log, 0o600))
		reader, err := store.Open(ctx, copyPath)
		if err == nil {
			reader.Close()
		}
		if missingBytes == 0 && err != nil || missingBytes > 0 && !errors.Is(err, store.ErrCorrupt) {
			t.Errorf("with %d bytes missing, Open returned %v", missingBytes, err)
		}
	}
}

func TestDiscardedRevisionCanBeRecomputed(t *testing.T) {
	db := newTestDatabase(t)
	first := db.beginSweep("first", store.KindGrid, 1, 0)
	db.writeRun(first, 0, newRun("a", record.Converged, 1), 0, false)
	db.writeRun(db.beginSweep("second", store.KindGrid, 1, 0), 0, newRun("a", record.Converged, 1), 0, false)
	db.writeRun(first, 0, newRun("a", record.Converged, 2), 0, true)
	runIDs := must(db.reader.SampleRunIDs(t.Context(), "pa", 10))
	must(0, db.DiscardRuns(t.Context(), first, runIDs))
	db.assertMembers("second:pa=1.0")
	db.writeRun(first, 0, newRun("a", record.Converged, 3), 0, true)
	db.assertMembers("first:pa=3.0|second:pa=1.0")
}

func TestMergedSweepDoesNotAdoptACappedRun(t *testing.T) {
	db, other, capped := newTestDatabase(t), newTestDatabase(t), newRun("a", record.MaxEvals, 1)
	capped.result.StopReason = record.StopCapped
	db.writeRun(db.beginSweep("tune", store.KindTune, 0, 0), 0, capped, 0, false)
	other.writeRun(other.beginSweep("grid", store.KindGrid, 1, 0), 0, newRun("a", record.Error, 2), 0, false)
	db.mergeFrom(other)
	assertEqual(t, db.mergeFrom(other), "0 0 1 0")
	db.assertMembers("grid:pa=2.0|tune:pa=1.0")
}

func TestMergedRunsOfDifferentCodeMatchNoRevision(t *testing.T) {
	merged := newTestDatabase(t)
	for i, step := range [][2]string{{"v1", "v1"}, {"v1", "v1"}, {"v2", "mixed"}} {
		db, run := newTestDatabase(t), newRun("a", record.Converged, 1)
		run.revision, run.setting = step[0], map[string]any{"c1": float64(i)}
		db.writeRun(db.beginSweep(fmt.Sprint(i), store.KindGrid, 1, 0), 0, run, 0, false)
		merged.mergeFrom(db)
		assertEqual(t, must(merged.reader.ReadProblem(t.Context(), "pa")).Revision, step[1])
	}
}

func TestTrackedProblemAdoptsOnlyItsFirstRevision(t *testing.T) {
	db := newTestDatabase(t)
	db.writeRun(db.beginSweep("tracked", store.KindTracked, 0, 0), 0, newRun("a", record.Converged, 1), 0, false)
	for _, revision := range []string{"v1", "v2"} {
		problem := &record.Problem{Key: "pa", Revision: revision, Differenced: true}
		must(0, db.BeginSweep(t.Context(), &store.Sweep{Fingerprint: []byte(revision)}, []*record.Problem{problem}, nil))
		stored := must(db.reader.ReadProblem(t.Context(), "pa"))
		assertEqual(t, fmt.Sprint(stored.Revision, " ", stored.Differenced), "v1 true")
	}
}
