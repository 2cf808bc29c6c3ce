package store

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// A RunListing lists the selected runs, or their aggregates by group. Groups exclude capped runs.
type RunListing struct {
	Selection Selection
	GroupBy   []string // columns of the runs view; empty for one row per run
	Columns   []string // of the runs view or, with GroupBy, of ListGroupColumns
	OrderBy   []SortKey
}

// A SortKey orders a listing by a column. NULL is last in both directions.
type SortKey struct {
	Column     string
	Descending bool
}

// groupAggregates holds the name and SQL of each aggregate. A failed search has no α, and a search
// with no decrease test has no rejection rate.
var groupAggregates = [][2]string{
	{"runs", "count(*)"},
	{"convergence_rate", "avg(converged)"},
	{"median_steps", "median_of_list(group_concat(steps))"},
	{"median_evals", "median_of_list(group_concat(f_evals + g_evals))"},
	{"mean_alpha", "sum(mean_alpha * (steps - failed_searches)) / sum(steps - failed_searches)"},
	{"rejection_rate", "1.0 * sum(rejected) / sum(" + RatedTrialCountSQL + ")"},
}

// ListGroupColumns returns the columns of a grouped listing: groupBy, then the aggregates.
func ListGroupColumns(groupBy []string) []string {
	columns := slices.Clone(groupBy)
	for _, aggregate := range groupAggregates {
		if !slices.Contains(groupBy, aggregate[0]) {
			columns = append(columns, aggregate[0])
		}
	}
	return columns
}

// ParseSortKeys parses a comma-separated list of COL, COL asc, COL desc and -COL.
func ParseSortKeys(list string, knownColumns []string) (keys []SortKey, err error) {
	for item := range strings.SplitSeq(strings.ToLower(list), ",") {
		item, hasMinus := strings.CutPrefix(strings.TrimSpace(item), "-")
		item, hasDesc := strings.CutSuffix(strings.TrimSuffix(item, " asc"), " desc")
		names, err := ParseColumns(item, knownColumns)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			keys = append(keys, SortKey{name, hasMinus || hasDesc})
		}
	}
	return keys, nil
}

// HasRelativeAlpha reports whether the α of some selected run is only relative.
func (r *Reader) HasRelativeAlpha(ctx context.Context, s Selection) (bool, error) {
	row, err := r.QueryFirstRow(ctx, "SELECT 1 FROM "+s.BuildRunRowsSQL()+" WHERE alpha_relative")
	return row != nil, err
}

// StreamListing streams at most limit rows of a listing, or all if limit is negative. Ties are
// ordered by run_id or by the group. Every column name must come from ParseColumns.
func (r *Reader) StreamListing(ctx context.Context, l RunListing, limit int64) iter.Seq2[[]any, error] {
	source, tieBreakers := l.Selection.BuildRunsSQL(), []string{"run_id"}
	if len(l.GroupBy) > 0 {
		terms := slices.Clone(l.GroupBy)
		for _, aggregate := range groupAggregates {
			if !slices.Contains(l.GroupBy, aggregate[0]) {
				terms = append(terms, aggregate[1]+" AS "+aggregate[0])
			}
		}
		source = fmt.Sprintf("(SELECT %s FROM %s WHERE NOT %s GROUP BY %s)", strings.Join(terms, ", "), source, CappedSQL, strings.Join(l.GroupBy, ", "))
		tieBreakers = l.GroupBy
	}
	var order []string
	for _, key := range l.OrderBy {
		direction := " ASC"
		if key.Descending {
			direction = " DESC"
		}
		order = append(order, key.Column+direction+" NULLS LAST")
	}
	return r.Rows(ctx, fmt.Sprintf("SELECT %s FROM %s ORDER BY %s LIMIT ?",
		strings.Join(l.Columns, ", "), source, strings.Join(append(order, tieBreakers...), ", ")), limit)
}
