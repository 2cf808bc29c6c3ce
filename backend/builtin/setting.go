package builtin

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver"
)

// Values maps grid keys to a string, an int or a float64. A nil value selects the default.
type Values map[string]any

// NewSetting fills in the defaults and drops the unused parameters, as a grid does. It is meant
// for tests and benchmarks: it leaves Key empty, and panics on an invalid key or value.
func (s *Solver) NewSetting(values Values) *record.Setting {
	for key := range values {
		if !slices.Contains(record.ParameterKeys[:], key) {
			panic(fmt.Sprintf("builtin: unknown parameter %q", key))
		}
	}
	setting := &record.Setting{Solver: Name, SolverVersion: strconv.Itoa(solver.Version)}
	for _, p := range s.parameters {
		given := values[p.ID.String()]
		switch {
		case p.IsUsed != nil && !p.IsUsed(setting):
		case given != nil:
			setting.SetValue(p.ID, mustParseValue(p, fmt.Sprint(given)))
		case p.Default != nil:
			setting.SetValue(p.ID, p.Default(setting))
		}
	}
	return setting
}

func mustParseValue(p record.Parameter, text string) record.Value {
	if slices.Contains(p.Words, text) {
		return record.Value{Word: text}
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || p.Range == nil || !p.Range.Contains(number) {
		panic(fmt.Sprintf("builtin: invalid value %q for %v", text, p.ID))
	}
	return record.Value{Number: number}
}

// NewConfig converts a setting for solver.Minimize. An unset parameter becomes zero.
func (s *Solver) NewConfig(setting *record.Setting) solver.Config {
	getNumber := setting.GetNumber
	getInteger := func(id record.ParameterID) int { return int(setting.GetNumber(id)) }
	alphaInit, _ := setting.GetValue(record.ParameterAlphaInit)
	return solver.Config{
		Method:        getMethod(setting),
		Search:        s.getRule(setting),
		C1:            getNumber(record.ParameterC1),
		C2:            getNumber(record.ParameterC2),
		Rho:           getNumber(record.ParameterRho),
		MaxIter:       getInteger(record.ParameterMaxIter),
		Lookback:      getInteger(record.ParameterLookback),
		AlphaMin:      getNumber(record.ParameterAlphaMin),
		AlphaTol:      getNumber(record.ParameterAlphaTol),
		Decay:         getNumber(record.ParameterDecay),
		AlphaInit:     alphaInit,
		Growth:        getNumber(record.ParameterGrowth),
		Memory:        getInteger(record.ParameterMemory),
		Beta:          getNumber(record.ParameterBeta),
		Beta2:         getNumber(record.ParameterBeta2),
		CGFormula:     setting.GetWord(record.ParameterCGFormula),
		Restart:       getInteger(record.ParameterRestart),
		PowellRestart: setting.GetWord(record.ParameterRestart) != "",
		NoSafeguards:  setting.GetWord(record.ParameterSafeguards) == "false",
		MaxSteps:      getInteger(record.ParameterMaxSteps),
		Gtol:          getNumber(record.ParameterGtol),
		Xtol:          getNumber(record.ParameterXtol),
		Ftol:          getNumber(record.ParameterFtol),
		MaxEvals:      getInteger(record.ParameterMaxEvals),
		Timeout:       getNumber(record.ParameterTimeout),
		Gradient:      setting.GetWord(record.ParameterGradient),
		FDStep:        getNumber(record.ParameterFDStep),
		Noise:         getNumber(record.ParameterNoise),
		Repeat:        getInteger(record.ParameterRepeat),
	}
}
