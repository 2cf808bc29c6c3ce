package grid

import (
	"cmp"
	"context"
	"math/big"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/stepsweep/stepsweep/backend/registry"
	"github.com/stepsweep/stepsweep/record"
)

// A block is a set of settings with the problems and starts that they apply to: one [[grid]] with
// the keys that it inherits, or a whole grid that has none.
type block struct {
	settingAxes
	index    int // in Plan.blocks
	keys     table
	starts   startRule
	problems []*Problem
	segments []*segment

	branches     []*branch
	branchEnds   []int64 // cumulative counts of valid settings
	settingCount int64
}

// readBlock adds a block to the plan, or one for each problem if any is a script, since a script
// has its own defaults.
func (r *reader) readBlock(ctx context.Context, keys table) (err error) {
	starts := standardStart
	if n, ok := keys["initial_points"]; ok {
		if starts, err = readStarts(n, r.catalog.loader); err != nil {
			return err
		}
	}
	problemNode, ok := keys["problem"]
	if !ok {
		if len(r.Problems) == 0 {
			return r.root.errorf(`no problem is given; add a line such as problem = "rosenbrock"`)
		}
		var names []any
		for _, problem := range r.Problems {
			names = append(names, problem.Name)
		}
		problemNode = r.root.withValue(names)
	}
	problems, err := r.catalog.readProblems(problemNode, starts.dim)
	if err != nil {
		return err
	}
	groupSize := len(problems)
	if slices.ContainsFunc(problems, func(p *Problem) bool { return p.ScriptSetting != nil }) {
		groupSize = 1
	}
	for group := range slices.Chunk(problems, groupSize) {
		b := &block{keys: keys, starts: starts, problems: group, script: group[0].ScriptSetting}
		if err := r.readSettings(ctx, b); err != nil {
			return err
		}
		r.plan.addBlock(b)
		for _, problem := range group {
			points, err := starts.buildPoints(problem.Problem)
			if err != nil {
				return err
			}
			if err := r.plan.addSegment(b, problem, points); err != nil && !r.IsSearchSpace {
				return problemNode.errorf("%w", err)
			}
		}
	}
	return nil
}

func (r *reader) readSettings(ctx context.Context, b *block) (err error) {
	defaults := b.problems[0].getDefaultSolver()
	defaults.Directory, _ = filepath.Abs(r.Directory)
	if b.solvers, err = r.plan.solvers.readSolvers(ctx, r.root, b.keys, defaults); err != nil {
		return err
	}
	if err := b.readValues(b.keys); err != nil {
		return err
	}
	axes := b.settingAxes
	if r.IsSearchSpace {
		axes.options = nil // no branch is expanded
	} else if axes.hasTooManyOptions() {
		return r.root.errorf("options has over %d combinations, which is the limit; take fewer values, or use `sweep tune`", maxOptionCombinations)
	}
	r.plan.setBranches(b, &axes)
	return nil
}

// getDefaultSolver returns the solver and interpreter of a script problem, and otherwise the built-in solver.
func (p *Problem) getDefaultSolver() registry.Definition {
	if p.ScriptSetting == nil {
		return registry.Definition{Name: registry.Names[0]}
	}
	definition := registry.Definition{Name: cmp.Or(p.ScriptSetting.Solver, registry.Names[0])}
	if strings.HasPrefix(filepath.Base(p.spec.Script[0]), "python") {
		definition.Python = p.spec.Script[0]
	}
	return definition
}

// countSettings includes the settings that have a conflict.
func (b *block) countSettings() *big.Int {
	sum := new(big.Int)
	for _, branch := range b.branches {
		sum.Add(sum, branch.countSettings())
	}
	return sum
}

// getSetting returns the valid setting with the given index, and its branch.
func (b *block) getSetting(index int64) (*record.Setting, *branch) {
	i := sort.Search(len(b.branchEnds), func(i int) bool { return b.branchEnds[i] > index })
	branch := b.branches[i]
	setting := branch.first
	branch.assignValues(&setting, branch.conflicts.toPosition(index-(b.branchEnds[i]-branch.validCount)))
	setting.UpdateKey()
	return &setting, branch
}

// excludeConflicts numbers the valid settings, and returns the counts of the others by reason.
func (b *block) excludeConflicts() map[string]int64 {
	countByReason := map[string]int64{}
	for _, branch := range b.branches {
		branch.excludeConflicts(countByReason)
		b.settingCount += branch.validCount
		b.branchEnds = append(b.branchEnds, b.settingCount)
	}
	return countByReason
}
