package space

import (
	"slices"

	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/record"
)

// defaultAxes is searched if a grid has no axis. A solver ignores the keys and values that it lacks.
var defaultAxes = []grid.SpaceAxis{
	{Key: "method", Values: newWords("lbfgs", "bfgs", "cg", "newton", "gauss-newton", "slsqp")},
	{Key: "search", Values: newWords("wolfe", "strong-wolfe", "armijo", "armijo-interpolated", "more-thuente", "hager-zhang", "nonmonotone")},
	{Key: "c1", Values: newNumbers(1e-4, 0.01, 0.1)},
	{Key: "c2", Values: newNumbers(0.1, 0.4, 0.7, 0.9)},
	{Key: "rho", Values: newNumbers(0.2, 0.5)},
	{Key: "alpha_init", Values: newWords("unit", "interpolated", "barzilai-borwein")},
	{Key: "memory", Values: newNumbers(5, 15, 40)},
	{Key: "cg_formula", Values: newWords("polak-ribiere", "hager-zhang")},
	{Key: "x_scale", Values: newWords("none", "start", "curvature")},
	{Key: "f_scale", Values: newWords("none", "start")},
}

// maxDims excludes the methods whose own arithmetic, which the search does not count, would dominate.
var maxDims = map[string]int{"bfgs": 1000, "newton": 200, "gauss-newton": 200, "slsqp": 200}

func newWords(words ...string) (values []record.Value) {
	for _, word := range words {
		values = append(values, record.Value{Word: word})
	}
	return values
}

func newNumbers(numbers ...float64) (values []record.Value) {
	for _, number := range numbers {
		values = append(values, record.Value{Number: number})
	}
	return values
}

// listDefaultAxes returns the default axes that block does not set, reduced to the values that one
// of its solvers accepts, and extended by the value of the default setting.
func listDefaultAxes(block *grid.Space, problems []grid.Instance) (axes []grid.SpaceAxis) {
	dim, hasZero := 0, false // a start with a zero does not tell the scale of that variable
	for _, instance := range problems {
		dim, hasZero = max(dim, instance.Problem.Dim), hasZero || slices.Contains(instance.Start.Point, 0)
	}
	defaultSetting, _ := block.BuildSetting(nil)
	for _, axis := range defaultAxes {
		id := findParameter(axis.Key)
		values := slices.DeleteFunc(slices.Clone(axis.Values), func(value record.Value) bool {
			limit, isLimited := maxDims[value.Word]
			return isLimited && dim > limit || hasZero && id == record.ParameterXScale && value.Word == "start" ||
				!acceptsValue(block, id, value)
		})
		if id == record.ParameterAlphaInit && len(values) == 0 && acceptsValue(block, id, record.Value{Number: 1}) {
			values = newNumbers(1) // a learning rate
		}
		if defaultSetting != nil {
			if value, isSet := defaultSetting.GetValue(id); isSet && !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
		if len(values) > 1 && !block.HasKey(axis.Key) {
			axes = append(axes, grid.SpaceAxis{Key: axis.Key, Values: values})
		}
	}
	return axes
}

// acceptsValue is false for a parameter that takes any value, as those of a command solver do,
// since nothing says that the command reads it.
func acceptsValue(block *grid.Space, id record.ParameterID, value record.Value) bool {
	for _, solver := range block.Solvers {
		for _, p := range solver.ListParameters() {
			if p.ID == id && p.Default != nil && (slices.Contains(p.Words, value.Word) || value.Word == "" && p.Range != nil && p.Range.Contains(value.Number)) {
				return true
			}
		}
	}
	return false
}
