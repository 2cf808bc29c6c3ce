// Package series computes the data that plots show.
package series

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/internal/collection"
	"github.com/stepsweep/stepsweep/analysis/sqlvalue"

	"github.com/stepsweep/stepsweep/store"
)

// RateTables pools trials by two columns, in one table for each value of a third. Its size is
// bounded, however many values the columns have.
type RateTables struct {
	X, Y, By ColumnBins
	Tables   [][][]health.RunCounts // by By, Y and X; only Trials and Rejected are counted
}

// ColumnBins holds the sorted values of a column. If there are fewer Labels than values, X and Y bin
// adjacent values, and By omits the last ones.
type ColumnBins struct {
	Column     string
	Bins       [][]any // the values of each bin
	Labels     []string
	ValueCount int
}

// ComputeRateTables takes the columns X, Y and By of the runs view, of which the last may be empty.
func ComputeRateTables(ctx context.Context, db *store.Reader, runs store.Selection, columns [3]string, maxTableCount int) (*RateTables, error) {
	type group struct {
		codes            [3]int32
		trials, rejected int64
	}
	var groups []group
	var values [3]collection.Indexer[any]
	for row, err := range db.StreamTrialCounts(ctx, runs, columns) {
		if err != nil {
			return nil, err
		}
		groups = append(groups, group{[3]int32{values[0].GetIndex(row[0]), values[1].GetIndex(row[1]), values[2].GetIndex(row[2])}, store.ToInt64(row[3]), store.ToInt64(row[4])})
	}
	maxBinCount := 48
	if len(values[2].Keys) > 1 {
		maxBinCount = 24
	}
	var r RateTables
	var binIndexes [3][]int
	r.X, binIndexes[0] = binValues(columns[0], values[0].Keys, maxBinCount)
	r.Y, binIndexes[1] = binValues(columns[1], values[1].Keys, maxBinCount)
	r.By, binIndexes[2] = binValues(columns[2], values[2].Keys, len(values[2].Keys))
	r.By.Labels = r.By.Labels[:min(maxTableCount, r.By.ValueCount)]
	for range r.By.Labels {
		r.Tables = append(r.Tables, slices.Collect(slices.Chunk(make([]health.RunCounts, len(r.X.Labels)*len(r.Y.Labels)), len(r.X.Labels))))
	}
	for _, g := range groups {
		if table := binIndexes[2][g.codes[2]]; table < len(r.Tables) {
			r.Tables[table][binIndexes[1][g.codes[1]]][binIndexes[0][g.codes[0]]].AddCounts(health.RunCounts{Trials: g.trials, Rejected: g.rejected})
		}
	}
	return &r, nil
}

// binValues sorts values into at most maxCount bins of equal size, and returns the bin of each value.
func binValues(column string, values []any, maxCount int) (ColumnBins, []int) {
	bins, order, binIndexes := ColumnBins{Column: column, ValueCount: len(values)}, make([]int, len(values)), make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return store.CompareCells(values[a], values[b]) })
	for position, i := range order {
		if binIndexes[i] = position * min(maxCount, len(values)) / len(values); binIndexes[i] == len(bins.Labels) {
			bins.Labels = append(bins.Labels, FormatLabel(values[i]))
			bins.Bins = append(bins.Bins, nil)
		}
		bins.Bins[binIndexes[i]] = append(bins.Bins[binIndexes[i]], values[i])
	}
	return bins, binIndexes
}

// BuildCondition returns the condition that selects the runs of a bin.
func (b ColumnBins) BuildCondition(index int) store.Condition {
	values, condition := b.Bins[index], store.Condition{Column: b.Column}
	if first := store.ToNumber(values[0]); len(values) > 1 && !math.IsNaN(first) && b.Column != "problem" { // numbers sort last
		condition.Min, condition.Max = &first, new(store.ToNumber(values[len(values)-1]))
		return condition
	}
	for _, value := range values {
		condition.Values = append(condition.Values, store.FormatKey(value))
	}
	return condition
}

// FormatLabel formats a cell for an axis or a legend.
func FormatLabel(cell any) string {
	if text := store.ToString(cell); strings.Contains(text, ".") && !math.IsNaN(store.ToNumber(text)) {
		cell = store.ToNumber(text) // SQLite formats 1e-05 as 1.0e-05
	}
	return sqlvalue.FormatValue(cell)
}
