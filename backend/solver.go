// Package backend defines the interface through which every solver is executed.
package backend

import (
	"context"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// A Solver minimizes objectives. It is safe for concurrent use.
type Solver interface {
	// GetName returns the value of the solver column.
	GetName() string
	// GetVersion returns the value of the solver_version column, which is part of a run's identity.
	GetVersion(ctx context.Context) (string, error)
	// ListParameters returns the parameters that the solver accepts, in dependency order.
	ListParameters() []record.Parameter
	// FindConflict returns why a setting is excluded from its grid, or "" if it is valid.
	// Of the numbers, it may compare only c1 and c2.
	FindConflict(setting *record.Setting) string
	// CheckProblem returns an error if the setting cannot run on the problem, and otherwise the
	// approximate memory of one run.
	CheckProblem(setting *record.Setting, problem *problems.Problem) (byteCount int64, err error)
	// RunSolver executes spec and sends each completed step to sink, which may be nil. Every
	// failure, including a crash, is an outcome in the Result. If ctx ends, the Result is invalid.
	RunSolver(ctx context.Context, spec record.RunSpec, problem *problems.Problem, objective *problems.Objective, sink record.StepSink) record.Result
	// Close releases the processes that the solver started.
	Close()
}
