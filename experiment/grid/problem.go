package grid

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// maxProblems limits the problems of a grid, counting each value of their own axes.
const maxProblems = 100_000

// maxVariables bounds the sum of the problems' sizes, since a plan holds a start for each.
const maxVariables = 100_000_000

// A specEdits lists the values that one key of a problem table takes, each as an edit of a Spec.
type specEdits []func(*problems.Spec)

// problemKeys reads each key of a problem table.
var problemKeys = map[string]func(node) (specEdits, error){
	"name":      newValueReader(node.readLine, func(s *problems.Spec, v string) { s.Name = v }),
	"builtin":   newAxisReader(readBuiltinNames, func(s *problems.Spec, v string) { s.Builtin = v }),
	"quadratic": newValueReader(node.readNumbers, func(s *problems.Spec, v []float64) { s.Quadratic = v }),
	"logistic":  newValueReader(node.readLine, func(s *problems.Spec, v string) { s.Logistic = v }),
	"formula":   newValueReader(node.readText, func(s *problems.Spec, v string) { s.Formula = v }),
	"fit":       newValueReader(node.readText, func(s *problems.Spec, v string) { s.Fit = v }),
	"equations": newValueReader(newListReader(node.readText), func(s *problems.Spec, v []string) { s.Equations = v }),
	"command":   newValueReader(readCommand, func(s *problems.Spec, v []string) { s.Command = v }),
	"script":    newValueReader(readCommand, func(s *problems.Spec, v []string) { s.Script = v }),
	"data":      newValueReader(node.readLine, func(s *problems.Spec, v string) { s.Data = v }),
	"label":     newValueReader(node.readLine, func(s *problems.Spec, v string) { s.Label = v }),
	"response":  newValueReader(node.readLine, func(s *problems.Spec, v string) { s.Response = v }),
	"columns":   newValueReader(newListReader(node.readLine), func(s *problems.Spec, v []string) { s.Columns = v }),
	"variables": newValueReader(newListReader(node.readLine), func(s *problems.Spec, v []string) { s.Variables = v }),
	"depends":   newValueReader(newListReader(node.readLine), func(s *problems.Spec, v []string) { s.Depends = v }),

	"dim":         newAxisReader(newRangeReader(record.NewIntegerRange(1, 1e9)), func(s *problems.Spec, v record.Value) { s.Dim = int(v.Number) }),
	"call":        newAxisReader(newRangeReader(record.NewIntegerRange(1, 1e9)), func(s *problems.Spec, v record.Value) { s.Call = int(v.Number) }),
	"condition":   newAxisReader(newRangeReader(newRangeFrom(1)), func(s *problems.Spec, v record.Value) { s.Condition = v.Number }),
	"l2":          newAxisReader(newRangeReader(newRangeFrom(0)), func(s *problems.Spec, v record.Value) { s.L2 = v.Number }),
	"standardize": newAxisReader(newListReader(node.readBoolean), func(s *problems.Spec, v bool) { s.Standardize = v }),
}

func newAxisReader[T any](read func(node) ([]T, error), set func(*problems.Spec, T)) func(node) (specEdits, error) {
	return func(n node) (edits specEdits, err error) {
		values, err := read(n)
		for _, v := range values {
			edits = append(edits, func(s *problems.Spec) { set(s, v) })
		}
		return edits, err
	}
}

func newValueReader[T any](read func(node) (T, error), set func(*problems.Spec, T)) func(node) (specEdits, error) {
	return newAxisReader(func(n node) ([]T, error) { v, err := read(n); return []T{v}, err }, set)
}

func newListReader[T any](read func(node) (T, error)) func(node) ([]T, error) {
	return func(n node) ([]T, error) { return readList(n, read) }
}

func newRangeReader(allowed *record.Range) func(node) ([]record.Value, error) {
	return func(n node) ([]record.Value, error) { return readAxis(n, nil, allowed) }
}

func readBuiltinNames(n node) (names []string, err error) {
	entries, err := readList(n, node.readLine)
	for _, name := range entries {
		name = strings.ToLower(strings.TrimSpace(name))
		if slices.Contains([]string{"logistic", "formula", "fit", "equations", "command", "script"}, name) {
			return nil, n.errorf("%s is a kind of problem, not a built-in one; write problem = { %[1]s = … }", name)
		}
		if set := problems.ListProblemSet(name); set != nil {
			names = append(names, set...)
		} else {
			names = append(names, name)
		}
	}
	return names, err
}

func readCommand(n node) ([]string, error) {
	if text, ok := n.value.(string); ok && strings.Contains(text, " ") {
		words, _ := json.Marshal(strings.Fields(text))
		return nil, n.errorf("%s is started with no shell, so write it as a list: %s", n.key, words)
	}
	return readList(n, func(word node) (string, error) {
		if text, ok := word.value.(string); ok {
			return text, nil
		}
		return "", word.newValueError("a list of words, each in quotes")
	})
}

// readSpecs expands one item of the problem key: a name, or a table whose numbers may be axes.
// Overrides come from -set problem.KEY, and apply where the kind has that key.
func readSpecs(n node, overrides table, applied map[string]bool) ([]problems.Spec, error) {
	t := table{"builtin": n}
	if _, isName := n.value.(string); !isName {
		if !n.isTable() {
			return nil, n.newValueError(`a name such as "rosenbrock", or a table such as { formula = "x^2" }`)
		}
		var err error
		if t, err = n.readTable(); err != nil {
			return nil, err
		}
	}
	kind, err := findKind(n, t)
	if err != nil {
		return nil, err
	}
	known := slices.Concat([]string{kind.Key, "name"}, kind.Options)
	if err := t.checkKnownKeys(known); err != nil {
		return nil, err
	}
	constants := table{}
	if given, ok := t["constants"]; ok {
		if constants, err = given.readEntries(); err != nil {
			return nil, err
		}
		delete(t, "constants")
	}
	for key, value := range overrides {
		if name, ok := strings.CutPrefix(key, "constants."); ok && constants[name].value != nil {
			constants[name], applied[key] = value, true
		} else if slices.Contains(known, key) && key != "constants" {
			t[key], applied[key] = value, true
		}
	}
	return expandSpecs(n, kind, t, constants)
}

func findKind(n node, t table) (problems.Kind, error) {
	var found []problems.Kind
	var keys []string
	for _, kind := range problems.ListKinds() {
		if keys = append(keys, kind.Key); t[kind.Key].value != nil {
			found = append(found, kind)
		}
	}
	if len(found) == 1 {
		return found[0], nil
	}
	if err := t.checkKnownKeys(append(slices.Sorted(maps.Keys(problemKeys)), "constants")); err != nil {
		return problems.Kind{}, err
	}
	return problems.Kind{}, n.errorf("a problem table needs exactly one of the keys %s", strings.Join(keys, ", "))
}

func expandSpecs(n node, kind problems.Kind, t, constants table) ([]problems.Spec, error) {
	specs := []problems.Spec{{Kind: kind.Key}}
	multiply := func(edits specEdits, err error) error {
		if err != nil {
			return err
		}
		if len(specs)*len(edits) > maxProblems {
			return newProblemLimitError(n)
		}
		var product []problems.Spec
		for _, spec := range specs {
			for _, edit := range edits {
				product = append(product, spec)
				edit(&product[len(product)-1])
			}
		}
		specs = product
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(t)) {
		if err := multiply(problemKeys[key](t[key])); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(constants)) {
		read := newAxisReader(newRangeReader(&record.Range{Low: math.Inf(-1), High: math.Inf(1)}), func(s *problems.Spec, v record.Value) {
			values := map[string]float64{name: v.Number}
			maps.Copy(values, s.Constants)
			s.Constants = values
		})
		if err := multiply(read(constants[name])); err != nil {
			return nil, err
		}
	}
	return specs, nil
}

func newProblemLimitError(n node) error {
	return n.errorf("the grid has over %s problems, which is the limit; take fewer values", humanize.Comma(maxProblems))
}

// sumDimensions adds up the sizes that are known before the problems are built.
func sumDimensions(specs []problems.Spec) (sum int) {
	for _, spec := range specs {
		sum += spec.Dim
	}
	return sum
}

func newVariableLimitError(n node) error {
	return n.errorf("the problems have over %s variables between them, which is the limit; take fewer or smaller values of dim",
		humanize.Comma(maxVariables))
}
