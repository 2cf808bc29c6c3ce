package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/analysis/pivot"
	"github.com/stepsweep/stepsweep/analysis/series"
	"github.com/stepsweep/stepsweep/report/table"
)

// BuildPivotTable formats a pivot for people, with the best cells highlighted.
func BuildPivotTable(p *pivot.Table, rowColumns, columnColumns []string) *table.Table {
	t := &table.Table{Title: "Evaluations by " + strings.Join(slices.Concat(rowColumns, columnColumns), " and "), Highlights: map[[2]int]bool{},
		Notes: []string{"a cell is the geometric mean of the evaluations of its solved runs, then (solved/runs) unless all were solved; " +
			"the marked cell of a row solved the highest fraction with the fewest evaluations"}}
	for _, name := range rowColumns {
		t.Columns = append(t.Columns, table.Column{Name: name, Formatter: table.FormatExact, Drop: -1})
	}
	for _, key := range p.ColumnKeys {
		var labels []string
		for _, value := range key {
			labels = append(labels, series.FormatLabel(value))
		}
		t.Columns = append(t.Columns, table.Column{Name: strings.Join(labels, " ")})
	}
	for i, cells := range p.Cells {
		row := slices.Clone(p.RowKeys[i])
		for _, cell := range cells {
			if cell.IsBest {
				t.Highlights[[2]int{i, len(row)}] = true
			}
			row = append(row, formatPivotCell(cell))
		}
		t.AddRow(row...)
	}
	return t
}

func formatPivotCell(cell pivot.Cell) any {
	switch {
	case cell.RunCount == 0:
		return nil
	case cell.SolvedCount == 0:
		return fmt.Sprintf("(0/%d)", cell.RunCount)
	}
	evaluations := fmt.Sprintf("%.0f", cell.GetEvaluations())
	if len(evaluations) < 3 { // otherwise the best cell often looks equal to another
		evaluations = fmt.Sprintf("%.1f", cell.GetEvaluations())
	}
	if cell.SolvedCount == cell.RunCount {
		return evaluations
	}
	return fmt.Sprintf("%s (%d/%d)", evaluations, cell.SolvedCount, cell.RunCount)
}

// BuildPivotData has a row for each cell of a pivot that has runs.
func BuildPivotData(p *pivot.Table, rowColumns, columnColumns []string) *table.Table {
	t := table.New(slices.Concat(rowColumns, columnColumns, []string{"runs", "solved", "evals", "best"})...)
	for i, cells := range p.Cells {
		for j, cell := range cells {
			if cell.RunCount > 0 {
				t.AddRow(slices.Concat(p.RowKeys[i], p.ColumnKeys[j], []any{cell.RunCount, cell.SolvedCount, table.ConvertNaNToNil(cell.GetEvaluations()), cell.IsBest})...)
			}
		}
	}
	return t
}
