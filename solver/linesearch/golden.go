package linesearch

import "math"

// searchGolden brackets a minimum and narrows it by golden section (Kiefer 1953), until the bracket is
// shorter than alpha_tol·α. The probe then takes the lowest trial.
func searchGolden(p *Probe, first float64, o Options) {
	const section = 2 - math.Phi
	lo, hi := 0.0, math.Inf(1)
	best := p.origin
	for alpha := first; ; {
		t := p.evaluateTrial(alpha)
		if t == nil {
			return
		}
		// A tie between trials too short to change f does not make a bracket.
		tie := !p.noSafeguards && math.IsInf(hi, 1) && alpha < 64*p.alphaResolution && t.Value <= best.Value+2*epsilon*math.Abs(best.Value)
		lower := !t.Verdict.Rejected() && (t.Value < best.Value || tie)
		switch {
		case lower && alpha > best.Alpha:
			lo, best = best.Alpha, *t
		case lower:
			hi, best = best.Alpha, *t
		case alpha > best.Alpha:
			hi = alpha
		default:
			lo = alpha
		}
		switch {
		case math.IsInf(hi, 1) && len(p.trials) > 8 && !p.noSafeguards: // far too short: expand faster than the golden ratio
			alpha *= 10
		case math.IsInf(hi, 1):
			alpha = best.Alpha + math.Phi*(best.Alpha-lo)
		case hi-lo <= o.AlphaTol*best.Alpha:
			return
		case hi-best.Alpha > best.Alpha-lo:
			alpha = best.Alpha + section*(hi-best.Alpha)
		default:
			alpha = best.Alpha - section*(best.Alpha-lo)
		}
	}
}
