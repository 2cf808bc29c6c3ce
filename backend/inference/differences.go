package inference

import (
	"math"
	"slices"
)

// maxProbeOffset is the largest finite-difference step, relative to max(1, |xᵢ|).
const maxProbeOffset = 0.02

// A probe is an evaluation that differs from a base point in one coordinate.
type probe struct {
	coordinate int
	value, f   float64 // value is the changed coordinate
}

// A differenceFilter removes finite-difference probes from the evaluations of a run that has no
// gradient, and passes on the gradient that they give. A block of probes changes each coordinate
// of a recent point in order, once or twice.
type differenceFilter struct {
	tracker *Tracker
	recent  []Evaluation // the last three evaluations that were no probes, the latest first
	base    Evaluation
	probes  []probe // the block so far

	// With one variable, a probe is recognized by having the offset of the run's first probe.
	firstOffset, firstBase float64
	passedCount            int
}

func (d *differenceFilter) addEvaluation(e Evaluation) {
	if len(d.probes) > 0 {
		if p, ok := findProbe(d.base.X, e); ok && d.isNextProbe(p) {
			if d.probes = append(d.probes, p); d.isComplete() && len(d.probes) > 1 {
				d.flush()
			}
			return
		}
		if !d.isComplete() {
			d.replayProbes()
			d.addEvaluation(e)
			return
		}
		d.flush()
	}
	for _, base := range d.recent {
		if p, ok := findProbe(base.X, e); ok && p.coordinate == 0 && (len(e.X) > 1 || d.hasFirstOffset(base.X[0], p.value)) {
			d.base, d.probes = base, append(d.probes, p)
			return
		}
	}
	d.pass(e)
}

func (d *differenceFilter) pass(e Evaluation) {
	d.passedCount++
	d.recent = slices.Insert(d.recent[:min(2, len(d.recent))], 0, e)
	d.tracker.addRequested(e)
}

// findProbe reports whether e changes exactly one coordinate of base, by a small amount.
func findProbe(base []float64, e Evaluation) (p probe, ok bool) {
	for i, value := range e.X {
		if value != base[i] {
			if ok || !(math.Abs(value-base[i]) <= maxProbeOffset*max(1, math.Abs(base[i]))) {
				return p, false
			}
			p, ok = probe{i, value, e.F}, true
		}
	}
	return p, ok
}

func (d *differenceFilter) hasFirstOffset(base, value float64) bool {
	offset := math.Abs(value - base)
	if d.passedCount == 1 && d.firstOffset == 0 && offset <= 1.001e-3*max(1, math.Abs(base)) {
		d.firstOffset, d.firstBase = offset, math.Abs(base)
	}
	size := math.Abs(base)
	return slices.ContainsFunc([]float64{1, max(1, size) / max(1, d.firstBase), size / d.firstBase}, func(factor float64) bool {
		return d.firstOffset > 0 && math.Abs(offset-factor*d.firstOffset) <= 1e-4*offset+0x1p-51*size
	})
}

// getProbesPerCoordinate returns 2 for a three-point formula, and otherwise 1.
func (d *differenceFilter) getProbesPerCoordinate() int {
	if len(d.probes) > 1 && d.probes[1].coordinate == 0 {
		return 2
	}
	return 1
}

func (d *differenceFilter) isNextProbe(p probe) bool {
	if len(d.probes) == 1 && p.coordinate == 0 {
		// A central formula mirrors the first probe, and a one-sided one doubles it.
		ratio := (p.value - d.base.X[0]) / (d.probes[0].value - d.base.X[0])
		return math.Abs(ratio+1) < 0.01 || math.Abs(ratio-2) < 0.01
	}
	return p.coordinate == len(d.probes)/d.getProbesPerCoordinate()
}

func (d *differenceFilter) isComplete() bool {
	return len(d.probes) == len(d.base.X)*d.getProbesPerCoordinate()
}

// flush resolves the pending block, because something other than its next probe has happened.
func (d *differenceFilter) flush() {
	for len(d.probes) > 0 && !d.isComplete() {
		if len(d.probes) > 2 { // the run ended inside a block
			d.tracker.counts.f += len(d.probes)
			d.tracker.probeCount += len(d.probes)
			d.probes = nil
			return
		}
		d.replayProbes()
	}
	if len(d.probes) == 0 {
		return
	}
	gradient := make([]float64, len(d.base.X))
	for block := range slices.Chunk(d.probes, d.getProbesPerCoordinate()) {
		i := block[0].coordinate
		offset := block[0].value - d.base.X[i]
		gradient[i] = (block[0].f - d.base.F) / offset
		if len(block) == 2 { // the slope at the base of the parabola through the three points
			otherOffset := block[1].value - d.base.X[i]
			otherSlope := (block[1].f - d.base.F) / otherOffset
			gradient[i] -= offset * (otherSlope - gradient[i]) / (otherOffset - offset)
		}
	}
	d.tracker.addRequested(Evaluation{X: d.base.X, G: gradient, ProbeCount: len(d.probes)})
	d.probes = d.probes[:0]
}

// replayProbes passes on a block that stayed incomplete. Its first point was no probe, but may be
// the base of the others.
func (d *differenceFilter) replayProbes() {
	base, probes := d.base.X, d.probes
	d.probes = nil
	for i, p := range probes {
		e := Evaluation{X: slices.Clone(base), F: p.f, HasF: true}
		if e.X[p.coordinate] = p.value; i == 0 {
			d.pass(e)
		} else {
			d.addEvaluation(e)
		}
	}
}
