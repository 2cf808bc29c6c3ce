package grid

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/stepsweep/stepsweep/backend"
	"github.com/stepsweep/stepsweep/backend/builtin"
	"github.com/stepsweep/stepsweep/backend/registry"
	"github.com/stepsweep/stepsweep/backend/scaling"
	"github.com/stepsweep/stepsweep/backend/stationary"
	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

// A solverInstance is a solver with what identifies its code.
type solverInstance struct {
	backend.Solver
	pool       *solverPool
	definition registry.Definition
	storedJSON string // definition with secrets masked; empty for the built-in solver
	version    string
}

// findParameter returns nil if the solver lacks the parameter.
func (s *solverInstance) findParameter(id record.ParameterID) *record.Parameter {
	parameters := s.ListParameters()
	if i := slices.IndexFunc(parameters, func(p record.Parameter) bool { return p.ID == id }); i >= 0 {
		return &parameters[i]
	}
	return nil
}

// identifySetting sets the solver, its version and the key of a setting whose values are complete.
func (s *solverInstance) identifySetting(setting *record.Setting) {
	setting.Solver, setting.SolverVersion, setting.SolverDefinition = s.GetName(), s.version, s.storedJSON
	search := setting.GetWord(record.ParameterSearch)
	if !s.definition.IsProgram() && slices.ContainsFunc(s.pool.searches, func(rule linesearch.Rule) bool { return rule.Name == search }) {
		setting.SolverVersion += "+" + s.pool.searchVersion
	}
	setting.UpdateKey()
}

// A solverPool constructs each solver once, and closes them all.
type solverPool struct {
	// The searches of a Go program, and the version of their code.
	searches      []linesearch.Rule
	searchVersion string
	instances     []*solverInstance
}

// newSolver adds scaling and the check of end points, which apply to every solver.
func (p *solverPool) newSolver(definition registry.Definition) (backend.Solver, error) {
	solver, err := registry.NewSolver(definition, p.searches)
	if err != nil {
		return nil, err
	}
	return scaling.WrapSolver(stationary.WrapSolver(solver)), nil
}

// getSolver starts an external solver to read its version.
func (p *solverPool) getSolver(ctx context.Context, definition registry.Definition) (_ *solverInstance, err error) {
	if !definition.IsProgram() {
		definition = registry.Definition{Name: builtin.Name}
	} else if definition.Command != nil {
		definition.Python = ""
	} else {
		definition.Python = cmp.Or(definition.Python, "python3")
	}
	for _, s := range p.instances {
		if d := s.definition; d.Name == definition.Name && d.Python == definition.Python &&
			d.Directory == definition.Directory && slices.Equal(d.Command, definition.Command) {
			return s, nil
		}
	}
	s := &solverInstance{pool: p, definition: definition}
	if s.Solver, err = p.newSolver(definition); err != nil {
		return nil, err
	}
	if s.version, err = s.GetVersion(ctx); err != nil {
		s.Close()
		return nil, err
	}
	if definition.IsProgram() {
		definition.Command = redact.MaskArguments(definition.Command)
		s.storedJSON = *encodeJSON(definition)
	}
	p.instances = append(p.instances, s)
	return s, nil
}

func (p *solverPool) closeSolvers() {
	var group sync.WaitGroup
	for _, s := range p.instances {
		group.Go(s.Close)
	}
	group.Wait()
}

// readSolvers reads the keys solver and python. An unset key has its value in defaults, whose
// Directory is the base of relative paths.
func (p *solverPool) readSolvers(ctx context.Context, root node, keys table, defaults registry.Definition) ([]*solverInstance, error) {
	if n, ok := keys["python"]; ok {
		var err error
		if defaults.Python, err = n.readLine(); err != nil {
			return nil, err
		}
	}
	n, isSet := keys["solver"]
	solvers, err := readList(n, func(item node) (s *solverInstance, err error) {
		definition := defaults
		if !isSet {
			item = root
		} else if definition, err = readSolverDefinition(item, defaults); err != nil {
			return nil, err
		}
		if s, err = p.getSolver(ctx, definition); err != nil {
			return nil, cmp.Or(ctx.Err(), item.errorf("%w", err))
		}
		return s, nil
	})
	if err != nil {
		return nil, err
	}
	solvers = removeDuplicates(solvers)
	for i, s := range solvers {
		if slices.ContainsFunc(solvers[:i], func(other *solverInstance) bool { return other.GetName() == s.GetName() }) {
			return nil, n.errorf("two solvers are called %q; give one another name", s.GetName())
		}
	}
	return solvers, nil
}

func readSolverDefinition(n node, defaults registry.Definition) (d registry.Definition, err error) {
	d = registry.Definition{Python: defaults.Python, Directory: defaults.Directory}
	if !n.isTable() {
		d.Name, err = n.readWord(registry.Names)
		return d, err
	}
	t, err := n.readKnownTable("command", "name")
	if err != nil {
		return d, err
	}
	if t["command"].value == nil {
		return d, n.errorf(`a solver table needs a command, as in { command = ["Rscript", "solver.R"], name = "mine" }`)
	}
	if d.Command, err = readCommand(t["command"]); err != nil {
		return d, err
	}
	// The default name is that of the first argument that looks like a file, or else of the executable.
	i := slices.IndexFunc(d.Command[1:], func(word string) bool { return filepath.Ext(word) != "" && word[0] != '-' })
	base := filepath.Base(d.Command[i+1])
	d.Name = cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base)
	if name, ok := t["name"]; ok {
		d.Name, err = name.readLine()
	}
	if slices.Contains(registry.Names, d.Name) {
		return d, n.errorf("the name %q is reserved; give the solver another name", d.Name)
	}
	return d, err
}
