package search

import (
	"math"
	"slices"
)

const (
	minGain = 0.02 // in log cost; a smaller improvement is worth no run
	// stopImprovement is the expected improvement below which no challenger is worth a run.
	stopImprovement = 0.0005

	// The leader's runs and the instances in use grow with the square root of the run count, by these factors.
	leaderRunFactor, instanceFactor = 1.4, 1.3
	minFinalRunCount                = 20  // of the leader, before the search may stop
	maxInstanceCount                = 100 // that are ever used

	// A run's limit is a multiple of the leader's predicted cost on the instance.
	challengerLimitRatio, leaderLimitRatio = 1.7, 4.0

	// A setting becomes the incumbent if its mean is lower by incumbentMargin, after both are raised
	// by incumbentCaution standard errors.
	incumbentMargin, incumbentCaution = 0.015, 0.5
)

func (s *Search) updateLeader() {
	s.leader = nil
	for _, c := range s.model.candidates {
		if (len(c.runs) > 0 || s.runCount == 0) && (s.leader == nil || c.mean < s.leader.mean) {
			s.leader = c
		}
	}
}

// updateIncumbent considers only the settings that converged on some instance.
func (s *Search) updateIncumbent() {
	incumbent := s.getIncumbent()
	best, lowest := incumbent, math.Inf(1)
	for _, c := range s.model.candidates {
		if !c.hasConverged {
			continue
		}
		bound := c.mean + incumbentCaution*s.model.interactionDeviation*math.Sqrt(1/float64(len(c.runs))-1/float64(s.space.InstanceCount))
		if c == incumbent {
			bound -= incumbentMargin
		}
		if bound < lowest {
			best, lowest = c, bound
		}
	}
	if best != incumbent {
		s.successions = append(s.successions, succession{best, s.evaluationCount, s.runCount})
	}
}

// selectRun returns a nil candidate if no run is worth its cost.
func (s *Search) selectRun() (c *candidate, instance int) {
	leader, maxRunCount := s.leader, min(maxInstanceCount, s.space.InstanceCount)
	for _, c := range []*candidate{leader, s.getIncumbent()} {
		for _, instance := range s.instances {
			if c != nil && c.runs[instance] != nil && s.canRepeat(c.runs[instance]) {
				return c, instance // a capped run of the best setting may hide a failure
			}
		}
	}
	var challenger *candidate
	highest := stopImprovement
	for _, c := range s.model.candidates {
		if c != leader && min(len(c.runs), len(leader.runs)) < maxRunCount {
			if improvement := s.model.computeImprovement(c, leader, -minGain); improvement > highest {
				challenger, highest = c, improvement
			}
		}
	}
	requiredRunCount := minFinalRunCount
	if challenger != nil {
		requiredRunCount = len(challenger.runs) + 1
		if len(s.model.lowestCosts) > 0 {
			requiredRunCount = max(requiredRunCount, int(math.Ceil(leaderRunFactor*math.Sqrt(float64(s.runCount)))))
		}
	}
	if c = challenger; len(leader.runs) < min(requiredRunCount, maxRunCount) {
		c = leader
	}
	if c == nil {
		return nil, 0
	}
	return c, s.selectInstance(c)
}

// canRepeat reports whether a run is capped, and the budget allows for it with a higher limit.
// Without that condition, one run that never converges could use the whole budget.
func (s *Search) canRepeat(o *observation) bool {
	const maxBudgetFraction = 0.25 // of the remaining budget
	return o.Capped && !o.isPending &&
		(s.options.Budget == 0 || leaderLimitRatio*float64(o.Evaluations) <= maxBudgetFraction*float64(s.options.Budget-s.evaluationCount))
}

// selectInstance prefers the instance with the fewest runs of settings similar to c, and avoids
// those that no run solved. The leader also introduces new instances.
func (s *Search) selectInstance(c *candidate) int {
	const unsolvedFactor = 2
	redundancies, variance := map[int]float64{}, s.model.interactionDeviation*s.model.interactionDeviation
	for _, o := range s.model.observations {
		_, covariance := s.model.computeCovariances(c, o.candidate)
		redundancies[o.instance] += covariance * covariance / (variance * variance)
	}
	selected, lowest := -1, math.Inf(1)
	for _, instance := range s.instances {
		penalty := 1 + redundancies[instance]
		if _, isSolved := s.model.lowestCosts[instance]; !isSolved {
			penalty *= unsolvedFactor
		}
		if c.runs[instance] == nil && penalty < lowest {
			selected, lowest = instance, penalty
		}
	}
	isDue := c == s.leader && float64(len(s.instances)) < 1+instanceFactor*math.Sqrt(float64(s.runCount))
	if selected >= 0 && (!isDue || len(s.instances) >= min(maxInstanceCount, s.space.InstanceCount)) {
		return selected
	}
	count := s.space.InstanceCount
	if len(s.instances) < s.space.PriorityCount {
		count = s.space.PriorityCount
	}
	for {
		if selected = s.random.IntN(count); !slices.Contains(s.instances, selected) {
			s.instances = append(s.instances, selected)
			return selected
		}
	}
}

// computeLimit returns 0, for no limit, until some run has converged.
func (s *Search) computeLimit(c *candidate, instance int) int {
	if len(s.model.lowestCosts) == 0 {
		return 0
	}
	ratio := challengerLimitRatio
	if _, isSolved := s.model.lowestCosts[instance]; !isSolved || c == s.leader {
		ratio = leaderLimitRatio
	}
	limit := ratio * math.Exp(s.model.predictLogCost(s.leader, instance))
	if earlier := c.runs[instance]; earlier != nil {
		limit = max(limit, leaderLimitRatio*float64(earlier.Evaluations))
	}
	return int(math.Ceil(min(limit, 1e15)))
}
