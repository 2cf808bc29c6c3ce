package diagnosis

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// A candidate is a remedy before it is adapted to the runs of a finding.
type candidate struct {
	advice    string
	overrides []Override
	// defaults are values that the remedy assumes. Each is set only if some run has another value.
	defaults []Override
	// compute, if not nil, replaces overrides by alternatives that depend on the runs, in order of preference.
	compute    func(*findingInputs) [][]Override
	isFallback bool
}

// findingInputs describes the runs of a finding.
type findingInputs struct {
	ranges   store.ColumnRanges // of the parameters, over all runs
	sample   []diagnosedRun
	runCount int64
}

// findSampleMax returns the maximum of a column over the sample, and 0 if all values are NULL.
func (in *findingInputs) findSampleMax(column string) (maximum float64) {
	for _, run := range in.sample {
		if value := run.Number(column); value > maximum {
			maximum = value
		}
	}
	return maximum
}

// newOverrides converts alternating keys and values.
func newOverrides(keysAndValues ...any) (overrides []Override) {
	for pair := range slices.Chunk(keysAndValues, 2) {
		overrides = append(overrides, Override{pair[0].(string), pair[1]})
	}
	return overrides
}

func propose(advice string, keysAndValues ...any) candidate {
	return candidate{advice: advice, overrides: newOverrides(keysAndValues...)}
}

func (c candidate) withDefaults(keysAndValues ...any) candidate {
	c.defaults = slices.Concat(c.defaults, newOverrides(keysAndValues...))
	return c
}

func (c candidate) withAdvice(advice string) candidate {
	c.advice = advice
	return c
}

func (c candidate) asFallback() candidate {
	c.isFallback = true
	return c
}

// The candidates that several causes share.
var (
	unitStep      = propose("Start each search from the method's own step.", "alpha_init", "unit")
	previousStep  = propose("Start each search from the previous step.", "alpha_init", "previous").withDefaults("growth", 1.2, "rho", 0.5)
	curvatureStep = propose("Estimate each first trial from the curvature of the previous step.", "alpha_init", "barzilai-borwein")
	defaultRho    = propose("Use rho = 0.5.", "rho", 0.5)

	interpolatingSearch = propose("Use a search that interpolates and tests the slope.", "search", "strong-wolfe").withDefaults("c1", 1e-4, "c2", 0.9)

	lbfgsDefaults = []any{"search", "wolfe", "alpha_init", "unit", "c1", 1e-4, "c2", 0.9, "rho", 0.5}
	lbfgsMethod   = propose("Use L-BFGS, which estimates the curvature at every step.", "method", "lbfgs").withDefaults(lbfgsDefaults...)
	rescaledLBFGS = propose("Use L-BFGS on variables scaled by their curvature.", "method", "lbfgs", "x_scale", "curvature").withDefaults(lbfgsDefaults...)

	rescaleByCurvature = propose("Scale each variable by the curvature of f at the start.", "x_scale", "curvature")
	rescaleBoth        = propose("Scale f by its initial value, and each variable by its curvature.", "x_scale", "curvature", "f_scale", "start")

	moreSteps       = candidate{}.withLargerBudget("Allow more steps.")
	moreEvaluations = candidate{}.withLargerBudget("Allow more evaluations.")

	scaleFreeTest = candidate{advice: "gtol is absolute. Unset it to use the scale-free convergence test.", compute: computeUnsetGtol}
	reachedGtol   = candidate{advice: "Set a gtol that these runs can reach.", compute: computeReachedGtol}
	otherStart    = candidate{advice: "Start elsewhere.", compute: computeOtherStarts}
)

// proposeWolfeSearches has two alternatives, because some solvers have only one of the searches.
func proposeWolfeSearches(advice string, keysAndValues ...any) (candidates []candidate) {
	for _, search := range []string{"wolfe", "strong-wolfe"} {
		candidates = append(candidates, propose(advice, "search", search).withDefaults(keysAndValues...).withDefaults("c1", 1e-4, "c2", 0.9))
	}
	return candidates
}

func proposeLineSearch(alphaInit string) []candidate {
	return proposeWolfeSearches("The fixed step does not suit the curvature. Let a line search choose it.", "alpha_init", alphaInit)
}

func proposeStrictSearch(c2 float64) candidate {
	return propose("The method needs a more exact line search.", "c2", c2).withDefaults("search", "strong-wolfe", "c1", 1e-4)
}

// withLargerBudget multiplies the use of each budget by 10 or 100, and raises every limit below that.
// It applies only if a run exhausted a budget.
func (c candidate) withLargerBudget(advice string) candidate {
	c.advice, c.compute = advice, func(in *findingInputs) (alternatives [][]Override) {
		if !slices.ContainsFunc(in.sample, func(r diagnosedRun) bool { return r.Outcome == record.MaxSteps || r.Outcome == record.MaxEvals }) {
			return nil
		}
		usage := []float64{in.findSampleMax("steps"), in.findSampleMax("f_evals") + in.findSampleMax("g_evals"), in.findSampleMax("seconds")}
		usage[0] = cmp.Or(usage[0], usage[1]) // a solver with no line search records no steps
		for _, factor := range []float64{10, 100} {
			overrides := slices.Clone(c.overrides)
			for i, key := range []string{"max_steps", "max_evals", "timeout"} {
				limits, needed := in.ranges[key], factor*max(usage[i], 0.1)
				// NULL is no limit, except for max_steps, where it is the solver's own default.
				if store.ToFloat64(limits.Min) < needed || key == "max_steps" && limits.HasNull {
					overrides = append(overrides, Override{key, max(roundUpToPowerOfTen(max(needed, 10)), in.findSampleMax(key))})
				}
			}
			if name, limit := in.findEvaluationOption(); name != "" && limit < factor*usage[1] {
				overrides = append(overrides, Override{"options." + name, roundUpToPowerOfTen(factor * usage[1])})
			}
			alternatives = append(alternatives, overrides)
		}
		return alternatives
	}
	return c
}

// findEvaluationOption returns the option by which an external solver limits the evaluations of
// a sampled run, and its value. name is empty if there is none.
func (in *findingInputs) findEvaluationOption() (name string, limit float64) {
	for _, run := range in.sample {
		options := external.DecodeOptions(&record.Setting{Options: run.Text("options")})
		for _, name := range []string{"maxfev", "maxfun", "max_eval"} {
			if limit, ok := options[name].(float64); ok {
				return name, limit
			}
		}
		if run.Outcome == record.MaxEvals && run.Text("solver") == external.SciPy && run.Method == "lbfgs" && run.Value("max_evals") == nil {
			return "maxfun", 0 // its default applied
		}
	}
	return "", 0
}

func roundUpToPowerOfTen(x float64) float64 { return math.Pow10(int(math.Ceil(math.Log10(x) - 1e-9))) }

// computeMaxIter doubles the largest max_iter that was too small. The first alternative that
// suffices is therefore less than twice the need.
func computeMaxIter(in *findingInputs) (alternatives [][]Override) {
	const alternativeCount = 6
	limit := in.findSampleMax("max_iter")
	for i := 0; i < alternativeCount && limit > 0 && limit < 1e4 && (i < 2 || limit < in.findSampleMax("needed_iter")); i++ {
		limit *= 2
		alternatives = append(alternatives, newOverrides("max_iter", limit))
	}
	return alternatives
}

// computePreviousStep adds a line search if a run has a fixed step, which would grow without bound.
func computePreviousStep(in *findingInputs) [][]Override {
	if slices.ContainsFunc(in.sample, func(r diagnosedRun) bool { return r.Search == "fixed" }) {
		return [][]Override{newOverrides("search", "wolfe", "alpha_init", "previous")}
	}
	return [][]Override{previousStep.overrides}
}

func computeUnsetGtol(in *findingInputs) [][]Override {
	if in.ranges["gtol"].Max == nil || in.sample[0].Text("solver") != builtinSolver {
		return nil
	}
	return [][]Override{newOverrides("gtol", "auto")}
}

func computeReachedGtol(in *findingInputs) [][]Override {
	if norm := in.findSampleMax("grad_norm"); norm > 0 && !math.IsInf(norm, 1) {
		return [][]Override{newOverrides("gtol", roundUpToPowerOfTen(1.01*norm))}
	}
	return nil
}

func computeSmallerGtol(in *findingInputs) (alternatives [][]Override) {
	if norm := in.findSampleMax("grad_norm"); norm > 1e-280 && !math.IsInf(norm, 1) {
		for _, factor := range []float64{1e-4, 1e-7, 1e-10} {
			gtol := roundUpToPowerOfTen(factor * norm)
			alternatives = append(alternatives, newOverrides("gtol", gtol), newOverrides("gtol", gtol, "ftol", 0.0))
		}
	}
	return alternatives
}

func computeGradientOverrides(in *findingInputs) (alternatives [][]Override) {
	if !slices.ContainsFunc(in.sample, func(r diagnosedRun) bool { return r.problem.Differenced || r.problem.HasGradientFault }) {
		alternatives = append(alternatives, newOverrides("gradient", "exact"))
	}
	if slices.ContainsFunc(in.sample, func(r diagnosedRun) bool { return r.Number("fd_step_value") > 0 }) {
		return append(alternatives, newOverrides("gradient", "central", "fd_step", "auto"))
	} else if slices.ContainsFunc(in.sample, func(r diagnosedRun) bool { return r.Text("gradient") == "forward" }) {
		return append(alternatives, newOverrides("gradient", "central"))
	}
	return alternatives
}

// computeGradientCheck replaces a gradient that the user's code computes by differences.
func computeGradientCheck(in *findingInputs) [][]Override {
	if slices.ContainsFunc(in.sample, func(r diagnosedRun) bool { return !r.problem.HasUserGradient || r.Text("gradient") != "exact" }) {
		return nil
	}
	return [][]Override{newOverrides("gradient", "central")}
}

// computeOtherStarts perturbs and rescales the initial point, if all runs have the same one.
func computeOtherStarts(in *findingInputs) (alternatives [][]Override) {
	const maxDim = 12
	first := in.sample[0]
	start := first.InitialPoint()
	if len(start) > maxDim || in.runCount > int64(len(in.sample)) ||
		slices.ContainsFunc(in.sample, func(r diagnosedRun) bool { return r.Value("start_id") != first.Value("start_id") }) {
		return nil
	}
	for _, factor := range []float64{1, 0.1, 0.01, 0.001, 10} {
		point := make([]any, len(start))
		for i, x := range start {
			offset := 0.1 + 0.02*float64(i) // unequal, to leave a line of symmetry
			if x != 0 {
				offset *= x
			}
			point[i], _ = strconv.ParseFloat(strconv.FormatFloat(factor*(x+offset), 'g', 3, 64), 64)
		}
		alternatives = append(alternatives, newOverrides("initial_points", []any{point}))
	}
	return alternatives
}
