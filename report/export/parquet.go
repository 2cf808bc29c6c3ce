package export

import (
	"cmp"
	"context"
	"io"
	"reflect"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/stepsweep/stepsweep/report/export/parquet"
	"github.com/stepsweep/stepsweep/store"
)

const (
	// partitionRowCount is the mean row count of the ranges of run ids that are read concurrently.
	partitionRowCount = 1 << 17
	maxPartitionCount = 256 // SQLite evaluates the subqueries of a filter once for each partition
	maxRowGroupSize   = 16 << 20
)

// writeParquet writes the export as a Parquet file, in bounded memory.
func (e *Export) writeParquet(ctx context.Context, w io.Writer) error {
	file, err := parquet.NewWriter(w, e.newParquetColumns())
	if err != nil {
		return err
	}
	buffers := sync.Pool{New: func() any { return new(e.newParquetColumns()) }}
	workers, workerCtx := errgroup.WithContext(ctx)
	// The capacity of partitions limits the number of concurrent readers.
	partitions := make(chan chan *parquet.RowGroup, min(runtime.GOMAXPROCS(0), 8))
	workers.Go(func() error {
		defer close(partitions)
		length := 1 + (e.stats.MaxRunID-e.stats.MinRunID)/min(1+e.stats.RowCount/partitionRowCount, maxPartitionCount)
		for first := e.stats.MinRunID; first <= e.stats.MaxRunID; first += length {
			groups := make(chan *parquet.RowGroup, 1)
			if err := sendUnlessDone(workerCtx, partitions, groups); err != nil {
				return err
			}
			workers.Go(func() error {
				defer close(groups)
				columns := buffers.Get().(*[]parquet.Column)
				err := e.encodePartition(workerCtx, e.request.Selection.AndRunIDsBetween(first, first+length-1), *columns, groups)
				if err == nil {
					buffers.Put(columns)
				}
				return err
			})
		}
		return nil
	})
	workers.Go(func() error {
		for groups := range partitions {
			for group := range groups {
				if err := file.WriteRowGroup(group); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err := cmp.Or(workers.Wait(), ctx.Err()); err != nil {
		return err
	}
	e.RowCount = file.GetRowCount()
	return file.Close()
}

func sendUnlessDone[T any](ctx context.Context, channel chan<- T, value T) error {
	select {
	case channel <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *Export) newParquetColumns() []parquet.Column {
	columns := make([]parquet.Column, len(e.columns))
	for i, c := range e.columns {
		columns[i] = parquet.Column{Name: c.name, Type: parquet.Double}
		switch c.kind {
		case reflect.Int64:
			columns[i].Type = parquet.Int64
		case reflect.String:
			columns[i].Type = parquet.String
		}
	}
	return columns
}

func (e *Export) encodePartition(ctx context.Context, partition store.Selection, columns []parquet.Column, groups chan<- *parquet.RowGroup) error {
	flushColumns := func() error {
		group, err := parquet.EncodeRowGroup(columns)
		if err != nil {
			return err
		}
		return sendUnlessDone(ctx, groups, group)
	}
	for chunk, err := range e.readChunks(ctx, partition) {
		if err != nil {
			return err
		}
		var stepRecords reflect.Value
		if chunk.Steps != nil {
			stepRecords = buildRecords(chunk)
		}
		size := 0
		for i, c := range e.columns {
			switch {
			case c.isRunColumn:
				err = cmp.Or(err, columns[i].AppendRepeated(chunk.Run[c.index], countRows(chunk)))
			case chunk.Steps != nil:
				appendStepField(&columns[i], stepRecords, c.index)
			default:
				err = cmp.Or(err, appendTrialField(&columns[i], chunk.Trials))
			}
			size += columns[i].GetBufferedSize()
		}
		if err == nil && size >= maxRowGroupSize {
			err = flushColumns()
		}
		if err != nil {
			return err
		}
	}
	return flushColumns()
}

// appendStepField appends one field of each stepRecord to a column.
func appendStepField(column *parquet.Column, records reflect.Value, fieldIndex int) {
	for i := range records.Len() {
		switch field := reflect.Indirect(records.Index(i).Field(fieldIndex)); field.Kind() {
		case reflect.Int64:
			column.AppendInt64(field.Int())
		case reflect.Float64:
			column.AppendDouble(field.Float(), true)
		default:
			column.AppendDouble(0, false)
		}
	}
}

// appendTrialField appends the field of each trial that the column is named after. Trials are the
// bulk of the data, so this avoids reflection.
func appendTrialField(column *parquet.Column, trials []store.Trial) (err error) {
	switch column.Name {
	case "step":
		for i := range trials {
			column.AppendInt64(int64(trials[i].Step))
		}
	case "trial":
		for i := range trials {
			column.AppendInt64(int64(trials[i].Trial))
		}
	case "alpha":
		for i := range trials {
			column.AppendDouble(trials[i].Alpha, true)
		}
	case "f":
		for i := range trials {
			column.AppendDouble(trials[i].F, true)
		}
	case "slope":
		for i := range trials {
			column.AppendDouble(trials[i].Slope, trials[i].HasSlope)
		}
	case "verdict":
		for first, i := 0, 1; i <= len(trials); i++ {
			if i == len(trials) || trials[i].Verdict != trials[first].Verdict {
				err, first = cmp.Or(err, column.AppendRepeated(trials[first].Verdict, i-first)), i
			}
		}
	}
	return err
}
