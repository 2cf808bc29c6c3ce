package store

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/suggest"
)

// ListColumns lists the columns of a view in order.
func (r *Reader) ListColumns(ctx context.Context, view string) ([]string, error) {
	var names []string
	var name string
	err := scanRows(ctx, r.db, "SELECT name FROM pragma_table_info(?)", []any{view}, []any{&name},
		func() error { names = append(names, name); return nil })
	return names, wrapSQLiteError(r.path, err)
}

// ParseRunColumns parses a comma-separated list of columns of the runs view. The names that it returns
// are safe to put in SQL.
func (r *Reader) ParseRunColumns(ctx context.Context, list string) ([]string, error) {
	known, err := r.ListColumns(ctx, "runs")
	if err != nil {
		return nil, err
	}
	return ParseColumns(list, known)
}

// ParseColumns parses a comma-separated list of known names, in any case, and drops repeats.
func ParseColumns(list string, known []string) ([]string, error) {
	var columns []string
	for item := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		name := strings.ToLower(item)
		if !slices.Contains(known, name) {
			return nil, input.Errorf("unknown column %q; %s", item, formatNameHint(item, known))
		}
		if !slices.Contains(columns, name) {
			columns = append(columns, name)
		}
	}
	return columns, nil
}

// formatColumnHint formats the remedy for an unknown column name in a query.
func formatColumnHint(name, query string, known []string) string {
	name = name[strings.LastIndex(name, ".")+1:]
	literal := regexp.QuoteMeta(strings.ToValidUTF8(name, "\uFFFD")) // a pattern must be UTF-8
	comparison := regexp.MustCompile(`(?i)(=|<>|\bLIKE|\bIN\s*\()\s*(` + literal + `[\w-]*)`)
	if match := comparison.FindStringSubmatch(query); match != nil {
		if _, distance := suggest.FindNearest(name, known); distance > 1 {
			return fmt.Sprintf("text needs single quotes, as in '%s'", match[2])
		}
	}
	return formatNameHint(name, known)
}

// formatNameHint prefers a column that has the name as one of its words, as rejection_rate has rate.
func formatNameHint(name string, known []string) string {
	if slices.Contains(known, name) {
		return "it is in another view"
	}
	for _, column := range known {
		if slices.Contains(strings.Split(column, "_"), strings.ToLower(name)) {
			return fmt.Sprintf("did you mean %q?", column)
		}
	}
	return suggest.FormatHint(name, known)
}
