package dataset

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"strings"

	"github.com/xuri/excelize/v2"
)

// convertWorkbook returns the first visible sheet that has a number, as CSV.
func convertWorkbook(source io.Reader) (_ io.Reader, err error) {
	defer func() {
		if cause := recover(); cause != nil { // excelize panics on some corrupt files
			err = fmt.Errorf("%v", cause)
		}
	}()
	workbook, err := excelize.OpenReader(source, excelize.Options{UnzipSizeLimit: maxBytes})
	if err != nil {
		return nil, err
	}
	defer workbook.Close()
	for _, sheet := range workbook.GetSheetList() {
		if isVisible, _ := workbook.GetSheetVisible(sheet); isVisible {
			if text, hasNumber, err := convertSheet(workbook, sheet); hasNumber || err != nil {
				return text, err
			}
		}
	}
	return strings.NewReader("no numbers"), nil // for errNoData
}

// convertSheet returns a sheet as CSV, with one line for each of its rows.
func convertSheet(workbook *excelize.File, sheet string) (text *bytes.Buffer, hasNumber bool, err error) {
	rows, err := workbook.Rows(sheet)
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	text = new(bytes.Buffer)
	writer := csv.NewWriter(text)
	for rows.Next() && text.Len() <= maxBytes {
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return nil, false, err
		}
		for i, cell := range cells {
			if n, _ := parseNumber(cell); n.isAmbiguous && n.mark == point {
				cell += "0" // a stored 1.234 is a decimal, whatever the locale
			}
			cells[i], hasNumber = strings.Join(strings.Fields(cell), " "), hasNumber || isNumber(cell)
		}
		writer.Write(cells) // a Buffer never fails
	}
	writer.Flush()
	return text, hasNumber, rows.Error()
}
