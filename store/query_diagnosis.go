package store

import (
	"context"
	"encoding/json"

	"github.com/stepsweep/stepsweep/record"
)

// Conditions on the runs view that test the problem of a run.
const (
	problemFilterSQL = "problem_id IN (SELECT problem_id FROM problem_rows WHERE "

	// UserGradientSQL holds if a program or a Go function computes the gradient.
	UserGradientSQL = problemFilterSQL + "coalesce(definition ->> 'kind', 'command') IN ('command', 'script'))"
	// RootFindingSQL holds if the problem is a system of equations.
	RootFindingSQL = problemFilterSQL + "definition ->> 'kind' = 'equations' OR definition ->> 'builtin' = 'cubic-root')"
	// NoGradientSQL holds if the problem has no gradient of its own.
	NoGradientSQL = problemFilterSQL + "differenced)"
	// LimitedPrecisionSQL holds if f is less precise than float64.
	LimitedPrecisionSQL = problemFilterSQL + "precision_relative > 0 OR precision_absolute > 0)"
	// GradientFaultSQL holds if the gradient failed the check before some sweep.
	GradientFaultSQL = "problem_id IN (SELECT problem_id FROM gradient_faults)"
)

// LatestSweepSQL is the highest id of a sweep that contains a run, as an expression on the runs view.
// The condition on sweep_id makes it an index search.
const LatestSweepSQL = `(SELECT max(sweep_id) FROM members m WHERE sweep_id IN (SELECT sweep_id FROM sweep_rows) AND m.run_id = runs.run_id)`

// A GradientFinding is what the check before a sweep reported about the gradient of a problem.
type GradientFinding struct{ Problem, Finding string }

// ListGradientFaults returns the faults of one sweep, or of all sweeps if sweepID is 0.
func (r *Reader) ListGradientFaults(ctx context.Context, sweepID int64) (faults []GradientFinding, err error) {
	for row, err := range r.Rows(ctx, `SELECT DISTINCT problem, finding FROM gradient_faults JOIN problem_rows USING (problem_id)
		WHERE ? IN (0, sweep_id) ORDER BY problem, finding`, sweepID) {
		if err != nil {
			return nil, err
		}
		faults = append(faults, GradientFinding{ToString(row[0]), ToString(row[1])})
	}
	return faults, nil
}

// ProblemTraits holds the properties of a problem that the runs view lacks.
type ProblemTraits struct {
	Precision        record.Precision
	Differenced      bool // it has no gradient of its own
	HasGradientFault bool
	HasUserGradient  bool
}

// ReadProblemTraits returns the traits of all problems, by problem_id.
func (r *Reader) ReadProblemTraits(ctx context.Context) (map[int64]ProblemTraits, error) {
	traits := map[int64]ProblemTraits{}
	for row, err := range r.Rows(ctx, "SELECT problem_id, precision_relative, precision_absolute, differenced, "+GradientFaultSQL+", "+UserGradientSQL+" FROM problem_rows") {
		if err != nil {
			return nil, err
		}
		precision := record.Precision{Relative: ToFloat64(row[1]), Absolute: ToFloat64(row[2])}
		traits[ToInt64(row[0])] = ProblemTraits{precision, ToInt64(row[3]) == 1, ToInt64(row[4]) == 1, ToInt64(row[5]) == 1}
	}
	return traits, nil
}

// ReadParameterRanges returns the range of each parameter over some settings.
func (r *Reader) ReadParameterRanges(ctx context.Context, settingIDs []int64) (ColumnRanges, error) {
	ranges := ColumnRanges{}
	idList, _ := json.Marshal(settingIDs)
	return ranges, r.readRanges(ctx, ranges, record.ParameterKeys[:], listedSettingsSQL, string(idList))
}
