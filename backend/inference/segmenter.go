package inference

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

// repeatWindow is the number of recent trials that a point is compared with, to detect a repeat.
const repeatWindow = 128

// A trial is a point of a search. Its position and slope are relative to the first trial.
type trial struct {
	position, f, slope, gradNorm float64
	alpha                        float64 // as reported; 0 if unknown
	pivotValue                   float64 // the pivot coordinate of x
	hash                         uint64  // of x
	hasSlope                     bool
}

// An indexedPoint is a trial of the current search whose vectors are retained.
type indexedPoint struct {
	point
	index int
}

// A segmenter divides evaluations into steps, under the assumption of one Kind.
type segmenter struct {
	search Search
	kind   Kind

	origin *point
	// stray is the latest gradient at a point without f: a Hessian probe, or g requested before f.
	stray              *point
	strayGradientCount int

	// The current search, which is open if it has a trial.
	line         line
	first        []float64 // the first trial, until identifyFirstTrial
	trials       []trial
	latest, best *indexedPoint
	current      step

	steps       []*step
	startCounts evaluationCounts
	// previous is the origin of the last step, until the gradient at the step's end is known.
	previous  *point
	curvature []float64 // an estimate of the Hessian's diagonal, up to a factor

	// Evidence for or against the Kind.
	uphillCount, backtrackCount     int // trials above the origin, and those followed by a collinear one
	hasRejectionWithoutGradient     bool
	isGradientRuleRefuted           bool
	hasRejection, hasUntestedAccept bool
}

// addPoint adds an evaluation. counts includes it.
func (s *segmenter) addPoint(p point, alpha float64, counts evaluationCounts) {
	if s.origin == nil {
		s.origin, s.startCounts = &p, counts
		return
	}
	isOpen := len(s.trials) > 0
	switch {
	case isOpen && isSameVector(p.x, s.latest.x):
		s.latest.merge(&p)
		s.updateTrial(s.latest, p.g != nil, counts)
	case isSameVector(p.x, s.origin.x):
		s.current.HitRounding = isOpen && (p.hasF || s.current.HitRounding)
		s.updateOrigin(&p, counts)
	case isOpen && isSameVector(p.x, s.best.x):
		s.latest = s.best
		s.latest.merge(&p)
		s.updateTrial(s.latest, p.g != nil, counts)
	case !p.hasF:
		s.stray = &p
		s.strayGradientCount++
	default:
		if s.stray != nil && isSameVector(p.x, s.stray.x) {
			s.takeStray().merge(&p)
			p, s.stray = *s.stray, nil
		}
		s.addTrial(p, alpha, counts)
	}
}

// takeStray returns the stray gradient, which turned out to be no Hessian probe.
func (s *segmenter) takeStray() *point {
	s.strayGradientCount--
	return s.stray
}

// updateOrigin adds values at the current iterate, which a solver may request after the step.
func (s *segmenter) updateOrigin(p *point, counts evaluationCounts) {
	isNew := p.hasF && !s.origin.hasF || p.g != nil && s.origin.g == nil
	s.origin.merge(p)
	if !isNew || len(s.trials) > 0 {
		return
	}
	if len(s.steps) == 0 {
		s.startCounts = counts
		return
	}
	last := s.steps[len(s.steps)-1]
	last.F, last.GradNorm, last.counts = s.origin.f, s.origin.gradNorm, counts
	if last.accepted >= 0 {
		last.trials[last.accepted].f = s.origin.f
	}
	s.updateCurvature(s.origin)
}

// addTrial adds a point with f that is none of the retained ones.
func (s *segmenter) addTrial(p point, alpha float64, counts evaluationCounts) {
	if len(s.trials) > 0 {
		position, isCollinear := s.locateTrial(p.x, alpha)
		if !s.closeBefore(position, isCollinear) {
			s.extendSearch(p, position, isCollinear, alpha, counts)
			return
		}
		if isSameVector(p.x, s.origin.x) {
			s.updateOrigin(&p, counts)
			return
		}
	}
	s.openSearch(p, alpha, counts)
}

func (s *segmenter) locateTrial(x []float64, alpha float64) (position float64, isCollinear bool) {
	if firstAlpha := s.trials[0].alpha; alpha > 0 && firstAlpha > 0 {
		return alpha / firstAlpha, true
	}
	// A solver that rescales its last offset accumulates one rounding error for each trial.
	return s.line.locate(x, float64(2+min(len(s.trials), 16)))
}

func (s *segmenter) openSearch(p point, alpha float64, counts evaluationCounts) {
	s.line.reset(s.origin.x, p.x)
	s.current.originF, s.current.Slope = s.origin.f, math.NaN()
	s.current.DirectionNorm = s.line.length
	if s.origin.g != nil {
		s.current.Slope = floats.Dot(s.origin.g, s.line.direction)
	}
	s.first, s.stray = p.x, nil
	s.trials = append(s.trials, trial{position: 1, alpha: alpha})
	s.latest = &indexedPoint{p, 0}
	s.best = s.latest
	s.updateTrial(s.latest, p.g != nil, counts)
}

// extendSearch adds a trial, or repeats an earlier one. A trial off the line, as in a projected
// search, gets the position of its distance from the origin.
func (s *segmenter) extendSearch(p point, position float64, isCollinear bool, alpha float64, counts evaluationCounts) {
	if !isCollinear {
		position = floats.Distance(p.x, s.origin.x, 2) / s.line.length
	}
	s.identifyFirstTrial()
	hash, index := hashVector(p.x), len(s.trials)
	for i := max(0, len(s.trials)-repeatWindow); i < len(s.trials); i++ {
		if s.trials[i].hash == hash {
			index = i
		}
	}
	if index == len(s.trials) {
		s.trials = append(s.trials, trial{position: position, alpha: alpha, hash: hash, pivotValue: p.x[s.line.getPivot()]})
	}
	if isCollinear && position > s.line.farPosition {
		s.line.far, s.line.farPosition = p.x, position
	}
	s.latest = &indexedPoint{p, index}
	s.updateTrial(s.latest, p.g != nil, counts)
}

// identifyFirstTrial sets the fields of the first trial that a search with one trial does not need.
func (s *segmenter) identifyFirstTrial() {
	if s.first != nil {
		s.trials[0].hash, s.trials[0].pivotValue, s.first = hashVector(s.first), s.first[s.line.getPivot()], nil
	}
}

// findTrial returns the index of the trial that equals x, or else whose pivot coordinate is nearest
// to x's. It returns -1 if none is within rounding error.
func (s *segmenter) findTrial(x []float64) int {
	s.identifyFirstTrial()
	pivot, hash := s.line.getPivot(), hashVector(x)
	index, limit := -1, 4*getEpsilon(x, s.origin.x)*max(math.Abs(x[pivot]), math.Abs(s.origin.x[pivot]))
	for i, t := range s.trials {
		if distance := math.Abs(t.pivotValue - x[pivot]); t.hash == hash {
			return i
		} else if distance <= limit {
			index, limit = i, distance
		}
	}
	return index
}

func (s *segmenter) updateTrial(p *indexedPoint, hasNewGradient bool, counts evaluationCounts) {
	t := &s.trials[p.index]
	if !t.hasSlope {
		t.gradNorm = math.NaN()
	}
	t.f, s.current.counts = p.f, counts
	if hasNewGradient {
		t.slope, t.gradNorm, t.hasSlope = floats.Dot(p.g, s.line.direction), p.gradNorm, true
	}
	if p.f < s.best.f || math.IsNaN(s.best.f) {
		s.best = p
	}
}

// findAccepted returns the trial of the current search that is at x, or nil.
func (s *segmenter) findAccepted(x []float64) *indexedPoint {
	if len(s.trials) == 0 {
		return nil
	}
	retained := []*indexedPoint{s.latest, s.best}
	if i := slices.IndexFunc(retained, func(p *indexedPoint) bool { return isSameVector(x, p.x) }); i >= 0 {
		return retained[i]
	}
	index := s.findTrial(x)
	if index < 0 || !s.isOnLine(x) {
		return nil
	}
	accepted := &indexedPoint{point{x: x, f: s.trials[index].f, gradNorm: s.trials[index].gradNorm, hasF: true}, index}
	if i := slices.IndexFunc(retained, func(p *indexedPoint) bool { return p.index == index }); i >= 0 {
		accepted.g = retained[i].g
	}
	return accepted
}

// addReportedStep ends the current search at x, which need not have been evaluated.
func (s *segmenter) addReportedStep(x []float64, alpha float64) {
	switch {
	case x == nil && len(s.trials) > 0:
		x = s.latest.x
	case x == nil && s.stray != nil:
		x = s.stray.x
	case x == nil:
		return
	}
	if isSameVector(x, s.origin.x) {
		if len(s.trials) > 0 {
			s.closeSearch(nil, 0)
		}
		return
	}
	accepted := s.findAccepted(x)
	if accepted == nil {
		p, counts := point{x: x, f: math.NaN(), gradNorm: math.NaN()}, s.getLastCounts()
		if s.stray != nil && isSameVector(x, s.stray.x) {
			p = *s.takeStray()
		}
		if len(s.trials) == 0 {
			s.hasUntestedAccept = true
			s.openSearch(p, alpha, counts)
		} else {
			position, isCollinear := s.locateTrial(x, alpha)
			s.extendSearch(p, position, isCollinear, alpha, counts)
		}
		accepted = s.latest
	} else if s.stray != nil && isSameVector(x, s.stray.x) {
		accepted.merge(s.takeStray())
	}
	s.closeSearch(accepted, alpha)
}

func (s *segmenter) getLastCounts() evaluationCounts {
	switch {
	case len(s.trials) > 0:
		return s.current.counts
	case len(s.steps) > 0:
		return s.steps[len(s.steps)-1].counts
	}
	return s.startCounts
}

// finish ends a search that is still open when the solver returns x, which may be nil.
func (s *segmenter) finish(x []float64, isInterrupted bool) {
	if len(s.trials) == 0 {
		return
	}
	var accepted *indexedPoint
	switch {
	case x != nil && !isSameVector(x, s.origin.x):
		accepted = s.findAccepted(x)
	case x == nil && s.kind != KindReported && !isInterrupted:
		accepted = s.guessAccepted()
	}
	s.current.Interrupted = isInterrupted && accepted == nil
	s.closeSearch(accepted, 0)
}

// closeSearch stores the current search as a step. accepted is nil if the search failed.
func (s *segmenter) closeSearch(accepted *indexedPoint, alpha float64) {
	closed := s.current
	closed.trials, closed.accepted = s.trials, -1
	closed.HitMaxIter = len(s.trials) == s.search.MaxTrials && !closed.Interrupted
	s.hasRejection = s.hasRejection || len(s.trials) > 1
	s.previous = s.origin
	if accepted == nil || accepted.index > 0 { // otherwise the step is not suspect
		closed.OriginNorm = computeNorm(s.origin.x)
	}
	if accepted == nil {
		if s.best.f <= s.origin.f { // the curvature at a far overshoot says nothing about the origin
			s.updateCurvature(&s.best.point)
		}
	} else {
		t := &s.trials[accepted.index]
		t.alpha = cmp.Or(alpha, t.alpha)
		closed.accepted, closed.HitRounding = accepted.index, false
		closed.HitMaxIter = closed.HitMaxIter && s.search.C2 > 0 && !s.satisfiesWolfe(t, s.search.C2)
		s.hasUntestedAccept = s.hasUntestedAccept || accepted.f > s.origin.f
		s.origin = &accepted.point
		s.updateCurvature(s.origin)
	}
	closed.F, closed.GradNorm = s.origin.f, s.origin.gradNorm
	if (len(s.steps)+1)*len(s.origin.x) <= maxRetainedCoordinates {
		closed.X = slices.Clone(s.origin.x) // x may be part of a larger array
	}
	s.steps = append(s.steps, &closed)
	s.trials, s.latest, s.best, s.stray, s.current = nil, nil, nil, nil, step{}
}

// updateCurvature adds yᵢ²/(s·y) for the move s from the previous origin to p, and the change y of
// the gradient. Over conjugate steps on a quadratic, the sum is the Hessian's diagonal.
func (s *segmenter) updateCurvature(p *point) {
	previous := s.previous
	if previous == nil || previous.g == nil || p.g == nil {
		return
	}
	s.previous = nil
	var product float64
	for i, g := range p.g {
		product += (p.x[i] - previous.x[i]) * (g - previous.g[i])
	}
	if !(product > 0) || !numeric.IsFinite(p.gradNorm*p.gradNorm/product) {
		return
	}
	if s.curvature == nil {
		s.curvature = make([]float64, len(p.g))
	}
	factor := 1 / product
	for i, g := range p.g {
		y := g - previous.g[i]
		s.curvature[i] += y * factor * y
	}
}
