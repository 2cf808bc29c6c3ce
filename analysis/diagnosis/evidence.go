package diagnosis

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// A diagnosedRun is the input of the functions that format the evidence for a cause.
type diagnosedRun struct {
	store.Run
	problem store.ProblemTraits
}

func (d *Diagnosis) newDiagnosedRun(run store.Run) diagnosedRun {
	return diagnosedRun{run, d.problems[store.ToInt64(run.Value("problem_id"))]}
}

// formatStepFraction formats a counter as a fraction of the run's steps.
func formatStepFraction(r diagnosedRun, column string) string {
	return fmt.Sprintf("%s of %d", r.Text(column), r.Steps)
}

func formatMessage(r diagnosedRun) string { return strings.TrimSuffix(r.Message, ".") }

func formatStart(r diagnosedRun) string {
	if !r.HasGradient() {
		return fmt.Sprintf("f = %.4g at the start", r.FStart)
	}
	return fmt.Sprintf("f = %.4g and ‖g‖ = %.4g at the start", r.FStart, r.GradNorm)
}

func formatProgress(r diagnosedRun) string {
	if !r.HasValue() {
		return "it ended before the first value of f"
	}
	effort := numeric.FormatCount(r.Steps, "step")
	if r.Steps == 0 && r.FEvals > 1 { // the solver has no line search
		effort = numeric.FormatCount(r.FEvals, "evaluation")
	}
	text := fmt.Sprintf("%s took f from %.4g to %.4g", effort, r.FStart, r.FFinal)
	if r.FFinal == r.FStart {
		text = fmt.Sprintf("f is still %.4g after %s", r.FStart, numeric.FormatCount(r.FEvals, "evaluation"))
	}
	if !r.HasGradient() {
		return text
	}
	return fmt.Sprintf("%s, with ‖g‖ = %.2g", text, r.GradNorm)
}

func formatStationaryPoint(r diagnosedRun) string {
	kind := map[record.StopReason]string{record.StopSaddle: "a saddle point", record.StopMaximum: "a maximum", record.StopPlateau: "a plateau"}
	text := fmt.Sprintf("f = %.7g is %s", r.FFinal, cmp.Or(kind[record.StopReason(r.Text("stop_reason"))], "not a minimum"))
	if variables := r.Text("suspect_variables"); variables != "" {
		text += " in " + variables
	}
	return text
}

func formatPrecision(r diagnosedRun) string {
	if r.problem.Precision == (record.Precision{}) { // not estimated, so differencesFloat32 holds
		return "f has the precision of float32, which is too coarse for the solver's finite differences; " + formatProgress(r)
	}
	return fmt.Sprintf("f has the precision of %s; %s", r.problem.Precision.Describe(), formatProgress(r))
}

func formatRemainingDecrease(r diagnosedRun) string {
	text := fmt.Sprintf("it stopped at f = %.7g, but f can be lowered by at least %.2g", r.FFinal, r.Number("remaining_decrease"))
	if gtol := r.Text("gtol"); gtol != "" {
		text = "with gtol = " + gtol + ", " + text
	}
	if r.Number("scaling_ratio") >= 1e3 {
		text += "; " + formatScalingRatio(r)
	}
	return text
}

func formatScalingRatio(r diagnosedRun) string {
	stiffest, flattest, _ := strings.Cut(r.Text("scaling_variables"), ", ")
	return fmt.Sprintf("f is about %.2g times as sensitive to %s as to %s", r.Number("scaling_ratio"), stiffest, flattest)
}

func formatScaling(r diagnosedRun) string { return formatScalingRatio(r) + "; " + formatProgress(r) }

// appendMessage adds the solver's own description of the outcome.
func appendMessage(text string, r diagnosedRun) string {
	if r.Message == "" {
		return text
	}
	return text + " (" + strings.TrimSuffix(r.Message, ".") + ")"
}

func formatDivergence(r diagnosedRun) string { return appendMessage(formatProgress(r), r) }

func formatStall(r diagnosedRun) string { return appendMessage(formatContradictions(r), r) }

func formatContradictions(r diagnosedRun) string {
	if r.Number("contradictions") == 0 {
		return formatProgress(r)
	}
	text := fmt.Sprintf("f along the line contradicts the slope in %s searches", formatStepFraction(r, "contradictions"))
	if !r.HasGradient() {
		return text
	}
	return fmt.Sprintf("%s, with ‖g‖ = %.2g", text, r.GradNorm)
}

func formatGradientMismatch(r diagnosedRun) string {
	if r.Number("contradictions") == 0 {
		return "the gradient failed the check before the sweep; " + formatProgress(r)
	}
	return formatContradictions(r)
}

func formatMaxIter(r diagnosedRun) string {
	limit := "max_iter = " + cmp.Or(r.Text("max_iter"), "the solver's default")
	if rho := r.Text("rho"); rho != "" {
		limit += " with rho = " + rho
	}
	if r.Number("needed_iter") > 0 && r.Number("alpha_relative") == 0 {
		return fmt.Sprintf("%s reaches only α = %.2g", limit, r.Number("reached_alpha"))
	}
	return fmt.Sprintf("%s ended %s searches before their conditions were met", limit, formatStepFraction(r, "max_iter_hits"))
}

func formatRounding(r diagnosedRun) string {
	text := fmt.Sprintf("no step lowers f = %.6g", r.FFinal)
	if r.HasGradient() {
		text += fmt.Sprintf(", at ‖g‖ = %.2g", r.GradNorm)
	}
	if gtol := r.Text("gtol"); gtol != "" {
		text += " against gtol = " + gtol
	}
	return text
}

func formatNonfiniteTrials(r diagnosedRun) string {
	return fmt.Sprintf("%s of %d trials gave NaN or an infinity", r.Text("nonfinite_trials"), r.Trials)
}

func formatC1(r diagnosedRun) string {
	return fmt.Sprintf("with c1 = %s, %s searches rejected their first trial", r.Text("c1"), formatStepFraction(r, "backtracked_steps"))
}

func formatFallbacks(r diagnosedRun) string {
	return formatStepFraction(r, "fallbacks") + " directions were replaced by −g"
}

func formatSkippedUpdates(r diagnosedRun) string {
	if r.Number("skipped_updates") > 0 {
		return formatStepFraction(r, "skipped_updates") + " updates were skipped"
	}
	return fmt.Sprintf("%s steps were far too short", formatStepFraction(r, "short_steps"))
}

// formatMeanAlpha returns "" if α is only relative to the first trial.
func formatMeanAlpha(r diagnosedRun) string {
	if mean := r.Number("mean_alpha"); r.Number("alpha_relative") == 0 && !math.IsNaN(mean) {
		return fmt.Sprintf("; the mean α is %.2g", mean)
	}
	return ""
}

func formatFirstTrial(r diagnosedRun) string {
	if rule := r.Text("alpha_init"); rule != "" {
		return "alpha_init = " + rule
	}
	return "the first trial"
}

func formatGrowthLimit(r diagnosedRun) string {
	return fmt.Sprintf("with growth = %s, %s%s", r.Text("growth"), formatFirstAccepted(r), formatMeanAlpha(r))
}

func formatShortTrials(r diagnosedRun) string {
	return fmt.Sprintf("%s was far too short in %s searches", formatFirstTrial(r), formatStepFraction(r, "short_steps"))
}

func formatLongTrials(r diagnosedRun) string {
	if 2*r.Number("backtracked_steps") <= float64(r.Steps) {
		return fmt.Sprintf("it took %d rejections to shorten %s steps", r.Rejected, formatStepFraction(r, "backtracked_steps"))
	}
	return fmt.Sprintf("%s was rejected in %s searches%s", formatFirstTrial(r), formatStepFraction(r, "backtracked_steps"), formatMeanAlpha(r))
}

func formatTinySteps(r diagnosedRun) string {
	return "α was under 0.01 in " + formatStepFraction(r, "tiny_steps") + " steps"
}

// formatGrowthRate reports the rate at which growth and rho cancel.
func formatGrowthRate(r diagnosedRun) string {
	grow, shrink := math.Log(r.Number("growth")), -math.Log(r.Number("rho"))
	if math.IsNaN(shrink) {
		return fmt.Sprintf("with growth = %s, %s searches rejected their first trial", r.Text("growth"), formatStepFraction(r, "backtracked_steps"))
	}
	return fmt.Sprintf("growth = %s and rho = %s balance at %s rejected, whatever the problem",
		r.Text("growth"), r.Text("rho"), numeric.FormatPercent(grow/(grow+shrink), 0))
}

func formatShrinkRate(r diagnosedRun) string {
	if r.Number("growth") > 1 {
		return formatGrowthRate(r)
	}
	return fmt.Sprintf("with rho = %s, it took %d rejections to shorten %s steps", r.Text("rho"), r.Rejected, r.Text("backtracked_steps"))
}

func formatResidual(r diagnosedRun) string {
	return fmt.Sprintf("after %s, ‖r‖ = %.4g", numeric.FormatCount(r.Steps, "step"), math.Sqrt(r.FFinal))
}

func formatFirstAccepted(r diagnosedRun) string {
	return formatStepFraction(r, "first_accepted") + " searches accepted their first trial"
}

func formatRejections(r diagnosedRun) string {
	return fmt.Sprintf("%d of %d trials were rejected", r.Rejected, r.Trials)
}

func formatCost(r diagnosedRun) string {
	return fmt.Sprintf("%s in %d steps", formatRejections(r), r.Steps)
}
