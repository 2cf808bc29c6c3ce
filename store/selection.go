package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/suggest"
)

// A Selection is a set of runs. The zero value is all of them.
type Selection struct {
	Sweep int64  // the id of a sweep; 0 for all
	Where string // an SQL condition on the columns of the runs view; empty for none

	runsSource string // replaces the runs view; see SetHealthBand
}

// BuildMatchSQL returns the condition that a text column has one of the values. "" matches NULL.
func BuildMatchSQL(column string, values ...string) string {
	if slices.Contains(values, "") {
		column = "coalesce(" + column + ", '')"
	}
	literals := make([]string, len(values))
	for i, value := range values {
		literals[i] = "'" + strings.ReplaceAll(value, "'", "''") + "'"
	}
	if len(literals) == 1 {
		return column + " = " + literals[0]
	}
	return column + " IN (" + strings.Join(literals, ", ") + ")"
}

// SetHealthBand returns s with the column health computed for rejection rates from low to high,
// both in its filter and in its rows.
func (r *Reader) SetHealthBand(ctx context.Context, s Selection, low, high float64) (Selection, error) {
	columns, err := r.ListColumns(ctx, "runs")
	if err != nil {
		return s, err
	}
	columns[slices.Index(columns, "health")] = fmt.Sprintf(`CASE WHEN rejection_rate < %v THEN 'low' WHEN rejection_rate > %v THEN 'high'
		WHEN rejection_rate NOT NULL THEN 'healthy' END AS health`, low, high)
	s.runsSource = "(SELECT " + strings.Join(columns, ", ") + " FROM runs) AS runs"
	return s, nil
}

// BuildRunsSQL returns the selected rows of the runs view, as SQL to follow FROM. Its alias is
// runs, and yields rows in the order of run_id without sorting.
func (s Selection) BuildRunsSQL() string {
	return "(" + s.buildQuery(cmp.Or(s.runsSource, "runs")) + ") AS runs"
}

// BuildRunRowsSQL is BuildRunsSQL for the table run_rows, which has start_id and setting_id in place of the
// parameters. It is faster to aggregate, because SQLite drops no unused join from an aggregate.
func (s Selection) BuildRunRowsSQL() string {
	if s.Where == "" {
		return "(" + s.buildQuery("run_rows") + ") AS run_rows"
	}
	return "(SELECT * FROM (SELECT run_id FROM " + s.BuildRunsSQL() + ") CROSS JOIN run_rows USING (run_id)) AS run_rows"
}

// And narrows the selection by a further condition.
func (s Selection) And(condition string) Selection {
	if s.Where != "" {
		condition = "(" + s.Where + "\n) AND (" + condition + "\n)"
	}
	s.Where = condition
	return s
}

// buildQuery keeps the sweep out of the WHERE clause, so that no OR in the filter can reach past it.
func (s Selection) buildQuery(source string) string {
	if s.Sweep != 0 {
		source = fmt.Sprintf("(SELECT run_id FROM members WHERE sweep_id = %d) CROSS JOIN %s USING (run_id)", s.Sweep, source)
	}
	if s.Where == "" {
		return "SELECT * FROM " + source
	}
	return "SELECT * FROM " + source + " WHERE (" + s.Where + "\n)" // the filter may end in a comment
}

// CheckFilter returns an input error if the filter of s is invalid.
func (r *Reader) CheckFilter(ctx context.Context, s Selection) error {
	if s.Where == "" {
		return nil
	}
	err := checkFragment(s.Where)
	if err == nil {
		err = r.compile(ctx, "SELECT 1 FROM "+s.BuildRunsSQL(), "runs")
	}
	if err != nil {
		return fmt.Errorf("in the filter `%s`: %w", s.Where, r.blameSQL(r.addFilterHint(ctx, s, err)))
	}
	return nil
}

// WrapFilterError attributes an SQL error to the filter, which can pass CheckFilter and still fail on some run.
func (s Selection) WrapFilterError(err error) error {
	if s.Where == "" || classifyError(err) != invalidSQLError {
		return err
	}
	return input.Errorf("%w, with the filter `%s`", err, s.Where)
}

// CountRuns returns the number of selected runs.
func (r *Reader) CountRuns(ctx context.Context, s Selection) (n int64, err error) {
	query, args := "SELECT count(*) FROM "+s.BuildRunsSQL(), []any(nil)
	switch {
	case s.Where != "":
	case s.Sweep == 0:
		query = "SELECT count(*) FROM run_rows"
	default:
		query, args = "SELECT count(*) FROM members WHERE sweep_id = ?", []any{s.Sweep}
	}
	err = r.db.QueryRowContext(ctx, query, args...).Scan(&n)
	return n, wrapSQLiteError(r.path, err)
}

var publicViews = []string{"runs", "steps", "trials", "sweeps", "sweep_runs"}

// compile has SQLite check a query. An unknown column gets the nearest of the views' as a hint.
func (r *Reader) compile(ctx context.Context, query string, views ...string) error {
	statement, err := r.db.PrepareContext(ctx, query)
	if err == nil {
		return statement.Close()
	}
	// SQLite reports the name only in the message.
	if name, found := strings.CutPrefix(err.Error(), "no such table: "); found {
		return fmt.Errorf("%w; %s", err, suggest.FormatHint(name, publicViews))
	}
	name, found := strings.CutPrefix(err.Error(), "no such column: ")
	if !found {
		return err
	}
	var known []string
	for _, view := range views {
		columns, _ := r.ListColumns(ctx, view) // the hint is not worth a second error
		known = append(known, columns...)
	}
	for _, view := range publicViews {
		if columns, _ := r.ListColumns(ctx, view); slices.Contains(columns, name) && !slices.Contains(views, view) {
			return fmt.Errorf("%w; it belongs to %s, and a filter sees only runs, so use `inspect sql`", err, view)
		}
	}
	return fmt.Errorf("%w; %s", err, formatColumnHint(name, query, known))
}

// blameSQL marks an error as an input error, unless the file caused it.
func (r *Reader) blameSQL(err error) error {
	if t := classifyError(err); t != otherError && t != invalidSQLError {
		return wrapSQLiteError(r.path, err)
	}
	return input.Errorf("%w", err)
}
