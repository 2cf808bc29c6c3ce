package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"
)

// Column names that the functions of this file take must come from ParseRunColumns or ReadInputs.

// AndIn narrows the selection to the runs in which column has one of the values.
func (s Selection) AndIn(column string, values ...int64) Selection {
	return s.And(column + " IN (" + strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ", ") + ")")
}

// SelectRunIDs selects runs by id, from any sweep.
func SelectRunIDs(ids []int64) Selection { return Selection{}.AndIn("run_id", ids...) }

// HasSelectedRuns reports whether a selection has a run. Unlike CountRuns, it stops at the first.
func (r *Reader) HasSelectedRuns(ctx context.Context, s Selection) (bool, error) {
	row, err := r.QueryFirstRow(ctx, "SELECT 1 FROM "+s.BuildRunsSQL())
	return row != nil, err
}

// StreamTrialCounts groups the uncapped runs that have a rejection rate by three columns, of which the last may
// be "". Each row has the three values, then the sums of trials and of rejected.
func (r *Reader) StreamTrialCounts(ctx context.Context, s Selection, columns [3]string) iter.Seq2[[]any, error] {
	return r.Rows(ctx, fmt.Sprintf("SELECT %s, %s, %s, sum(trials), sum(rejected) FROM %s WHERE rejection_rate NOT NULL AND stop_reason IS NOT 'capped' GROUP BY 1, 2, 3",
		columns[0], columns[1], cmp.Or(columns[2], "NULL"), s.BuildRunsSQL()))
}

// ListSweptKeys returns those of the parameters that vary within one method and search. It omits
// parameters that differ only in their defaults.
func (r *Reader) ListSweptKeys(ctx context.Context, s Selection, keys []string) (swept []string, err error) {
	if len(keys) == 0 {
		return nil, nil
	}
	var groupTerms, totalTerms []string
	for _, key := range keys {
		groupTerms = append(groupTerms, fmt.Sprintf("min(%s) <> max(%[1]s) OR count(%[1]s) BETWEEN 1 AND count(*) - 1 AS %[1]s", key))
		totalTerms = append(totalTerms, "max("+key+")")
	}
	row, err := r.QueryFirstRow(ctx, fmt.Sprintf(`SELECT %s FROM (SELECT %s FROM settings
		WHERE setting_id IN (SELECT setting_id FROM %s) GROUP BY solver, method, search)`,
		strings.Join(totalTerms, ", "), strings.Join(groupTerms, ", "), s.BuildRunRowsSQL()))
	for i, varies := range row {
		if ToInt64(varies) == 1 {
			swept = append(swept, keys[i])
		}
	}
	return swept, err
}

// ProblemColumns are the columns of the runs view that describe a problem.
var ProblemColumns = []string{"problem", "dim", "l2", "standardize", "condition", "constants"}

// StreamMostConvergedStarts yields a row for each problem, in the order of the runs: its ProblemColumns,
// its problem_id, and the start_id from which the most runs converged after at least one step.
func (r *Reader) StreamMostConvergedStarts(ctx context.Context, s Selection) iter.Seq2[[]any, error] {
	return r.Rows(ctx, `SELECT `+strings.Join(ProblemColumns, ", ")+`, problem_id, start_id FROM (
			SELECT problem_id, start_id, first_run, max(((2 * solved + moved) << 34) - first_run) FROM (
				SELECT start_id, sum(outcome = 'converged' AND steps > 0) AS solved, max(steps > 0) AS moved, min(run_id) AS first_run
				FROM `+s.BuildRunRowsSQL()+` GROUP BY start_id)
			CROSS JOIN starts USING (start_id) GROUP BY problem_id)
		CROSS JOIN problem_rows USING (problem_id) ORDER BY first_run`)
}

// StreamCheapestRuns yields, for each problem and value of column, the converged run with the fewest
// evaluations, or else the run with the most steps. Each of at most limit rows has run_id,
// problem_id, the rank of the value from 1, and the count of values.
func (r *Reader) StreamCheapestRuns(ctx context.Context, s Selection, column string, limit int) iter.Seq2[[]any, error] {
	return r.Rows(ctx, `SELECT run_id, problem_id, value_rank, max(value_rank) OVER () FROM (
			SELECT run_id, problem_id, dense_rank() OVER (ORDER BY value + 0, value) AS value_rank FROM (
				SELECT run_id, problem_id, `+column+` AS value, min(iif(converged, `+EvaluationCountSQL+`, (1 << 60) - steps))
				FROM `+s.BuildRunsSQL()+` GROUP BY problem_id, value))
		ORDER BY value_rank, run_id LIMIT ?`, limit)
}

// FindMostRejectedRun returns the run with the most rejected trials, preferring runs with at least
// minStepCount steps. Both results are 0 if the selection is empty.
func (r *Reader) FindMostRejectedRun(ctx context.Context, s Selection, minStepCount int) (runID, stepCount int64, err error) {
	row, err := r.QueryFirstRow(ctx, "SELECT run_id, steps FROM "+s.BuildRunRowsSQL()+" ORDER BY steps < ?, rejected DESC, run_id", minStepCount)
	if len(row) == 0 {
		return 0, 0, err
	}
	return ToInt64(row[0]), ToInt64(row[1]), err
}

// StreamStartOutcomes yields a row for each start and outcome: problem_id, the first two coordinates
// (the second is 0 in one dimension), the outcome and the count of uncapped runs.
func (r *Reader) StreamStartOutcomes(ctx context.Context, s Selection) iter.Seq2[[]any, error] {
	return r.Rows(ctx, `SELECT problem_id, 1.0 * json_extract(initial_point, '$[0]'),
			1.0 * coalesce(json_extract(initial_point, '$[1]'), 0), outcome, run_count
		FROM (SELECT start_id, outcome, count(*) AS run_count FROM `+s.BuildRunRowsSQL()+` WHERE stop_reason IS NOT 'capped' GROUP BY start_id, outcome)
		CROSS JOIN starts USING (start_id)`)
}

// ListSettingValues returns the sorted values, other than NULL, of a text column in all settings.
func (r *Reader) ListSettingValues(ctx context.Context, column string) (values []string, err error) {
	for row, err := range r.Rows(ctx, fmt.Sprintf("SELECT DISTINCT %s FROM settings WHERE %[1]s NOT NULL ORDER BY 1", column)) {
		if err != nil {
			return nil, err
		}
		values = append(values, ToString(row[0]))
	}
	return values, nil
}
