package solver_test

import (
	_ "embed"
	"fmt"
	"slices"
	"testing"

	"github.com/gocarina/gocsv"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/solver"
)

// An mghRow holds reference values for one problem of Moré, Garbow and Hillstrom (1981).
// The counts are the points that BFGS and L-BFGS-B of SciPy 1.18.1 evaluate, from the standard start
// and from ten times it, until f is within 1e-7 of the initial gap; 0 means never.
type mghRow struct {
	Name       string  `csv:"name"`
	FFromStart float64 `csv:"f_from_start"` // the minimum in the basin of the standard start
	FTarget    float64 `csv:"f_target"`
	BFGS       float64 `csv:"bfgs"`
	LBFGS      float64 `csv:"lbfgs"`
	BFGSFar    float64 `csv:"bfgs_far"`
	LBFGSFar   float64 `csv:"lbfgs_far"`
}

//go:embed testdata/mgh.csv
var mghTable string

func readMGHRows(t testing.TB) (rows []mghRow) {
	if err := gocsv.UnmarshalString(mghTable, &rows); err != nil || len(rows) != 35 {
		t.Fatalf("read %d rows, expected 35: %v", len(rows), err)
	}
	return rows
}

func parseNumber(t testing.TB, cell string) float64 { return fixture.ParseNumbers(t, cell)[0] }

func TestMGHMinimaAreReached(t *testing.T) {
	rows := readMGHRows(t)
	for _, method := range []string{"bfgs", "lbfgs", "newton"} {
		var missed []string
		for _, row := range rows {
			expected := row.FFromStart
			tr := runSetting(t, buildBuiltin(t, row.Name), setting{"method": method, "search": "strong-wolfe", "gtol": 1e-10, "max_steps": 10_000})
			if !(tr.FFinal <= expected*(1+1e-6)+1e-12) {
				missed = append(missed, row.Name+": "+tr.String())
			}
		}
		t.Logf("%s reaches %d of %d %v", method, len(rows)-len(missed), len(rows), missed)
		if len(missed) > 1 {
			t.Errorf("%s misses %d", method, len(missed))
		}
	}
}

// measureCostToTarget counts the evaluations of f and g up to the first f at or below target, and the
// gradient there. It returns 0 if there is none.
func measureCostToTarget(t testing.TB, p *problems.Problem, s setting, start []float64, target float64) int {
	objective, evaluationCount, cost := openObjective(t, p), 0, 0
	instrumented := newCustomProblem(problems.Objective{
		Value: func(x []float64) float64 {
			evaluationCount++
			f := objective.Value(x)
			if cost == 0 && f <= target {
				cost = evaluationCount + 1
			}
			return f
		},
		Gradient: func(g, x []float64) {
			evaluationCount++
			objective.Gradient(g, x)
		},
	}, start...)
	c := s.newConfig()
	c.Gtol, c.MaxSteps = 0, 2000
	solver.Minimize(t.Context(), instrumented, openObjective(t, instrumented), start, c, nil)
	return cost
}

func TestDefaultsCostLessThanSciPy(t *testing.T) {
	rows := readMGHRows(t)
	for i, method := range []string{"bfgs", "lbfgs"} {
		var standard, largeFactor costComparison
		for _, row := range rows {
			p, s := buildBuiltin(t, row.Name), setting{"method": method}
			if points := []float64{row.BFGS, row.LBFGS}[i]; points > 0 {
				standard.addCost(p, measureCostToTarget(t, p, s, p.Start, row.FTarget), points)
			}
			if points := []float64{row.BFGSFar, row.LBFGSFar}[i]; points > 0 {
				start := scaleVector(p.Start, 10)
				target := *p.Minimum + 1e-7*(openObjective(t, p).Value(start)-*p.Minimum)
				largeFactor.addCost(p, measureCostToTarget(t, p, s, start, target), points)
			}
		}
		t.Logf("%s: %v from the standard starts, and %v from the far ones", method, standard, largeFactor)
		// From far away, which local minimum a method finds is partly luck.
		if standard.computeRatio() >= 1 || largeFactor.computeRatio() >= 1 || len(standard.missed) > 0 || len(largeFactor.missed) > 2 {
			t.Errorf("%s does not beat SciPy", method)
		}
	}
}

type costComparison struct {
	ratios []float64
	missed []string
}

// addCost takes SciPy's cost in points, each of which is one f and one g.
func (c *costComparison) addCost(p *problems.Problem, cost int, points float64) {
	if cost == 0 {
		c.missed = append(c.missed, p.Name)
		return
	}
	c.ratios = append(c.ratios, float64(cost)/(2*points))
}

func (c costComparison) computeRatio() float64 { return stat.GeometricMean(c.ratios, nil) }

func (c costComparison) String() string {
	return fmt.Sprintf("%.3f of SciPy's cost on %d problems, missing %v", c.computeRatio(), len(c.ratios), c.missed)
}

func scaleVector(x []float64, factor float64) []float64 {
	x = slices.Clone(x)
	floats.Scale(factor, x)
	return x
}
