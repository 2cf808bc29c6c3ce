// Package pivot cross-tabulates the cost of runs, such as by problem and search.
package pivot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

// A Table pools runs by the values of some columns for its rows, and of others for its columns.
type Table struct {
	RowKeys, ColumnKeys [][]any  // sorted
	Cells               [][]Cell // by row and column
}

// A Cell pools runs. It omits those that a tuner capped.
type Cell struct {
	RunCount, SolvedCount int64
	// IsBest marks the cells of a row with the highest fraction solved and, among those, the fewest evaluations.
	IsBest bool

	logCostSum int64 // in fixed point, so that it does not depend on the order of the runs
}

const logUnit = 1 << 30

// GetEvaluations returns the geometric mean of the evaluations of the solved runs, or NaN if there are none.
func (c Cell) GetEvaluations() float64 {
	mean := math.Exp(float64(c.logCostSum) / logUnit / float64(c.SolvedCount))
	return math.Round(1000*mean) / 1000 // removes the error of the fixed point
}

const maxCellCount = 1_000_000

// BuildTable pools the selected runs by columns of the runs view. Runs are solved as in a ranking.
func BuildTable(ctx context.Context, db *store.Reader, selection store.Selection, rowColumns, columnColumns []string, tolerance float64) (*Table, error) {
	scores, err := ranking.ScoreRuns(ctx, db, selection, tolerance)
	if err != nil {
		return nil, err
	}
	keys, cells := [2]map[string][]any{{}, {}}, map[[2]string]Cell{}
	err = db.ScanRuns(ctx, selection, store.NewRunScanner(slices.Concat([]string{"run_id"}, rowColumns, columnColumns), slices.Clone, func(row *[]any) {
		i, found := slices.BinarySearchFunc(scores, store.ToInt64((*row)[0]), func(s ranking.RunScore, id int64) int { return cmp.Compare(s.RunID, id) })
		if !found || scores[i].Capped {
			return
		}
		var position [2]string
		for axis, key := range [][]any{(*row)[1 : 1+len(rowColumns)], (*row)[1+len(rowColumns):]} {
			position[axis] = formatKey(key)
			keys[axis][position[axis]] = key
		}
		cell := cells[position]
		if cell.RunCount++; scores[i].Solved {
			cell.SolvedCount++
			cell.logCostSum += int64(math.Round(logUnit * math.Log(float64(scores[i].Cost))))
		}
		cells[position] = cell
	}))
	if err != nil {
		return nil, err
	}
	if len(keys[0])*len(keys[1]) > maxCellCount {
		return nil, input.Errorf("the table would have %d × %d cells, and the limit is %d; choose columns with fewer values", len(keys[0]), len(keys[1]), maxCellCount)
	}
	compareKeys := func(a, b []any) int { return slices.CompareFunc(a, b, store.CompareCells) }
	t := &Table{RowKeys: slices.SortedFunc(maps.Values(keys[0]), compareKeys), ColumnKeys: slices.SortedFunc(maps.Values(keys[1]), compareKeys)}
	for _, rowKey := range t.RowKeys {
		var row []Cell
		for _, columnKey := range t.ColumnKeys {
			row = append(row, cells[[2]string{formatKey(rowKey), formatKey(columnKey)}])
		}
		markBestCells(row)
		t.Cells = append(t.Cells, row)
	}
	return t, nil
}

func formatKey(values []any) string { return fmt.Sprintf("%#v", values) }

func markBestCells(row []Cell) {
	compareCells := func(a, b Cell) int {
		return cmp.Or(cmp.Compare(b.SolvedCount*max(a.RunCount, 1), a.SolvedCount*max(b.RunCount, 1)), cmp.Compare(a.GetEvaluations(), b.GetEvaluations()))
	}
	best := slices.MinFunc(row, compareCells)
	for i, cell := range row {
		row[i].IsBest = cell.SolvedCount > 0 && compareCells(cell, best) == 0
	}
}
