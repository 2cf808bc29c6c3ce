package store

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
)

// A Condition restricts one column of the runs view to some values, to a range, or to both.
type Condition struct {
	Column   string   // from ParseRunColumns
	Values   []string // as FormatKey returns them; nil for any
	Min, Max *float64 // inclusive; nil for no bound
}

// wordOrNumberColumns hold numbers as text in SQLite's own format, and as numbers in COLUMN_value.
var wordOrNumberColumns = []string{"alpha_init", "restart", "fd_step"}

// NewEqualityCondition returns the condition that a column has the value of a parameter.
func NewEqualityCondition(column string, value any) Condition {
	if number := ToFloat64(value); slices.Contains(wordOrNumberColumns, column) && !math.IsNaN(number) {
		return Condition{Column: column, Min: &number, Max: &number}
	}
	return Condition{Column: column, Values: []string{FormatKey(value)}}
}

// FormatKey formats a cell as a value of a Condition: without rounding, and NULL as "".
func FormatKey(cell any) string {
	if text, isText := cell.(string); isText || cell == nil {
		return text
	}
	return record.Value{Number: ToFloat64(cell)}.String()
}

// ToNumber returns the number in a cell, also if it is stored as text like that of alpha_init, or else NaN.
func ToNumber(cell any) float64 {
	if text, isText := cell.(string); isText {
		if number, err := strconv.ParseFloat(text, 64); err == nil && numeric.IsFinite(number) {
			return number
		}
	}
	return ToFloat64(cell)
}

// CompareCells orders NULL first, then words, then numbers, including those stored as text.
func CompareCells(a, b any) int {
	if order := cmp.Compare(ToNumber(a), ToNumber(b)); order != 0 {
		return order
	}
	return strings.Compare(ToString(a), ToString(b))
}

// MatchesCell reports whether a cell meets the condition, as its SQL would.
func (c Condition) MatchesCell(cell any) bool {
	return c.isInRange(ToNumber(cell)) && (c.Values == nil || slices.Contains(c.Values, FormatKey(cell)) ||
		ToString(cell) == "" && cell != nil && slices.ContainsFunc(c.Values, func(value string) bool { return ToNumber(value) == ToFloat64(cell) }))
}

// MatchesNumber is MatchesCell for a number, with NaN for NULL.
func (c Condition) MatchesNumber(number float64) bool {
	switch {
	case c.Values == nil:
		return c.isInRange(number)
	case math.IsNaN(number):
		return c.MatchesCell(nil)
	}
	return c.MatchesCell(number)
}

func (c Condition) isInRange(number float64) bool {
	return (c.Min == nil || number >= *c.Min) && (c.Max == nil || number <= *c.Max)
}

// FormatSQL returns the condition as a filter.
func (c Condition) FormatSQL() string {
	var terms, alternatives, literals []string
	for _, value := range c.Values {
		if value == "" {
			alternatives = append(alternatives, c.Column+" IS NULL")
		} else {
			literals = append(literals, quoteString(value)) // the column's affinity converts it to a number
		}
	}
	if len(literals) == 1 {
		alternatives = append(alternatives, c.Column+" = "+literals[0])
	} else if len(literals) > 1 {
		alternatives = append(alternatives, c.Column+" IN ("+strings.Join(literals, ", ")+")")
	}
	if len(alternatives) > 1 {
		terms = []string{"(" + strings.Join(alternatives, " OR ") + ")"}
	} else {
		terms = alternatives
	}
	column := c.Column
	if slices.Contains(wordOrNumberColumns, column) {
		column += "_value"
	}
	if c.Min != nil {
		terms = append(terms, column+" >= "+formatLiteral(*c.Min))
	}
	if c.Max != nil {
		terms = append(terms, column+" <= "+formatLiteral(*c.Max))
	}
	return cmp.Or(strings.Join(terms, " AND "), "true")
}

func quoteString(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func formatLiteral(number float64) string {
	if math.IsInf(number, 0) {
		return strings.Replace(FormatKey(number), "Inf", "9e999", 1)
	}
	return FormatKey(number)
}
