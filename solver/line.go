package solver

import "math"

// A point holds x with f and g there.
type point struct {
	x, g        []float64
	f, gradNorm float64
}

// A line is the linesearch.Line from the current point along d.
type line struct {
	eval    *evaluator
	current point
	d       []float64

	trial point // after a step, the previous point
	// The α at which trial.x and trial.g are valid; NaN for none.
	alpha, gradientAlpha float64
	savedGradient        []float64 // the gradient at keptAlpha
	savedAlpha           float64
	// valueOnLine is the objective's cheaper evaluation of f on this line, or nil.
	valueOnLine func(alpha float64, at []float64) float64
}

// beginSearch begins a search along d.
func (l *line) beginSearch() {
	l.alpha, l.gradientAlpha, l.savedAlpha = math.NaN(), math.NaN(), math.NaN()
	if l.valueOnLine != nil {
		l.eval.objective.BeginLine(l.current.x, l.d)
	}
}

// setTrialPoint sets trial.x, and reports whether it differs from x.
func (l *line) setTrialPoint(alpha float64) bool {
	l.alpha = alpha
	var changed uint64
	for i, x := range l.current.x {
		to := x + alpha*l.d[i]
		l.trial.x[i] = to
		changed |= math.Float64bits(to - x)
	}
	return changed != 0
}

func (l *line) Value(alpha float64, mustMove bool) (float64, bool) {
	if !l.setTrialPoint(alpha) && mustMove {
		return 0, false
	}
	e := l.eval
	e.countValue()
	if l.valueOnLine != nil {
		l.trial.f = l.valueOnLine(alpha, l.trial.x)
	} else {
		l.trial.f = e.addNoise(e.objective.Value(l.trial.x))
	}
	return l.trial.f, true
}

func (l *line) Slope(alpha float64) float64 {
	if alpha != l.alpha {
		l.setTrialPoint(alpha)
	}
	if l.gradientAlpha == l.savedAlpha {
		l.trial.g, l.savedGradient = l.savedGradient, l.trial.g
	}
	l.eval.evaluateGradient(l.trial.g, l.trial.x, l.trial.f)
	l.gradientAlpha = alpha
	return dot(l.trial.g, l.d)
}

func (l *line) Keep() { l.savedAlpha = l.gradientAlpha }

// acceptTrial makes the trial at α the current point. It reuses a gradient that the search computed.
func (l *line) acceptTrial(alpha, f float64) {
	if alpha != l.alpha {
		l.setTrialPoint(alpha)
	}
	if alpha != l.gradientAlpha && alpha == l.savedAlpha {
		l.trial.g, l.savedGradient, l.gradientAlpha = l.savedGradient, l.trial.g, alpha
	}
	l.current, l.trial = l.trial, l.current
	l.current.f, l.current.gradNorm = f, math.NaN()
	if alpha != l.gradientAlpha {
		l.eval.evaluateGradient(l.current.g, l.current.x, f)
	}
	l.current.gradNorm = norm(l.current.g)
}
