// Package registry constructs the solvers that a grid can name.
package registry

import (
	"fmt"
	"slices"

	"github.com/stepsweep/stepsweep/backend"
	"github.com/stepsweep/stepsweep/backend/builtin"
	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/backend/subprocess"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

// Names lists the solvers that need no command. The first is the default.
var Names = []string{builtin.Name, external.SciPy, external.Torch, external.Optax}

// A Definition specifies a solver. Its JSON form is record.Setting.SolverDefinition.
type Definition struct {
	Name      string   `json:"name"`
	Command   []string `json:"command,omitzero"`   // of a solver that is not in Names
	Python    string   `json:"python,omitzero"`    // the interpreter of scipy, torch and optax
	Directory string   `json:"directory,omitzero"` // the working directory of either
}

// IsProgram reports whether the solver starts a process. Exactly those solvers accept options.
func (d *Definition) IsProgram() bool { return d.Name != builtin.Name }

// NewSolver returns the solver of a definition.
// The searches extend the built-in solver.
func NewSolver(d Definition, searches []linesearch.Rule) (backend.Solver, error) {
	var solver backend.Solver
	switch {
	case !d.IsProgram():
		solver = builtin.NewSolver(searches...)
	case len(d.Command) == 0 && !slices.Contains(Names, d.Name):
		return nil, fmt.Errorf("solver %q has no command", d.Name)
	default:
		solver = subprocess.NewSolver(subprocess.Options{Name: d.Name, Python: d.Python, Command: d.Command, Directory: d.Directory})
	}
	return solver, nil
}
