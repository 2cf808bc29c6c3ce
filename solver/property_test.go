package solver_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

func pickRandom[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func sampleSetting(random *rand.Rand, method, search string) setting {
	return setting{
		"method": method, "search": search, "max_steps": 40,
		"c1": pickRandom(random, 1e-4, 0.01, 0.3), "c2": pickRandom(random, 0.4, 0.9), "rho": pickRandom(random, 0.1, 0.5, 0.8),
		"max_iter":   pickRandom(random, 1, 3, 20, 64, 64, 500),
		"alpha_init": pickRandom[any](random, nil, nil, 1, 1e-12, 1e12, "unit", "inverse-norm", "previous", "interpolated", "barzilai-borwein"),
		"cg_formula": pickRandom(random, "polak-ribiere", "fletcher-reeves", "hager-zhang"),
		"restart":    pickRandom[any](random, nil, 0, 3), "memory": pickRandom(random, 1, 10), "lookback": pickRandom(random, 1, 5),
		"gtol": pickRandom(random, 0, 1e-6), "max_evals": pickRandom[any](random, nil, nil, nil, 1+random.IntN(200)),
		"gradient": pickRandom(random, "exact", "exact", "exact", "exact", "central", "forward"),
		"noise":    pickRandom(random, 0, 0, 0, 0, 0, 1e-4),
	}
}

func TestRecordsAreSelfConsistent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, info := range problems.ListBuiltins() {
		p := buildBuiltin(t, info.Name)
		for _, m := range solver.Methods {
			for _, rule := range linesearch.Rules {
				s := sampleSetting(random, m.Name, rule.Name)
				c, start := s.newConfig(), scaleVector(p.Start, pickRandom(random, 1, 1, 10, -0.5))
				if c.CheckProblem(p) != nil {
					continue
				}
				tr := runConfig(t, p, c, start...)
				if tr.Outcome == record.Error {
					t.Fatalf("%s from %v with %v: %v", p.Name, start, s, tr)
				}
				if violations := slices.Concat(tr.violations(c), tr.findEndPointErrors(c, p, openObjective(t, p))); len(violations) > 0 {
					t.Fatalf("%s from %v with %v: %v\n%s", p.Name, start, s, tr, strings.Join(violations, "\n"))
				}
			}
		}
	}
}

// violations lists the ways in which a record disagrees with itself.
func (tr *trace) violations(c *solver.Config) (violations []string) {
	var sum record.Result
	history := []float64{tr.FStart}
	for i := range tr.steps {
		s := &tr.steps[i]
		for _, fault := range findStepErrors(c, s, history) {
			violations = append(violations, fmt.Sprintf("step %d: %s: %+v", i+1, fault, *s))
		}
		history = append(history, s.F)
		sum.Trials += len(s.Trials)
		sum.FEvals += s.FEvals
		sum.GEvals += s.GEvals
		sum.Fallbacks += boolToInt(s.Fallback)
		sum.MaxIterHits += boolToInt(s.HitMaxIter)
		sum.BacktrackedSteps += boolToInt(s.Trials[0].Verdict.Rejected())
		for _, trial := range s.Trials {
			sum.Rejected += boolToInt(trial.Verdict.Rejected())
		}
	}
	if tr.Steps != len(tr.steps) || tr.Trials != sum.Trials || tr.Rejected != sum.Rejected || tr.Fallbacks != sum.Fallbacks ||
		tr.MaxIterHits != sum.MaxIterHits || tr.BacktrackedSteps != sum.BacktrackedSteps || tr.FEvals < sum.FEvals || tr.GEvals < sum.GEvals {
		violations = append(violations, "the counts differ from the steps")
	}
	if tr.Steps > c.MaxSteps || c.MaxEvals > 0 && tr.FEvals+tr.GEvals > c.MaxEvals {
		violations = append(violations, "the run went past a limit")
	}
	if math.Float64bits(tr.FFinal) != math.Float64bits(history[len(history)-1]) {
		violations = append(violations, "the final f is not the last step's")
	}
	return violations
}

// findEndPointErrors compares the end of a run with the objective.
func (tr *trace) findEndPointErrors(c *solver.Config, p *problems.Problem, objective *problems.Objective) (violations []string) {
	if c.Noise > 0 || c.Gradient != "exact" || tr.Outcome == record.BadStart || tr.Outcome == record.MaxEvals {
		return nil
	}
	g := make([]float64, p.Dim)
	objective.Gradient(g, tr.X)
	measure := floats.Norm(g, 2)
	if objective.Value(tr.X) != tr.FFinal || tr.Outcome != record.Diverged && !isClose(tr.GradNorm, measure, 1e-12) {
		violations = append(violations, "the final f and ‖g‖ are not those at the final x")
	}
	if p.IsRootFinding {
		measure = math.Sqrt(tr.FFinal)
	}
	if (measure <= c.Gtol) != (tr.Outcome == record.Converged) {
		violations = append(violations, "the outcome does not follow from gtol")
	}
	return violations
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// findStepErrors takes the values of f before the step.
func findStepErrors(c *solver.Config, s *record.Step, history []float64) (violations []string) {
	check := func(ok bool, fault string) {
		if !ok {
			violations = append(violations, fault)
		}
	}
	f0, tried := history[len(history)-1], listAlphas(s)
	taken := slices.Index(tried, s.Alpha)
	check(s.Slope < 0, "the direction does not descend")
	check(len(tried) <= max(1, c.MaxIter) && (!s.HitMaxIter || len(tried) == c.MaxIter), "max_iter is not kept")
	check(c.AlphaInit.Word != "" || tried[0] == c.AlphaInit.Number, "the first trial is not alpha_init")
	if math.IsNaN(s.Alpha) {
		check(s.F == f0, "a failed search changed f")
	} else {
		check(taken >= 0 && s.Trials[taken].Passed() && s.Trials[taken].Value == s.F, "α and f are not those of a trial that passed")
	}
	for i, trial := range s.Trials {
		check(trial.Alpha > 0 && slices.Index(tried, trial.Alpha) == i, "an α is not positive, or was tried twice")
		check(trial.Verdict != record.Accepted || i == taken, "an accepted trial was not taken")
		check(isVerdictCorrect(c, s.Slope, history, trial), fmt.Sprintf("the verdict of trial %d is wrong", i+1))
	}
	return violations
}

func isVerdictCorrect(c *solver.Config, slope0 float64, history []float64, t linesearch.Trial) bool {
	if t.Value-t.Value != 0 || t.HasSlope && t.Slope-t.Slope != 0 {
		return t.Verdict == record.Nonfinite
	}
	f0 := slices.Max(history[max(0, len(history)-max(1, c.Lookback)):])
	if f0 > history[len(history)-1] {
		f0 = math.Nextafter(f0, math.Inf(-1))
	}
	decreases, curved := t.Value <= f0+c.C1*t.Alpha*slope0, true
	switch c.Search.Name {
	case "golden", "fixed":
		return t.Verdict == record.Probed
	case "damped":
		decreases = t.Value < f0
	case "nonmonotone": // it may pass over a trial that only swings across the valley
		curved = t.Verdict == record.Accepted || t.Value <= history[len(history)-1]+0.1*t.Alpha*slope0
	case "wolfe":
		curved = t.HasSlope && t.Slope >= c.C2*slope0
	case "strong-wolfe", "more-thuente":
		curved = t.HasSlope && math.Abs(t.Slope) <= -c.C2*slope0
	case "hager-zhang":
		approximately := t.Slope <= (2*c.C1-1)*slope0 && t.Value <= f0+1e-6*math.Abs(f0)
		curved = t.Slope >= c.C2*slope0 && (approximately || t.Value < f0)
		decreases = decreases || curved && approximately
	}
	switch {
	case !decreases:
		return t.Verdict == record.ArmijoFailed
	case !curved:
		return t.Verdict == record.CurvatureFailed
	}
	return t.Verdict == record.Accepted
}

func TestRunsAreIndependentOfOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var runs []func() string
	for _, m := range solver.Methods {
		for _, rule := range linesearch.Rules {
			p, s := buildBuiltin(t, pickRandom(random, problems.ListProblemSet("mgh")...)), sampleSetting(random, m.Name, rule.Name)
			c, start := s.newConfig(), slices.Clone(p.Start)
			runs = append(runs, func() string {
				tr := runConfig(t, p, c, start...)
				if !slices.Equal(start, p.Start) || !reflect.DeepEqual(c.Options, s.newConfig().Options) {
					t.Errorf("%v changed its inputs", s)
				}
				return fmt.Sprint(tr.Result, tr.steps)
			})
		}
	}
	var first []string
	for _, run := range runs {
		first = append(first, run())
	}
	for _, i := range random.Perm(len(runs)) {
		if runs[i]() != first[i] {
			t.Errorf("run %d differs in another order", i)
		}
	}
}
