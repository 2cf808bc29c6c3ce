package store_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

func TestSelections(t *testing.T) {
	r := writeTwoSweeps(t)
	for _, c := range []struct {
		store.Selection
		expected []int64
	}{
		{store.Selection{}, []int64{1, 2, 3, 5}},
		{store.Selection{Sweep: 2}, []int64{2, 5}},
		{store.Selection{Sweep: 2, Where: "rho = 0.5 OR search = 'golden'"}, []int64{2}},
		{store.Selection{Sweep: 1, Where: "runs.xtol IS NULL -- it's off"}, []int64{1, 3}},
		{store.Selection{Where: "search != ');' /* ( */ AND rho > 0.6"}, []int64{5}},
		{store.Selection{Where: "run_id = 1 OR run_id = 2"}.And("run_id = 2 OR run_id = 3"), []int64{2}},
	} {
		var actual, fromTable []int64
		for _, run := range collectRows(r.Runs(t.Context(), c.Selection)) {
			actual = append(actual, run.ID)
		}
		for cells, err := range r.Rows(t.Context(), "SELECT run_id FROM "+c.BuildRunRowsSQL()+" ORDER BY 1") {
			fromTable = append(fromTable, must(cells, err)[0].(int64))
		}
		if n := must(r.CountRuns(t.Context(), c.Selection)); !slices.Equal(actual, c.expected) || !slices.Equal(fromTable, c.expected) || int(n) != len(c.expected) {
			t.Errorf("%+v: runs %v, rows %v, count %d", c, actual, fromTable, n)
		}
	}
}

func TestSweepSelectionNeedsNoSort(t *testing.T) {
	r := writeTwoSweeps(t)
	from := store.Selection{Sweep: 1, Where: "rho > 0"}.BuildRunsSQL()
	for cells, err := range r.Rows(t.Context(), "EXPLAIN QUERY PLAN SELECT * FROM "+from+" ORDER BY run_id") {
		if step := must(cells, err)[3].(string); !strings.HasPrefix(step, "SEARCH") {
			t.Errorf("the plan has the step %q", step)
		}
	}
}

func TestInvalidFilterIsInputError(t *testing.T) {
	r := writeTwoSweeps(t)
	for where, expected := range map[string]string{
		"methd = 'bfgs'":        `did you mean "method"`,
		"rate > 0.3":            `did you mean "rejection_rate"`,
		"search = strong-wolfe": "as in 'strong-wolfe'",
		"alpha > 1":             "belongs to steps",
		"1) OR (1":              "has no matching",
		"(rho > 1":              "never closed",
		"method = 'bfgs":        "never closed",
		"rho > 0; SELECT 1":     "';'",
		"rho = ?":               "'?'",
		"method = a\xffbcd":     "no such column",
		"rho >":                 "syntax error",
	} {
		if err := r.CheckFilter(t.Context(), store.Selection{Sweep: 1, Where: where}); !input.IsInputError(err) || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %s", where, err, expected)
		}
	}
}

func TestInputs(t *testing.T) {
	r := writeTwoSweeps(t)
	for sweep, expected := range map[int64][]string{
		1: {"search", "xtol"},             // rho is only unused, but xtol is off
		2: {"problem", "rho", "gradient"}, // one problem has no gradient of its own
	} {
		if actual := store.ListVaryingInputs(must(r.ReadInputs(t.Context(), store.Selection{Sweep: sweep}))); !slices.Equal(actual, expected) {
			t.Errorf("sweep %d: %v vary, expected %v", sweep, actual, expected)
		}
	}
	expected := []store.Input{
		{Name: "problem", Value: "pd"}, {Name: "dim", Value: int64(2)}, {Name: "initial_point", Value: "[-1.2,1e-300]"},
		{"method", true, false, "bfgs"}, {"search", true, false, "armijo"}, {"rho", true, false, 0.8},
		{"xtol", true, false, 1e-3}, {"gradient", true, false, "central"},
	}
	if actual := must(r.ReadInputs(t.Context(), store.Selection{Where: "run_id = 5"})); !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
	if actual := must(r.ReadInputs(t.Context(), store.Selection{Where: "false"})); actual != nil {
		t.Errorf("no run has the inputs %v", actual)
	}
}
