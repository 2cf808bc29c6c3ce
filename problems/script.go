package problems

import (
	"context"
	"errors"
	"fmt"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/problems/program"
	"github.com/stepsweep/stepsweep/problems/wire"
)

func init() {
	registerKind(Kind{Key: "script", Options: []string{"call", "depends"}, Build: buildScript})
}

// A scriptCall is a script's description of one of its solver calls.
type scriptCall struct {
	wire.Evaluation
	Solver      string         `json:"solver"` // empty if the script made too few calls
	Options     map[string]any `json:"options"`
	X0          wire.Vector    `json:"x0"`
	Lower       wire.Vector    `json:"lower"`
	Upper       wire.Vector    `json:"upper"`
	HasGradient bool           `json:"gradient"`
	Hessian     string         `json:"hessian"` // "matrix", "product" or empty
	Unsupported string         `json:"unsupported"`
	CallCount   int            `json:"call_count"`
}

// FormatScriptIdentity returns the Identity of a solver call of the script with the given fingerprint.
func FormatScriptIdentity(fingerprint string, call, dim int) string {
	return fmt.Sprintf("script %d %d %s", call, dim, fingerprint)
}

// buildScript runs the script up to its solver call, which is the only way to learn its start.
func buildScript(l *Loader, spec Spec) (*Problem, error) {
	switch {
	case len(spec.Script) == 0 || spec.Script[0] == "":
		return nil, errors.New(`script names no program; write it like ["python3", "fit.py"]`)
	case spec.Call < 0:
		return nil, fmt.Errorf("call is %d, but must be 1 or more", spec.Call)
	}
	loaded, err := l.loadProgram(spec.Script, spec.Depends)
	if err != nil {
		return nil, err
	}
	callIndex := max(1, spec.Call)
	newCommand := func(action string) *program.Command {
		return loaded.newCommand(fmt.Sprintf("STEPSWEEP_SCRIPT=%s:%d", action, callIndex))
	}
	command := newCommand("serve")
	call, err := l.loadOnce(fmt.Sprintf("script %q %d", spec.Script, callIndex), func() (*scriptCall, error) {
		return describeScriptCall(newCommand("describe"), callIndex)
	})
	if err != nil {
		return nil, err
	}
	return &Problem{
		Name:          command.GetName(),
		Identity:      FormatScriptIdentity(loaded.fingerprint, callIndex, len(call.X0)),
		Revision:      loaded.revision,
		HashInputs:    loaded.hashInputs,
		Dim:           len(call.X0),
		Start:         call.X0,
		Lower:         call.Lower,
		Upper:         call.Upper,
		ScriptSolver:  call.Solver,
		ScriptOptions: call.Options,
		Expensive:     true,
		External:      true,
		Open:          func() (*Objective, error) { return openScript(command, call), nil },
	}, nil
}

func describeScriptCall(command *program.Command, callIndex int) (*scriptCall, error) {
	process, err := program.StartProcess(command, 0)
	if err != nil {
		return nil, err
	}
	call := new(scriptCall)
	message, err := process.Receive(context.Background())
	if err != nil || message.Decode(call) != nil {
		return nil, process.Abort(errors.New("ended before it called a solver; it must be a Python program, run without -E, -I or -S"))
	}
	process.Close()
	switch {
	case call.Solver == "":
		return nil, fmt.Errorf("the script made %s of scipy.optimize or torch.optim.LBFGS in its main process, so it has no call %d",
			numeric.FormatCount(call.CallCount, "call"), callIndex)
	case call.Unsupported != "":
		return nil, fmt.Errorf("a sweep cannot repeat the script's call, because of its %s; `sweep track` can record it", call.Unsupported)
	case len(call.X0) == 0:
		return nil, errors.New("the script's call has an empty start")
	}
	return call, nil
}

func openScript(command *program.Command, call *scriptCall) *Objective {
	objective := openCommand(command)
	if !call.HasGradient {
		objective.Gradient = nil
	}
	if call.Hessian == "" {
		return objective
	}
	// Hessians have their own process, which starts only if a solver requests one.
	client := &hessianClient{command: command, ctx: context.Background()}
	if call.Hessian == "matrix" {
		objective.Hessian = func(h, x []float64) { client.evaluate(h, x, nil) }
	} else {
		objective.HessianProduct = client.evaluate
	}
	beginRun, closeObjective := objective.BeginRun, objective.Close
	objective.BeginRun = func(ctx context.Context) {
		client.ctx = ctx
		beginRun(ctx)
	}
	objective.Close = func() {
		if closeObjective(); client.process != nil {
			client.process.Close()
		}
	}
	return objective
}

// A hessianClient evaluates a script's Hessian.
type hessianClient struct {
	command *program.Command
	ctx     context.Context
	process *program.Process
}

// evaluate writes the product with vector to dst, or the matrix if vector is nil. It panics on failure.
func (c *hessianClient) evaluate(dst, x, vector []float64) {
	var err error
	if c.process == nil {
		if c.process, err = program.StartProcess(c.command, len(dst)); err != nil {
			panic(err)
		}
	}
	var message wire.Message
	var reply wire.Evaluation
	if err = c.process.Send(c.ctx, wire.AppendMessage(nil, wire.Evaluation{X: x, G: vector}, true, `"hessian": true`)); err == nil {
		message, err = c.process.Receive(c.ctx)
	}
	if err == nil && (message.Decode(&reply) != nil || len(reply.G) != len(dst)) {
		err = fmt.Errorf("its Hessian function returned %d values instead of %d", len(reply.G), len(dst))
	}
	if err != nil {
		err, c.process = c.process.Abort(err), nil
		panic(err)
	}
	copy(dst, reply.G)
}
