package store

import (
	"context"
	"database/sql/driver"
	"fmt"
	"iter"
	"strings"

	"github.com/stepsweep/stepsweep/record"
)

// A Step is a row of the steps view, with NaN for a NULL float.
type Step struct {
	Step                 int     // from 1
	Alpha                float64 // NaN if the search failed
	Slope                float64 // g·d before the step
	F, GradNorm          float64 // after it
	Trials, Rejected     int
	FEvals, GEvals       int
	HitMaxIter, Fallback bool
	Length               float64 // ‖Δx‖₂; 0 unless α is relative
	HasLength            bool    // Length is not NULL
	NoGradient           bool    // GradNorm was not computed
}

// A Trial is a row of the trials view, with NaN for a NULL float.
type Trial struct {
	Step, Trial     int // from 1
	Alpha, F, Slope float64
	HasSlope        bool // false if the search did not request it
	Verdict         string
}

// Steps streams a run's steps in order: none if it was stored with record = "runs".
func (r *Reader) Steps(ctx context.Context, runID int64) iter.Seq2[Step, error] {
	return flattenChunks(r.ReadTraces(ctx, selectRun(runID), nil, record.DepthSteps), func(s TraceChunk) []Step { return s.Steps })
}

// Trials streams a run's trials in order: none unless it was stored with record = "trials".
func (r *Reader) Trials(ctx context.Context, runID int64) iter.Seq2[Trial, error] {
	return flattenChunks(r.ReadTraces(ctx, selectRun(runID), nil, record.DepthTrials), func(s TraceChunk) []Trial { return s.Trials })
}

func selectRun(runID int64) Selection { return Selection{Where: fmt.Sprint("run_id = ", runID)} }

func flattenChunks[T any](chunks iter.Seq2[TraceChunk, error], getRows func(TraceChunk) []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for chunk, err := range chunks {
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, row := range getRows(chunk) {
				if !yield(row, nil) {
					return
				}
			}
		}
	}
}

// A TraceChunk is a run with some consecutive steps or trials of it. Its slices stay valid, and
// must not be modified: runs with equal traces may share them.
type TraceChunk struct {
	Run    []any   // the requested values
	Steps  []Step  // at DepthSteps
	Trials []Trial // at DepthTrials
}

// ReadTraces streams the selected runs in order, at one depth and from one snapshot of the
// database. A long run comes in several chunks, and one with nothing at that depth in none.
// The values are SQL expressions on the runs view. It is several times as fast as the views.
func (r *Reader) ReadTraces(ctx context.Context, s Selection, values []string, depth record.Depth) iter.Seq2[TraceChunk, error] {
	query := fmt.Sprintf(`SELECT iif(first_step IS NULL, 0, steps), coalesce(first_step, 0), coalesce(first_block, 0),
		outcome = 'diverged', alpha_relative, %s FROM %s CROSS JOIN (SELECT run_id, first_step, first_block FROM run_rows
		WHERE depth >= %d) USING (run_id) ORDER BY run_id`, strings.Join(append([]string{"run_id"}, values...), ", "), s.BuildRunsSQL(), depth)
	return func(yield func(TraceChunk, error) bool) {
		// On one connection, the open query of runs holds the snapshot for the queries of traces.
		conn, err := r.db.Conn(ctx)
		if err == nil {
			defer conn.Close()
			err = conn.Raw(func(raw any) error {
				return newTraceReader(raw.(driver.QueryerContext), depth).yieldRuns(ctx, query, yield)
			})
		}
		if err != nil && err != errStopped {
			yield(TraceChunk{}, wrapSQLiteError(r.path, err))
		}
	}
}
