package diagnosis

import "github.com/stepsweep/stepsweep/store"

// The conditions of the rules, in SQL on the runs view. None depends on the scale of f or x. They
// use OR instead of IN, for which SQLite builds a temporary index. A parameter that a solver lacks
// is NULL, so a condition on it is not true.

// How a run ended.
const (
	always        = "TRUE"
	failed        = "outcome <> 'converged' AND outcome <> 'unknown'"
	stalled       = "(outcome = 'stalled' OR outcome = 'search_failed')"
	outOfSteps    = "outcome = 'max_steps'"
	metXtolOrFtol = "(stop_reason IS 'xtol' OR stop_reason IS 'ftol')"
	tookManySteps = "steps >= 200"
	atMinimum     = store.NearStationarySQL

	// offsetDominates holds if f changed only in its last digits during the whole run.
	offsetDominates = "stop_reason = 'rounding' AND contradictions = 0 AND abs(f_start - f_final) <= 1e-10 * abs(f_final)"
	// stalledUnexpectedly excludes the limits that the user set.
	stalledUnexpectedly = stalled + " AND NOT " + metXtolOrFtol + " AND NOT (stop_reason IS 'max_iter' AND coalesce(max_iter, 20) < 20)"
	convergedFalsely    = "outcome = 'converged' AND remaining_decrease > 0"
	// fellWithoutBound holds if f became enormously negative, or was still falling where the gradient is
	// negligible beside it, as it is only at an enormous x.
	fellWithoutBound   = "(f_final < -1e30 * max(1, abs(f_start)) OR " + outOfSteps + " AND grad_norm > 0 AND grad_norm < -1e-50 * f_final)"
	objectiveIsSuspect = "contradictions > 0 OR " + failed + " AND NOT " + outOfSteps + " OR remaining_decrease > 0 OR rounded_searches > 0 OR failed_searches > 0 OR noise > 0 OR " + store.GradientFaultSQL
	increasesOrCycles  = failed + " AND (f_final > f_start OR f_final IS NULL AND steps > 0 OR outcome = 'diverged' AND stop_reason IS NOT 'unbounded' OR " +
		"outcome = 'stalled' AND NOT " + metXtolOrFtol + " AND NOT " + atMinimum + ")"
)

// What makes the outcome of another solver doubtful. A tracked run has no check of its objective or
// its end point. These conditions depend on scale, as the solvers' tolerances do.
const (
	externalSolver = "solver <> 'builtin'"
	// metAbsoluteGtol excludes a large gradient, with which a solver converges only at a bound or a constraint.
	metAbsoluteGtol = "outcome = 'converged' AND grad_norm > 1e-3 * abs(f_final) AND grad_norm <= dim * max(coalesce(gtol, 0), 1e-3)"
	acceptedStart   = "steps = 0 AND f_final = f_start AND " + metAbsoluteGtol
	hasTinyValues   = "abs(f_start) < coalesce(gtol, 1e-5) AND abs(f_final) > 1e-6 * abs(f_start) AND coalesce(f_scale, 'none') = 'none' AND " +
		metAbsoluteGtol + " AND " + store.UserGradientSQL
	// hasFloat32Values holds if both values have at most 24 significant bits, and one has more than 16.
	// With c = (2^k + 1)·f, c − (c − f) is f rounded to 53 − k bits.
	hasFloat32Values = "536870913 * f_start - (536870913 * f_start - f_start) = f_start AND 536870913 * f_final - (536870913 * f_final - f_final) = f_final AND " +
		"(137438953473 * f_start - (137438953473 * f_start - f_start) <> f_start OR 137438953473 * f_final - (137438953473 * f_final - f_final) <> f_final)"
	differencesFloat32 = "NOT " + exactGradient + " AND (grad_norm = 0 OR " + stalled + ") AND " + hasFloat32Values + " AND NOT " + store.LimitedPrecisionSQL
	isDoubtful         = externalSolver + " AND (" + acceptedStart + " OR " + hasTinyValues + " OR " + differencesFloat32 + ")"
)

// What its searches did.
const (
	overshoots  = "2 * backtracked_steps > steps AND trials >= 10"
	undershoots = "2 * short_steps > steps AND trials >= 10"
	rejectsMany = "10 * rejected > 3 * trials AND trials >= 20"
	// rejectionsMatter excludes a long run that max_steps ended, unless most of its trials were
	// rejected. Cheaper searches would not make it converge.
	rejectionsMatter   = "(2 * rejected > trials OR NOT (" + outOfSteps + " AND " + tookManySteps + "))"
	hasNonfiniteTrials = "nonfinite_trials >= 2 AND 20 * nonfinite_trials >= rejected"
	mostlyNonfinite    = "2 * nonfinite_trials >= rejected AND 10 * rejected > 3 * trials"
	hasFallbacks       = "fallbacks >= 3 AND 10 * fallbacks >= steps"
	// takesTinySteps ignores a single tiny step that was cheap, or that preceded any curvature update.
	takesTinySteps = "5 * tiny_steps >= steps AND (tiny_steps >= 2 OR tiny_steps = 1 AND rejected >= 6 AND NOT " + quasiNewton + ")"
)

// Its setting.
const (
	exactGradient = "coalesce(gradient = 'exact', g_evals > 0 OR difference_evals = 0)"
	quasiNewton   = "(method = 'lbfgs' OR method = 'bfgs')"
	newtonType    = "(" + quasiNewton + " OR method = 'newton' OR method = 'newton-cg' OR method = 'gauss-newton')"

	// firstTrialIsPoor holds for a Newton-type method that does not try α = 1 first, and for
	// another method whose first trial does not depend on the previous steps.
	firstTrialIsPoor = "CASE WHEN " + newtonType + " THEN alpha_init <> 'unit' AND alpha_init_value IS NOT 1 " +
		"ELSE alpha_init_value NOT NULL OR alpha_init = 'unit' OR alpha_init = 'inverse-norm' END"
)

// newtonTypeMethods lists the methods for which newtonType holds.
var newtonTypeMethods = []string{"lbfgs", "bfgs", "newton", "newton-cg", "gauss-newton"}
