package external

import (
	"encoding/json/v2"
	"maps"
	"slices"

	"github.com/stepsweep/stepsweep/backend/inference"
	"github.com/stepsweep/stepsweep/record"
)

// The words of the gradient parameter.
const (
	GradientExact   = "exact"
	GradientCentral = "central"
	GradientForward = "forward"
)

// sciPyJacobians maps each gradient to SciPy's argument jac; true stands for the problem's own.
var sciPyJacobians = map[string]any{GradientExact: true, GradientCentral: "3-point", GradientForward: nil}

// ListParameters returns the parameters of SciPy, Torch or Optax in dependency order, and nil for
// any other solver.
func ListParameters(solver string) []record.Parameter {
	var methodNames, searchNames []string
	var ids []record.ParameterID
	for _, m := range methods {
		if m.solver != solver {
			continue
		}
		methodNames, searchNames = append(methodNames, m.name), append(searchNames, m.search)
		for _, b := range m.bindings {
			ids = append(ids, b.id)
		}
	}
	if methodNames == nil {
		return nil
	}
	parameters := []record.Parameter{newWordParameter(record.ParameterMethod, slices.Compact(methodNames))}
	if searchNames[0] != "" {
		parameters = append(parameters, newWordParameter(record.ParameterSearch, searchNames))
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		parameter := record.Parameter{ID: id, Range: ranges[id], IsUsed: func(setting *record.Setting) bool {
			return findMethod(solver, setting).findBinding(id) != nil
		}}
		if hasDefaults(solver, id) {
			parameter.Default = func(setting *record.Setting) record.Value {
				return findMethod(solver, setting).findBinding(id).defaultValue
			}
		}
		parameters = append(parameters, parameter)
	}
	gradient := NewGradientParameter()
	if solver == SciPy {
		gradient.Words = append(gradient.Words, GradientForward)
		gradient.IsUsed = func(setting *record.Setting) bool {
			m := findMethod(solver, setting)
			return m != nil && !m.IsDerivativeFree
		}
	}
	return append(parameters, gradient)
}

// NewGradientParameter returns the parameter gradient of a solver that has no finite differences of its own.
func NewGradientParameter() record.Parameter {
	return newWordParameter(record.ParameterGradient, []string{GradientExact, GradientCentral})
}

func newWordParameter(id record.ParameterID, words []string) record.Parameter {
	return record.Parameter{ID: id, Words: words, Default: func(*record.Setting) record.Value { return record.Value{Word: words[0]} }}
}

// hasDefaults reports whether every method of the solver that has the parameter gives it a default.
func hasDefaults(solver string, id record.ParameterID) bool {
	return !slices.ContainsFunc(methods, func(m method) bool {
		b := m.findBinding(id)
		return m.solver == solver && b != nil && b.defaultValue == record.Value{}
	})
}

// HasParameter reports whether the setting's method has the parameter. A solver not described here
// has only those that the setting sets.
func HasParameter(setting *record.Setting, id record.ParameterID) bool {
	if _, isSet := setting.GetValue(id); isSet {
		return true
	}
	return findMethod(setting.Solver, setting).findBinding(id) != nil
}

// SynchronizeParameters gives each parameter that is set the value of the option with the solver's
// own name for it, if there is one, because that option takes precedence.
func SynchronizeParameters(setting *record.Setting) {
	if setting.Options == "" {
		return
	}
	m, options := findMethod(setting.Solver, setting), DecodeOptions(setting)
	for id := range record.ParameterCount {
		if _, isSet := setting.GetValue(id); isSet && m.findBinding(id) != nil {
			if number, ok := options[m.findBinding(id).name].(float64); ok {
				setting.SetValue(id, record.Value{Number: number})
			}
		}
	}
}

// DecodeOptions returns the setting's own options as a map, which is never nil.
func DecodeOptions(setting *record.Setting) map[string]any {
	options := map[string]any{}
	_ = json.Unmarshal([]byte(setting.Options), &options) // Options is a JSON object or empty
	return options
}

// EncodeOptions returns options as the value of record.Setting.Options.
func EncodeOptions(options map[string]any) string {
	text, err := json.Marshal(options, json.Deterministic(true))
	if err != nil || len(options) == 0 {
		return ""
	}
	return string(text)
}

// ExportOptions returns a setting under the solver's own names, or nil for a solver not described here.
func ExportOptions(setting *record.Setting) map[string]any {
	m := findMethod(setting.Solver, setting)
	if m == nil {
		return nil
	}
	options := maps.Clone(m.selectors)
	for _, b := range m.bindings {
		if value, isSet := setting.GetValue(b.id); isSet {
			options[b.name] = value.Number
		}
	}
	if m.solver == SciPy {
		options["jac"] = sciPyJacobians[setting.GetWord(record.ParameterGradient)]
	}
	maps.Copy(options, DecodeOptions(setting))
	return options
}

// ImportOptions is the inverse of ExportOptions. It returns nil if the options select no known method.
func ImportOptions(solver string, ownOptions map[string]any) *record.Setting {
	i := slices.IndexFunc(methods, func(m method) bool {
		for name, value := range m.selectors {
			if ownOptions[name] != value {
				return false
			}
		}
		return m.solver == solver
	})
	if i < 0 {
		return nil
	}
	m, options, setting := &methods[i], maps.Clone(ownOptions), &record.Setting{Solver: solver}
	maps.DeleteFunc(options, func(name string, _ any) bool { _, isSelector := m.selectors[name]; return isSelector })
	setting.SetValue(record.ParameterMethod, record.Value{Word: m.name})
	if m.search != "" {
		setting.SetValue(record.ParameterSearch, record.Value{Word: m.search})
	}
	for _, b := range m.bindings {
		value, isPresent := options[b.name]
		if number, ok := value.(float64); ok && ranges[b.id].Contains(number) {
			setting.SetValue(b.id, record.Value{Number: number})
			delete(options, b.name)
		} else if !isPresent && hasDefaults(solver, b.id) {
			setting.SetValue(b.id, b.defaultValue)
		}
	}
	gradient := GradientExact
	if solver == SciPy {
		gradient = GradientForward // also for "2-point" and "cs", which stay in the options
		for word, jac := range sciPyJacobians {
			if ownOptions["jac"] == jac {
				gradient = word
				delete(options, "jac")
			}
		}
	}
	if !m.IsDerivativeFree {
		setting.SetValue(record.ParameterGradient, record.Value{Word: gradient})
	}
	setting.Options = EncodeOptions(options)
	return setting
}

// GetSearch returns what the setting says about its solver's line search.
func GetSearch(setting *record.Setting) inference.Search {
	var search inference.Search
	m, options := findMethod(setting.Solver, setting), DecodeOptions(setting)
	readNumber := func(id record.ParameterID, destination *float64) {
		if value, isSet := setting.GetValue(id); isSet {
			*destination = value.Number
		} else if b := m.findBinding(id); b != nil {
			*destination, _ = options[b.name].(float64)
		}
	}
	if m != nil {
		search = m.lineSearch
		search.ExcludesDifferences = m.solver != SciPy || m.IsDerivativeFree
	}
	var maxTrials float64
	readNumber(record.ParameterC1, &search.C1)
	readNumber(record.ParameterC2, &search.C2)
	readNumber(record.ParameterRho, &search.Rho)
	readNumber(record.ParameterMaxIter, &maxTrials)
	search.MaxTrials = int(maxTrials)
	search.IsFixed = setting.GetWord(record.ParameterSearch) == "fixed"
	if options["constraints"] != nil && m != nil { // the search then decreases a merit function, not f
		search.Kind = inference.KindNoLineSearch
	}
	return search
}
