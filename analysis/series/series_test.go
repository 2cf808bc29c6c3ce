package series_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stepsweep/stepsweep/analysis/series"

	"github.com/stepsweep/stepsweep/experiment/experimenttest"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// oneArmijoStep on x² passes the test once α ≤ 1 − c1, so it rejects the powers of rho above that.
const oneArmijoStep = `problem = { quadratic = [2] }
initial_points = [[1]]
method = "steepest"
search = "armijo"
alpha_init = 1
max_steps = 1
`

func TestRateTablesMatchClosedForm(t *testing.T) {
	db := experimenttest.SweepGrid(t, oneArmijoStep+"rho = [0.9, 0.3]\nc1 = [0.4, 0.01]")
	r, err := series.ComputeRateTables(t.Context(), db, store.Selection{}, [3]string{"rho", "c1"}, 9)
	if err != nil {
		t.Fatal(err)
	}
	if actual := fmt.Sprint(r.X.Labels, r.Y.Labels, len(r.Tables)); actual != "[0.3 0.9] [0.01 0.4] 1" {
		t.Fatal(actual)
	}
	for y, row := range [][]int64{{1, 1}, {1, 5}} { // 0.9⁴ > 0.6 > 0.9⁵
		for x, rejected := range row {
			if actual := r.Tables[0][y][x]; actual.Rejected != rejected || actual.Trials != rejected+1 {
				t.Errorf("cell %d, %d has %d of %d rejected, expected %d", x, y, actual.Rejected, actual.Trials, rejected)
			}
		}
	}
}

func TestRateTablesBinManyValues(t *testing.T) {
	db := experimenttest.SweepGrid(t, oneArmijoStep+"rho = { from = 0.1, to = 0.9, count = 480 }")
	r, err := series.ComputeRateTables(t.Context(), db, store.Selection{}, [3]string{"rho", "method"}, 9)
	if err != nil {
		t.Fatal(err)
	}
	if len(r.X.Labels) != 48 || r.X.ValueCount != 480 {
		t.Fatalf("%d pools of %d values", len(r.X.Labels), r.X.ValueCount)
	}
	for _, bin := range r.Tables[0][0] {
		if bin.Rejected != 10 || bin.Trials != 20 {
			t.Fatalf("a pool has %d of %d rejected, expected 10 of 20", bin.Rejected, bin.Trials)
		}
	}
}

func TestSweptKeysOmitMethodDefaults(t *testing.T) {
	db := experimenttest.SweepGrid(t, "problem = \"beale\"\nmethod = [\"steepest\", \"bfgs\"]\nrho = [0.3, 0.5]")
	actual, err := db.ListSweptKeys(t.Context(), store.Selection{}, []string{"alpha_init", "rho", "growth"})
	if err != nil || !slices.Equal(actual, []string{"rho"}) {
		t.Errorf("got %v, %v", actual, err)
	}
}

func TestStartMapTilesPreserveDomainBoundary(t *testing.T) {
	db := experimenttest.SweepGrid(t, `problem = { formula = "(sqrt(x) - 1)^2 + y^2" }
initial_points = { lattice = 80, low = -2, high = 2 }
record = "runs"`)
	startMaps, problems, err := series.BuildStartMaps(t.Context(), db, store.Selection{}, 9)
	if err != nil || problems != 1 || len(startMaps[0].Points) != 40*40 {
		t.Fatalf("%d problems, %v", problems, err)
	}
	for _, position := range startMaps[0].Points {
		expected := 0
		if position.Coordinates[0] < 0 {
			expected = 4
		}
		if actual := position.RunCounts[record.BadStart]; actual != expected {
			t.Fatalf("the tile at %v has %d bad starts, expected %d", position.Coordinates, actual, expected)
		}
	}
}

// On x², α = ½ converges in one step, α = ¼ halves x at each, and α = 1 never gets anywhere.
const fixedSteps = `problem = [{ quadratic = [2], name = "bowl" }]
initial_points = [[0], [1]]
method = "steepest"
search = "fixed"
alpha_init = [1, 0.25, 0.5]
max_steps = [50, 60]`

func TestRepresentativeRunsAreCheapestWithSteps(t *testing.T) {
	db := experimenttest.SweepGrid(t, fixedSteps)
	e, err := series.SelectRepresentativeRuns(t.Context(), db, store.Selection{}, "max_steps", 1)
	if err != nil || e.ProblemCount != 1 || e.ValueCount != 2 || len(e.Problems[0].IDs) != 1 {
		t.Fatalf("got %+v, %v", e, err)
	}
	run, err := db.Run(t.Context(), e.Problems[0].IDs[0])
	if err != nil || run.Number("alpha_init") != 0.5 || run.InitialPoint()[0] != 1 || run.Number("max_steps") != 50 {
		t.Errorf("got %+v, %v", run, err)
	}
}
