package linesearch

import (
	"math"

	"github.com/stepsweep/stepsweep/record"
)

// The constants of Hager and Zhang (2006). Their θ is ½.
const (
	hzEpsilon   = 1e-6 // ε: the allowed increase of f, relative to |f|
	hzExpansion = 5    // ρ
	hzShrinkage = 0.66 // γ
)

// searchHagerZhang follows Hager and Zhang (2006), whose names for the steps the comments use. The
// approximate Wolfe conditions apply from the first step, as in their paper of 2005.
func searchHagerZhang(p *Probe, first float64, o Options) {
	p.alphaResolution = 0 // slopes distinguish trials whose values are equal
	s := secantSearch{p: p, c2: o.C2, maxValue: p.origin.Value + hzEpsilon*math.Abs(p.origin.Value), a: p.origin}
	s.findBracket(first)
	for !s.done {
		width := s.b.Alpha - s.a.Alpha
		s.applyDoubleSecant() // L1
		// A tie bisects too: γ times the narrowest bracket rounds to its whole width.
		if s.b.Alpha-s.a.Alpha >= hzShrinkage*width {
			s.updateBracket(s.evaluateTrial(s.getMidpoint())) // L2
		}
	}
}

// A secantSearch keeps a low and descending, and b ascending.
type secantSearch struct {
	p            *Probe
	c2, maxValue float64
	a, b         Trial
	done         bool
}

// evaluateTrial ends the search on a trial that meets the Wolfe conditions, or the approximate ones.
func (s *secantSearch) evaluateTrial(alpha float64) Trial {
	p := s.p
	if s.done {
		return Trial{}
	}
	t, ok := p.tryWithSlope(alpha)
	// Where rounding makes a tie of f, the Armijo test would pass any overshoot.
	decreases := t.Passed() && (t.Value < p.origin.Value || p.noSafeguards)
	approximately := t.Verdict != record.Nonfinite && t.Value <= s.maxValue && t.Slope <= (2*p.c1-1)*p.origin.Slope
	s.done = !ok
	if (decreases || approximately) && t.Slope >= s.c2*p.origin.Slope {
		p.Accept(t)
		s.done = true
	}
	return t
}

func (s *secantSearch) getMidpoint() float64 { return s.a.Alpha + (s.b.Alpha-s.a.Alpha)/2 }

func (s *secantSearch) isLowAndDescending(t Trial) bool {
	return t.Verdict != record.Nonfinite && t.Slope < 0 && t.Value <= s.maxValue
}

// findBracket is B0 to B3.
func (s *secantSearch) findBracket(alpha float64) {
	t := s.evaluateTrial(alpha)
	for !s.done && s.isLowAndDescending(t) {
		s.a = t
		t = s.evaluateTrial(hzExpansion * t.Alpha)
	}
	s.updateBracket(t)
}

// updateBracket is U1 to U3. A trial that is not finite counts as too high.
func (s *secantSearch) updateBracket(t Trial) {
	for !s.done {
		if s.isLowAndDescending(t) {
			s.a = t
		} else {
			s.b = t
		}
		if s.b.Verdict != record.Nonfinite && s.b.Slope >= 0 {
			return
		}
		t = s.evaluateTrial(s.getMidpoint())
	}
}

// applyDoubleSecant is S1 to S4.
func (s *secantSearch) applyDoubleSecant() {
	a, b := s.a, s.b
	c := findSecantRoot(a, b)
	s.narrowBracket(c)
	switch c {
	case s.b.Alpha:
		s.narrowBracket(findSecantRoot(b, s.b))
	case s.a.Alpha:
		s.narrowBracket(findSecantRoot(a, s.a))
	}
}

// narrowBracket is U0: it skips an α that is outside the bracket, or that rounding puts at its end.
func (s *secantSearch) narrowBracket(alpha float64) {
	if margin := 4 * epsilon * s.b.Alpha; alpha > s.a.Alpha+margin && alpha < s.b.Alpha-margin {
		s.updateBracket(s.evaluateTrial(alpha))
	}
}
