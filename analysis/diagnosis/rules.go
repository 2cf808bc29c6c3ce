package diagnosis

import "github.com/stepsweep/stepsweep/store"

// A Severity orders causes by their impact.
type Severity int

// The severities, in ascending order.
const (
	Harmless Severity = iota // outside the band, with nothing to fix
	Fault                    // the setting wastes evaluations or stops the run
	Broken                   // the objective or its gradient affects every setting
)

func (s Severity) String() string { return [...]string{"harmless", "fault", "broken"}[s] }

// A Cause is the reason why a run is flagged.
type Cause struct {
	Name     string // stable, for scripts
	Title    string
	Severity Severity
}

// A rule recognizes a cause. If a cause has several rules, the first holds its evidence and remedies.
type rule struct {
	Cause
	// A run must meet both conditions. Adjacent rules evaluate a common precondition once.
	precondition, condition string
	formatEvidence          func(diagnosedRun) string
	advice                  string      // for when no candidate applies or helps
	candidates              []candidate // in order of preference
	newtonCandidates        []candidate // if not nil, replace candidates for Newton-type methods
}

func (r *rule) concernsRate() bool {
	return r.precondition == rejectsMany || r.precondition == overshoots || r.condition == overshoots || r.precondition == hasNonfiniteTrials
}

// FalseConvergence names the cause of the runs that converged far from a minimum.
const FalseConvergence = "false-convergence"

const (
	noStepAdvice      = "Unless the start is optimal, f is too small for the solver's absolute tolerance. Scale f by its initial value."
	tinyValuesAdvice  = "The run may have stopped far from a minimum. Scale f by its initial value."
	stuckAdvice       = "Possible reasons are a kink, noise or rounding error in f, or an error in a hand-coded gradient."
	gradientAdvice    = "Check the code of the gradient. If finite differences converge, it is wrong or f has a kink."
	otherStartsAdvice = "Use other initial_points, such as { random = 10, low = LOW, high = HIGH } over the plausible range."
)

// The causes that have several rules.
var (
	limitedPrecision   = Cause{"limited-precision", "The precision of f limits the result", Broken}
	firstTrialTooShort = Cause{"first-trial-too-short", "The first trial is too short", Fault}
	firstTrialTooLong  = Cause{"first-trial-too-long", "The first trial is too long", Fault}
)

// rules is evaluated in order for each flagged run. The first rule that holds gives its cause.
var rules = []rule{
	{Cause: Cause{"error", "The objective or the solver raised an error", Broken},
		precondition: objectiveIsSuspect, condition: "outcome = 'error'", formatEvidence: formatMessage,
		advice: "Fix the error and repeat the command, which executes these runs again."},
	{Cause: Cause{"bad-start", "f or its gradient is not finite at the start", Broken},
		precondition: objectiveIsSuspect, condition: "outcome = 'bad_start'", formatEvidence: formatStart,
		advice: "Start inside the domain of f."},
	{Cause: Cause{"noisy-gradient", "Noise in f hides the slope", Broken},
		precondition: objectiveIsSuspect, formatEvidence: formatContradictions,
		condition:  "noise > 0 AND (contradictions > 0 OR " + stalled + " OR " + failed + " AND grad_norm < 100 * noise * dim)",
		advice:     "No search can detect a decrease below the noise. Remove the noise, or set a larger gtol.",
		candidates: []candidate{propose("No search can detect a decrease below the noise. Remove it.", "noise", 0.0)}},
	{Cause: limitedPrecision,
		precondition: objectiveIsSuspect, formatEvidence: formatPrecision,
		condition:  "(" + stalledUnexpectedly + " OR " + rejectsMany + " AND rounded_searches + failed_searches > 0) AND " + store.LimitedPrecisionSQL + " AND NOT " + store.GradientFaultSQL,
		advice:     "Compute f in float64, and print it with 17 significant digits.",
		candidates: []candidate{scaleFreeTest.withAdvice("Compute and print f in float64, or stop at the precision that it has.")}},
	{Cause: Cause{"wrong-gradient", "The gradient does not match f", Broken},
		precondition: objectiveIsSuspect, formatEvidence: formatGradientMismatch,
		condition: exactGradient + " AND (contradictions > 0 AND " + failed + " AND " + store.UserGradientSQL + " AND NOT " + atMinimum +
			" OR " + store.GradientFaultSQL + ")",
		advice:     "Check the code of the gradient. If it is correct, f has a kink or noise.",
		candidates: []candidate{propose(gradientAdvice, "gradient", "central")}},
	{Cause: Cause{"not-minimum", "The run ends at a stationary point that is not a minimum", Fault},
		precondition: objectiveIsSuspect, condition: "outcome = 'not_minimum'", formatEvidence: formatStationaryPoint,
		advice: otherStartsAdvice, candidates: []candidate{otherStart}},
	{Cause: limitedPrecision, precondition: externalSolver, condition: differencesFloat32},
	{Cause: Cause{"differenced-gradient", "The finite-difference gradient is too inaccurate", Broken},
		precondition: objectiveIsSuspect, formatEvidence: formatContradictions,
		condition: "NOT " + exactGradient + " AND (" + failed + " AND contradictions > 0 OR " + stalledUnexpectedly + " AND coalesce(scaling_ratio, 1) < 1e3)",
		advice:    "Supply an exact gradient, use a difference step that suits each variable, or set a larger gtol.",
		candidates: []candidate{{advice: "Use a more accurate gradient.", compute: computeGradientOverrides},
			scaleFreeTest.asFallback(), reachedGtol.asFallback()}},
	{Cause: Cause{FalseConvergence, "The convergence test is met far from a minimum", Fault},
		precondition: objectiveIsSuspect, condition: convergedFalsely, formatEvidence: formatRemainingDecrease,
		advice: "An absolute tolerance depends on the units of f and x. Rescale them, or set a smaller tolerance.",
		candidates: []candidate{scaleFreeTest, rescaleBoth.asFallback(),
			{advice: "gtol is too large for the scale of f and x. Lower it.", compute: computeSmallerGtol, isFallback: true}}},
	{Cause: Cause{"no-step", "The solver accepts the start without taking a step", Fault},
		precondition: externalSolver, condition: acceptedStart, formatEvidence: formatStart,
		advice:     noStepAdvice,
		candidates: []candidate{propose(noStepAdvice, "f_scale", "start"), rescaleBoth.asFallback()}},
	{Cause: Cause{"tiny-objective", "f is smaller than the solver's absolute tolerance", Fault},
		precondition: externalSolver, condition: hasTinyValues, formatEvidence: formatProgress,
		advice:     tinyValuesAdvice,
		candidates: []candidate{propose(tinyValuesAdvice, "f_scale", "start"), rescaleBoth}},

	{Cause: Cause{"fixed-step-too-long", "The fixed step is too long", Fault},
		precondition: "search = 'fixed'", condition: increasesOrCycles, formatEvidence: formatProgress,
		advice: "Use a shorter step, or a line search.", candidates: proposeLineSearch("previous"), newtonCandidates: proposeLineSearch("unit")},
	{Cause: Cause{"diverged", "The run diverged", Fault},
		precondition: failed, condition: "outcome = 'diverged' OR " + fellWithoutBound, formatEvidence: formatDivergence,
		advice: "Check that f has a lower bound and is finite along the path, or start elsewhere."},
	{Cause: Cause{"not-descent", "The method's direction does not descend", Fault},
		precondition: "stop_reason = 'not_descent'", condition: always, formatEvidence: formatProgress,
		advice:     "With safeguards = false, nothing repairs such a direction.",
		candidates: []candidate{proposeStrictSearch(0.1), propose("Enable the safeguards, which repair such a direction.", "safeguards", "true").asFallback()}},
	{Cause: Cause{"badly-scaled", "The variables are badly scaled", Fault},
		precondition: "scaling_ratio >= 1e3", formatEvidence: formatScaling,
		condition: "(" + stalledUnexpectedly + " OR " + failed + " AND " + tookManySteps + ") AND NOT " + atMinimum,
		advice:    "Change the units of the variables so that f is about equally sensitive to each.",
		candidates: []candidate{rescaleByCurvature, propose("Scale each variable by its initial value.", "x_scale", "start"),
			rescaleBoth.asFallback(), rescaledLBFGS.asFallback()}},
	{Cause: Cause{"max-iter", "Searches run out of trials at max_iter", Fault},
		precondition: "max_iter_hits > 0", condition: "needed_iter > 0 OR 5 * max_iter_hits > steps", formatEvidence: formatMaxIter,
		advice:     "Allow more trials in a search, or start it from a shorter step.",
		candidates: []candidate{{advice: "Allow more trials in a search.", compute: computeMaxIter}, interpolatingSearch.asFallback()}},
	{Cause: Cause{"alpha-min", "Damping stops at alpha_min", Fault},
		precondition: stalled, condition: "outcome = 'search_failed' AND alpha_min > 0 AND NOT " + store.RootFindingSQL, formatEvidence: formatProgress,
		candidates: []candidate{propose("Allow shorter steps.", "alpha_min", 0.0), interpolatingSearch.asFallback()}},
	{Cause: Cause{"stopped-early", "xtol or ftol ends the run before it converges", Harmless},
		precondition: stalled, condition: metXtolOrFtol, formatEvidence: formatProgress,
		advice: "Lower or remove them if the result is not accurate enough."},
	{Cause: Cause{"no-root", "The residual stops decreasing before a root is found", Fault},
		precondition: stalled, condition: store.RootFindingSQL, formatEvidence: formatResidual,
		advice: "If it is large, the run found a local minimum of the residual: start elsewhere. If it is tiny, raise gtol."},
	{Cause: Cause{"rounding", "Rounding error stops the run before the tolerance is met", Fault},
		precondition: stalled, condition: atMinimum + " OR " + offsetDominates, formatEvidence: formatRounding,
		advice: "f cannot decrease any further in floating point. Set a larger tolerance, or remove any large constant from f.",
		candidates: []candidate{scaleFreeTest, reachedGtol,
			propose("This search uses the approximate Wolfe conditions, which need no decrease in f.", "search", "hager-zhang").
				withDefaults("c1", 1e-4).asFallback()}},

	{Cause: Cause{"nan-region", "Trials land where f is not finite", Fault},
		precondition: hasNonfiniteTrials, condition: mostlyNonfinite + " OR alpha_init <> 'previous' AND " + firstTrialIsPoor, formatEvidence: formatNonfiniteTrials,
		advice:     "The search recovers by backtracking. To save those trials, start nearer the minimum, or change variables so that f is finite everywhere.",
		candidates: []candidate{curvatureStep, previousStep},
		newtonCandidates: []candidate{unitStep, rescaleByCurvature.asFallback(),
			propose("The full step leaves the domain. Grow the previous step instead.", "search", "armijo-interpolated", "alpha_init", "previous", "growth", 1.35)}},
	{Cause: Cause{"c1-too-large", "c1 rejects good steps", Fault},
		precondition: "c1 >= 0.5", condition: overshoots, formatEvidence: formatC1,
		candidates: []candidate{propose("With c1 ≥ 0.5, the Armijo condition rejects even the minimum of a parabola.", "c1", 1e-4)}},
	{Cause: Cause{"frequent-fallbacks", "Directions often fail to descend", Fault},
		precondition: hasFallbacks, condition: always, formatEvidence: formatFallbacks,
		advice:     "The method's direction is unreliable on this problem. Use another method.",
		candidates: []candidate{proposeStrictSearch(0.1), proposeStrictSearch(0.5), lbfgsMethod.asFallback()}},
	{Cause: firstTrialTooShort,
		precondition: undershoots, condition: firstTrialIsPoor, formatEvidence: formatShortTrials,
		advice:           "Lengthen the first trial if the solver allows that, or rescale f.",
		candidates:       []candidate{{advice: "Start each search from the previous step.", compute: computePreviousStep}, curvatureStep.asFallback(), lbfgsMethod.asFallback()},
		newtonCandidates: []candidate{unitStep, interpolatingSearch.withDefaults("alpha_init", "unit").asFallback()}},
	{Cause: firstTrialTooLong,
		precondition: overshoots, condition: firstTrialIsPoor, formatEvidence: formatLongTrials,
		advice: "Shorten the first trial if the solver allows that, or rescale f.",
		candidates: []candidate{previousStep, previousStep.withLargerBudget("Start each search from the previous step, and allow more of these cheaper steps."),
			curvatureStep.asFallback(), lbfgsMethod.asFallback()},
		newtonCandidates: []candidate{unitStep, interpolatingSearch.asFallback(), rescaleByCurvature.asFallback()}},
	{Cause: Cause{"armijo-alone", "A quasi-Newton method has only the Armijo condition", Fault},
		precondition: "c2 IS NULL AND search <> 'golden' AND " + quasiNewton, condition: "skipped_updates > 0 OR " + undershoots, formatEvidence: formatSkippedUpdates,
		advice:     "Without a curvature condition, a step can be too short for a valid update.",
		candidates: proposeWolfeSearches("Add the curvature condition, which guarantees a valid update.")},
	{Cause: Cause{"tiny-steps", "A Newton-type method takes tiny steps", Fault},
		precondition: takesTinySteps, condition: newtonType + " AND NOT alpha_relative", formatEvidence: formatTinySteps,
		advice:     "The curvature changes faster than the method models it. Rescale the variables, or look for a kink.",
		candidates: []candidate{interpolatingSearch.withDefaults("rho", 0.5), defaultRho, lbfgsMethod, rescaleByCurvature.asFallback()}},
	{Cause: Cause{"step-never-grows", "The step can never grow", Fault},
		precondition: "growth <= 1", condition: "c2 IS NULL AND rejection_rate < 0.1 AND trials >= 10", formatEvidence: formatGrowthLimit,
		candidates: []candidate{propose("Make each first trial slightly longer than the previous step.", "growth", 1.2), curvatureStep.asFallback()}},
	{Cause: Cause{"growth-too-fast", "The reused step grows too fast", Fault},
		precondition: rejectsMany, condition: "growth > 1.35 AND " + rejectionsMatter, formatEvidence: formatGrowthRate,
		candidates: []candidate{propose("Use a smaller growth.", "growth", 1.2).withDefaults("rho", 0.5), curvatureStep.asFallback(), lbfgsMethod.asFallback()}},
	{Cause: Cause{"slow-shrinking", "rho shrinks a rejected step too slowly", Fault},
		precondition: rejectsMany, condition: "rho > 0.65 AND " + rejectionsMatter, formatEvidence: formatShrinkRate,
		candidates: []candidate{defaultRho, interpolatingSearch.asFallback(), lbfgsMethod.asFallback()}},
	{Cause: firstTrialTooLong,
		precondition: rejectsMany, condition: "rejection_rate > 0.5 AND rho NOT NULL AND (c2 IS NULL OR " + overshoots + ") AND " + newtonType},

	{Cause: Cause{"loose-search", "The search is too inexact for conjugate gradients", Fault},
		precondition: tookManySteps, formatEvidence: formatProgress,
		condition:  "method = 'cg' AND (c2 > 0.4 OR c2 IS NULL AND search <> 'golden') AND (" + outOfSteps + " OR steps > 50 * dim)",
		candidates: []candidate{proposeStrictSearch(0.1), lbfgsMethod.asFallback()}},
	{Cause: Cause{"slow-method", "The method is too slow for the problem", Fault},
		precondition: outOfSteps, condition: tookManySteps + " AND solver = 'builtin' AND NOT " + newtonType, formatEvidence: formatProgress,
		candidates: []candidate{lbfgsMethod, rescaledLBFGS.asFallback()}},
	{Cause: Cause{"out-of-steps", "max_steps ends the run early", Fault},
		precondition: outOfSteps, condition: always, formatEvidence: formatProgress,
		advice:           "Allow more steps.",
		candidates:       []candidate{moreSteps, lbfgsMethod},
		newtonCandidates: []candidate{moreSteps, rescaleByCurvature.asFallback(), lbfgsMethod.asFallback()}},
	{Cause: Cause{"out-of-evals", "max_evals ends the run early", Fault},
		precondition: failed, condition: "outcome = 'max_evals'", formatEvidence: formatProgress,
		advice:     "Allow more evaluations.",
		candidates: []candidate{moreEvaluations, lbfgsMethod.asFallback()}},
	{Cause: Cause{"timeout", "The run timed out", Fault},
		precondition: failed, condition: "outcome = 'timeout'", formatEvidence: formatProgress,
		advice: "Raise timeout, unless the objective hangs."},
	{Cause: Cause{"stuck", "The run stops making progress", Fault},
		precondition: failed, condition: always, formatEvidence: formatStall,
		advice: stuckAdvice,
		candidates: []candidate{{advice: gradientAdvice, compute: computeGradientCheck, isFallback: true},
			rescaleByCurvature.withAdvice(stuckAdvice + " Rescaling the variables may help.").asFallback(),
			interpolatingSearch.withAdvice(stuckAdvice + " Try another search.").asFallback(), lbfgsMethod.withAdvice(stuckAdvice + " Try L-BFGS.").asFallback()}},
	{Cause: firstTrialTooShort, precondition: "alpha_init IS NULL", condition: undershoots},
	{Cause: firstTrialTooLong, precondition: "alpha_init IS NULL", condition: overshoots + " AND " + rejectsMany},

	{Cause: Cause{"unit-steps", "A Newton-type method accepts most first trials", Harmless},
		precondition: always, condition: "5 * rejected < trials AND 2 * first_accepted > steps AND " + newtonType, formatEvidence: formatFirstAccepted,
		advice: "That is the expected behavior of these methods."},
	{Cause: Cause{"too-few-trials", "Too few trials to judge the rate", Harmless},
		precondition: always, condition: "trials < 20", formatEvidence: formatRejections,
		advice: "The run ended before its rate was significant."},
	{Cause: Cause{"no-fault", "No fault found", Harmless},
		precondition: always, condition: always, formatEvidence: formatCost,
		advice: "Judge it by its cost, with `inspect best`."},
}
