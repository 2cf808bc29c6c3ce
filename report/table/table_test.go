package table

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"

	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/internal/terminal"
)

func writeTable(t *testing.T, table *Table, format Format) (text, notes string) {
	t.Helper()
	var out strings.Builder
	list, err := table.Write(&out, format)
	if err != nil {
		t.Fatal(err)
	}
	return out.String(), strings.Join(list, "\n")
}

func TestFormats(t *testing.T) {
	table := New("name", "α", "n", "n")
	table.Title, table.Notes = "Title", []string{"a remark"}
	table.AddRow("=A1", -1.0/3, 7, true)
	table.AddRow("a,\"b\"\x1b[2J\n", math.Inf(1), int64(-12), nil)
	table.AddRow("日本", math.NaN(), 1e-300, false)
	for format, expected := range map[Format]string{
		Text: `Title
name              α       n  n
----------  -------  ------  ---
=A1         -0.3333       7  yes
a,"b"�[2J       Inf     -12  -
日本            NaN  1e-300  no
`,
		CSV: "name,α,n,n\n'=A1,-0.3333333333333333,7,true\n\"a,\"\"b\"\"\x1b[2J\n\",Inf,-12,\n日本,NaN,1e-300,false\n",
		JSON: `[
{"name":"=A1","α":-0.3333333333333333,"n":7,"n_2":true},
{"name":"a,\"b\"\u001b[2J\n","α":"Infinity","n":-12,"n_2":null},
{"name":"日本","α":"NaN","n":1e-300,"n_2":false}
]
`,
	} {
		if actual, notes := writeTable(t, table, format); actual != expected || notes != "a remark" {
			t.Errorf("%s: actual\n%s%q, expected\n%s", format, actual, notes, expected)
		}
	}
}

func TestNoRows(t *testing.T) {
	for format, expected := range map[Format]string{Text: "a  b\n-  -\n", CSV: "a,b\n", JSON: "[]\n"} {
		if actual, _ := writeTable(t, New("a", "b"), format); actual != expected {
			t.Errorf("%s: got %q, expected %q", format, actual, expected)
		}
	}
}

func TestSingleEmptyCellIsQuoted(t *testing.T) {
	table := &Table{Columns: []Column{{Name: "a"}}, Rows: [][]any{{1}, {nil}, {2}}}
	if actual, _ := writeTable(t, table, CSV); actual != "a\n1\n\"\"\n2\n" {
		t.Errorf("got %q", actual)
	}
}

func TestFloatsRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range 20_000 {
		x := math.Float64frombits(rng.Uint64())
		if i%2 == 0 {
			x = math.Ldexp(rng.NormFloat64(), rng.IntN(140)-70)
		}
		text := FormatExact(x)
		if parsed, _ := strconv.ParseFloat(text, 64); parsed != x && !math.IsNaN(x) || len(text) > 24 || !json.Valid(appendJSON(nil, x)) {
			t.Fatalf("%x is written as %s", x, text)
		}
	}
}

func TestColumnsAreOmittedByDropPriority(t *testing.T) {
	table := &Table{Columns: []Column{{Name: "long"}, {Name: "goes", Drop: 2}, {Name: "stays", Drop: 1}, {Name: "b"}, {Name: "c"}}}
	cell := strings.Repeat("x", 22)
	table.AddRow(strings.Repeat("y", 200), cell, cell, cell, cell)
	actual, notes := writeTable(t, table, Text)
	if header := strings.Fields(actual)[:4]; !slices.Equal(header, []string{"long", "stays", "b", "c"}) ||
		!strings.Contains(actual, strings.Repeat("y", 27)+"…") || !strings.Contains(notes, "omitted goes; truncated long") {
		t.Errorf("got\n%s%s", actual, notes)
	}
}

func TestWrappedTextIsComplete(t *testing.T) {
	table := &Table{Columns: []Column{{Name: "n"}, {Name: "remedy", Wrap: true}}}
	table.AddRow(1, strings.Repeat("word ", 60))
	if actual, notes := writeTable(t, table, Text); strings.Count(actual, "word") != 60 || notes != "" {
		t.Errorf("got\n%s%s", actual, notes)
	}
}

func TestRandomTablesFitWithoutTruncatingNumbers(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	generateText := func(maxLength int) string {
		letters := []rune("ab 日α\x1b\t\n\u009b\u202e")
		text := make([]rune, rng.IntN(maxLength))
		for i := range text {
			text[i] = letters[rng.IntN(len(letters))]
		}
		return string(text)
	}
	for range 300 {
		table := &Table{Title: generateText(300), Columns: []Column{{Name: generateText(150), Formatter: FormatExact}}}
		row := []any{rng.NormFloat64() * 1e-200}
		for range rng.IntN(20) {
			table.Columns = append(table.Columns, Column{Name: generateText(40), Drop: rng.IntN(3), Wrap: rng.IntN(4) == 0})
			row = append(row, []any{generateText(150), rng.Int64(), nil}[rng.IntN(3)])
		}
		table.AddRow(row...)
		actual, _ := writeTable(t, table, Text)
		for line := range strings.SplitSeq(actual, "\n") {
			if runewidth.StringWidth(line) > maxLineWidth || strings.ContainsFunc(line, terminal.IsControlCharacter) {
				t.Fatalf("the line %q in\n%s", line, actual)
			}
		}
		if !strings.Contains(actual, FormatExact(row[0])) {
			t.Fatalf("%v is not in\n%s", row[0], actual)
		}
	}
}

func TestTextFormatLimitsRows(t *testing.T) {
	table := New("n")
	table.Stream = func(yield func([]any, error) bool) {
		for yield([]any{1}, nil) {
		}
	}
	if actual, notes := writeTable(t, table, Text); strings.Count(actual, "1") != MaxRows || !strings.Contains(notes, "only the first") {
		t.Errorf("got %d rows and %q", strings.Count(actual, "1"), notes)
	}
}

func TestStreamErrorIsReturned(t *testing.T) {
	streamErr, table := errors.New("broken"), New("n")
	table.Stream = func(yield func([]any, error) bool) { _ = yield([]any{1}, nil) && yield(nil, streamErr) }
	for _, format := range []Format{Text, CSV, JSON, LaTeX, Markdown} {
		if _, err := table.Write(new(strings.Builder), format); err != streamErr {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func TestMarkupFormats(t *testing.T) {
	table := New("max_iter", "α")
	table.AddRow("[a|b] <i> _50%_", -0.5)
	table.AddRow("Größe -- strong-wolfe", 2.5e-30)
	table.AddRow(nil, 1e-8)
	table.Highlights = map[[2]int]bool{{0, 1}: true}
	for format, expected := range map[Format]string{
		Markdown: `| max_iter | α |
|---|--:|
| \[a\|b\] \<i\> \_50%\_ | **-0.5** |
| Größe -- strong-wolfe | 2.5e-30 |
| - | 1e-08 |
`,
		LaTeX: `% Requires \usepackage{booktabs}
\begin{tabular}{lr}
\toprule
max\_iter & $\alpha$ \\
\midrule
{[}a$|$b] $<$i$>$ \_50\%\_ & \textbf{\boldmath $-0.5$} \\
Gr\"{o}\ss{}e {-}{-} strong-wolfe & $2.5\times10^{-30}$ \\
-- & $10^{-8}$ \\
\bottomrule
\end{tabular}
`,
	} {
		if actual, _ := writeTable(t, table, format); actual != expected {
			t.Errorf("%s: got\n%sexpected\n%s", format, actual, expected)
		}
	}
}

func TestLaTeXCompilesWithAnyText(t *testing.T) {
	pdflatex, directory := fixture.RequireProgram(t, "pdflatex"), t.TempDir()
	short, long := New("*a", "]"), New("n", "text")
	short.Title = "two\nlines \\undefined"
	short.AddRow(`[1]\input{missing}`, `^^5cundefined $$ %`)
	short.Highlights = map[[2]int]bool{{0, 1}: true}
	for r := range latexCommands {
		short.AddRow("*"+string(r)+string(r), "a"+string(r)+"b")
	}
	for r := range rune(maxTabularRows + 500) { // ASCII, Latin, accents, Greek and Cyrillic
		long.AddRow(string(r), "a"+string(r)+"\u0301\u0308")
	}
	shortText, shortNotes := writeTable(t, short, LaTeX)
	longText, longNotes := writeTable(t, long, LaTeX)
	if shortNotes != "" || !strings.Contains(longNotes, "code points") {
		t.Errorf("notes %q and %q; expected only the second, on code points", shortNotes, longNotes)
	}
	document := `\documentclass{article}\usepackage{booktabs}\begin{document}` + "\n" + shortText + "\n" + longText + `\end{document}`
	if err := os.WriteFile(filepath.Join(directory, "tables.tex"), []byte(document), 0o644); err != nil {
		t.Fatal(err)
	}
	command := exec.Command(pdflatex, "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "-draftmode", "tables.tex")
	command.Dir = directory
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output[max(0, len(output)-1000):])
	}
}
