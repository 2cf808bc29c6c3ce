package grid

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/stepsweep/stepsweep/backend/registry"
	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// ErrProgram means that a stored run needs a program that the caller did not allow to start.
var ErrProgram = errors.New("it needs a program named in the database")

// A Rebuilder turns stored run specs into jobs. It builds each problem and solver once, and
// validates each stored value, since a database is untrusted input.
type Rebuilder struct {
	runPrograms bool
	trusted     *Plan               // its problems and solvers take the place of stored definitions
	catalogs    map[string]*catalog // by directory
	problems    map[string]*Problem // by stored key
}

// NewRebuilder returns a Rebuilder, which the caller must close. It uses the problems and solvers
// of trusted, which may be nil and which it then owns. It starts any other program only if
// runPrograms is true.
func NewRebuilder(trusted *Plan, runPrograms bool) *Rebuilder {
	if trusted == nil {
		trusted = &Plan{solvers: &solverPool{}}
	}
	return &Rebuilder{runPrograms, trusted, map[string]*catalog{}, map[string]*Problem{}}
}

// Close releases the processes that the solvers of the jobs started.
func (r *Rebuilder) Close() { r.trusted.Close() }

// rebuildProblem returns the current form of a stored problem, whose key differs if it has changed.
func (r *Rebuilder) rebuildProblem(row *record.Problem) (_ *Problem, err error) {
	if r.problems[row.Key] == nil {
		if r.problems[row.Key] = r.findTrustedProblem(row); r.problems[row.Key] == nil {
			r.problems[row.Key], err = r.buildStoredProblem(row)
		}
	}
	return r.problems[row.Key], err
}

func (r *Rebuilder) findTrustedProblem(row *record.Problem) (match *Problem) {
	for _, problem := range r.trusted.Problems {
		if problem.Row.Key == row.Key {
			return problem
		}
		if row.Definition != nil && problem.Row.Definition != nil && *row.Definition == *problem.Row.Definition {
			match = problem
		}
	}
	return match
}

func (r *Rebuilder) buildStoredProblem(row *record.Problem) (*Problem, error) {
	if row.Definition == nil {
		return nil, fmt.Errorf("%s has no stored definition, so only the program that recorded the run can repeat it", row.Name)
	}
	var spec problems.Spec
	if err := json.Unmarshal([]byte(*row.Definition), &spec); err != nil {
		return nil, fmt.Errorf("the definition of %s is corrupt: %w", row.Name, err)
	}
	if command := append(spec.Command, spec.Script...); len(command) > 0 && !r.runPrograms {
		return nil, fmt.Errorf("%w: %q in %q", ErrProgram, command, row.Directory)
	}
	if r.catalogs[row.Directory] == nil {
		r.catalogs[row.Directory] = newCatalog(row.Directory, nil, nil)
	}
	problem, err := r.catalogs[row.Directory].buildProblem(spec, 0)
	if err == nil {
		problem.Row.Name, problem.Row.Renamed = row.Name, false
	}
	return problem, err
}

// rebuildUnchangedProblem is rebuildProblem, but fails if the problem has changed.
func (r *Rebuilder) rebuildUnchangedProblem(row *record.Problem) (*Problem, error) {
	problem, err := r.rebuildProblem(row)
	if err == nil && problem.Row.Key != row.Key {
		return nil, fmt.Errorf("%s has changed since the run was recorded; sweep again", row.Name)
	}
	return problem, err
}

// RebuildProblem builds a stored problem. It fails if the problem has changed.
func (r *Rebuilder) RebuildProblem(row *record.Problem) (*problems.Problem, error) {
	problem, err := r.rebuildUnchangedProblem(row)
	if err != nil {
		return nil, err
	}
	return problem.Problem, nil
}

func (r *Rebuilder) rebuildSolver(ctx context.Context, setting *record.Setting, problem *Problem) (*solverInstance, error) {
	var match *solverInstance
	for _, s := range r.trusted.solvers.instances {
		if s.GetName() == setting.Solver && (s.storedJSON == setting.SolverDefinition || match == nil && s.version == setting.SolverVersion) {
			match = s
		}
	}
	if match != nil {
		return match, nil
	}
	definition := problem.getDefaultSolver() // a tracked run has no definition of its own
	definition.Directory = problem.Row.Directory
	if setting.SolverDefinition != "" {
		if err := json.Unmarshal([]byte(setting.SolverDefinition), &definition); err != nil {
			return nil, fmt.Errorf("the definition of solver %s is corrupt: %w", setting.Solver, err)
		}
	}
	if definition.Name = setting.Solver; definition.IsProgram() && !r.runPrograms {
		return nil, fmt.Errorf("%w: %s", ErrProgram, describeSolver(definition))
	}
	var err error
	if definition.Command, err = redact.RestoreArguments(definition.Command, definition.Directory); err != nil {
		return nil, err
	}
	return r.trusted.solvers.getSolver(ctx, definition)
}

func describeSolver(d registry.Definition) string {
	if d.Command != nil {
		return fmt.Sprintf("%q in %q", d.Command, d.Directory)
	}
	return fmt.Sprintf("solver %s with the interpreter %q in %q", d.Name, d.Python, d.Directory)
}

// RebuildJob returns the job of a stored run, for the current version of its solver. It fails if
// the problem has changed.
func (r *Rebuilder) RebuildJob(ctx context.Context, spec record.RunSpec) (*executor.Job, error) {
	problem, err := r.rebuildUnchangedProblem(spec.Start.Problem)
	if err != nil {
		return nil, err
	}
	solver, err := r.rebuildSolver(ctx, spec.Setting, problem)
	if err != nil {
		return nil, err
	}
	axes := newSettingAxes(solver, spec.Setting)
	if err := r.trusted.restoreOptions(&axes, problem.ScriptSetting); err != nil {
		return nil, err
	}
	if spec.Setting, err = axes.buildSetting(); err != nil {
		return nil, fmt.Errorf("%w, so only the program that recorded the run can repeat it", err)
	}
	if err := checkDimension(spec.Start.Point, problem); err != nil {
		return nil, err
	}
	_, err = solver.CheckProblem(spec.Setting, problem.Problem)
	return &executor.Job{RunSpec: spec, Problem: problem.Problem, Solver: solver.Solver}, err
}

func checkDimension(point []float64, problem *Problem) error {
	if len(point) != problem.Dim {
		return fmt.Errorf("its start has dimension %d, but %s has dimension %d", len(point), problem.Name, problem.Dim)
	}
	return nil
}

// FindJob returns the job that repeats a stored run of problem, or nil unless a solver of the plan
// would give its setting the same key.
func (p *Plan) FindJob(problem *Problem, spec record.RunSpec) *executor.Job {
	for _, solver := range p.solvers.instances {
		axes := newSettingAxes(solver, spec.Setting)
		if p.restoreOptions(&axes, problem.ScriptSetting) != nil {
			return nil
		}
		if setting, err := axes.buildSetting(); err == nil && setting.Key == spec.Setting.Key && checkDimension(spec.Start.Point, problem) == nil {
			spec.Setting = setting
			return &executor.Job{RunSpec: spec, Problem: problem.Problem, Solver: solver.Solver}
		}
	}
	return nil
}
