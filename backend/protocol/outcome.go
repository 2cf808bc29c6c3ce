package protocol

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/backend/inference"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
)

// classifyResult sets the outcome of a run that ended by itself. The solver's status decides,
// unless f is not finite or unbounded. Where the status is absent or says only "failed", the last step decides.
func (r *Run) classifyResult(summary *inference.Summary, end *Event) {
	result, last := &summary.Result, summary.LastStep
	hasFailedSearch := last != nil && math.IsNaN(last.Alpha)
	maxSteps, hasMaxSteps := r.setting.GetValue(record.ParameterMaxSteps)
	if end.Status.IsSet && !end.Converged.Value {
		result.Outcome = cmp.Or(result.Outcome, external.GetOutcome(r.setting, int(end.Status.Value), result.Message))
	}
	switch {
	case result.FEvals > 0 && !numeric.IsFinite(result.FStart) && !numeric.IsFinite(result.FFinal):
		result.Outcome, result.StopReason = record.BadStart, record.StopNonfiniteValue
	case result.Steps == result.FailedSearches && !numeric.IsFinite(floats.Sum(summary.StartGradient)) && !end.Converged.Value:
		result.Outcome, result.StopReason = record.BadStart, record.StopNonfiniteGradient
	case summary.HasNonfiniteEnd:
		result.Outcome, result.StopReason = record.Diverged, record.StopNonfiniteValue
	case r.isUnbounded(result) && !end.Converged.Value:
		result.Outcome, result.StopReason = record.Diverged, record.StopUnbounded
	case result.Outcome == record.Stalled && r.setting.Solver == external.Torch:
		// PyTorch has no status, and tolerance_change ends both a converged run and one with tiny steps.
		if result.GradNorm <= 1e-2*floats.Norm(summary.StartGradient, 2) {
			result.Outcome = record.Converged
		} else {
			result.StopReason = record.StopFtol
		}
	case result.Outcome != "":
	case end.Converged.Value:
		result.Outcome = record.Converged
	case !end.Converged.IsSet && r.hasSmallGradient(summary):
		result.Outcome, result.StopReason = record.Converged, record.StopGtol
	case hasFailedSearch:
		result.Outcome = record.SearchFailed
	case hasMaxSteps && float64(result.Steps) >= maxSteps.Number:
		result.Outcome = record.MaxSteps
	case !end.Converged.IsSet:
		result.Outcome = record.Unknown
	default:
		result.Outcome = record.Stalled
	}
	if !end.Converged.IsSet && end.Outcome == "" && result.Message == "" {
		result.Message = "the solver reported no status"
		if !math.IsNaN(result.GradNorm) {
			result.Message += fmt.Sprintf("; the final ‖g‖ is %.3g", result.GradNorm)
		}
	}
	switch {
	case result.Outcome != record.SearchFailed || last == nil:
	case r.isAtMinimum(summary):
		result.StopReason = record.StopAtMinimum
	case result.Contradictions > 0:
		result.StopReason = record.StopContradiction
	case last.HitMaxIter:
		result.StopReason = record.StopMaxIter
	}
}

// isUnbounded requires both f and x to be extreme, since either alone may be an effect of units.
func (r *Run) isUnbounded(result *record.Result) bool {
	const growth = 1e20
	return result.FFinal < -growth*max(1, math.Abs(result.FStart)) && floats.Norm(result.X, 2) > growth*max(1, floats.Norm(r.Start, 2))
}

// hasSmallGradient applies the setting's gtol. Without one, the root mean square of the gradient
// must be at most 1e-5, both absolutely and relative to the start.
func (r *Run) hasSmallGradient(summary *inference.Summary) bool {
	if gtol, isSet := r.setting.GetValue(record.ParameterGtol); isSet && gtol.Word == "" {
		return summary.Result.GradNorm <= gtol.Number
	}
	return summary.Result.GradNorm <= 1e-5*min(math.Sqrt(float64(len(r.Start))), floats.Norm(summary.StartGradient, 2))
}

// isAtMinimum reports whether a Newton-type method failed only because the decrease that its full
// step predicts is lost in the rounding of f. Its model of the curvature may be wrong, so the
// gradient must also have fallen.
func (r *Run) isAtMinimum(summary *inference.Summary) bool {
	result, last := &summary.Result, summary.LastStep
	tolerance := 1e-12
	if float64(float32(result.FFinal)) == result.FFinal && float64(float32(result.FStart)) == result.FStart {
		tolerance = 1e-6
	}
	isNewtonType := slices.Contains([]string{"bfgs", "lbfgs", "newton", "newton-cg"}, r.setting.GetWord(record.ParameterMethod))
	return isNewtonType && result.Steps > result.FailedSearches &&
		math.Abs(summary.PredictedDecrease) <= tolerance*math.Abs(last.F) &&
		(r.Bounded || result.GradNorm <= 1e-3*floats.Norm(summary.StartGradient, 2))
}

// estimateScaling sets the scaling evidence of a run that failed or was slow, from its gradients.
// If it has only the first, their components can differ by chance, so a larger ratio is required.
func estimateScaling(summary *inference.Summary) {
	result := &summary.Result
	switch {
	case result.Outcome == record.Converged && result.Steps < 200, result.StopReason == record.StopUnbounded:
	case summary.Curvature != nil:
		result.SetScaling(summary.Curvature, nil)
	case result.FailedSearches > 0:
		squares := make([]float64, len(summary.StartGradient))
		result.SetScaling(floats.MulTo(squares, summary.StartGradient, summary.StartGradient), nil)
		if result.ScalingRatio < 1e4 {
			result.ScalingRatio, result.ScalingVariables = 0, ""
		}
	}
}
