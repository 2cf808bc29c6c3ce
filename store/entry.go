package store

import (
	"sync"
	"time"

	"github.com/stepsweep/stepsweep/record"
)

// NextCell, as the cell of a tune or a tracked sweep, lets the Writer assign the next free index.
const NextCell int64 = -1

// An Entry is a completed run that is encoded for Writer.WriteRuns.
type Entry struct {
	Cell        int64
	ParentRunID int64         // the run of the parent sweep from which it derives; 0 for none
	Duration    time.Duration // by default, from BeginRun to EndRun
	RunID       int64         // set by WriteRuns

	*encodedRun          // nil after Discard
	usedMask      uint64 // see resultEncoder
	byteCount     int
	rejectedError *string
}

// An encodedRun is the bulk of an Entry. It is pooled, because collecting it would take a quarter
// of the time of a sweep of short runs.
type encodedRun struct {
	spec         record.RunSpec
	result       record.Result // without X
	xFinal       string        // as JSON
	trace        packedTrace
	completeness int64
}

var encodedRunPool = sync.Pool{New: func() any { return new(encodedRun) }}

// GetRejectedError reports whether WriteRuns ignored the entry because it ended in an error and its
// sweep already had a result, and returns the error's message.
func (e *Entry) GetRejectedError() (message string, isRejected bool) {
	if e.rejectedError == nil {
		return "", false
	}
	return *e.rejectedError, true
}

// EstimateBytes returns the approximate size of the entry, including its temporary file.
func (e *Entry) EstimateBytes() int { return e.byteCount }

// Discard releases the entry's data, whether or not it was written. It cannot be written afterwards.
func (e *Entry) Discard() {
	if e.encodedRun != nil {
		const maxPooledBytes = 1024 // a larger buffer would raise the peak memory
		if e.trace.closeSpillFile(); cap(e.trace.data) > maxPooledBytes {
			e.trace.data = nil
		}
		e.spec, e.xFinal = record.RunSpec{}, ""
		encodedRunPool.Put(e.encodedRun)
		e.encodedRun = nil
	}
}
