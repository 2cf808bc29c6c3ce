package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

// childRunsSQL joins each run of the latest sweep, as child, with its parent.
const childRunsSQL = `sweep_runs m JOIN runs child USING (run_id) JOIN runs parent ON parent.run_id = m.parent_run_id
	WHERE m.sweep_id = (SELECT max(sweep_id) FROM sweeps)`

func TestRemedyChangesExactlyTheRunsOfItsFinding(t *testing.T) {
	u := newWorkspace(t)
	const grid = "a\t'b'.toml"
	u.writeFile(grid, "problem = { quadratic = [1000, 100] }\nmethod = ['steepest', 'newton']\nsearch = 'armijo'")
	u.runCommand("sweep", "-grid", grid, "-db", "it's.db", "-set", "alpha_init=1", "-set", "c1=[0.01, 0.02, 0.1]")
	u.executeFirstRemedy("-db", "it's.db", "-where", "c1 > 0.01 -- a comment")
	actual := u.queryCSV("it's.db", "SELECT parent.method, child.c1, child.alpha_init FROM "+childRunsSQL+" ORDER BY 2")
	if expected := "steepest,0.02,previous\nsteepest,0.1,previous"; actual != expected {
		t.Errorf("the remedy executed\n%s\nexpected\n%s", actual, expected)
	}
}

func TestAllSweepsGetOneCommandEach(t *testing.T) {
	u := newWorkspace(t)
	for _, problem := range []string{"beale", "rosenbrock"} {
		u.writeFile(problem+".toml", fmt.Sprintf("problem = %q\nmax_steps = 4", problem))
		u.runCommand("sweep", "-grid", problem+".toml")
	}
	output := u.runCommand("inspect", "health", "-sweep", "all")
	for _, prefix := range []string{"sweep -grid beale.toml -from 1 ", "sweep -grid rosenbrock.toml -from 2 "} {
		if strings.Count(output, prefix) != 1 {
			t.Errorf("expected one %q in\n%s", prefix, output)
		}
	}
}

// The first search passes at α = 2⁻¹¹ and not at 2⁻¹⁰, which rho = 0.9 reaches in its 69th trial.
func TestSuggestedMaxIterIsAtMostTwiceTheNeed(t *testing.T) {
	run := sweepExample(t, "reach").readRecords("health", "-where", "outcome = 'search_failed'")[0]
	_, text, _ := strings.Cut(run["remedy"], "max_iter=")
	if maxIter, _ := strconv.Atoi(text); maxIter < 69 || maxIter > 2*69 {
		t.Errorf("the remedy is %q", run["remedy"])
	}
}

func TestProgramIsStartedOnlyWithRunPrograms(t *testing.T) {
	u := sweepInlineGrid(t, `problem = { command = ["python3", "f.py", "wrong"], dim = 2 }; initial_points = [[0, 0]]`)
	if output := u.runCommand("inspect", "health"); !strings.Contains(output, "Unverified") || !strings.Contains(output, "inspect health -run-programs") {
		t.Errorf("without -run-programs:\n%s", output)
	}
	if output := u.runCommand("inspect", "health", "-run-programs"); !strings.Contains(output, "Verified on this run: converged 0 → 1") {
		t.Errorf("with -run-programs:\n%s", output)
	}
}

// A remedyOutcome is what a remedy's command did to all runs of its finding.
type remedyOutcome struct {
	runCount, convergedGain, lowerCount, higherCount, evaluationRatio float64
}

// classify judges a remedy from the stored runs, independently of its verification.
func (o remedyOutcome) classify() string {
	switch {
	case o.convergedGain > 0:
		return "helps"
	case o.convergedGain < 0, o.higherCount > o.lowerCount, o.evaluationRatio > 1.05 && o.lowerCount == o.higherCount:
		return "harms"
	case o.evaluationRatio < 0.95, o.lowerCount > o.higherCount:
		return "helps"
	}
	return "neutral"
}

func (u workspace) executeRemedy(command string) (o remedyOutcome) {
	u.t.Helper()
	u.runCommand(fixture.RequireProgram(u.t, "sh"), "-c", command+" -set record=runs")
	const tolerance = "1e-5 * abs(parent.f_start - min(parent.f_final, child.f_final)) + 1e-12 * abs(parent.f_final) + 6 * parent.noise"
	row := u.queryCSV("results.db", `SELECT count(*),
		sum((child.converged AND child.remaining_decrease IS NULL) - (parent.converged AND parent.remaining_decrease IS NULL)),
		total(parent.f_final - child.f_final > `+tolerance+`), total(child.f_final - parent.f_final > `+tolerance+`),
		total(child.f_evals + child.g_evals) / total(parent.f_evals + parent.g_evals) FROM `+childRunsSQL)
	if _, err := fmt.Sscanf(row, "%g,%g,%g,%g,%g", &o.runCount, &o.convergedGain, &o.lowerCount, &o.higherCount, &o.evaluationRatio); err != nil {
		u.t.Fatalf("%s: %q: %v", command, row, err)
	}
	return o
}

// TestPrintedRemediesHelp executes every remedy of the example grids and of testdata/remedy_grids.
func TestPrintedRemediesHelp(t *testing.T) {
	if testing.Short() {
		t.Skip("executes every remedy of every example grid")
	}
	root := fixture.GetRootDirectory()
	examples, _ := filepath.Glob(filepath.Join(root, "grids", "*.toml"))
	others, _ := filepath.Glob(filepath.Join(root, "e2e", "testdata", "remedy_grids", "*.toml"))
	counts := map[string]int{}
	for _, grid := range slices.Concat(examples, others) {
		if strings.HasPrefix(filepath.Base(grid), "tun") { // search spaces, which are too large to expand
			continue
		}
		t.Run(filepath.Base(grid), func(t *testing.T) {
			u := newWorkspace(t)
			u.runCommand("sweep", "-grid", grid, "-set", "record=runs")
			output := u.runCommand("inspect", "health", "-top", "0")
			counts["no remedy"] += strings.Count(output, "No change of parameters")
			counts["unverified"] += strings.Count(output, "Unverified")
			for _, match := range remedyCommandPattern.FindAllStringSubmatch(output, -1) {
				outcome := u.executeRemedy(match[1])
				verdict := outcome.classify()
				if counts[verdict]++; verdict == "harms" {
					t.Errorf("%s: %+v", match[1], outcome)
				}
			}
		})
	}
	t.Log(counts)
	if total := counts["helps"] + counts["neutral"] + counts["harms"]; 10*counts["helps"] < 9*total || total == 0 {
		t.Errorf("expected 90%% of the remedies to help: %v", counts)
	}
}

func TestPrintedCodeFixesSciPyPrecisionLoss(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	fixture.RequirePythonModules(t, "scipy")
	script, err := os.ReadFile(fixture.RequireSharedFile(t, "cases/inputs/scipy-precision-loss/fit.py"))
	if err != nil {
		t.Fatal(err)
	}
	u := newWorkspace(t)
	u.writeFile("fit.py", string(script))
	u.runCommand("sweep", "track", "--", "python3", "fit.py")
	output := u.runCommand("inspect", "health")
	code := regexp.MustCompile(`(?s)calls the solver:\n\n(.*)\n\nNext`).FindStringSubmatch(output)
	if code == nil || !strings.Contains(output, "The variables are badly scaled") || !strings.Contains(output, "sensitive to x2 as to x4") {
		t.Fatalf("health printed\n%s", output)
	}
	if output := u.runCommand("inspect", "show", "1"); !strings.Contains(output, "after 0 steps and 1 failed search") {
		t.Errorf("SciPy reports nit = 0, but show printed\n%s", output)
	}
	u.writeFile("fit.py", strings.Replace(string(script), "result = ", code[1]+"\nresult = ", 1))
	fields := strings.Fields(u.runCommand("python3", "fit.py"))
	if f, _ := strconv.ParseFloat(fields[len(fields)-3], 64); math.Abs(f+551.08567857) > 1e-7 {
		t.Errorf("the patched script printed %v", fields)
	}
}

// Each call of trackedFaultsScript has one fault, which its comment names; the last has none.
const trackedFaultsScript = `import numpy as np
from scipy.optimize import minimize, rosen, rosen_der
t = np.linspace(0, 5000, 30)
minimize(rosen, [-1.2, 1], method="Nelder-Mead", options={"maxfev": 50})  # out-of-evals
minimize(lambda p: np.sum((p[0] * np.exp(-t / p[1]) - 2e-4 * np.exp(-t / 1500)) ** 2), [1e-4, 1e3], method="BFGS")  # tiny-objective
minimize(lambda x: float(np.float32(1 + rosen(x))), [-1.2, 1], method="L-BFGS-B")  # limited-precision
minimize(lambda x: x[1] ** 2 - x[0], [-1.2, 1], jac=lambda x: np.array([-1, 2 * x[1]]), method="CG")  # diverged
minimize(lambda x: np.sum((x - 3) ** 2), [1, 1], jac=lambda x: 2 * (x - 3), method="L-BFGS-B", bounds=[(0, 1), (0, 1)])
`

func TestCausesOfTrackedRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	fixture.RequirePythonModules(t, "scipy")
	u := newWorkspace(t)
	u.writeFile("fit.py", trackedFaultsScript)
	u.runCommand("sweep", "track", "--", "python3", "fit.py")
	runs := u.readRecords("health")
	var causes []string
	for _, run := range runs {
		causes = append(causes, "# "+run["cause"])
	}
	if expected := regexp.MustCompile(`# \S+`).FindAllString(trackedFaultsScript, -1); !slices.Equal(causes, expected) {
		t.Fatalf("causes %v, expected %v", causes, expected)
	}
	if !strings.Contains(runs[0]["code"], `"maxfev": 1000`) {
		t.Errorf("the code %q does not raise the option that ended the run", runs[0]["code"])
	}
	if summary := u.runCommand("inspect"); strings.Contains(summary, "Best") {
		t.Errorf("settings that share no problem are ranked:\n%s", summary)
	}
}

func TestRemedyWorksAfterTheGridFileMoved(t *testing.T) {
	u := sweepInlineGrid(t, `problem = "rosenbrock"; max_steps = 12`)
	u.runCommand(fixture.RequireProgram(t, "mv"), "my grid.toml", "moved.toml")
	if command := u.readRecords("health")[0]["remedy"]; u.executeRemedy(command).convergedGain != 1 {
		t.Errorf("%s did not make the run converge", command)
	}
}

func TestRemediesSetOnlyWhatTheirCauseNeeds(t *testing.T) {
	output := sweepExample(t, "wolfe").runCommand("inspect", "health")
	for _, pattern := range []string{`-cause slow-method -set method=lbfgs -set alpha_init=unit\n`, `, rejected \d+% → \d+%.*\n.* -cause slow-shrinking -set rho=0.5\n`} {
		if !regexp.MustCompile(pattern).MatchString(output) {
			t.Errorf("expected %s in\n%s", pattern, output)
		}
	}
}

func TestVerificationIsDeterministic(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	u := newWorkspace(t)
	u.runCommand("sweep", "-grid", filepath.Join(fixture.GetRootDirectory(), "e2e", "testdata", "remedy_grids", "limits.toml"), "-set", "record=runs")
	var outputs []string
	for _, workerCount := range []string{"1", "5"} {
		command := u.newCommand("inspect", "health", "-top", "0")
		command.Env = append(command.Env, "GOMAXPROCS="+workerCount)
		output, err := command.Output()
		if err != nil {
			t.Fatal(err)
		}
		outputs = append(outputs, string(output))
	}
	if outputs[0] != outputs[1] || !strings.Contains(outputs[0], "Verified on") {
		t.Errorf("one worker printed\n%s\nand five printed\n%s", outputs[0], outputs[1])
	}
}

func TestRemedyForSciPyUsesItsOwnOptions(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	fixture.RequirePythonModules(t, "scipy")
	u := sweepInlineGrid(t, `problem = "rosenbrock"; solver = "scipy"; method = "bfgs"; max_steps = 10`)
	run := u.readRecords("health", "-run-programs")[0]
	if run["verification"] != "verified" || run["code"] != `options={"maxiter": 100}` || u.executeRemedy(run["remedy"]).convergedGain != 1 {
		t.Error(run)
	}
	for _, limit := range []string{"max_evals = 20", "options = { maxfun = 10 }"} {
		u = sweepInlineGrid(t, `problem = "rosenbrock"; solver = "scipy"; method = "lbfgs"; `+limit)
		if run = u.readRecords("health", "-run-programs")[0]; run["verification"] != "verified" || u.executeRemedy(run["remedy"]).convergedGain != 1 {
			t.Error(limit, run)
		}
	}
}
