package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/record"
)

// ListExportColumns returns the columns of the runs view, then sweep_id, with the kind of each:
// Int64, Float64 or String.
func (r *Reader) ListExportColumns(ctx context.Context) (names []string, kinds []reflect.Kind, err error) {
	kindsByType := map[any]reflect.Kind{"INT": reflect.Int64, "INTEGER": reflect.Int64, "REAL": reflect.Float64}
	for row, err := range r.Rows(ctx, "SELECT name, type FROM pragma_table_info('runs')") {
		if err != nil {
			return nil, nil, err
		}
		names, kinds = append(names, ToString(row[0])), append(kinds, cmp.Or(kindsByType[row[1]], reflect.String))
	}
	return append(names, "sweep_id"), append(kinds, reflect.Int64), nil
}

// ExportStats describes a selection, as far as an export must know it before its first row.
type ExportStats struct {
	RunCount, RowCount int64
	ShallowRunCount    int64 // runs stored at less than the requested depth
	MinRunID, MaxRunID int64
	MaxDim             int64
}

// ReadExportStats computes the ExportStats of a selection in one pass.
func (r *Reader) ReadExportStats(ctx context.Context, s Selection, depth record.Depth) (ExportStats, error) {
	// The search of starts is skipped unless some problem has a large dimension.
	row, err := r.QueryFirstRow(ctx, `SELECT count(*), sum(CASE ?1 WHEN 0 THEN 1 WHEN 1 THEN steps ELSE trials END), sum(depth < ?1),
		min(run_id), max(run_id), max(iif((SELECT max(dim) FROM problem_rows) > ?2,
			(SELECT dim FROM starts s JOIN problem_rows USING (problem_id) WHERE s.start_id = run_rows.start_id), 0))
		FROM `+s.BuildRunRowsSQL(), depth, MaxRepeatedDim)
	if err != nil {
		return ExportStats{}, err
	}
	return ExportStats{ToInt64(row[0]), ToInt64(row[1]), ToInt64(row[2]), ToInt64(row[3]), ToInt64(row[4]), ToInt64(row[5])}, nil
}

// MaxRepeatedDim is the largest dimension at which an export repeats initial_point on every step or
// trial. ExportStats.MaxDim is exact only above it.
const MaxRepeatedDim = 100

// FreeTextColumns are the columns of the runs view that hold text from users or their programs.
var FreeTextColumns = []string{"problem", "method", "search", "constants", "message", "solver", "solver_version", "options"}

// HasNonASCII reports whether any selected run has text outside ASCII in one of the columns.
func (r *Reader) HasNonASCII(ctx context.Context, s Selection, columns []string) (bool, error) {
	var condition strings.Builder
	condition.WriteString("false")
	for _, name := range columns {
		if slices.Contains(FreeTextColumns, name) {
			condition.WriteString(fmt.Sprintf(" OR length(%s) < octet_length(%[1]s)", name))
		}
	}
	row, err := r.QueryFirstRow(ctx, "SELECT 1 FROM "+s.BuildRunsSQL()+" WHERE "+condition.String())
	return row != nil, err
}

// AndRunIDsBetween narrows the selection to the run ids from first to last, inclusive.
func (s Selection) AndRunIDsBetween(first, last int64) Selection {
	return s.And(fmt.Sprintf("run_id BETWEEN %d AND %d", first, last))
}

// nanConditions maps a column of runs to the condition under which its NULL is a computed NaN.
var nanConditions = map[string]string{
	"f_start":   "outcome = 'bad_start'",
	"f_final":   "outcome IN ('bad_start', 'diverged')",
	"grad_norm": "outcome IN ('bad_start', 'diverged') AND abs(f_final) < 9e999",
}

// StreamExportChunks is ReadTraces for columns from ListExportColumns, with NaN distinct from NULL.
// It calls convertRun once on the values of each run. In a selection of all sweeps, sweep_id is the
// first sweep that contains the run.
func (r *Reader) StreamExportChunks(ctx context.Context, s Selection, columns []string, depth record.Depth, convertRun func([]any)) iter.Seq2[TraceChunk, error] {
	expressions := slices.Clone(columns)
	for i, name := range columns {
		switch condition, canBeNaN := nanConditions[name]; {
		case canBeNaN: // SQLite has no NaN, so a blob represents it
			expressions[i] = fmt.Sprintf("coalesce(%s, iif(%s, x'00', NULL))", name, condition)
		case name == "sweep_id" && s.Sweep != 0:
			expressions[i] = fmt.Sprint(s.Sweep)
		case name == "sweep_id":
			expressions[i] = "(SELECT min(sweep_id) FROM sweep_rows CROSS JOIN members m USING (sweep_id) WHERE m.run_id = runs.run_id)"
		}
	}
	return func(yield func(TraceChunk, error) bool) {
		var converted *any // the chunks of one run share its values
		for chunk, err := range r.ReadTraces(ctx, s, expressions, depth) {
			if len(chunk.Run) > 0 && converted != &chunk.Run[0] {
				converted = &chunk.Run[0]
				for i, cell := range chunk.Run {
					if _, isNaN := cell.([]byte); isNaN {
						chunk.Run[i] = math.NaN()
					}
				}
				convertRun(chunk.Run)
			}
			if !yield(chunk, err) {
				return
			}
		}
	}
}

// FormatLabel names a sweep together with what distinguishes it from others of its name.
func (s Sweep) FormatLabel() string {
	label := fmt.Sprintf("sweep %d (%s)", s.ID, s.Name)
	if len(s.Overrides) > 0 {
		label += " with " + strings.Join(s.Overrides, " ")
	}
	if s.ParentID != 0 {
		label += fmt.Sprint(", from sweep ", s.ParentID)
	}
	return label
}

// AndCapped narrows the selection to the runs that a tuner capped, or to the others.
func (s Selection) AndCapped(isCapped bool) Selection {
	return s.And(fmt.Sprint("(stop_reason IS 'capped') = ", isCapped))
}

// A Membership links a run to a sweep that contains it.
type Membership struct {
	SweepID     int64
	ParentRunID int64 // 0 for none
}

// ListMemberships returns the sweeps that contain a run, in the order of their ids.
func (r *Reader) ListMemberships(ctx context.Context, runID int64) (memberships []Membership, err error) {
	for row, err := range r.Rows(ctx, "SELECT sweep_id, parent_run_id FROM sweep_rows CROSS JOIN members USING (sweep_id) WHERE run_id = ? ORDER BY 1", runID) {
		if err != nil {
			return nil, err
		}
		memberships = append(memberships, Membership{ToInt64(row[0]), ToInt64(row[1])})
	}
	return memberships, nil
}
