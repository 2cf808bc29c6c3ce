// Package inference reconstructs the steps and trials of any solver from the points that it
// evaluates. The trials of one line search are collinear, so a point off the line begins a new step.
//
// A Tracker retains a constant number of vectors, and a few scalars for each trial.
package inference

import (
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
)

// maxAmbiguousDim is the largest dimension in which an unknown solver is followed under every Kind.
// Beyond it, that would triple the cost, and parallel directions are too rare to justify it.
const maxAmbiguousDim = 10_000

// maxUnreportedTrials is the length at which a first search is no longer expected to be reported.
const maxUnreportedTrials = 500

// A Kind says how a solver's steps are delimited.
type Kind uint8

// The kinds of solver.
const (
	KindUnknown      Kind = iota // chosen from the evaluations when the run ends
	KindReported                 // the solver reports each step
	KindGradient                 // the solver requests a gradient only at the trial that it accepts
	KindNoLineSearch             // evaluations are only counted
	kindCollinear                // a step ends at the first point off its line
)

// A Search holds what is known about a solver's line search. The zero value assumes nothing.
type Search struct {
	Kind      Kind
	C1, C2    float64 // the Wolfe constants; 0 if unknown
	Rho       float64 // the contraction factor; 0 if unknown
	MaxTrials int     // the limit on the trials of one step; 0 if unknown
	IsFixed   bool    // the first trial is accepted without a test
	// Restarts means that a failed search is followed by one along −g, and is not reported.
	Restarts bool
	// ExcludesDifferences means that no evaluation is a finite-difference probe.
	ExcludesDifferences bool
}

// An Evaluation is one call of the objective, of its gradient, or of both.
type Evaluation struct {
	X, G  []float64 // G is nil if it was not requested
	F     float64
	HasF  bool
	Alpha float64 // the true α of a trial; 0 if unknown
	// ProbeCount is the number of evaluations of f from which G was approximated; 0 if G is exact.
	ProbeCount int
}

type evaluationCounts struct{ f, g int }

// A Tracker infers the steps of one run. It retains the slices passed to it, which must all have
// one length and must not change afterwards.
type Tracker struct {
	search     Search
	filter     differenceFilter
	segmenters []*segmenter // one for each Kind that is still possible, the most specific first

	counts                evaluationCounts
	probeCount            int // evaluations of f for finite differences
	hasGradient           bool
	first, latest, lowest *point
}

// NewTracker returns a Tracker for a solver with the given line search.
func NewTracker(search Search) *Tracker {
	t := &Tracker{search: search}
	t.filter.tracker = t
	kinds := []Kind{search.Kind}
	switch search.Kind {
	case KindUnknown:
		kinds = []Kind{KindReported, KindGradient, kindCollinear}
	case KindNoLineSearch:
		kinds = nil
	}
	for _, kind := range kinds {
		t.segmenters = append(t.segmenters, &segmenter{search: search, kind: kind})
	}
	return t
}

// AddEvaluation adds the next evaluation. One at a non-finite point is only counted.
func (t *Tracker) AddEvaluation(e Evaluation) {
	t.hasGradient = t.hasGradient || e.G != nil
	if t.hasGradient || t.search.ExcludesDifferences {
		t.filter.flush()
		t.addRequested(e)
		return
	}
	t.filter.addEvaluation(e)
}

// AddStep reports that the solver moved to x with step size alpha. A nil x means the latest trial,
// an x equal to the current iterate means a failed search, and an alpha of 0 means unknown.
func (t *Tracker) AddStep(x []float64, alpha float64) {
	t.filter.flush()
	if len(t.segmenters) == 0 || t.search.Kind == KindGradient || !numeric.IsFiniteVector(x) {
		return
	}
	s := t.segmenters[0]
	if s.kind != KindReported {
		s = t.segmenters[len(t.segmenters)-1]
	}
	if s.origin == nil || len(s.steps) == 0 && len(s.trials) == 0 && (x == nil || isSameVector(x, s.origin.x)) {
		return // a loop that reports its start as a step
	}
	t.segmenters, s.kind = append(t.segmenters[:0], s), KindReported
	s.addReportedStep(x, alpha)
}

// addRequested counts an evaluation that is no finite-difference probe, and passes it to the segmenters.
func (t *Tracker) addRequested(e Evaluation) {
	if e.HasF {
		t.counts.f++
	}
	if e.G != nil && e.ProbeCount == 0 {
		t.counts.g++
	}
	t.counts.f += e.ProbeCount
	t.probeCount += e.ProbeCount
	if t.first == nil && len(e.X) > maxAmbiguousDim && len(t.segmenters) > 1 {
		t.segmenters = t.segmenters[2:]
	} else if len(t.segmenters) == 3 && len(t.segmenters[0].trials) > maxUnreportedTrials {
		t.segmenters = t.segmenters[1:]
	}
	isRepeat := t.latest != nil && isSameVector(e.X, t.latest.x)
	if isRepeat {
		e.X = t.latest.x // later comparisons then take constant time
	} else if !numeric.IsFiniteVector(e.X) {
		if t.first == nil { // no line passes through such a start
			t.first, t.segmenters = &point{x: e.X, f: math.NaN(), gradNorm: math.NaN()}, nil
			t.latest, t.lowest = t.first, t.first
		}
		return
	}
	p := &point{x: e.X, g: e.G, f: math.NaN(), gradNorm: math.NaN(), hasF: e.HasF}
	if e.HasF {
		p.f = e.F
	}
	if e.G != nil {
		p.gradNorm = computeNorm(e.G)
	}
	for _, s := range t.segmenters {
		s.addPoint(*p, e.Alpha, t.counts)
	}
	if isRepeat {
		t.latest.merge(p)
	} else {
		t.latest = p
	}
	if t.first == nil {
		t.first, t.lowest = t.latest, t.latest
	} else if t.latest.f < t.lowest.f || math.IsNaN(t.lowest.f) && t.latest.hasF {
		t.lowest = t.latest
	}
}

// A Summary is the result of inference.
type Summary struct {
	// Result has every field but the outcome and the message.
	Result record.Result
	// LastStep is nil if the run has no step.
	LastStep      *record.Step
	StartGradient []float64 // nil if it was never computed
	// PredictedDecrease is −g·Δx for the first trial of the last search along the method's own direction.
	PredictedDecrease float64
	// Curvature estimates the Hessian's diagonal up to a factor. It is nil if no step changed a known gradient.
	Curvature []float64
	// IsEndUnevaluated means that the solver moved after its last evaluation, whose f and ‖g‖ Result has.
	IsEndUnevaluated bool
	HasNonfiniteEnd  bool // the final x, or the f that was computed there, is not finite
}

// Finish ends the run at x, which is nil if the solver returned no point, and sends the steps to
// sink, which may be nil. isInterrupted means that the solver was stopped from outside.
func (t *Tracker) Finish(x []float64, isInterrupted bool, sink record.StepSink) Summary {
	t.filter.flush()
	nan := math.NaN()
	var summary Summary
	r := &summary.Result
	r.FStart, r.FFinal, r.GradNorm, r.AlphaRelative = nan, nan, nan, true
	r.FEvals, r.GEvals, r.DifferenceEvals, r.X = t.counts.f, t.counts.g, t.probeCount, x
	accumulator := record.NewAccumulator(r)
	accumulator.Rho, accumulator.Differenced = t.search.Rho, t.probeCount > 0
	if t.first != nil {
		r.FStart, summary.StartGradient = t.first.f, t.first.g
		candidates := []*point{t.lowest, t.latest}
		if s := t.selectSegmenter(x, isInterrupted); s != nil {
			candidates = []*point{s.origin, t.lowest, t.latest}
			r.DifferenceEvals += s.strayGradientCount
			r.HasDecreaseTest = s.hasDecreaseTest()
			r.AlphaRelative = !s.resolveScales()
			summary.PredictedDecrease = s.getPredictedDecrease()
			summary.Curvature = s.curvature
			summary.LastStep = s.emitSteps(t.counts, r.AlphaRelative, &accumulator, sink)
		}
		if i := slices.IndexFunc(candidates, func(p *point) bool { return x == nil || isNearVector(x, p.x) }); i >= 0 {
			r.FFinal, r.GradNorm = candidates[i].f, candidates[i].gradNorm
			if summary.IsEndUnevaluated = !candidates[i].hasF && t.latest.hasF; summary.IsEndUnevaluated {
				r.FFinal, r.GradNorm = t.latest.f, t.latest.gradNorm
			}
			summary.HasNonfiniteEnd = (candidates[i].hasF || summary.IsEndUnevaluated) && !numeric.IsFinite(r.FFinal)
			if x == nil {
				r.X = candidates[i].x
			}
		}
	}
	r.ExactFStart = r.FStart
	summary.HasNonfiniteEnd = summary.HasNonfiniteEnd || !numeric.IsFiniteVector(x)
	return summary
}

// selectSegmenter ends the last search, and returns the segmenter whose assumption the
// evaluations support, or nil if the solver has no line search.
func (t *Tracker) selectSegmenter(x []float64, isInterrupted bool) *segmenter {
	if len(t.segmenters) == 0 {
		return nil
	}
	last := len(t.segmenters) - 1
	s := t.segmenters[last]
	if last > 0 && t.segmenters[last-1].isGradientRuleSupported() {
		s = t.segmenters[last-1]
	}
	// A line search that finds f increased tries again on the same line.
	hasNoGradient := !t.hasGradient && t.probeCount == 0
	if s.kind == kindCollinear && 2*s.backtrackCount < s.uphillCount && (s.uphillCount >= 3 || hasNoGradient) {
		return nil
	}
	s.finish(x, isInterrupted)
	return s
}
