package grid

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/stepsweep/stepsweep/record"
)

// An Axis describes one key of a block.
type Axis struct {
	Key, Values string
	Default     bool // the grid does not set it
}

// ListAxes describes the keys of each block.
func (p *Plan) ListAxes() (blocks [][]Axis) {
	for _, b := range p.blocks {
		axes := append(describeProblems(b.problems), Axis{"initial_points", b.starts.label, b.keys["initial_points"].value == nil})
		for _, key := range b.listKeys() {
			var values []record.Value // one of each branch that uses the key
			id := slices.Index(record.ParameterKeys[:], key)
			for _, branch := range b.branches {
				if key == "solver" {
					values = append(values, record.Value{Word: branch.solver.GetName()})
				} else if id >= 0 && branch.axes[id] != nil {
					values = append(values, branch.axes[id][0])
				}
			}
			if given := b.listValues(key); given != nil && (values != nil || id < 0) {
				axes = append(axes, Axis{key, formatValues(given), false})
			} else if values != nil {
				axes = append(axes, Axis{key, formatValues(removeDuplicates(values)), true})
			}
		}
		blocks = append(blocks, axes)
	}
	return blocks
}

// describeProblems gives a row to each problem with more to show than its name, and one to the rest.
func describeProblems(list []*Problem) []Axis {
	const maxRows = 20
	var names, plainNames, rows []string
	byName := map[string][]*Problem{}
	for _, p := range list {
		if byName[p.Row.Name] == nil {
			names = append(names, p.Row.Name)
		}
		byName[p.Row.Name] = append(byName[p.Row.Name], p)
	}
	for _, name := range names {
		if description := describeProblemAxes(byName[name]); description != "" && len(rows) < maxRows {
			rows = append(rows, name+" with "+description)
		} else {
			plainNames = append(plainNames, name)
		}
	}
	if len(plainNames) > 0 {
		rows = append(rows, formatValues(plainNames))
	}
	axes := make([]Axis, len(rows))
	for i, row := range rows {
		axes[i] = Axis{Key: "problem", Values: row}
	}
	return axes
}

// describeProblemAxes describes the values that problems of one name take, and the order of their variables.
func describeProblemAxes(variants []*Problem) string {
	const maxVariableCount = 10
	var keys, parts []string
	values := map[string][]any{}
	for _, p := range variants {
		for key, value := range p.iterateAxisValues {
			if values[key] == nil {
				keys = append(keys, key)
			}
			values[key] = append(values[key], value)
		}
	}
	for _, key := range keys {
		if values[key] = removeDuplicates(values[key]); len(values[key]) > 1 || key != "dim" || variants[0].spec.Dim > 0 {
			parts = append(parts, key+" = "+formatValues(values[key]))
		}
	}
	if p := variants[0]; p.Variables != nil && p.Dim <= maxVariableCount && p.spec.Dim == 0 {
		parts = append(parts, "variables "+formatValues(p.Variables()))
	}
	return strings.Join(parts, "; ")
}

func formatValues[T any](values []T) string {
	const maxListedCount, shownCount = 10, 3
	words := make([]string, min(len(values), maxListedCount))
	for i := range words {
		words[i] = fmt.Sprint(values[i])
	}
	if len(values) <= maxListedCount {
		return strings.Join(words, ", ")
	}
	return fmt.Sprintf("%s … %v (%s values)", strings.Join(words[:shownCount], ", "), values[len(values)-1],
		humanize.Comma(int64(len(values))))
}
