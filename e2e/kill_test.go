//go:build unix

package e2e

import (
	"flag"
	"maps"
	"math/rand/v2"
	"testing"
	"time"
)

var killCount = flag.Int("kills", 3, "how many kills of each command in TestKills must leave an incomplete result")

// A killTestCase is a command that is killed at a random time and then repeated.
type killTestCase struct {
	name  string
	files []string // the initial files
	args  []string
	// isEarly kills the command within milliseconds of the creation of its database.
	isEarly bool
	// check, if set, makes further checks on the runs that a kill has left.
	check func(u workspace, stored runDigests)
}

func TestKills(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	const slowProblem = `{ formula = "sum(i in 1..1000, (x - i/1000)^4 + sin(y*i)^2/i^2)" }` // needs many commits
	template, expected := sweepWriteHeavyGrid(t, slowProblem)
	const shardCount, maxAttemptsPerKill = 4, 30
	for i, testCase := range []killTestCase{
		{name: "sweep", files: []string{"g.toml"}, args: []string{"-grid", "g.toml"}, check: checkMergeable},
		{name: "shard", files: []string{"g.toml"}, args: []string{"-grid", "g.toml", "-shard", "1/1", "-db", "results.db"}, check: checkMergeable},
		{name: "new file", files: []string{"g.toml"}, args: []string{"-grid", "g.toml"}, isEarly: true},
		{name: "merge", files: []string{"results-*"}, args: template.runShards(shardCount), check: func(u workspace, stored runDigests) {
			if len(stored)%(writeHeavyRunCount/shardCount) != 0 {
				u.t.Fatalf("%d runs are only part of a file", len(stored))
			}
		}},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			t.Parallel()
			template, random := workspace{t, template.directory}, rand.New(rand.NewPCG(1, uint64(i)))
			u, previous := template.cloneFiles(testCase.files...), runDigests(nil)
			for attempt, effectiveCount := 0, 0; effectiveCount < *killCount; attempt++ {
				if attempt == maxAttemptsPerKill**killCount {
					t.Fatalf("only %d of %d kills left an incomplete result", effectiveCount, attempt)
				}
				committedCount := testCase.startAndKill(u, len(previous), random)
				stored := u.cloneFiles("results.db*").readRunDigests("results.db") // the next command recovers the original
				stored.requireSubset(t, expected, "a run is partial or wrong")
				previous.requireSubset(t, stored, "a run that survived the previous kill is lost")
				if len(stored) < committedCount {
					t.Fatalf("%d runs were committed, but %d remain", committedCount, len(stored))
				}
				if previous = stored; testCase.check != nil {
					testCase.check(u, stored)
				}
				if len(stored) == writeHeavyRunCount {
					u, previous = template.cloneFiles(testCase.files...), nil
				} else if effectiveCount++; testCase.isEarly {
					u.runCommand("sweep", testCase.args...)
					u.requireExactRuns("results.db", expected)
					u, previous = template.cloneFiles(testCase.files...), nil
				}
			}
			u.runCommand("sweep", testCase.args...)
			u.requireExactRuns("results.db", expected)
			u.auditDatabase("results.db")
		})
	}
}

// startAndKill kills the command shortly after it has added runs to the previousCount stored ones,
// and returns how many runs a reader saw before that.
func (c killTestCase) startAndKill(u workspace, previousCount int, random *rand.Rand) (committedCount int) {
	p := u.startSweep(c.args...)
	u.waitUntil("progress", func() bool {
		if c.isEarly {
			return u.hasFile("results.db")
		}
		committedCount = u.countCommittedRuns("results.db")
		return committedCount > previousCount
	})
	time.Sleep(time.Duration(random.Int64N(int64(5 * time.Millisecond))))
	p.killProcess()
	return committedCount
}

// checkMergeable requires that the files of a killed sweep can be merged, and are not changed by that.
func checkMergeable(u workspace, stored runDigests) {
	other := u.cloneFiles("results.db*")
	other.runCommand("sweep", "merge", "results.db", "-db", "merged.db")
	if !maps.Equal(other.readRunDigests("merged.db"), stored) || !maps.Equal(other.readFiles("results.db*"), u.readFiles("results.db*")) {
		u.t.Fatal("merging a killed sweep's file lost runs or changed it")
	}
}
