// Package record defines the solver-neutral description of a run: its inputs (RunSpec), its line
// searches (Step and Trial) and its summary (Result). It imports no solver and no storage.
package record

// An Outcome classifies how a run terminated.
type Outcome string

// The outcomes, as the runs view spells them.
const (
	Converged    Outcome = "converged"
	NotMinimum   Outcome = "not_minimum" // a saddle, a maximum or a plateau
	Stalled      Outcome = "stalled"
	MaxSteps     Outcome = "max_steps"
	MaxEvals     Outcome = "max_evals"
	Timeout      Outcome = "timeout"
	SearchFailed Outcome = "search_failed"
	Diverged     Outcome = "diverged"
	BadStart     Outcome = "bad_start"
	Error        Outcome = "error"
	Unknown      Outcome = "unknown" // a tracked or imported run that reported no status
)

// A StopReason refines an Outcome, so that no diagnosis depends on the text of a message.
// It is empty if the outcome needs no refinement.
type StopReason string

// The stop reasons, as the runs view spells them. Each comment begins with the outcomes that it refines.
const (
	StopGtol StopReason = "gtol" // converged: ‖g‖, or ‖r‖ for equations, was at most gtol

	StopStationary StopReason = "stationary" // converged: the scale-free test was met

	StopSaddle  StopReason = "saddle"  // not_minimum: f has negative curvature in some directions
	StopMaximum StopReason = "maximum" // not_minimum: f has negative curvature in every direction
	StopPlateau StopReason = "plateau" // not_minimum: f is flat here, and lower further away

	StopAtMinimum          StopReason = "at_minimum"          // stalled, search_failed: x is a minimum, but gtol is unreachable
	StopPrecision          StopReason = "precision"           // stalled: the limited precision of f prevents progress
	StopXtol               StopReason = "xtol"                // stalled: the change of x was at most xtol
	StopFtol               StopReason = "ftol"                // stalled: the change of f was at most ftol
	StopZeroSlope          StopReason = "zero_slope"          // stalled: the slope along −g was zero
	StopRounding           StopReason = "rounding"            // stalled: no α could decrease f beyond rounding error
	StopDifferenceRounding StopReason = "difference_rounding" // stalled: rounding error hid g from finite differences
	StopNoProgress         StopReason = "no_progress"         // stalled: several steps decreased neither f nor ‖g‖

	StopMaxIter       StopReason = "max_iter"      // search_failed: no trial passed within max_iter
	StopContradiction StopReason = "contradiction" // search_failed: f did not follow the slope
	StopNotDescent    StopReason = "not_descent"   // search_failed: d did not descend, with safeguards = false
	StopNoTrial       StopReason = "no_trial"      // search_failed: the search returned no acceptable trial, as at alpha_min

	StopCapped StopReason = "capped" // max_evals: a tuner stopped the run at its own evaluation limit

	StopUnbounded         StopReason = "unbounded"          // diverged: f decreased without bound
	StopSlopeOverflow     StopReason = "slope_overflow"     // diverged: the slope along −g overflowed
	StopNonfiniteValue    StopReason = "nonfinite_value"    // diverged, bad_start: f was not finite
	StopNonfiniteGradient StopReason = "nonfinite_gradient" // diverged, bad_start: g was not finite
)
