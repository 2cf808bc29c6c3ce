package solver

import "math"

// A verificationSchedule spaces out the calls of Config.Verify, which cost evaluations.
type verificationSchedule struct {
	maxF      float64 // the next candidate must have an f of at most this
	minStep   int     // and must come at this step or later
	stepDelay int     // doubles with each failure, so n steps have at most log₂ n verifications
}

// isCandidate estimates from the last step alone whether x is a minimizer. Along that step, the
// distance to the minimum is about ‖s‖·‖g‖/‖y‖.
func (r *run) isCandidate() bool {
	const xTolerance, zeroTolerance, fTolerance = 2e-6, 1e-5, 1e-9
	current, previous := &r.current, &r.trial
	if current.gradNorm == 0 {
		return true
	}
	if r.moveCount == 0 || current.f > r.schedule.maxF || r.result.Steps < r.schedule.minStep {
		return false
	}
	// This test is free, and rejects most steps. The ratio is a lower bound of ‖g‖/‖y‖.
	ratio := current.gradNorm / (current.gradNorm + previous.gradNorm)
	if (previous.f-current.f)*ratio*ratio > fTolerance*max(math.Abs(current.f), r.result.FStart-current.f) {
		return false
	}
	var ySquares float64
	for i, g := range current.g {
		y := (g - previous.g[i]) / current.gradNorm
		ySquares += y * y
	}
	ratio = 1 / math.Sqrt(ySquares)
	// While f converges rapidly to zero, further digits are cheap.
	tightening := 1.0
	if current.f > 0 && current.f < 1e-4*previous.f {
		tightening = 1e-5
	} else if current.f > 0 && current.f < math.Pow10(-r.result.Steps)*r.result.FStart {
		tightening = 1e-4
	} else if r.problem.IsRootFinding {
		tightening = 1e-2
	}
	var meanX, meanStart float64
	for i, x := range current.x {
		meanX += math.Abs(x) / float64(len(r.start))
		meanStart += math.Abs(r.start[i]) / float64(len(r.start))
	}
	for i, x := range current.x {
		magnitude, start := math.Abs(x), math.Abs(r.start[i])
		if start == 0 || len(r.start) > 64 {
			magnitude, start = max(magnitude, meanX), max(start, meanStart)
		}
		isNearZero := math.Abs(x) <= zeroTolerance*start && (tightening > 1e-5 || math.Abs(x) <= 1e-10*start)
		if !isNearZero && !(ratio*math.Abs(x-previous.x[i]) <= tightening*xTolerance*magnitude) {
			return false
		}
	}
	return true
}

// verifyCandidate reports whether the run stops here, and otherwise schedules the next verification.
func (r *run) verifyCandidate() bool {
	stop, decrease := r.config.Verify(r.current.x, &r.result)
	s := &r.schedule
	s.maxF, s.minStep, s.stepDelay = r.current.f-decrease, r.result.Steps+max(s.stepDelay, r.result.Steps/16), 2*s.stepDelay
	return stop
}
