package export

import (
	"github.com/gocarina/gocsv"

	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

// A csvEncoder converts chunks to CSV rows. It encodes a run's cells once, into a template, and
// fills the template's placeholders with the cells that gocsv marshals from each step or trial.
type csvEncoder struct {
	dialect      table.CSVDialect
	columns      []column
	template     []byte
	placeholders []placeholder
	output       []byte
}

// A placeholder is an offset in the template, and the index of the record field to insert there.
type placeholder struct{ offset, fieldIndex int }

func (e *csvEncoder) encodeChunks(chunks []store.TraceChunk) error {
	for _, chunk := range chunks {
		e.template, e.placeholders = e.template[:0], e.placeholders[:0]
		for i, c := range e.columns {
			if i > 0 {
				e.template = append(e.template, e.dialect.GetSeparator())
			}
			if c.isRunColumn {
				e.template = e.dialect.AppendCell(e.template, chunk.Run[c.index])
			} else {
				e.placeholders = append(e.placeholders, placeholder{len(e.template), c.index})
			}
		}
		if err := gocsv.MarshalCSVWithoutHeaders(buildRecords(chunk).Interface(), e); err != nil {
			return err
		}
	}
	return nil
}

// Write implements gocsv.CSVWriter. Each cell is a number or a verdict, which has no decimal point.
func (e *csvEncoder) Write(cells []string) error {
	rowOffset, copied := len(e.output), 0
	for _, p := range e.placeholders {
		e.output = e.dialect.AppendNumber(append(e.output, e.template[copied:p.offset]...), cells[p.fieldIndex])
		copied = p.offset
	}
	e.output = e.dialect.EndRow(append(e.output, e.template[copied:]...), rowOffset)
	return nil
}

func (*csvEncoder) Flush()       {}
func (*csvEncoder) Error() error { return nil }
