package experiment

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/store"
)

// On a machine that did not execute the stored runs, such as a login node:
const (
	remoteTolerance = 1e-6        // the relative difference that another processor's rounding may cause
	remoteTimeout   = time.Minute // the program may wait for hardware that is missing
)

// invalidateStaleProblems prevents the reuse of runs of the user's code, unless the evidence is that
// a new database would get the same.
func (s *sweepState) invalidateStaleProblems(ctx context.Context, db *store.Reader) error {
	for _, problem := range s.plan.Problems {
		if !problem.External {
			continue
		}
		reason, err := s.findChange(ctx, db, problem)
		if err = cmp.Or(ctx.Err(), err); err == nil && reason != "" {
			s.storeNotef("%s %s, so all its runs are recomputed; the old ones stay in their own sweeps", problem.Row.Name, reason)
			delete(s.hasSharedRuns, problem)
			err = s.writer.InvalidateProblem(ctx, problem.Row.Key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findChange returns why the stored runs of a problem cannot be reused, or "".
func (s *sweepState) findChange(ctx context.Context, db *store.Reader, problem *grid.Problem) (reason string, err error) {
	stored, err := db.ReadProblem(ctx, problem.Row.Key)
	if err != nil || stored == nil {
		return "", err
	}
	if stored.Revision == "" && problem.Revision != "" { // only tracking has seen it, which runs no checks
		stored = problem.Row
	}
	revision, isUnshared := strings.CutSuffix(stored.Revision, unsharedSuffix)
	s.hasSharedRuns[problem] = !isUnshared && stored != problem.Row
	switch {
	case problem.Revision == problems.UnknownRevision:
		return "is not installed on this machine", nil
	case !strings.HasPrefix(revision, problem.Revision):
		return "has another executable or other libraries than its stored runs had", nil
	case !s.isRemote && stored.Differenced != problem.Row.Differenced:
		return "has gained or lost its gradient", nil
	}
	if !s.nondeterministic[problem] {
		if reason, err = s.compareReplays(ctx, db, problem); reason != "" || err != nil {
			return reason, err
		}
	}
	if s.hasTaintedStoredRuns(problem) {
		return "was taken to be deterministic when its stored runs were executed", nil
	}
	if !s.isRemote && !s.nondeterministic[problem] && stored.Precision != problem.Row.Precision {
		return "has another precision than its stored runs had", nil
	}
	reason, err = s.compareEndPoints(ctx, db, problem)
	// This comes last, since a login node runs no checks, and HashInputs needs the program to have run.
	if reason == "" && problem.HashInputs != nil && revision != problem.Revision+problem.HashInputs() {
		reason = "has other data files than its stored runs had"
	}
	if reason == "" && isUnshared { // rare noise may escape the checks
		s.markNondeterministic(problem)
	}
	return reason, err
}

// compareEndPoints evaluates a problem at the first and last points of stored runs. A nondeterministic
// one may differ at under half of them. A failed evaluation proves no change, but one must succeed.
func (s *sweepState) compareEndPoints(ctx context.Context, db *store.Reader, problem *grid.Problem) (reason string, err error) {
	const maxFailureCount = 5
	const scalingTolerance = 1e-15 // f_scale divides and multiplies f, which rounds twice
	startCount, tolerance, timeout := 1000, scalingTolerance, problem.GetTimeout()
	if s.isRemote {
		startCount, tolerance, timeout = 3, remoteTolerance, remoteTimeout
	} else if s.nondeterministic[problem] {
		startCount = 8
	}
	evaluations, err := db.ReadStoredEvaluations(ctx, problem.Row.Key, startCount)
	if err != nil {
		return "", err
	}
	objective, err := problem.Open()
	if err != nil {
		return "", err
	}
	if objective.Close != nil {
		defer objective.Close()
	}
	failureCount, mismatchCount, successCount := 0, 0, 0
	for _, stored := range evaluations {
		if s.isRemote && stored.Final { // at a minimum, f may be all rounding error
			continue
		}
		isEqual, err := s.compareValue(ctx, objective, stored, tolerance, timeout)
		if err != nil {
			if failureCount++; failureCount == maxFailureCount {
				break
			}
		} else if successCount++; !isEqual {
			if mismatchCount++; !s.nondeterministic[problem] || 2*mismatchCount >= len(evaluations) {
				return "no longer gives the f_start or f_final of its stored runs", nil
			}
		}
	}
	if failureCount > 0 && successCount == 0 {
		return "fails at the points of its stored runs", nil
	}
	return "", nil
}

// compareValue samples the objective until the stored value is within ten times the spread of the samples.
func (s *sweepState) compareValue(ctx context.Context, objective *problems.Objective, stored store.StoredEvaluation, tolerance float64, timeout time.Duration) (bool, error) {
	const maxSampleCount = 8
	low, high := math.Inf(1), math.Inf(-1)
	for range maxSampleCount {
		s.summary.Checks++
		f, err := evaluateObjective(ctx, objective, stored.Point, timeout)
		if err != nil {
			return false, err
		}
		low, high = min(low, f), max(high, f)
		if margin := 10 * (high - low); isClose(stored.F, f, tolerance) || low-margin <= stored.F && stored.F <= high+margin {
			return true, nil
		}
	}
	return false, nil
}

// isClose compares with a relative tolerance, and takes all NaNs as equal.
func isClose(a, b, tolerance float64) bool {
	return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a/b-1) <= tolerance
}

func evaluateObjective(ctx context.Context, objective *problems.Objective, x []float64, timeout time.Duration) (f float64, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = fmt.Errorf("objective panicked at x = %v: %v", x, recovered)
		}
	}()
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if objective.BeginRun != nil {
		objective.BeginRun(ctx)
	}
	return objective.Value(x), nil
}
