package export

import (
	"context"
	"io"

	"github.com/stepsweep/stepsweep/report/table"
)

// FormatNames lists the formats of Write.
var FormatNames = append([]string{"xlsx", "parquet"}, table.FormatNames...)

// Write writes the export in one of FormatNames. The options apply only to CSV.
func (e *Export) Write(ctx context.Context, w io.Writer, format string, options CSVOptions) error {
	switch format {
	case "csv":
		return e.writeCSV(ctx, w, options)
	case "xlsx":
		return e.writeXLSX(ctx, w)
	case "parquet":
		return e.writeParquet(ctx, w)
	}
	notes, err := e.buildTable(ctx).Write(w, table.Format(format))
	e.Notes = append(e.Notes, notes...)
	return err
}
