package protocol

import (
	"maps"
	"slices"
	"sync"

	"github.com/stepsweep/stepsweep/backend/builtin"
	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/record"
)

// anyWord among a parameter's words means that it accepts every word.
const anyWord = "*"

// ListGenericParameters returns the parameters that a user's own solver may have. None has a default.
var ListGenericParameters = sync.OnceValue(func() (parameters []record.Parameter) {
	for _, parameter := range builtin.NewSolver().ListParameters() {
		if parameter.ID > record.ParameterTimeout { // the later ones change the objective, not the solver
			continue
		}
		parameter.Default, parameter.IsUsed = nil, nil
		if parameter.ID <= record.ParameterSearch {
			parameter.Words = []string{anyWord}
		}
		parameters = append(parameters, parameter)
	}
	return parameters
})

// NewSetting returns the setting of a solver that reported its options. An option that is a valid
// value of a parameter becomes that parameter.
func NewSetting(solver, version string, options map[string]any) *record.Setting {
	setting := external.ImportOptions(solver, options)
	if setting == nil {
		setting, options = &record.Setting{Solver: solver}, maps.Clone(options)
		for _, parameter := range ListGenericParameters() {
			number, isNumber := options[parameter.ID.String()].(float64)
			word, _ := options[parameter.ID.String()].(string)
			value := record.Value{Number: number, Word: word}
			if (isNumber || word != "") && parameter.Accepts(value) || word != "" && slices.Contains(parameter.Words, anyWord) {
				setting.SetValue(parameter.ID, value)
				delete(options, parameter.ID.String())
			}
		}
		setting.Options = external.EncodeOptions(options)
	}
	setting.SolverVersion = version
	setting.UpdateKey()
	return setting
}

// GetOptions returns the options of a setting's start event.
func GetOptions(setting *record.Setting) map[string]any {
	if options := external.ExportOptions(setting); options != nil {
		return options
	}
	options := map[string]any{}
	for _, parameter := range ListGenericParameters() {
		if value, isSet := setting.GetValue(parameter.ID); value.Word != "" {
			options[parameter.ID.String()] = value.Word
		} else if isSet {
			options[parameter.ID.String()] = value.Number
		}
	}
	maps.Copy(options, external.DecodeOptions(setting))
	return options
}
