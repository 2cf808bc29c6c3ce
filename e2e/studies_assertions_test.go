package e2e

import (
	"fmt"
	"math"
	"strconv"
	"testing"
)

func newExampleWorkspace(t *testing.T) workspace {
	t.Helper()
	w := newWorkspace(t)
	w.runCommand("sweep", "init")
	return w
}

// A sweepResults holds the database of one example grid, and makes assertions about its runs.
type sweepResults struct{ workspace }

const resultsPath = "results.db"

func sweepExample(t *testing.T, name string) sweepResults {
	t.Helper()
	w := newExampleWorkspace(t)
	w.runCommand("sweep", "-grid", "grids/"+name+".toml")
	return sweepResults{w}
}

// queryNumber fails on NULL, so that a condition that matches no run cannot pass.
func (s sweepResults) queryNumber(query string) float64 {
	s.t.Helper()
	n, err := strconv.ParseFloat(s.queryCSV(resultsPath, "SELECT ("+query+") AS n"), 64)
	if err != nil {
		s.t.Fatalf("%s: %v", query, err)
	}
	return n
}

// queryAggregate returns an aggregate of the runs that meet a condition.
func (s sweepResults) queryAggregate(aggregate, where string) float64 {
	s.t.Helper()
	return s.queryNumber("SELECT " + aggregate + " FROM runs WHERE " + where)
}

// assertAllRuns requires that some runs meet the condition, and that the claim holds for each.
func (s sweepResults) assertAllRuns(where, claim string) {
	s.t.Helper()
	if fraction := s.queryAggregate("avg(("+claim+") IS TRUE)", where); fraction != 1 {
		s.t.Errorf("where %s, %s holds for only %.0f%% of runs", where, claim, 100*fraction)
	}
}

// queryRatio is the geometric mean of a measure in one setting over another, on starts where both converged.
func (s sweepResults) queryRatio(measure, setting, other string) float64 {
	s.t.Helper()
	return s.queryNumber(fmt.Sprintf(`
		WITH a AS (SELECT start_id, %[1]s AS m FROM runs WHERE converged AND %[2]s),
		     b AS (SELECT start_id, %[1]s AS m FROM runs WHERE converged AND %[3]s)
		SELECT exp(avg(ln(1.0 * a.m / b.m))) FROM a JOIN b USING (start_id)`, measure, setting, other))
}

func (s sweepResults) assertBetween(description string, actual, low, high float64) {
	s.t.Helper()
	if !(low <= actual && actual <= high) {
		s.t.Errorf("%s is %g, expected %g to %g", description, actual, low, high)
	}
}

func (s sweepResults) assertAtLeast(description string, actual, low float64) {
	s.t.Helper()
	s.assertBetween(description, actual, low, math.Inf(1))
}
