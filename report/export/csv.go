package export

import (
	"context"
	"io"
	"runtime"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

// CSVOptions selects a variant of CSV. The zero value is RFC 4180.
type CSVOptions struct {
	DecimalComma bool // 1,5;0,125
	BOM          bool // Excel decodes a file as UTF-8 only if it starts with a byte-order mark
}

// batchByteCount is the approximate size of the output that a worker encodes at a time.
const batchByteCount = 256 << 10

// An encodeWorker encodes one batch while the following batches are read.
type encodeWorker struct {
	csvEncoder
	batch   []store.TraceChunk
	pending sync.WaitGroup
	err     error
}

// flushOutput waits for the worker, writes its output and resets it.
func (w *encodeWorker) flushOutput(out io.Writer) error {
	w.pending.Wait()
	if w.err != nil || len(w.output) == 0 {
		return w.err
	}
	_, err := out.Write(w.output)
	w.output, w.batch = w.output[:0], w.batch[:0]
	return err
}

// writeCSV writes the export in constant memory.
func (e *Export) writeCSV(ctx context.Context, w io.Writer, options CSVOptions) error {
	dialect := table.CSVDialect{DecimalComma: options.DecimalComma, CRLF: true}
	var header []byte
	if options.BOM {
		header = []byte("\uFEFF")
	}
	if _, err := w.Write(dialect.AppendRow(header, listNames(e.columns))); err != nil {
		return err
	}
	workers := make([]encodeWorker, 2*min(runtime.GOMAXPROCS(0), 4)) // one reader cannot feed more
	for i := range workers {
		workers[i].csvEncoder = csvEncoder{dialect: dialect, columns: e.columns}
		defer workers[i].pending.Wait()
	}
	current, byteCount := 0, 0
	dispatchBatch := func() error {
		worker := &workers[current]
		worker.pending.Go(func() { worker.err = worker.encodeChunks(worker.batch) })
		current, byteCount = (current+1)%len(workers), 0
		return workers[current].flushOutput(w)
	}
	for chunk, err := range e.streamChunks(ctx) {
		if err != nil {
			return err
		}
		workers[current].batch = append(workers[current].batch, chunk)
		if byteCount += countRows(chunk) * e.estimateRowSize(chunk.Run); byteCount >= batchByteCount {
			if err := dispatchBatch(); err != nil {
				return err
			}
		}
	}
	for range workers {
		if err := dispatchBatch(); err != nil {
			return err
		}
	}
	if e.RowCount >= maxSheetRows {
		e.addNote("a spreadsheet opens only %s rows, and these are %s; -o FILE.xlsx continues in further sheets, and -where selects fewer",
			humanize.Comma(maxSheetRows), humanize.Comma(e.RowCount+1))
	}
	return nil
}

// estimateRowSize returns the approximate byte count of one row of a run.
func (e *Export) estimateRowSize(run []any) int {
	size := 6 * len(e.columns)
	for _, value := range run {
		text, _ := value.(string)
		size += len(text)
	}
	return size
}
