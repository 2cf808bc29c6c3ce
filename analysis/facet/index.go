// Package facet filters, counts and sorts the runs of a selection in memory, fast enough for an
// interactive list of millions of runs.
package facet

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"
	"sync"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/internal/collection"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// An Index holds columns of the runs that a selection had when the index was built. It loads further
// columns on demand, and is safe for concurrent use.
type Index struct {
	Inputs     []store.Input
	Facets     []string // outcome, health and the inputs that vary
	Vocabulary store.Vocabulary

	selection store.Selection
	runIDs    []int64 // ascending; a row is an index into it

	mutex   sync.Mutex
	columns map[string]*column
	orders  map[store.SortKey][]int32
}

// A column holds either a code for each row, or a number, which is NaN for NULL.
type column struct {
	values  []any // by code
	codes   []int32
	numbers []float64
}

// BuildIndex reads the facets of a selection.
func BuildIndex(ctx context.Context, db *store.Reader, selection store.Selection) (*Index, error) {
	inputs, err := db.ReadInputs(ctx, selection)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(inputs, func(in store.Input) bool { return in.Name == "initial_point" && in.Varies }); i >= 0 {
		stats, err := db.ReadExportStats(ctx, selection, record.DepthRuns)
		if err != nil {
			return nil, err
		} else if stats.MaxDim > store.MaxRepeatedDim { // too long to hold for every run, or to put in a URL
			inputs[i].Name = "start_id"
		}
	}
	x := &Index{Inputs: inputs, Facets: append([]string{"outcome", "health"}, store.ListVaryingInputs(inputs)...),
		selection: selection, columns: map[string]*column{}, orders: map[store.SortKey][]int32{}}
	indexers, codes := make([]collection.Indexer[any], len(x.Facets)), make([][]int32, len(x.Facets))
	err = db.ScanRuns(ctx, selection, store.NewRunScanner(append([]string{"run_id"}, x.Facets...), slices.Clone, func(row *[]any) {
		x.runIDs = append(x.runIDs, store.ToInt64((*row)[0]))
		for i, cell := range (*row)[1:] {
			codes[i] = append(codes[i], indexers[i].GetIndex(cell))
		}
	}))
	for i, name := range x.Facets {
		x.columns[name] = newCodedColumn(indexers[i].Keys, codes[i])
	}
	x.buildVocabulary()
	return x, err
}

// newCodedColumn renumbers codes so that they are in the order of their values.
func newCodedColumn(values []any, codes []int32) *column {
	order := make([]int32, len(values))
	for code := range order {
		order[code] = int32(code)
	}
	slices.SortFunc(order, func(a, b int32) int { return store.CompareCells(values[a], values[b]) })
	c, ranks := &column{codes: codes}, make([]int32, len(values))
	for rank, code := range order {
		c.values, ranks[code] = append(c.values, values[code]), int32(rank)
	}
	for row, code := range codes {
		codes[row] = ranks[code]
	}
	return c
}

// buildVocabulary lists the values of the columns that hold only words.
func (x *Index) buildVocabulary() {
	const maxValueCount = 1000
	addColumn := func(name string, values ...any) {
		entry := store.VocabularyEntry{Column: name}
		for _, value := range values {
			if len(values) > maxValueCount || !math.IsNaN(store.ToNumber(value)) && name != "problem" {
				return
			} else if value != nil {
				entry.Values = append(entry.Values, store.ToString(value))
			}
		}
		x.Vocabulary = append(x.Vocabulary, entry)
	}
	for _, in := range x.Inputs {
		if in.Varies {
			addColumn(in.Name, x.columns[in.Name].values...)
		} else {
			addColumn(in.Name, in.Value)
		}
	}
	addColumn("outcome", x.columns["outcome"].values...)
	addColumn("health", health.Low, health.Healthy, health.High)
}

// CountRuns returns the number of indexed runs.
func (x *Index) CountRuns() int { return len(x.runIDs) }

// visitRows calls visit with the value of a column in each indexed run of a selection.
func (x *Index) visitRows(ctx context.Context, db *store.Reader, selection store.Selection, name string, visit func(row int, cell any)) error {
	row := 0
	return db.ScanRuns(ctx, selection, store.NewRunScanner([]string{"run_id", name}, func(cells []any) [2]any { return [2]any(cells) }, func(cells *[2]any) {
		runID := store.ToInt64(cells[0])
		for row < len(x.runIDs) && x.runIDs[row] < runID {
			row++
		}
		if row < len(x.runIDs) && x.runIDs[row] == runID { // a running sweep may have added runs
			visit(row, cells[1])
		}
	}))
}

// loadColumn returns a column of the runs view. The caller holds the mutex.
func (x *Index) loadColumn(ctx context.Context, db *store.Reader, name string) (*column, error) {
	if c := x.columns[name]; c != nil {
		return c, nil
	}
	names, kinds, err := db.ListExportColumns(ctx)
	if err != nil {
		return nil, err
	}
	var c *column
	if kinds[slices.Index(names, name)] == reflect.String {
		var indexer collection.Indexer[any]
		codes := slices.Repeat([]int32{indexer.GetIndex(nil)}, len(x.runIDs))
		err = x.visitRows(ctx, db, x.selection, name, func(row int, cell any) { codes[row] = indexer.GetIndex(cell) })
		c = newCodedColumn(indexer.Keys, codes)
	} else {
		c = &column{numbers: slices.Repeat([]float64{math.NaN()}, len(x.runIDs))}
		err = x.visitRows(ctx, db, x.selection, name, func(row int, cell any) { c.numbers[row] = store.ToFloat64(cell) })
	}
	if err == nil {
		x.columns[name] = c
	}
	return c, err
}

// sortRows returns the rows in the order of a key, with NULL last and ties by run_id. The caller holds the mutex.
func (x *Index) sortRows(ctx context.Context, db *store.Reader, key store.SortKey) ([]int32, error) {
	if order := x.orders[key]; order != nil {
		return order, nil
	}
	c, err := x.loadColumn(ctx, db, key.Column)
	if err != nil {
		return nil, err
	}
	type entry struct {
		key float64
		row int32
	}
	entries, nullRows := make([]entry, 0, len(x.runIDs)), []int32(nil)
	for row := range int32(len(x.runIDs)) {
		number := math.NaN()
		if c.numbers != nil {
			number = c.numbers[row]
		} else if c.values[c.codes[row]] != nil {
			number = float64(c.codes[row])
		}
		switch {
		case math.IsNaN(number):
			nullRows = append(nullRows, row)
		case key.Descending:
			entries = append(entries, entry{-number, row})
		default:
			entries = append(entries, entry{number, row})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.key, b.key), int(a.row-b.row)) })
	order := make([]int32, 0, len(x.runIDs))
	for _, e := range entries {
		order = append(order, e.row)
	}
	x.orders[key] = append(order, nullRows...)
	return x.orders[key], nil
}
