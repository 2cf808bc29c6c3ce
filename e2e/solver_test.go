//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

// assertScriptIsReproduced tracks a script, sweeps each of its calls, and compares the two records.
func (u workspace) assertScriptIsReproduced(script string, callCount int) {
	u.t.Helper()
	u.writeFile("script.py", script)
	u.runCommand("sweep", "track", "--", "python3", "script.py")
	grid := ""
	for call := range callCount {
		grid += fmt.Sprintf("[[grid]]\nproblem = { script = ['python3', 'script.py'], call = %d, name = 'call %[1]d' }\n", call+1)
	}
	u.writeFile("grid.toml", grid)
	u.runCommand("sweep", "-grid", "grid.toml", "-workers", "1")
	const query = `SELECT solver, solver_version, method, search, c2, memory, gtol, max_steps, options, outcome, message, steps, trials,
		rejected, f_evals, g_evals, h_evals > 0, x_final FROM runs JOIN sweep_runs USING (run_id) WHERE sweep_id = %d ORDER BY run_id`
	tracked := strings.Split(u.queryCSV("results.db", fmt.Sprintf(query, 1)), "\n")
	if len(tracked) != callCount {
		u.t.Fatalf("tracked %q", tracked)
	}
	u.assertQuery(fmt.Sprintf(query, 2), tracked...)
	if callCount > 1 { // once is enough, and PyTorch is slow to import
		assertMentions(u.t, u.runCommand("sweep", "-grid", "grid.toml", "-workers", "1"), " 0 new")
	}
}

func TestScriptCellReproducesSciPy(t *testing.T) {
	newPythonWorkspace(t, "scipy").assertScriptIsReproduced(`
from scipy.optimize import *
print('{"f": "output that looks like a reply"}')
minimize(lambda x, a: a * rosen(x), [-1.2, 1], args=(2,), tol=1e-3, options={"c2": 0.5, "norm": 2})
fmin_l_bfgs_b(rosen, [-1.2, 1, 4], rosen_der, bounds=[(None, 0.5), (0, None), (-2, 2)], m=3)
minimize(rosen, [-1.2, 1], jac=rosen_der, hessp=rosen_hess_prod, method="Newton-CG")
`, 3)
}

func TestScriptCellReproducesTorch(t *testing.T) {
	u := newPythonWorkspace(t, "torch")
	u.assertScriptIsReproduced(`
import torch
x = torch.tensor([-1.2, 1.0], requires_grad=True)
optimizer = torch.optim.LBFGS([x], max_iter=7, history_size=4, line_search_fn="strong_wolfe")
def closure():
    optimizer.zero_grad()
    loss = 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2
    loss.backward()
    return loss
for _ in range(3):
    optimizer.step(closure)
`, 1)
	u.assertQuery("SELECT DISTINCT options, alpha_relative FROM runs", `"{""dtype"":""float32"",""step_calls"":3}",0`)
}

func TestPythonSolversOnBuiltinProblems(t *testing.T) {
	u := newPythonWorkspace(t, "scipy", "torch", "optax")
	u.writeFile("grid.toml", `
		problem = "rosenbrock"
		[[grid]]
		solver = "scipy"
		method = ["bfgs", "lbfgs", "trust-exact", "nelder-mead"]
		c2     = [0.1, 0.9]
		[[grid]]
		solver  = "scipy"
		method  = "lbfgs"
		options = { maxcor = 3 }
		[[grid]]
		solver    = ["torch", "optax"]
		max_evals = [10, 10000]
		[[grid]]
		solver = "optax"
		search = "armijo"
		rho    = 0.5`)
	u.runCommand("sweep", "-grid", "grid.toml", "-workers", "1")
	u.assertQuery("SELECT solver, count(*), count(c2), sum(memory) FROM runs WHERE converged AND f_final < 1e-8 GROUP BY solver",
		"optax,2,1,20", "scipy,6,2,13", "torch,1,0,100")
	u.assertQuery("SELECT outcome, f_evals + g_evals FROM runs WHERE max_evals = 10", "max_evals,10", "max_evals,10")
	u.assertQuery("SELECT 'scipy ' || solver_version, steps, f_evals, g_evals FROM runs WHERE method = 'bfgs' AND c2 = 0.1", strings.TrimSpace(u.runCommand("python3", "-c", `
import scipy, scipy.optimize as so
r = so.minimize(so.rosen, [-1.2, 1], jac=so.rosen_der, options={"c2": 0.1})
print(f"scipy {scipy.__version__},{r.nit},{r.nfev},{r.njev}")`)))
	assertMentions(t, u.runCommand("inspect", "best"), "solver", "scipy", "torch")
}

func TestExampleSolversRunAndResume(t *testing.T) {
	u := newPythonWorkspace(t, "numpy")
	fixture.RequireRPackages(t, "jsonlite")
	u.runCommand("sweep", "init")
	u.runCommand("sweep", "-grid", "examples/r/grid.toml")
	// These are the counts that R's own example of optim() prints.
	u.assertQuery("SELECT f_evals, g_evals, converged FROM runs WHERE solver = 'optim' AND method = 'bfgs' AND problem = 'rosenbrock'", "110,43,1")
	u.runCommand("sweep", "-grid", "examples/custom/grid.toml")
	u.assertQuery("SELECT count(*), min(f_evals = trials + 1), max(alpha_relative) FROM runs WHERE solver = 'descent'", "8,1,0")
	assertMentions(t, u.runCommand("sweep", "-grid", "examples/custom/grid.toml"), "8 already stored")
	source, _ := os.ReadFile(u.getPath("examples/custom/search.py"))
	u.writeFile("examples/custom/search.py", strings.Replace(string(source), "alpha = 1.0", "alpha = 0.5", 1))
	assertMentions(t, u.runCommand("sweep", "-grid", "examples/custom/grid.toml"), "8 new")
}

func TestServeObjective(t *testing.T) {
	u := newPythonWorkspace(t, "numpy")
	u.writeFile("grid.toml", `problem = { command = ["python3", "objective.py"] }
		initial_points = [[2]]
		method = "steepest"
		search = "armijo"
		alpha_init = 1`)
	u.writeFile("objective.py", `
import math, stepsweep
def objective(x):
    print("{ not a reply")
    return 5 * x[0] ** 2 - math.log(x[0])
stepsweep.serve_objective(objective, lambda x: 10 * x - 1 / x)`)
	u.runCommand("sweep", "-grid", "grid.toml")
	u.assertQuery("SELECT outcome, round(f_final, 8), nonfinite_trials >= 4 FROM runs", "converged,1.65129255,1")
}

func TestMissingSolverStopsTheSweep(t *testing.T) {
	u := newPythonWorkspace(t)
	u.writeFile("scipy.py", "raise ModuleNotFoundError(\"No module named 'scipy'\")")
	u.writeFile("idle.py", "print('no solver here')")
	u.writeFile("broken.py", "1 / 0")
	for grid, expected := range map[string]string{
		"problem = 'beale'\nsolver = 'scipy'":                            "No module named 'scipy'",
		"problem = 'beale'\nsolver = 'torch'\npython = 'no-such-python'": "no-such-python",
		"problem = 'beale'\nsolver = { command = ['no-such-solver'] }":   "not on PATH",
		"problem = { script = ['python3', 'idle.py'] }":                  "0 calls",
		"problem = { script = ['python3', 'broken.py'] }":                "ZeroDivisionError",
	} {
		u.writeFile("grid.toml", grid)
		command := u.newCommand("sweep", "-grid", "grid.toml")
		command.Env = append(command.Env, "PYTHONPATH="+u.directory)
		output, err := command.CombinedOutput()
		if assertMentions(t, string(output), expected); err == nil {
			t.Errorf("%s succeeded", grid)
		}
	}
}
