//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/record"
)

// newPythonWorkspace returns the workspace of a parallel test that needs the Python modules.
func newPythonWorkspace(t *testing.T, modules ...string) workspace {
	if testing.Short() {
		t.Skip("importing Python packages is slow")
	}
	t.Parallel()
	fixture.RequirePythonModules(t, modules...)
	return newWorkspace(t)
}

// assertQuery compares the rows of a query on results.db with expected, one argument a row.
func (u workspace) assertQuery(sql string, expected ...string) {
	u.t.Helper()
	if actual := u.queryCSV("results.db", sql); actual != strings.Join(expected, "\n") {
		u.t.Errorf("%s\ngot:\n%s\nexpected:\n%s", sql, actual, strings.Join(expected, "\n"))
	}
}

func assertMentions(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

func TestTrackRecordsEveryCallAndChangesNoResult(t *testing.T) {
	u := newPythonWorkspace(t, "scipy", "statsmodels", "sklearn")
	script := getTrackingFixture("calls.py")
	expected, _, _ := u.runWithStatus("python3", script)
	command := u.newCommand("sweep", "track", "--", "python3", script)
	var stderr strings.Builder
	command.Stdin, command.Stderr = strings.NewReader("text on stdin"), &stderr
	actual, _ := command.Output()
	if code := command.ProcessState.ExitCode(); string(actual) != expected || code != 7 {
		t.Fatalf("exit status %d; output:\n%s\nexpected:\n%s\nstderr:\n%s", code, actual, expected, &stderr)
	}
	assertMentions(t, stderr.String(), "text on stdin", "22 recorded")
	rows := strings.Split(u.queryCSV("results.db", "SELECT method || ' ' || outcome, f_evals FROM runs ORDER BY run_id"), "\n")
	for i, line := range strings.Split(strings.TrimSpace(expected), "\n") {
		if fields := strings.Split(line, "\t"); rows[i] != fields[0]+","+fields[1] && (fields[1] != "" || !strings.HasPrefix(rows[i], fields[0])) {
			t.Errorf("run %d is %s, but the program reported %s with %s evaluations", i+1, rows[i], fields[0], fields[1])
		}
	}
	u.assertQuery("SELECT method, steps, trials FROM runs WHERE rejection_rate IS NULL AND f_evals > 9 AND f_final IS NOT NULL ORDER BY run_id",
		"nelder-mead,0,0", "powell,0,0", "trust-exact,0,0", "trust-constr,0,0", "slsqp,0,0")
	// Each forward difference in three variables takes three probes, which are no trials.
	u.assertQuery("SELECT difference_evals = 3 * (trials + 1), f_evals = 4 * (trials + 1), gradient FROM runs WHERE outcome = 'max_steps'", "1,1,forward")
	u.assertQuery("SELECT c2, alpha_relative, solver, problem, round(f_start, 9) FROM runs WHERE run_id = 1", "0.5,1,scipy,calls.rosen,49.2")
	u.assertQuery("SELECT count(*) FROM trials WHERE trial = 1 AND alpha <> 1", "0")
	for _, args := range [][]string{{}, {"health"}, {"runs"}, {"best"}, {"show", "1"}, {"show", "10"}, {"report", "-o", "report.html"}} {
		u.runCommand("inspect", args...)
	}
}

func TestScalingRepairsThePrecisionLoss(t *testing.T) {
	u := newPythonWorkspace(t, "scipy")
	content, err := os.ReadFile(fixture.RequireSharedFile(t, "cases/inputs/scipy-precision-loss/fit.py"))
	if err != nil {
		t.Fatal(err)
	}
	u.writeFile("fit.py", string(content))
	u.runCommand("sweep", "track", "--", "python3", "fit.py")
	u.assertQuery("SELECT outcome, steps - failed_searches, f_evals, message LIKE '%precision loss%', scaling_variables FROM runs", `search_failed,0,13,1,"x2, x4"`)

	code, _ := external.FormatChange(external.ImportOptions("scipy", map[string]any{"method": "BFGS", "jac": true}), map[string]record.Value{"x_scale": {Word: "curvature"}})
	if health := u.runCommand("inspect", "health", "-run-programs"); !strings.Contains(health, code) {
		t.Errorf("health does not print the code that scales the variables:\n%s", health)
	}
	u.writeFile("scaled.py", strings.Replace(string(content), "result = ", code+"\nresult = ", 1)+"print(result.fun)")
	words := strings.Fields(u.runCommand("python3", "scaled.py"))
	if f, _ := strconv.ParseFloat(words[len(words)-1], 64); math.Abs(f+551.08567857) > 1e-8 {
		t.Errorf("the pasted code printed %q", words)
	}

	u.writeFile("grid.toml", `problem = { script = ["python3", "fit.py"] }
		x_scale = ["none", "curvature"]`)
	u.runCommand("sweep", "-grid", "grid.toml")
	u.assertQuery("SELECT solver, method, x_scale, outcome, round(f_final, 8), f_evals = 13 FROM runs WHERE run_id > 1",
		"scipy,bfgs,none,search_failed,60,1", "scipy,bfgs,curvature,converged,-551.08567857,0")
}

func TestScalingCodeAcceptsEachFormOfTheCall(t *testing.T) {
	u := newPythonWorkspace(t, "scipy")
	script := `
import numpy as np, scipy.optimize
units = np.array([1e-6, 1e6])
f = lambda x, a: a + np.sum((x / units - 2) ** 2)
g = lambda x, a: 2 * (x / units - 2) / units
def assert_minimum(expected, **keywords):
    iterates = []
    result = minimize(x0=units, args=(3,), callback=iterates.append, **keywords)
    np.testing.assert_allclose([*result.x / units, result.fun], [*expected, f(expected * units, 3)], rtol=1e-4)
    np.testing.assert_allclose(iterates[-1], result.x)
    np.testing.assert_allclose(result.jac * units, g(result.x, 3) * units, atol=1e-4)
`
	for _, changes := range []map[string]record.Value{
		{"x_scale": {Word: "curvature"}}, {"x_scale": {Word: "start"}}, {"x_scale": {Word: "curvature"}, "f_scale": {Word: "start"}},
	} {
		differenced, _ := external.FormatChange(external.ImportOptions("scipy", map[string]any{"method": "BFGS"}), changes)
		bounded, _ := external.FormatChange(external.ImportOptions("scipy", map[string]any{"method": "L-BFGS-B", "jac": true}), changes)
		script += differenced + "\nassert_minimum([2, 2], fun=f)\n" + bounded + `
assert_minimum([2, 2], fun=lambda x, a: (f(x, a), g(x, a)), jac=True)
assert_minimum([1.5, 2], fun=f, jac=g, bounds=[(None, 1.5e-6), (0, None)])
assert_minimum([2, 1.5], fun=f, jac=g, bounds=scipy.optimize.Bounds(0, 1.5e6))
`
	}
	u.runCommand("python3", "-c", script)
}

func TestScalingCodeRepairsTorch(t *testing.T) {
	u := newPythonWorkspace(t, "torch")
	setting := external.ImportOptions("torch", map[string]any{"line_search_fn": "strong_wolfe", "dtype": "float32"})
	code, _ := external.FormatChange(setting, map[string]record.Value{"x_scale": {Word: "curvature"}})
	u.writeFile("fit.py", code+`
units = torch.tensor([1e-5, 1, 1e5])
for solver in torch.optim.LBFGS, LBFGS:
    x = torch.zeros(3, requires_grad=True)
    optimizer = solver([x], line_search_fn="strong_wolfe")
    def closure():
        optimizer.zero_grad()
        loss = 1 + ((x / units - 2) ** 2).sum()
        loss.backward()
        return loss
    optimizer.step(closure)
    assert torch.allclose(x / units, torch.tensor(2.0), rtol=1e-3) == (solver is LBFGS), x
x = torch.zeros(3, requires_grad=True)
optimizer = torch.optim.LBFGS([x], lr=1e-30)
optimizer.step(closure)`)
	u.runCommand("sweep", "track", "--", "python3", "fit.py")
	u.assertQuery("SELECT outcome, stop_reason, round(f_final, 4), contradictions FROM runs WHERE run_id > 1", "converged,,1,0", "stalled,ftol,13,0")
}

func TestTrackStatesNothingFalseAboutUnusualRuns(t *testing.T) {
	u := newPythonWorkspace(t, "scipy")
	u.writeFile("fit.py", `
import numpy as np
from scipy.optimize import minimize, rosen, rosen_der
result = minimize(rosen, np.float32([-1.2, 1, 0.5]), jac=rosen_der, method="L-BFGS-B")
print(f"{result.nit},0,{result.nfev - 1},{result.message}")
minimize(lambda x: x[1] ** 2 - 3 * x[0], [0, 0])
minimize(lambda x: 1e9 * rosen(x), [-1.2, 1], jac=lambda x: 1e9 * rosen_der(x), method="L-BFGS-B", options={"maxls": 2})`)
	expected, _, _ := u.runWithStatus("sweep", "track", "--", "python3", "fit.py")
	u.assertQuery("SELECT steps, failed_searches, trials, message FROM runs WHERE run_id = 1", strings.TrimSpace(expected))
	u.assertQuery("SELECT outcome, stop_reason, coalesce(scaling_ratio, 0) FROM runs WHERE run_id > 1", "diverged,unbounded,0", "search_failed,max_iter,0")
}

const interruptedScript = `
import sys, time
from scipy.optimize import minimize, rosen, rosen_der
steps = []
def objective(x):
    if len(steps) == 5:
        if sys.argv[1] == "raise":
            raise ValueError("cannot log in with " + sys.argv[2])
        print("waiting", flush=True)
        time.sleep(600)
    return rosen(x)
minimize(objective, [-1.2, 1], jac=rosen_der, callback=steps.append)
`

func TestTrackKeepsTheStepsOfAnInterruptedRun(t *testing.T) {
	u := newPythonWorkspace(t, "scipy")
	u.writeFile("fit.py", interruptedScript)
	if _, stderr, code := u.runWithStatus("sweep", "track", "--", "python3", "fit.py", "raise", "--token=hunter2hunter2"); code != 1 {
		t.Errorf("exit status %d: %s", code, stderr)
	}
	command := u.newCommand("sweep", "track", "--", "python3", "fit.py", "wait")
	stdout, _ := command.StdoutPipe()
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // without a terminal, sweep forwards SIGINT
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = bufio.NewReader(stdout).ReadString('\n') // a failure shows in the exit status
	_ = command.Process.Signal(os.Interrupt)
	if _ = command.Wait(); command.ProcessState.ExitCode() != 130 {
		t.Errorf("after Ctrl-C: %v", command.ProcessState)
	}
	u.assertQuery("SELECT outcome, steps, message, status FROM runs JOIN sweep_runs USING (run_id) JOIN sweeps USING (sweep_id)",
		"error,5,ValueError: cannot log in with --token=***,finished", "error,5,KeyboardInterrupt,interrupted")
	if content, _ := os.ReadFile(u.getPath("results.db")); strings.Contains(string(content), "hunter2") {
		t.Error("the database contains the token")
	}
}

func TestTrackNeverStopsTheProgram(t *testing.T) {
	u := newPythonWorkspace(t, "numpy")
	const script = "import stepsweep\nwith stepsweep.start_run() as run: run.log_evaluation(%s, 1.0)\nprint('done')"
	u.writeFile("other.db", "not a database, but long enough to have a header")
	for note, args := range map[string][]string{
		"called no solver":         {"--", "python3", "-c", "import sys; assert 'numpy' not in sys.modules; print('done')"},
		"recording failed after 0": {"-db", "other.db", "--", "python3", "-c", fmt.Sprintf(script, "[1]")},
		"recording failed, and":    {"-db", "text.db", "--", "python3", "-c", fmt.Sprintf(script, "'text'")},
	} {
		stdout, stderr, code := u.runWithStatus("sweep", append([]string{"track"}, args...)...)
		if assertMentions(t, stderr, note); stdout != "done\n" || code != 0 {
			t.Errorf("%s: exit status %d, output %q", note, code, stdout)
		}
	}
	if _, err := os.Stat(u.getPath("results.db")); err == nil {
		t.Error("a program that called no solver created a database")
	}
}

func TestPythonPackageRecordsWithoutSweepTrack(t *testing.T) {
	u := newPythonWorkspace(t, "scipy")
	u.runCommand("python3", "-B", "-c", `
import sqlite3, sys
sys.path.insert(0, sys.argv[1])
import numpy as np, stepsweep
from scipy.optimize import minimize, rosen

# f = (x - 3)^2 from 0: alpha = 1 is rejected, and alpha = 0.5 reaches the minimum.
for c1 in (1e-4, 0.1):
    with stepsweep.start_run(db="results.db", name="mle", options={"c1": c1, "lr": np.float32(2)}) as run:
        run.wrap_objective(lambda x: ((x[0] - 3) ** 2, 2 * (x - 3)))(np.zeros(1))
        run.log_evaluation([6], 9)
        run.log_evaluation(np.array([3]), 0)
        run.log_step([3.0], alpha=0.5)
        run.wrap_gradient(lambda w, x: [0.0])(w=[3], x="data")
assert sqlite3.connect("results.db").execute("SELECT count(*) FROM runs").fetchone() == (2,)

stepsweep.enable_autolog(db="results.db")
minimize(rosen, np.zeros(2000), method="L-BFGS-B", options={"maxiter": 2, "maxfun": 10**6})
`, fixture.GetRootDirectory()+"/python")
	u.assertQuery("SELECT name, kind, status, runs FROM sweeps", "mle,tracked,finished,2", "autolog,tracked,finished,1")
	u.assertQuery("SELECT problem, c1, options, outcome, alpha_relative, f_evals, g_evals, rejection_rate FROM runs WHERE run_id = 1",
		`mle,0.0001,"{""lr"":2}",converged,0,3,2,0.5`)
	u.assertQuery("SELECT count(DISTINCT start_id) FROM runs WHERE problem = 'mle'", "1")
	u.assertQuery("SELECT t.alpha, t.f, verdict, s.slope FROM trials t JOIN steps s USING (run_id, step) WHERE run_id = 1", "1,9,armijo,-36", "0.5,0,accepted,-36")
	u.assertQuery("SELECT steps, f_evals = 2001 * (trials + 1) FROM runs WHERE solver = 'scipy'", "2,1")
}
