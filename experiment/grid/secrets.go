package grid

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/record"
)

// ListSensitiveArguments returns the arguments of every program that the plan names, and each text
// option as NAME=VALUE, for redact.MaskText to find secrets in.
func (p *Plan) ListSensitiveArguments() (arguments []string) {
	for _, problem := range p.Problems {
		arguments = append(append(arguments, problem.spec.Command...), problem.spec.Script...)
	}
	for _, solver := range p.solvers.instances {
		arguments = append(arguments, solver.definition.Command...)
	}
	for _, b := range p.blocks {
		for name, values := range b.options {
			for _, value := range values {
				if assignment, isText := formatOptionAssignment(name, value.Word); isText {
					arguments = append(arguments, assignment)
				}
			}
		}
	}
	return removeDuplicates(arguments)
}

func formatOptionAssignment(name, valueJSON string) (assignment string, isText bool) {
	var text string
	isText = strings.HasPrefix(valueJSON, `"`) && json.Unmarshal([]byte(valueJSON), &text) == nil
	return name + "=" + text, isText
}

// maskOption returns the JSON value of an option with its secrets masked.
func maskOption(name, valueJSON string) string {
	if assignment, isText := formatOptionAssignment(name, valueJSON); isText {
		if masked := redact.MaskArguments([]string{assignment})[0]; masked != assignment {
			return *encodeJSON(strings.TrimPrefix(masked, name+"="))
		}
	}
	return valueJSON
}

// MaskSetting returns setting in the form to store: with the secrets of its options masked, and its key unchanged.
func MaskSetting(setting *record.Setting) *record.Setting {
	if !strings.Contains(setting.Options, `:"`) {
		return setting
	}
	var options map[string]json.RawMessage
	_ = json.Unmarshal([]byte(setting.Options), &options) // Options is a JSON object
	for name, value := range options {
		options[name] = json.RawMessage(maskOption(name, string(value)))
	}
	masked := *setting
	masked.Options = *encodeJSON(options)
	return &masked
}

// restoreOptions replaces each masked option of axes with the one value in the plan, or in the
// script's call, that it can stand for. script may be nil.
func (p *Plan) restoreOptions(axes *settingAxes, script *record.Setting) error {
	for name, values := range axes.options {
		if len(values) != 1 || !strings.Contains(values[0].Word, redact.Mask) {
			continue
		}
		var candidates, matches []record.Value
		if script != nil {
			candidates = newSettingAxes(nil, script).options[name]
		}
		for _, b := range p.blocks {
			candidates = append(candidates, b.options[name]...)
		}
		for _, candidate := range removeDuplicates(candidates) {
			if maskOption(name, candidate.Word) == values[0].Word {
				matches = append(matches, candidate)
			}
		}
		if len(matches) != 1 {
			return fmt.Errorf("option %s is masked in the database; give its value with -grid or -set options.%[1]s=VALUE", name)
		}
		axes.options[name] = matches
	}
	return nil
}
