package store

import (
	"context"
	"database/sql"
)

// An OutcomeCounts counts the runs of a sweep.
type OutcomeCounts struct {
	Outcomes map[string]int64
	Health   map[string]int64 // without the runs that have no rate
	// FirstError is the first run with the outcome error, or 0, and Message is its message.
	FirstError int64
	Message    string
}

// CountOutcomes counts a sweep's runs by outcome and by health.
func (r *Reader) CountOutcomes(ctx context.Context, sweepID int64) (OutcomeCounts, error) {
	// GROUP BY sorts, and does so in memory only a page of runs at a time.
	const page = `SELECT outcome, health, count(*), min(run_id), max(run_id) FROM (
		SELECT run_id, outcome, health FROM members CROSS JOIN runs USING (run_id)
		WHERE sweep_id = ? AND members.run_id > ? ORDER BY members.run_id LIMIT 16384) GROUP BY outcome, health`
	counts := OutcomeCounts{Outcomes: map[string]int64{}, Health: map[string]int64{}}
	var outcome string
	var health sql.NullString
	var count, first, last int64
	for previousID, lastID := int64(-1), int64(0); previousID < lastID; {
		previousID = lastID
		err := scanRows(ctx, r.db, page, []any{sweepID, previousID}, []any{&outcome, &health, &count, &first, &last}, func() error {
			if counts.Outcomes[outcome] += count; health.Valid {
				counts.Health[health.String] += count
			}
			if outcome == "error" && (counts.FirstError == 0 || first < counts.FirstError) {
				counts.FirstError = first
			}
			lastID = max(lastID, last)
			return nil
		})
		if err != nil {
			return counts, wrapSQLiteError(r.path, err)
		}
	}
	err := r.db.QueryRowContext(ctx, "SELECT coalesce((SELECT message FROM run_rows WHERE run_id = ?), '')", counts.FirstError).Scan(&counts.Message)
	return counts, wrapSQLiteError(r.path, err)
}
