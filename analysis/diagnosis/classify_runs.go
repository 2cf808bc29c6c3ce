package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/internal/collection"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// The rule indexes of runs that have no cause.
const (
	unflagged = -1
	capped    = -2 // stopped by a tuner, and excluded from every count
)

// findRuleIndex returns the index of the first rule of a cause, or -1.
func findRuleIndex(name string) int {
	return slices.IndexFunc(rules, func(r rule) bool { return r.Name == name })
}

// buildRuleIndexSQL returns the expression for the rule index of a run.
func buildRuleIndexSQL(band health.Band) string {
	var sql strings.Builder
	fmt.Fprintf(&sql, "CASE WHEN %s THEN %d WHEN %s OR rejection_rate NOT BETWEEN %v AND %v OR fallbacks >= 5 AND %s OR remaining_decrease > 0 OR %s THEN CASE",
		store.CappedSQL, capped, failed, band.Low, band.High, hasFallbacks, isDoubtful)
	for i := 0; i < len(rules); {
		precondition := rules[i].precondition
		var conditions, branches []string
		for ; i < len(rules) && rules[i].precondition == precondition; i++ {
			conditions = append(conditions, rules[i].condition)
			branches = append(branches, fmt.Sprintf("WHEN %s THEN %d", rules[i].condition, findRuleIndex(rules[i].Name)))
		}
		fmt.Fprintf(&sql, " WHEN (%s) AND (%s) THEN CASE %s END", precondition, strings.Join(conditions, " OR "), strings.Join(branches, " "))
	}
	fmt.Fprintf(&sql, " END ELSE %d END", unflagged)
	return sql.String()
}

// A findingKey identifies the runs that get one remedy. A cause with no candidates has one finding.
type findingKey struct {
	ruleIndex int
	sweepID   int64 // 0 unless the selection has several sweeps
	solver    string
	// methodGroup is the method of an external solver. For the built-in solver, it is
	// newtonTypeGroup if the rule's newtonCandidates apply.
	methodGroup string
}

const newtonTypeGroup = "newton-type"

// A runRecord holds the columns of one run that Diagnose reads.
type runRecord struct {
	findingKey
	id, settingID    int64
	trials, rejected int64 // trials is 0 if the run has no rejection rate
	outcome          record.Outcome
	method           string
	groupValues      []any
}

func (r *runRecord) getCounts(band health.Band) health.RunCounts {
	counts := band.CountRun(r.trials, r.rejected, r.outcome == record.Converged)
	counts.Unknown = collection.BoolToInt(r.outcome == record.Unknown)
	return counts
}

// algorithmSQL appends an external solver to the method, because each column of a scan costs about 5%.
const algorithmSQL = "iif(solver = 'builtin', method, coalesce(method, '') || char(31) || solver)"

// newRunScanner visits each run with its finding. Aggregating in Go is faster than GROUP BY, which sorts.
func newRunScanner(runs store.Selection, band health.Band, groupBy []string, visit func(*runRecord)) store.RunScanner {
	columns := slices.Concat([]string{"run_id", "setting_id", buildRuleIndexSQL(band), algorithmSQL,
		"nullif(outcome, 'converged')", store.RatedTrialCountSQL, "rejected"}, groupBy)
	if runs.Sweep == 0 {
		columns = append(columns, store.LatestSweepSQL)
	}
	return store.NewRunScanner(columns, func(row []any) runRecord {
		method, solver, _ := strings.Cut(store.ToString(row[3]), "\x1f")
		r := runRecord{
			id: store.ToInt64(row[0]), settingID: store.ToInt64(row[1]), ruleIndex: int(store.ToInt64(row[2])), method: method,
			outcome: cmp.Or(record.Outcome(store.ToString(row[4])), record.Converged), trials: store.ToInt64(row[5]), rejected: store.ToInt64(row[6]),
			groupValues: append([]any(nil), row[7:7+len(groupBy)]...),
		}
		if r.ruleIndex < 0 || rules[r.ruleIndex].candidates == nil {
			return r
		}
		if r.solver = cmp.Or(solver, builtinSolver); runs.Sweep == 0 {
			r.sweepID = store.ToInt64(row[len(row)-1])
		}
		if r.solver != builtinSolver {
			r.methodGroup = r.method
		} else if rules[r.ruleIndex].newtonCandidates != nil && slices.Contains(newtonTypeMethods, r.method) {
			r.methodGroup = newtonTypeGroup
		}
		return r
	}, visit)
}
