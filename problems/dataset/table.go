package dataset

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/internal/suggest"
)

// A Table is a file of rows and columns. It is immutable. A bad cell is an error only when its
// column is requested.
type Table struct {
	Names    []string // column1, column2 ... where the file gives none
	RowCount int      // of data

	path    string
	lines   []int32 // of each row in the file
	layout  layout
	columns []*column
	byName  map[string][]int // in lower case
}

// FindColumn finds a column by its name. Letter case matters only between names that differ in
// nothing else.
func (t *Table) FindColumn(name string) (int, error) {
	switch matches := t.listMatches(name); {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return 0, fmt.Errorf("%s: %q could be %s or %s; rename one", t.path, name, t.columns[matches[0]].description, t.columns[matches[1]].description)
	case t.CheckNameEncoding(name) != nil:
		return 0, t.CheckNameEncoding(name)
	case t.layout.header.Cells == nil:
		return 0, fmt.Errorf("%s has no column %q, since it has no header; add one, or %s", t.path, name, suggest.FormatHint(name, t.Names))
	}
	return 0, fmt.Errorf("%s has no column %q in its header on line %d; %s", t.path, name, t.layout.header.Line, suggest.FormatHint(name, t.Names))
}

var nonASCIIPattern = regexp.MustCompile(`[^\x00-\x7f]+`)

// CheckNameEncoding returns an error if name may be a column whose header is not valid UTF-8.
func (t *Table) CheckNameEncoding(name string) error {
	if garbled := nonASCIIPattern.ReplaceAllString(name, "\ufffd"); garbled != name && t.listMatches(garbled) != nil {
		return fmt.Errorf("%s: line %d: cannot read the column name %q, because %s", t.path, t.layout.header.Line, name, encodingRemedy)
	}
	return nil
}

// FormatRowPosition returns the file and line of a row, counted from 0, for an error message.
func (t *Table) FormatRowPosition(row int) string {
	return fmt.Sprintf("%s: line %d", t.path, t.lines[row])
}

// formatNames quotes the first few names.
func formatNames(names []string) string {
	const maxListed = 8
	var quoted []string
	for _, name := range names[:min(len(names), maxListed)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	if len(names) > maxListed {
		quoted = append(quoted, "...")
	}
	return strings.Join(quoted, ", ")
}

// listMatches lists the columns of that name, or failing those the ones that differ in letter case.
func (t *Table) listMatches(name string) []int {
	similar := t.byName[strings.ToLower(strings.TrimSpace(name))]
	if exact := slices.DeleteFunc(slices.Clone(similar), func(i int) bool { return t.Names[i] != name }); len(exact) > 0 {
		return exact
	}
	return similar
}

// ParseNumbers returns a column of finite numbers, or of true and false as 1 and 0.
// The caller must not change it.
func (t *Table) ParseNumbers(column int) ([]float64, error) {
	numbers, err := t.columns[column].getNumbers()
	return numbers, t.addPath(err)
}

// ParseLabels returns a column that holds two different values. Numbers are compared by value, and
// words in any letter case.
func (t *Table) ParseLabels(column int) (Labels, error) {
	labels, err := t.columns[column].getLabels()
	return labels, t.addPath(err)
}

func (t *Table) addPath(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", t.path, err)
}

// ParseRowMajor copies the numbers of some columns, row after row.
func (t *Table) ParseRowMajor(columns []int) ([]float64, error) {
	sources := make([][]float64, len(columns))
	for j, column := range columns {
		var err error
		if sources[j], err = t.ParseNumbers(column); err != nil {
			return nil, err
		}
	}
	values := make([]float64, 0, t.RowCount*len(columns))
	for i := range t.RowCount {
		for _, source := range sources {
			values = append(values, source[i])
		}
	}
	return values, nil
}
