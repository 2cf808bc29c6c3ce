package ranking

import (
	"slices"

	"github.com/stepsweep/stepsweep/analysis/scoring"
)

// A Profile is a step function for one setting: the fraction of the instances that it solved
// within each budget. It is 0 before the first point.
type Profile struct {
	Label   string
	Setting []scoring.Parameter
	Points  []ProfilePoint // ascending in both fields
}

// A ProfilePoint is a budget at which a profile rises, with its value there.
type ProfilePoint struct{ Budget, SolvedFraction float64 }

// ComputePerformanceProfiles returns those of Dolan and Moré (2002) for the listed settings. The
// unit of a budget is the instance's lowest cost, of listed and unlisted settings.
func (r *Ranking) ComputePerformanceProfiles() []Profile {
	return r.computeProfiles(func(run *scoring.Run) int64 { return r.runs.instances[run.Instance].lowestCost })
}

// ComputeDataProfiles returns those of Moré and Wild (2009) for the listed settings. The unit of a
// budget is dim + 1 evaluations.
func (r *Ranking) ComputeDataProfiles() []Profile {
	return r.computeProfiles(func(run *scoring.Run) int64 { return r.runs.ProblemByStart[run.Start].Dim + 1 })
}

func (r *Ranking) computeProfiles(getUnit func(*scoring.Run) int64) (profiles []Profile) {
	budgetLists := make([][]float64, len(r.Best))
	r.visitRuns(len(r.Best), func(position int, run *scoring.Run) {
		if run.Solved {
			budgetLists[position] = append(budgetLists[position], float64(run.Cost)/float64(getUnit(run)))
		}
	})
	for position, budgets := range budgetLists {
		profile := Profile{Label: r.Best[position].FormatLabel(), Setting: r.Best[position].Setting}
		slices.Sort(budgets)
		for i, budget := range budgets {
			if i+1 == len(budgets) || budgets[i+1] != budget {
				profile.Points = append(profile.Points, ProfilePoint{budget, float64(i+1) / float64(r.Best[position].AttemptCount)})
			}
		}
		profiles = append(profiles, profile)
	}
	return profiles
}
