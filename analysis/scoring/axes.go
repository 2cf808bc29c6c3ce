package scoring

import (
	"slices"

	"github.com/stepsweep/stepsweep/analysis/sqlvalue"
	"github.com/stepsweep/stepsweep/store"
)

// A Parameter is a grid key with its value: an int64, a float64, a string, or nil if unused.
type Parameter struct {
	Key   string
	Value any
}

func (p Parameter) String() string { return p.Key + "=" + sqlvalue.FormatExactValue(p.Value) }

// DefinitionKey names the axis that says how to start an external solver. It is no parameter.
const DefinitionKey = "solver_definition"

// An Axis is one parameter of a list of settings, dictionary-encoded.
type Axis struct {
	Key    string
	Values []any
	codes  []int32 // by setting; nil if there is one value
}

// Varies reports whether the axis has several values, NULL included.
func (a *Axis) Varies() bool { return len(a.Values) > 1 }

// GetCode returns the index in Values of a setting's value.
func (a *Axis) GetCode(setting int32) int32 {
	if a.codes == nil {
		return 0
	}
	return a.codes[setting]
}

// GetValue returns a setting's value.
func (a *Axis) GetValue(setting int32) any { return a.Values[a.GetCode(setting)] }

// DistinguishesSettings reports whether the axis has several values where it is used. NULL counts
// as a value for an optional limit, but not for a parameter that a method or search ignores.
func (a *Axis) DistinguishesSettings() bool {
	if a.Key == DefinitionKey {
		return false
	}
	if slices.Contains(a.Values, nil) && !store.IsOptionalParameter(a.Key) {
		return len(a.Values) > 2
	}
	return a.Varies()
}

// Axes holds a list of settings by column, in the order of the parameter table.
type Axes []*Axis

// FilterAxes returns the axes that satisfy predicate.
func (axes Axes) FilterAxes(predicate func(*Axis) bool) Axes {
	return slices.DeleteFunc(slices.Clone(axes), func(a *Axis) bool { return !predicate(a) })
}

// CompareSettings orders two settings lexicographically by value.
func (axes Axes) CompareSettings(a, b int32) int {
	for _, axis := range axes {
		if axis.GetCode(a) != axis.GetCode(b) {
			return sqlvalue.CompareValues(axis.GetValue(a), axis.GetValue(b))
		}
	}
	return 0
}

// HashSetting is equal for settings that agree on all axes.
func (axes Axes) HashSetting(setting int32) (hash uint64) {
	for _, axis := range axes {
		hash = MixHash(hash, uint64(axis.GetCode(setting)))
	}
	return hash
}

// GetParameters returns a setting's value on each axis.
func (axes Axes) GetParameters(setting int32) (parameters []Parameter) {
	for _, axis := range axes {
		parameters = append(parameters, Parameter{axis.Key, axis.GetValue(setting)})
	}
	return parameters
}

// ListKeys returns the key of each axis.
func (axes Axes) ListKeys() (keys []string) {
	for _, axis := range axes {
		keys = append(keys, axis.Key)
	}
	return keys
}

// FindAxis returns the axis of a key, or nil.
func (axes Axes) FindAxis(key string) *Axis {
	if i := slices.Index(axes.ListKeys(), key); i >= 0 {
		return axes[i]
	}
	return nil
}

// NewNoiseGetter returns a function that gives the standard deviation of the noise in a setting's f.
func (axes Axes) NewNoiseGetter() func(setting int32) float64 {
	axis := axes.FindAxis("noise")
	return func(setting int32) float64 {
		noise, _ := axis.GetValue(setting).(float64)
		return noise
	}
}
