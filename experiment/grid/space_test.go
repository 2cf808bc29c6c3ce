package grid

import (
	"testing"

	"github.com/stepsweep/stepsweep/record"
)

func readSpace(t *testing.T, text string) *Space {
	t.Helper()
	p, err := Read(t.Context(), Source{Text: text, IsSearchSpace: true})
	if err != nil {
		t.Fatal(err)
	}
	return p.ListSpaces()[0]
}

func TestSpaceBuildsTheSettingsOfAGrid(t *testing.T) {
	space := readSpace(t, rosenbrock+`search = ["wolfe", "armijo"]
		c1 = { from = 1e-6, to = 0.5, count = 65536 }
		c2 = { from = 0.2, to = 0.9, count = 65536 }
		max_steps = 7`)
	assertEqual(t, len(space.Axes), "3")
	for gridText, values := range map[string]map[string]record.Value{
		"":                            nil,
		"search = 'armijo'\nc1 = 0.5": {"search": {Word: "armijo"}, "c1": {Number: 0.5}, "c2": {Number: 0.2}},
		"method = 'cg'":               {"method": {Word: "cg"}},
	} {
		setting, err := space.BuildSetting(values)
		if expected := listJobs(mustRead(t, rosenbrock+"max_steps = 7\n"+gridText))[0].Setting; err != nil || setting.Key != expected.Key {
			t.Errorf("%v: got %v (%v), expected %v", values, setting, err, expected)
		}
	}
	for _, values := range []map[string]record.Value{
		{"search": {Word: "wolfe"}, "c1": {Number: 0.5}, "c2": {Number: 0.2}}, {"method": {Word: "simplex"}}, {"rho": {Number: 2}}, {"solver": {Word: "scipy"}},
	} {
		if _, err := space.BuildSetting(values); err == nil {
			t.Errorf("%v is accepted", values)
		}
	}
}

func TestHeldOutStartsAreNewAndInRange(t *testing.T) {
	for rule, bounds := range map[string][2]float64{
		"{ random = 20, low = 3, high = 4 }": {3, 4}, "{ lattice = 3, low = 3, high = 4 }": {3, 4}, "[[10, 10]]": {8, 12},
	} {
		space := readSpace(t, rosenbrock+"initial_points = "+rule)
		seen := map[string]bool{}
		for i := range space.InstanceCount {
			seen[space.GetInstance(i).Start.Key] = true
		}
		for _, instance := range space.ListHeldOutInstances(50, 1) {
			x := instance.Start.Point
			if seen[instance.Start.Key] || min(x[0], x[1]) < bounds[0] || max(x[0], x[1]) > bounds[1] {
				t.Errorf("%s: held-out start %v", rule, x)
			}
			seen[instance.Start.Key] = true
		}
	}
}
