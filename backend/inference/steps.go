package inference

import (
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
)

const (
	// The customary Wolfe constants, assumed where a solver's own are unknown.
	defaultC1, defaultC2 = 1e-4, 0.9
	// maxRetainedCoordinates bounds the memory for Step.X, which is nil in later steps.
	maxRetainedCoordinates = 1 << 18
)

// A step is a closed search. Its Slope and DirectionNorm refer to the offset of the first trial.
type step struct {
	record.Step
	trials   []trial
	accepted int // an index into trials; -1 if the search failed
	originF  float64
	counts   evaluationCounts // of the run, at the end of the step
	scale    float64          // the true α of the first trial; 0 if unknown
}

// hasDecreaseTest is false for a solver that evidently accepts every first trial.
func (s *segmenter) hasDecreaseTest() bool {
	return !s.search.IsFixed && (s.search.Kind != KindUnknown || s.hasRejection || !s.hasUntestedAccept)
}

func (s *segmenter) getPredictedDecrease() float64 {
	for _, st := range slices.Backward(s.steps) {
		if !st.Fallback {
			return -st.Slope
		}
	}
	return math.NaN()
}

// resolveScales sets the scale of each step, and reports whether all are known. A step without a
// reported α, such as a failed one, takes the scale of the others if they all have the same.
func (s *segmenter) resolveScales() bool {
	var common float64
	isUniform := true
	for i := range s.steps {
		st := s.steps[i]
		if j := slices.IndexFunc(st.trials, func(t trial) bool { return t.alpha > 0 }); j >= 0 {
			st.scale = st.trials[j].alpha / st.trials[j].position
			if common == 0 {
				common = st.scale
			}
			isUniform = isUniform && math.Abs(st.scale-common) <= 0.01*common
		}
	}
	for i := range s.steps {
		if st := s.steps[i]; st.scale == 0 {
			if !isUniform {
				return false
			}
			st.scale = common
		}
	}
	return common > 0
}

// emitSteps sends the steps to accumulator and to sink, and returns the last one, or nil.
func (s *segmenter) emitSteps(totals evaluationCounts, isRelative bool, accumulator *record.Accumulator, sink record.StepSink) *record.Step {
	if len(s.steps) == 0 {
		return nil
	}
	s.steps[len(s.steps)-1].counts = totals
	var output record.Step
	var trials []record.Trial
	counts := s.startCounts
	for i := range s.steps {
		st := s.steps[i]
		scale := st.scale
		if isRelative {
			scale = 1
		}
		trials = trials[:0]
		for j, t := range st.trials {
			if isRelative || t.alpha == 0 {
				t.alpha = scale * t.position
			}
			trials = append(trials, record.Trial{Alpha: t.alpha, Value: t.f, Slope: t.slope / scale, HasSlope: t.hasSlope, Verdict: s.judgeTrial(st, j)})
		}
		output = st.Step
		output.Trials, output.Alpha = trials, math.NaN()
		output.Slope, output.DirectionNorm = st.Slope/scale, st.DirectionNorm/scale
		if st.accepted >= 0 {
			output.Alpha, output.Length = trials[st.accepted].Alpha, st.trials[st.accepted].position*st.DirectionNorm
		}
		if !(st.Slope < 0) {
			output.DirectionNorm = 0 // f cannot contradict a slope that predicts no decrease
		}
		output.FEvals, output.GEvals, counts = st.counts.f-counts.f, st.counts.g-counts.g, st.counts
		accumulator.AddStep(&output)
		if sink != nil {
			sink.RecordStep(&output)
		}
	}
	return &output
}

// judgeTrial returns the verdict of the trial at index. The Armijo test does not need the true α,
// since α times the slope is g·(x − x₀).
func (s *segmenter) judgeTrial(st *step, index int) record.Verdict {
	t := &st.trials[index]
	// A search that shortens a trial without requesting its slope has rejected it, whatever its c1.
	isBacktracked := !t.hasSlope && index+1 < len(st.trials) && st.trials[index+1].position < t.position
	switch {
	case index == st.accepted:
		return record.Accepted
	case !numeric.IsFinite(t.f) || t.hasSlope && !numeric.IsFinite(t.slope):
		return record.Nonfinite
	case !(st.Slope < 0) || math.IsNaN(st.originF):
		if t.f >= st.originF || isBacktracked && (math.IsNaN(st.originF) || s.kind != kindCollinear) {
			return record.ArmijoFailed
		}
		return record.CurvatureFailed
	}
	c1 := s.search.C1
	if c1 == 0 {
		c1 = defaultC1
		if isBacktracked && s.kind != kindCollinear {
			c1 = 0.5
		}
	}
	if t.f > st.originF+c1*t.position*st.Slope {
		return record.ArmijoFailed
	}
	return record.CurvatureFailed
}
