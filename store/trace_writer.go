package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
)

// blockWidth is the number of floats in a row of the numbers table.
const blockWidth = 16

// A traceLocation is the range of rows that holds a trace. The zero value is no trace.
type traceLocation struct{ firstStep, firstBlock, blockCount int64 }

// A traceWriter converts packed traces to rows, within one transaction.
type traceWriter struct {
	conn                                                 *sql.Conn
	cache                                                *idCache
	steps, stepsWithLength, numbers, shapes, shapeTrials *bulkStatement
	// The ids of the next rows. SQLite assigns those of steps and blocks itself, which is faster.
	nextStep, nextBlock, nextShape int64
	maxStepCount                   int64 // of the written traces
}

func (w *Writer) newTraceWriter(ctx context.Context) (*traceWriter, error) {
	numberColumns := make([]string, blockWidth)
	for i := range numberColumns {
		numberColumns[i] = fmt.Sprint("n", i)
	}
	stepColumns := []string{"shape_id", "value_offset", "alpha", "slope", "f", "grad_norm"}
	t := &traceWriter{
		conn: w.conn, cache: &w.cache,
		steps:           newBulkInsert(w.conn, "step_rows", stepColumns...),
		stepsWithLength: newBulkInsert(w.conn, "step_rows", append(stepColumns, "step_length")...),
		numbers:         newBulkInsert(w.conn, "numbers", numberColumns...),
		shapes:          newBulkInsert(w.conn, "shapes", append([]string{"shape_id", "key"}, shapeCountColumns...)...),
		shapeTrials:     newBulkInsert(w.conn, "shape_trials", "shape_id", "trial", "verdict", "alpha", "alpha_at", "f_at", "slope_at"),
	}
	return t, w.conn.QueryRowContext(ctx, "SELECT "+buildNextIDSQL("step_rows")+", "+buildNextIDSQL("numbers")+", "+buildNextIDSQL("shapes")).
		Scan(&t.nextStep, &t.nextBlock, &t.nextShape)
}

// writeTrace stores a trace unless an equal one is cached. Runs that differ only in a parameter
// without effect are common.
func (t *traceWriter) writeTrace(ctx context.Context, trace *packedTrace) (traceLocation, error) {
	if len(trace.data) == 0 && trace.spillFile == nil {
		return traceLocation{}, nil
	}
	if location, ok := t.cache.traces[trace.hash]; ok && trace.spillFile == nil {
		return location, nil
	}
	steps, otherSteps := t.steps, t.stepsWithLength
	if trace.hasStepLength {
		steps, otherSteps = otherSteps, steps
	}
	location := traceLocation{firstStep: t.nextStep, firstBlock: t.nextBlock}
	var valueCount int64
	err := cmp.Or(otherSteps.flush(), // the rows must be inserted in order
		trace.visitChunks(func(data []byte) error { return t.writeSteps(ctx, steps, data, &valueCount) }))
	for ; valueCount%blockWidth != 0; valueCount++ {
		t.numbers.addValues(nil)
	}
	location.blockCount = valueCount / blockWidth
	t.nextBlock += location.blockCount
	t.maxStepCount = max(t.maxStepCount, t.nextStep-location.firstStep)
	if trace.spillFile == nil {
		t.cache.traces.setValue(trace.hash, location)
	}
	return location, err
}

func (t *traceWriter) writeSteps(ctx context.Context, steps *bulkStatement, data []byte, valueCount *int64) error {
	for len(data) > 0 {
		shapeEnd := stepHeaderBytes + int(binary.LittleEndian.Uint32(data))
		end := shapeEnd + int(binary.LittleEndian.Uint32(data[4:]))
		shapeID, err := t.internShape(ctx, data[stepHeaderBytes:shapeEnd])
		if err != nil {
			return err
		}
		steps.addInts(shapeID, *valueCount)
		steps.addFloats(decodeFloat(data[8:]), decodeFloat(data[16:]), decodeFloat(data[24:]), decodeFloat(data[32:]))
		if steps == t.stepsWithLength {
			steps.addFloats(decodeFloat(data[40:]))
		}
		t.nextStep++
		for offset := shapeEnd; offset < end; offset += 8 {
			t.numbers.addFloats(decodeFloat(data[offset:]))
		}
		*valueCount += int64(end-shapeEnd) / 8
		data = data[end:]
	}
	return t.numbers.err
}

func (t *traceWriter) flush() error {
	return cmp.Or(t.steps.flush(), t.stepsWithLength.flush(), t.numbers.flush(), t.shapeTrials.flush())
}

// extendOrdinals makes the ordinals table count at least to stepCount.
func (w *Writer) extendOrdinals(stepCount int64) error {
	next, err := w.queryInt("SELECT " + buildNextIDSQL("ordinals"))
	if err != nil || next > stepCount {
		return err
	}
	return w.exec(`WITH RECURSIVE n(i) AS (SELECT ? UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT OR FAIL INTO main.ordinals SELECT i FROM n`, next, stepCount)
}
