package inference

import (
	"cmp"
	"math"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

// closeBefore ends the current search if the next point cannot belong to it, and reports whether it did.
func (s *segmenter) closeBefore(position float64, isCollinear bool) bool {
	if s.kind == KindReported {
		if !s.search.Restarts || isCollinear && len(s.trials) != s.search.MaxTrials {
			return false
		}
		s.closeSearch(nil, 0)
		s.current.Fallback = true
		return true
	}
	latest := s.latest
	if isUphill := !(latest.f <= s.origin.f+1e-6*math.Abs(s.origin.f)); isUphill {
		s.uphillCount++
		if isCollinear {
			s.backtrackCount++
			s.isGradientRuleRefuted = s.isGradientRuleRefuted || latest.g != nil && len(latest.x) > 1
		}
	}
	switch {
	case s.stray != nil && latest.g == nil && s.isOnLine(s.stray.x):
		s.addReportedStep(s.stray.x, 0) // a search that returns a point at which it never computed f
		return true
	case !isCollinear:
	case latest.g == nil:
		s.hasRejectionWithoutGradient = true
		return false
	case s.kind == KindGradient:
		// Two search directions are hardly ever parallel unless the gradient is parallel to them.
		isResolved := s.trials[latest.index].position*s.line.length > 1e-6*computeNorm(s.origin.x)
		s.isGradientRuleRefuted = s.isGradientRuleRefuted || isResolved && !s.line.isParallel(&latest.point)
	case !s.endsSearch(latest, position):
		return false
	}
	s.closeSearch(s.guessAccepted(), 0)
	return true
}

func (s *segmenter) isOnLine(x []float64) bool {
	_, isCollinear := s.locateTrial(x, 0)
	return isCollinear
}

// endsSearch reports whether a trial with a gradient was accepted, although the next point is
// collinear, at nextPosition.
func (s *segmenter) endsSearch(p *indexedPoint, nextPosition float64) bool {
	t := &s.trials[p.index]
	if s.search.C2 > 0 || !s.line.isParallel(&p.point) {
		return s.satisfiesWolfe(t, s.search.C2)
	}
	// The next search would be collinear too. A search that finds the slope still steep at least
	// doubles α, whereas a step of gradient descent changes in proportion to the slope.
	growth, slopeRatio := nextPosition/t.position-1, t.slope/s.current.Slope
	isDescentStep := growth > 0 && (growth < 1-1e-6 || math.Abs(growth-slopeRatio) < 1e-3*math.Abs(growth-1))
	return s.satisfiesWolfe(t, defaultC2) || len(s.trials) == 1 && t.f < s.origin.f && isDescentStep
}

// satisfiesWolfe reports whether a trial of the current search meets the strong Wolfe conditions.
func (s *segmenter) satisfiesWolfe(t *trial, c2 float64) bool {
	slope := s.current.Slope
	return t.f <= s.origin.f+cmp.Or(s.search.C1, defaultC1)*t.position*slope && math.Abs(t.slope) <= -c2*slope
}

// isGradientRuleSupported reports whether the solver requested gradients only at accepted trials.
func (s *segmenter) isGradientRuleSupported() bool {
	return s.hasRejectionWithoutGradient && !s.isGradientRuleRefuted && s.search.C2 == 0 && 2*s.backtrackCount >= s.uphillCount
}

// guessAccepted returns the trial that an unreported step accepted, or nil if the search failed.
func (s *segmenter) guessAccepted() *indexedPoint {
	latest := s.latest
	switch {
	case !numeric.IsFinite(latest.f):
	case latest.f <= s.origin.f && (latest.g != nil || s.best.g == nil), s.kind == KindGradient && latest.g != nil:
		return latest
	}
	switch {
	case s.best.f < s.origin.f:
		return s.best
	case numeric.IsFinite(latest.f) && len(s.trials) == 1:
		return latest
	}
	return nil
}
