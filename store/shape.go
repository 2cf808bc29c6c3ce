package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/stepsweep/stepsweep/record"
)

// A shape is the part of a step that recurs in many steps. It is encoded as the step's counts, as
// varints, and one code for each trial: its verdict and these flags.
const (
	verdictMask    = 1<<3 - 1
	isAcceptedFlag = 1 << 3 // its α and f are the step's
	hasAlphaFlag   = 1 << 4 // its α follows the code
	hasSlopeFlag   = 1 << 5
)

var shapeCountColumns = []string{"trials", "rejected", "f_evals", "g_evals", "hit_max_iter", "fallback"}

func appendCounts(shape []byte, step *record.Step) []byte {
	rejectedCount := 0
	for i := range step.Trials {
		rejectedCount += boolToInt(step.Trials[i].Verdict.Rejected())
	}
	for _, n := range [...]int{len(step.Trials), rejectedCount, step.FEvals, step.GEvals, boolToInt(step.HitMaxIter), boolToInt(step.Fallback)} {
		shape = binary.AppendUvarint(shape, uint64(n))
	}
	return shape
}

// A geometricSequence is the sequence first, first·ratio, first·factor² …
type geometricSequence struct{ first, ratio float64 }

// appendTrials splits a step's trials between its shape and its numbers.
func appendTrials(shape, numbers []byte, step *record.Step, alphas geometricSequence) ([]byte, []byte) {
	expectedAlpha := alphas.first
	for i := range step.Trials {
		t := &step.Trials[i]
		code := byte(t.Verdict)
		if t.HasSlope {
			code |= hasSlopeFlag
		}
		switch {
		case math.Float64bits(t.Alpha) == math.Float64bits(step.Alpha) && math.Float64bits(t.Value) == math.Float64bits(step.F):
			shape = append(shape, code|isAcceptedFlag)
		case t.Alpha == expectedAlpha:
			shape = appendFloat(append(shape, code|hasAlphaFlag), t.Alpha)
			numbers = appendFloat(numbers, t.Value)
		default:
			shape = append(shape, code)
			numbers = appendFloat(appendFloat(numbers, t.Alpha), t.Value)
		}
		if t.HasSlope {
			numbers = appendFloat(numbers, t.Slope)
		}
		expectedAlpha *= alphas.ratio
	}
	return shape, numbers
}

// internShape returns the id of an encoded shape, and inserts it if it is new.
func (t *traceWriter) internShape(ctx context.Context, shape []byte) (int64, error) {
	key := xxh3.Hash128(shape)
	if id, ok := t.cache.shapes[key]; ok {
		return id, nil
	}
	var id int64
	keyBytes := key.Bytes()
	err := t.conn.QueryRowContext(ctx, "SELECT shape_id FROM shapes WHERE key = ?", keyBytes[:]).Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		id, err = t.insertShape(keyBytes[:], shape)
	}
	if err == nil {
		t.cache.shapes.setValue(key, id)
	}
	return id, err
}

func (t *traceWriter) insertShape(key, shape []byte) (int64, error) {
	id := t.nextShape
	t.nextShape++
	t.shapes.addValues(id, key)
	for range shapeCountColumns {
		n, size := binary.Uvarint(shape)
		t.shapes.addValues(int64(n))
		shape = shape[size:]
	}
	offset := int64(-1)
	allocateOffset := func() any { offset++; return offset }
	for trial := int64(1); len(shape) > 0; trial++ {
		code := shape[0]
		shape = shape[1:]
		var alpha, alphaAt, fAt, slopeAt any
		if code&hasAlphaFlag != 0 {
			alpha, fAt, shape = decodeFloat(shape), allocateOffset(), shape[8:]
		} else if code&isAcceptedFlag == 0 {
			alphaAt, fAt = allocateOffset(), allocateOffset()
		}
		if code&hasSlopeFlag != 0 {
			slopeAt = allocateOffset()
		}
		t.shapeTrials.addValues(id, trial, record.Verdict(code&verdictMask).String(), alpha, alphaAt, fAt, slopeAt)
	}
	return id, t.shapes.flush() // so that a later lookup finds it
}
