package record

import (
	"cmp"
	"math"
	"slices"
)

// SignificantChange is the relative change of f that exceeds rounding error, even after cancellation.
const SignificantChange = 1e-10

// An Accumulator computes from the steps of one run the fields of a Result that they determine:
// Steps, Trials, Rejected, BacktrackedSteps, MaxIterHits, Fallbacks and all Counters.
// Every solver uses it, so that those fields have one meaning.
type Accumulator struct {
	Rho         float64   // the search's contraction factor, for NeededIter; 0 means 0.5
	Precision   Precision // of f
	Differenced bool      // the gradient comes from finite differences

	result    *Result
	f         float64 // before the next step
	stepCount int     // of successful searches
	alphaSum  float64
}

// NewAccumulator returns an accumulator that updates result, whose counts must be zero.
// The caller sets result.FStart before it adds the first step.
func NewAccumulator(result *Result) Accumulator {
	result.MeanAlpha, result.ReachedAlpha = math.NaN(), math.NaN()
	return Accumulator{result: result}
}

// AddStep counts a step, which must have a trial, and reports whether f contradicted its slope.
// Step.Alpha must be NaN or the α of one of the trials.
func (a *Accumulator) AddStep(s *Step) (contradicted bool) {
	r, first := a.result, &s.Trials[0]
	if r.Steps == 0 {
		a.f = r.FStart
	}
	r.Steps++
	r.Trials += len(s.Trials)
	for i := range s.Trials {
		switch s.Trials[i].Verdict {
		case Nonfinite:
			r.NonfiniteTrials++
			r.Rejected++
		case ArmijoFailed:
			r.Rejected++
		}
	}
	incrementIf(&r.BacktrackedSteps, first.Verdict.Rejected())
	incrementIf(&r.MaxIterHits, s.HitMaxIter)
	incrementIf(&r.Fallbacks, s.Fallback)
	if s.Interrupted {
		return false
	}
	contradicted = s.IsSuspect() && s.DirectionNorm > 0 && a.detectContradiction(s)
	incrementIf(&r.Contradictions, contradicted)
	incrementIf(&r.RoundedSearches, s.HitRounding && !contradicted)
	if math.IsNaN(s.Alpha) {
		r.FailedSearches++
		if s.HitMaxIter {
			a.estimateNeededIter(s)
		}
		return contradicted
	}
	tookFirst := s.Alpha == first.Alpha
	incrementIf(&r.FirstAccepted, tookFirst)
	incrementIf(&r.TinySteps, s.Alpha < 0.01 && !r.AlphaRelative)
	// The factor is 2 because an exact search goes slightly beyond half of all good first trials.
	incrementIf(&r.ShortSteps, s.Alpha > 2*first.Alpha || tookFirst && a.f-s.F > -0.9*s.Alpha*s.Slope)
	a.f, a.stepCount, a.alphaSum = s.F, a.stepCount+1, a.alphaSum+s.Alpha
	r.MeanAlpha = a.alphaSum / float64(a.stepCount)
	return contradicted
}

func incrementIf(counter *int, condition bool) {
	if condition {
		*counter++
	}
}

// detectContradiction examines the shortest trial that rounding error cannot dominate. If f is
// smooth and the slope correct, the error of the secant slope is proportional to α. With a wrong
// slope it tends to a constant, and with noise it grows as α shrinks.
func (a *Accumulator) detectContradiction(s *Step) bool {
	xNorm, dNorm, fStart := s.OriginNorm, s.DirectionNorm, math.Abs(a.result.FStart)
	minChange := max(SignificantChange*math.Abs(a.f), 1e-40*fStart, 64*a.Precision.BoundError(a.f))
	// An f near 0 may be a difference of larger terms, and carry their rounding error. That error
	// also corrupts a differenced gradient, which is then the actual cause.
	if !a.Differenced {
		minChange = max(minChange, 0x1p-48*min(fStart, 100))
		if math.IsNaN(s.Alpha) && s.risesAgainstSlope(minChange) {
			return true
		}
	}
	near := s.FindShortestTrial(max(minChange/-s.Slope, max(1e-11, 64*a.Precision.GetInputError())*xNorm/dNorm))
	if near == nil || near.Value < a.f+0.01*near.Alpha*s.Slope || near.Alpha*dNorm > 1e-4*max(1, xNorm) {
		return false
	}
	far := cmp.Or(s.FindShortestTrial(8*near.Alpha), s.FindShortestTrial(2*near.Alpha))
	computeError := func(t *Trial) float64 { return math.Abs((t.Value-a.f)/t.Alpha - s.Slope) }
	return far != nil && computeError(near) > computeError(far)*math.Sqrt(near.Alpha/far.Alpha)
}

// risesAgainstSlope reports whether f rises by over minChange within 5% beyond the lowest trial,
// although the slope is steeply negative at both ends. That reveals a wrong gradient that descends.
func (s *Step) risesAgainstSlope(minChange float64) bool {
	isSteep := func(t Trial) bool { return t.HasSlope && t.Slope <= s.Slope/2 }
	lowest := slices.MinFunc(s.Trials, func(a, b Trial) int { return cmp.Compare(a.Value, b.Value) })
	return isSteep(lowest) && slices.ContainsFunc(s.Trials, func(t Trial) bool {
		return isSteep(t) && t.Alpha > lowest.Alpha && t.Alpha <= 1.05*lowest.Alpha && t.Value > lowest.Value+minChange
	})
}

// FindShortestTrial returns the trial with the smallest α ≥ minAlpha, or nil.
func (s *Step) FindShortestTrial(minAlpha float64) (shortest *Trial) {
	for i := range s.Trials {
		if t := &s.Trials[i]; t.Alpha >= minAlpha && (shortest == nil || t.Alpha < shortest.Alpha) {
			shortest = t
		}
	}
	return shortest
}

// estimateNeededIter estimates the max_iter that a failed search needed. It targets an α far
// below the minimizer of the parabola through the shortest trial, because later steps may need
// more trials, and an excessive max_iter costs nothing.
func (a *Accumulator) estimateNeededIter(s *Step) {
	const margin, minFactor = 1e-15, 1e-30
	t := s.FindShortestTrial(0)
	if t == nil {
		return
	}
	predicted := -t.Alpha * s.Slope
	factor := predicted / (2 * (t.Value - a.f + predicted))
	if !(factor > minFactor) {
		factor = minFactor
	}
	trialCount := float64(len(s.Trials))
	extraCount := math.Ceil(math.Log(margin*min(1, factor)) / math.Log(cmp.Or(a.Rho, 0.5)))
	if needed := int(min(MaxTrialCount, trialCount+max(trialCount, extraCount))); needed > a.result.NeededIter {
		a.result.NeededIter, a.result.ReachedAlpha = needed, t.Alpha
	}
}
