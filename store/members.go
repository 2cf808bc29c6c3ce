package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// A Member is a stored run as a cell of a sweep.
type Member struct {
	RunID, Cell int64
	ParentRunID int64 // the run of the parent sweep from which it derives; 0 for none
}

// AddMembers adds stored runs to a sweep. Each replaces any other revision of itself in that sweep.
// Adding a member again has no effect.
func (w *Writer) AddMembers(ctx context.Context, sweep *Sweep, members []Member) error {
	return w.updateSweep(ctx, sweep, func(context.Context) error {
		if err := w.growSweep(sweep, len(members), func(i int) *int64 { return &members[i].Cell }); err != nil {
			return err
		}
		insert, runIDs := w.newMemberInsert(sweep), make([]int64, len(members))
		for i, member := range members {
			runIDs[i] = member.RunID
			insert.addValues(member.RunID, member.Cell, nullIfZero(member.ParentRunID))
		}
		const listedIDs = "SELECT value FROM json_each(?)"
		list := formatJSON(runIDs)
		missingCount, err := w.queryInt("SELECT count(*) FROM ("+listedIDs+") WHERE value NOT IN (SELECT run_id FROM run_rows)", list)
		if missingCount > 0 {
			return errors.New("another process deleted runs that this sweep was about to reuse; repeat the command")
		}
		return cmp.Or(err, insert.flush(), w.removeOtherRevisions(sweep, listedIDs, list))
	})
}

func (w *Writer) newMemberInsert(sweep *Sweep) *bulkStatement {
	insert := newBulkStatement(w.conn, "INSERT OR IGNORE INTO members (sweep_id, run_id, cell, parent_run_id) VALUES ", 4, "")
	insert.setRow(fmt.Sprint(sweep.ID), "?", "?", "?")
	return insert
}

// removeOtherRevisions removes from a sweep the lower revisions of the members whose ids idQuery
// selects as "value". Child runs follow to the new revision, and a run left in no sweep is deleted.
func (w *Writer) removeOtherRevisions(sweep *Sweep, idQuery string, args ...any) error {
	err := w.exec(fmt.Sprintf(`CREATE TEMP TABLE IF NOT EXISTS revised_runs (old_id INTEGER PRIMARY KEY, new_id);
		INSERT OR IGNORE INTO revised_runs SELECT previous.run_id, r.run_id
		FROM (%s) CROSS JOIN main.run_rows r ON r.run_id = value AND r.revision > 0
		CROSS JOIN main.run_rows previous ON previous.start_id = r.start_id AND previous.setting_id = r.setting_id
			AND previous.revision >= 0 AND previous.run_id != r.run_id
		CROSS JOIN main.members m ON m.sweep_id = %d AND m.run_id = previous.run_id`, idQuery, sweep.ID), args...)
	if err != nil {
		return err
	}
	if count, err := w.queryInt("SELECT count(*) FROM revised_runs"); err != nil || count == 0 {
		return err
	}
	w.hasReplacedRuns = true
	const oldIDs = "(SELECT old_id FROM revised_runs)"
	return w.exec(fmt.Sprintf(`
		UPDATE main.members SET parent_run_id = (SELECT new_id FROM revised_runs WHERE old_id = parent_run_id)
		WHERE sweep_id IN (SELECT sweep_id FROM main.sweep_rows WHERE parent_sweep_id = %d) AND parent_run_id IN %s;
		DELETE FROM main.members WHERE sweep_id = %[1]d AND run_id IN %[2]s;
		DELETE FROM main.run_rows WHERE run_id IN %[2]s AND NOT %s;
		DELETE FROM revised_runs`, sweep.ID, oldIDs, buildIsSharedSQL("run_rows.run_id", sweep.ID)))
}
