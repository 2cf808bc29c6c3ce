package facet

import (
	"context"
	"math"

	"github.com/stepsweep/stepsweep/store"
)

// A Mask says which rows of an Index match an SQL filter. The nil Mask matches all.
type Mask []bool

// BuildMask evaluates the filter of a selection that is otherwise that of the index.
func (x *Index) BuildMask(ctx context.Context, db *store.Reader, selection store.Selection) (Mask, error) {
	if selection.Where == "" {
		return nil, nil
	}
	mask := make(Mask, len(x.runIDs))
	return mask, x.visitRows(ctx, db, selection, "NULL", func(row int, _ any) { mask[row] = true })
}

// A Query selects the runs that match Mask and all Conditions, and one page of them.
type Query struct {
	Mask          Mask
	Conditions    []store.Condition // at most one for each column
	Order         store.SortKey     // by run_id if Column is empty
	Offset, Limit int               // an Offset past the end selects the last page
}

// A Result is the answer to a Query.
type Result struct {
	RunCount int     // all matches
	Offset   int     // of the page
	RunIDs   []int64 // of the page
	Facets   []Facet
}

// A Facet counts the runs for each value of a column. It ignores the condition on that column, so
// that a count is the number of runs that selecting the value would add.
type Facet struct {
	Column string
	Values []any // sorted
	Counts []int
}

// RunQuery answers a query. It reads db only for a column that the index has not loaded.
func (x *Index) RunQuery(ctx context.Context, db *store.Reader, query Query) (Result, error) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	// failures holds 0 for a match, 1 + i if only condition i fails, and otherwise manyFailures.
	const manyFailures = math.MaxUint8
	failures, failureCodes := make([]uint8, len(x.runIDs)), map[string]uint8{}
	for row, isMatch := range query.Mask {
		if !isMatch {
			failures[row] = manyFailures
		}
	}
	for i, condition := range query.Conditions {
		c, err := x.loadColumn(ctx, db, condition.Column)
		if err != nil {
			return Result{}, err
		}
		failureCodes[condition.Column] = uint8(1 + i)
		matchesRow := c.compileCondition(condition)
		for row, failure := range failures {
			if matchesRow(row) {
				continue
			} else if failures[row] = manyFailures; failure == 0 {
				failures[row] = uint8(1 + i)
			}
		}
	}
	var result Result
	for _, name := range x.Facets {
		c, ownFailure := x.columns[name], failureCodes[name]
		counts := make([]int, len(c.values))
		for row, failure := range failures {
			if failure == 0 || failure == ownFailure {
				counts[c.codes[row]]++
			}
		}
		result.Facets = append(result.Facets, Facet{name, c.values, counts})
	}
	var order []int32
	if query.Order.Column != "" {
		var err error
		if order, err = x.sortRows(ctx, db, query.Order); err != nil {
			return Result{}, err
		}
	}
	var matches []int64
	for row := range failures {
		if order != nil {
			row = int(order[row])
		}
		if failures[row] == 0 {
			matches = append(matches, x.runIDs[row])
		}
	}
	if result.RunCount = len(matches); query.Limit > 0 {
		result.Offset = min(query.Offset, max(0, len(matches)-1)/query.Limit*query.Limit)
		result.RunIDs = matches[result.Offset:min(result.Offset+query.Limit, len(matches))]
	}
	return result, nil
}

func (c *column) compileCondition(condition store.Condition) func(row int) bool {
	if c.numbers != nil {
		return func(row int) bool { return condition.MatchesNumber(c.numbers[row]) }
	}
	matchesCode := make([]bool, len(c.values))
	for code, value := range c.values {
		matchesCode[code] = condition.MatchesCell(value)
	}
	return func(row int) bool { return matchesCode[c.codes[row]] }
}
