package dataset

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
)

const (
	maxCells   = 250_000_000
	maxColumns = 1_000_000
	batchCells = 1 << 17
)

// ReadTable reads a table. It detects the separator, the decimal mark and the header row.
func ReadTable(path string) (*Table, error) {
	return readFile(path, func(text io.Reader, size int64) (*Table, error) { return parseTable(path, text, size) })
}

func parseTable(path string, text io.Reader, size int64) (*Table, error) {
	scanner, err := newRowScanner(text)
	if err != nil {
		return nil, err
	}
	b := tableBuilder{rowScanner: scanner}
	defer b.parsing.Wait()
	// Preallocating 5% more rows than the sample predicts avoids copying.
	b.allocateColumns(min(int64(1.05*float64(size)/b.meanRowBytes), size/int64(b.width)))
	if err := scanner.scanRows(b.addRow); err != nil {
		return nil, err
	}
	if b.rowCount == 0 {
		return nil, errNoData
	}
	b.parseBatch()
	b.parsing.Wait()
	return b.buildTable(path), b.summaryRows.checkPosition(b.rowCount)
}

// A tableBuilder turns rows into columns. While one batch is parsed, the next is read.
type tableBuilder struct {
	*rowScanner
	batch       []Row
	lines       []int32
	columns     []*column
	rowCount    int
	summaryRows summaryRowDetector
	parsing     sync.WaitGroup
}

func (b *tableBuilder) allocateColumns(rows int64) {
	for i := range b.width {
		c := &column{description: fmt.Sprint("column ", i+1), numbers: make([]float64, 0, min(rows, maxCells/int64(b.width)))}
		if name := b.header.getCell(i); name != "" {
			c.description += fmt.Sprintf(" (%.40q)", name)
		}
		b.columns = append(b.columns, c)
	}
}

func (b *tableBuilder) addRow(row Row) error {
	if b.rowCount++; b.rowCount > maxCells/b.width {
		return fmt.Errorf("the table is over the limit of %d million cells; use a part of it", maxCells/1_000_000)
	}
	b.summaryRows.observeRow(row, b.rowCount)
	b.lines = append(b.lines, int32(row.Line))
	if b.batch = append(b.batch, row); len(b.batch)*b.width >= batchCells {
		b.parseBatch()
	}
	return nil
}

// parseBatch starts to add a batch, giving each core its own columns.
func (b *tableBuilder) parseBatch() {
	batch := b.batch
	b.batch = make([]Row, 0, len(batch))
	b.parsing.Wait()
	columnsPerWorker := (b.width-1)/runtime.GOMAXPROCS(0) + 1
	for first := 0; first < b.width; first += columnsPerWorker {
		b.parsing.Go(func() {
			for _, row := range batch {
				for i, c := range b.columns[first:min(first+columnsPerWorker, b.width)] {
					c.appendCell(row.getCell(first+i), row.Line)
				}
			}
		})
	}
}

func (b *tableBuilder) buildTable(path string) *Table {
	t := &Table{RowCount: b.rowCount, path: path, lines: b.lines, layout: b.layout, byName: map[string][]int{}}
	fileMark := b.inferFileMark()
	for i, c := range b.columns {
		name := strings.Join(strings.Fields(strings.ToValidUTF8(b.header.getCell(i), "\ufffd")), " ")
		if name == "" && !c.hasContent || b.isIndex(i, name) {
			continue
		}
		if name == "" {
			name = fmt.Sprint("column", len(t.Names)+1)
		}
		c.resolveAmbiguousNumbers(fileMark)
		t.byName[strings.ToLower(name)] = append(t.byName[strings.ToLower(name)], len(t.Names))
		t.Names, t.columns = append(t.Names, name), append(t.columns, c)
	}
	return t
}

// inferFileMark returns the decimal mark of the file as a whole, or noMark if it is ambiguous.
func (b *tableBuilder) inferFileMark() decimalMark {
	numeric := slices.DeleteFunc(slices.Clone(b.columns), func(c *column) bool { return len(c.distinctTexts) > 0 })
	commas := slices.ContainsFunc(numeric, func(c *column) bool { return c.marks[comma].ambiguous.line > 0 })
	if commas || b.separator == ';' || b.separator == '\t' { // spreadsheets of either convention write these
		return inferDecimalMark(noMark, numeric...)
	}
	return inferDecimalMark(point, numeric...)
}

// isIndex reports whether a column holds the row names that pandas and R write.
func (b *tableBuilder) isIndex(i int, name string) bool {
	unnamed := i == 0 && name == "" && b.header.Cells != nil || i <= 1 && name == "Unnamed: 0"
	fractional := slices.ContainsFunc(b.columns[i].marks[point:], func(use markEvidence) bool {
		return use.certain.line > 0 || use.ambiguous.line > 0
	})
	return unnamed && !fractional
}
