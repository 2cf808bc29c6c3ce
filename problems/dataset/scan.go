package dataset

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// ScanRows calls visit with the column names and each data row of a text table. A row may have fewer
// cells than there are names. Errors in the table are prefixed with name; those of visit are not.
func ScanRows(name string, source io.Reader, visit func(names []string, row Row) error) error {
	var visitErr error
	scanner, err := newRowScanner(decodeText(source))
	if err == nil {
		err = scanner.scanRows(func(row Row) error {
			visitErr = visit(scanner.header.Cells, row)
			return visitErr
		})
	}
	if err != nil && visitErr == nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return err
}

// A rowScanner reads the data rows of a table, whose layout it detects in a sample of the first lines.
type rowScanner struct {
	layout
	separator    rune
	text         io.Reader
	meanRowBytes float64 // in the sample
}

func newRowScanner(text io.Reader) (*rowScanner, error) {
	rest := normalizeLines(text)
	head, err := readSample(rest)
	if err != nil {
		return nil, err
	}
	separator, rows := detectSeparator(head)
	layout, err := findLayout(rows)
	if err != nil {
		return nil, err
	}
	if layout.lacksRowNames(head, separator, rows) {
		layout.header.Cells = slices.Concat([]string{""}, layout.header.Cells)
		layout.width++
	}
	if i := slices.IndexFunc(layout.header.Cells, unitPattern.MatchString); i > 0 && separator == ' ' {
		return nil, fmt.Errorf(`line %d: %q would be a column of its own, because spaces separate the columns; quote the name, as in "%s %s", or save the table as CSV`,
			layout.header.Line, layout.header.Cells[i], layout.header.Cells[i-1], layout.header.Cells[i])
	}
	if layout.width > maxColumns {
		return nil, fmt.Errorf("the table has %d columns, over the limit of %d", layout.width, maxColumns)
	}
	return &rowScanner{layout, separator, io.MultiReader(strings.NewReader(head), rest), float64(len(head)) / float64(len(rows))}, nil
}

func (s *rowScanner) scanRows(visit func(Row) error) error {
	for row, err := range iterateRows(s.text, s.separator) {
		switch {
		case err != nil:
			return err
		case row.Line < s.firstLine:
		case s.hasUnclosedQuote(row):
			return fmt.Errorf("line %d opens a quote that runs into the rows below; close or remove it", row.Line)
		case s.isCommentRow(row):
		case len(row.Cells) > s.width:
			return fmt.Errorf("line %d has %d cells, but the table has %d columns; name every column in the header, and quote any cell that holds %q",
				row.Line, len(row.Cells), s.width, string(s.separator))
		case len(row.Cells) < s.width && s.separator == ' ': // the position of an empty cell is unknown
			return fmt.Errorf("line %d has %d cells, but %s; in a table separated by spaces, fill every cell and quote any name with a space, or save it as CSV",
				row.Line, len(row.Cells), s.describeWidth())
		default:
			if err := visit(row); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *rowScanner) describeWidth() string {
	if s.header.Cells == nil {
		return fmt.Sprintf("the table has %d columns", s.width)
	}
	return fmt.Sprintf("the header on line %d has %d names (%s)", s.header.Line, s.width, formatNames(s.header.Cells))
}

// isCommentRow distinguishes "#comment" from a row whose first cell is text such as #12 or #ff0000.
func (s *rowScanner) isCommentRow(row Row) bool {
	first := row.Cells[0]
	if !strings.HasPrefix(first, "#") || isMissing(first) || strings.HasPrefix(first, "# ") {
		return row.isComment()
	}
	return s.isFirstColumnNumeric || row.isComment() && len(row.Cells) != s.width || len(row.Cells) > s.width
}

// hasUnclosedQuote reports whether a cell holds rows of the table, as it does after a stray quote.
func (s *rowScanner) hasUnclosedQuote(row Row) bool {
	for _, text := range row.Cells {
		if len(text) < s.width {
			continue // too short for a row
		}
		_, below, _ := strings.Cut(text, "\n")
		for line := range strings.Lines(below) {
			cells := strings.Split(line, string(s.separator))
			if len(cells) >= s.width && slices.ContainsFunc(trimCells(cells, s.separator), isNumber) {
				return true
			}
		}
	}
	return false
}
