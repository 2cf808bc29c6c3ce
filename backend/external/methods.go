// Package external describes the solvers of SciPy, PyTorch and optax: which of the grid's
// parameters each has, under which names, and what is known about its line search.
// It starts no process, so every layer may import it.
package external

import (
	"math"

	"github.com/stepsweep/stepsweep/backend/inference"
	"github.com/stepsweep/stepsweep/record"
)

// The values of the solver column.
const (
	SciPy = "scipy"
	Torch = "torch"
	Optax = "optax"
)

// A binding maps a parameter to a solver's own option.
type binding struct {
	id           record.ParameterID
	name         string
	defaultValue record.Value // the zero value leaves the parameter unset, so the solver's default applies
}

// A method is one row of a solver: a value of method, and of search where the solver has a choice.
type method struct {
	solver, name, search string
	// selectors are the solver's own options that select this row.
	selectors map[string]any
	bindings  []binding
	// lineSearch holds the properties that no parameter changes.
	lineSearch inference.Search
	Traits
}

// Traits says which problems a method can solve.
type Traits struct {
	SupportsBounds   bool
	IsDerivativeFree bool
	NeedsGradient    bool // it does not fall back to finite differences
	UsesHessian      bool // or Hessian-vector products
	NeedsHessian     bool // or Hessian-vector products
	NeedsMatrix      bool // the Hessian itself
	HasDenseMatrix   bool
}

func bind(id record.ParameterID, name string, defaultNumber float64) binding {
	return binding{id, name, record.Value{Number: defaultNumber}}
}

func newSciPyMethod(name, ownName string, lineSearch inference.Search, traits Traits, bindings ...binding) method {
	return method{solver: SciPy, name: name, selectors: map[string]any{"method": ownName}, bindings: bindings, lineSearch: lineSearch, Traits: traits}
}

// methods lists the rows of each solver, the default first.
var methods = func() []method {
	var (
		reported = inference.Search{Kind: inference.KindReported}
		none     = inference.Search{Kind: inference.KindNoLineSearch}

		c1      = bind(record.ParameterC1, "c1", 1e-4)
		c2      = bind(record.ParameterC2, "c2", 0.9)
		maxiter = bind(record.ParameterMaxSteps, "maxiter", 0)
		gtol    = bind(record.ParameterGtol, "gtol", 0)
		xtol    = bind(record.ParameterXtol, "xtol", 0)
		ftol    = bind(record.ParameterFtol, "ftol", 0)

		trustRegion      = Traits{NeedsGradient: true, UsesHessian: true, NeedsHessian: true}
		denseTrustRegion = Traits{NeedsGradient: true, UsesHessian: true, NeedsHessian: true, NeedsMatrix: true, HasDenseMatrix: true}
		derivativeFree   = Traits{SupportsBounds: true, IsDerivativeFree: true}

		torchBindings = []binding{bind(record.ParameterAlphaInit, "lr", 1), bind(record.ParameterMemory, "history_size", 100),
			bind(record.ParameterMaxSteps, "max_iter", 1000), bind(record.ParameterGtol, "tolerance_grad", 1e-7)}
		// optax has no loop of its own, so max_steps and gtol belong to the loop in package python.
		optaxBindings = []binding{bind(record.ParameterC1, "slope_rtol", 1e-4), bind(record.ParameterMemory, "memory_size", 10),
			bind(record.ParameterMaxSteps, "max_steps", 1000), bind(record.ParameterGtol, "gtol", 1e-6)}
	)
	return []method{
		newSciPyMethod("bfgs", "BFGS", reported, Traits{HasDenseMatrix: true}, c1, c2, maxiter, gtol, bind(record.ParameterXtol, "xrtol", 0)),
		newSciPyMethod("lbfgs", "L-BFGS-B", inference.Search{Kind: inference.KindReported, C1: 1e-3, C2: 0.9, Restarts: true}, Traits{SupportsBounds: true},
			bind(record.ParameterMaxIter, "maxls", 20), bind(record.ParameterMemory, "maxcor", 10), maxiter, gtol, ftol),
		newSciPyMethod("cg", "CG", reported, Traits{}, c1, bind(record.ParameterC2, "c2", 0.4), maxiter, gtol),
		newSciPyMethod("newton-cg", "Newton-CG", reported, Traits{NeedsGradient: true, UsesHessian: true}, c1, c2, maxiter, xtol),
		newSciPyMethod("slsqp", "SLSQP", inference.Search{Kind: inference.KindGradient, C1: 0.1}, Traits{SupportsBounds: true, HasDenseMatrix: true}, maxiter, ftol),
		newSciPyMethod("tnc", "TNC", none, Traits{SupportsBounds: true}, gtol, xtol, ftol),
		newSciPyMethod("trust-ncg", "trust-ncg", none, trustRegion, maxiter, gtol),
		newSciPyMethod("trust-krylov", "trust-krylov", none, trustRegion, maxiter, gtol),
		newSciPyMethod("trust-exact", "trust-exact", none, denseTrustRegion, maxiter, gtol),
		newSciPyMethod("dogleg", "dogleg", none, denseTrustRegion, maxiter, gtol),
		newSciPyMethod("trust-constr", "trust-constr", none, Traits{SupportsBounds: true, UsesHessian: true, HasDenseMatrix: true}, maxiter, gtol, xtol),
		newSciPyMethod("nelder-mead", "Nelder-Mead", none, derivativeFree, maxiter, bind(record.ParameterXtol, "xatol", 0), bind(record.ParameterFtol, "fatol", 0)),
		newSciPyMethod("powell", "Powell", none, derivativeFree, maxiter, xtol, ftol),
		newSciPyMethod("cobyla", "COBYLA", none, derivativeFree),
		newSciPyMethod("cobyqa", "COBYQA", none, derivativeFree, maxiter),

		{solver: Torch, name: "lbfgs", search: "strong-wolfe", selectors: map[string]any{"line_search_fn": "strong_wolfe"},
			bindings: torchBindings, lineSearch: inference.Search{Kind: inference.KindReported, C1: 1e-4, C2: 0.9}},
		{solver: Torch, name: "lbfgs", search: "fixed", selectors: map[string]any{"line_search_fn": nil},
			bindings: torchBindings, lineSearch: reported},

		{solver: Optax, name: "lbfgs", search: "strong-wolfe", selectors: map[string]any{"linesearch": "zoom"}, lineSearch: reported,
			bindings: append([]binding{bind(record.ParameterC2, "curv_rtol", 0.9), bind(record.ParameterMaxIter, "max_linesearch_steps", 20)}, optaxBindings...)},
		{solver: Optax, name: "lbfgs", search: "armijo", selectors: map[string]any{"linesearch": "backtracking"}, lineSearch: reported,
			bindings: append([]binding{bind(record.ParameterRho, "decrease_factor", 0.8), bind(record.ParameterMaxIter, "max_backtracking_steps", 20)}, optaxBindings...)},
	}
}()

// ranges holds the accepted numbers of each parameter that a binding can name.
var ranges = map[record.ParameterID]*record.Range{
	record.ParameterC1:        {High: 1},
	record.ParameterC2:        {High: 1},
	record.ParameterRho:       {High: 1},
	record.ParameterMaxIter:   {Low: 1, High: record.MaxTrialCount, IncludesLow: true, IncludesHigh: true, Integer: true},
	record.ParameterAlphaInit: {High: math.Inf(1)},
	record.ParameterMemory:    {Low: 1, High: 10_000, IncludesLow: true, IncludesHigh: true, Integer: true},
	record.ParameterMaxSteps:  {High: 1e15, IncludesLow: true, IncludesHigh: true, Integer: true},
	record.ParameterGtol:      {High: math.Inf(1), IncludesLow: true},
	record.ParameterXtol:      {High: math.Inf(1), IncludesLow: true},
	record.ParameterFtol:      {High: math.Inf(1), IncludesLow: true},
}

// findMethod returns the row of a solver for the setting's method and search, or nil.
func findMethod(solver string, setting *record.Setting) *method {
	for i := range methods {
		m := &methods[i]
		if m.solver == solver && m.name == setting.GetWord(record.ParameterMethod) && m.search == setting.GetWord(record.ParameterSearch) {
			return m
		}
	}
	return nil
}

func (m *method) findBinding(id record.ParameterID) *binding {
	for i := 0; m != nil && i < len(m.bindings); i++ {
		if m.bindings[i].id == id {
			return &m.bindings[i]
		}
	}
	return nil
}

// GetTraits returns the traits of a setting's method, which are zero for a solver not described here.
func GetTraits(setting *record.Setting) Traits {
	if m := findMethod(setting.Solver, setting); m != nil {
		return m.Traits
	}
	return Traits{}
}
