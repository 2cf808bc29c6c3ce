package store

import (
	"fmt"
	"slices"
	"strings"
)

// The actions for a run of the source.
const (
	actionInsert  = iota
	actionReplace // it is more complete than the stored run
	actionSkip    // it adds nothing to the stored run
	actionConflict
)

// A MergeConflict is the first difference between two results of one run.
type MergeConflict struct {
	RunID          int64  // in the destination
	Column         string // empty if only their steps differ
	Stored, Merged any
}

// comparedColumns are the columns of run_rows in which two results of one run must agree.
var comparedColumns = slices.DeleteFunc(listResultColumns(), func(column string) bool { return column == "message" })

// qualifyColumns returns a comma-separated list of columns, each prefixed with alias.
func qualifyColumns(alias string, columns ...string) string {
	return alias + "." + strings.Join(columns, ", "+alias+".")
}

// buildEqualSQL returns whether two rows have the same values in columns.
func buildEqualSQL(a, b string, columns ...string) string {
	return fmt.Sprintf("(%s) IS (%s)", qualifyColumns(a, columns...), qualifyColumns(b, columns...))
}

// isMemberSQL tests whether the destination's sweep, parameter 2, contains the stored run d.
const isMemberSQL = "EXISTS (SELECT 1 FROM main.members WHERE sweep_id = ?2 AND run_id = d.run_id)"

// buildActionSQL compares the source's run s with the stored run d. An error, a timeout or a cap
// depends on more than the run's inputs, so it never conflicts and yields to any other result.
// A sweep never adopts the failed or capped run of another.
func buildActionSQL() string {
	buildRank := func(alias string) string {
		return fmt.Sprintf("(%s, %s.outcome != 'timeout', %[2]s.depth, %[2]s.steps)", buildCompletenessSQL(alias), alias)
	}
	return fmt.Sprintf(`CASE WHEN d.run_id IS NULL THEN %d
		WHEN min(%s, %s) = %d AND 'timeout' NOT IN (s.outcome, d.outcome) AND (NOT %s OR EXISTS (
			SELECT 1 FROM source.step_rows a CROSS JOIN main.step_rows b ON b.step_id = a.step_id - s.first_step + d.first_step
			WHERE a.step_id >= s.first_step AND a.step_id < s.first_step + s.steps AND NOT %s)) THEN %d
		WHEN %s > %s OR d.outcome = 'error' AND s.message IS NOT d.message OR %s < %d AND NOT %s THEN %d
		ELSE %d END`, actionInsert,
		buildCompletenessSQL("s"), buildCompletenessSQL("d"), completeRun, buildEqualSQL("s", "d", comparedColumns...),
		buildEqualSQL("a", "b", "alpha", "slope", "f", "grad_norm", "step_length"), actionConflict,
		buildRank("s"), buildRank("d"), buildCompletenessSQL("d"), completeRun, isMemberSQL, actionReplace, actionSkip)
}

// planActions fills run_rows_map with the action and the destination id of each run of a sweep.
// A run is compared with the revision that the destination's sweep contains, or else with a higher
// revision that has the same result, or else with the same revision.
func (m *merger) planActions(originalID int64, sweep *Sweep) {
	const sameRun = "r.start_id = starts_map.new_id AND r.setting_id = settings_map.new_id"
	plannedCount := m.exec(`DELETE FROM run_rows_map; INSERT OR FAIL INTO run_rows_map
		SELECT s.run_id, coalesce(d.run_id, ?1 + m.cell), d.run_id, starts_map.new_id, settings_map.new_id, s.revision, m.cell, `+buildActionSQL()+`,
			`+isMemberSQL+`
		FROM source.members m CROSS JOIN source.run_rows s ON s.run_id = m.run_id`+
		joinMap("starts", "start_id")+joinMap("settings", "setting_id")+`
		LEFT JOIN main.run_rows d ON d.run_id = CASE WHEN EXISTS (SELECT 1 FROM main.run_rows r WHERE `+sameRun+`) THEN coalesce(
			(SELECT r.run_id FROM main.run_rows r CROSS JOIN main.members o ON o.sweep_id = ?2 AND o.run_id = r.run_id
				WHERE s.revision >= 0 AND `+sameRun+`),
			(SELECT r.run_id FROM main.run_rows r
				WHERE s.revision >= 0 AND `+sameRun+` AND r.revision > s.revision AND `+buildEqualSQL("s", "r", comparedColumns...)+`),
			(SELECT r.run_id FROM main.run_rows r WHERE `+sameRun+` AND r.revision = s.revision)) END
		WHERE m.sweep_id = ?3`, sweep.firstRunID, sweep.ID, originalID)
	m.checkRowCount(plannedCount, "SELECT count(*) FROM source.members WHERE sweep_id = ?", originalID)

	// A run keeps the id of the one that it replaces only if no other sweep contains that.
	needsID := fmt.Sprintf("(action = %d OR action = %d AND %s)", actionInsert, actionReplace, buildIsSharedSQL("stored_id", sweep.ID))
	if sweep.Kind != KindGrid {
		m.exec(`UPDATE run_rows_map SET new_id = ? + position FROM (
			SELECT old_id AS id, row_number() OVER (ORDER BY cell) - 1 AS position FROM run_rows_map WHERE `+needsID+`)
			WHERE old_id = id`, m.queryInt("SELECT "+nextRunIDSQL))
	} else {
		m.exec("UPDATE run_rows_map SET new_id = ?1 + cell WHERE new_id != ?1 + cell AND "+needsID, sweep.firstRunID)
		isTaken := "(stored_id NOT NULL OR revision != 0) AND " + needsID + " AND new_id IN (SELECT run_id FROM main.run_rows)"
		if m.queryInt("SELECT EXISTS (SELECT 1 FROM run_rows_map WHERE "+isTaken+")") == 1 {
			m.err = m.writer.reserveRevisionIDs(sweep)
			m.exec("UPDATE run_rows_map SET new_id = ? + cell WHERE "+isTaken, sweep.firstRevisionID)
		}
	}
	m.exec(`UPDATE run_rows_map AS n SET revision = (SELECT max(r.revision + (r.run_id != n.new_id)) FROM main.run_rows r
		WHERE r.start_id = n.start_id AND r.setting_id = n.setting_id) WHERE action = ? AND revision >= 0`, actionReplace)
}

// countActions adds the runs of the current sweep to the summary, except those of earlier sweeps.
func (m *merger) countActions() {
	const count = "? + count(*) FILTER (WHERE action = ?)"
	m.scanRows("SELECT "+strings.Repeat(count+", ", 3)+count+" FROM run_rows_map WHERE old_id NOT IN (SELECT old_id FROM counted_runs)",
		[]any{m.NewCount, actionInsert, m.ReplacedCount, actionReplace, m.ExistingCount, actionSkip, m.ConflictCount, actionConflict},
		[]any{&m.NewCount, &m.ReplacedCount, &m.ExistingCount, &m.ConflictCount}, func() {})
	if m.ConflictCount > 0 {
		m.findConflictExamples()
	}
}

func (m *merger) findConflictExamples() {
	const maxExamples = 5
	cells, dest := newCells(2 * len(comparedColumns))
	var runID int64
	m.scanRows(fmt.Sprintf(`SELECT %s, %s, stored_id FROM run_rows_map n
		CROSS JOIN source.run_rows s ON s.run_id = old_id CROSS JOIN main.run_rows d ON d.run_id = stored_id
		WHERE action = ? AND old_id NOT IN (SELECT old_id FROM counted_runs) LIMIT ?`,
		qualifyColumns("d", comparedColumns...), qualifyColumns("s", comparedColumns...)),
		[]any{actionConflict, maxExamples - len(m.Examples)}, append(dest, &runID), func() {
			example := MergeConflict{RunID: runID}
			for i, column := range comparedColumns {
				if stored, merged := cells[i], cells[len(comparedColumns)+i]; fmt.Sprint(stored) != fmt.Sprint(merged) {
					example = MergeConflict{runID, column, stored, merged}
					break
				}
			}
			m.Examples = append(m.Examples, example)
		})
}
