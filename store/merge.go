package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A MergeSummary counts the runs of a Source by the action taken.
type MergeSummary struct {
	Sweeps                                                []Sweep // as stored in the destination
	NewCount, ReplacedCount, ExistingCount, ConflictCount int64
	Examples                                              []MergeConflict // the first few conflicts
}

// ErrMergeConflict reports that a Source was not merged because its results contradict stored ones.
var ErrMergeConflict = errors.New("results disagree")

var errMissingRows = errors.New("rows are missing")

// MergeSource copies the sweeps of a source in one transaction. On a conflict it copies nothing, or
// if keepStored is true all other runs. A grid that may lack runs is left Partial; SetStatus checks it.
func (w *Writer) MergeSource(ctx context.Context, source *Source, keepStored bool) (MergeSummary, error) {
	if err := w.execOutsideTransaction(ctx, "ATTACH ? AS source", buildURI(source.path, source.options)); err != nil {
		return MergeSummary{}, wrapSQLiteError(source.name, err)
	}
	m := &merger{writer: w, ctx: ctx, format: source.format, keepStored: keepStored}
	err := w.runExclusiveTransaction(ctx, func(context.Context) error { return m.mergeAll() })
	if errors.Is(err, errMissingRows) || classifyError(err) == corruptError && !w.isSourceIntact() {
		err = newCorruptError(source.name, cmp.Or(m.err, err))
	} else if err != nil {
		err = fmt.Errorf("%s, into %w", source.name, err)
	}
	detachErr := w.execOutsideTransaction(context.WithoutCancel(ctx), "DETACH source")
	return m.MergeSummary, cmp.Or(err, wrapSQLiteError(w.path, detachErr))
}

func (w *Writer) isSourceIntact() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	var finding string
	err := w.conn.QueryRowContext(context.Background(), "PRAGMA source.quick_check(1)").Scan(&finding)
	return err == nil && finding == "ok"
}

// A merger copies the attached schema "source" into main. All state that grows with the source is in
// temporary tables, and main is accessed only through its indexes.
type merger struct {
	MergeSummary
	writer     *Writer
	ctx        context.Context
	format     int // of the source
	keepStored bool
	err        error // the first error, after which statements are skipped
}

// mergeTables gives the columns of each temporary table, apart from old_id: an id in the source.
var mergeTables = map[string]string{
	"problem_rows_map": "new_id",
	"starts_map":       "new_id",
	"settings_map":     "new_id",
	"shapes_map":       "new_id",
	"run_rows_map":     "new_id, stored_id, start_id, setting_id, revision, cell, action, is_member", // of the current sweep
	"counted_runs":     "sweep_id",
	"traces":           "step_count, old_block, block_count",
	"traces_map":       "new_id, block_shift",
}

func (m *merger) mergeAll() error {
	for name, columns := range mergeTables {
		m.exec(fmt.Sprintf("CREATE TEMP TABLE %s (old_id INTEGER PRIMARY KEY, %s)", name, columns))
	}
	m.exec("CREATE TEMP TABLE members_map (sweep_id, old_id, new_id, PRIMARY KEY (sweep_id, old_id)) WITHOUT ROWID")
	m.copyKeyedRows("problem_rows", "problem_id", "", columnExpressions{})
	// A problem whose runs come from different code matches no revision, so that they are not reused.
	m.exec(`UPDATE main.problem_rows AS d SET code_revision = 'mixed' FROM source.problem_rows s
		WHERE d.key = s.key AND s.code_revision NOT IN (d.code_revision, '')`)
	m.copyKeyedRows("starts", "start_id", joinMap("problem_rows", "problem_id"), columnExpressions{"problem_id": "problem_rows_map.new_id"})
	m.copyKeyedRows("settings", "setting_id", "", columnExpressions{})
	firstNewShape := m.queryInt("SELECT " + buildNextIDSQL("shapes"))
	m.copyKeyedRows("shapes", "shape_id", "", columnExpressions{})
	m.copyRows("FAIL", "shape_trials", "shapes_map CROSS JOIN source.shape_trials s ON shape_id = old_id WHERE new_id >= ?",
		columnExpressions{"shape_id": "new_id"}, firstNewShape)

	var originals []Sweep
	if m.err == nil {
		originals, m.err = readSweeps(m.ctx, m.writer.conn, buildTableSQL("source", "sweep_rows", m.format))
	}
	for i, original := range originals {
		sweep := m.copySweep(original)
		m.copyRuns(original.ID, &sweep)
		if original.ParentID != 0 || slices.ContainsFunc(originals, func(s Sweep) bool { return s.ParentID == original.ID }) {
			m.exec("INSERT INTO members_map SELECT ?, old_id, new_id FROM run_rows_map", original.ID)
		}
		if i < len(originals)-1 {
			m.exec("INSERT OR IGNORE INTO counted_runs SELECT old_id, ? FROM run_rows_map", original.ID)
		}
		m.Sweeps = append(m.Sweeps, sweep)
	}
	m.copyParents(originals)
	m.checkRowCount(m.NewCount+m.ReplacedCount+m.ExistingCount+m.ConflictCount, "SELECT count(*) FROM source.run_rows")
	for name := range mergeTables {
		m.exec("DROP TABLE temp." + name)
	}
	if m.exec("DROP TABLE temp.members_map"); m.err == nil && m.ConflictCount > 0 && !m.keepStored {
		return ErrMergeConflict
	}
	return m.err
}

// copySweep inserts or updates the destination's row for a sweep of the source, and returns it.
func (m *merger) copySweep(original Sweep) Sweep {
	sweep := original
	if sweep.Shards > 1 {
		sweep.Arguments = nil // they resume only one shard
	}
	if sweep.ParentID = 0; m.err == nil {
		m.err = m.writer.upsertSweep(m.ctx, &sweep)
	}
	switch {
	case sweep.Status == Finished:
	case sweep.Kind == KindGrid && original.Status != Finished:
		sweep.Status, sweep.FinishedAt = Partial, original.FinishedAt
	case original.Status == Running:
		sweep.Status, sweep.FinishedAt = Interrupted, ""
	default:
		sweep.Status, sweep.FinishedAt = original.Status, original.FinishedAt
	}
	sweep.StartedAt = min(sweep.StartedAt, original.StartedAt)
	m.exec(`UPDATE main.sweep_rows SET status = ?, started_at = ?, finished_at = ?,
		race = coalesce((SELECT race FROM source.sweep_rows s WHERE s.sweep_id = ? AND s.cells >= sweep_rows.cells), race)
		WHERE sweep_id = ?`, sweep.Status, sweep.StartedAt, nullIfZero(sweep.FinishedAt), original.ID, sweep.ID)
	m.copyRows("IGNORE", "gradient_faults", "source.gradient_faults s"+joinMap("problem_rows", "problem_id")+" WHERE s.sweep_id = ?",
		columnExpressions{"sweep_id": fmt.Sprint(sweep.ID), "problem_id": "new_id"}, original.ID)
	return sweep
}

// copiedRunsSQL joins the source's runs that are to be stored, as s.
var copiedRunsSQL = fmt.Sprintf("run_rows_map n CROSS JOIN source.run_rows s ON s.run_id = n.old_id AND action <= %d", actionReplace)

// copyRuns copies the runs and the members of one sweep.
func (m *merger) copyRuns(originalID int64, sweep *Sweep) {
	m.planActions(originalID, sweep)
	m.countActions()
	m.copyTraces()
	onConflict := "FAIL" // avoids a statement journal
	if m.queryInt("SELECT EXISTS (SELECT 1 FROM run_rows_map WHERE action = ? AND new_id = stored_id)", actionReplace) == 1 {
		onConflict, m.writer.hasReplacedRuns = "REPLACE", true
	}
	const traceJoin = " LEFT JOIN traces_map t ON t.old_id = (SELECT max(old_id) FROM traces_map WHERE old_id <= first_step)"
	m.copyRows(onConflict, "run_rows", copiedRunsSQL+traceJoin, columnExpressions{
		"run_id": "n.new_id", "start_id": "n.start_id", "setting_id": "n.setting_id",
		"first_step": "first_step - t.old_id + t.new_id", "first_block": "first_block + block_shift",
		"revision": "n.revision",
	})
	m.exec("INSERT OR IGNORE INTO main.members (sweep_id, run_id, cell) SELECT ?, new_id, cell FROM run_rows_map", sweep.ID)
	if m.err == nil {
		m.err = m.writer.removeOtherRevisions(sweep, "SELECT new_id AS value FROM run_rows_map WHERE is_member AND new_id != stored_id")
	}
}

// copyTraces appends each trace of the copied runs once. SQLite numbers their rows in order.
func (m *merger) copyTraces() {
	m.exec(`DELETE FROM traces; DELETE FROM traces_map; INSERT OR IGNORE INTO traces
		SELECT first_step, steps, first_block, coalesce(blocks, 0) FROM ` + copiedRunsSQL + " WHERE first_step NOT NULL")
	if maxStepCount := m.queryInt("SELECT coalesce(max(step_count), 0) FROM traces"); m.err == nil {
		m.err = m.writer.extendOrdinals(maxStepCount)
	}
	// Contiguous traces, as in a shard, are copied as one range.
	var firstStep, firstBlock, stepTotal, blockTotal int64
	m.scanRows(`SELECT min(old_id), coalesce(min(old_block), 0), sum(step_count), sum(block_count) FROM traces
		HAVING max(old_id + step_count) - min(old_id) = sum(step_count)
		AND coalesce(max(old_block + block_count) - min(old_block), 0) = sum(block_count)`,
		nil, []any{&firstStep, &firstBlock, &stepTotal, &blockTotal}, func() {})
	if stepTotal > 0 {
		m.exec("DELETE FROM traces; INSERT INTO traces VALUES (?, ?, ?, ?)", firstStep, stepTotal, firstBlock, blockTotal)
	}
	m.exec(`INSERT OR FAIL INTO traces_map SELECT old_id,
		` + buildNextIDSQL("step_rows") + ` + sum(step_count) OVER prefix - step_count,
		` + buildNextIDSQL("numbers") + ` + sum(block_count) OVER prefix - block_count - old_block
		FROM traces WINDOW prefix AS (ORDER BY old_id ROWS UNBOUNDED PRECEDING)`)
	stepCount := m.copyRows("FAIL", "step_rows", `traces t
		CROSS JOIN source.step_rows s ON step_id >= t.old_id AND step_id < t.old_id + step_count`+joinMap("shapes", "shape_id")+`
		ORDER BY t.old_id, step_id`, columnExpressions{"step_id": "NULL", "shape_id": "new_id"})
	m.checkRowCount(stepCount, "SELECT coalesce(sum(step_count), 0) FROM traces")
	blockCount := m.copyRows("FAIL", "numbers", `traces t
		CROSS JOIN source.numbers s ON block >= old_block AND block < old_block + block_count
		ORDER BY t.old_id, block`, columnExpressions{"block": "NULL"})
	m.checkRowCount(blockCount, "SELECT coalesce(sum(block_count), 0) FROM traces")
}

// copyParents links the copied child sweeps and their runs to their parents.
func (m *merger) copyParents(originals []Sweep) {
	for i, child := range originals {
		parentIndex := slices.IndexFunc(originals, func(s Sweep) bool { return s.ID == child.ParentID })
		if parentIndex < 0 {
			continue
		}
		sweep := &m.Sweeps[i]
		sweep.ParentID = m.Sweeps[parentIndex].ID
		m.exec("UPDATE main.sweep_rows SET parent_sweep_id = ? WHERE sweep_id = ?", sweep.ParentID, sweep.ID)
		m.exec(`UPDATE main.members SET parent_run_id = parent.new_id FROM source.members s
			JOIN members_map child ON child.sweep_id = s.sweep_id AND child.old_id = s.run_id
			JOIN members_map parent ON parent.sweep_id = ? AND parent.old_id = s.parent_run_id
			WHERE s.sweep_id = ? AND members.sweep_id = ? AND members.run_id = child.new_id`, child.ParentID, child.ID, sweep.ID)
	}
}

// copyKeyedRows inserts the rows whose keys main lacks, and fills the table's id map.
func (m *merger) copyKeyedRows(table, idColumn, joins string, expressions columnExpressions) {
	expressions[idColumn] = "NULL"
	m.copyRows("IGNORE", table, "source."+table+" s"+joins, expressions)
	m.exec(fmt.Sprintf(`INSERT OR FAIL INTO %s_map
		SELECT s.%s, d.rowid FROM source.%[1]s s CROSS JOIN main.%[1]s d ON d.key = s.key ORDER BY 1`, table, idColumn))
}

// joinMap returns the join of a table's id map on a column of s.
func joinMap(table, column string) string {
	return fmt.Sprintf(" CROSS JOIN %s_map ON %[1]s_map.old_id = s.%s", table, column)
}

// columnExpressions gives the SQL for the columns that are not copied unchanged.
type columnExpressions map[string]string

// copyRows inserts into a table of main from rows with the alias s, and returns the inserted count.
func (m *merger) copyRows(onConflict, table, from string, expressions columnExpressions, args ...any) int64 {
	var columns, values []string
	var column string
	m.scanRows("SELECT name FROM pragma_table_info(?, 'main')", []any{table}, []any{&column}, func() {
		if value := cmp.Or(expressions[column], "s."+column); value != "NULL" {
			columns, values = append(columns, column), append(values, value)
		}
	})
	return m.exec(fmt.Sprintf("INSERT OR %s INTO main.%s (%s) SELECT %s FROM %s",
		onConflict, table, strings.Join(columns, ", "), strings.Join(values, ", "), from), args...)
}

var sourceTablePattern = regexp.MustCompile(`\bsource\.\w+`)

// resolveSourceTables replaces each source.TABLE in a statement with that table in the current format.
func (m *merger) resolveSourceTables(statement string) string {
	return sourceTablePattern.ReplaceAllStringFunc(statement, func(name string) string {
		return buildTableSQL("source", strings.TrimPrefix(name, "source."), m.format)
	})
}

func (m *merger) exec(statement string, args ...any) (rowCount int64) {
	if m.err != nil {
		return 0
	}
	result, err := m.writer.conn.ExecContext(m.ctx, m.resolveSourceTables(statement), args...)
	if m.err = err; err == nil {
		rowCount, m.err = result.RowsAffected()
	}
	return rowCount
}

func (m *merger) scanRows(query string, args, dest []any, visit func()) {
	if m.err == nil {
		m.err = scanRows(m.ctx, m.writer.conn, m.resolveSourceTables(query), args, dest, func() error { visit(); return nil })
	}
}

func (m *merger) queryInt(query string, args ...any) (value int64) {
	m.scanRows(query, args, []any{&value}, func() {})
	return value
}

// checkRowCount detects a source with references to missing rows.
func (m *merger) checkRowCount(actual int64, expectedQuery string, args ...any) {
	if expected := m.queryInt(expectedQuery, args...); m.err == nil && actual != expected {
		m.err = errMissingRows
	}
}
