package external

import (
	"reflect"
	"testing"

	"github.com/stepsweep/stepsweep/record"
)

func TestImportOptionsInvertsExportOptions(t *testing.T) {
	for _, c := range []struct {
		solver  string
		options map[string]any
		own     string
	}{
		{SciPy, map[string]any{"method": "CG", "jac": "2-point", "c1": 0.01, "c2": 0.2, "maxiter": 5.0, "norm": 2.0}, `{"jac":"2-point","norm":2}`},
		{SciPy, map[string]any{"method": "L-BFGS-B", "jac": nil, "maxls": 7.0, "maxcor": 3.0, "gtol": -1.0}, `{"gtol":-1}`},
		{Torch, map[string]any{"line_search_fn": nil, "lr": 0.1, "history_size": 5.0, "max_iter": 20.0, "tolerance_grad": 0.0}, ""},
	} {
		setting := ImportOptions(c.solver, c.options)
		if exported := ExportOptions(setting); !reflect.DeepEqual(exported, c.options) || setting.Options != c.own {
			t.Errorf("%v became %v, with the options %s", c.options, exported, setting.Options)
		}
	}
}

func TestFormatChange(t *testing.T) {
	type changes = map[string]record.Value
	bfgs := ImportOptions(SciPy, map[string]any{"method": "BFGS"})
	torch := ImportOptions(Torch, map[string]any{})
	optax := ImportOptions(Optax, map[string]any{"linesearch": "zoom"})
	custom := &record.Setting{Solver: "mine"}
	custom.SetValue(record.ParameterRho, record.Value{Number: 0.9})
	for _, c := range []struct {
		setting  *record.Setting
		changes  changes
		expected string // empty if the solver cannot make the change
	}{
		{bfgs, changes{"c2": {Number: 0.1}}, `options={"c2": 0.1}`},
		{bfgs, changes{"method": {Word: "lbfgs"}, "max_iter": {Number: 50}}, `method="L-BFGS-B", options={"maxls": 50}`},
		{bfgs, changes{"gradient": {Word: "central"}, "options.disp": {Word: "true"}}, `jac="3-point", options={"disp": True}`},
		{bfgs, changes{"max_iter": {Number: 50}}, ""},
		{bfgs, changes{"search": {Word: "hager-zhang"}}, ""},
		{bfgs, changes{"gtol": {Word: "auto"}}, ""},
		{bfgs, changes{"initial_points": {Word: "[[1]]"}}, ""},
		{torch, changes{"search": {Word: "strong-wolfe"}, "alpha_init": {Number: 1}}, `line_search_fn="strong_wolfe", lr=1`},
		{torch, changes{"f_scale": {Word: "start"}}, ""},
		{optax, changes{"search": {Word: "armijo"}, "rho": {Number: 0.5}}, "linesearch=optax.scale_by_backtracking_linesearch(decrease_factor=0.5, max_backtracking_steps=20)"},
		{custom, changes{"rho": {Number: 0.5}}, "rho=0.5"},
		{custom, changes{"c2": {Number: 0.5}}, ""},
	} {
		if code, ok := FormatChange(c.setting, c.changes); code != c.expected || ok != (c.expected != "") {
			t.Errorf("%s with %v: got %q, %t, expected %q", c.setting.Solver, c.changes, code, ok, c.expected)
		}
	}
}
