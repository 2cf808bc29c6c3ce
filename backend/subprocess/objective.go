package subprocess

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/backend/protocol"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/problems/wire"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver"
)

var errMaxEvals = errors.New("max_evals was reached")

// An objectiveError is a failure of the objective, after which the solver is still usable.
type objectiveError struct{ error }

// evaluateRequest computes and records the reply to a request.
func (r *remoteRun) evaluateRequest(ctx context.Context, request *protocol.Event) (reply wire.Evaluation, err error) {
	if request.X == nil {
		return reply, wrapEventError(request, errors.New(`it has no "x"`))
	} else if err := cmp.Or(r.events.CheckVector("x", request.X), r.events.CheckVector("g", request.G)); err != nil {
		return reply, wrapEventError(request, err)
	}
	if request.Hessian.Value {
		r.hessianCount++
		err = callObjective(ctx, func() { reply.G = r.computeHessian(request.X, request.G) })
		return reply, err
	}
	needsValue := !request.Value.IsSet || request.Value.Value || !request.Gradient.Value
	var probeCount int
	err = callObjective(ctx, func() {
		if needsValue {
			if r.countEvaluation(); r.firstPoint == nil {
				r.firstPoint = request.X
			}
			reply.F = wire.Number{Value: r.computeValue(request.X), IsSet: true}
		}
		if request.Gradient.Value {
			reply.G, probeCount = r.computeGradient(request.X, r.countEvaluation)
		}
	})
	if reply.F.IsSet || reply.G != nil {
		request.F, request.G = reply.F, reply.G
		err = cmp.Or(err, r.events.AddEvaluation(request, probeCount))
	}
	return reply, err
}

// callObjective converts a panic in evaluate, or the end of ctx, to an objectiveError.
func callObjective(ctx context.Context, evaluate func()) (err error) {
	defer func() {
		switch cause := recover(); {
		case cause == errMaxEvals:
			err = errMaxEvals
		case cause != nil && ctx.Err() != nil:
			err = objectiveError{timeoutError(fmt.Sprint(cause))}
		case cause != nil:
			err = objectiveError{fmt.Errorf("%v", cause)}
		}
	}()
	if ctx.Err() != nil {
		return objectiveError{timeoutError("")}
	}
	evaluate()
	return nil
}

func (e objectiveError) Unwrap() error { return e.error }

// A timeoutError is the message of an objective that did not finish in time.
type timeoutError string

func (e timeoutError) Error() string { return string(e) }
func (e timeoutError) Unwrap() error { return context.DeadlineExceeded }

func (r *remoteRun) countEvaluation() {
	if limit := r.spec.Setting.GetNumber(record.ParameterMaxEvals); limit > 0 && float64(r.evaluationCount) >= limit {
		panic(errMaxEvals)
	}
	r.evaluationCount++
}

func (r *remoteRun) computeValue(x []float64) float64 {
	if !numeric.IsFiniteVector(x) {
		return math.NaN()
	}
	return r.objective.Value(x)
}

// computeGradient calls count before each evaluation. probeCount is 0 for an exact gradient.
func (r *remoteRun) computeGradient(x []float64, count func()) (g []float64, probeCount int) {
	g = make([]float64, len(x))
	isDifferenced := r.objective.Gradient == nil || r.spec.Setting.GetWord(record.ParameterGradient) == external.GradientCentral
	switch {
	case !numeric.IsFiniteVector(x):
		count()
		floats.AddConst(math.NaN(), g)
	case isDifferenced:
		solver.ApproximateGradient(func(probe []float64) float64 {
			count()
			probeCount++
			return r.objective.Value(probe)
		}, g, x, r.spec.Start.Problem.Precision)
	default:
		count()
		r.objective.Gradient(g, x)
	}
	return g, probeCount
}

// computeHessian returns the product with vector, or the matrix if vector is nil.
func (r *remoteRun) computeHessian(x, vector []float64) (values []float64) {
	switch {
	case vector != nil && r.objective.HessianProduct != nil:
		values = make([]float64, len(x))
		r.objective.HessianProduct(values, x, vector)
	case vector == nil && r.objective.Hessian != nil && len(x)*len(x) <= wire.MaxDim:
		values = make([]float64, len(x)*len(x))
		r.objective.Hessian(values, x)
	default:
		panic("the solver requested a Hessian that the problem does not have")
	}
	return values
}

// completeResult computes f at a start or an end that the solver did not evaluate exactly, as a check.
// A program's stored values are later compared bit for bit, so its final f is always computed.
func (r *remoteRun) completeResult(ctx context.Context, result *record.Result, isEndUnevaluated bool) {
	_ = callObjective(ctx, func() { // after a failure, the values stay as they are
		if r.objective.BeginRun != nil {
			r.objective.BeginRun(ctx)
		}
		if start := r.spec.Start.Point; !slices.Equal(r.firstPoint, start) {
			result.CheckEvals++
			if result.ExactFStart = r.computeValue(start); numeric.IsFinite(result.ExactFStart) {
				result.FStart = result.ExactFStart
			}
		}
		if isEndUnevaluated {
			result.GradNorm = math.NaN()
		}
		if isEndUnevaluated || r.problem.External || math.IsNaN(result.FFinal) {
			result.CheckEvals++
			result.FFinal = r.computeValue(result.X)
		}
		if result.Outcome == record.Converged && !numeric.IsFinite(result.FFinal) {
			result.Outcome, result.StopReason = record.Diverged, record.StopNonfiniteValue
		}
	})
}
