// Package export writes runs, steps or trials as CSV, xlsx or Parquet, each row with its run's parameters.
package export

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

// A Request selects the rows and columns of an export.
type Request struct {
	Depth       record.Depth // whether a row is a run, a step or a trial
	Selection   store.Selection
	Columns     string           // comma-separated; empty for the defaults
	Competitors *store.Selection // the runs against which solved is judged; nil for Selection
	Tolerance   float64          // of the column solved; 0 for the default
}

// An Export is a validated request.
type Export struct {
	Notes    []string // messages for the user
	RowCount int64    // rows written so far

	reader     *store.Reader
	request    Request
	stats      store.ExportStats
	columns    []column
	runColumns []string           // the columns that are read for each run
	scores     []ranking.RunScore // nil unless solved is among runColumns
}

// A column is an index into runColumns, or into the fields of a step or trial record.
type column struct {
	name        string
	isRunColumn bool
	index       int
	kind        reflect.Kind // Int64, Float64 or String
}

// New validates a request and resolves its columns.
func New(ctx context.Context, reader *store.Reader, request Request) (*Export, error) {
	e := &Export{reader: reader, request: request}
	runColumns, kinds, err := reader.ListExportColumns(ctx)
	if err != nil {
		return nil, err
	}
	runColumns, kinds = append(runColumns, "solved"), append(kinds, reflect.Int64)
	known := listRecordColumns(request.Depth)
	recordNames := listNames(known)
	for i, name := range runColumns {
		if slices.Contains(recordNames, name) {
			name = "run_" + name
		}
		known = append(known, column{name, true, i, kinds[i]})
	}
	names, err := store.ParseColumns(request.Columns, listNames(known))
	if err != nil {
		return nil, fmt.Errorf("-columns: %w", err)
	}
	if e.stats, err = reader.ReadExportStats(ctx, request.Selection, request.Depth); err == nil {
		err = e.checkDepth(e.stats)
	}
	if err == nil && len(names) == 0 {
		names, err = e.listDefaultColumns(ctx, runColumns)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		c := known[slices.Index(listNames(known), name)]
		if c.isRunColumn {
			e.runColumns, c.index = append(e.runColumns, runColumns[c.index]), len(e.runColumns)
		}
		e.columns = append(e.columns, c)
	}
	if slices.Contains(e.runColumns, "solved") {
		e.scores, err = ranking.ScoreRuns(ctx, reader, *cmp.Or(request.Competitors, &request.Selection), request.Tolerance)
	}
	return e, err
}

// HasNonASCII reports whether any text of the export is outside ASCII.
func (e *Export) HasNonASCII(ctx context.Context) (bool, error) {
	return e.reader.HasNonASCII(ctx, e.request.Selection, e.runColumns)
}

// checkDepth notes the runs that were stored without the requested rows, and fails if all were.
func (e *Export) checkDepth(stats store.ExportStats) error {
	rowKind := record.DepthNames[e.request.Depth]
	remedy := "to record them, repeat the sweep with -set record=" + rowKind
	switch {
	case stats.RunCount == 0:
		e.addNote("no run matches the filter")
	case stats.ShallowRunCount == stats.RunCount:
		return input.Errorf("the selected runs were stored without their %s; %s", rowKind, remedy)
	case stats.ShallowRunCount > 0:
		e.addNote("%s of the %s runs were stored without their %s, and are omitted; %s",
			humanize.Comma(stats.ShallowRunCount), humanize.Comma(stats.RunCount), rowKind, remedy)
	}
	return nil
}

// requiredColumns are in every default export, so that a sheet built on one export works on the next.
var requiredColumns = []string{"problem", "dim", "initial_point", "method", "search", "c1", "c2", "rho", "max_iter", "alpha_init"}

func (e *Export) listDefaultColumns(ctx context.Context, runColumns []string) ([]string, error) {
	if e.request.Depth == record.DepthRuns {
		return runColumns, nil
	}
	inputs, err := e.reader.ReadInputs(ctx, e.request.Selection)
	names := []string{"run_id"}
	for _, name := range store.ListInputColumns(runColumns) {
		isUsed := slices.ContainsFunc(inputs, func(in store.Input) bool { return in.Name == name })
		if name == "initial_point" && e.stats.MaxDim > store.MaxRepeatedDim {
			names = append(names, "start_id")
			e.addNote("start_id replaces initial_point, which has up to %s numbers; `inspect export runs` has both", humanize.Comma(e.stats.MaxDim))
		} else if isUsed || slices.Contains(requiredColumns, name) {
			names = append(names, name)
		}
	}
	return slices.Concat(names, []string{"outcome", "health"}, listNames(listRecordColumns(e.request.Depth))), err
}

func (e *Export) addNote(format string, args ...any) {
	e.Notes = append(e.Notes, fmt.Sprintf(format, args...))
}

// readChunks reads the runs of a selection, fills in solved, and redacts their text.
func (e *Export) readChunks(ctx context.Context, selection store.Selection) iter.Seq2[store.TraceChunk, error] {
	columns, solvedIndex := slices.Clone(e.runColumns), slices.Index(e.runColumns, "solved")
	if solvedIndex >= 0 {
		columns[solvedIndex] = "run_id"
	}
	var textIndexes []int
	for i, name := range columns {
		if slices.Contains(store.FreeTextColumns, name) {
			textIndexes = append(textIndexes, i)
		}
	}
	texts := redactor{}
	return e.reader.StreamExportChunks(ctx, selection, columns, e.request.Depth, func(run []any) {
		for _, i := range textIndexes {
			run[i] = texts.redactCell(run[i])
		}
		if solvedIndex >= 0 {
			run[solvedIndex] = e.findSolved(store.ToInt64(run[solvedIndex]))
		}
	})
}

// findSolved returns 1 or 0, or nil for a run that was not judged: capped, or stored since New.
func (e *Export) findSolved(runID int64) any {
	i, found := slices.BinarySearchFunc(e.scores, runID, func(score ranking.RunScore, id int64) int { return cmp.Compare(score.RunID, id) })
	if !found || e.scores[i].Capped {
		return nil
	}
	return int64(toCSVBool(e.scores[i].Solved))
}

// streamChunks reads all selected runs, and counts their rows in RowCount.
func (e *Export) streamChunks(ctx context.Context) iter.Seq2[store.TraceChunk, error] {
	return func(yield func(store.TraceChunk, error) bool) {
		for chunk, err := range e.readChunks(ctx, e.request.Selection) {
			if !yield(chunk, err) {
				return
			}
			e.RowCount += int64(countRows(chunk))
		}
	}
}

func countRows(chunk store.TraceChunk) int { return max(1, len(chunk.Steps)+len(chunk.Trials)) }

// buildTable returns the export as a streaming table.
func (e *Export) buildTable(ctx context.Context) *table.Table {
	t := table.New(listNames(e.columns)...)
	t.Stream = func(yield func([]any, error) bool) {
		row := make([]any, len(e.columns))
		for chunk, err := range e.streamChunks(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			records := buildRecords(chunk)
			for i := range records.Len() {
				for j, c := range e.columns {
					if c.isRunColumn {
						row[j] = chunk.Run[c.index]
					} else {
						row[j] = convertFieldToCell(records.Index(i).Field(c.index))
					}
				}
				if !yield(row, nil) {
					return
				}
			}
		}
	}
	return t
}

func listNames(columns []column) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

// A redactor removes secrets and absolute paths from text. It caches its results, because most runs
// share their text with others.
type redactor map[string]any

func (r redactor) redactCell(cell any) any {
	const maxCacheSize = 1 << 10
	text, isText := cell.(string)
	if !isText {
		return cell
	}
	redacted, isCached := r[text]
	if !isCached {
		if len(r) == maxCacheSize {
			clear(r)
		}
		redacted = redact.ShortenPaths(redact.MaskText(text))
		r[text] = redacted
	}
	return redacted
}
