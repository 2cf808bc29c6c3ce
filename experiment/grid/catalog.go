package grid

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// A Problem is one of a plan's problems, with its row in the record.
type Problem struct {
	*problems.Problem
	Row *record.Problem
	// ScriptSetting is the solver and parameters of a script's own call, or nil.
	ScriptSetting *record.Setting

	spec     problems.Spec
	catalog  *catalog
	segments []*segment
}

// iterateAxisValues yields the problem's numbers that may be axes, by their keys in a grid.
func (p *Problem) iterateAxisValues(yield func(key string, value any) bool) {
	ok := yield("dim", p.Dim) &&
		(p.Condition == 0 || yield("condition", p.Condition)) &&
		(!hasOption(p.spec, "l2") || yield("l2", p.spec.L2) && yield("standardize", p.spec.Standardize))
	for _, name := range slices.Sorted(maps.Keys(p.spec.Constants)) {
		ok = ok && yield(name, p.spec.Constants[name])
	}
}

// A catalog builds the problems of a grid, each once however many blocks name it.
type catalog struct {
	loader           *problems.Loader
	functions        []*problems.Problem // from a Go program
	overrides        table               // from -set problem.KEY
	appliedOverrides map[string]bool

	problems      []*Problem
	byKey         map[string]*Problem
	byLocation    map[string][]*Problem // the lists that blocks inherit
	labelCounts   map[string]int
	variableCount int // of all problems
}

func newCatalog(directory string, functions []*problems.Problem, overrides table) *catalog {
	return &catalog{
		loader: &problems.Loader{Directory: directory}, functions: functions, overrides: overrides, appliedOverrides: map[string]bool{},
		byKey: map[string]*Problem{}, byLocation: map[string][]*Problem{}, labelCounts: map[string]int{},
	}
}

func (c *catalog) checkOverridesApplied() error {
	for _, key := range c.overrides.listKeys() {
		if !c.appliedOverrides[key] {
			return c.overrides[key].errorf("no problem of the grid has the key %.60s", key)
		}
	}
	return nil
}

// readProblems returns the problems that n lists. One that lacks a dimension gets dim, if that is not 0.
func (c *catalog) readProblems(n node, dim int) (_ []*Problem, err error) {
	location := fmt.Sprintf("%q %q %d", n.source, n.path, dim)
	if c.byLocation[location] == nil {
		c.byLocation[location], err = c.buildProblems(n, dim)
	}
	return c.byLocation[location], err
}

func (c *catalog) buildProblems(n node, dim int) ([]*Problem, error) {
	items, err := n.readItems()
	if err != nil {
		return nil, err
	}
	var found []*Problem
	for _, item := range items {
		name, _ := item.value.(string)
		if i := slices.IndexFunc(c.functions, func(p *problems.Problem) bool { return p.Name == name }); i >= 0 {
			found = append(found, c.addProblem(c.functions[i], problems.Spec{Name: name}))
			continue
		}
		specs, err := readSpecs(item, c.overrides, c.appliedOverrides)
		if err != nil {
			return nil, err
		}
		if len(found)+len(specs) > maxProblems {
			return nil, newProblemLimitError(item)
		}
		if sumDimensions(specs) > maxVariables {
			return nil, newVariableLimitError(item)
		}
		for _, spec := range specs {
			p, err := c.buildProblem(spec, dim)
			if err != nil {
				return nil, item.errorf("%w", err)
			}
			if found = append(found, p); c.variableCount > maxVariables {
				return nil, newVariableLimitError(item)
			}
		}
	}
	return removeDuplicates(found), nil
}

func (c *catalog) buildProblem(spec problems.Spec, dim int) (*Problem, error) {
	p, err := c.loader.Build(spec)
	if err != nil && spec.Dim == 0 && dim > 0 && hasOption(spec, "dim") {
		spec.Dim = dim
		p, err = c.loader.Build(spec)
	}
	if err != nil {
		return nil, err
	}
	added := c.addProblem(p, spec)
	if p.ScriptSolver != "" && added.ScriptSetting == nil {
		added.ScriptSetting, err = importScriptSetting(p)
	}
	return added, err
}

// importScriptSetting translates a script's own call into the parameters of a grid.
func importScriptSetting(p *problems.Problem) (*record.Setting, error) {
	setting := external.ImportOptions(p.ScriptSolver, p.ScriptOptions)
	if setting == nil {
		return nil, fmt.Errorf("the options of the script's call select no known method of %s", p.ScriptSolver)
	}
	if _, isSet := setting.GetValue(record.ParameterGradient); !isSet { // a derivative-free method
		setting.SetValue(record.ParameterGradient, record.Value{Word: external.GradientForward})
	}
	return setting, nil
}

func hasOption(spec problems.Spec, option string) bool {
	return slices.ContainsFunc(problems.ListKinds(), func(k problems.Kind) bool {
		return k.Key == spec.Kind && slices.Contains(k.Options, option)
	})
}

func (c *catalog) addProblem(p *problems.Problem, spec problems.Spec) *Problem {
	key := record.ComputeProblemKey(p.Identity, spec.Name)
	if known := c.byKey[key]; known != nil {
		return known
	}
	row := &record.Problem{Key: key, Name: p.Name, Dim: p.Dim, Minimum: p.Minimum, Revision: p.Revision}
	added := &Problem{Problem: p, Row: row, spec: spec, catalog: c}
	// Problems that no column distinguishes would be pooled by a GROUP BY.
	label := fmt.Sprintf("%q %d %v", p.Name, p.Dim, maps.Collect(added.iterateAxisValues))
	if c.labelCounts[label]++; c.labelCounts[label] > 1 {
		row.Name, row.Renamed = fmt.Sprintf("%s #%d", p.Name, c.labelCounts[label]), true
	}
	if spec.Kind != "" {
		masked := spec
		masked.Command, masked.Script = redact.MaskArguments(spec.Command), redact.MaskArguments(spec.Script)
		row.Definition = encodeJSON(masked)
		row.Directory, _ = filepath.Abs(c.loader.Directory)
	}
	if hasOption(spec, "l2") {
		row.L2, row.Standardize = &spec.L2, &spec.Standardize
	}
	if p.Condition != 0 {
		row.Condition = &p.Condition
	}
	if len(spec.Constants) > 0 {
		row.Constants = encodeJSON(spec.Constants)
	}
	c.problems, c.byKey[key] = append(c.problems, added), added
	c.variableCount += p.Dim
	return added
}

func encodeJSON(value any) *string {
	text, _ := json.Marshal(value) // fails only on numbers that are not finite, which were refused
	return new(string(text))
}
