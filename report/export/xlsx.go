package export

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/xuri/excelize/v2"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/report/table"
)

// maxSheetRows is the row limit of a sheet, including its header.
const maxSheetRows = excelize.TotalRows

// healthFills are tints of the colour-blind-safe Okabe–Ito blue, green and orange.
var healthFills = map[string]string{"low": "CCE5F6", "healthy": "B8E6D6", "high": "F9D9A6"}

// A workbook streams rows into as many sheets as they need.
type workbook struct {
	file         *excelize.File
	name         string // of the first sheet
	columns      []string
	rowsPerSheet int
	headerStyle  int
	healthStyles map[any]int

	sheet            *excelize.StreamWriter
	sheetCount       int
	rowCount         int               // of the current sheet
	ranges           map[string]string // the cell range of each finished sheet, by its path in the archive
	cells            []any
	hasTruncatedText bool // some text was too long for a cell
}

// writeXLSX writes the export as a workbook. It buffers the sheets in temporary files.
func (e *Export) writeXLSX(ctx context.Context, w io.Writer) error {
	b := &workbook{name: record.DepthNames[e.request.Depth], rowsPerSheet: maxSheetRows}
	err := b.writeTable(w, e.buildTable(ctx))
	if b.sheetCount > 1 {
		e.addNote("a sheet holds only %s rows, so these fill %d sheets", humanize.Comma(maxSheetRows), b.sheetCount)
	}
	if b.hasTruncatedText {
		e.addNote("some text was truncated to the %s characters that a cell holds; CSV has all of it", humanize.Comma(excelize.TotalCellChars))
	}
	return cmp.Or(err, ctx.Err())
}

func (b *workbook) writeTable(w io.Writer, t *table.Table) error {
	b.file, b.columns, b.ranges = excelize.NewFile(), t.ListColumnNames(), map[string]string{}
	defer b.file.Close()
	if err := cmp.Or(b.addStyles(), b.file.SetSheetName("Sheet1", b.name), b.beginSheet()); err != nil {
		return err
	}
	for row, err := range t.StreamRows() {
		if err == nil {
			err = b.addRow(row)
		}
		if err != nil {
			return err
		}
	}
	if err := b.endSheet(); err != nil {
		return err
	}
	// excelize assembles the archive in memory, unless its ZipWriter sends the bytes elsewhere.
	archive := &workbookArchive{zip.NewWriter(w), b.ranges}
	_, err := b.file.SetZipWriter(func(io.Writer) excelize.ZipWriter { return archive }).WriteToBuffer()
	return err
}

// A workbookArchive sets the dimension of each sheet, which a StreamWriter writes before the first row.
type workbookArchive struct {
	*zip.Writer
	ranges map[string]string // by the path of the sheet
}

func (a *workbookArchive) Create(path string) (io.Writer, error) {
	entry, err := a.Writer.Create(path)
	if cellRange, isSheet := a.ranges[path]; isSheet {
		return &dimensionWriter{entry, cellRange}, err
	}
	return entry, err
}

// A dimensionWriter replaces the dimension element, which is within the first block of a sheet.
type dimensionWriter struct {
	io.Writer
	cellRange string // empty after the first block
}

func (w *dimensionWriter) Write(block []byte) (int, error) {
	patched := block
	if w.cellRange != "" {
		patched = bytes.Replace(block, []byte(`<dimension ref="A1"`), []byte(`<dimension ref="`+w.cellRange+`"`), 1)
	}
	w.cellRange = ""
	_, err := w.Writer.Write(patched)
	return len(block), err
}

func (b *workbook) addStyles() (err error) {
	b.healthStyles = map[any]int{}
	for _, health := range slices.Sorted(maps.Keys(healthFills)) {
		fill := excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{healthFills[health]}}
		if b.healthStyles[health], err = b.file.NewStyle(&excelize.Style{Fill: fill}); err != nil {
			return err
		}
	}
	b.headerStyle, err = b.file.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	return err
}

func (b *workbook) beginSheet() (err error) {
	name := b.name
	if b.sheetCount++; b.sheetCount > 1 {
		name = fmt.Sprintf("%s %d", name, b.sheetCount)
		if _, err := b.file.NewSheet(name); err != nil {
			return err
		}
	}
	if b.sheet, err = b.file.NewStreamWriter(name); err != nil {
		return err
	}
	err = b.sheet.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"})
	header := make([]any, len(b.columns))
	for i, column := range b.columns {
		const minWidth, filterButtonWidth = 13, 4
		err = cmp.Or(err, b.sheet.SetColWidth(i+1, i+1, float64(max(minWidth, len(column)+filterButtonWidth))))
		header[i] = excelize.Cell{StyleID: b.headerStyle, Value: column}
	}
	b.rowCount = 1
	return cmp.Or(err, b.sheet.SetRow("A1", header))
}

// endSheet makes the rows a table, which gives the header its filters.
func (b *workbook) endSheet() error {
	corner, err := excelize.CoordinatesToCellName(len(b.columns), b.rowCount)
	b.ranges[fmt.Sprintf("xl/worksheets/sheet%d.xml", b.sheet.SheetID)] = "A1:" + corner
	return cmp.Or(err, b.sheet.AddTable(&excelize.Table{Range: "A1:" + corner}), b.sheet.Flush())
}

func (b *workbook) addRow(row []any) error {
	if b.rowCount == b.rowsPerSheet {
		if err := cmp.Or(b.endSheet(), b.beginSheet()); err != nil {
			return err
		}
	}
	b.cells = append(b.cells[:0], row...)
	for i, cell := range row {
		switch c := cell.(type) {
		case float64:
			if !numeric.IsFinite(c) {
				b.cells[i] = table.FormatExact(c)
			}
		case string:
			b.hasTruncatedText = b.hasTruncatedText || len(c) > excelize.TotalCellChars && utf8.RuneCountInString(c) > excelize.TotalCellChars
			if b.columns[i] == "health" {
				b.cells[i] = excelize.Cell{StyleID: b.healthStyles[c], Value: c}
			}
		}
	}
	b.rowCount++
	return b.sheet.SetRow(fmt.Sprint("A", b.rowCount), b.cells)
}
