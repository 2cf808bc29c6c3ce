package problems

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/problems/program"
	"github.com/stepsweep/stepsweep/problems/wire"
	"github.com/stepsweep/stepsweep/python"
)

func init() {
	registerKind(Kind{Key: "command", Options: []string{"dim", "depends"}, Build: buildCommand})
}

func buildCommand(l *Loader, spec Spec) (*Problem, error) {
	switch {
	case len(spec.Command) == 0 || spec.Command[0] == "":
		return nil, errors.New(`command names no program; write it like ["python3", "objective.py"]`)
	case spec.Dim == 0:
		return nil, errors.New("a command needs its number of variables; add dim to the problem, or list initial_points")
	case spec.Dim < 0 || spec.Dim > wire.MaxDim:
		return nil, fmt.Errorf("dim is %d, and for a command must be from 1 to %d", spec.Dim, wire.MaxDim)
	}
	loaded, err := l.loadProgram(spec.Command, spec.Depends)
	if err != nil {
		return nil, err
	}
	command := loaded.newCommand()
	return &Problem{
		Name:       command.GetName(),
		Identity:   fmt.Sprintf("command %d %s", spec.Dim, loaded.fingerprint),
		Revision:   loaded.revision,
		HashInputs: loaded.hashInputs,
		Dim:        spec.Dim,
		Start:      make([]float64, spec.Dim),
		Expensive:  true,
		External:   true,
		Open:       func() (*Objective, error) { return openCommand(command), nil },
	}, nil
}

// A loadedProgram is a user's command line, with the hashes of its code.
type loadedProgram struct {
	args                  []string
	directory             string
	fingerprint, revision string
	hashInputs            func() string
}

// loadProgram hashes the code of a program, once for all problems of the grid. args must not be empty.
func (l *Loader) loadProgram(args, depends []string) (*loadedProgram, error) {
	args, err := redact.RestoreArguments(args, l.Directory)
	if err != nil {
		return nil, err
	}
	return l.loadOnce(fmt.Sprintf("program %q %q", args, depends), func() (*loadedProgram, error) {
		directory, err := filepath.Abs(l.Directory)
		if err != nil {
			return nil, err
		}
		command := &program.Command{Args: args, Dir: directory}
		fingerprint, err := command.ComputeFingerprint(depends)
		return &loadedProgram{args, directory, fingerprint, command.ComputeRevision(), command.WatchInputs()}, err
	})
}

// newCommand returns a command with additional environment variables, which can import the Python
// package stepsweep without installing it.
func (p *loadedProgram) newCommand(environment ...string) *program.Command {
	if pathVariable, err := python.GetPathVariable(); err == nil { // most programs do not need the package
		environment = append(environment, pathVariable)
	}
	return &program.Command{Args: p.args, Dir: p.directory, Env: environment}
}

func openCommand(command *program.Command) *Objective {
	client := &program.Client{Command: command}
	runContext := context.Background()
	evaluate := func(g, x []float64) float64 {
		f, err := client.Evaluate(runContext, g, x)
		if err != nil {
			panic(err)
		}
		return f
	}
	return &Objective{
		Value:    func(x []float64) float64 { return evaluate(nil, x) },
		Gradient: func(g, x []float64) { evaluate(g, x) },
		BeginRun: func(ctx context.Context) { runContext = ctx },
		Close:    client.Close,
	}
}
