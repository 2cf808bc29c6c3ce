package inference_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/backend/builtin"
	"github.com/stepsweep/stepsweep/backend/inference"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver"
)

// A stepLog holds the α and the verdict of each trial, one string a step.
type stepLog struct {
	steps      []string
	isRelative bool // divide each α by the first of its step
}

func (l *stepLog) RecordStep(step *record.Step) {
	var trials []string
	for _, trial := range step.Trials {
		if l.isRelative {
			trial.Alpha /= step.Trials[0].Alpha
		}
		trials = append(trials, fmt.Sprintf("%.3g %v", trial.Alpha, trial.Verdict))
	}
	l.steps = append(l.steps, strings.Join(trials, ", "))
}

// The built-in solver knows its own steps, so it is the truth for a tracker that sees only its evaluations.
func TestTrackerRecoversTheBuiltinSolversSteps(t *testing.T) {
	builtinSolver := builtin.NewSolver()
	for _, name := range []string{"rosenbrock", "wood", "beale"} {
		problem, err := new(problems.Loader).Build(problems.Spec{Kind: "builtin", Builtin: name})
		if err != nil {
			t.Fatal(err)
		}
		for _, search := range []string{"armijo", "wolfe", "strong-wolfe", "more-thuente"} {
			for _, gradient := range []string{"exact", "forward", "central"} {
				objective, _ := problem.Open()
				tracker := inference.NewTracker(inference.Search{C1: 1e-4})
				observed := &problems.Objective{
					Value: func(x []float64) float64 {
						f := objective.Value(x)
						tracker.AddEvaluation(inference.Evaluation{X: slices.Clone(x), F: f, HasF: true})
						return f
					},
					Gradient: func(g, x []float64) {
						objective.Gradient(g, x)
						tracker.AddEvaluation(inference.Evaluation{X: slices.Clone(x), G: slices.Clone(g)})
					},
				}
				config := builtinSolver.NewConfig(builtinSolver.NewSetting(builtin.Values{"method": "bfgs", "search": search, "gradient": gradient, "fd_step": 1e-7, "gtol": 1e-3}))
				expected, actual := stepLog{isRelative: true}, stepLog{}
				truth := solver.Minimize(t.Context(), problem, observed, problem.Start, &config, &expected)
				result := tracker.Finish(truth.X, false, &actual).Result
				if !slices.Equal(actual.steps, expected.steps) {
					t.Errorf("%s, %s, %s: got\n%q, expected\n%q", name, search, gradient, actual.steps, expected.steps)
				}
				if result.FEvals != truth.FEvals || result.GEvals != truth.GEvals || result.DifferenceEvals != truth.DifferenceEvals || result.FFinal != truth.FFinal {
					t.Errorf("%s, %s, %s: got %+v, expected %+v", name, search, gradient, result, truth)
				}
			}
		}
	}
}

// replay feeds a tracker with calls on f = ‖x − 3‖². A call is "f", "g", "fg" or "step", then x.
func replay(search inference.Search, calls ...string) (record.Result, []string) {
	tracker := inference.NewTracker(search)
	for _, call := range calls {
		kind, numbers, _ := strings.Cut(call, " ")
		var e inference.Evaluation
		for field := range strings.FieldsSeq(numbers) {
			var x float64
			_, _ = fmt.Sscan(field, &x)
			e.X, e.F, e.G = append(e.X, x), e.F+(x-3)*(x-3), append(e.G, 2*(x-3))
		}
		if e.HasF = kind != "g"; kind == "f" {
			e.G = nil
		}
		if kind == "step" {
			tracker.AddStep(e.X, 0)
		} else {
			tracker.AddEvaluation(e)
		}
	}
	var log stepLog
	return tracker.Finish(nil, false, &log).Result, log.steps
}

func TestStepsOfSpecialSolvers(t *testing.T) {
	reported := inference.Search{Kind: inference.KindReported}
	for name, c := range map[string]struct {
		search          inference.Search
		calls, expected []string
		hasNoTest       bool
	}{
		"backtracking in one variable, where all directions are parallel": {
			calls:    []string{"f 0", "g 0", "f 8", "f 2", "g 2", "f 2.1", "g 2.1", "f 2.2", "g 2.2"},
			expected: []string{"1 armijo, 0.25 accepted", "1 accepted", "1 accepted"},
		},
		"gradient descent in one variable, with no rejection": {
			calls:    []string{"fg 0", "fg 0.06", "fg 0.1188", "fg 0.176424"},
			expected: []string{"1 accepted", "1 accepted", "1 accepted"},
		},
		"doubling in one variable": {
			calls:    []string{"fg 0", "fg 0.1", "fg 0.2", "fg 0.4"},
			expected: []string{"1 curvature, 2 curvature, 4 accepted"},
		},
		"a gradient before its value, and a repeat": {
			calls:    []string{"g 0 0", "f 0 0", "g 8 4", "f 8 4", "fg 2 1", "fg 8 4", "fg 2 1", "fg 3 3"},
			expected: []string{"1 armijo, 0.25 accepted", "1 accepted"},
		},
		"Hessian probes": {
			search:   reported,
			calls:    []string{"fg 0 0", "g 0.001 0", "g 0 0.001", "f 3 3", "step 3 3"},
			expected: []string{"1 accepted"},
		},
		"a projected search": {
			calls:    []string{"fg 0 0", "f 16 12", "f 0 5", "step 0 5"},
			expected: []string{"1 armijo, 0.25 accepted"},
		},
		"a failed search and its restart": {
			search:   inference.Search{Kind: inference.KindReported, Restarts: true},
			calls:    []string{"fg 0 0", "fg -2 0", "fg -1 0", "fg 3 3", "step"},
			expected: []string{"1 armijo, 0.5 armijo", "1 accepted"},
		},
		"an earlier trial that is accepted": {
			search:   reported,
			calls:    []string{"fg 0 0", "fg 1 1", "fg 2 2", "fg 4.5 4.5", "step 1 1"},
			expected: []string{"1 accepted, 2 curvature, 4.5 curvature"},
		},
		"fixed steps, each reported before it is evaluated": {
			calls:     []string{"step 0 0", "fg 0 0", "step 1 2", "fg 1 2", "step 9 9", "fg 9 9"},
			expected:  []string{"1 accepted", "1 accepted"},
			hasNoTest: true,
		},
		"a non-finite point": {
			calls:    []string{"fg 0 0", "f NaN 1", "f 1 1"},
			expected: []string{"1 accepted"},
		},
		"a simplex method": {
			calls:     []string{"f 2 2", "f 9 1", "f 1 8", "f -4 3", "f 7 7.5", "f 3 3"},
			hasNoTest: true,
		},
	} {
		result, steps := replay(c.search, c.calls...)
		if !slices.Equal(steps, c.expected) || result.HasDecreaseTest == c.hasNoTest {
			t.Errorf("%s: got %q with HasDecreaseTest = %t, expected %q", name, steps, result.HasDecreaseTest, c.expected)
		}
	}
}

// Points from a small set produce every coincidence: repeats, collinear points and probes.
func TestArbitraryCallsAreAllCounted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	coordinates := []string{"0", "0", "1", "2", "4", "0.0001", "-0.0001", "1.0001", "1e300", "NaN"}
	searches := []inference.Search{{}, {C1: 0.1, C2: 0.5, MaxTrials: 2}, {Kind: inference.KindReported, Restarts: true, MaxTrials: 3}, {Kind: inference.KindGradient}}
	for range 20_000 {
		kinds, dim := []string{"f", "f", "f", "step", "g", "fg"}[:3+random.IntN(4)], 1+random.IntN(3)
		var calls []string
		var valueCount, gradientCount int
		for range random.IntN(14) {
			call := kinds[random.IntN(len(kinds))]
			valueCount, gradientCount = valueCount+strings.Count(call, "f"), gradientCount+strings.Count(call, "g")
			for i := 0; i < dim && (call != "step" || random.IntN(2) == 0); i++ {
				call += " " + coordinates[random.IntN(len(coordinates))]
			}
			calls = append(calls, call)
		}
		result, steps := replay(searches[random.IntN(len(searches))], calls...)
		if result.FEvals != valueCount || result.GEvals != gradientCount || result.Steps != len(steps) || result.DifferenceEvals < 0 ||
			strings.Contains(strings.Join(steps, ""), "NaN") {
			t.Fatalf("%q: got %q and %+v", calls, steps, result)
		}
	}
}
