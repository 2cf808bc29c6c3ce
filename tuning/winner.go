package tuning

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/analysis/race"
	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/backend/builtin"
	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
	"github.com/stepsweep/stepsweep/tuning/search"
)

const contenderCount = 8

// updateRace copies the state of the search into t.race.
func (t *tuner) updateRace() {
	incumbents := t.search.ListIncumbents()
	t.race.SettingCount, t.race.InstanceCount = t.search.CountTriedSettings(), t.search.CountTriedInstances()
	t.race.Incumbents, t.race.Contenders = t.buildEntries(incumbents), t.buildEntries(t.search.ListContenders(contenderCount))
	if len(incumbents) == 0 {
		if t.race.Winner = t.race.Default; t.race.StopReason != race.Unfinished {
			t.race.Verdict = race.NoWinner
			if t.hasDefaultConverged() {
				t.race.Verdict = race.KeepDefault
			}
		}
		return
	}
	winner, _ := t.space.BuildSetting(incumbents[len(incumbents)-1].Indices) // the search resolved it
	parameters := slices.DeleteFunc(listParameters(winner), func(p scoring.Parameter) bool { return slices.Contains(ranking.InstanceKeys, p.Key) })
	t.race.Winner, t.race.Grid = listValues(winner), ranking.FormatSetting(parameters, t.space.Keys, t.hasScript)
	if winner.Solver != builtin.Name {
		t.race.Code = formatCode(winner, t.listChanges(winner))
	}
}

// formatCode returns changes in the solver's own terms. A scaling that the solver cannot express becomes a comment.
func formatCode(setting *record.Setting, changes map[string]record.Value) string {
	delete(changes, "solver")
	if code, ok := external.FormatChange(setting, changes); ok {
		return code
	}
	var comments strings.Builder
	for _, key := range []string{"x_scale", "f_scale"} {
		if value, ok := changes[key]; ok {
			fmt.Fprintf(&comments, "# The objective must also be rescaled as by %s = %q.\n", key, value.Word)
			delete(changes, key)
		}
	}
	code, _ := external.FormatChange(setting, changes) // empty if it cannot express the rest
	return comments.String() + code
}

func (t *tuner) buildEntries(estimates []search.Estimate) []race.Entry {
	entries := make([]race.Entry, len(estimates))
	for i, e := range estimates {
		setting, _ := t.space.BuildSetting(e.Indices)
		changes := t.listChanges(setting)
		var words []string
		for _, key := range t.space.Keys {
			if value, ok := changes[key]; ok && slices.Contains([]string{"solver", "method", "search"}, key) {
				words = append(words, value.Word)
			} else if ok {
				words = append(words, strings.TrimPrefix(key, "options.")+"="+value.String())
			}
		}
		entries[i] = race.Entry{Label: strings.Join(words, " "), Setting: listValues(setting), Evaluations: e.Evaluations, Cost: e.Cost,
			RunCount: e.RunCount, FailedCount: e.FailedCount, CappedCount: e.CappedCount}
	}
	return entries
}

// listChanges returns the setting's values on the axes of the search, without the scales that are off.
func (t *tuner) listChanges(setting *record.Setting) map[string]record.Value {
	changes := map[string]record.Value{"solver": {Word: setting.Solver}}
	var options map[string]json.RawMessage
	_ = json.Unmarshal([]byte(setting.Options), &options) // empty if there are none
	for name, text := range options {
		changes["options."+name] = record.Value{Word: string(text)}
	}
	for id := range record.ParameterCount {
		if value, isSet := setting.GetValue(id); isSet && value.Word != "none" {
			changes[id.String()] = value
		}
	}
	maps.DeleteFunc(changes, func(key string, _ record.Value) bool { return !slices.Contains(t.space.Keys, key) })
	return changes
}

// listParameters returns a setting as a ranking reads it from the database.
func listParameters(setting *record.Setting) (parameters []scoring.Parameter) {
	values := map[string]any{"solver": setting.Solver, scoring.DefinitionKey: setting.SolverDefinition, "options": setting.Options}
	for id := range record.ParameterCount {
		switch value, isSet := setting.GetValue(id); {
		case !isSet:
		case id == record.ParameterSafeguards:
			values[id.String()] = map[string]int64{"true": 1}[value.Word]
		case value.Word != "":
			values[id.String()] = value.Word
		default:
			values[id.String()] = value.Number
		}
	}
	for _, key := range store.ListSettingKeys() {
		if value := values[key]; value != nil && value != "" {
			parameters = append(parameters, scoring.Parameter{Key: key, Value: value})
		}
	}
	return parameters
}

// listValues returns a setting's columns of the runs view that are not NULL.
func listValues(setting *record.Setting) map[string]any {
	values := map[string]any{}
	for _, p := range listParameters(setting) {
		values[p.Key] = p.Value
	}
	for _, id := range []record.ParameterID{record.ParameterAlphaInit, record.ParameterRestart, record.ParameterFDStep} {
		if value, isSet := setting.GetValue(id); isSet {
			values[id.String()] = value.String()
		}
	}
	delete(values, scoring.DefinitionKey)
	return values
}
