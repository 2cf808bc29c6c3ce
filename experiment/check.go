package experiment

import (
	"context"
	"time"

	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/problems/check"
	"github.com/stepsweep/stepsweep/store"
)

// checkProblems checks each objective that is the user's code, before any run relies on it.
func (s *sweepState) checkProblems(ctx context.Context) error {
	for _, problem := range s.plan.Problems {
		if !problem.External {
			continue
		}
		timer := time.AfterFunc(10*time.Second, func() {
			s.notef("still checking %s; if it hangs, Ctrl-C shows its last output", problem.Row.Name)
		})
		findings, err := s.checkProblem(ctx, problem)
		if timer.Stop(); err != nil && ctx.Err() != nil {
			s.notef("%v", err)
			return ctx.Err()
		} else if err != nil {
			return input.Errorf("%w", err)
		}
		s.applyFindings(problem, findings)
	}
	return nil
}

// checkProblem tries further starts while f is not finite, unless a check has timed out.
func (s *sweepState) checkProblem(ctx context.Context, problem *grid.Problem) (findings check.Findings, err error) {
	const maxStartCount = 3
	timeout := problem.GetTimeout()
	var point []float64
	for _, point = range problem.ListFirstPoints(maxStartCount) {
		startTime := time.Now()
		findings, err = check.CheckObjective(ctx, problem.Problem, point, timeout)
		s.summary.Checks += int64(findings.EvaluationCount)
		if err != nil || !findings.Inconclusive || timeout > 0 && time.Since(startTime) >= timeout {
			break
		}
	}
	if isProgram := problem.Row.Definition != nil; err == nil && isProgram && !findings.Inconclusive && s.getWorkerCount() > 1 {
		findings.EvaluationCount = 0
		check.CheckConcurrency(ctx, problem.Problem, point, timeout, &findings)
		s.summary.Checks += int64(findings.EvaluationCount)
		err = ctx.Err()
	}
	return findings, err
}

func (s *sweepState) applyFindings(problem *grid.Problem, findings check.Findings) {
	row := problem.Row
	if problem.HashInputs != nil {
		row.Revision = problem.Revision + problem.HashInputs()
	}
	if row.Differenced = findings.NoGradient; findings.NoGradient {
		s.storeNotef("%s gives no gradient, so finite differences are used", row.Name)
	}
	if row.Precision = findings.Precision; row.Precision.IsLimited() {
		s.storeNotef("the precision of f in %s is %s, which sets the differences and the convergence test", row.Name, row.Precision.Describe())
	}
	if findings.NotConcurrent {
		s.isSerial = true
		s.storeNotef("concurrent copies of %s give wrong values, as if they shared a file, so only one runs at a time", row.Name)
	}
	if findings.Nondeterministic {
		s.markNondeterministic(problem)
	}
	if findings.GradientFault != "" {
		s.notef("the gradient of %s looks wrong: %s", row.Name, findings.GradientFault)
		s.gradientFaults = append(s.gradientFaults, store.GradientFault{Problem: row, Finding: findings.GradientFault})
	}
}
