package problems

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/problems/dataset"
)

// A Spec is one problem of a grid, with one value selected from every axis.
// The JSON names are the keys of a grid's problem table.
type Spec struct {
	Kind string `json:"kind"`
	Name string `json:"name,omitzero"`

	Builtin   string    `json:"builtin,omitzero"`
	Quadratic []float64 `json:"quadratic,omitzero"`
	Logistic  string    `json:"logistic,omitzero"`
	Formula   string    `json:"formula,omitzero"`
	Fit       string    `json:"fit,omitzero"`
	Equations []string  `json:"equations,omitzero"`
	Command   []string  `json:"command,omitzero"`
	Script    []string  `json:"script,omitzero"`

	Dim         int                `json:"dim,omitzero"`
	Call        int                `json:"call,omitzero"`
	Condition   float64            `json:"condition,omitzero"`
	L2          float64            `json:"l2,omitzero"`
	Standardize bool               `json:"standardize,omitzero"`
	Constants   map[string]float64 `json:"constants,omitzero"`

	Data      string   `json:"data,omitzero"`
	Label     string   `json:"label,omitzero"`
	Response  string   `json:"response,omitzero"`
	Columns   []string `json:"columns,omitzero"`
	Variables []string `json:"variables,omitzero"`
	Depends   []string `json:"depends,omitzero"`
}

// A Kind is one way to define a problem. Each registers itself from its own file.
type Kind struct {
	Key     string   // the key that selects it in a problem table
	Options []string // the other keys that it reads, apart from name
	Build   func(*Loader, Spec) (*Problem, error)
}

var kinds []Kind

func registerKind(k Kind) { kinds = append(kinds, k) }

// ListKinds returns the registered kinds, sorted by key.
func ListKinds() []Kind {
	return slices.SortedFunc(slices.Values(kinds), func(a, b Kind) int { return strings.Compare(a.Key, b.Key) })
}

// A Loader builds the problems of one grid, and reads each of their files once.
// Of the kinds, only script starts a program.
type Loader struct {
	Directory string // the base of relative paths
	cache     map[any]any
}

// Build returns the problem that spec describes.
func (l *Loader) Build(spec Spec) (*Problem, error) {
	i := slices.IndexFunc(kinds, func(k Kind) bool { return k.Key == spec.Kind })
	if i < 0 {
		return nil, fmt.Errorf("%q is not a kind of problem", spec.Kind)
	}
	p, err := kinds[i].Build(l, spec)
	if err == nil && spec.Name != "" {
		p.Name = spec.Name
	}
	return p, err
}

// ResolvePath resolves a path from the grid.
func (l *Loader) ResolvePath(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(l.Directory, name)
}

// loadTable reads a data file once for all problems of the grid.
func (l *Loader) loadTable(path string) (*dataset.Table, error) {
	type tableKey string
	path = l.ResolvePath(path)
	return l.loadOnce(tableKey(path), func() (*dataset.Table, error) { return dataset.ReadTable(path) })
}

// loadOnce returns the result of the first successful load for key, which must be comparable.
func (l *Loader) loadOnce[T any](key any, load func() (T, error)) (T, error) {
	if value, ok := l.cache[key]; ok {
		return value.(T), nil
	}
	value, err := load()
	if err == nil {
		if l.cache == nil {
			l.cache = map[any]any{}
		}
		l.cache[key] = value
	}
	return value, err
}
