package store

import (
	"math"
	"math/bits"
	"reflect"

	"github.com/stepsweep/stepsweep/record"
)

// A resultField binds a column of run_rows to a field of a record.Result.
type resultField struct {
	column  string
	pointer any
}

// bindResultFields lists the columns that hold r, with X as JSON in xFinal, in the order in which a merge compares them.
func bindResultFields(r *record.Result, xFinal *string) []resultField {
	return []resultField{
		{"outcome", (*string)(&r.Outcome)}, {"tested", &r.HasDecreaseTest},
		{"steps", &r.Steps}, {"trials", &r.Trials}, {"rejected", &r.Rejected},
		{"f_evals", &r.FEvals}, {"g_evals", &r.GEvals}, {"h_evals", &r.HEvals},
		{"f_start", &r.FStart}, {"f_final", &r.FFinal}, {"grad_norm", &r.GradNorm},
		{"backtracked_steps", &r.BacktrackedSteps}, {"max_iter_hits", &r.MaxIterHits}, {"fallbacks", &r.Fallbacks},
		{"difference_evals", &r.DifferenceEvals}, {"skipped_updates", &r.SkippedUpdates}, {"restarts", &r.Restarts},
		{"hessian_shifts", &r.HessianShifts}, {"nonfinite_trials", &r.NonfiniteTrials}, {"failed_searches", &r.FailedSearches},
		{"first_accepted", &r.FirstAccepted}, {"short_steps", &r.ShortSteps}, {"tiny_steps", &r.TinySteps},
		{"contradictions", &r.Contradictions}, {"rounded_searches", &r.RoundedSearches},
		{"mean_alpha", &r.MeanAlpha}, {"reached_alpha", &r.ReachedAlpha}, {"needed_iter", (*nullableInt)(&r.NeededIter)},
		{"exact_f_start", &r.ExactFStart}, {"alpha_relative", &r.AlphaRelative}, {"x_final", xFinal},
		{"stop_reason", (*string)(&r.StopReason)}, {"message", &r.Message},
		{"suspect_variables", &r.SuspectVariables}, {"remaining_decrease", (*nullableFloat)(&r.RemainingDecrease)},
		{"scaling_ratio", (*nullableFloat)(&r.ScalingRatio)}, {"scaling_variables", &r.ScalingVariables},
	}
}

// These numbers are stored as NULL if they are 0.
type (
	nullableInt   int
	nullableFloat float64
)

func listResultColumns() (columns []string) {
	for _, field := range bindResultFields(new(record.Result), nil) {
		columns = append(columns, field.column)
	}
	return columns
}

// isEmpty reports whether the field is stored as NULL, or as the integer 0.
func (f resultField) isEmpty() bool {
	switch pointer := f.pointer.(type) {
	case *int:
		return *pointer == 0
	case *float64:
		return math.IsNaN(*pointer)
	case *string:
		return *pointer == ""
	}
	return reflect.ValueOf(f.pointer).Elem().IsZero()
}

// setValue sets the field from a cell of its column.
func (f resultField) setValue(cell any) {
	switch pointer := f.pointer.(type) {
	case *int:
		*pointer = toInt(cell)
	case *nullableInt:
		*pointer = nullableInt(toInt(cell))
	case *nullableFloat:
		*(*float64)(pointer), _ = cell.(float64)
	case *float64:
		*pointer = ToFloat64(cell)
	case *bool:
		*pointer = toInt(cell) == 1
	case *string:
		*pointer, _ = cell.(string)
	}
}

// A resultEncoder converts entries to the values of the result columns. A column that has been empty
// in all entries so far, as most counters are, becomes a literal: binding dominates the cost of a row.
type resultEncoder struct {
	result   record.Result
	xFinal   string
	fields   []resultField // bound to result and xFinal
	usedMask uint64        // bit i is set if field i was not empty in some entry
}

func newResultEncoder() *resultEncoder {
	e := new(resultEncoder)
	e.fields = bindResultFields(&e.result, &e.xFinal)
	return e
}

// computeUsedMask returns the usedMask of one run.
func (e *resultEncoder) computeUsedMask(run *encodedRun) (mask uint64) {
	e.result, e.xFinal = run.result, run.xFinal
	for i, field := range e.fields {
		mask |= uint64(boolToInt(!field.isEmpty())) << i
	}
	return mask
}

// listTerms returns the SQL of each result column for entries: "?", or the literal of its empty value.
func (e *resultEncoder) listTerms(entries []*Entry) (terms []string) {
	for _, entry := range entries {
		e.usedMask |= entry.usedMask
	}
	for i, field := range e.fields {
		term := "NULL"
		switch field.pointer.(type) {
		case *int, *bool:
			term = "0"
		}
		if e.usedMask>>i&1 == 1 {
			term = "?"
		}
		terms = append(terms, term)
	}
	return terms
}

// addValues adds the parameters of an entry that was passed to listTerms.
func (e *resultEncoder) addValues(statement *bulkStatement, entry *Entry) {
	e.result, e.xFinal = entry.result, entry.xFinal
	for mask := e.usedMask; mask != 0; mask &= mask - 1 {
		switch pointer := e.fields[bits.TrailingZeros64(mask)].pointer.(type) {
		case *int:
			statement.addInts(int64(*pointer))
		case *float64:
			statement.addFloats(*pointer)
		case *bool:
			statement.addValues(*pointer)
		case *string:
			statement.addValues(nullIfZero(*pointer))
		case *nullableInt:
			statement.addValues(nullIfZero(int64(*pointer)))
		case *nullableFloat:
			statement.addValues(nullIfZero(float64(*pointer)))
		}
	}
}
