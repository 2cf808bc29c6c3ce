package solver

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/record"
)

// terminations maps each stop reason to its outcome and message.
var terminations = map[record.StopReason]struct {
	outcome record.Outcome
	message string
}{
	record.StopGtol:               {record.Converged, ""},
	record.StopStationary:         {record.Converged, ""},
	record.StopNotDescent:         {record.SearchFailed, "the direction is not a descent direction"},
	record.StopXtol:               {record.Stalled, "x changed by less than xtol"},
	record.StopFtol:               {record.Stalled, "f changed by less than ftol"},
	record.StopZeroSlope:          {record.Stalled, "the slope along −g is zero"},
	record.StopRounding:           {record.Stalled, "no step decreases f beyond rounding error"},
	record.StopDifferenceRounding: {record.Stalled, "rounding error hides the gradient from finite differences"},
	record.StopNoProgress:         {record.Stalled, "neither f nor the gradient norm decreases any more"},
	record.StopMaxIter:            {record.SearchFailed, "no trial passed within max_iter"},
	record.StopContradiction:      {record.SearchFailed, "f does not decrease as the gradient predicts"},
	record.StopNoTrial:            {record.SearchFailed, "the search returned no acceptable trial"},
	record.StopUnbounded:          {record.Diverged, "f decreases without bound"},
	record.StopSlopeOverflow:      {record.Diverged, "the slope along −g overflows"},
	record.StopNonfiniteValue:     {record.Diverged, "f is not finite after the step"},
	record.StopNonfiniteGradient:  {record.Diverged, "the gradient is not finite"},
}

// findStopReason applies the stop rules at the current point, and returns "" if the run continues.
func (r *run) findStopReason() record.StopReason {
	c, current, previous := r.config, &r.current, &r.trial
	measure := current.gradNorm
	if r.problem.IsRootFinding {
		measure = math.Sqrt(math.Abs(current.f))
	}
	switch {
	case c.Verify != nil:
		if r.isCandidate() && r.verifyCandidate() {
			return record.StopStationary
		}
	case measure <= c.Gtol && !r.problem.IsRootFinding && r.evaluator.estimateHiddenSlope(current) > 10*c.Gtol:
		return record.StopDifferenceRounding
	case measure <= c.Gtol:
		return record.StopGtol
	}
	switch {
	case r.moveCount == 0:
	case r.progress.isUnbounded(current):
		return record.StopUnbounded
	case c.Xtol > 0 && floats.Distance(current.x, previous.x, 2) <= c.Xtol*max(1, norm(current.x)):
		return record.StopXtol
	case c.Ftol > 0 && math.Abs(current.f-previous.f) <= c.Ftol*max(1, math.Abs(current.f)):
		return record.StopFtol
	case r.progress.detectStall(previous, current):
		return record.StopNoProgress
	}
	return ""
}

// classifyFailure returns why the search that has just been recorded took no trial.
func (r *run) classifyFailure(contradicted bool) record.StopReason {
	s := &r.step
	switch {
	case len(s.Trials) == 0:
	case math.IsInf(s.FindShortestTrial(0).Value, -1):
		return record.StopUnbounded
	case contradicted:
		return record.StopContradiction
	case s.HitRounding:
		return record.StopRounding
	case s.HitMaxIter:
		return record.StopMaxIter
	case r.config.Search.Untested && s.Trials[len(s.Trials)-1].Verdict == record.Nonfinite:
		return record.StopNonfiniteValue
	}
	return record.StopNoTrial
}

// terminate sets the outcome. A stall soon after a contradiction is attributed to the gradient.
func (r *run) terminate(reason record.StopReason) {
	if r.contradicted && (reason == record.StopRounding || reason == record.StopNoProgress || reason == record.StopDifferenceRounding) {
		reason = record.StopContradiction
	}
	termination := terminations[reason]
	r.result.Outcome, r.result.StopReason, r.result.Message = termination.outcome, reason, termination.message
}

// A progressMonitor detects stagnation and divergence.
type progressMonitor struct {
	minF, minGradNorm           float64
	stepCount, stallCount       int
	stallCountLimit             int     // the stallCount that ends the run
	zeroMoveWeight              int     // added to stallCount by a step that leaves x unchanged
	flatTolerance               float64 // a relative change of f up to this counts as none
	improvementFactor           float64 // of lowestNorm, which ‖g‖ must go below to count as progress
	divergenceF, divergenceNorm float64
}

func (p *progressMonitor) reset(start *point, c *Config) {
	const largeFactor = 1e20
	*p = progressMonitor{
		minF: start.f, minGradNorm: start.gradNorm,
		divergenceF: -largeFactor * (1 + math.Abs(start.f)), divergenceNorm: largeFactor * (1 + norm(start.x)),
		stallCountLimit: 3 + 2*c.Lookback, improvementFactor: 0.9999, flatTolerance: max(64*epsilon, c.Search.Rise),
	}
	if c.Search.Patient {
		p.stallCountLimit, p.improvementFactor = 200, 1
	}
	// A moving average of gradients may give useless directions until old gradients decay.
	if p.zeroMoveWeight = 1; c.Beta == 0 {
		p.zeroMoveWeight += p.stallCountLimit / 8
	}
}

// isUnbounded requires both f and x to be extreme, since either alone may be an effect of units.
func (p *progressMonitor) isUnbounded(at *point) bool {
	return at.f < -1e300 || at.f < p.divergenceF && norm(at.x) > p.divergenceNorm
}

// detectStall reports a sequence of steps that reach no new minimum of f or ‖g‖ and barely change f
// or x. Comparing with the minima also detects cycles. The limit grows with the run, because the
// gradient of a long run decreases less steadily.
func (p *progressMonitor) detectStall(from, to *point) bool {
	p.stepCount++
	switch {
	case to.f < p.minF || to.gradNorm < p.improvementFactor*p.minGradNorm:
		p.minF, p.minGradNorm, p.stallCount = min(p.minF, to.f), min(p.minGradNorm, to.gradNorm), 0
	case floats.Distance(to.x, from.x, 2) <= 16*epsilon*norm(to.x):
		p.stallCount += p.zeroMoveWeight
	case math.Abs(to.f-from.f) <= p.flatTolerance*math.Abs(to.f):
		p.stallCount++
	}
	return p.stallCount > p.stallCountLimit+p.stepCount/10
}
