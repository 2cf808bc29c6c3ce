package builtin

import (
	"cmp"
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver"
)

// declareParameters returns the table from which grid keys, validation, run identity and the
// reference page are derived.
func (s *Solver) declareParameters() []record.Parameter {
	var methodNames, searchNames []string
	for _, method := range solver.Methods {
		methodNames = append(methodNames, method.Name)
	}
	for _, rule := range s.rules {
		searchNames = append(searchNames, rule.Name)
	}
	var (
		positive     = &record.Range{High: math.Inf(1)}
		nonnegative  = &record.Range{High: math.Inf(1), IncludesLow: true}
		openUnit     = &record.Range{High: 1}
		halfOpenUnit = &record.Range{High: 1, IncludesLow: true}
	)
	// restrictToUsers limits a parameter to the methods and searches that list it in Uses.
	restrictToUsers := func(p record.Parameter) record.Parameter {
		key := p.ID.String()
		p.IsUsed = func(setting *record.Setting) bool {
			return slices.Contains(getMethod(setting).Uses, key) || slices.Contains(s.getRule(setting).Uses, key)
		}
		return p
	}
	return []record.Parameter{
		{ID: record.ParameterMethod, Doc: "search direction", Words: methodNames, Default: useWord(methodNames[0])},
		{ID: record.ParameterSearch, Doc: "line search", Words: searchNames,
			Default: func(setting *record.Setting) record.Value {
				return record.Value{Word: cmp.Or(getMethod(setting).Search, searchNames[0])}
			}},
		{ID: record.ParameterSafeguards, Doc: "`false` runs each method and search as published", Words: []string{"true", "false"}, Default: useWord("true")},
		restrictToUsers(record.Parameter{ID: record.ParameterC1, Doc: "fraction of the predicted decrease that a step must achieve",
			Range: openUnit, Default: useNumber(1e-4)}),
		restrictToUsers(record.Parameter{ID: record.ParameterC2, Doc: "fraction of the slope that may remain after a step",
			Range: openUnit, Default: func(setting *record.Setting) record.Value {
				return record.Value{Number: cmp.Or(getMethod(setting).C2, 0.9)}
			}}),
		restrictToUsers(record.Parameter{ID: record.ParameterRho, Doc: "contraction factor for a rejected trial",
			Range: openUnit, Default: useNumber(0.5)}),
		restrictToUsers(record.Parameter{ID: record.ParameterMaxIter, Doc: "maximum trials in one line search",
			Range: record.NewIntegerRange(1, record.MaxTrialCount), Default: useNumber(64)}),
		{ID: record.ParameterAlphaInit, Doc: "first trial of each search",
			Range: positive, Words: solver.ListInitialStepRules(), Default: s.getDefaultInitialStep},
		{ID: record.ParameterGrowth, Doc: `factor on the last α under alpha_init = "previous"`,
			Range: &record.Range{Low: 1, High: math.Inf(1), IncludesLow: true}, Default: useNumber(1.2),
			IsUsed: requireWord(record.ParameterAlphaInit, solver.InitialStepPrevious)},

		restrictToUsers(record.Parameter{ID: record.ParameterMemory, Doc: "correction pairs that L-BFGS stores",
			Range: record.NewIntegerRange(1, 1000), Default: useNumber(15)}),
		restrictToUsers(record.Parameter{ID: record.ParameterBeta, Doc: "decay of the moving average of gradients",
			Range: halfOpenUnit, Default: useNumber(0.9)}),
		restrictToUsers(record.Parameter{ID: record.ParameterBeta2, Doc: "decay of Adam's moving average of squared gradients",
			Range: halfOpenUnit, Default: useNumber(0.999)}),
		restrictToUsers(record.Parameter{ID: record.ParameterCGFormula, Doc: "formula for β in conjugate gradients",
			Words: []string{solver.PolakRibiere, solver.FletcherReeves, solver.HagerZhang}, Default: useWord(solver.PolakRibiere)}),
		restrictToUsers(record.Parameter{ID: record.ParameterRestart, Doc: `steps between restarts; 0 is never, and "powell" is when gradients lose orthogonality`,
			Range: record.NewIntegerRange(0, 1e15), Words: []string{"powell"}, Default: getDefaultRestart}),
		restrictToUsers(record.Parameter{ID: record.ParameterLookback, Doc: "recent values of f whose maximum is the reference for the decrease",
			Range: record.NewIntegerRange(1, 10_000), Default: useNumber(6)}),
		restrictToUsers(record.Parameter{ID: record.ParameterAlphaMin, Doc: "smallest α that damping tries",
			Range: nonnegative, Default: useNumber(0)}),
		restrictToUsers(record.Parameter{ID: record.ParameterAlphaTol, Doc: "bracket width, relative to α, that ends a golden section",
			Range: openUnit, Default: useNumber(1e-6)}),
		restrictToUsers(record.Parameter{ID: record.ParameterDecay, Doc: "a fixed step is alpha_init / (1 + decay × the steps before it)",
			Range: nonnegative, Default: useNumber(0)}),

		{ID: record.ParameterMaxSteps, Doc: "maximum steps in one run", Range: record.NewIntegerRange(0, 1e15), Default: useNumber(1000)},
		{ID: record.ParameterGtol, Doc: "absolute tolerance on ‖g‖₂, or ‖r‖₂ for equations; unset or `auto` selects the scale-free test",
			Range: nonnegative, Words: []string{"auto"}},
		{ID: record.ParameterXtol, Doc: "a run stalls when a step moves x by at most this times max(1, ‖x‖₂)", Range: nonnegative},
		{ID: record.ParameterFtol, Doc: "a run stalls when a step changes f by at most this times max(1, |f|)", Range: nonnegative},
		{ID: record.ParameterMaxEvals, Doc: "maximum evaluations of f and g together in one run", Range: record.NewIntegerRange(1, 1e15)},
		{ID: record.ParameterTimeout, Doc: "maximum seconds for one run", Range: &record.Range{High: 1e9}},

		{ID: record.ParameterGradient, Doc: "the problem's own gradient, or a finite-difference formula",
			Words: []string{solver.GradientExact, solver.GradientCentral, solver.GradientForward}, Default: useWord(solver.GradientExact)},
		{ID: record.ParameterFDStep, Doc: "finite-difference step, relative to max(1, |xᵢ|)",
			Range: positive, Words: []string{"auto"}, Default: useWord("auto"),
			IsUsed: requireWord(record.ParameterGradient, solver.GradientCentral, solver.GradientForward)},
		{ID: record.ParameterNoise, Doc: "standard deviation of the noise added to f and to each component of an exact gradient",
			Range: nonnegative, Default: useNumber(0)},
		{ID: record.ParameterRepeat, Doc: "seed of the noise", Range: record.NewIntegerRange(0, 1e15), Default: useNumber(1),
			IsUsed: func(setting *record.Setting) bool { return setting.GetNumber(record.ParameterNoise) > 0 }},
	}
}

// getDefaultInitialStep keeps a fixed step constant where the method's own rule would vary it.
func (s *Solver) getDefaultInitialStep(setting *record.Setting) record.Value {
	rule := getMethod(setting).InitialStep
	if s.getRule(setting).Constant && rule != solver.InitialStepUnit {
		return record.Value{Number: 1e-3}
	}
	return record.Value{Word: rule}
}

// getDefaultRestart omits Powell's restarts without safeguards, as the papers of the formulas do.
func getDefaultRestart(setting *record.Setting) record.Value {
	if setting.GetWord(record.ParameterSafeguards) == "false" {
		return record.Value{Number: 0}
	}
	return record.Value{Word: "powell"}
}

func useNumber(number float64) func(*record.Setting) record.Value {
	return func(*record.Setting) record.Value { return record.Value{Number: number} }
}

func useWord(word string) func(*record.Setting) record.Value {
	return func(*record.Setting) record.Value { return record.Value{Word: word} }
}

func requireWord(id record.ParameterID, words ...string) func(*record.Setting) bool {
	return func(setting *record.Setting) bool { return slices.Contains(words, setting.GetWord(id)) }
}
