package executor

import (
	"slices"

	"github.com/stepsweep/stepsweep/problems"
)

// A worker is the right to evaluate, with the objectives that it has open. One run holds it at a time.
type worker struct {
	capacity int
	open     []openObjective // the most recently used is last
}

type openObjective struct {
	problem   *problems.Problem
	objective *problems.Objective
}

// getObjective opens the objective of a job unless it is open, and closes the least recently used one.
func (w *worker) getObjective(job *Job) (*problems.Objective, error) {
	if i := slices.IndexFunc(w.open, func(o openObjective) bool { return o.problem == job.Problem }); i >= 0 {
		found := w.open[i]
		w.open = append(slices.Delete(w.open, i, i+1), found)
		return found.objective, nil
	}
	w.closeObjectives(w.capacity - 1)
	objective, err := job.Problem.Open()
	if err != nil {
		return nil, err
	}
	if job.Start.Problem.Differenced {
		objective.Gradient = nil
	}
	w.open = append(w.open, openObjective{job.Problem, objective})
	return objective, nil
}

// closeObjectives closes all but the keptCount most recently used objectives.
func (w *worker) closeObjectives(keptCount int) {
	for ; len(w.open) > keptCount; w.open = slices.Delete(w.open, 0, 1) {
		if objective := w.open[0].objective; objective.Close != nil {
			objective.Close()
		}
	}
}
