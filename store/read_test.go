package store_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// generateSteps mixes every way in which a trial is stored, and every kind of drawFloat.
func generateSteps(rng *rand.Rand, n int) []record.Step {
	drawFloat := func() float64 {
		specialValues := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 5e-324, 3}
		if i := rng.IntN(20); i < len(specialValues) {
			return specialValues[i]
		}
		return rng.NormFloat64()
	}
	steps := make([]record.Step, n)
	for i := range steps {
		s := record.Step{Alpha: math.NaN(), Slope: drawFloat(), F: drawFloat(), GradNorm: drawFloat(),
			FEvals: rng.IntN(3), GEvals: rng.IntN(3), HitMaxIter: rng.IntN(2) == 0, Fallback: rng.IntN(2) == 0}
		for j := range rng.IntN(6) {
			trial := record.Trial{Alpha: math.Ldexp(1, -j), Value: drawFloat(), Slope: math.NaN(), Verdict: record.Verdict(rng.IntN(5))}
			if rng.IntN(3) == 0 {
				trial.Alpha = rng.Float64()
			}
			if trial.HasSlope = rng.IntN(3) == 0; trial.HasSlope {
				trial.Slope = drawFloat()
			}
			if trial.Verdict == record.Accepted {
				s.Alpha, s.F = trial.Alpha, trial.Value
			}
			s.Trials = append(s.Trials, trial)
		}
		steps[i] = s
	}
	return steps
}

func (m syntheticRun) listExpectedRows() (steps []store.Step, trials []store.Trial) {
	for i, s := range m.steps {
		step := store.Step{Step: i + 1, Alpha: s.Alpha, Slope: s.Slope, F: s.F, GradNorm: s.GradNorm, Trials: len(s.Trials),
			FEvals: s.FEvals, GEvals: s.GEvals, HitMaxIter: s.HitMaxIter, Fallback: s.Fallback, NoGradient: math.IsNaN(s.GradNorm)}
		for j, t := range s.Trials {
			if t.Verdict.Rejected() {
				step.Rejected++
			}
			if m.depth == record.DepthTrials {
				trials = append(trials, store.Trial{Step: i + 1, Trial: j + 1, Alpha: t.Alpha, F: t.Value,
					Slope: t.Slope, HasSlope: t.HasSlope, Verdict: t.Verdict.String()})
			}
		}
		if m.depth >= record.DepthSteps {
			steps = append(steps, step)
		}
	}
	return steps, trials
}

func TestTracesRoundTripThroughReaderAndView(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var runs []syntheticRun
	for i, n := range []int{3, 0, 1500, 1, 40, 2, 17, 5, 1, 30} {
		runs = append(runs, syntheticRun{problem: fmt.Sprint(i), depth: record.Depth(2 - i/8 - i/9),
			setting: map[string]any{"alpha_init": 1.0, "rho": 0.5}, steps: generateSteps(rng, n)})
	}
	runs[6].steps = runs[0].steps // a shared trace makes the reader seek back
	r, ctx := writeSweeps(t, runs), t.Context()

	streamed := map[int64][]store.Trial{}
	for chunk, err := range r.ReadTraces(ctx, store.Selection{Sweep: 1}, []string{"run_id"}, record.DepthTrials) {
		id := must(chunk, err).Run[0].(int64)
		streamed[id] = append(streamed[id], chunk.Trials...)
	}
	for i, run := range runs {
		id := int64(i + 1)
		steps, trials := run.listExpectedRows()
		for name, pair := range map[string][2]any{ // compared as text, in which NaN equals NaN and 0 is not -0
			"Steps":  {collectRows(r.Steps(ctx, id)), steps},
			"Trials": {collectRows(r.Trials(ctx, id)), trials},
			"Traces": {streamed[id], trials},
		} {
			if fmt.Sprint(pair[0]) != fmt.Sprint(pair[1]) {
				t.Errorf("run %d: %s gave\n%.400v\nexpected\n%.400v", id, name, fmt.Sprint(pair[0]), fmt.Sprint(pair[1]))
			}
		}
		var fromView, expected []string
		for cells, err := range r.Rows(ctx, "SELECT step, trial, alpha, f, slope, verdict FROM trials WHERE run_id = ? ORDER BY 1, 2", id) {
			fromView = append(fromView, strings.ReplaceAll(fmt.Sprint(must(cells, err)), "<nil>", "NaN"))
		}
		for _, x := range trials {
			expected = append(expected, fmt.Sprint([]any{x.Step, x.Trial, x.Alpha, x.F, x.Slope, x.Verdict}))
		}
		if !slices.Equal(fromView, expected) {
			t.Errorf("run %d: the trials view differs from what was recorded", id)
		}
	}
}

func TestRun(t *testing.T) {
	r := writeTwoSweeps(t)
	run := must(r.Run(t.Context(), 5))
	actual := fmt.Sprintln(run.Problem, run.Search, run.Outcome, run.RejectionRate, run.Health, run.FStart, run.FFinal,
		run.Number("rho"), run.Value("c2"), run.InitialPoint(), run.XFinal())
	if expected := "pd armijo stalled 0.25 healthy 3 NaN 0.8 <nil> [-1.2 1e-300] [0.1 NaN]\n"; actual != expected {
		t.Errorf("got %sexpected %s", actual, expected)
	}
	if _, err := r.Run(t.Context(), 4); !input.IsInputError(err) {
		t.Errorf("a missing run gave %v", err)
	}
}

func TestRunUserQuery(t *testing.T) {
	r := writeTwoSweeps(t)
	for query, expected := range map[string]string{
		"SELECT 1; -- note":                                                     "[1]",
		"/* ; */ SELECT ';', 'it''s' AS [a;b];;\n":                              "[; it's]",
		"SELECT median(run_id), median(c2) FROM runs":                           "[2.5 <nil>]",
		"SELECT sqrt(9), log(100), pow(2, 3), ln(NULL), pow(NULL, 0), sqrt(-1)": "[3 2 8 <nil> <nil> <nil>]",
		"SELECT 1; SELECT 2":                                                    "more than one statement",
		" -- nothing":                                                           "no statement",
		"SELECT verdikt FROM trials":                                            `did you mean "verdict"`,
		"SELECT method FROM trials":                                             "in another view",
		"SELECT * FROM trails":                                                  `did you mean "trials"`,
		"DELETE FROM run_rows":                                                  "only statements that read",
		"PRAGMA query_only = 0":                                                 "only statements that read",
		"CREATE TEMP TABLE t (x)":                                               "only statements that read",
		"SELECT json_extract('{', '$')":                                         "malformed JSON",
	} {
		actual := ""
		_, rows, err := r.RunUserQuery(t.Context(), query)
		if err == nil {
			for cells, rowErr := range rows {
				actual, err = fmt.Sprint(cells), rowErr
			}
		}
		if input.IsInputError(err) {
			actual = err.Error()
		}
		if !strings.Contains(actual, expected) {
			t.Errorf("%s: got %q and %v, expected %q", query, actual, err, expected)
		}
	}
}
