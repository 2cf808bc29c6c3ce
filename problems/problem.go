// Package problems holds the objectives that a sweep minimises: built-in test functions,
// formulas, models of users' data, and users' own programs.
package problems

import (
	"context"

	"github.com/stepsweep/stepsweep/problems/program"
)

// UnknownRevision is the Revision of a program that is not installed on this machine.
const UnknownRevision = program.UnknownRevision

// A Problem describes an objective. It is immutable, and all workers share it.
type Problem struct {
	Name string
	// Identity changes whenever the objective's values could: it covers the definition and the
	// content of the data, and excludes the paths and names of data files.
	Identity string
	// Revision identifies the code of an External problem that differs between machines, such as
	// an executable on PATH. Stored runs may be reused only under the same Revision.
	Revision string
	// HashInputs, if not nil, returns a suffix of Revision that covers the data files that a program
	// names. Call it after the program has run, since it omits the files that the program wrote.
	HashInputs func() string
	Dim        int
	Start      []float64 // the standard start
	Minimum    *float64  // the known global minimum, if any
	Notes      []string  // shown to the user before a sweep

	// Variables names the coordinates. It is nil where they have no names.
	Variables func() []string
	// Condition is the condition number of a built-in that takes one, and otherwise 0.
	Condition float64

	// ResidualCount is m when f = r₁² + … + r_m² and the Objective gives r and its Jacobian.
	ResidualCount int
	// IsRootFinding marks a system of equations, solved when ‖r‖ rather than ‖g‖ is small.
	IsRootFinding bool
	// OperationCount approximates the arithmetic operations of one value and gradient; 0 means about 10*Dim.
	OperationCount int64
	// Expensive marks an objective for which a cache lookup is cheaper than an evaluation.
	Expensive bool
	// External marks users' own code, which Identity may not cover completely and whose gradient may be wrong.
	External bool

	// Lower and Upper are the bounds that a script passes to its solver, or nil.
	Lower, Upper []float64
	// ScriptSolver and ScriptOptions describe a script's own call, in its solver's terms. They are
	// empty for other problems.
	ScriptSolver  string
	ScriptOptions map[string]any

	// Open returns an Objective for one goroutine, which may use it for many runs.
	Open func() (*Objective, error)
}

// An Objective evaluates a Problem. Only Value is required; the solver approximates a nil derivative
// by finite differences. Matrices are dense and row-major. No function retains or modifies its inputs,
// and no result depends on earlier runs.
//
// A value outside the domain is NaN or an infinity. An objective that fails, such as a program that
// crashed, panics with an error: that ends one run, and the Objective stays usable.
type Objective struct {
	Value          func(x []float64) float64
	Gradient       func(g, x []float64)
	Hessian        func(h, x []float64) // n×n, both triangles
	HessianProduct func(dst, x, v []float64)
	Residuals      func(r, x []float64)
	Jacobian       func(j, x []float64) // m×n

	// BeginLine starts a search from x along d; both stay unchanged until it ends. Its trials then
	// call ValueOnLine instead of Value, with point = x + αd. Models that are linear in x set the pair
	// to make a trial cheap.
	BeginLine   func(x, d []float64)
	ValueOnLine func(alpha float64, point []float64) float64

	// BeginRun is called before each run. An evaluation that can block panics with ctx.Err() once ctx ends.
	BeginRun func(ctx context.Context)
	// BeforeWait, if set, is called before an evaluation blocks on the same evaluation of another run.
	BeforeWait func()
	// Close releases whatever Open started.
	Close func()
}
