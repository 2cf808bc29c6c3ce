package experiment

import (
	"cmp"
	"slices"

	"github.com/stepsweep/stepsweep/experiment/grid"
)

// unsharedSuffix ends the stored revision of a problem whose runs use no shared values, because it
// is nondeterministic.
const unsharedSuffix = " unshared"

// markNondeterministic disables sharing for the later executions of problem.
func (s *sweepState) markNondeterministic(problem *grid.Problem) {
	if !s.nondeterministic[problem] {
		s.nondeterministic[problem] = true
		problem.Row.Revision += unsharedSuffix
		s.storeNotef("%s returned different values at the same point, so its evaluations are not shared", problem.Row.Name)
	}
}

// hasTaintedStoredRuns reports whether earlier commands may have shared values of a problem that
// has since proved nondeterministic.
func (s *sweepState) hasTaintedStoredRuns(problem *grid.Problem) bool {
	return s.nondeterministic[problem] && s.hasSharedRuns[problem]
}

// isTainted reports whether runs of problem, new or stored, may have used shared values that are noisy.
func (e *execution) isTainted(problem *grid.Problem) bool {
	return problem.External && (e.executor.IsTainted(problem.Problem) || e.hasSharedRuns[problem] && e.executor.IsNondeterministic(problem.Problem))
}

// recordNondeterminism stores that the executor has found problem nondeterministic. If it is
// tainted, it deletes the new runs and returns their cells.
func (e *execution) recordNondeterminism(problem *grid.Problem) (discardedCells []int64, err error) {
	e.markNondeterministic(problem)
	e.summary.Sweep.Notes = e.maskEach(e.storedNotes)
	err = e.writer.BeginSweep(e.commitCtx, &e.summary.Sweep, nil, nil)
	if e.isTainted(problem) {
		var runIDs []int64
		for cell, runID := range e.externalCells[problem.Problem] {
			if runID != 0 {
				discardedCells, runIDs = append(discardedCells, cell), append(runIDs, runID)
			}
		}
		e.notef("the runs of %s that may have used shared values are discarded", problem.Row.Name)
		e.summary.Made -= int64(len(runIDs))
		slices.Sort(runIDs)
		err = cmp.Or(err, e.writer.DiscardRuns(e.commitCtx, &e.summary.Sweep, runIDs))
	}
	if err == nil && !e.hasSharedRuns[problem] {
		err = e.writer.UpdateProblemRevision(e.commitCtx, problem.Row)
	}
	return discardedCells, err
}
