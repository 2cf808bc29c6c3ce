package external

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/record"
)

// optionPrefix marks a key of the solver's own options.
const optionPrefix = "options."

// FormatChange returns changes to a setting in the solver's own terms, as Python. The keys are grid
// keys or "options.NAME". ok is false if the solver cannot make one of the changes.
func FormatChange(setting *record.Setting, changes map[string]record.Value) (code string, ok bool) {
	changed := *setting
	for key, value := range changes {
		if id := slices.Index(record.ParameterKeys[:], key); id >= 0 {
			changed.SetValue(record.ParameterID(id), value)
		}
	}
	m := findMethod(setting.Solver, &changed)
	if m == nil && ListParameters(setting.Solver) != nil {
		return "", false
	}
	arguments, options := map[string]string{}, map[string]string{}
	var blocks []string
	for key, value := range changes {
		id := record.ParameterID(slices.Index(record.ParameterKeys[:], key))
		b := m.findBinding(id)
		switch name, isOption := strings.CutPrefix(key, optionPrefix); {
		case isOption:
			options[name] = formatOptionValue(value)
		case id == record.ParameterXScale || id == record.ParameterFScale:
			if script, ok := formatScalingCode(&changed); !ok {
				return "", false
			} else if script != "" {
				blocks = []string{script}
			}
		case m == nil && id < record.ParameterCount && HasParameter(setting, id):
			options[key] = formatValue(value)
		case m != nil && (id == record.ParameterMethod || id == record.ParameterSearch):
			for name, selector := range m.selectors {
				arguments[name] = formatPython(selector)
			}
		case id == record.ParameterGradient && setting.Solver == SciPy && !m.IsDerivativeFree && !m.NeedsGradient && value.Word != GradientExact:
			arguments["jac"] = formatPython(sciPyJacobians[value.Word])
		case b != nil && value.Word == "" && ranges[id].Contains(value.Number):
			options[b.name] = formatValue(value)
		default:
			return "", false
		}
	}
	if line := formatArguments(setting.Solver, m, arguments, options); line != "" {
		if blocks != nil {
			line = "# Call it with " + line
		}
		blocks = append(blocks, line)
	}
	return strings.Join(blocks, "\n\n"), true
}

// formatArguments writes options where the solver's constructor or function takes them.
func formatArguments(solver string, m *method, arguments, options map[string]string) string {
	switch solver {
	case SciPy:
		if len(options) > 0 {
			arguments["options"] = "{" + joinEntries(options, "%q: %s") + "}"
		}
	case Optax:
		const memoryKey = "memory_size"
		searchOptions := map[string]string{}
		for name, value := range options {
			if name == memoryKey || name == "max_steps" || name == "gtol" {
				arguments[name] = value
			} else {
				searchOptions[name] = value
			}
		}
		if len(searchOptions) > 0 || arguments["linesearch"] != "" {
			if limit := m.findBinding(record.ParameterMaxIter); searchOptions[limit.name] == "" {
				searchOptions[limit.name] = formatValue(limit.defaultValue) // a required argument
			}
			if m.search == "strong-wolfe" {
				searchOptions["initial_guess_strategy"] = `"one"` // as in optax.lbfgs
			}
			arguments["linesearch"] = fmt.Sprintf("optax.scale_by_%s_linesearch(%s)", m.selectors["linesearch"], joinEntries(searchOptions, "%s=%s"))
		}
	default:
		maps.Copy(arguments, options)
	}
	return joinEntries(arguments, "%s=%s")
}

func joinEntries(entries map[string]string, format string) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		parts = append(parts, fmt.Sprintf(format, name, entries[name]))
	}
	return strings.Join(parts, ", ")
}

func formatValue(value record.Value) string {
	if value.Word != "" {
		return formatPython(value.Word)
	}
	return value.String()
}

// formatOptionValue also accepts a word that is JSON text.
func formatOptionValue(value record.Value) string {
	var decoded any
	if json.Unmarshal([]byte(value.Word), &decoded) == nil {
		return formatPython(decoded)
	}
	return formatValue(value)
}

func formatPython(value any) string {
	switch value {
	case nil:
		return "None"
	case true:
		return "True"
	case false:
		return "False"
	}
	text, _ := json.Marshal(value) // the value came from JSON
	return string(text)
}
