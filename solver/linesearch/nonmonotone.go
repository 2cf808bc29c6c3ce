package linesearch

import (
	"math"
	"slices"
)

// searchNonmonotone measures the decrease from the maximum of the recent values of f (Grippo,
// Lampariello and Lucidi 1986). That test lets x oscillate across a valley almost indefinitely, so
// after an oscillation is detected the searches continue to a trial well below φ(0).
func searchNonmonotone(p *Probe, first float64, o Options) {
	const guardFraction = 0.1
	maximum := p.window.addValue(p.origin.Value, p.searchCount, o.Lookback)
	// Once rounding error hides the decrease that c1 requires, a tie with the maximum would allow a
	// cycle.
	if p.noSafeguards {
		p.referenceValue, p.window.isOscillating = maximum, false
	} else if maximum > p.origin.Value {
		p.referenceValue = math.Nextafter(maximum, math.Inf(-1))
	}
	for alpha := first; ; alpha *= o.Rho {
		t := p.evaluateTrial(alpha)
		if t == nil {
			return
		}
		predicted := -alpha * p.origin.Slope
		if !t.Verdict.Rejected() && (!p.window.isOscillating || t.Value <= p.origin.Value-guardFraction*predicted) {
			p.window.predicted += predicted
			p.acceptAlpha(alpha)
			return
		}
	}
}

// A window holds φ(0) of the latest searches, and evaluates their progress once per cycle.
type window struct {
	values        []float64
	lastMaximum   float64 // at the last evaluation
	predicted     float64 // the sum of −α·φ′(0) since then
	isOscillating bool    // the maximum had decreased by under 1% of the prediction
}

func (w *window) addValue(value float64, searchCount, size int) (maximum float64) {
	const minFraction = 0.01
	if len(w.values) < size {
		w.values = append(w.values, 0)
	}
	w.values[searchCount%size] = value
	maximum = slices.Max(w.values)
	if size > 1 && searchCount%size == 0 {
		w.isOscillating = searchCount > size && w.lastMaximum-maximum < minFraction*w.predicted
		w.lastMaximum, w.predicted = maximum, 0
	}
	return maximum
}
