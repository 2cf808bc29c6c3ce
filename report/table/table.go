// Package table holds results as rows of typed cells, and writes them for a terminal or as CSV,
// JSON, LaTeX or Markdown.
package table

import (
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/internal/suggest"
)

// A Table is a result to display. A cell is nil (no value), a string, a bool or a number of any type.
type Table struct {
	Title      string // omitted from CSV and JSON
	Columns    []Column
	Rows       [][]any
	Stream     iter.Seq2[[]any, error] // rows that follow Rows; it may reuse its slice
	Highlights map[[2]int]bool         // by row and column index: the cells to emphasize for display
	Notes      []string                // messages for stderr
}

// A Column has a name and display options. CSV and JSON use only the name.
type Column struct {
	Name      string
	Heading   string           // defaults to Name
	Formatter func(any) string // formats a non-nil cell; defaults to FormatBrief
	// Drop is the priority with which the column is omitted from a table that is too wide: highest
	// first, then rightmost. A column with 0 or less is omitted only if truncating text is not enough.
	Drop int
	Wrap bool // wrap its text instead of truncating it
}

// New returns an empty table with default column options.
func New(names ...string) *Table {
	t := new(Table)
	for _, name := range names {
		t.Columns = append(t.Columns, Column{Name: name})
	}
	return t
}

// ListColumnNames lists the columns' names.
func (t *Table) ListColumnNames() []string {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	return names
}

// AddRow appends a row, with a cell for each column.
func (t *Table) AddRow(cells ...any) { t.Rows = append(t.Rows, cells) }

// StreamRows yields every row.
func (t *Table) StreamRows() iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		for _, row := range t.Rows {
			if !yield(row, nil) {
				return
			}
		}
		if t.Stream != nil {
			t.Stream(yield)
		}
	}
}

// ConvertNaNToNil returns the cell for a float in which NaN means no value.
func ConvertNaNToNil(x float64) any {
	if math.IsNaN(x) {
		return nil
	}
	return x
}

// A Format is an output format. It implements pflag.Value.
type Format string

// The formats. CSV and JSON hold every row and column at full precision.
const (
	Text     Format = "table"
	CSV      Format = "csv"
	JSON     Format = "json"
	LaTeX    Format = "latex"
	Markdown Format = "markdown"
)

// FormatNames lists the formats.
var FormatNames = []string{string(Text), string(CSV), string(JSON), string(LaTeX), string(Markdown)}

// IsForPeople reports whether the format uses headings and formatters, and so rounds numbers.
func (f Format) IsForPeople() bool { return f != CSV && f != JSON }

func (f Format) String() string { return string(f) }

// Type names the flag's value in help.
func (f *Format) Type() string { return "FORMAT" }

// Set parses the name of a format.
func (f *Format) Set(name string) error {
	if !slices.Contains(FormatNames, strings.ToLower(name)) {
		return fmt.Errorf("unknown format; %s", suggest.FormatHint(name, FormatNames))
	}
	*f = Format(strings.ToLower(name))
	return nil
}

// Write writes the table. It returns Notes, and a note on any rows or columns that it omitted.
func (t *Table) Write(w io.Writer, format Format) (notes []string, err error) {
	switch format {
	case CSV:
		err = t.writeCSV(w)
	case JSON:
		err = t.writeJSON(w)
	case LaTeX:
		notes, err = t.writeLaTeX(w)
	case Markdown:
		notes, err = t.writeMarkdown(w)
	default:
		notes, err = t.writeText(w)
	}
	return append(notes, t.Notes...), err
}
