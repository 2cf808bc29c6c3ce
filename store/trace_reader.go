package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/record"
)

const (
	chunkRowCount = 1024    // a chunk ends with the step that reaches this many rows
	maxCachedRows = 1 << 17 // trials and shapes
	maxRecentRows = 1 << 14
)

// A traceReader decodes traces as the steps and trials views do.
type traceReader struct {
	conn           driver.QueryerContext
	depth          record.Depth
	steps, numbers cursor
	shapes         map[int]*shape
	cachedRowCount int

	// Runs with equal traces share one in the database, and tend to be neighbours.
	recentTraces   map[traceKey]TraceChunk // only those of one chunk
	recentRowCount int

	// The run that is being read.
	traceKey
	runID, stepIndex int
}

// A traceKey determines the steps and trials of a run.
type traceKey struct {
	firstStep, firstBlock, stepCount int
	hasDiverged                      bool // a NaN gradient after a step implies this outcome
	hasStepLength                    bool
}

// A shape holds the counts of a step, and the offsets of its trials' numbers; -1 for none.
type shape struct {
	counts Step
	trials []shapeTrial
}

type shapeTrial struct {
	verdict               string
	alpha                 float64 // NaN unless the shape holds it
	alphaAt, fAt, slopeAt int
}

func newTraceReader(conn driver.QueryerContext, depth record.Depth) *traceReader {
	return &traceReader{
		conn: conn, depth: depth, shapes: map[int]*shape{}, recentTraces: map[traceKey]TraceChunk{},
		steps:   newCursor(conn, "SELECT step_id, shape_id, value_offset, alpha, slope, f, grad_norm, step_length FROM step_rows WHERE step_id >= ? ORDER BY 1", 8),
		numbers: newCursor(conn, "SELECT * FROM numbers WHERE block >= ? ORDER BY 1", 1+blockWidth),
	}
}

var errStopped = errors.New("the caller stopped the iteration")

// yieldRuns yields the chunks of each row of the query of ReadTraces.
func (t *traceReader) yieldRuns(ctx context.Context, query string, yield func(TraceChunk, error) bool) error {
	defer t.steps.close()
	defer t.numbers.close()
	var runErr error
	err := visitDriverRows(ctx, t.conn, query, nil, func(row []any) bool {
		t.stepCount, t.firstStep, t.firstBlock = toInt(row[0]), toInt(row[1]), toInt(row[2])
		t.hasDiverged, t.hasStepLength, t.runID = toInt(row[3]) == 1, toInt(row[4]) == 1, toInt(row[5])
		runErr = t.yieldRun(ctx, slices.Clone(row[6:]), yield)
		return runErr == nil
	})
	return cmp.Or(runErr, err)
}

// yieldRun yields the chunks of the current run.
func (t *traceReader) yieldRun(ctx context.Context, values []any, yield func(TraceChunk, error) bool) error {
	if t.depth == record.DepthRuns && !yield(TraceChunk{Run: values}, nil) {
		return errStopped
	}
	for t.stepIndex = 0; t.depth > record.DepthRuns && t.stepIndex < t.stepCount; {
		chunk, err := t.loadChunk()
		chunk.Run = values
		if err := cmp.Or(ctx.Err(), err); errors.Is(err, errMissingRows) {
			return fmt.Errorf("the trace of run %d is corrupt: %w; recompute it with `sweep -rerun`", t.runID, err)
		} else if err != nil {
			return err
		}
		if len(chunk.Steps)+len(chunk.Trials) > 0 && !yield(chunk, nil) { // a search can end with no trial
			return errStopped
		}
	}
	return nil
}

// loadChunk returns the run's next chunk, from recentTraces if possible.
func (t *traceReader) loadChunk() (TraceChunk, error) {
	chunk, isRecent := t.recentTraces[t.traceKey]
	if isRecent {
		t.stepIndex = t.stepCount
		return chunk, nil
	}
	isFirst := t.stepIndex == 0
	err := t.readChunk(&chunk)
	if err == nil && isFirst && t.stepIndex == t.stepCount {
		if t.recentRowCount > maxRecentRows {
			clear(t.recentTraces)
			t.recentRowCount = 0
		}
		t.recentTraces[t.traceKey] = chunk
		t.recentRowCount += 1 + len(chunk.Steps) + len(chunk.Trials)
	}
	return chunk, err
}

// readChunk fills a chunk with the run's next steps or trials.
func (t *traceReader) readChunk(chunk *TraceChunk) error {
	for t.stepIndex < t.stepCount && len(chunk.Steps)+len(chunk.Trials) < chunkRowCount {
		row := t.steps.seekRow(t.firstStep + t.stepIndex)
		if t.steps.err != nil {
			return t.steps.err
		}
		shape, err := t.loadShape(toInt(row[1]))
		if err != nil {
			return err
		}
		t.stepIndex++
		step := shape.counts
		step.Step, step.Alpha, step.Slope = t.stepIndex, ToFloat64(row[3]), ToFloat64(row[4])
		step.F, step.GradNorm = ToFloat64(row[5]), ToFloat64(row[6])
		if t.hasStepLength {
			step.Length, step.HasLength = ToFloat64(row[7]), row[7] != nil
		}
		step.NoGradient = math.IsNaN(step.GradNorm) && !t.hasDiverged
		if t.depth == record.DepthSteps {
			chunk.Steps = append(chunk.Steps, step)
		} else {
			chunk.Trials = t.appendTrials(chunk.Trials, &step, shape, blockWidth*t.firstBlock+toInt(row[2]))
		}
	}
	return t.numbers.err
}

func (t *traceReader) appendTrials(trials []Trial, step *Step, s *shape, valueOffset int) []Trial {
	getNumber := func(offset int, fallback float64) float64 {
		if offset < 0 {
			return fallback
		}
		offset += valueOffset
		return ToFloat64(t.numbers.seekRow(offset / blockWidth)[1+offset%blockWidth])
	}
	trials = slices.Grow(trials, len(s.trials))
	for i, trial := range s.trials {
		if math.IsNaN(trial.alpha) {
			trial.alpha = step.Alpha
		}
		trials = append(trials, Trial{
			Step: step.Step, Trial: i + 1, Verdict: trial.verdict, HasSlope: trial.slopeAt >= 0,
			Alpha: getNumber(trial.alphaAt, trial.alpha), F: getNumber(trial.fAt, step.F), Slope: getNumber(trial.slopeAt, math.NaN()),
		})
	}
	return trials
}

func (t *traceReader) loadShape(id int) (*shape, error) {
	if s, ok := t.shapes[id]; ok {
		return s, nil
	}
	if t.cachedRowCount > maxCachedRows {
		t.shapes, t.cachedRowCount = map[int]*shape{}, 0
	}
	s := new(shape)
	query := `SELECT verdict, alpha, coalesce(alpha_at, -1), coalesce(f_at, -1), coalesce(slope_at, -1) FROM shape_trials WHERE shape_id = ? ORDER BY trial`
	if t.depth == record.DepthSteps {
		query = "SELECT trials, rejected, f_evals, g_evals, hit_max_iter, fallback FROM shapes WHERE shape_id = ?"
	}
	isFound := t.depth == record.DepthTrials // a search can end with no trial
	err := visitDriverRows(context.Background(), t.conn, query, bindID(id), func(row []any) bool {
		if isFound = true; t.depth == record.DepthSteps {
			s.counts = Step{Trials: toInt(row[0]), Rejected: toInt(row[1]), FEvals: toInt(row[2]), GEvals: toInt(row[3]), HitMaxIter: toInt(row[4]) == 1, Fallback: toInt(row[5]) == 1}
		} else {
			s.trials = append(s.trials, shapeTrial{ToString(row[0]), ToFloat64(row[1]), toInt(row[2]), toInt(row[3]), toInt(row[4])})
		}
		return true
	})
	if err == nil && !isFound {
		err = errMissingRows
	}
	t.shapes[id] = s
	t.cachedRowCount += 1 + len(s.trials)
	return s, err
}

func bindID(id int) []driver.NamedValue { return []driver.NamedValue{{Ordinal: 1, Value: int64(id)}} }

// A cursor reads a table by id. Consecutive traces are usually adjacent, so it seldom has to seek.
type cursor struct {
	conn  driver.QueryerContext
	query string // of the rows from an id on, with the id first
	rows  driver.Rows
	id    int
	cells []driver.Value
	err   error // the first error, after which cells is invalid
}

func newCursor(conn driver.QueryerContext, query string, columnCount int) cursor {
	return cursor{conn: conn, query: query, cells: make([]driver.Value, columnCount)}
}

func (c *cursor) seekRow(id int) []driver.Value {
	const maxSkippedRows = 8
	if c.err == nil && (c.rows == nil || id < c.id || id > c.id+maxSkippedRows) {
		c.close()
		c.rows, c.err = c.conn.QueryContext(context.Background(), c.query, bindID(id))
		c.id = id - 1
	}
	for c.err == nil && c.id != id {
		c.err = c.rows.Next(c.cells)
		if c.id = toInt(c.cells[0]); c.err == io.EOF || c.id > id {
			c.err = errMissingRows
		}
	}
	return c.cells
}

func (c *cursor) close() {
	if c.rows != nil {
		c.rows.Close()
	}
}
