package store

import (
	"context"
	"fmt"
	"math"
)

// A tableUsage describes the referenced rows of a table.
type tableUsage struct {
	table, idColumn string
	rangeQuery      string // selects the first id and the length of each referenced range
}

var traceUsage = []tableUsage{
	{"step_rows", "step_id", "SELECT first_step, steps FROM run_rows WHERE first_step NOT NULL"},
	{"numbers", "block", "SELECT first_block, blocks FROM run_rows WHERE first_block NOT NULL"},
}

// allUsage lists each table after those that refer to it.
var allUsage = []tableUsage{
	{"run_rows", "run_id", "SELECT run_id, 1 FROM members"},
	traceUsage[0],
	traceUsage[1],
	{"ordinals", "step", "SELECT 1, coalesce(max(steps), 0) FROM run_rows WHERE first_step NOT NULL"},
	{"shapes", "shape_id", "SELECT DISTINCT shape_id, 1 FROM step_rows"},
	{"shape_trials", "shape_id", "SELECT shape_id, 1 FROM shapes"},
	{"settings", "setting_id", "SELECT DISTINCT setting_id, 1 FROM run_rows"},
	{"starts", "start_id", "SELECT DISTINCT start_id, 1 FROM run_rows"},
	{"problem_rows", "problem_id", "SELECT problem_id, 1 FROM starts UNION SELECT problem_id, 1 FROM gradient_faults"},
}

// deleteUnreferencedRows deletes the gaps between the referenced ranges. A DELETE with a subquery
// would hold all ids in memory.
func (w *Writer) deleteUnreferencedRows(ctx context.Context, tables []tableUsage) error {
	w.cache = idCache{}
	for _, usage := range tables {
		deleteRange := fmt.Sprintf("DELETE FROM %s WHERE %s >= ? AND %[2]s < ?", usage.table, usage.idColumn)
		var first, length, end int64
		err := scanRows(context.WithoutCancel(ctx), w.conn, usage.rangeQuery+" ORDER BY 1", nil, []any{&first, &length}, func() error {
			gapStart := end
			if end = max(end, first+length); gapStart < first {
				return w.exec(deleteRange, gapStart, first)
			}
			return ctx.Err()
		})
		if err == nil {
			err = w.exec(deleteRange, end, math.MaxInt64)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// DeleteUnusedTraces deletes the traces of the runs that this Writer replaced, unless other runs
// refer to them, and shrinks the file if over a quarter of it is then free.
func (w *Writer) DeleteUnusedTraces(ctx context.Context) error {
	w.mutex.Lock()
	hasReplacedRuns := w.hasReplacedRuns
	w.hasReplacedRuns = false
	w.mutex.Unlock()
	if !hasReplacedRuns {
		return nil
	}
	var needsVacuum int64
	err := w.runExclusiveTransaction(ctx, func(context.Context) (err error) {
		if err = w.deleteUnreferencedRows(ctx, traceUsage); err == nil {
			needsVacuum, err = w.queryInt("SELECT 4 * freelist_count > page_count FROM pragma_freelist_count, pragma_page_count")
		}
		return err
	})
	if err != nil || needsVacuum == 0 {
		return err
	}
	return w.Vacuum(ctx)
}

// Vacuum returns the file's free pages to the file system. It needs space for two copies of the data.
func (w *Writer) Vacuum(ctx context.Context) error {
	return wrapSQLiteError(w.path, w.execOutsideTransaction(ctx, "VACUUM"))
}
