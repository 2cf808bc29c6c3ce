// Package verification executes the candidate remedies of findings on samples of their runs, in
// memory, and keeps the best. Its budget counts work, not time, so its results are deterministic.
package verification

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// Work is measured in estimated nanoseconds of one processor.
const (
	totalBudget = 7e8
	// findingFraction is the part of the remaining budget that one finding may use.
	findingFraction = 1.0 / 3
	// derivationWork is the cost of loading a run and applying overrides to it.
	derivationWork = 1.5e5
	// These allow 20,000 evaluations of a program, however slow it is, or 80,000 by an external solver.
	programEvaluationWork        = 4e4
	externalSolverEvaluationWork = 1e4
)

// A verifier executes candidates for the findings of one database.
type verifier struct {
	loader   *experiment.JobLoader
	executor *executor.Executor
}

// VerifyRemedies replaces the Remedy of each finding that has candidates. The result for a finding
// depends only on it and the findings before it. Programs are started only if runPrograms is true.
func VerifyRemedies(ctx context.Context, db *store.Reader, findings []diagnosis.Finding, runPrograms bool) error {
	var options executor.Options
	if runPrograms {
		options.Workers = 1 // concurrent copies of a program may interfere
	}
	v := verifier{experiment.NewJobLoader(db, runPrograms), executor.New(options)}
	defer v.loader.Close()
	defer v.executor.Close()
	budget := totalBudget
	for i := range findings {
		f := &findings[i]
		if len(f.Candidates) == 0 {
			continue
		}
		usedWork, err := v.verifyFinding(ctx, f, budget*findingFraction)
		switch budget -= usedWork; {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, experiment.ErrProgram):
			f.Remedy.Status = diagnosis.NeedsPrograms
		case err != nil: // a diagnosis is still useful if its runs cannot be executed
			f.Remedy.Obstacle = err.Error()
		}
	}
	return nil
}

// verifyFinding races the primary candidates, and then the fallbacks unless one of those improves
// the runs. A fallback displaces a primary that only lowers f if it makes runs converge.
func (v verifier) verifyFinding(ctx context.Context, f *diagnosis.Finding, budget float64) (usedWork float64, err error) {
	var primaries, fallbacks []*contender
	for _, candidate := range f.Candidates {
		if candidate.IsFallback {
			fallbacks = append(fallbacks, &contender{remedy: candidate})
		} else {
			primaries = append(primaries, &contender{remedy: candidate})
		}
	}
	f.Sample = slices.Clone(f.Sample)
	var best *contender
	for i, contenders := range [][]*contender{primaries, fallbacks} {
		available := budget - usedWork
		if i == 0 && len(fallbacks) > 0 {
			available *= 2.0 / 3
		}
		work, err := v.raceContenders(ctx, f, contenders, available)
		if usedWork += work; err != nil {
			return usedWork, err
		}
		if winner := selectWinner(contenders); winner != nil && (best == nil || winner.getConvergedGain() > 0) {
			best = winner
		}
		if best != nil && best.getBenefit() == improves {
			break
		}
	}
	switch all := slices.Concat(primaries, fallbacks); {
	case best != nil:
		f.Remedy = best.remedy
		f.Remedy.Status, f.Remedy.Effect = diagnosis.Verified, best.getEffect()
	case slices.ContainsFunc(all, func(c *contender) bool { return c.RunCount > 0 }):
		f.Remedy = diagnosis.Remedy{Advice: f.FallbackAdvice, Status: diagnosis.Ineffective}
		if slices.ContainsFunc(all, func(c *contender) bool { return c.RunCount == 0 && c.err == nil }) {
			f.Remedy.Status = diagnosis.OverBudget
		}
	case all[0].err != nil:
		return usedWork, all[0].err
	default:
		f.Remedy.Status = diagnosis.OverBudget
	}
	return usedWork, nil
}

// estimateEvaluationWork includes the solver's own work, assuming two evaluations for each step.
func estimateEvaluationWork(job *executor.Job) float64 {
	if job.Problem.External {
		return programEvaluationWork
	}
	n := float64(job.Problem.Dim)
	objective := cmp.Or(float64(job.Problem.OperationCount)/5, 2*n+float64(job.Problem.ResidualCount)*(50+2*n)) // a residual may call exp or pow
	solver := 5 * n
	switch job.Setting.GetWord(record.ParameterMethod) {
	case "lbfgs":
		solver = 20 * n
	case "bfgs":
		solver = n * n
	case "newton", "gauss-newton":
		solver = n*n*n/12 + n*objective/4
	}
	if job.Setting.Solver != "builtin" {
		solver += externalSolverEvaluationWork
	}
	return 100 + objective + solver
}
