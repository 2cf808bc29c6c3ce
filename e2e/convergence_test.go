package e2e

import (
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

func sweepGrid(t *testing.T, w workspace, gridPath string) sweepResults {
	t.Helper()
	w.runCommand("sweep", "-grid", gridPath)
	return sweepResults{w}
}

// The minima were computed independently of this project.
func TestFitsWithExtremeUnits(t *testing.T) {
	for name, claim := range map[string]string{
		"small-data":          "converged AND abs(x_final ->> 0 / 3.000474e-7 - 1) < 1e-6 AND abs(x_final ->> 1 - 0.4514435) < 1e-6",
		"plateau":             "converged AND abs(f_final - 0.3914022) < 1e-7 OR outcome = 'not_minimum' AND stop_reason = 'plateau' AND suspect_variables = 'a, k'",
		"unscaled-logistic":   "converged AND abs(f_final - 0.5252361) < 1e-7 OR NOT converged AND remaining_decrease > 0.05 AND scaling_variables = 'income, ratio'",
		"float32-differences": "converged AND f_final < 1e-8 OR stop_reason = 'precision' AND gradient = 'forward' AND f_final < 1e-5",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fixture.RequireProgram(t, "python3")
			sweepGrid(t, newWorkspace(t), fixture.RequireSharedFile(t, "cases/inputs/"+name+"/grid.toml")).assertAllRuns("true", claim)
		})
	}
}

func TestProgramsWithLimitedPrecisionConverge(t *testing.T) {
	const program = `import json, struct, sys
def to_float32(value): return struct.unpack("f", struct.pack("f", value))[0]
round_value = to_float32 if sys.argv[1] == "float32" else lambda value: round(value, 4)
for line in sys.stdin:
    x, y = json.loads(line)["x"]
    if sys.argv[1] == "float32": x, y = to_float32(x), to_float32(y)
    reply = {"f": round_value(1 + 100*(y - x*x)**2 + (1 - x)**2)}
    if sys.argv[2] == "gradient": reply["g"] = [round_value(-400*x*(y - x*x) - 2*(1 - x)), round_value(200*(y - x*x))]
    print(json.dumps(reply), flush=True)
`
	for arguments, tolerance := range map[string]string{
		`"float32", "gradient"`: "2e-6", `"float32", "value"`: "2e-6", `"decimals", "gradient"`: "1e-3", `"decimals", "value"`: "1e-3",
	} {
		t.Run(arguments, func(t *testing.T) {
			t.Parallel()
			fixture.RequireProgram(t, "python3")
			w := newWorkspace(t)
			w.writeFile("f.py", program)
			w.writeFile("grid.toml", `problem = { command = ["python3", "f.py", `+arguments+`], dim = 2 }
method = ["lbfgs", "bfgs"]
initial_points = [[-1.2, 1], [0, 0]]`)
			sweepGrid(t, w, "grid.toml").assertAllRuns("true", "converged AND contradictions = 0 AND f_final - 1 < "+tolerance)
		})
	}
}

func TestScalingRepairsSteepestDescent(t *testing.T) {
	w := newWorkspace(t)
	w.writeFile("grid.toml", `problem = { formula = "(1e3*a - 1)^2 + (b/1e3 - 2)^2" }
method = "steepest"
x_scale = ["none", "curvature"]`)
	s := sweepGrid(t, w, "grid.toml")
	s.assertAllRuns("x_scale = 'none'", "NOT converged AND abs(scaling_ratio - 1e6) < 1 AND scaling_variables = 'a, b'")
	s.assertAllRuns("x_scale = 'curvature'", "converged AND abs(x_final ->> 1 - 2000) < 0.01")
}
