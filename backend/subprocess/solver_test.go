package subprocess

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// runShellSolver minimizes (x − 3)² from 0 twice, with a solver written in the shell.
func runShellSolver(t *testing.T, script string, values map[record.ParameterID]float64) (first, second record.Result) {
	s := NewSolver(Options{Name: "shell", Command: []string{fixture.RequireProgram(t, "sh"), "-c", script}})
	defer s.Close()
	setting := &record.Setting{Solver: "shell", Options: `{"lr":0.5}`}
	for id, number := range values {
		setting.SetValue(id, record.Value{Number: number})
	}
	objective := &problems.Objective{
		Value: func(x []float64) float64 {
			if x[0] == 13 {
				panic("the objective failed")
			}
			return (x[0]-3)*(x[0]-3) + 0*math.Sqrt(x[0])
		},
		Gradient: func(g, x []float64) { g[0] = 2 * (x[0] - 3) },
	}
	spec := record.RunSpec{Start: &record.Start{Problem: new(record.Problem), Point: []float64{0}}, Setting: setting}
	run := func() record.Result { return s.RunSolver(t.Context(), spec, &problems.Problem{Dim: 1}, objective, nil) }
	return run(), run()
}

func TestSolverFollowsTheProtocolAndStaysUp(t *testing.T) {
	first, second := runShellSolver(t, `
		while read -r start; do
			[ "$start" = '{"event": "start", "x0": [0.0], "options": {"c1":0.01,"lr":0.5}}' ] || exit 1
			echo 'a line that is ignored'
			echo '{"x": [0], "gradient": true}'; read -r reply
			[ "$reply" = '{"f": 9.0, "g": [-6.0]}' ] || exit 2
			echo '{"x": 6, "gradient": [false]}'; read -r reply
			echo '{"x": [3]}'; read -r reply
			echo '{"event": "step", "alpha": 0.5}'
			echo "{\"event\": [\"end\"], \"x\": [3], \"converged\": true, \"message\": \"process $$\"}"
		done`, map[record.ParameterID]float64{record.ParameterC1: 0.01})
	if first.Outcome != record.Converged || first.Trials != 2 || first.Rejected != 1 || first.FEvals != 3 || first.GEvals != 1 ||
		first.MeanAlpha != 0.5 || first.FFinal != 0 || second.Message != first.Message {
		t.Errorf("got %+v, then %q", first, second.Message)
	}
}

func TestFailuresAreOutcomes(t *testing.T) {
	const oneStep = `read -r start; echo '{"x": [0]}'; read -r reply; echo '{"x": [1]}'; read -r reply; echo '{"event": "step"}'; `
	for _, c := range []struct {
		script  string
		values  map[record.ParameterID]float64
		outcome record.Outcome
		message string
	}{
		{"echo out of memory >&2; exit 3", nil, record.Error, "out of memory"},
		{`echo '{"x": [1'; read -r reply`, nil, record.Error, "not a JSON object"},
		{`echo '{"x": [1, 2]}'; read -r reply`, nil, record.Error, `"x" has length 2`},
		{`echo '{"x": [1], "gradient": "please"}'; read -r reply`, nil, record.Error, `"gradient" has the wrong type`},
		{`echo '{"event": "stpe"}'; read -r reply`, nil, record.Error, `must be "step" or "end"`},
		{`echo '{"x": [13]}'; read -r reply`, nil, record.Error, "the objective failed"},
		{`echo '{"x": [2]}'; read -r reply`, map[record.ParameterID]float64{record.ParameterMaxEvals: 2}, record.MaxEvals, ""},
	} {
		first, second := runShellSolver(t, oneStep+c.script, c.values)
		for _, result := range []record.Result{first, second} {
			if result.Outcome != c.outcome || !strings.Contains(result.Message, c.message) || result.Steps != 1 || result.FFinal != 4 {
				t.Errorf("%s: got %+v", c.script, result)
			}
		}
	}
}

func TestSolverThatCannotStartIsStartedOnce(t *testing.T) {
	first, second := runShellSolver(t, `echo "no library in process $$" >&2; exit 1`, nil)
	if first.Outcome != record.Error || !strings.Contains(first.Message, "no library") || second.Message != first.Message {
		t.Errorf("got %+v, then %q", first, second.Message)
	}
}

func TestReplyOutsideTheDomainIsValidJSON(t *testing.T) {
	result, _ := runShellSolver(t, `while read -r start; do
		echo '{"x": [0]}'; read -r reply; echo '{"x": [-1]}'; read -r reply
		[ "$reply" = '{"f": 1e999}' ] && echo '{"event": "end", "x": [0], "converged": true}' || exit 1
	done`, nil)
	if result.Outcome != record.Converged {
		t.Errorf("got %+v", result)
	}
}

func TestSilentSolverTimesOut(t *testing.T) {
	if result, _ := runShellSolver(t, "sleep 600", map[record.ParameterID]float64{record.ParameterTimeout: 0.05}); result.Outcome != record.Timeout {
		t.Errorf("got %+v", result)
	}
}

func TestBufferedOutputIsAnErrorWithoutATimeout(t *testing.T) {
	defer func(timeout time.Duration) { initialFlushTimeout = timeout }(initialFlushTimeout)
	initialFlushTimeout = 50 * time.Millisecond
	result, _ := runShellSolver(t, `while read -r line; do :; done; echo '{"x": [0]}'`, nil)
	if result.Outcome != record.Error || !strings.Contains(result.Message, "flush") {
		t.Errorf("got %+v", result)
	}
}
