package grid

import (
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/record"
)

// sweepKeys apply to the whole sweep, so a [[grid]] block cannot set them.
var sweepKeys = []string{"name", "record", "share", "grid"}

// foreignKeys lists, for each key, what SciPy, PyTorch, optax, R and Optim.jl call it.
var foreignKeys = map[string][]string{
	"max_steps":      {"maxiter", "maxit", "iterations", "max_iterations", "iter_max"},
	"max_iter":       {"maxls", "max_ls", "max_linesearch_steps", "max_backtracking_steps"},
	"max_evals":      {"maxfun", "maxfev", "maxeval", "max_eval", "max_nfev", "f_calls_limit"},
	"memory":         {"maxcor", "m", "lmm", "history_size", "memory_size"},
	"alpha_init":     {"lr", "learning_rate", "step_size", "stepsize", "alphaguess"},
	"search":         {"line_search", "line_search_fn", "linesearch"},
	"c1":             {"slope_rtol", "c_1"},
	"c2":             {"curv_rtol", "c_2"},
	"rho":            {"decrease_factor"},
	"growth":         {"increase_factor"},
	"beta":           {"momentum", "b1", "beta1"},
	"gtol":           {"tol", "pgtol", "g_tol", "tolerance_grad"},
	"ftol":           {"factr", "reltol", "f_tol", "fatol", "tolerance_change"},
	"xtol":           {"xrtol", "x_tol", "xatol"},
	"fd_step":        {"eps", "epsilon", "ndeps", "finite_diff_rel_step"},
	"gradient":       {"jac"},
	"x_scale":        {"parscale"},
	"f_scale":        {"fnscale"},
	"timeout":        {"time_limit", "maxtime"},
	"initial_points": {"x0", "par"},
}

// checkKeys fails on a key that a grid cannot have.
func checkKeys(t table) error {
	known := slices.Concat([]string{"problem", "initial_points", "solver", "options", "python"}, record.ParameterKeys[:], sweepKeys)
	for _, key := range t.listKeys() {
		if slices.Contains(known, key) {
			continue
		}
		if strings.HasPrefix(key, optionPrefix) && t[key].lines == nil { // from -set
			known = append(known, key)
		}
		if problemKeys[key] != nil || key == "constants" {
			return t[key].errorf("unknown key %q; it belongs inside the problem, as in problem = { %[1]s = … } or -set problem.%[1]s=…", key)
		}
		for ownKey, names := range foreignKeys {
			if slices.Contains(names, key) {
				return t[key].errorf("unknown key %q; did you mean %q? That is its name here for every solver", key, ownKey)
			}
		}
	}
	return t.checkKnownKeys(known)
}
