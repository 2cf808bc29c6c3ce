package ranking

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/analysis/sqlvalue"
	"github.com/stepsweep/stepsweep/backend/builtin"
	"github.com/stepsweep/stepsweep/internal/gridtext"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// FormatWinner returns the best setting as lines of a grid, or "" if no run made any progress or IsPremature.
// It omits the parameters that have their default value and were not swept. The winner of a tune is
// that of its search, since the order of a ranking favours the settings with the most runs there.
func (r *Ranking) FormatWinner() string {
	if r.tunedWinner != "" {
		return r.tunedWinner
	}
	if len(r.Best) == 0 || r.IsPremature() || r.Best[0].SolvedCount == 0 && r.Best[0].Digits == 0 {
		return ""
	}
	hasScript := false
	for _, problem := range r.runs.Problems {
		hasScript = hasScript || problem.IsScript
	}
	return FormatSetting(r.Best[0].Setting, r.Keys, hasScript)
}

// minPartialRunCount is the number of runs that the first setting of an unfinished sweep needs to be
// called the winner, unless it was run on every instance.
const minPartialRunCount = scoring.MinStartCount

// IsPremature reports whether a sweep is unfinished, and its first setting has too few runs to be its winner.
func (r *Ranking) IsPremature() bool {
	return r.Coverage == Partial && r.SettingCount > 1 && len(r.Best) > 0 && r.Best[0].RunCount < int64(min(minPartialRunCount, r.InstanceCount))
}

// FormatSetting returns a setting as lines of a grid. It omits the parameters that have the built-in
// solver's default value, except requiredKeys. If hasScript is set it names the built-in solver too,
// since the default solver of a script problem is the script's own.
func FormatSetting(setting []scoring.Parameter, requiredKeys []string, hasScript bool) (lines string) {
	defaultKeys := listDefaultKeys(setting)
	for _, p := range setting {
		switch {
		case p.Key == scoring.DefinitionKey:
			lines = formatSolver(store.ToString(p.Value), lines)
			continue
		case p.Key == "solver_version", p.Key == "solver" && p.Value == builtin.Name && !hasScript, p.Value == "{}":
			continue
		case p.Key == "options":
			_ = json.Unmarshal([]byte(store.ToString(p.Value)), &p.Value) // the column is valid JSON
		case p.Key == "safeguards":
			p.Value = p.Value == int64(1)
		}
		if isAlgorithmKey(p.Key) || slices.Contains(requiredKeys, p.Key) || !slices.Contains(defaultKeys, p.Key) && !isNeutralValue(p) {
			lines += p.Key + " = " + gridtext.FormatValue(p.Value) + "\n"
		}
	}
	return lines
}

// formatSolver completes solverLine, which has only a name, from the JSON of the solver's definition.
func formatSolver(definitionJSON, solverLine string) string {
	var definition map[string]any
	_ = json.Unmarshal([]byte(definitionJSON), &definition) // empty for the built-in solver
	if command := definition["command"]; command != nil {
		return "solver = " + gridtext.FormatValue(map[string]any{"command": command, "name": definition["name"]}) + "\n"
	}
	if python := definition["python"]; python != nil && python != "python3" {
		return solverLine + "python = " + gridtext.FormatValue(python) + "\n"
	}
	return solverLine
}

// isNeutralValue reports whether a parameter that every solver may have is turned off.
func isNeutralValue(p scoring.Parameter) bool {
	return p.Key == "safeguards" && p.Value == true || strings.HasSuffix(p.Key, "_scale") && p.Value == "none"
}

// listDefaultKeys returns the keys of the parameters that have the built-in solver's default value.
func listDefaultKeys(parameters []scoring.Parameter) (keys []string) {
	if parameters[0].Value != builtin.Name {
		return nil
	}
	var setting record.Setting
	for _, declared := range builtin.NewSolver().ListParameters() {
		i := slices.IndexFunc(parameters, func(p scoring.Parameter) bool { return p.Key == declared.ID.String() })
		if i < 0 {
			continue
		}
		value := sqlvalue.ToRecordValue(parameters[i].Value)
		if value.Word != "" && !slices.Contains(declared.Words, value.Word) {
			return nil // such as a Go program's own search, whose defaults are unknown here
		}
		if declared.Default != nil && declared.Default(&setting) == value {
			keys = append(keys, parameters[i].Key)
		}
		setting.SetValue(declared.ID, value)
	}
	return keys
}

// FormatInstanceKeys returns the lines of a sweep's grid that define its instances, and the sweep's
// overrides of those keys. Paths are relative to the directory of that grid.
func FormatInstanceKeys(sweep store.Sweep) (lines string, overrides []string, err error) {
	table, err := gridtext.Parse(sweep.Grid, nil)
	table = selectInstanceKeys(table)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		lines += key + " = " + gridtext.FormatValue(table[key]) + "\n"
	}
	for _, assignment := range sweep.Overrides {
		if override, err := gridtext.ParseOverride(assignment); err == nil && definesInstance(override.Key) {
			overrides = append(overrides, assignment)
		}
	}
	return lines, overrides, err
}

func definesInstance(key string) bool {
	key, _, _ = strings.Cut(strings.ToLower(key), ".")
	return key == "problem" || key == "initial_points" || slices.Contains(InstanceKeys, key)
}

// selectInstanceKeys reduces a table of a grid to the keys that define instances, and to its distinct blocks.
func selectInstanceKeys(table map[string]any) map[string]any {
	selected := maps.Clone(table)
	maps.DeleteFunc(selected, func(key string, _ any) bool { return !definesInstance(key) })
	allBlocks, _ := table["grid"].([]any)
	var blocks []any
	for _, element := range allBlocks {
		block, _ := element.(map[string]any)
		if block = selectInstanceKeys(block); !slices.ContainsFunc(blocks, func(other any) bool { return reflect.DeepEqual(other, block) }) {
			blocks = append(blocks, block)
		}
	}
	if len(blocks) == 1 {
		maps.Copy(selected, blocks[0].(map[string]any))
	} else if len(blocks) > 1 {
		selected["grid"] = blocks
	}
	return selected
}
