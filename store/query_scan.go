package store

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// EvaluationCountSQL is the cost of a run, as an expression on the runs view.
const EvaluationCountSQL = "f_evals + g_evals + h_evals"

// RatedTrialCountSQL is the trial count of a run that has a rejection rate, and otherwise 0.
const RatedTrialCountSQL = "iif(rejection_rate IS NULL, 0, trials)"

// NearStationarySQL holds for a run that stalled at a minimum, and is never NULL. Version 1 of the
// built-in solver did not record that, so its runs are judged by the size of the gradient.
const NearStationarySQL = `(stop_reason IS 'at_minimum' OR solver_version IS '1' AND solver IS 'builtin' AND
	(grad_norm <= min(1e-3 * max(1, abs(f_final)), 1 + 1e-6 * abs(f_final))) IS TRUE)`

// CappedSQL holds for a run that a tuner stopped at its own evaluation limit, and is never NULL.
const CappedSQL = "stop_reason IS 'capped'"

// ToInt64 returns the integer in a cell, or 0 if it holds none.
func ToInt64(cell any) int64 {
	number, _ := cell.(int64)
	return number
}

// ToString returns the string in a cell, or "" if it holds none.
func ToString(cell any) string {
	text, _ := cell.(string)
	return text
}

// QueryFirstRow returns the first row of a query that has no LIMIT clause, or nil if there is none.
func (r *Reader) QueryFirstRow(ctx context.Context, query string, args ...any) ([]any, error) {
	for row, err := range r.Rows(ctx, query+" LIMIT 1", args...) {
		return slices.Clone(row), err
	}
	return nil, nil
}

// A RunScanner consumes some columns of each run in a scan.
type RunScanner struct {
	columns  []string
	newChunk func(capacity int) (decodeRow func(cells []any), visitRows func())
}

// NewRunScanner returns a scanner of columns, which are SQL expressions on the runs view. The scan
// calls decode concurrently, and visit sequentially in the order of run_id.
func NewRunScanner[T any](columns []string, decode func(cells []any) T, visit func(*T)) RunScanner {
	return RunScanner{columns, func(capacity int) (func([]any), func()) {
		rows := make([]T, 0, capacity)
		return func(cells []any) { rows = append(rows, decode(cells)) }, func() {
			for i := range rows {
				visit(&rows[i])
			}
		}
	}}
}

// ScanRuns passes the selected runs to all scanners in one pass.
func (r *Reader) ScanRuns(ctx context.Context, s Selection, scanners ...RunScanner) error {
	source := "run_rows"
	if s.Sweep != 0 {
		source = fmt.Sprint("members WHERE sweep_id = ", s.Sweep)
	}
	bounds, err := r.QueryFirstRow(ctx, fmt.Sprintf("SELECT (SELECT min(run_id) FROM %s), (SELECT max(run_id) FROM %[1]s)", source))
	if err != nil {
		return err
	}
	var columns []string
	for _, scanner := range scanners {
		columns = append(columns, scanner.columns...)
	}
	query := fmt.Sprintf("SELECT %s FROM %s WHERE run_id BETWEEN ? AND ?", strings.Join(columns, ", "), s.BuildRunsSQL())
	return ReadRangeInChunks(ctx, ToInt64(bounds[0]), ToInt64(bounds[1]), func(ctx context.Context, low, high int64) (func(), error) {
		if s.Where == "" { // only a filter can make a chunk slow, and the driver pays for cancellation on every row
			ctx = context.WithoutCancel(ctx)
		}
		decoders, visitors := make([]func([]any), len(scanners)), make([]func(), len(scanners))
		for i, scanner := range scanners {
			decoders[i], visitors[i] = scanner.newChunk(int(min(high-low+1, minChunkLength)))
		}
		for row, err := range r.Rows(ctx, query, low, high) {
			if err != nil {
				return nil, err
			}
			for i, scanner := range scanners {
				decoders[i](row[:len(scanner.columns)])
				row = row[len(scanner.columns):]
			}
		}
		return func() {
			for _, visitRows := range visitors {
				visitRows()
			}
		}, nil
	})
}

const (
	minChunkLength = 1 << 14
	maxChunkCount  = 64 // SQLite evaluates the subqueries of a filter once for each chunk
)

// ReadRangeInChunks calls read concurrently on chunks of the ids from first to last, inclusive, and
// calls the functions that it returns sequentially, in the order of the ids.
func ReadRangeInChunks(ctx context.Context, first, last int64, read func(ctx context.Context, low, high int64) (deliver func(), err error)) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8) + 1)
	var lastDone chan struct{}
	for length := max(minChunkLength, (last-first)/maxChunkCount+1); first <= last && groupCtx.Err() == nil; first += length {
		low, high, previousDone, done := first, min(first+length-1, last), lastDone, make(chan struct{})
		lastDone = done
		group.Go(func() error {
			defer close(done)
			deliver, err := read(groupCtx, low, high)
			if previousDone != nil {
				<-previousDone
			}
			if err == nil {
				deliver()
			}
			return err
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
