package grid

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/internal/gridtext"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
)

// A Derivation builds the plan of a child sweep: stored runs with overrides applied to each.
type Derivation struct {
	rebuilder                   *Rebuilder
	source                      Source // Overrides are the child's
	overrides, problemOverrides table
	sweepKeys                   table           // the parent's record and share, with the overrides
	explicitKeys                map[string]bool // those that the parent's grid sets
	starts                      *startRule      // nil keeps the parent's start
	catalog                     *catalog        // for an override of problem

	problems map[string][]*Problem // by the key of the parent's problem
	blocks   map[[2]any]*block     // by the parent's setting key and the script of the problem

	plan        *Plan
	runKeys     map[string]bool
	mergedCount int64
	conflicts   map[*block]map[string]int64
}

// NewDerivation prepares to apply source.Overrides to runs of the sweep that has the grid
// source.Text and the overrides parentOverrides. Paths in overrides are relative to source.Directory.
func (r *Rebuilder) NewDerivation(source Source, parentOverrides []string) (d *Derivation, err error) {
	d = &Derivation{
		rebuilder: r, source: source, explicitKeys: map[string]bool{}, catalog: newCatalog(source.Directory, source.Problems, nil),
		problems: map[string][]*Problem{}, blocks: map[[2]any]*block{}, conflicts: map[*block]map[string]int64{},
	}
	if d.overrides, d.problemOverrides, err = readOverrides(source.Overrides); err != nil {
		return nil, err
	}
	if err := checkKeys(d.overrides); err != nil {
		return nil, err
	}
	if n, ok := d.overrides["grid"]; ok {
		return nil, n.errorf("a child sweep has no [[grid]] blocks; set the keys themselves")
	}
	if n, ok := d.overrides["initial_points"]; ok {
		rule, err := readStarts(n, d.catalog.loader)
		if d.starts = &rule; err != nil {
			return nil, err
		}
	}
	keys, _ := gridtext.Parse(source.Text, parentOverrides) // a tracked sweep has no grid
	d.sweepKeys = table{}
	for _, key := range []string{"record", "share"} {
		if value, ok := keys[key]; ok {
			d.sweepKeys[key] = node{value: value, key: key, source: "the grid of the parent sweep"}
		}
	}
	maps.Copy(d.sweepKeys, d.overrides)
	blocks, _ := keys["grid"].([]any)
	for _, block := range append(blocks, keys) {
		blockKeys, _ := block.(map[string]any)
		for key := range blockKeys {
			d.explicitKeys[strings.ToLower(key)] = true
		}
	}
	d.Reset()
	return d, nil
}

// Reset starts a new, empty plan.
func (d *Derivation) Reset() {
	d.plan = &Plan{Record: record.DepthTrials, Share: true, solvers: d.rebuilder.trusted.solvers}
	d.runKeys, d.mergedCount = map[string]bool{}, 0
}

// AddParent adds the children of a stored run to the plan. A child that an earlier parent has is
// not added again.
func (d *Derivation) AddParent(ctx context.Context, runID int64, spec record.RunSpec) error {
	parentRow := spec.Start.Problem
	problems, err := d.deriveProblems(parentRow)
	if err != nil {
		return err
	}
	for _, problem := range problems {
		b, err := d.deriveBlock(ctx, spec.Setting, problem)
		if err != nil {
			return err
		}
		points := newPointSet(spec.Start.Point)
		if d.starts != nil {
			points, err = d.starts.buildPoints(problem.Problem)
		} else if err = checkDimension(spec.Start.Point, problem); err != nil {
			err = fmt.Errorf("%w; add -set initial_points=standard", err)
		}
		if err != nil {
			return err
		}
		if b.settingCount*int64(points.count) > maxChildCells-d.plan.RunCount {
			return fmt.Errorf("the child sweep has over %d runs, which is the limit; select fewer with -where", maxChildCells)
		}
		if b.index >= len(d.plan.blocks) || d.plan.blocks[b.index] != b {
			b.segments = nil // of an earlier plan
			d.plan.addBlock(b)
		}
		if err := d.plan.addSegment(b, problem, points); err != nil {
			return err
		}
		d.numberCells(d.plan.segments[len(d.plan.segments)-1], runID)
	}
	return nil
}

// maxChildCells limits a child sweep, whose plan holds a key for each run.
const maxChildCells = 5_000_000

func (d *Derivation) numberCells(s *segment, parentRunID int64) {
	s.parentRunID, s.firstCell = parentRunID, d.plan.RunCount
	for i := range s.starts.count {
		startKey := record.NewStart(s.problem.Row, s.starts.getPoint(i)).Key
		for index := range s.block.settingCount {
			setting, _ := s.block.getSetting(index)
			if key := startKey + setting.Key; d.runKeys[key] {
				s.duplicates.add(int64(i)*s.block.settingCount+index, 1)
				d.mergedCount++
			} else {
				d.runKeys[key] = true
				d.plan.RunCount++
			}
		}
	}
}

func (d *Derivation) deriveProblems(row *record.Problem) (problems []*Problem, err error) {
	if problems = d.problems[row.Key]; problems != nil {
		return problems, nil
	}
	n, isReplaced := d.overrides["problem"]
	c := d.catalog
	var parent *Problem
	if !isReplaced {
		if parent, err = d.rebuilder.rebuildProblem(row); err != nil {
			return nil, err
		}
		if parent.Row.Key != row.Key {
			d.plan.notef("%s has changed since its runs were recorded, and their children use its current form", row.Name)
		}
		problems = []*Problem{parent}
		var keys map[string]any
		_ = json.Unmarshal([]byte(*encodeJSON(parent.spec)), &keys)
		delete(keys, "kind")
		n, c = node{value: keys, key: "problem", source: parent.Row.Name}, parent.catalog
	}
	if isReplaced || len(d.problemOverrides) > 0 && parent.spec.Kind != "" {
		c.overrides, c.appliedOverrides = d.problemOverrides, d.catalog.appliedOverrides
		if problems, err = c.buildProblems(n, 0); err != nil {
			return nil, err
		}
	}
	for _, problem := range problems {
		if !isReplaced { // until the checks of a sweep replace them
			problem.Row.Differenced, problem.Row.Precision = row.Differenced, row.Precision
		}
	}
	d.problems[row.Key] = problems
	return problems, nil
}

// deriveBlock returns the settings that the overrides make of a parent's setting.
func (d *Derivation) deriveBlock(ctx context.Context, parent *record.Setting, problem *Problem) (*block, error) {
	cacheKey := [2]any{parent.Key, problem.ScriptSetting}
	if b := d.blocks[cacheKey]; b != nil {
		return b, nil
	}
	solver, err := d.rebuilder.rebuildSolver(ctx, parent, problem)
	if err != nil {
		return nil, err
	}
	b := &block{settingAxes: newSettingAxes(solver, parent), keys: d.overrides}
	b.script = problem.ScriptSetting
	// A value that was only a default follows the overrides, as it would in the parent's grid.
	for _, parameter := range solver.ListParameters() {
		id := parameter.ID
		if b.values[id] == nil || d.explicitKeys[id.String()] || !parameter.Accepts(b.values[id][0]) {
			continue
		}
		value, isSet := b.getDefault(solver, &parameter, parent)
		// A number that a script passes is explicit: it stays when the user edits the script's method.
		isPassed := value.Word == "" && (parameter.Default == nil || value != parameter.Default(parent))
		if isSet && value == b.values[id][0] && (!isPassed || d.overrides["solver"].value != nil) {
			b.values[id] = nil
		}
	}
	if b.isScriptCall(solver, parent) {
		scriptOptions := newSettingAxes(solver, b.script).options
		maps.DeleteFunc(b.options, func(name string, values []record.Value) bool { return slices.Equal(values, scriptOptions[name]) })
	}
	defaults := solver.definition
	if d.overrides["solver"].value != nil || d.overrides["python"].value != nil {
		defaults.Python = cmp.Or(defaults.Python, problem.getDefaultSolver().Python)
		defaults.Directory, _ = filepath.Abs(d.source.Directory)
		if b.solvers, err = solver.pool.readSolvers(ctx, node{source: "-set"}, d.overrides, defaults); err != nil {
			return nil, err
		}
	}
	if err := b.readValues(d.overrides); err != nil {
		return nil, err
	}
	if err := d.rebuilder.trusted.restoreOptions(&b.settingAxes, b.script); err != nil {
		return nil, err
	}
	if b.hasTooManyOptions() {
		return nil, fmt.Errorf("options has over %d combinations, which is the limit", maxOptionCombinations)
	}
	d.plan.setBranches(b, &b.settingAxes)
	if count := b.countSettings(); !count.IsInt64() || count.Int64() > maxChildCells {
		return nil, fmt.Errorf("the overrides give over %d settings, which is the limit", maxChildCells)
	}
	d.blocks[cacheKey], d.conflicts[b] = b, b.excludeConflicts()
	return b, nil
}

// GetPlan returns the plan so far, for ExpandCells.
func (d *Derivation) GetPlan() *Plan { return d.plan }

// FinishPlan validates and returns the plan, which takes over the Rebuilder's solvers. Its name is
// defaultName unless an override sets one.
func (d *Derivation) FinishPlan(defaultName string) (*Plan, error) {
	p := d.plan
	p.Name, d.catalog.overrides = defaultName, d.problemOverrides
	if err := cmp.Or(p.readSweepKeys(d.sweepKeys), d.catalog.checkOverridesApplied()); err != nil {
		return nil, err
	}
	excludedCounts := map[string]int64{}
	for _, s := range p.segments {
		p.Problems = append(p.Problems, s.problem)
		for reason, count := range d.conflicts[s.block] {
			excludedCounts[reason] += count * int64(s.starts.count)
		}
	}
	p.Problems = removeDuplicates(p.Problems)
	if d.mergedCount > 0 {
		p.notef("the overrides make %s identical to others, and each of these is executed once", numeric.FormatCount(d.mergedCount, "run"))
	}
	p.noteIgnoredKeys()
	if err := p.finishNotes(excludedCounts); err != nil {
		return nil, input.Errorf("%w", err)
	}
	return p, nil
}
