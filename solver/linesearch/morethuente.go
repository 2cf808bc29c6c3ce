package linesearch

import (
	"math"

	"github.com/stepsweep/stepsweep/record"
)

// searchMoreThuente follows Moré and Thuente (1994), with the constants of MINPACK-2. It departs in
// two ways: α has no fixed bounds, and a trial that is not finite closes the interval there.
func searchMoreThuente(p *Probe, first float64, o Options) {
	in := interval{best: p.origin, other: p.origin}
	armijoSlope := o.C1 * p.origin.Slope
	firstStage := true
	width, earlierWidth := math.Inf(1), math.Inf(1)
	minNext, maxNext := 0.0, 5*first // bounds on the next trial while there is no bracket
	for alpha := first; ; {
		t, ok := p.tryWithSlope(alpha)
		if !ok {
			return
		}
		if t.Passed() && math.Abs(t.Slope) <= -o.C2*p.origin.Slope {
			p.Accept(t)
			return
		}
		if t.Passed() && t.Slope >= 0 {
			firstStage = false
		}
		// Section 3: work on ψ, which is φ less the Armijo line, while t is lower but fails the Armijo test.
		lineSlope := 0.0
		if firstStage && !t.Passed() && t.Value <= in.best.Value {
			lineSlope = armijoSlope
		}
		alpha = in.chooseNextTrial(t, lineSlope, minNext, maxNext)
		if !in.bracketed {
			minNext, maxNext = alpha+1.1*(alpha-in.best.Alpha), alpha+4*(alpha-in.best.Alpha)
			continue
		}
		span := in.other.Alpha - in.best.Alpha
		within := (alpha-in.best.Alpha)/span > 0 && (in.other.Alpha-alpha)/span > 0
		if !within || math.Abs(span) >= 0.66*earlierWidth {
			alpha = in.best.Alpha + span/2
		}
		width, earlierWidth = math.Abs(span), width
	}
}

// An interval is the paper's interval of uncertainty. Its ends are in no fixed order.
type interval struct {
	best, other Trial
	bracketed   bool
}

// chooseNextTrial chooses the next trial by the four cases of section 4, and updates the interval with t.
// It works on φ(α) − tilt·α, and returns NaN if the caller must bisect.
func (in *interval) chooseNextTrial(t Trial, lineSlope, minNext, maxNext float64) (next float64) {
	best, latest := subtractLine(in.best, lineSlope), subtractLine(t, lineSlope)
	switch {
	case t.Verdict == record.Nonfinite:
		in.other, in.bracketed = t, true
		return math.NaN()
	case latest.Value > best.Value:
		in.other, in.bracketed = t, true
		cubic, _ := minimizeCubic(best, latest)
		quadratic := minimizeQuadratic(best, latest)
		if math.Abs(cubic-best.Alpha) <= math.Abs(quadratic-best.Alpha) {
			return cubic
		}
		return cubic + (quadratic-cubic)/2
	case latest.Slope*math.Copysign(1, best.Slope) < 0:
		in.other, in.bracketed = in.best, true
		cubic, _ := minimizeCubic(latest, best)
		_, next = sortByDistance(t.Alpha, cubic, findSecantRoot(latest, best))
	case math.Abs(latest.Slope) < math.Abs(best.Slope):
		next = in.extrapolateTrial(best, latest, minNext, maxNext)
	case in.bracketed:
		next, _ = minimizeCubic(latest, subtractLine(in.other, lineSlope))
	default:
		next = maxNext
	}
	in.best = t
	return next
}

// extrapolateTrial is case 3: t is lower than best, and still descends, but less steeply.
func (in *interval) extrapolateTrial(best, t Trial, minNext, maxNext float64) float64 {
	cubic, exists := minimizeCubic(t, best)
	if beyond := (cubic-t.Alpha)/(t.Alpha-best.Alpha) > 0; !exists || !beyond {
		cubic = maxNext
		if in.bracketed {
			cubic = in.other.Alpha
		}
	}
	nearer, farther := sortByDistance(t.Alpha, cubic, findSecantRoot(t, best))
	if !in.bracketed {
		return min(max(farther, minNext), maxNext)
	}
	nearer, _ = sortByDistance(t.Alpha, nearer, t.Alpha+0.66*(in.other.Alpha-t.Alpha))
	return nearer
}

func subtractLine(t Trial, lineSlope float64) Trial {
	t.Value -= lineSlope * t.Alpha
	t.Slope -= lineSlope
	return t
}

func sortByDistance(from, a, b float64) (nearer, farther float64) {
	if math.Abs(a-from) < math.Abs(b-from) {
		return a, b
	}
	return b, a
}
