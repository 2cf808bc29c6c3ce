package store

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/record"
)

// A ProblemSummary holds the columns of a problem that scoring reads.
type ProblemSummary struct {
	Name     string
	Dim      int64
	Minimum  float64 // NaN if unknown
	IsScript bool
}

// ReadProblemSummaries returns all problems by problem_id.
func (r *Reader) ReadProblemSummaries(ctx context.Context) (map[int64]*ProblemSummary, error) {
	problems := map[int64]*ProblemSummary{}
	for row, err := range r.Rows(ctx, "SELECT problem_id, problem, dim, f_min, definition ->> 'kind' FROM problem_rows") {
		if err != nil {
			return nil, err
		}
		problems[ToInt64(row[0])] = &ProblemSummary{ToString(row[1]), ToInt64(row[2]), ToFloat64(row[3]), row[4] == "script"}
	}
	return problems, nil
}

// A RunEnding holds the columns of a run that scoring reads.
type RunEnding struct {
	SettingID, StartID, ProblemID int64
	Cost                          int64   // weighted evaluations; at least 1
	FStart, FFinal                float64 // FFinal is NaN unless it is a finite, valid result
	GradNorm                      float64 // NaN if unknown
	Stationary, Stalled, Capped   bool
}

// NewEndingScanner returns a scanner that passes each run to visit. A Hessian or Jacobian costs
// hessianWeight, or dim if that is 0. A Hessian-vector product costs 1.
func NewEndingScanner(hessianWeight int, visit func(*RunEnding)) RunScanner {
	weight := "(SELECT dim FROM problem_rows WHERE problem_id = runs.problem_id)"
	if hessianWeight > 0 {
		weight = fmt.Sprint(hessianWeight)
	}
	// The subqueries spare the other runs a join. Integers are packed, since the
	// time of a scan is proportional to its columns.
	cost := `f_evals + g_evals + CASE WHEN h_evals = 0 THEN 0
		WHEN (SELECT method FROM settings WHERE setting_id = runs.setting_id) = 'newton-cg' THEN h_evals
		ELSE h_evals * ` + weight + " END"
	flags := `CASE WHEN remaining_decrease > 0 THEN 0 WHEN outcome = 'converged' OR outcome = 'unknown' OR stop_reason = 'at_minimum' THEN 1
		WHEN outcome = 'stalled' THEN 2 + coalesce(` + NearStationarySQL + `, 0) WHEN stop_reason = 'capped' THEN 4 ELSE 0 END`
	columns := []string{
		"(setting_id << 31) + problem_id", "start_id", "f_start", "grad_norm",
		"CASE WHEN outcome <> 'diverged' AND outcome <> 'error' THEN f_final END", "8 * (" + cost + ") + " + flags,
	}
	return NewRunScanner(columns, func(row []any) RunEnding {
		fFinal, packed := ToFloat64(row[4]), ToInt64(row[5])
		if math.IsInf(fFinal, 0) {
			fFinal = math.NaN()
		}
		return RunEnding{ToInt64(row[0]) >> 31, ToInt64(row[1]), ToInt64(row[0]) & (1<<31 - 1), max(packed>>3, 1),
			ToFloat64(row[2]), fFinal, ToFloat64(row[3]), packed&1 != 0, packed&2 != 0, packed&4 != 0}
	}, visit)
}

// ReadEndpoints returns the JSON of a run's initial and final point. Either may be empty.
func (r *Reader) ReadEndpoints(ctx context.Context, startID, settingID int64) (initial, final string, err error) {
	row, err := r.QueryFirstRow(ctx, "SELECT initial_point, x_final FROM runs WHERE start_id = ? AND setting_id = ?", startID, settingID)
	if row == nil {
		return "", "", err
	}
	return ToString(row[0]), ToString(row[1]), nil
}

// NewRunIDScanner returns a scanner that appends each run_id to ids.
func NewRunIDScanner(ids *[]int64) RunScanner {
	return NewRunScanner([]string{"run_id"}, func(row []any) int64 { return ToInt64(row[0]) }, func(id *int64) { *ids = append(*ids, *id) })
}

// VisitParentRuns visits each run of a sweep that has a parent.
func (r *Reader) VisitParentRuns(ctx context.Context, sweepID int64, visit func(runID, parentRunID int64)) error {
	for row, err := range r.Rows(ctx, "SELECT run_id, parent_run_id FROM sweep_runs WHERE sweep_id = ? AND parent_run_id IS NOT NULL", sweepID) {
		if err != nil {
			return err
		}
		visit(ToInt64(row[0]), ToInt64(row[1]))
	}
	return nil
}

// RunTotals holds the counts of a run that a comparison sums.
type RunTotals struct {
	Trials, Rejected, Steps uint32 // Trials is 0 if the run has no rejection rate
	Converged               bool
}

// NewTotalsScanner returns a scanner that passes each run to visit.
func NewTotalsScanner(visit func(*RunTotals)) RunScanner {
	toCount := func(cell any) uint32 { return uint32(min(ToInt64(cell), math.MaxUint32)) }
	return NewRunScanner([]string{RatedTrialCountSQL, "rejected", "steps", "converged"}, func(row []any) RunTotals {
		return RunTotals{toCount(row[0]), toCount(row[1]), toCount(row[2]), ToInt64(row[3]) == 1}
	}, visit)
}

// ListSettingKeys returns the columns that identify a setting.
func ListSettingKeys() []string {
	return slices.Concat([]string{"solver", "solver_version", "solver_definition"}, record.ParameterKeys[:], []string{"options"})
}

// FindVaryingKeys returns the values of the setting firstID, and the indexes of the keys in which
// a setting up to lastID differs from it. Each query resumes where the last found a difference.
func (r *Reader) FindVaryingKeys(ctx context.Context, keys []string, firstID, lastID int64) (values []any, varying []int, err error) {
	columns := strings.Join(keys, ", ")
	values, err = r.QueryFirstRow(ctx, "SELECT "+columns+" FROM settings WHERE setting_id = ?", firstID)
	for err == nil {
		condition, args := "0", []any{firstID, lastID}
		for i, value := range values {
			if !slices.Contains(varying, i) {
				condition, args = condition+" OR "+keys[i]+" IS NOT ?", append(args, value)
			}
		}
		var row []any
		row, err = r.QueryFirstRow(ctx, fmt.Sprintf("SELECT setting_id, %s FROM settings WHERE setting_id > ? AND setting_id <= ? AND (%s)", columns, condition), args...)
		if row == nil {
			break
		}
		firstID = ToInt64(row[0])
		for i, value := range values {
			if row[1+i] != value && !slices.Contains(varying, i) {
				varying = append(varying, i)
			}
		}
	}
	return values, varying, err
}

// ScanSettings yields setting_id and the values of keys for a range of settings, in ascending order.
func (r *Reader) ScanSettings(ctx context.Context, keys []string, firstID, lastID int64) iter.Seq2[[]any, error] {
	return r.Rows(ctx, "SELECT setting_id, "+strings.Join(keys, ", ")+" FROM settings WHERE setting_id BETWEEN ? AND ?", firstID, lastID)
}
