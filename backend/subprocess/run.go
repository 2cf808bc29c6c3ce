package subprocess

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"time"

	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/backend/protocol"
	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/problems/wire"
	"github.com/stepsweep/stepsweep/record"
)

// stopTimeout is how long a solver may take to acknowledge a stop event before it is killed.
const stopTimeout = time.Second

// A remoteRun is one run in a worker.
type remoteRun struct {
	spec      record.RunSpec
	problem   *problems.Problem
	objective *problems.Objective
	worker    *worker
	events    *protocol.Run

	firstPoint                    []float64 // the first x at which f was requested
	evaluationCount, hessianCount int
}

// RunSolver implements backend.Solver.
func (s *Solver) RunSolver(ctx context.Context, spec record.RunSpec, problem *problems.Problem, objective *problems.Objective, sink record.StepSink) record.Result {
	r := &remoteRun{spec: spec, problem: problem, objective: objective, events: protocol.NewRun(spec.Setting, spec.Start.Point)}
	r.events.Bounded = problem.Lower != nil
	end, err := s.executeRun(ctx, r)
	if err != nil {
		end = &protocol.Event{Outcome: protocol.Text(record.Error), Message: protocol.Text(err.Error())}
	}
	if errors.Is(err, errMaxEvals) {
		end = &protocol.Event{Outcome: protocol.Text(record.MaxEvals)}
	} else if errors.Is(err, context.DeadlineExceeded) {
		end.Outcome = protocol.Text(record.Timeout)
	}
	end.HEvals.Value = float64(r.hessianCount)
	summary := r.events.Finish(end, sink)
	result := summary.Result
	result.Message = redact.MaskText(result.Message, s.command.Args...)
	if err == nil && result.Outcome != record.Error {
		r.completeResult(ctx, &result, summary.IsEndUnevaluated)
	}
	return result
}

// executeRun returns the solver's end event. It leaves the worker idle, or ends it.
func (s *Solver) executeRun(ctx context.Context, r *remoteRun) (end *protocol.Event, err error) {
	start, err := r.formatStart()
	if err != nil {
		return nil, err
	}
	if !s.isCommand { // the import of a package does not count towards the timeout
		if r.worker, err = s.acquireWorker(ctx); err != nil {
			return nil, err
		}
	}
	if seconds := r.spec.Setting.GetNumber(record.ParameterTimeout); seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds*float64(time.Second)))
		defer cancel()
	}
	var event *protocol.Event
	err = s.awaitFirstReply(ctx, func(limited context.Context) (err error) {
		if r.worker == nil {
			if r.worker, err = s.acquireWorker(ctx); err != nil {
				r.worker = nil
				return err
			}
		}
		if event, err = r.worker.exchange(limited, wire.Evaluation{}, start); err != nil {
			err, r.worker = r.worker.process.Abort(err), nil
		}
		return err
	})
	if err == nil {
		end, err = r.serveEvents(ctx, event)
	}
	_, isObjectiveError := errors.AsType[objectiveError](err)
	switch isStopped := isObjectiveError || errors.Is(err, errMaxEvals); {
	case r.worker == nil:
	case err == nil, isStopped && r.stopSolver():
		s.releaseWorker(r.worker)
	case isStopped:
		_ = r.worker.process.Abort(err) // the cause lies outside the solver, so its stderr is irrelevant
	default:
		err = r.worker.process.Abort(err)
	}
	return end, err
}

// formatStart returns the members of the start event.
func (r *remoteRun) formatStart() (string, error) {
	setting, traits := r.spec.Setting, external.GetTraits(r.spec.Setting)
	options, method := protocol.GetOptions(setting), setting.GetWord(record.ParameterMethod)
	hasMatrix := r.objective.Hessian != nil && r.problem.Dim*r.problem.Dim <= wire.MaxDim
	if setting.Solver == external.SciPy && options["method"] != nil {
		if traits.NeedsGradient {
			options["jac"] = true
		} else if options["jac"] == true && r.objective.Gradient == nil {
			options["jac"] = "3-point"
		}
	}
	encoded, err := json.Marshal(options, json.Deterministic(true))
	members := fmt.Sprintf(`"event": "start", "x0": %s, "options": %s`, formatVector(r.spec.Start.Point), encoded)
	switch {
	case !traits.UsesHessian:
	case r.objective.HessianProduct != nil && !traits.NeedsMatrix:
		members += `, "hessian": "product"`
	case hasMatrix:
		members += `, "hessian": "matrix"`
	case traits.NeedsHessian && options["hess"] == nil:
		return "", fmt.Errorf("method %q needs a Hessian, which the problem does not have", method)
	}
	if r.problem.Lower != nil {
		members += fmt.Sprintf(`, "lower": %s, "upper": %s`, formatVector(r.problem.Lower), formatVector(r.problem.Upper))
	}
	return members, err
}

// formatVector returns x as it appears in a message.
func formatVector(x []float64) []byte {
	message := wire.AppendMessage(nil, wire.Evaluation{X: x}, false, "")
	return message[len(`{"x": `) : len(message)-len("}\n")]
}

// serveEvents handles event and those after it, and returns the end event.
func (r *remoteRun) serveEvents(ctx context.Context, event *protocol.Event) (*protocol.Event, error) {
	err := callObjective(ctx, func() {
		if r.objective.BeginRun != nil {
			r.objective.BeginRun(ctx)
		}
	})
	for err == nil {
		switch event.Kind {
		case protocol.EventEnd:
			return event, wrapEventError(event, r.events.CheckEnd(event))
		case protocol.EventStep:
			if err = wrapEventError(event, r.events.AddStep(event)); err == nil {
				event, err = r.worker.receiveEvent(ctx)
			}
		case "":
			var reply wire.Evaluation
			if reply, err = r.evaluateRequest(ctx, event); err == nil {
				event, err = r.worker.exchange(ctx, reply, "")
			}
		default:
			err = wrapEventError(event, errors.New(`"event" must be "step" or "end"`))
		}
	}
	return nil, err
}

func wrapEventError(event *protocol.Event, err error) error {
	if err != nil {
		return fmt.Errorf("invalid %.40q message: %w", cmp.Or(string(event.Kind), "request"), err)
	}
	return nil
}

// stopSolver asks a solver that waits for a reply to end its run, and reports whether it did.
func (r *remoteRun) stopSolver() bool {
	if !r.worker.acceptsStop {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	event, err := r.worker.exchange(ctx, wire.Evaluation{}, `"event": "stop"`)
	return err == nil && event.Kind == protocol.EventEnd
}
