package external

import (
	"strings"

	"github.com/stepsweep/stepsweep/record"
)

// sciPyOutcomes maps the failure statuses of each SciPy method to outcomes.
var sciPyOutcomes = func() map[string]map[int]record.Outcome {
	lineSearch := map[int]record.Outcome{1: record.MaxSteps, 2: record.SearchFailed, 3: record.Diverged}
	trustRegion := map[int]record.Outcome{1: record.MaxSteps}
	simplex := map[int]record.Outcome{1: record.MaxEvals, 2: record.MaxSteps, 3: record.Diverged}
	return map[string]map[int]record.Outcome{
		"bfgs": lineSearch, "cg": lineSearch, "lbfgs": lineSearch,
		"newton-cg": {1: record.MaxSteps, 2: record.SearchFailed},
		"slsqp":     {8: record.SearchFailed, 9: record.MaxSteps},
		"tnc":       {3: record.MaxEvals, 4: record.SearchFailed},
		"trust-ncg": trustRegion, "trust-krylov": trustRegion, "trust-exact": trustRegion, "dogleg": trustRegion,
		"trust-constr": {0: record.MaxSteps},
		"nelder-mead":  simplex, "powell": simplex,
		"cobyla": {3: record.MaxEvals},
		"cobyqa": {5: record.MaxEvals, 6: record.MaxSteps},
	}
}()

// GetOutcome returns the outcome of a run that SciPy ended unsuccessfully with status and message,
// or "" if the status does not determine it.
func GetOutcome(setting *record.Setting, status int, message string) record.Outcome {
	if setting.Solver != SciPy {
		return ""
	}
	outcome := sciPyOutcomes[setting.GetWord(record.ParameterMethod)][status]
	if outcome == record.MaxSteps && strings.Contains(message, "EVALUATIONS") { // L-BFGS-B has one status for both limits
		return record.MaxEvals
	}
	return outcome
}
