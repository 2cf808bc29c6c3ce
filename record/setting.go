package record

import "slices"

// A ParameterID is the index of a parameter in ParameterKeys.
type ParameterID uint8

// The parameters that have a column in the runs view. A solver accepts a subset of them.
const (
	ParameterMethod ParameterID = iota
	ParameterSearch
	ParameterC1
	ParameterC2
	ParameterRho
	ParameterMaxIter
	ParameterAlphaInit
	ParameterGrowth
	ParameterMemory
	ParameterBeta
	ParameterBeta2
	ParameterCGFormula
	ParameterRestart
	ParameterLookback
	ParameterAlphaMin
	ParameterAlphaTol
	ParameterDecay
	ParameterMaxSteps
	ParameterGtol
	ParameterXtol
	ParameterFtol
	ParameterMaxEvals
	ParameterTimeout
	ParameterGradient
	ParameterFDStep
	ParameterNoise
	ParameterRepeat
	ParameterXScale
	ParameterFScale
	ParameterSafeguards
	ParameterCount
)

// ParameterKeys holds each parameter's grid key, which is also its column name.
var ParameterKeys = [ParameterCount]string{
	"method", "search", "c1", "c2", "rho", "max_iter", "alpha_init", "growth",
	"memory", "beta", "beta2", "cg_formula", "restart", "lookback", "alpha_min", "alpha_tol", "decay",
	"max_steps", "gtol", "xtol", "ftol", "max_evals", "timeout",
	"gradient", "fd_step", "noise", "repeat", "x_scale", "f_scale", "safeguards",
}

// String returns the parameter's grid key.
func (id ParameterID) String() string { return ParameterKeys[id] }

// A Setting is a solver with a value for each parameter that it uses. The other parameters are
// unset, and NULL in the runs view. Settings with equal keys are one setting.
type Setting struct {
	Key                   string
	Solver, SolverVersion string
	Options               string // the solver's own options: a JSON object with sorted keys, or empty
	SolverDefinition      string // JSON from which an external solver can be rebuilt; not part of Key

	values  [ParameterCount]Value
	setMask uint64
}

// GetValue returns the value of a parameter, and false if it is unset.
func (s *Setting) GetValue(id ParameterID) (Value, bool) { return s.values[id], s.setMask>>id&1 == 1 }

// GetNumber returns the number of a parameter, or 0 if it is unset or a word.
func (s *Setting) GetNumber(id ParameterID) float64 { return s.values[id].Number }

// GetWord returns the word of a parameter, or "" if it is unset or a number.
func (s *Setting) GetWord(id ParameterID) string { return s.values[id].Word }

// SetValue sets a parameter. It does not update Key.
func (s *Setting) SetValue(id ParameterID, value Value) {
	s.values[id], s.setMask = value, s.setMask|1<<id
}

// AnyWord, among the words of a Parameter, makes it accept every word.
const AnyWord = "*"

// A Parameter declares the values that one solver accepts for a grid key.
//
// Default and IsUsed may read only the parameters that the solver lists earlier, and of those only
// the word and whether the number is zero. A grid can then be counted without being expanded.
type Parameter struct {
	ID      ParameterID
	Doc     string
	Words   []string             // the accepted words
	Range   *Range               // the accepted numbers; nil for none
	Default func(*Setting) Value // nil: unset unless the grid sets it
	IsUsed  func(*Setting) bool  // nil: used by every setting
}

// Accepts reports whether value is one of the parameter's words or in its range.
func (p *Parameter) Accepts(value Value) bool {
	if value.Word != "" {
		return slices.Contains(p.Words, value.Word) || slices.Contains(p.Words, AnyWord)
	}
	return p.Range != nil && p.Range.Contains(value.Number)
}
