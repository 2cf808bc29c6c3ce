package dataset

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Points is a table with one point in each row. It may have a header, and columns of text.
type Points struct {
	table          *Table
	numericColumns []int // the columns that are not text
}

// ReadPoints reads a table of points.
func ReadPoints(path string) (*Points, error) {
	t, err := ReadTable(path)
	if err != nil {
		return nil, err
	}
	if t.layout.hasNumberedHeader {
		return nil, fmt.Errorf("%s: line %d (0, 1, 2 ...) may be a point or a header; write 0.0 for a point, or delete the line",
			path, t.layout.header.Line)
	}
	p := &Points{table: t}
	for i, c := range t.columns {
		if !c.isText() {
			p.numericColumns = append(p.numericColumns, i)
		}
	}
	if len(p.numericColumns) == 0 {
		return nil, t.addPath(errNoData)
	}
	return p, nil
}

// CountPoints is the number of points.
func (p *Points) CountPoints() int { return p.table.RowCount }

// CountCoordinates is the number of columns that could be coordinates.
func (p *Points) CountCoordinates() int { return len(p.listCoordinateColumns()) }

// MatchColumns returns the column that holds each of dim variables, whose names may be unknown (nil).
// A header that names them all decides, and then other columns do not matter.
func (p *Points) MatchColumns(dim int, variables func() []string) ([]int, error) {
	t := p.table
	var named []int
	if variables != nil && t.layout.header.Cells != nil && dim <= len(t.Names) {
		if named = p.findColumns(variables()); !slices.Contains(named, -1) {
			return named, nil
		}
		for _, name := range variables() {
			if err := t.CheckNameEncoding(name); err != nil {
				return nil, err
			}
		}
	}
	columns := p.listCoordinateColumns()
	if len(columns) != dim {
		var names []string
		for _, i := range columns {
			names = append(names, t.Names[i])
		}
		return nil, fmt.Errorf("%s has points of dimension %d, not %d (columns %s); give one column of numbers for each variable",
			t.path, len(columns), dim, formatNames(names))
	}
	for j, column := range named {
		if column >= 0 && column != columns[j] {
			return nil, fmt.Errorf("%s: line %d has %q at the wrong position for variable %d, and no column %q; name every variable, or delete the header to read from left to right",
				t.path, t.layout.header.Line, t.Names[column], j+1, variables()[slices.Index(named, -1)])
		}
	}
	return columns, nil
}

// ListPoints returns the points formed by the given columns.
func (p *Points) ListPoints(columns []int) ([][]float64, error) {
	values, err := p.table.ParseRowMajor(columns)
	return slices.Collect(slices.Chunk(values, len(columns))), err
}

// findColumns returns the column of each name, or -1. No column serves two names, such as t and T.
func (p *Points) findColumns(names []string) []int {
	columns := make([]int, len(names))
	claimCounts := map[int]int{}
	for j, name := range names {
		columns[j] = -1
		if matches := p.table.listMatches(name); len(matches) == 1 {
			columns[j] = matches[0]
			claimCounts[matches[0]]++
		}
	}
	for j, column := range columns {
		if claimCounts[column] > 1 && p.table.Names[column] != names[j] {
			columns[j] = -1
		}
	}
	return columns
}

var (
	numberedNamePattern = regexp.MustCompile(`^(\D*)(\d+)(\D*)$`)
	rowNumberPattern    = regexp.MustCompile(`(?i)^(id|index|row|run|start|point|no\.?|nr\.?|#)$`)
)

// listCoordinateColumns lists the columns of numbers, except a row counter.
func (p *Points) listCoordinateColumns() []int {
	names, columns := p.table.Names, p.numericColumns
	if len(columns) > 1 && rowNumberPattern.MatchString(names[columns[0]]) && p.table.columns[columns[0]].isRowCounter() {
		columns = columns[1:]
	}
	return sortByNameSeries(columns, names)
}

// sortByNameSeries sorts columns whose names are a shuffled series, such as y, x or b2, b3, b1.
func sortByNameSeries(columns []int, names []string) []int {
	byRank := map[int]int{}
	family, first := parseSeriesName(names[columns[0]])
	for _, i := range columns {
		other, rank := parseSeriesName(names[i])
		if other != family {
			return columns
		}
		byRank[rank], first = i, min(first, rank)
	}
	sorted := make([]int, len(columns))
	for j := range sorted {
		var ok bool
		if sorted[j], ok = byRank[first+j]; !ok {
			return columns
		}
	}
	return sorted
}

// parseSeriesName returns a name's series and its rank in it: y among x, y and z, or x[2] among x[1], x[2] ...
func parseSeriesName(name string) (family string, rank int) {
	name = strings.ToLower(name)
	if i := slices.Index([]string{"x", "y", "z"}, name); i >= 0 {
		return "x", i
	}
	if parts := numberedNamePattern.FindStringSubmatch(name); parts != nil {
		rank, _ = strconv.Atoi(parts[2])
		return parts[1] + "0" + parts[3], rank
	}
	return name, 0
}
