package search

import (
	"cmp"
	"slices"
)

const (
	poolSize           = 250  // candidates without a run that are kept
	initialSampleCount = 2000 // settings from which the prior selects the first pool
	mutationCount      = 4    // settings proposed after each run
	// maxObservationCount bounds the time and memory of the model, which are quadratic in it.
	maxObservationCount = 500
)

// proposeCandidate returns nil if indices denote no setting, or one that is already known.
func (s *Search) proposeCandidate(indices []int) *candidate {
	point, ok := s.space.ResolvePoint(indices)
	if !ok || s.knownKeys[point.Key] {
		return nil
	}
	s.knownKeys[point.Key] = true
	c := &candidate{Point: point, indices: indices, runs: map[int]*observation{}}
	s.model.addCandidate(c)
	return c
}

// fillPool adds a random sample of settings, and then mutations of those with the lowest prior.
func (s *Search) fillPool() {
	const parentCount, sortInterval = 20, 100
	for range initialSampleCount / 2 {
		s.proposeCandidate(s.sampleIndices())
	}
	for i := 0; i < initialSampleCount/2 && len(s.model.candidates) > 0; i++ {
		if i%sortInterval == 0 {
			slices.SortStableFunc(s.model.candidates, compareMeans)
		}
		s.proposeCandidate(s.mutateIndices(s.model.candidates[s.random.IntN(min(parentCount, len(s.model.candidates)))].indices))
	}
}

func compareMeans(a, b *candidate) int { return cmp.Compare(a.mean, b.mean) }

func (s *Search) sampleIndices() []int {
	indices := make([]int, len(s.space.AxisSizes))
	for axis, size := range s.space.AxisSizes {
		indices[axis] = s.random.IntN(size)
	}
	return indices
}

// mutateIndices redraws a geometrically distributed number of axes.
func (s *Search) mutateIndices(parent []int) []int {
	indices := slices.Clone(parent)
	for proceed := len(indices) > 0; proceed; proceed = s.random.IntN(2) == 0 {
		axis := s.random.IntN(len(indices))
		indices[axis] = s.random.IntN(s.space.AxisSizes[axis])
	}
	return indices
}

// extendPool proposes mutations of parents, and one random setting.
func (s *Search) extendPool(parents ...*candidate) {
	for i := range mutationCount {
		s.proposeCandidate(s.mutateIndices(parents[i%len(parents)].indices))
	}
	s.proposeCandidate(s.sampleIndices())
}

// trimPool drops the least promising candidates without a run. They may be proposed again.
func (s *Search) trimPool() {
	untried := slices.DeleteFunc(slices.Clone(s.model.candidates), func(c *candidate) bool { return len(c.runs) > 0 || c == s.leader })
	if len(untried) <= poolSize+poolSize/4 {
		return
	}
	improvements := map[*candidate]float64{}
	for _, c := range untried {
		improvements[c] = s.model.computeImprovement(c, s.leader, -minGain)
	}
	slices.SortStableFunc(untried, func(a, b *candidate) int { return cmp.Compare(improvements[b], improvements[a]) })
	for _, c := range untried[poolSize:] {
		delete(s.knownKeys, c.Key)
	}
	s.model.candidates = slices.DeleteFunc(s.model.candidates, func(c *candidate) bool { return !s.knownKeys[c.Key] })
}

// compactModel rebuilds a full model from the runs of the best candidates. The other candidates
// with runs stay in knownKeys, so they are never proposed again.
func (s *Search) compactModel() {
	if len(s.model.observations) < maxObservationCount {
		return
	}
	var kept []*candidate
	isKept, keptRunCount := map[*candidate]bool{}, 0
	for _, c := range slices.SortedStableFunc(slices.Values(s.model.candidates), compareMeans) {
		if len(c.runs) == 0 || c == s.getIncumbent() || keptRunCount < maxObservationCount/2 {
			kept, isKept[c], keptRunCount = append(kept, c), true, keptRunCount+len(c.runs)
		}
	}
	s.model.rebuildPosterior(slices.DeleteFunc(s.model.observations, func(o *observation) bool { return !isKept[o.candidate] }), kept)
}
