package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/record"
)

// isReusableSQL, followed by a depth, tests whether the row r of run_rows need not be recomputed.
var isReusableSQL = fmt.Sprintf("%s = %d AND depth >= ", buildCompletenessSQL("r"), completeRun)

// buildLatestRunSQL returns the joins that find r, the highest revision of a run, from two keys.
func buildLatestRunSQL(startKey, settingKey string) string {
	return fmt.Sprintf(`starts s CROSS JOIN settings t CROSS JOIN run_rows r
		ON r.start_id = s.start_id AND r.setting_id = t.setting_id AND r.revision = (
			SELECT max(revision) FROM run_rows WHERE start_id = s.start_id AND setting_id = t.setting_id)
		WHERE s.key = %s AND t.key = %s AND r.revision >= 0`, startKey, settingKey)
}

// VisitCompletedCells calls visit with each cell of a sweep whose run is complete at depth.
func (r *Reader) VisitCompletedCells(ctx context.Context, sweepID int64, depth record.Depth, visit func(cell int64)) error {
	return r.visitCells(ctx, sweepID, isReusableSQL+"?", depth, visit)
}

// VisitCellsWithOutcome calls visit with each cell of a sweep whose run has an outcome.
func (r *Reader) VisitCellsWithOutcome(ctx context.Context, sweepID int64, outcome record.Outcome, visit func(cell int64)) error {
	return r.visitCells(ctx, sweepID, "outcome = ?", outcome, visit)
}

func (r *Reader) visitCells(ctx context.Context, sweepID int64, condition string, argument any, visit func(cell int64)) error {
	// Passing a row from C to Go costs far more than parsing a number from a list.
	pageQuery := `SELECT max(run_id), group_concat(cell) FROM (
		SELECT run_id, iif(` + condition + `, cell, NULL) AS cell FROM members CROSS JOIN run_rows r USING (run_id)
		WHERE sweep_id = ? AND run_id > ? ORDER BY members.run_id LIMIT 65536)`
	for lastID := (sql.NullInt64{Valid: true}); lastID.Valid; {
		var cells sql.NullString
		if err := r.db.QueryRowContext(ctx, pageQuery, argument, sweepID, lastID.Int64).Scan(&lastID, &cells); err != nil {
			return wrapSQLiteError(r.path, err)
		}
		for text := range strings.SplitSeq(cells.String, ",") {
			if cell, err := strconv.ParseInt(text, 10, 64); err == nil {
				visit(cell)
			}
		}
	}
	return nil
}

// A RunLookup is a cell with the keys of its start and setting.
type RunLookup struct {
	Cell           int64
	Start, Setting string
}

// FindStoredRuns returns a Member for each lookup whose highest revision is complete at depth.
func (r *Reader) FindStoredRuns(ctx context.Context, lookups []RunLookup, depth record.Depth) (members []Member, err error) {
	conn, err := r.db.Conn(ctx)
	if err != nil {
		return nil, wrapSQLiteError(r.path, err)
	}
	defer conn.Close()
	query := newBulkStatement(conn, "SELECT run_id, column1 FROM (VALUES ", 4,
		") CROSS JOIN "+buildLatestRunSQL("column2", "column3")+" AND "+isReusableSQL+"column4")
	query.onRow = func(row []any) { members = append(members, Member{RunID: row[0].(int64), Cell: row[1].(int64)}) }
	for _, lookup := range lookups {
		query.addValues(lookup.Cell, []byte(lookup.Start), []byte(lookup.Setting), int64(depth))
	}
	err = query.flush()
	return members, wrapSQLiteError(r.path, err)
}

// FindLatestRun returns the highest revision of a run, whatever its outcome and depth.
// runID is 0 if none is stored.
func (r *Reader) FindLatestRun(ctx context.Context, spec record.RunSpec) (runID int64, result record.Result, err error) {
	err = r.db.QueryRowContext(ctx, "SELECT run_id FROM "+buildLatestRunSQL("?", "?"),
		[]byte(spec.Start.Key), []byte(spec.Setting.Key)).Scan(&runID)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, result, nil
	} else if err != nil {
		return 0, result, wrapSQLiteError(r.path, err)
	}
	_, result, err = r.LoadRun(ctx, runID)
	return runID, result, err
}

// A StoredEvaluation is the initial or final point of a stored run, with the objective's value there.
type StoredEvaluation struct {
	Point []float64
	F     float64
	Final bool
}

// ReadStoredEvaluations returns a sample of at most limit stored starts of a problem. Each is followed
// by the final point of one of its runs, because a start such as zero can hide a change.
func (r *Reader) ReadStoredEvaluations(ctx context.Context, problemKey string, limit int) (evaluations []StoredEvaluation, err error) {
	cells, dest := newCells(4)
	err = scanRows(ctx, r.db, `
		SELECT initial_point, coalesce(exact_f_start, f_start), x_final,
			iif(coalesce(noise, 0) = 0 AND steps > 0 AND x_final NOT LIKE '%null%', f_final, NULL)
		FROM problem_rows p JOIN starts s USING (problem_id) JOIN run_rows ON run_id = (
			SELECT run_id FROM run_rows r WHERE r.start_id = s.start_id AND (f_start IS NOT NULL OR outcome = 'bad_start')
			AND revision = (SELECT max(revision) FROM run_rows WHERE start_id = r.start_id AND setting_id = r.setting_id) LIMIT 1)
		JOIN settings USING (setting_id)
		WHERE p.key = ? ORDER BY substr(s.key, -8) LIMIT ?`, []any{[]byte(problemKey), limit}, dest, func() error {
		evaluations = append(evaluations, StoredEvaluation{parsePointJSON(cells[0]), ToFloat64(cells[1]), false})
		if cells[3] != nil {
			evaluations = append(evaluations, StoredEvaluation{parsePointJSON(cells[2]), ToFloat64(cells[3]), true})
		}
		return nil
	})
	return evaluations, wrapSQLiteError(r.path, err)
}
