package check

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/problems/program"
)

const script = `import json, math, random, sys
SETUP
for line in sys.stdin:
    with open("requests", "a") as log: log.write(".")
    x = json.loads(line)["x"][0]
    print(json.dumps(REPLY))
`

func TestPrograms(t *testing.T) {
	python := fixture.RequireProgram(t, "python3")
	for name, c := range map[string]struct {
		setup, reply string
		expected     Findings
		failure      string
	}{
		"correct":                  {reply: `{"f": x*x, "g": [2*x]}`},
		"no gradient":              {reply: `{"f": x*x}`, expected: Findings{NoGradient: true}},
		"crash at the start":       {reply: `{"f": math.log(x)}`, expected: Findings{NoGradient: true}},
		"never finite":             {reply: `{"f": None}`, expected: Findings{Inconclusive: true}},
		"seeded noise":             {setup: "random.seed(1)", reply: `{"f": random.random()}`, expected: Findings{NoGradient: true, Nondeterministic: true}},
		"data sampled per process": {setup: "c = random.random()", reply: `{"f": c*x, "g": [c]}`, expected: Findings{Nondeterministic: true}},
		"missing import":           {setup: "import absent_module", reply: "0", failure: "absent_module"},
		"always crashes":           {reply: "misspelt", failure: "NameError"},
		"nonsense":                 {reply: `{"value": 1}`, failure: `no "f"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			directory := t.TempDir()
			text := strings.NewReplacer("SETUP", c.setup, "REPLY", c.reply).Replace(script)
			os.WriteFile(filepath.Join(directory, "f.py"), []byte(text), 0o644)
			p, err := (&problems.Loader{Directory: directory}).Build(problems.Spec{Kind: "command", Dim: 1, Command: []string{python, "f.py"}})
			if err != nil {
				t.Fatal(err)
			}
			actual, err := CheckObjective(t.Context(), p, []float64{-4}, time.Minute)
			if c.failure != "" {
				if err == nil || !strings.Contains(err.Error(), c.failure) || c.setup != "" && actual.EvaluationCount != 1 {
					t.Errorf("got %+v, %v, expected %q", actual, err, c.failure)
				}
				return
			}
			requests, _ := os.ReadFile(filepath.Join(directory, "requests"))
			if c.expected.EvaluationCount = len(requests); err != nil || actual != c.expected {
				t.Errorf("got %+v, %v, expected %+v", actual, err, c.expected)
			}
		})
	}
}

// newValueOnlyProblem makes a problem with no gradient, which sees the context of each request.
func newValueOnlyProblem(value func(ctx context.Context, x float64) float64) *problems.Problem {
	return &problems.Problem{Dim: 1, Open: func() (*problems.Objective, error) {
		var run context.Context
		return &problems.Objective{
			BeginRun: func(ctx context.Context) { run = ctx },
			Value:    func(x []float64) float64 { return value(run, x[0]) },
		}, nil
	}}
}

func newBlockingProblem(edge float64) *problems.Problem {
	return newValueOnlyProblem(func(ctx context.Context, x float64) float64 {
		if x < edge {
			<-ctx.Done()
			panic(&program.Failure{Cause: ctx.Err()})
		}
		return x
	})
}

func TestBlockedRequestsCostAboutOneTimeout(t *testing.T) {
	for edge, inconclusive := range map[float64]bool{0: false, math.Inf(1): true} {
		synctest.Test(t, func(t *testing.T) {
			startTime := time.Now()
			actual, err := CheckObjective(t.Context(), newBlockingProblem(edge), []float64{-4}, time.Minute)
			if elapsed := time.Since(startTime); err != nil || actual.Inconclusive != inconclusive || elapsed > 80*time.Second {
				t.Errorf("hanging below %v: got %+v, %v after %v", edge, actual, err, elapsed)
			}
		})
	}
}

func TestAnInterruptionEndsTheWait(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(time.Millisecond, cancel)
	if _, err := CheckObjective(ctx, newBlockingProblem(0), []float64{-4}, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAPanickingFunctionStopsNoSweep(t *testing.T) {
	p := newValueOnlyProblem(func(context.Context, float64) float64 { panic("bug") })
	if actual, err := CheckObjective(t.Context(), p, []float64{1}, 0); err != nil || !actual.Inconclusive || !actual.NoGradient {
		t.Errorf("got %+v, %v", actual, err)
	}
}

func TestAnUnflushedProgramStopsTheSweep(t *testing.T) {
	p := newValueOnlyProblem(func(_ context.Context, x float64) float64 {
		if x != 1 {
			panic(&program.Failure{Cause: program.ErrUnflushed})
		}
		return x
	})
	if _, err := CheckObjective(t.Context(), p, []float64{1}, 0); !errors.Is(err, program.ErrUnflushed) {
		t.Errorf("got %v", err)
	}
}
