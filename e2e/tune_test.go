//go:build unix

package e2e

import (
	"strings"
	"testing"
)

// slowTuneGrid has an objective slow enough that a tune commits runs long before it ends.
const slowTuneGrid = `problem = { formula = "100*(y - x^2)^2 + sum(i in 1..2000, (x - 1)^2/i^2 + sin(y*i)^2/(i + 100)^4)" }
initial_points = { random = 8, low = -2, high = 2 }
method = ["lbfgs", "cg", "bfgs"]
c2 = [0.1, 0.5, 0.9]
`

func TestKilledTuneResumes(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	args := []string{"tune", "-grid", "g.toml", "-budget", "6000", "-format", "json"}
	uninterrupted := newWorkspace(t)
	uninterrupted.writeFile("g.toml", slowTuneGrid)
	expected := uninterrupted.runCommand("sweep", append(args, "-workers", "8")...)

	const maxAttemptCount = 10
	for range maxAttemptCount {
		u := uninterrupted.cloneFiles("g.toml")
		p := u.startSweep(append(args, "-workers", "1")...)
		u.waitUntil("a committed run", func() bool { return u.hasFile("results.db") && u.countCommittedRuns("results.db") > 0 })
		if !p.killProcess() {
			continue
		}
		survivors := u.cloneFiles("results.db*").queryCSV("results.db", "SELECT run_id, f_final FROM runs WHERE stop_reason IS NOT 'capped'")
		if actual := u.runCommand("sweep", args...); actual != expected {
			t.Errorf("resumed as %s, expected %s", actual, expected)
		}
		members := u.queryCSV("results.db", "SELECT run_id, f_final FROM sweep_runs JOIN runs USING (run_id)")
		for survivor := range strings.FieldsSeq(survivors) {
			if !strings.Contains(members, survivor) {
				t.Errorf("the committed run %s was not reused", survivor)
			}
		}
		if status := u.queryCSV("results.db", "SELECT status FROM sweeps"); status != "finished" {
			t.Errorf("the statuses of the sweeps are %q", status)
		}
		return
	}
	t.Fatalf("the tune ended before each of %d kills", maxAttemptCount)
}

func TestPrintedWinnerIsAWholeGrid(t *testing.T) {
	t.Parallel()
	u := newWorkspace(t)
	u.writeFile("g.toml", "problem = \"beale\"\n")
	_, winner, _ := strings.Cut(u.runCommand("sweep", "tune", "-grid", "g.toml", "-budget", "3000"), "\n# ")
	u.writeFile("winner.toml", "# "+winner)
	u.runCommand("sweep", "-grid", "winner.toml")
	if count := u.queryCSV("results.db", "SELECT count(*) FROM sweep_runs WHERE sweep_id = 2 AND run_id IN (SELECT run_id FROM sweep_runs WHERE sweep_id = 1)"); count != "1" {
		t.Errorf("%s runs of this grid are runs of the tune, expected 1:\n# %s", count, winner)
	}
}
