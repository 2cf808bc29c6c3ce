package e2e

import (
	"encoding/json/v2"
	"flag"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

var (
	exactnessSeed  = flag.Int("exactness-seed", 1, "seed of the problems in TestInferredStepsAreExact")
	exactnessCount = flag.Int("exactness-count", 14, "number of problems in TestInferredStepsAreExact")
)

// A lineSearch lists the step sizes of a search's trials, or only counts them.
type lineSearch struct {
	Alphas   []float64 `json:"alphas"`
	Accepted int       `json:"accepted"`
	Count    int       `json:"count"`
	// Resolution is the change of α, relative to the first, that moves x by one unit of rounding.
	Resolution float64 `json:"resolution"`
}

// matches compares step sizes relative to the first. They must agree to 1e-6, or to the resolution of x.
func (s lineSearch) matches(expected lineSearch) bool {
	if expected.Count > 0 {
		return len(s.Alphas) == expected.Count
	}
	return s.Accepted == expected.Accepted && slices.EqualFunc(s.Alphas, expected.Alphas, func(a, b float64) bool {
		ratio := b / expected.Alphas[0]
		return math.Abs(a/s.Alphas[0]-ratio) <= 1e-6*ratio+2*expected.Resolution*(1+ratio)
	})
}

// countCommonSearches returns the length of the longest common subsequence.
func countCommonSearches(actual, expected []lineSearch) int {
	lengths := make([]int, len(expected)+1)
	for _, search := range actual {
		previous := slices.Clone(lengths)
		for j := range expected {
			if lengths[j+1] = max(lengths[j], previous[j+1]); search.matches(expected[j]) {
				lengths[j+1] = previous[j] + 1
			}
		}
	}
	return lengths[len(expected)]
}

func getTrackingFixture(name string) string {
	return filepath.Join(fixture.GetRootDirectory(), "e2e", "testdata", "track", name)
}

// TestInferredStepsAreExact compares the record with instrumented line searches. -v prints the rates.
func TestInferredStepsAreExact(t *testing.T) {
	if testing.Short() {
		t.Skip("imports SciPy, PyTorch and JAX")
	}
	for _, library := range []string{"scipy", "torch", "optax", "R"} {
		t.Run(library, func(t *testing.T) {
			t.Parallel()
			u, seed, count := newWorkspace(t), fmt.Sprint(*exactnessSeed), fmt.Sprint(*exactnessCount)
			var output string
			if library == "R" {
				output = u.runCommand(fixture.RequireRPackages(t, "jsonlite"), getTrackingFixture("exactness.R"), seed, count)
				u.runCommand("sweep", "import", "optim.jsonl")
			} else {
				output = u.runCommand("sweep", "track", "--", fixture.RequirePythonModules(t, library), getTrackingFixture("exactness.py"), library, seed, count)
			}
			recorded := readLineSearches(t, u)
			exactCounts, totalCounts := map[string]int{}, map[string]int{}
			for i, line := range slices.Collect(strings.Lines(output)) {
				var run struct {
					Label    string       `json:"label"`
					Searches []lineSearch `json:"searches"`
				}
				if err := json.Unmarshal([]byte(line), &run); err != nil {
					t.Fatal(err)
				}
				exactCounts[run.Label] += countCommonSearches(recorded[i+1], run.Searches)
				totalCounts[run.Label] += max(len(recorded[i+1]), len(run.Searches))
			}
			if len(totalCounts) < 2 {
				t.Fatalf("the solvers printed %q", output)
			}
			for _, label := range slices.Sorted(maps.Keys(totalCounts)) {
				report := t.Logf
				if 100*exactCounts[label] < 99*totalCounts[label] || totalCounts[label] == 0 {
					report = t.Errorf
				}
				report("%s: %d of %d steps are exact", label, exactCounts[label], totalCounts[label])
			}
		})
	}
}

// readLineSearches returns the searches of each run_id.
func readLineSearches(t *testing.T, u workspace) map[int][]lineSearch {
	var rows []struct {
		RunID   int     `json:"run_id"`
		Trial   int     `json:"trial"`
		Alpha   float64 `json:"alpha"`
		Verdict string  `json:"verdict"`
	}
	output := u.runCommand("inspect", "sql", "-format", "json", "SELECT run_id, trial, alpha, verdict FROM trials ORDER BY run_id, step, trial")
	if err := json.Unmarshal([]byte(output), &rows); err != nil {
		t.Fatal(err)
	}
	runs := map[int][]lineSearch{}
	for _, row := range rows {
		if row.Trial == 1 {
			runs[row.RunID] = append(runs[row.RunID], lineSearch{Accepted: -1})
		}
		search := &runs[row.RunID][len(runs[row.RunID])-1]
		if search.Alphas = append(search.Alphas, row.Alpha); row.Verdict == "accepted" {
			search.Accepted = row.Trial - 1
		}
	}
	return runs
}
