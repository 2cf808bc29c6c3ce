package table

import (
	"bufio"
	"io"
	"strings"
)

// A CSVDialect encodes CSV cells and rows. The zero value follows RFC 4180, apart from its LF line ends.
type CSVDialect struct {
	DecimalComma bool // 1,5;0,125
	CRLF         bool
}

// GetSeparator returns the byte between two cells.
func (d CSVDialect) GetSeparator() byte {
	if d.DecimalComma {
		return ';'
	}
	return ','
}

// AppendNumber appends a number that was formatted with a decimal point.
func (d CSVDialect) AppendNumber(dst []byte, number string) []byte {
	if d.DecimalComma {
		number = strings.Replace(number, ".", ",", 1)
	}
	return append(dst, number...)
}

// AppendCell appends a cell. Text that a spreadsheet would evaluate as a formula gets a leading
// apostrophe, and text that contains any common separator is quoted.
func (d CSVDialect) AppendCell(dst []byte, cell any) []byte {
	text := FormatExact(cell)
	if IsNumber(cell) {
		return d.AppendNumber(dst, text)
	}
	if strings.IndexAny(strings.TrimLeft(text, " \t\r\n"), "=+-@") == 0 {
		text = "'" + text
	}
	if strings.ContainsAny(text, ",;\t\"\r\n") {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return append(dst, text...)
}

// EndRow terminates the row that starts at dst[rowOffset].
func (d CSVDialect) EndRow(dst []byte, rowOffset int) []byte {
	if len(dst) == rowOffset {
		dst = append(dst, `""`...) // parsers skip an empty line
	}
	if d.CRLF {
		dst = append(dst, '\r')
	}
	return append(dst, '\n')
}

// AppendRow appends a whole row.
func (d CSVDialect) AppendRow[Cell any](dst []byte, row []Cell) []byte {
	rowOffset := len(dst)
	for i, cell := range row {
		if i > 0 {
			dst = append(dst, d.GetSeparator())
		}
		dst = d.AppendCell(dst, cell)
	}
	return d.EndRow(dst, rowOffset)
}

func (t *Table) writeCSV(w io.Writer) error {
	var dialect CSVDialect
	out := bufio.NewWriter(w)
	out.Write(dialect.AppendRow(nil, t.ListColumnNames()))
	for row, err := range t.StreamRows() {
		if err == nil {
			_, err = out.Write(dialect.AppendRow(out.AvailableBuffer(), row))
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}
