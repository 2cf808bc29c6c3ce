package linesearch

import "math"

// searchArmijo is the backtracking of Armijo (1966).
func searchArmijo(p *Probe, first float64, o Options) {
	backtrack(p, first, o.Rho, 0)
}

// searchDamped accepts any decrease. It has no c1, so the test is f(x + αd) < f(x).
func searchDamped(p *Probe, first float64, o Options) {
	p.referenceValue = math.Nextafter(p.origin.Value, math.Inf(-1))
	backtrack(p, first, o.Rho, o.AlphaMin)
}

// backtrack tries first, and then those of ρ·first, ρ²·first ... that are not below minAlpha.
func backtrack(p *Probe, first, rho, minAlpha float64) {
	for alpha := first; ; {
		t := p.evaluateTrial(alpha)
		if t == nil {
			return
		}
		if !t.Verdict.Rejected() {
			p.acceptAlpha(alpha)
			return
		}
		if alpha *= rho; alpha < minAlpha {
			return
		}
	}
}

// searchArmijoInterpolated backtracks to the minimum of the parabola through φ(0), φ′(0) and the
// rejected trial (Nocedal and Wright 2006, section 3.5).
func searchArmijoInterpolated(p *Probe, first float64, _ Options) {
	for alpha := first; ; {
		t := p.evaluateTrial(alpha)
		if t == nil {
			return
		}
		if !t.Verdict.Rejected() {
			p.acceptAlpha(alpha)
			return
		}
		alpha = clampToInterior(minimizeQuadratic(p.origin, *t), 0, alpha)
	}
}
