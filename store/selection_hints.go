package store

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/internal/suggest"
)

// categoricalColumns are the text columns of the runs view that have few distinct values.
var categoricalColumns = []string{"method", "search", "problem", "outcome", "health", "solver", "alpha_init", "cg_formula",
	"gradient", "stop_reason", "x_scale", "f_scale", "record"}

var (
	comparisonPattern = regexp.MustCompile(`(?i)\b(\w+)\s*(?:==?|\bIS\b|\bIN\s*\()((?:\s*'[^']*'\s*,?)+)`)
	literalPattern    = regexp.MustCompile(`'([^']*)'`)
	percentPattern    = regexp.MustCompile(`(\d*\.?\d+)\s*%\s*($|\)|(?i:AND|OR)\b)`)
	bareWordPattern   = regexp.MustCompile(`^[\w-]+$`)
)

// readDistinctValues returns the values of a categorical column in the sweep of s, ignoring its filter.
func (r *Reader) readDistinctValues(ctx context.Context, s Selection, column string) (values []string) {
	s.Where = ""
	for row, err := range r.Rows(ctx, fmt.Sprintf("SELECT DISTINCT %s FROM %s WHERE %[1]s NOT NULL LIMIT 1000", column, s.BuildRunsSQL())) {
		if err == nil { // a hint is not worth a second error
			values = append(values, ToString(row[0]))
		}
	}
	slices.Sort(values)
	return values
}

// ExplainEmptySelection returns a hint if the filter compares a column with a value that no run
// of the sweep has, and otherwise "".
func (r *Reader) ExplainEmptySelection(ctx context.Context, s Selection) string {
	for _, comparison := range comparisonPattern.FindAllStringSubmatch(s.Where, -1) {
		column := strings.ToLower(comparison[1])
		if !slices.Contains(categoricalColumns, column) {
			continue
		}
		values := r.readDistinctValues(ctx, s, column)
		for _, literal := range literalPattern.FindAllStringSubmatch(comparison[2], -1) {
			if len(values) == 0 || slices.Contains(values, literal[1]) {
				continue
			}
			if nearest, distance := suggest.FindNearest(literal[1], values); distance <= 2 {
				return fmt.Sprintf("did you mean %s?", BuildMatchSQL(column, nearest))
			}
			return fmt.Sprintf("no run has %s; %s", BuildMatchSQL(column, literal[1]), suggest.FormatHint(literal[1], values))
		}
	}
	return ""
}

// addFilterHint replaces the error for a filter that has a percentage, or that is only a value.
func (r *Reader) addFilterHint(ctx context.Context, s Selection, err error) error {
	if match := percentPattern.FindStringSubmatch(s.Where); match != nil {
		percent, _ := strconv.ParseFloat(match[1], 64)
		return fmt.Errorf("a rate is a fraction; write %.10g instead of %s%%", percent/100, match[1])
	}
	if !bareWordPattern.MatchString(s.Where) {
		return err
	}
	for _, column := range categoricalColumns {
		if nearest, distance := suggest.FindNearest(s.Where, r.readDistinctValues(ctx, s, column)); nearest != "" && distance == 0 {
			return fmt.Errorf("a filter is an SQL condition; did you mean %s?", BuildMatchSQL(column, nearest))
		}
	}
	return err
}
