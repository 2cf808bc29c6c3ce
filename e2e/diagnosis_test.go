package e2e

import (
	"encoding/csv"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

// readRecords runs a command of inspect in the format csv, and keys each row by the header.
func (u workspace) readRecords(args ...string) (rows []map[string]string) {
	u.t.Helper()
	all, err := csv.NewReader(strings.NewReader(u.runCommand("inspect", append(args, "-format", "csv")...))).ReadAll()
	if err != nil {
		u.t.Fatal(err)
	}
	for _, record := range all[1:] {
		row := map[string]string{}
		for i, name := range all[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

var remedyCommandPattern = regexp.MustCompile(`(?m)^ +(sweep -grid .*)$`)

// executeFirstRemedy pastes the first command that health prints into a shell.
func (u workspace) executeFirstRemedy(flags ...string) {
	u.t.Helper()
	screen := u.runCommand("inspect", append([]string{"health"}, flags...)...)
	command := remedyCommandPattern.FindStringSubmatch(screen)
	if command == nil {
		u.t.Fatalf("no remedy in\n%s", screen)
	}
	u.runCommand(fixture.RequireProgram(u.t, "sh"), "-c", command[1])
}

// objectiveScript has the gradient of (x − 1)² + 10(y − 2)² with a wrong sign, or none at all.
const objectiveScript = `import json, sys
for line in sys.stdin:
    x, y = json.loads(line)["x"]
    reply = {"f": (x - 1) ** 2 + 10 * (y - 2) ** 2}
    if sys.argv[1] == "wrong":
        reply["g"] = [2 * (x - 1), -20 * (y - 2)]
    else:
        reply["f"] += 1e4
    print(json.dumps(reply), flush=True)
`

// Each grid has one run with one fault. The run that its remedy executes must converge, and
// more cheaply if the original did too.
var injectedFaults = []struct{ name, cause, grid string }{
	{"a first trial of 1 on a steep quadratic", "first-trial-too-long",
		`problem = { quadratic = [1000, 100] }; method = "steepest"; search = "armijo"; alpha_init = 1`},
	{"ten times the quasi-Newton step", "first-trial-too-long", `problem = "rosenbrock"; method = "bfgs"; alpha_init = 10`},
	{"many halvings in a few searches", "first-trial-too-long",
		`problem = { formula = "sqrt(1 + x^2) + sqrt(1 + y^2)" }; search = "armijo"; gtol = 1e-6; initial_points = [[30, -50]]`},
	{"a very short first trial", "first-trial-too-short",
		`problem = { quadratic = [10, 1] }; method = "steepest"; search = "armijo"; alpha_init = 1e-4`},
	{"a thousandth of the Newton step", "first-trial-too-short", `problem = "rosenbrock"; method = "newton"; alpha_init = 1e-3`},
	{"a very short fixed step", "first-trial-too-short", `problem = { quadratic = [10, 1] }; method = "steepest"; search = "fixed"; alpha_init = 1e-5`},
	{"a step that is never reset", "step-never-grows",
		`problem = "quartic"; method = "steepest"; search = "armijo"; growth = 1; gtol = 1e-5; max_steps = 2000; initial_points = [[-1.5, 2]]`},
	{"a step that quadruples", "growth-too-fast", `problem = { quadratic = [30, 1] }; method = "steepest"; search = "armijo"; growth = 4`},
	{"rho near 1", "slow-shrinking", `problem = "rosenbrock"; method = "newton"; search = "armijo"; rho = 0.95`},
	{"c1 over a half", "c1-too-large", `problem = "rosenbrock"; method = "newton"; search = "armijo"; c1 = 0.8`},
	{"a low max_iter", "max-iter", `problem = "rosenbrock"; method = "bfgs"; alpha_init = 1; max_iter = 5`},
	{"a positive alpha_min", "alpha-min", `problem = "rosenbrock"; method = "bfgs"; search = "damped"; alpha_init = 1; alpha_min = 0.1`},
	{"a logarithm", "nan-region",
		`problem = { formula = "5*x^2 - log(x)" }; method = "steepest"; search = "armijo"; alpha_init = 1; initial_points = [[2]]`},
	{"the step of L-BFGS outside that domain", "nan-region", `problem = { formula = "x*log(x) + y*log(y) + 10*(x + y)" }; initial_points = [[3, 5]]`},
	{"momentum with a high beta", "frequent-fallbacks", `problem = { quadratic = [10, 1] }; method = "momentum"; search = "armijo"; alpha_init = 1`},
	{"momentum that converges inside the band", "frequent-fallbacks", `problem = { quadratic = [10, 1] }; method = "momentum"; search = "armijo"`},
	{"conjugate gradients under Armijo", "frequent-fallbacks",
		`problem = "kowalik-osborne"; method = "cg"; search = "nonmonotone"; gtol = 1e-6`},
	{"Newton where the curvature vanishes", "tiny-steps",
		`problem = { formula = "sqrt(1 + x^2) + sqrt(1 + y^2)" }; method = "newton"; search = "armijo"; initial_points = [[1000, 300]]`},
	{"L-BFGS on a flat slope", "tiny-steps", `problem = { formula = "sqrt(1 + x^2)" }; search = "armijo"; gtol = 1e-6; initial_points = [[2900]]`},
	{"rho near 0", "tiny-steps", `problem = "rosenbrock"; method = "newton"; search = "armijo"; rho = 0.005`},
	{"a sign in the gradient", "wrong-gradient", `problem = { command = ["python3", "f.py", "wrong"], dim = 2 }; initial_points = [[0, 0]]`},
	{"coarse differences", "differenced-gradient", `problem = "rosenbrock"; gradient = "forward"; fd_step = 1e-3`},
	{"forward differences of a program", "differenced-gradient",
		`problem = { command = ["python3", "f.py", "none"], dim = 2 }; gradient = "forward"; fd_step = 1e-2; initial_points = [[0, 0]]`},
	{"noise", "noisy-gradient", `problem = "rosenbrock"; noise = 1e-3`},
	{"an unreachable gtol", "rounding", `problem = { formula = "1 + (x^2 - 2)^2" }; gtol = 1e-16; initial_points = [[1]]`},
	{"a large offset", "rounding",
		`problem = { formula = "1e12 + (x - 1)^2 + 10*(y - 2)^2" }; search = "strong-wolfe"; gtol = 1e-8; initial_points = [[1.001, 2.001]]`},
	{"a fixed step over 2/λ", "fixed-step-too-long",
		`problem = { quadratic = [100, 2] }; method = "steepest"; search = "fixed"; alpha_init = 0.021`},
	{"plain Newton far from the minimum", "fixed-step-too-long",
		`problem = { formula = "sqrt(1 + x^2)" }; method = "newton"; search = "fixed"; initial_points = [[2]]`},
	{"steepest descent on Rosenbrock", "slow-method", `problem = "rosenbrock"; method = "steepest"`},
	{"conjugate gradients under an inexact search", "loose-search", `problem = "powell-singular"; method = "cg"; c2 = 0.9`},
	{"the same, given the steps to converge", "loose-search", `problem = "rosenbrock"; method = "cg"; search = "armijo-interpolated"; max_steps = 50000`},
	{"an absolute gtol on a flat objective", "false-convergence", `problem = { formula = "(x/1e6 - 0.4)^2" }; gtol = 1e-6; initial_points = [[0]]`},
	{"too few steps and evaluations", "out-of-steps", `problem = "rosenbrock"; max_steps = 12; max_evals = 45`},
	{"too few evaluations and steps", "out-of-evals", `problem = "rosenbrock"; max_steps = 20; max_evals = 30`},
	{"a saddle point", "not-minimum", `problem = { formula = "(x^2 - 4)^2 + (y - 1)^2" }; initial_points = [[0, 0]]`},
	{"an uphill direction", "not-descent", `problem = "rosenbrock"; method = "cg"; search = "armijo"; safeguards = false`},
	{"variables of different scales", "badly-scaled", `problem = { formula = "(x/1e4 - 1)^2 + (y - 2)^2" }; method = "steepest"; initial_points = [[0, 0]]`},
	{"too few steps", "out-of-steps", `problem = "rosenbrock"; max_steps = 12`},
	{"too few evaluations", "out-of-evals", `problem = "rosenbrock"; max_evals = 30`},
}

func sweepInlineGrid(t *testing.T, grid string) workspace {
	u := newWorkspace(t)
	if strings.Contains(grid, "python3") {
		fixture.RequireProgram(t, "python3")
		u.writeFile("f.py", objectiveScript)
	}
	u.writeFile("my grid.toml", strings.ReplaceAll(grid, "; ", "\n"))
	u.runCommand("sweep", "-grid", "my grid.toml")
	return u
}

func TestInjectedFaultGetsCauseAndRemedy(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	for _, fault := range injectedFaults {
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			u := sweepInlineGrid(t, fault.grid)
			if flagged := u.readRecords("health"); len(flagged) != 1 || flagged[0]["cause"] != fault.cause {
				t.Fatalf("expected %s, actual %v\n%s", fault.cause, flagged, u.runCommand("inspect", "show", "1"))
			}
			command := u.readRecords("health", "-run-programs")[0]["remedy"]
			if command == "" {
				t.Fatal(u.runCommand("inspect", "health", "-run-programs"))
			}
			outcome := u.executeRemedy(command)
			if outcome.classify() != "helps" || u.queryCSV("results.db", "SELECT child.outcome FROM "+childRunsSQL) != "converged" {
				t.Errorf("%s: %+v\n%s", command, outcome, u.runCommand("inspect", "runs"))
			}
		})
	}
}

func TestCausesWithNoCommand(t *testing.T) {
	for _, c := range []struct{ cause, grid string }{
		{"", `problem = "rosenbrock"; method = "newton"`},
		{"", `problem = { quadratic = [30, 1] }; method = "steepest"; search = "armijo"`},
		{"", `problem = { formula = "(x - 4)^2" }; initial_points = [[4]]`},
		{"", `problem = { quadratic = [3, 1] }; search = "golden"`},
		{"unit-steps", `problem = "quartic"; method = "newton"`},
		{"unit-steps", `problem = "powell-singular"; method = "bfgs"`},
		{"too-few-trials", `problem = { formula = "(x - 3)^2" }; method = "steepest"; search = "armijo"; alpha_init = 1; initial_points = [[0]]`},
		{"stopped-early", `problem = "rosenbrock"; ftol = 1e-3`},
		{"bad-start", `problem = { formula = "sqrt(x)" }; initial_points = [[-4]]`},
		{"diverged", `problem = { formula = "y^2 - 3*x" }; initial_points = [[0, 0]]`},
		{"diverged", `problem = { formula = "-log(1 + x)" }; initial_points = [[0]]`},
		{"no-root", `problem = "cubic-root"; method = "newton"; search = "damped"; alpha_min = 1e-4; initial_points = [[-2]]`},
		{"first-trial-too-long", `problem = "rosenbrock"; method = "gauss-newton"; search = "armijo"; gtol = 1e-6`}, // no candidate is cheaper
		{"nan-region", `problem = { formula = "x - log(x)" }; method = "newton"; initial_points = [[30]]`},          // no candidate is cheaper
		{"armijo-alone", `problem = "penalty-1"; method = "lbfgs"; search = "armijo"; alpha_init = 1; gtol = 1e-6`}, // no candidate is cheaper
	} {
		t.Run(c.cause, func(t *testing.T) {
			t.Parallel()
			u := sweepInlineGrid(t, c.grid)
			actual := append(u.readRecords("health"), nil)[0]
			if actual["cause"] != c.cause || actual["remedy"] != "" {
				t.Errorf("expected %q, actual\n%s", c.cause, u.runCommand("inspect", "show", "1"))
			}
		})
	}
}

func TestFirstRemedyOnThroughputGrid(t *testing.T) {
	u := newWorkspace(t)
	u.runCommand("sweep", "-grid", fixture.RequireSharedFile(t, "tools/throughput.toml"), "-set", "record=runs")
	u.executeFirstRemedy()
	queryNumber := func(sweep, expression string) float64 {
		x, err := strconv.ParseFloat(u.queryCSV("results.db", "SELECT "+expression+" FROM runs JOIN sweep_runs USING (run_id) WHERE sweep_id = "+sweep), 64)
		if err != nil {
			t.Fatal(err)
		}
		return x
	}
	const perStep = "1.0 * sum(f_evals + g_evals) / sum(steps)"
	inBand, before, after := queryNumber("2", "avg(health = 'healthy')"), queryNumber("1", perStep), queryNumber("2", perStep)
	t.Logf("%.0f%% in the band; %.1f evaluations a step, from %.1f", 100*inBand, after, before)
	if inBand < 0.8 || after > before/2 {
		t.Error("expected at least 80% in the band and half the evaluations a step")
	}
}

func TestUncomputedGradientIsNotNaN(t *testing.T) {
	for _, budget := range []string{"1", "3"} { // f alone; and f, g and an accepted trial
		u := sweepInlineGrid(t, `problem = { quadratic = [1, 0.5] }; method = "steepest"; search = "armijo"; max_evals = `+budget)
		for _, command := range []string{"health", "show 1", "show 1 -format csv", "export runs", "export steps"} {
			if output := u.runCommand("inspect", strings.Fields(command)...); strings.Contains(output, "NaN") {
				t.Errorf("with max_evals = %s, %s gives\n%s", budget, command, output)
			}
		}
	}
	u := sweepInlineGrid(t, `problem = { formula = "sqrt(x)" }; initial_points = [[-0.5]]`)
	if output := u.runCommand("inspect", "health"); !strings.Contains(output, "f = NaN at the start") {
		t.Errorf("a start where f is NaN gives\n%s", output)
	}
}

func TestKinkIsNamedAsPossibleReason(t *testing.T) {
	u := sweepInlineGrid(t, `problem = { formula = "abs(x - 1/3) + 0.1*x + 2*abs(y)" }; method = "steepest"; gtol = 1e-6; initial_points = [[1, 0.77]]`)
	if run := u.readRecords("health")[0]; run["cause"] != "stuck" || !strings.Contains(run["advice"], "kink") {
		t.Error(run)
	}
}

func TestEvidenceOfConvergenceCases(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	fixture.RequirePythonModules(t, "numpy")
	for name, expected := range map[string]string{
		"plateau":             "is a plateau in a, k",
		"unscaled-logistic":   "times as sensitive to income as to ratio",
		"float32-differences": "f has the precision of float32",
	} {
		u := newWorkspace(t)
		u.runCommand("sweep", "-grid", fixture.RequireSharedFile(t, "cases/inputs/"+name+"/grid.toml"))
		for _, run := range u.readRecords("health", "-where", "NOT converged") {
			if !strings.Contains(run["evidence"], expected) {
				t.Errorf("%s: the evidence is %q, expected %q", name, run["evidence"], expected)
			}
		}
	}
}

func TestCauseIsIndependentOfScale(t *testing.T) {
	for cause, grid := range map[string]string{
		"not-minimum": `problem = { formula = "c*(((x/s)^2 - 4)^2 + (y/s - 1)^2)", constants = %s }; initial_points = [[0, 0]]`,
		"rounding":    `problem = { formula = "c*(1 + ((x/s + 1)^2 - 2)^2)", constants = %s }; gtol = 0; initial_points = [[0]]`,
	} {
		runs := sweepInlineGrid(t, fmt.Sprintf(grid, "{ c = [1e-9, 1, 1e9], s = [1e-6, 1, 1e6] }")).readRecords("health", "-where", "NOT converged")
		if len(runs) < 5 {
			t.Errorf("%s: only %d of 9 runs failed", cause, len(runs))
		}
		for _, run := range runs {
			if run["cause"] != cause {
				t.Errorf("%s: the cause is %s, expected %s", run["constants"], run["cause"], cause)
			}
		}
	}
}

func TestSummaryOfTuneShowsRace(t *testing.T) {
	u := newWorkspace(t)
	u.writeFile("g.toml", `problem = "rosenbrock"`)
	u.runCommand("sweep", "tune", "-grid", "g.toml", "-budget", "20000")
	if output := u.runCommand("inspect"); !strings.Contains(output, "inspect race") || strings.Contains(output, "max_evals") {
		t.Error(output)
	}
}

func TestImportedTrialsAreDiagnosed(t *testing.T) {
	u := newWorkspace(t)
	trials := "step,alpha,f,accepted\n"
	for step := 1; step <= 12; step++ {
		trials += fmt.Sprintf("%d,1,99,0\n%[1]d,0.5,%d,1\n", step, 20-step)
	}
	u.writeFile("trials.csv", trials)
	u.runCommand("sweep", "import", "trials.csv")
	if run := u.readRecords("health")[0]; run["cause"] != "first-trial-too-long" || run["remedy"] != "" {
		t.Error(run)
	}
	for _, command := range []string{"", "health", "health -by method", "runs", "runs -by solver", "show 1", "show 1 -step 2"} {
		if output := u.runCommand("inspect", strings.Fields(command)...); strings.Contains(output, "NaN") || strings.Contains(output, ", failed") {
			t.Errorf("inspect %s printed\n%s", command, output)
		}
	}
}

// R's optim differences f with a step of 1e-3, which is too long for a rate near 0.006.
// The log has no gradient, so no gradient code can be at fault.
func TestSolversOwnDifferencesAreNotBlamedOnGradientCode(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.writeFile("fit.R", `compute_loss <- function(p) {
  f <- sum((mtcars$mpg - p[1] - p[2] * exp(-p[3] * mtcars$disp))^2)
  cat(jsonlite::toJSON(list(x = p, f = f), auto_unbox = TRUE, digits = NA), "\n")
  f
}
invisible(optim(c(10, 20, 0.01), compute_loss, method = "BFGS"))`)
	w.writeFile("log.jsonl", w.runCommand(fixture.RequireRPackages(t, "jsonlite"), "fit.R"))
	w.runCommand("sweep", "import", "log.jsonl")
	if actual := w.runCommand("inspect", "health"); !strings.Contains(actual, "The finite-difference gradient is too inaccurate") {
		t.Errorf("expected a finding on finite differences:\n%s", actual)
	}
}
