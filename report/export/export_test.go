package export

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

func encodeChunk(t *testing.T, columns []column, decimalComma bool, chunk store.TraceChunk) string {
	t.Helper()
	encoder := csvEncoder{dialect: table.CSVDialect{DecimalComma: decimalComma}, columns: columns}
	if err := encoder.encodeChunks([]store.TraceChunk{chunk}); err != nil {
		t.Fatal(err)
	}
	return string(encoder.output)
}

func TestEncodeTrials(t *testing.T) {
	columns := []column{{index: 2}, {isRunColumn: true}, {isRunColumn: true, index: 1}, {index: 3}, {index: 4}, {isRunColumn: true, index: 2}}
	chunk := store.TraceChunk{Run: []any{`-x*"0.5"`, 0.125, math.NaN()}, Trials: []store.Trial{
		{Alpha: 1.5, F: math.NaN(), Slope: math.NaN()},
		{Alpha: 1.25e-300, F: math.Inf(1), Slope: math.NaN(), HasSlope: true},
		{Alpha: 1, F: -2.5, Slope: math.Inf(-1), HasSlope: true},
	}}
	for decimalComma, expected := range map[bool][]string{
		false: {
			`1.5,"'-x*""0.5""",0.125,NaN,,NaN`,
			`1.25e-300,"'-x*""0.5""",0.125,Inf,NaN,NaN`,
			`1,"'-x*""0.5""",0.125,-2.5,-Inf,NaN`},
		true: {
			`1,5;"'-x*""0.5""";0,125;NaN;;NaN`,
			`1,25e-300;"'-x*""0.5""";0,125;Inf;NaN;NaN`,
			`1;"'-x*""0.5""";0,125;-2,5;-Inf;NaN`},
	} {
		if actual := strings.Fields(encodeChunk(t, columns, decimalComma, chunk)); !slices.Equal(actual, expected) {
			t.Errorf("decimalComma = %v: got %q, expected %q", decimalComma, actual, expected)
		}
	}
}

func TestSingleEmptyCellIsQuoted(t *testing.T) {
	chunk := store.TraceChunk{Steps: []store.Step{{Alpha: math.NaN()}, {Alpha: 2}}}
	if actual, expected := encodeChunk(t, []column{{index: 1}}, false, chunk), "\"\"\n2\n"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestWorkbookContinuesInFurtherSheets(t *testing.T) {
	rows := table.New("f", "health")
	rows.AddRow(-0.123456789012345, "low")
	rows.AddRow(math.NaN(), "high")
	rows.AddRow(nil, strings.Repeat("é", 40_000))
	var out bytes.Buffer
	b := &workbook{name: "runs", rowsPerSheet: 3}
	if err := b.writeTable(&out, rows); err != nil {
		t.Fatal(err)
	}
	file, err := excelize.OpenReader(&out, excelize.Options{RawCellValue: true})
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for sheet, expected := range map[string][][]string{
		"runs":   {{"f", "health"}, {"-0.123456789012345", "low"}, {"NaN", "high"}},
		"runs 2": {{"f", "health"}, {"", strings.Repeat("é", 32_767)}},
	} {
		actual, _ := file.GetRows(sheet)
		panes, _ := file.GetPanes(sheet)
		tables, _ := file.GetTables(sheet)
		if dimension, _ := file.GetSheetDimension(sheet); dimension != fmt.Sprint("A1:B", len(expected)) {
			t.Errorf("%s has the dimension %s", sheet, dimension)
		}
		if !reflect.DeepEqual(actual, expected) || !panes.Freeze || len(tables) != 1 {
			t.Errorf("%s: rows %.30q, panes %+v, tables %+v", sheet, actual, panes, tables)
		}
	}
	low, _ := file.GetCellStyle("runs", "B2")
	high, _ := file.GetCellStyle("runs", "B3")
	if low == 0 || high == 0 || low == high || !b.hasTruncatedText {
		t.Errorf("styles %d and %d, truncated %v", low, high, b.hasTruncatedText)
	}
}

func TestStepLengthOfZeroIsDistinctFromNull(t *testing.T) {
	columns := listRecordColumns(record.DepthSteps)
	chunk := store.TraceChunk{Steps: []store.Step{{Step: 1, HasLength: true}, {Step: 2, Length: math.NaN()}}}
	if actual, expected := encodeChunk(t, []column{columns[0], columns[len(columns)-1]}, false, chunk), "1,0\n2,\n"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
