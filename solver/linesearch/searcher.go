package linesearch

import (
	"math"

	"github.com/stepsweep/stepsweep/record"
)

// A Line is the solver's side of a Probe. A Rule does not use it.
type Line interface {
	// Value returns f at x + αd. With mustMove, it declines if rounding makes that x itself.
	Value(alpha float64, mustMove bool) (value float64, ok bool)
	// Slope returns g·d at x + αd.
	Slope(alpha float64) float64
	// Keep saves the gradient of the latest Slope from being overwritten, since the step may need it.
	Keep()
}

// An End says why a search stopped.
type End uint8

// The ways for a search to stop.
const (
	Returned End = iota // it returned without accepting a trial
	Found               // it accepted a trial
	Capped              // it reached max_iter
	Rounded             // no α was left that could change x or f
	BadAlpha            // it requested an α that is not a positive number
)

// A Searcher executes the searches of one run for the solver, and reuses its memory.
type Searcher struct {
	probe   Probe
	find    func(*Probe, float64, Options)
	options Options
}

// Reset prepares for a new run.
func (s *Searcher) Reset(rule *Rule, o Options, line Line) {
	p := &s.probe
	s.find, s.options = rule.Find, o
	p.line, p.maxIter, p.untested, p.c1 = line, max(1, o.MaxIter), rule.Untested, o.C1
	p.searchCount, p.window, p.trials = 0, window{values: p.window.values[:0]}, p.trials[:0]
}

// SetNumerics sets the precision of f, and whether the rules omit their departures from the papers.
func (s *Searcher) SetNumerics(precision record.Precision, noSafeguards bool) {
	s.probe.precision, s.probe.noSafeguards = precision, noSafeguards
}

// Search runs the rule from φ(0) = value and φ′(0) = slope < 0. It returns the index in Trials
// of the trial to take, or -1.
func (s *Searcher) Search(value, slope, first float64) (taken int, end End) {
	p := &s.probe
	p.origin = Trial{Value: value, Slope: slope, HasSlope: true}
	p.referenceValue, p.alphaResolution = value, p.precision.BoundError(value)/math.Abs(slope)
	p.minAlpha, p.maxAlpha = math.Inf(1), 0
	p.trials, p.bestIndex, p.end, p.refusalCount = p.trials[:0], -1, Returned, 0
	s.find(p, first, s.options)
	p.searchCount++
	return p.bestIndex, p.end
}

// Trials returns those of the latest search, even one interrupted by a panic. The next reuses them.
func (s *Searcher) Trials() []Trial { return s.probe.trials }
