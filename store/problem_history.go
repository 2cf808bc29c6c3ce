package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/stepsweep/stepsweep/record"
)

// listProblemFields returns the fields of p that the key and problemTable.columns are scanned into.
func listProblemFields(p *record.Problem) []any {
	return []any{&p.Key, &p.Name, &p.Dim, &p.L2, &p.Standardize, &p.Condition, &p.Constants, &p.Minimum, &p.Differenced,
		&p.Definition, &p.Directory, &p.Precision.Relative, &p.Precision.Absolute, &p.Revision}
}

// ReadProblem returns the stored problem with a key, or nil if there is none.
func (r *Reader) ReadProblem(ctx context.Context, key string) (*record.Problem, error) {
	p := new(record.Problem)
	err := r.db.QueryRowContext(ctx, "SELECT key, "+strings.Join(problemTable.columns, ", ")+" FROM problem_rows WHERE key = ?",
		[]byte(key)).Scan(listProblemFields(p)...)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return p, wrapSQLiteError(r.path, err)
}

// reusableRunsSQL is a FROM clause for the runs r of a problem key that a new sweep could reuse,
// except timeouts.
var reusableRunsSQL = fmt.Sprintf(`problem_rows p CROSS JOIN starts s USING (problem_id) CROSS JOIN run_rows r USING (start_id)
	WHERE p.key = ? AND %s0 AND outcome != 'timeout' AND r.revision >= 0
	AND r.revision = (SELECT max(revision) FROM run_rows WHERE start_id = r.start_id AND setting_id = r.setting_id)`, isReusableSQL)

// SampleRunIDs returns at most limit reusable runs of a problem, in a pseudo-random order that takes
// one run of each start before a second of any.
func (r *Reader) SampleRunIDs(ctx context.Context, problemKey string, limit int) (runIDs []int64, err error) {
	const hash = "(run_id % 1000003 * 618034 % 1000003)" // Fibonacci hashing
	var runID int64
	err = scanRows(ctx, r.db, "SELECT run_id FROM "+reusableRunsSQL+
		" ORDER BY row_number() OVER (PARTITION BY start_id ORDER BY "+hash+"), "+hash+" LIMIT ?",
		[]any{[]byte(problemKey), limit}, []any{&runID}, func() error { runIDs = append(runIDs, runID); return nil })
	return runIDs, wrapSQLiteError(r.path, err)
}

// ReadMeanCost returns the number of reusable runs of a problem, and their mean wall time and mean
// f_evals + g_evals.
func (r *Reader) ReadMeanCost(ctx context.Context, problemKey string) (runCount int64, seconds, evaluations float64, err error) {
	err = r.db.QueryRowContext(ctx, "SELECT count(*), coalesce(avg(seconds), 0), coalesce(avg(f_evals + g_evals), 0) FROM "+reusableRunsSQL,
		[]byte(problemKey)).Scan(&runCount, &seconds, &evaluations)
	return runCount, seconds, evaluations, wrapSQLiteError(r.path, err)
}
