package dataset

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
)

func writeDataFile(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data.csv")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// readPoints reads a file for the named variables, or for as many as it has columns.
func readPoints(path string, variables ...string) ([][]float64, error) {
	p, err := ReadPoints(path)
	if err != nil {
		return nil, err
	}
	columns, err := p.MatchColumns(cmp.Or(len(variables), p.CountCoordinates()), nil)
	if len(variables) > 0 {
		columns, err = p.MatchColumns(len(variables), func() []string { return variables })
	}
	if err != nil {
		return nil, err
	}
	return p.ListPoints(columns)
}

func assertErrorContains(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error %v, expected one with %q", err, part)
		}
	}
}

func encodeUTF16(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

const cleanTable = "dose,mass\n0.5,1200.25\n-1.5,3\n2,4000\n"

// equivalentTables all hold the table clean.
var equivalentTables = map[string]string{
	"clean":                    cleanTable,
	"comments without a space": "#comment\n#run 3, day 2\ndose,mass\n#first\n0.5,1200.25\n#9,9\n-1.5,3\n##\n2,4000\n",
	"header as a comment":      "#made today\n#dose mass\n0.5 1200.25\n#skip 1 2\n-1.5 3\n2 4000\n",
	"remarks":                  "dose,mass # in mg\n0.5,1200.25 # first, of 3\n-1.5,3#x\n2,4000,# last\n",
	"remarks with spaces":      "dose mass\n0.5 1200.25 # first of 3\n-1.5 3 #low one\n2 4000 # 5 6\n",
	"remarks with tabs":        "dose\tmass\n0.5\t1200.25\t# a\n-1.5\t3\t#b\n2\t4000 # c\n",
	"tabs and spaces":          "dose \tmass\n0.5\t1200.25\n-1.5  3\n2\t\t4000\n",
	"spaces and tabs":          "dose mass\n0.5 1200.25\n-1.5 3\n\t2\t4000\n",
	"Fortran":                  "dose mass\n5.0D-01 1.20025D+03\n-1.5d0 3D+0\n2 4.D3\n",
	"reciprocal units":         strings.Replace(cleanTable, "\n", "\n(1/s),(10^3 kg)\n", 1),
	"BOM, CRLF and quotes":     "\ufeff\"dose\",mass\r\n0.5,1200.25\r\n-1.5,3\r\n2,4000\r\n",
	"CR":                       strings.ReplaceAll(cleanTable, "\n", "\r"),
	"UTF-16 with tabs":         encodeUTF16(strings.ReplaceAll(cleanTable, ",", "\t")),
	"semicolons":               strings.ReplaceAll(cleanTable, ",", ";"),
	"decimal commas":           "dose;mass\n0,5;1200,25\n-1,5;3\n2;4000",
	"quoted decimal comma":     "dose,mass\n\"0,5\",\"1200,25\"\n\"-1,5\",3\n2,4000",
	"thousands commas":         "dose,mass\n0.5,\"1,200.25\"\n-1.5,3\n2,\"4,000\"\n",
	"thousands points":         "dose;mass\n0,5;1.200,25\n-1,5;3\n2;4.000\n",
	"thousands spaces":         "dose;mass\n0,5;1\u00a0200,25\n\u22121,5;3\n2;4 000\n",
	"aligned with spaces":      "  dose     mass\n   0.5  1200.25 \n  -1.5        3\n     2     4000\n",
	"NumPy":                    "# made by hand today\n# dose mass\n5.0e-01 1.20025e+03\n-1.5e+00 3e+00\n2e+00 4e+03\n",
	"spaces and case":          "DOSE , \"Mass\"\n0.5 , 1200.25\n-1.5, 3\n2, 4000\n",
	"title":                    "Results of \"trial\" 7\n\n" + cleanTable,
	"padded title":             "Results,\n,\n" + cleanTable,
	"details":                  "Exported by,lab\nRows,3\n\n" + cleanTable,
	"group names":              "Inputs,Inputs\n" + cleanTable,
	"units":                    strings.Replace(cleanTable, "\n", "\n[mg],(kg)\n", 1),
	"sep line":                 "sep=;\n" + strings.ReplaceAll(cleanTable, ",", ";"),
	"code fence":               "```csv\n" + cleanTable + "```\n",
	"blank rows":               "\ndose,mass\n\n0.5,1200.25\n  \n,\n-1.5,3\n# checked\n2,4000\n,\n\n",
	"empty columns":            strings.ReplaceAll(cleanTable, "\n", ",,\n"),
	"margin":                   ",,\n,dose,mass\n,0.5,1200.25\n,-1.5,3\n,2,4000\n",
	"pandas index":             ",dose,mass\n7,0.5,1200.25\n0,-1.5,3\n3,2,4000\n",
	"pandas index twice":       ",Unnamed: 0,dose,mass\n0,0,0.5,1200.25\n1,1,-1.5,3\n2,2,2,4000\n",
	"R write.csv":              "\"\",\"dose\",\"mass\"\n\"a\",0.5,1200.25\n\"b\",-1.5,3\n\"c\",2,4000\n",
	"R write.table":            "\"dose\" \"mass\"\n\"1\" 0.5 1200.25\n\"2\" -1.5 3\n\"3\" 2 4000\n",
	"R without quotes":         "dose\tmass\n1\t0.5\t1200.25\n2\t-1.5\t3\n3\t2\t4000\n",
}

func TestEquivalentTables(t *testing.T) {
	for name, text := range equivalentTables {
		t.Run(name, func(t *testing.T) {
			path := writeDataFile(t, text)
			points, err := readPoints(path)
			if expected := [][]float64{{0.5, 1200.25}, {-1.5, 3}, {2, 4000}}; !reflect.DeepEqual(points, expected) {
				t.Fatalf("got %v, %v; expected %v", points, err, expected)
			}
			table, _ := ReadTable(path)
			for expected, name := range []string{"dose", "mass"} {
				if actual, err := table.FindColumn(name); actual != expected || err != nil {
					t.Errorf("Column(%q) = %d, %v", name, actual, err)
				}
			}
		})
	}
}

func TestPointsKeepTheirFirstRow(t *testing.T) {
	for text, expected := range map[string][][]float64{
		"-1.2,1":                                 {{-1.2, 1}},
		"0,1\n0.5,0.5\n":                         {{0, 1}, {0.5, 0.5}},
		"0,1,2\n3,4,5\n":                         {{0, 1, 2}, {3, 4, 5}},
		"3\n4\n":                                 {{3}, {4}},
		"x\n3\n4\n":                              {{3}, {4}},
		"Starts\n1 2\n3 4\n":                     {{1, 2}, {3, 4}},
		"1,5;2\n3;4,5\n":                         {{1.5, 2}, {3, 4.5}},
		"1.125,2.375\n":                          {{1.125, 2.375}},
		",0,1\n0,1.5,2\n1,3,4\n":                 {{1.5, 2}, {3, 4}},
		"0,1,y\n1.5,2,3\n4,5,6\n":                {{1.5, 2, 3}, {4, 5, 6}},
		"name,x,y,note\nfar,1,2,\nnear,3,4,ok\n": {{1, 2}, {3, 4}},
		"age,2020,y\n1,2,3\n":                    {{1, 2, 3}},
		"Trial, site A, 2024\na,b,c\n1,2,3\n":    {{1, 2, 3}},
		"a;b\n1.234;0,5\n":                       {{1234, 0.5}},
		"Y,X\n1,2\n":                             {{2, 1}},
		"d50,d10\n1,2\n":                         {{1, 2}},
		"x1,x3,x2\n1,2,3\n":                      {{1, 3, 2}},
		"x[2],x[1]\n1,2\n":                       {{2, 1}},
		"id,x,y\n1,5,6\n2,7,8\n":                 {{5, 6}, {7, 8}},
		"run,rise\n5,6\n7,8\n":                   {{5, 6}, {7, 8}},
		"s,a\naverage,1\ngood,2\npoor,3\naverage,4\n": {{1}, {2}, {3}, {4}},
		"a;b\n1,234;0,5\n": {{1.234, 0.5}},
	} {
		if actual, err := readPoints(writeDataFile(t, text)); !reflect.DeepEqual(actual, expected) {
			t.Errorf("%q: got %v, %v; expected %v", text, actual, err, expected)
		}
	}
}

func TestPointsFollowTheirHeader(t *testing.T) {
	for _, c := range []struct{ text, variables, expected string }{
		{"k,a\n1,2\n", "a k", "[[2 1]]"},
		{"x,y\n1,2\n", "y x", "[[2 1]]"},
		{"f,K,note,A\nNaN,1,far,2\n", "a k", "[[2 1]]"},
		{"T,t\n1,2\n", "t T", "[[2 1]]"},
		{"a,rate\n1,2\n", "a k", "[[1 2]]"},
		{"t,b\n1,2\n", "t T", "[[1 2]]"},
		{"1,2\n", "k a", "[[1 2]]"},
		{"k,amplitude\n1,2\n", "a k", `"k" at the wrong position for variable 2, and no column "a"`},
		{"p,q,r\n1,2,3\n", "a k", `dimension 3, not 2 (columns "p", "q", "r")`},
	} {
		if actual := fmt.Sprint(readPoints(writeDataFile(t, c.text), strings.Fields(c.variables)...)); !strings.Contains(actual, c.expected) {
			t.Errorf("%q for %s: got %s, expected %s", c.text, c.variables, actual, c.expected)
		}
	}
}

func TestBooleansAreNumbers(t *testing.T) {
	table, err := ReadTable(writeDataFile(t, "a,b,c,d,y\nTrue,no,TRUE,yes,1\nfalse,Yes,,2,0\n"))
	if err != nil {
		t.Fatal(err)
	}
	if actual, err := table.ParseRowMajor([]int{0, 1}); !slices.Equal(actual, []float64{1, 0, 0, 1}) {
		t.Errorf("got %v, %v", actual, err)
	}
	_, err = table.ParseNumbers(2)
	assertErrorContains(t, err, "line 3", "empty")
	_, err = table.ParseNumbers(3)
	assertErrorContains(t, err, "line 2", `"yes"`)

	if table, err = ReadTable(writeDataFile(t, "Answers\nsmokes;ill\nTRUE;FALSE\nFALSE;FALSE\n")); err != nil {
		t.Fatal(err)
	}
	if actual, err := table.ParseRowMajor([]int{0, 1}); !slices.Equal(actual, []float64{1, 0, 0, 0}) || table.Names[1] != "ill" {
		t.Errorf("got %q, %v, %v", table.Names, actual, err)
	}
}

var invalidTables = map[string][]string{
	"a,b\n1,2\n2021_03,4\n": {"line 3", `"2021_03"`},
	"":                      {"empty"},
	"a,b\n":                 {"no row of numbers"},
	"PK\x03\x04\x14\x00":    {"not a text file", ".xlsx"},
	"time (min)  degrees  humidity\n0 90 41\n1 80 42\n": {"line 1", `"time (min)"`},
	"start time  degrees  humidity\n0 90 41\n1 80 42\n": {"line 2 has 3 cells", "line 1 has 4 names"},
	"a  b  c\n1  2  3\n4     6\n7  8  9\n":              {"line 3 has 2 cells"},
	"a,b\n1,2\n3,\x964\n":                               {"line 3", "not UTF-8", "CSV UTF-8"},
	"a,b\n(5),(2.5)\n1,2\n3,4\n":                        {"lines 1 and 2"},
	"a,b\n1,2\n3D1,4\n":                                 {"line 3"},
	"a,b\n1,2\n\n3,\n":                                  {"line 4", `column 2 ("b")`, "empty"},
	"a,b\n1,2\n3\n4,5\n":                                {"line 3", "column 2", "empty"},
	"a\tb\tc\n1\t\t2\n3\t4\t5\n":                        {"line 2", "column 2", "empty"},
	"a,b\r\n1,2\r\n3,NaN\r\n":                           {"line 3", `"NaN"`},
	"a,b\n1,2\n3,-inf\n":                                {"line 3", `"-inf"`},
	"a,b\n1,2\n3,1e999\n":                               {"line 3", `"1e999"`},
	"a,b\n#N/A,2\n3,4\n":                                {"line 2", `"#N/A"`},
	"a,b\nn/a,n/a\n3,4\n":                               {"line 2", `"n/a"`},
	"a,b\n1,2\na,b\n3,4\n":                              {"line 3", `"a" is not a number`},
	"a,b\nca. 1,x\n2,y\n3,x\n":                          {"line 2", `"ca. 1"`},
	"a,b\n,0\n1,1\n2,0\n":                               {"line 2", "empty"},
	"s,a\nA,1\nB,2\nC,4\nTotal,7\n":                     {"line 5", `"Total"`, "delete it"},
	"s,a\nA,1\nB,2\nC,3\n\nMEAN:,2\nSD,1\n":             {"line 6", `"MEAN"`},
	"a,b\n1,NaN\n":                                      {"line 2", `"NaN"`},
	"NA,1\n2,3\n4,5\n":                                  {"line 1", `"NA"`},
	"1.5x,1,2\n2,3,4\n4,5,6\n":                          {"line 1", `"1.5x"`},
	"a,b\nmg,kg\n1,2\n":                                 {"lines 1 and 2", "units"},
	"a,b\n1,5,0\n2,5,1\n":                               {"line 2 has 3 cells", "2 columns"},
	"a;b\n1,234;1\n987;0\n":                             {"line 2", `"1,234" is ambiguous`},
	"a\tb\n1.234\t1\n987\t0\n":                          {"line 2", `"1.234" is ambiguous`},
	"a,b\n\"1,234\",1\n987,0\n":                         {"line 2", `"1,234" is ambiguous`},
	"a;b\n1,5;1\n2.5;0\n":                               {"line 2", "line 3", "decimal mark"},
	"a,b,c\n1,2,\"x\n3,4,y\n5,6,z":                      {"line 2", "quote"},
	"0,1,2\n0.5,1,2\n1.5,2.5,3.5\n":                     {"line 1", "a point or a header"},
}

func TestInvalidTables(t *testing.T) {
	for text, parts := range invalidTables {
		t.Run(text, func(t *testing.T) {
			_, err := readPoints(writeDataFile(t, text))
			assertErrorContains(t, err, append(parts, "data.csv")...)
		})
	}
}

func TestUnusedColumnsMayHoldText(t *testing.T) {
	table, err := ReadTable(writeDataFile(t, "id;x;note\nA-1;0,5;\"two\nlines; really\"\n#2;1,5\n;2,5;5\" pipe\n"))
	if err != nil {
		t.Fatal(err)
	}
	if x, err := table.ParseNumbers(1); !slices.Equal(x, []float64{0.5, 1.5, 2.5}) {
		t.Errorf("got %v, %v", x, err)
	}
}

func TestHashInTextCellsIsData(t *testing.T) {
	table, err := ReadTable(writeDataFile(t, "color,room,# of items,y\n#ff0000,Apt # 5,1,2\n#12,#7,3,4\n#note\n"))
	if err != nil {
		t.Fatal(err)
	}
	if actual, err := table.ParseRowMajor([]int{2, 3}); !slices.Equal(actual, []float64{1, 2, 3, 4}) {
		t.Errorf("got %v, %v", actual, err)
	}
}

func TestWindows1252NameIsExplained(t *testing.T) {
	_, err := readPoints(writeDataFile(t, "d\xe9bit,a\n1,2\n"), "a", "débit")
	assertErrorContains(t, err, "line 1", "débit", "not UTF-8")
}

func TestScanRows(t *testing.T) {
	var actual []string
	err := ScanRows("log", strings.NewReader("\ufeffstep;f;verdict\r\n1;0,5;accepted\r\n\r\n2;-Inf;\r\n"), func(names []string, row Row) error {
		f, ok := ParseNumber(row.Cells[1])
		actual = append(actual, fmt.Sprint(names, row.Line, f, ok))
		return nil
	})
	if expected := []string{"[step f verdict] 2 0.5 true", "[step f verdict] 4 -Inf true"}; !slices.Equal(actual, expected) {
		t.Errorf("got %q, %v", actual, err)
	}
}

func TestColumnNames(t *testing.T) {
	table, err := ReadTable(writeDataFile(t, "t,T,dose,x,x\n1,2,3,4,5\n"))
	if err != nil {
		t.Fatal(err)
	}
	if i, err := table.FindColumn("T"); i != 1 || err != nil {
		t.Errorf("Column(T) = %d, %v", i, err)
	}
	_, err = table.FindColumn("dosis")
	assertErrorContains(t, err, `did you mean "dose"`)
	_, err = table.FindColumn("x")
	assertErrorContains(t, err, "column 4", "column 5")
}

func TestLabels(t *testing.T) {
	labelsOf := func(values string) (Labels, error) {
		table, err := ReadTable(writeDataFile(t, "x,y\n7,"+strings.ReplaceAll(values, " ", "\n7,")))
		if err != nil {
			t.Fatal(err)
		}
		return table.ParseLabels(1)
	}
	for _, values := range []string{"1 0 1.0", "+1 -1 1", "10 9 1e1", "Yes no YES", "TRUE FALSE true"} {
		if labels, err := labelsOf(values); !slices.Equal(labels.Signs, []float64{1, -1, 1}) {
			t.Errorf("%s: got %v, %v", values, labels, err)
		}
	}
	for values, expected := range map[string]string{
		"1 1":                   "has 1: 1",
		"2 0 1":                 "has 3: 0, 1, 2",
		"yes no yse":            `"yse" (first on line 4)`,
		"a b c d e f g h i j k": "has many",
		"1 (1) 1":               "two numbers or two words",
		"1 NA 1":                "line 3",
		"yes  no":               "empty",
	} {
		_, err := labelsOf(values)
		assertErrorContains(t, err, expected)
	}
}

func TestFileLimits(t *testing.T) {
	path := writeDataFile(t, cleanTable)
	if err := os.Truncate(path, maxBytes+1); err != nil {
		t.Fatal(err)
	}
	_, err := ReadText(path)
	assertErrorContains(t, err, "data.csv", "limit of 2 GB")
	_, err = ReadTable(writeDataFile(t, strings.Repeat("1,", maxLineBytes/2+1)))
	assertErrorContains(t, err, "limit of 32 MB")
	_, err = ReadTable(filepath.Dir(path))
	assertErrorContains(t, err, "directory")
}

func TestLineEndsSplitAcrossReads(t *testing.T) {
	head, err := readSample(normalizeLines(iotest.OneByteReader(strings.NewReader("a\r\n\r\nb\rc\n"))))
	if head != "a\n\nb\nc\n" {
		t.Errorf("got %q, %v", head, err)
	}
}

func generateTable(rows, columns int) (text string, values []float64) {
	random := rand.New(rand.NewPCG(1, 2))
	var b []byte
	for i := range rows * columns {
		values = append(values, random.NormFloat64())
		b = append(strconv.AppendFloat(b, values[i], 'g', -1, 64), ',')
		if (i+1)%columns == 0 {
			b[len(b)-1] = '\n'
		}
	}
	return string(b), values
}

func TestLongTableIsExact(t *testing.T) {
	text, expected := generateTable(20_000, 7)
	for _, text := range []string{text, strings.NewReplacer(",", ";", ".", ",", "\n", "\r\n").Replace(text)} {
		if points, err := readPoints(writeDataFile(t, text)); !slices.Equal(slices.Concat(points...), expected) {
			t.Errorf("the numbers changed; error %v", err)
		}
	}
	_, err := readPoints(writeDataFile(t, text+"1,2,x,4,5,6,7"))
	assertErrorContains(t, err, "line 20001, column 3")
}

func FuzzTable(f *testing.F) {
	for _, text := range equivalentTables {
		f.Add(text)
	}
	for text := range invalidTables {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		table, err := parseTable("fuzz", strings.NewReader(text), int64(len(text)))
		if err != nil {
			return
		}
		if table.RowCount == 0 || len(table.Names) == 0 {
			t.Fatalf("%d rows of %q", table.RowCount, table.Names)
		}
		for i := range table.Names {
			numbers, err := table.ParseNumbers(i)
			if err == nil && (len(numbers) != table.RowCount || slices.ContainsFunc(numbers, isNonFinite)) {
				t.Errorf("%d rows, but numbers %v", table.RowCount, numbers)
			}
			if labels, err := table.ParseLabels(i); err == nil && len(labels.Signs) != table.RowCount {
				t.Errorf("%d rows, but labels %v", table.RowCount, labels)
			}
		}
	})
}

func isNonFinite(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }

func BenchmarkRead(b *testing.B) {
	for _, rows := range []int{100, 100_000} {
		b.Run(fmt.Sprint(rows, "x100"), func(b *testing.B) {
			text, _ := generateTable(rows, 100)
			path := writeDataFile(b, text)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := ReadTable(path); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
