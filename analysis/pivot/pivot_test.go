package pivot_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stepsweep/stepsweep/analysis/analysistest"
	"github.com/stepsweep/stepsweep/analysis/pivot"
	"github.com/stepsweep/stepsweep/store"
)

func TestCellsPoolRunsAndPreferSolvingToLowCost(t *testing.T) {
	db := analysistest.WriteRuns(t, slices.Concat(
		analysistest.BuildRunsWithCosts("method = 'bfgs', rho = 0.1", 4, 16),
		analysistest.BuildRunsWithCosts("method = 'bfgs', rho = 0.5", 2, 0), // cheaper, but fails once
		analysistest.BuildRunsWithCosts("method = 'bfgs', rho = 0.9", 8, 8), // ties with rho = 0.1
		analysistest.BuildRunsWithCosts("method = 'cg', rho = 0.5", 0, 0),
	)...)
	table := analysistest.Must(pivot.BuildTable(t.Context(), db, store.Selection{}, []string{"method"}, []string{"rho"}, 0))
	actual := fmt.Sprint(table.RowKeys, table.ColumnKeys)
	for _, cell := range slices.Concat(table.Cells...) {
		actual += fmt.Sprintf(" %d/%d:%v:%v", cell.SolvedCount, cell.RunCount, cell.GetEvaluations(), cell.IsBest)
	}
	const expected = "[[bfgs] [cg]] [[0.1] [0.5] [0.9]] 2/2:8:true 1/2:2:false 2/2:8:true 0/0:NaN:false 0/2:NaN:false 0/0:NaN:false"
	if actual != expected {
		t.Errorf("got\n%s\nexpected\n%s", actual, expected)
	}
}
