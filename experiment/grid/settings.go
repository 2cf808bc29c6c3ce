package grid

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/backend/registry"
	"github.com/stepsweep/stepsweep/record"
)

const (
	optionPrefix          = "options."
	maxOptionCombinations = 10_000
)

// unsetValue selects the solver's default for a parameter, as if the grid did not set it.
var unsetValue = record.Value{Word: "auto"}

// settingAxes holds the values that a block gives to the keys of a setting.
type settingAxes struct {
	solvers []*solverInstance
	values  [record.ParameterCount][]record.Value // nil for a key that is not set
	options map[string][]record.Value             // each Word is JSON
	script  *record.Setting                       // the defaults of a script problem, or nil
}

// readValues sets the axes of the parameters and options that keys has.
func (a *settingAxes) readValues(keys table) (err error) {
	for id := range record.ParameterCount {
		if n, ok := keys[id.String()]; ok {
			words, allowed := a.mergeDomains(id)
			if a.values[id], err = readAxis(n, words, allowed); err != nil {
				return err
			}
		}
	}
	options := table{}
	if n, ok := keys["options"]; ok {
		if options, err = n.readEntries(); err != nil {
			return err
		}
		a.options = nil
	}
	for key, n := range keys {
		if name, ok := strings.CutPrefix(key, optionPrefix); ok {
			options[name] = n
		}
	}
	if a.options == nil {
		a.options = map[string][]record.Value{}
	}
	for _, name := range options.listKeys() {
		if a.options[name], err = readOptionAxis(options[name]); err != nil {
			return err
		}
	}
	return nil
}

// mergeDomains returns the values that any of the solvers accepts for a parameter. If none has the
// parameter, its values are still validated, against the built-in solver.
func (a *settingAxes) mergeDomains(id record.ParameterID) (words []string, allowed *record.Range) {
	var parameters []record.Parameter
	for _, solver := range a.solvers {
		if parameter := solver.findParameter(id); parameter != nil {
			parameters = append(parameters, *parameter)
		}
	}
	if parameters == nil {
		solver, _ := a.solvers[0].pool.newSolver(registry.Definition{Name: registry.Names[0]})
		parameters = solver.ListParameters()
	}
	for _, parameter := range parameters {
		if parameter.ID != id {
			continue
		}
		words = append(words, parameter.Words...)
		if r := parameter.Range; allowed == nil {
			allowed = r
		} else if r != nil {
			allowed = new(allowed.Union(*r))
		}
	}
	if id == record.ParameterGtol {
		words = append(words, unsetValue.Word)
	}
	return removeDuplicates(words), allowed
}

// readOptionAxis reads a value, a range, or a list of either. A nested list is one value.
func readOptionAxis(n node) (values []record.Value, err error) {
	items, err := n.readItems()
	for _, item := range items {
		itemValues := []any{item.value}
		if item.isTable() {
			numbers, err := readRange(item, false)
			if err != nil {
				return nil, err
			}
			itemValues = itemValues[:0]
			for _, number := range numbers {
				itemValues = append(itemValues, number)
			}
		}
		for _, value := range itemValues {
			text, err := json.Marshal(value)
			if err != nil {
				return nil, item.newValueError("a finite number, a string, a boolean or a list")
			}
			values = append(values, record.Value{Word: string(text)})
		}
	}
	return removeDuplicates(values), err
}

// expandOptions returns each combination of the options, on top of the JSON object base, as
// record.Setting.Options.
func (a *settingAxes) expandOptions(base string) []string {
	options := map[string]json.RawMessage{}
	_ = json.Unmarshal([]byte(base), &options) // base may be empty
	var combinations []string
	var extend func(names []string)
	extend = func(names []string) {
		if len(names) > 0 {
			for _, value := range a.options[names[0]] {
				options[names[0]] = json.RawMessage(value.Word)
				extend(names[1:])
			}
		} else if len(options) > 0 {
			combinations = append(combinations, *encodeJSON(options))
		} else {
			combinations = append(combinations, "")
		}
	}
	extend(slices.Sorted(maps.Keys(a.options)))
	return combinations
}

func (a *settingAxes) hasTooManyOptions() bool {
	count := 1
	for _, values := range a.options {
		count = min(count*len(values), maxOptionCombinations+1)
	}
	return count > maxOptionCombinations
}

// isScriptCall reports whether a setting of solver has the solver and method of the script's own call.
func (a *settingAxes) isScriptCall(solver *solverInstance, setting *record.Setting) bool {
	return a.script != nil && a.script.Solver == solver.GetName() &&
		a.script.GetWord(record.ParameterMethod) == setting.GetWord(record.ParameterMethod)
}

// getDefault returns the default of a parameter, given the earlier parameters in setting, or false
// if it stays unset. A script's method is the default for every solver that has it, and its
// gradient for every method of its own solver.
func (a *settingAxes) getDefault(solver *solverInstance, parameter *record.Parameter, setting *record.Setting) (record.Value, bool) {
	if a.script != nil && (parameter.ID == record.ParameterMethod || a.isScriptCall(solver, setting) ||
		parameter.ID == record.ParameterGradient && a.script.Solver == solver.GetName()) {
		if value, isSet := a.script.GetValue(parameter.ID); isSet && parameter.Accepts(value) {
			return value, true
		}
	}
	if parameter.Default == nil {
		return record.Value{}, false
	}
	return parameter.Default(setting), true
}

// A solverAxis holds the values of one parameter, as one solver sees them.
type solverAxis struct {
	accepted, rejected []record.Value
	groups             [][]record.Value // accepted, split by splitAxis
	hasDefault         bool
}

func newSolverAxis(parameter *record.Parameter, values []record.Value) (axis solverAxis) {
	axis.hasDefault = values == nil
	for _, value := range values {
		if value == unsetValue && parameter.ID == record.ParameterGtol {
			axis.hasDefault = true
		} else if parameter.Accepts(value) {
			axis.accepted = append(axis.accepted, value)
		} else {
			axis.rejected = append(axis.rejected, value)
		}
	}
	axis.groups = splitAxis(axis.accepted)
	return axis
}

// buildBranches splits the settings into branches. It omits the values that a solver does not
// accept, and describes each such omission in a note.
func (a *settingAxes) buildBranches() (branches []*branch, notes []string) {
	for _, solver := range a.solvers {
		var axes [record.ParameterCount]solverAxis
		for _, parameter := range solver.ListParameters() {
			axes[parameter.ID] = newSolverAxis(&parameter, a.values[parameter.ID])
		}
		var extend func(parameters []record.Parameter, b *branch)
		extend = func(parameters []record.Parameter, b *branch) {
			for len(parameters) > 0 && parameters[0].IsUsed != nil && !parameters[0].IsUsed(&b.first) {
				parameters = parameters[1:]
			}
			if len(parameters) == 0 {
				completed, optionNotes := a.completeBranch(b)
				branches, notes = append(branches, completed...), append(notes, optionNotes...)
				return
			}
			id, axis := parameters[0].ID, &axes[parameters[0].ID]
			if axis.rejected != nil {
				notes = append(notes, fmt.Sprintf("solver %s does not accept %v = %s", solver.GetName(), id, formatValues(axis.rejected)))
			}
			groups := a.listGroups(solver, &parameters[0], axis, &b.first)
			for i, group := range groups {
				next := b
				if i < len(groups)-1 {
					next = new(*b)
				}
				if next.axes[id] = group; group != nil {
					next.first.SetValue(id, group[0])
				}
				extend(parameters[1:], next)
			}
		}
		extend(solver.ListParameters(), &branch{solver: solver})
	}
	// An option can make two branches equal.
	return removeDuplicatesBy(branches, func(b *branch) string { return b.first.Key }), removeDuplicates(notes)
}

// listGroups returns the groups of an axis with its default among them. A nil group leaves the parameter unset.
func (a *settingAxes) listGroups(solver *solverInstance, parameter *record.Parameter, axis *solverAxis, setting *record.Setting) [][]record.Value {
	if !axis.hasDefault {
		return axis.groups
	}
	value, isSet := a.getDefault(solver, parameter, setting)
	switch {
	case !isSet:
		return append(slices.Clip(axis.groups), nil)
	case axis.accepted == nil:
		return [][]record.Value{{value}}
	}
	return splitAxis(removeDuplicates(append(slices.Clip(axis.accepted), value)))
}

// completeBranch returns a copy of b for each combination of the options.
func (a *settingAxes) completeBranch(b *branch) (branches []*branch, notes []string) {
	combinations := []string{""}
	if a.isScriptCall(b.solver, &b.first) {
		combinations = a.expandOptions(a.script.Options)
	} else if b.solver.definition.IsProgram() {
		combinations = a.expandOptions("")
	}
	for _, options := range combinations {
		b := *b
		b.first.Options = options
		notes = append(notes, a.applyOptions(&b)...)
		b.solver.identifySetting(&b.first)
		b.largest = b.first
		for id, axis := range b.axes {
			if len(axis) > 1 {
				b.varying = append(b.varying, record.ParameterID(id))
				b.largest.SetValue(record.ParameterID(id), slices.MaxFunc(axis, func(a, b record.Value) int { return cmp.Compare(a.Number, b.Number) }))
			}
		}
		branches = append(branches, &b)
	}
	return branches, notes
}

// applyOptions replaces the axis of each parameter that an option sets under the solver's own name.
func (a *settingAxes) applyOptions(b *branch) (notes []string) {
	if b.first.Options == "" {
		return nil
	}
	probe := b.first // a NaN that remains marks a parameter without such an option
	for id, axis := range b.axes {
		if axis != nil && axis[0].Word == "" {
			probe.SetValue(record.ParameterID(id), record.Value{Number: math.NaN()})
		}
	}
	probe.Solver = b.solver.GetName()
	external.SynchronizeParameters(&probe)
	for id := range record.ParameterCount {
		value, isSet := probe.GetValue(id)
		if !isSet || math.IsNaN(value.Number) || slices.Equal(b.axes[id], []record.Value{value}) {
			continue
		}
		if a.values[id] != nil {
			notes = append(notes, fmt.Sprintf("an option of solver %s overrides %v = %s", b.solver.GetName(), id, formatValues(a.values[id])))
		}
		b.axes[id] = []record.Value{value}
		b.first.SetValue(id, value)
	}
	return notes
}

// newSettingAxes returns the axes that have exactly the values of setting.
func newSettingAxes(solver *solverInstance, setting *record.Setting) settingAxes {
	a := settingAxes{solvers: []*solverInstance{solver}, options: map[string][]record.Value{}}
	for id := range record.ParameterCount {
		if value, isSet := setting.GetValue(id); isSet {
			a.values[id] = []record.Value{value}
		}
	}
	var options map[string]json.RawMessage
	_ = json.Unmarshal([]byte(setting.Options), &options) // Options may be empty
	for name, value := range options {
		a.options[name] = []record.Value{{Word: string(value)}}
	}
	return a
}

// buildSetting returns the only setting of axes that have at most one value each. It fails if the
// solver does not accept a value, or if two values conflict.
func (a *settingAxes) buildSetting() (*record.Setting, error) {
	branches, notes := a.buildBranches()
	if len(branches) == 0 {
		return nil, fmt.Errorf("%s", strings.Join(notes, "; "))
	}
	setting := new(branches[0].first)
	if reason := branches[0].solver.FindConflict(setting); reason != "" {
		return nil, fmt.Errorf("the setting has a conflict: %s", reason)
	}
	return setting, nil
}
