package linesearch

import (
	"fmt"
	"math"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
)

const (
	epsilon = 0x1p-52
	// maxRefusals is how many refusals a search may ignore before the run ends with an error.
	maxRefusals = 1000
)

// A Probe is φ(α) = f(x + αd). Every trial passes through it, so the record is correct for any
// search.
type Probe struct {
	line     Line
	maxIter  int
	untested bool
	c1       float64

	precision    record.Precision
	noSafeguards bool

	searchCount int    // before this one
	window      window // for nonmonotone

	origin             Trial
	referenceValue     float64 // the baseline of the decrease test
	alphaResolution    float64 // a change of α below this cannot change f
	minAlpha, maxAlpha float64
	trials             []Trial
	bestIndex          int // index of the accepted trial, or else of the best; -1 for none
	end                End
	refusalCount       int
}

// Origin returns φ and φ′ at α = 0. The slope is negative.
func (p *Probe) Origin() Trial { return p.origin }

// Try evaluates φ(α), applies the Armijo test with c1 and records the trial. It refuses, and the
// search should then return, once max_iter is reached, if α is not a positive number, or if
// rounding cannot distinguish α from 0 or an earlier trial.
func (p *Probe) Try(alpha float64) (t Trial, ok bool) {
	if trial := p.evaluateTrial(alpha); trial != nil {
		return *trial, true
	}
	return Trial{Value: math.NaN(), Slope: math.NaN(), Verdict: record.Nonfinite}, false
}

// WithSlope returns the latest trial with φ′(α), which costs a gradient. A slope that is not
// finite makes the trial Nonfinite.
func (p *Probe) WithSlope() Trial {
	if len(p.trials) == 0 {
		return p.origin
	}
	p.addSlope()
	return p.trials[len(p.trials)-1]
}

// Accept ends the search with a trial that Try returned. It ignores one that is not finite.
func (p *Probe) Accept(t Trial) { p.acceptAlpha(t.Alpha) }

// evaluateTrial is Try without the copy, which would double the cost of a cheap trial. It returns
// nil to refuse. The pointer is valid until the next call.
func (p *Probe) evaluateTrial(alpha float64) *Trial {
	if backtracking := alpha > p.alphaResolution && alpha < p.minAlpha && len(p.trials) < p.maxIter && p.end != Found; !backtracking {
		if end := p.validateAlpha(alpha); end != Returned {
			return p.refuseTrial(end)
		}
	}
	value, ok := p.line.Value(alpha, alpha < p.maxAlpha)
	if !ok {
		return p.refuseTrial(Rounded)
	}
	if alpha < p.minAlpha {
		p.minAlpha = alpha
	}
	if alpha > p.maxAlpha {
		p.maxAlpha = alpha
	}
	p.trials = append(p.trials, Trial{})
	t := &p.trials[len(p.trials)-1]
	t.Alpha, t.Value, t.Slope = alpha, value, math.NaN()
	switch {
	case !numeric.IsFinite(value):
		t.Verdict = record.Nonfinite
	case p.untested:
		t.Verdict = record.Probed
		p.updateBest()
	case value > p.referenceValue+p.c1*alpha*p.origin.Slope:
		t.Verdict = record.ArmijoFailed
	default:
		t.Verdict = record.CurvatureFailed
		p.updateBest()
	}
	return t
}

func (p *Probe) addSlope() {
	last := len(p.trials) - 1
	t := &p.trials[last]
	if t.HasSlope || t.Verdict == record.Nonfinite || p.end == Found {
		return
	}
	t.Slope = p.line.Slope(t.Alpha)
	t.HasSlope = true
	if !numeric.IsFinite(t.Slope) {
		t.Verdict = record.Nonfinite
		p.recomputeBest()
	} else if p.bestIndex == last {
		p.line.Keep()
	}
}

func (p *Probe) acceptAlpha(alpha float64) {
	for i := len(p.trials) - 1; i >= 0 && p.end != Found; i-- {
		if t := &p.trials[i]; t.Alpha == alpha && t.Verdict != record.Nonfinite {
			if !p.untested {
				t.Verdict = record.Accepted
			}
			p.bestIndex, p.end = i, Found
		}
	}
}

// validateAlpha returns Returned if the search may try α, and otherwise why not.
func (p *Probe) validateAlpha(alpha float64) End {
	switch {
	case p.end == Found:
		return Found
	case len(p.trials) >= p.maxIter:
		return Capped
	case alpha > p.maxAlpha && alpha <= math.MaxFloat64:
		return Returned
	case alpha == 0 && len(p.trials) > 0: // shrinking has underflowed
		return Rounded
	case !(alpha > 0 && alpha <= math.MaxFloat64):
		return BadAlpha
	case alpha < p.alphaResolution:
		return Rounded
	case alpha < p.minAlpha:
		return Returned
	}
	near := max(p.alphaResolution, 2*epsilon*alpha)
	for i := range p.trials {
		if math.Abs(alpha-p.trials[i].Alpha) <= near {
			return Rounded
		}
	}
	return Returned
}

func (p *Probe) refuseTrial(end End) *Trial {
	if p.refusalCount++; p.refusalCount > maxRefusals {
		panic(fmt.Errorf("line search called Probe.Try %d times after it returned ok = false; Find must return when ok is false", maxRefusals))
	}
	p.end = end
	return nil
}

// updateBest makes the latest trial the best, if no trial that passed is lower.
func (p *Probe) updateBest() {
	last := len(p.trials) - 1
	value := p.trials[last].Value
	if (p.bestIndex < 0 || value <= p.trials[p.bestIndex].Value) && (!p.untested || value < p.origin.Value) {
		p.bestIndex = last
	}
}

// recomputeBest selects the best trial again, after a verdict has changed.
func (p *Probe) recomputeBest() {
	all := p.trials
	p.bestIndex = -1
	for i := range all {
		if p.trials = all[:i+1]; all[i].Passed() {
			p.updateBest()
		}
	}
}

// tryWithSlope is Try for the searches that need the slope at every trial.
func (p *Probe) tryWithSlope(alpha float64) (t Trial, ok bool) {
	if t, ok = p.Try(alpha); ok {
		t = p.WithSlope()
	}
	return t, ok
}
