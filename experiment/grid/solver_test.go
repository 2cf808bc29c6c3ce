package grid

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/record"
)

func listSettings(p *Plan) (settings []string) {
	for _, job := range listJobs(p) {
		s := job.Setting
		settings = append(settings, fmt.Sprint(s.Solver, ":", s.GetWord(record.ParameterMethod), s.Options))
	}
	return settings
}

func TestOptionsAreAxesOfExternalSolvers(t *testing.T) {
	fixture.RequireProgram(t, "sh")
	const text = rosenbrock + `solver = ["builtin", { command = ["sh", "-c", "cat", "--token=secret1234"], name = "mine" }]
		method = ["bfgs", "Custom"]
		options = { Rate = { from = 1, to = 2, step = 1 }, betas = [[0.9, 0.5]] }`
	p := mustRead(t, text)
	defer p.Close()
	assertEqual(t, listSettings(p), `[builtin:bfgs mine:bfgs{"Rate":1,"betas":[0.9,0.5]} mine:bfgs{"Rate":2,"betas":[0.9,0.5]} `+
		`mine:Custom{"Rate":1,"betas":[0.9,0.5]} mine:Custom{"Rate":2,"betas":[0.9,0.5]}]`)
	assertEqual(t, p.ExclusionNotes, "[cells left out: solver builtin does not accept method = Custom]")
	assertEqual(t, p.Notes, "[solver builtin has no options (g.toml, line 4), so its runs ignore it]")
	if definition := listJobs(p)[1].Setting.SolverDefinition; strings.Contains(definition, "secret1234") {
		t.Errorf("the stored definition has the secret: %s", definition)
	}

	overridden := mustRead(t, text, "method=bfgs", "options.Rate=fast", "options.flag=true")
	defer overridden.Close()
	assertEqual(t, listSettings(overridden), `[builtin:bfgs mine:bfgs{"Rate":"fast","betas":[0.9,0.5],"flag":true}]`)
}

func TestScriptProvidesDefaults(t *testing.T) {
	script := &record.Setting{Solver: "builtin"}
	script.SetValue(record.ParameterMethod, record.Value{Word: "cg"})
	script.SetValue(record.ParameterC1, record.Value{Number: 0.01})
	axes := mustRead(t, rosenbrock).blocks[0].settingAxes
	axes.script = script
	for method, expected := range map[string]string{"": "cg 0.01", "cg": "cg 0.01", "bfgs": "bfgs 0.0001"} {
		if axes.values[record.ParameterMethod] = nil; method != "" {
			axes.values[record.ParameterMethod] = []record.Value{{Word: method}}
		}
		setting, err := axes.buildSetting()
		if err != nil {
			t.Fatal(err)
		}
		assertEqual(t, fmt.Sprint(setting.GetWord(record.ParameterMethod), " ", setting.GetNumber(record.ParameterC1)), expected)
	}
}

func TestOptionOverridesItsParameter(t *testing.T) {
	python := fixture.RequirePythonModules(t, "scipy")
	p := mustRead(t, rosenbrock+"solver = 'scipy'\nmethod = 'lbfgs'\nmemory = [5, 7]\noptions = { maxcor = 3 }", "python="+python)
	defer p.Close()
	assertEqual(t, listColumn(p, "memory"), "[3]")
	assertEqual(t, p.ExclusionNotes, "[cells left out: an option of solver scipy overrides memory = 5, 7]")
}
