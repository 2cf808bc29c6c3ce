package store

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/stepsweep/stepsweep/record"
)

// spillBytes is the size at which a run's trace moves from memory to a temporary file.
const spillBytes = 2 << 20

// A packedTrace holds a run's encoded steps. Each consists of the byte lengths of its shape and of
// its numbers, its own five floats, its shape, and its numbers.
type packedTrace struct {
	depth         record.Depth
	hasStepLength bool
	data          []byte
	hash          xxh3.Uint128 // of data and hasStepLength
	spillFile     *os.File     // chunks of whole steps that precede data
	chunkSizes    []int
}

const stepHeaderBytes = 4 + 4 + 5*8

func (t *packedTrace) closeSpillFile() {
	if t.spillFile != nil {
		t.spillFile.Close()
		os.Remove(t.spillFile.Name()) // Windows cannot remove an open file
		t.spillFile = nil
	}
}

// visitChunks passes the encoded steps to visit in order.
func (t *packedTrace) visitChunks(visit func([]byte) error) error {
	var chunk []byte
	var offset int64
	for _, size := range t.chunkSizes {
		chunk = slices.Grow(chunk[:0], size)[:size]
		if _, err := t.spillFile.ReadAt(chunk, offset); err != nil {
			return err
		}
		if err := visit(chunk); err != nil {
			return err
		}
		offset += int64(size)
	}
	return visit(t.data)
}

// A RunRecorder encodes runs, one at a time, as entries for a Writer.
type RunRecorder struct {
	directory string
	encoder   *resultEncoder
	trace     packedTrace
	alphas    geometricSequence
	startTime time.Time
	stepCount int
	numbers   []byte
	err       error
}

// NewRunRecorder returns a RunRecorder that spills long traces to the directory of the database,
// because the system's temporary directory is often in memory.
func (w *Writer) NewRunRecorder() *RunRecorder {
	return &RunRecorder{directory: w.GetDirectory(), encoder: newResultEncoder()}
}

// BeginRun starts a run and returns the sink for its steps, which is nil at record.DepthRuns.
func (r *RunRecorder) BeginRun(spec record.RunSpec) record.StepSink {
	r.trace.closeSpillFile() // of a run that was abandoned
	r.trace = packedTrace{depth: spec.Depth, data: r.trace.data[:0]}
	r.alphas = geometricSequence{spec.Setting.GetNumber(record.ParameterAlphaInit), spec.Setting.GetNumber(record.ParameterRho)}
	r.startTime, r.stepCount, r.err = time.Now(), 0, nil
	if spec.Depth == record.DepthRuns {
		return nil
	}
	return r
}

// RecordStep implements record.StepSink.
func (r *RunRecorder) RecordStep(step *record.Step) {
	r.stepCount++
	offset := len(r.trace.data)
	data := append(r.trace.data, make([]byte, 8)...)
	for _, v := range [...]float64{step.Alpha, step.Slope, step.F, step.GradNorm, step.Length} {
		data = appendFloat(data, v)
	}
	data, r.numbers = appendCounts(data, step), r.numbers[:0]
	if r.trace.depth == record.DepthTrials {
		alphas := r.alphas
		if r.stepCount <= 16 || alphas.first == 0 { // a shape that holds α saves space only if it recurs
			alphas.first = math.NaN()
		}
		data, r.numbers = appendTrials(data, r.numbers, step, alphas)
	}
	binary.LittleEndian.PutUint32(data[offset:], uint32(len(data)-offset-stepHeaderBytes))
	binary.LittleEndian.PutUint32(data[offset+4:], uint32(len(r.numbers)))
	r.trace.data = append(data, r.numbers...)
	if len(r.trace.data) >= spillBytes {
		if r.err == nil {
			r.err = r.spillTrace()
		}
		r.trace.data = r.trace.data[:0]
	}
}

func (r *RunRecorder) spillTrace() (err error) {
	t := &r.trace
	if t.spillFile == nil {
		if t.spillFile, err = os.CreateTemp(r.directory, ".stepsweep-trace-*"); err != nil {
			return err
		}
		os.Remove(t.spillFile.Name()) // so that SIGKILL leaves no file
	}
	t.chunkSizes = append(t.chunkSizes, len(t.data))
	_, err = t.spillFile.Write(t.data)
	return err
}

// EndRun returns the entry of the current run, as the given cell of its sweep. If the sink received
// steps, their count overrides result.Steps.
func (r *RunRecorder) EndRun(cell int64, spec record.RunSpec, result *record.Result) (*Entry, error) {
	if r.err != nil {
		r.trace.closeSpillFile()
		return nil, fmt.Errorf("cannot write the trace of a long run: %w; free some space and repeat the command, "+
			"or set record = \"steps\" or \"runs\"", r.err)
	}
	entry := &Entry{Cell: cell, Duration: time.Since(r.startTime), encodedRun: encodedRunPool.Get().(*encodedRun)}
	data := entry.trace.data[:0]
	*entry.encodedRun = encodedRun{spec: spec, result: *result, xFinal: formatPointJSON(result.X), trace: r.trace, completeness: completeRun}
	r.trace.spillFile = nil // now owned by entry
	if entry.result.X = nil; r.stepCount > 0 {
		entry.result.Steps = r.stepCount
	}
	if result.ExactFStart == result.FStart {
		entry.result.ExactFStart = math.NaN() // stored as NULL
	}
	if result.Outcome == record.Error {
		entry.completeness = failedRun
	} else if result.StopReason == record.StopCapped {
		entry.completeness = cappedRun
	}
	entry.usedMask = r.encoder.computeUsedMask(entry.encodedRun)
	t := &entry.trace
	t.data, t.hasStepLength = append(data, t.data...), result.AlphaRelative
	t.hash = xxh3.Hash128Seed(t.data, uint64(boolToInt(t.hasStepLength)))
	const fixedBytes = 1800
	entry.byteCount = fixedBytes + len(entry.xFinal) + 8*len(spec.Start.Point) + len(result.Message) + cap(t.data) + spillBytes*len(t.chunkSizes)
	return entry, nil
}

func appendFloat(data []byte, v float64) []byte {
	return binary.LittleEndian.AppendUint64(data, math.Float64bits(v))
}

func decodeFloat(data []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(data)) }
