package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// DeleteSweep deletes a sweep and all rows that no other sweep uses. Its child sweeps remain, without
// a parent. It returns how many of its runs were deleted and how many remain in other sweeps.
// The file keeps its size until Vacuum.
func (w *Writer) DeleteSweep(ctx context.Context, sweep *Sweep) (deletedCount, sharedCount int64, err error) {
	err = w.runExclusiveTransaction(ctx, func(uncanceled context.Context) error {
		if err := w.checkSweepExists(sweep); err != nil {
			return err
		}
		var memberCount, runCount int64
		err := w.conn.QueryRowContext(uncanceled, "SELECT count(*), (SELECT count(*) FROM run_rows) FROM members WHERE sweep_id = ?",
			sweep.ID).Scan(&memberCount, &runCount)
		if err != nil {
			return err
		}
		w.runningSweeps = slices.DeleteFunc(w.runningSweeps, func(id int64) bool { return id == sweep.ID })
		err = w.exec(fmt.Sprintf(`
			UPDATE members SET parent_run_id = NULL WHERE sweep_id IN (SELECT sweep_id FROM sweep_rows WHERE parent_sweep_id = %d);
			UPDATE sweep_rows SET parent_sweep_id = NULL WHERE parent_sweep_id = %[1]d;
			DELETE FROM members WHERE sweep_id = %[1]d;
			DELETE FROM gradient_faults WHERE sweep_id = %[1]d;
			DELETE FROM sweep_rows WHERE sweep_id = %[1]d`, sweep.ID))
		if err == nil {
			err = w.deleteUnreferencedRows(ctx, allUsage)
		}
		if err == nil {
			deletedCount, err = w.queryInt("SELECT ? - (SELECT count(*) FROM run_rows)", runCount)
			sharedCount = memberCount - deletedCount
		}
		return err
	})
	if classifyError(err) == diskError {
		err = fmt.Errorf("%s: %w; nothing was deleted. If the disk is full, free some space: "+
			"deleting needs a journal as large as the sweep", w.path, errors.Unwrap(err))
	}
	return deletedCount, sharedCount, err
}

// DiscardRuns deletes runs that a sweep has written and that proved invalid, so that resuming it
// recomputes them. A concurrent sweep that has reused one loses it too.
func (w *Writer) DiscardRuns(ctx context.Context, sweep *Sweep, runIDs []int64) error {
	return w.updateSweep(ctx, sweep, func(context.Context) error {
		const listedIDs = " IN (SELECT value FROM json_each(?));"
		list := formatJSON(runIDs)
		w.hasReplacedRuns = true
		return w.exec("UPDATE members SET parent_run_id = NULL WHERE parent_run_id"+listedIDs+
			"DELETE FROM members WHERE sweep_id IN (SELECT sweep_id FROM sweep_rows) AND run_id"+listedIDs+
			"DELETE FROM run_rows WHERE run_id"+listedIDs, list, list, list)
	})
}
