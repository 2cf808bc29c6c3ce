package stationary

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stepsweep/stepsweep/backend"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// freeEvalCount is by how many evaluations the checks may exceed the run before they are postponed.
const freeEvalCount = 100

// NewRun prepares the checks of the run of spec.
func NewRun(spec record.RunSpec, problem *problems.Problem, objective *problems.Objective) *Run {
	r := &Run{problem: problem, objective: objective, start: spec.Start.Point, timeout: spec.Setting.GetNumber(record.ParameterTimeout)}
	if spec.Start.Problem != nil {
		r.precision = spec.Start.Problem.Precision
	}
	return r
}

// VerifyCandidate is the scale-free convergence test. It reports whether a run should stop at x.
// If not, it also returns the decrease of f after which the test may pass.
func (r *Run) VerifyCandidate(x []float64, progress *record.Result) (stop bool, decrease float64) {
	if r.evalCount > freeEvalCount+progress.FEvals+progress.GEvals+progress.HEvals {
		return false, 0
	}
	r.verdict = r.checkPoint(x, progress.ExactFStart, depthAccuracy)
	r.verifiedX = append(r.verifiedX[:0], x...)
	v := &r.verdict
	// Close to a minimum, the remaining decrease is proportional to the square of the error.
	return v.accuracy == accuracyStrict || v.reason != "", v.decrease * (1 - 1/min(max(v.excess*v.excess, 2), 1e4))
}

// CheckResult checks the end point of a run, and corrects its outcome and adds the evidence.
// A problem with bounds is not checked, since its minimum need not be stationary.
// If isScaleFree, the run had no tolerance of its own, and so has converged if it is at a minimum.
func (r *Run) CheckResult(ctx context.Context, result *record.Result, isScaleFree bool) {
	const minSlowStepCount = 200
	isFailure := result.Outcome == record.Stalled || result.Outcome == record.SearchFailed
	hasEnded := result.Outcome == record.Converged || isFailure
	isSlow := result.Outcome == record.MaxSteps && (result.Steps >= minSlowStepCount || r.verifiedX != nil)
	defer func() { result.CheckEvals = r.evalCount }()
	if !hasEnded && !isSlow || len(result.X) != len(r.start) || ctx.Err() != nil || r.problem.Lower != nil || r.problem.Upper != nil {
		return
	}
	if !slices.Equal(result.X, r.verifiedX) {
		if r.timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Duration(r.timeout*float64(time.Second)))
			defer cancel()
		}
		if r.objective.BeginRun != nil {
			r.objective.BeginRun(ctx)
		}
		depth := depthScaling
		if isFailure || isSlow && isScaleFree {
			depth = depthAccuracy
		} else if hasEnded {
			depth = depthRefute
		}
		r.verdict = r.checkPoint(result.X, result.ExactFStart, depth)
	}
	v := &r.verdict
	isMinimum := v.accuracy != accuracyNone
	isRequestedStop := result.StopReason == record.StopXtol || result.StopReason == record.StopFtol
	switch {
	case isSlow && v.accuracy >= accuracyUncapped && isScaleFree:
		result.Outcome, result.StopReason = record.Converged, record.StopStationary
	case !hasEnded && (v.reason != record.StopPlateau || v.isLower): // further steps may leave it
	case v.reason != "":
		result.Outcome, result.StopReason, result.SuspectVariables = record.NotMinimum, v.reason, r.formatVariables(v.variables)
		result.Message = fmt.Sprintf("the end point is a %s of f in %s", v.reason, result.SuspectVariables)
	case !isFailure || isRequestedStop:
	case isMinimum && isScaleFree:
		result.Outcome, result.StopReason, result.Message = record.Converged, record.StopStationary, ""
	case isMinimum:
		result.StopReason = record.StopAtMinimum
	case r.precision.IsLimited() && (result.StopReason != record.StopContradiction || result.GEvals == 0) && result.StopReason != record.StopMaxIter:
		result.Outcome, result.StopReason = record.Stalled, record.StopPrecision
		result.Message = r.precision.DescribeStall()
	}
	if v.isFar && hasEnded {
		result.RemainingDecrease = v.decrease
	}
	if v.diagonal != nil && v.reason == "" && (result.Outcome != record.Converged && !isMinimum || v.isFar || result.Steps >= minSlowStepCount) {
		for i, curvature := range v.diagonal {
			v.diagonal[i] = math.Abs(curvature)
		}
		result.SetScaling(v.diagonal, r.listVariableNames())
	}
}

func (r *Run) listVariableNames() []string {
	if r.problem.Variables == nil {
		return nil
	}
	return r.problem.Variables()
}

// formatVariables names the first few variables.
func (r *Run) formatVariables(indices []int) string {
	const maxNameCount = 8
	allNames := r.listVariableNames()
	var names []string
	for _, i := range indices[:min(len(indices), maxNameCount)] {
		names = append(names, record.GetVariableName(allNames, i))
	}
	if len(indices) > maxNameCount {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}

// WrapSolver returns a solver that checks the end point of each run of inner, unless inner did.
func WrapSolver(inner backend.Solver) backend.Solver { return checkedSolver{inner} }

type checkedSolver struct{ backend.Solver }

// CheckProblem adds the memory of a check: its subspace, and about as many work vectors.
func (s checkedSolver) CheckProblem(setting *record.Setting, problem *problems.Problem) (int64, error) {
	byteCount, err := s.Solver.CheckProblem(setting, problem)
	return byteCount + 2*subspaceDimension*8*int64(problem.Dim), err
}

func (s checkedSolver) RunSolver(ctx context.Context, spec record.RunSpec, problem *problems.Problem, objective *problems.Objective, sink record.StepSink) record.Result {
	result := s.Solver.RunSolver(ctx, spec, problem, objective, sink)
	if result.CheckEvals == 0 {
		NewRun(spec, problem, objective).CheckResult(ctx, &result, false)
	}
	return result
}
