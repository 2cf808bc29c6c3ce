package e2e

import (
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

func TestChildOfTrackedRunSharesItsProblem(t *testing.T) {
	if testing.Short() {
		t.Skip("starts SciPy several times")
	}
	t.Parallel()
	python, u := fixture.RequirePythonModules(t, "scipy"), newWorkspace(t)
	u.writeFile("fit.py", "from scipy.optimize import minimize, rosen, rosen_der\nminimize(rosen, [-1.2, 1], jac=rosen_der, method='BFGS')\n")
	u.runCommand("sweep", "track", "--", python, "fit.py")
	if _, stderr, code := u.runWithStatus("sweep", "-from", "fit", "-set", "c2=0.1"); code != 2 || !strings.Contains(stderr, "-run-programs") {
		t.Errorf("without -run-programs: exit %d, %s", code, stderr)
	}
	for _, expected := range []string{"1 new", "0 new"} {
		stdout, stderr, code := u.runWithStatus("sweep", "-from", "fit", "-run-programs", "-set", "solver=builtin")
		if code != 0 || !strings.Contains(stdout, expected) || stderr != "" {
			t.Errorf("expected %q and no note: exit %d\n%s%s", expected, code, stdout, stderr)
		}
	}
	if actual := u.queryCSV("results.db", "SELECT count(DISTINCT problem_id), count(*) FROM runs"); actual != "1,2" {
		t.Errorf("problems and runs: %s", actual)
	}
}
