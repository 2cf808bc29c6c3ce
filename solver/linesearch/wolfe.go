package linesearch

import "math"

// expansion is the factor by which both Wolfe searches increase α until they have a bracket.
const expansion = 3

// searchWolfe meets the weak Wolfe conditions. With ρ = ½ it bisects, as in Lewis and Overton (2013).
func searchWolfe(p *Probe, first float64, o Options) {
	lo, hi := 0.0, math.Inf(1)
	for alpha := first; ; {
		t := p.evaluateTrial(alpha)
		if t == nil {
			return
		}
		if !t.Verdict.Rejected() {
			p.addSlope()
		}
		switch {
		case t.Verdict.Rejected():
			hi = alpha
		case t.Slope >= o.C2*p.origin.Slope:
			p.acceptAlpha(alpha)
			return
		default:
			lo = alpha
		}
		if math.IsInf(hi, 1) {
			alpha *= expansion
		} else {
			alpha = lo + o.Rho*(hi-lo)
		}
	}
}

// searchStrongWolfe is algorithms 3.5 and 3.6 of Nocedal and Wright (2006) in one loop: lo is the
// lowest trial that passed, and its slope points downhill towards hi. A trial that ties with lo
// is judged by its slope, which is less sensitive to rounding error than f.
func searchStrongWolfe(p *Probe, first float64, o Options) {
	lo, hi := p.origin, Trial{Alpha: math.Inf(1)}
	for alpha := first; ; {
		t := p.evaluateTrial(alpha)
		if t == nil {
			return
		}
		isTooLong := t.Verdict.Rejected() || t.Value > lo.Value || p.noSafeguards && t.Value == lo.Value && len(p.trials) > 1
		if !isTooLong {
			p.addSlope()
		}
		switch {
		case isTooLong || t.Verdict.Rejected():
			hi = *t
		case math.Abs(t.Slope) <= -o.C2*p.origin.Slope:
			p.acceptAlpha(alpha)
			return
		case (t.Slope > 0) == (hi.Alpha > lo.Alpha):
			lo, hi = *t, lo
		default:
			lo = *t
		}
		switch {
		case math.IsInf(hi.Alpha, 1):
			alpha *= expansion
		case hi.HasSlope:
			alpha, _ = minimizeCubic(lo, hi)
			alpha = clampToInterior(alpha, lo.Alpha, hi.Alpha)
		default:
			alpha = clampToInterior(minimizeQuadratic(lo, hi), lo.Alpha, hi.Alpha)
		}
	}
}
