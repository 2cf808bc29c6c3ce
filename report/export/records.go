package export

import (
	"math"
	"reflect"
	"strconv"

	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

// A csvFloat is a float that gocsv writes with an exponent where that is shorter.
type csvFloat float64

func (n csvFloat) MarshalCSV() (string, error) {
	return string(table.AppendFloat(make([]byte, 0, 32), float64(n))), nil
}

// A csvInt is an int that gocsv writes without the cost of fmt.
type csvInt int64

func (c csvInt) MarshalCSV() (string, error) { return strconv.FormatInt(int64(c), 10), nil }

// In a record, a nil pointer is a value that was not computed, and gives an empty cell.
type stepRecord struct {
	Step       csvInt    `csv:"step"`
	Alpha      *csvFloat `csv:"alpha"`
	Slope      csvFloat  `csv:"slope"`
	F          csvFloat  `csv:"f"`
	GradNorm   *csvFloat `csv:"grad_norm"`
	Trials     csvInt    `csv:"trials"`
	Rejected   csvInt    `csv:"rejected"`
	FEvals     csvInt    `csv:"f_evals"`
	GEvals     csvInt    `csv:"g_evals"`
	HitMaxIter csvInt    `csv:"hit_max_iter"`
	Fallback   csvInt    `csv:"fallback"`
	StepLength *csvFloat `csv:"step_length"`
}

type trialRecord struct {
	Step    csvInt    `csv:"step"`
	Trial   csvInt    `csv:"trial"`
	Alpha   csvFloat  `csv:"alpha"`
	F       csvFloat  `csv:"f"`
	Slope   *csvFloat `csv:"slope"`
	Verdict string    `csv:"verdict"`
}

// An emptyRecord is the record of a row at DepthRuns.
type emptyRecord struct{}

var recordTypes = [...]reflect.Type{
	record.DepthRuns:   reflect.TypeFor[emptyRecord](),
	record.DepthSteps:  reflect.TypeFor[stepRecord](),
	record.DepthTrials: reflect.TypeFor[trialRecord](),
}

func listRecordColumns(depth record.Depth) (columns []column) {
	for field := range recordTypes[depth].Fields() {
		kind := field.Type.Kind()
		if kind == reflect.Pointer {
			kind = reflect.Float64
		}
		columns = append(columns, column{name: field.Tag.Get("csv"), index: len(columns), kind: kind})
	}
	return columns
}

// buildRecords returns a slice with a record for each row of a chunk.
func buildRecords(chunk store.TraceChunk) reflect.Value {
	switch {
	case chunk.Trials != nil:
		records := make([]trialRecord, len(chunk.Trials))
		for i := range records {
			t := &chunk.Trials[i]
			records[i] = trialRecord{csvInt(t.Step), csvInt(t.Trial), csvFloat(t.Alpha), csvFloat(t.F), toOptionalFloat(t.HasSlope, &t.Slope), t.Verdict}
		}
		return reflect.ValueOf(records)
	case chunk.Steps != nil:
		records := make([]stepRecord, len(chunk.Steps))
		for i := range records {
			s := &chunk.Steps[i]
			records[i] = stepRecord{csvInt(s.Step), toOptionalFloat(!math.IsNaN(s.Alpha), &s.Alpha), csvFloat(s.Slope), csvFloat(s.F),
				toOptionalFloat(!s.NoGradient, &s.GradNorm),
				csvInt(s.Trials), csvInt(s.Rejected), csvInt(s.FEvals), csvInt(s.GEvals), toCSVBool(s.HitMaxIter), toCSVBool(s.Fallback),
				toOptionalFloat(s.HasLength, &s.Length)}
		}
		return reflect.ValueOf(records)
	}
	return reflect.ValueOf([]emptyRecord{{}})
}

func toOptionalFloat(isComputed bool, x *float64) *csvFloat {
	if isComputed {
		return (*csvFloat)(x)
	}
	return nil
}

func toCSVBool(b bool) csvInt {
	if b {
		return 1
	}
	return 0
}

// convertFieldToCell returns a field of a record as the cell of a table.
func convertFieldToCell(field reflect.Value) any {
	switch field = reflect.Indirect(field); field.Kind() {
	case reflect.Invalid:
		return nil
	case reflect.Float64:
		return field.Float()
	case reflect.Int64:
		return field.Int()
	}
	return field.String()
}
