package series

import (
	"slices"

	"github.com/stepsweep/stepsweep/analysis/comparison"
	"github.com/stepsweep/stepsweep/analysis/ranking"
)

// ComputeBudgetProfiles returns, for A and for B, the fraction of paired runs solved within each
// number of evaluations.
func ComputeBudgetProfiles(c *comparison.Comparison) []ranking.Profile {
	profiles, costs := []ranking.Profile{{Label: "A"}, {Label: "B"}}, [2][]int64{}
	for a, b := range c.ListRunPairs {
		if a.Solved {
			costs[0] = append(costs[0], a.Cost)
		}
		if b.Solved {
			costs[1] = append(costs[1], b.Cost)
		}
	}
	for side, solved := range costs {
		slices.Sort(solved)
		for i, cost := range solved {
			if i+1 == len(solved) || solved[i+1] != cost {
				profiles[side].Points = append(profiles[side].Points, ranking.ProfilePoint{Budget: float64(cost), SolvedFraction: float64(i+1) / float64(c.PairCount)})
			}
		}
	}
	return profiles
}
