package e2e

import (
	"bufio"
	"bytes"
	"database/sql"
	"encoding/csv"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	_ "github.com/mattn/go-sqlite3"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

func (u workspace) exportCSV(args ...string) [][]string {
	u.t.Helper()
	records, err := csv.NewReader(strings.NewReader(u.runCommand("inspect", append([]string{"export"}, args...)...))).ReadAll()
	if err != nil {
		u.t.Fatal(err)
	}
	return records
}

// isSameCell compares an exported cell with a view's, in which NaN is NULL.
func isSameCell(text string, cell any) bool {
	switch c := cell.(type) {
	case float64:
		x, err := strconv.ParseFloat(text, 64)
		return err == nil && x == c
	case int64:
		return text == strconv.FormatInt(c, 10)
	case string:
		return text == c
	}
	return text == "" || text == "NaN"
}

func TestExportsEqualTheViews(t *testing.T) {
	t.Parallel()
	u := newWorkspace(t)
	u.writeFile("grid.toml", `problem = "mgh"
		method = ["steepest", "bfgs"]
		search = ["armijo", "strong-wolfe", "golden"]
		alpha_init = 1
		max_iter = [20, 64]
		max_steps = 20`)
	u.runCommand("sweep", "-grid", "grid.toml")
	db, err := sql.Open("sqlite3", u.getPath("results.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const withRuns = " v JOIN runs USING (run_id) ORDER BY run_id, step"
	for view, rest := range map[string]string{"runs": " ORDER BY run_id", "steps": withRuns, "trials": withRuns + ", trial"} {
		records := u.exportCSV(view)
		if view == "runs" {
			for i := range records {
				records[i] = records[i][:len(records[i])-2] // the view lacks sweep_id and solved
			}
		}
		columns := slices.Clone(records[0])
		for i := slices.Index(columns, "step"); i >= 0 && i < len(columns); i++ {
			columns[i] = "v." + columns[i]
		}
		rows, err := db.Query("SELECT " + strings.Join(columns, ", ") + " FROM " + view + rest)
		if err != nil {
			t.Fatal(err)
		}
		cells := make([]any, len(records[0]))
		for i := range cells {
			cells[i] = new(any)
		}
		n := 1
		for ; rows.Next() && n < len(records) && rows.Scan(cells...) == nil; n++ {
			if !slices.EqualFunc(records[n], cells, func(text string, cell any) bool { return isSameCell(text, *cell.(*any)) }) {
				t.Fatalf("row %d of %s is not the view's: %q", n, view, records[n])
			}
		}
		if expected := u.queryCSV("results.db", "SELECT count(*) FROM "+view); n != len(records) || strconv.Itoa(n-1) != expected {
			t.Errorf("%s: %d rows exported, %d compared, %s in the view", view, len(records)-1, n-1, expected)
		}
		rows.Close()
	}
}

const largeGrid = `problem = "rosenbrock"
	method = "steepest"
	search = "armijo"
	alpha_init = 1
	rho = 0.8
	initial_points = { random = 45, low = -2, high = 2, seed = 1 }`

func TestLargeExport(t *testing.T) {
	t.Parallel()
	u := newWorkspace(t)
	u.writeFile("grid.toml", largeGrid)
	u.runCommand("sweep", "-grid", "grid.toml")
	stdout, stderr, _ := u.runWithStatus("inspect", "export", "trials", "-columns", "trial")
	rows := strconv.Itoa(strings.Count(stdout, "\n") - 1)
	if expected := u.queryCSV("results.db", "SELECT sum(trials) FROM runs"); rows != expected || !strings.Contains(stderr, "1,048,576") {
		t.Errorf("%s of %s rows, and the note %q", rows, expected, stderr)
	}

	u.writeFile("out.csv", "good")
	export := u.newCommand("inspect", "export", "trials", "-o", "out.csv")
	if err := export.Start(); err != nil {
		t.Fatal(err)
	}
	listTemporaryFiles := func() []string { names, _ := filepath.Glob(u.getPath(".inspect-*")); return names }
	for deadline := time.Now().Add(time.Minute); listTemporaryFiles() == nil && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	export.Process.Signal(os.Interrupt)
	export.Wait()
	if left, _ := os.ReadFile(u.getPath("out.csv")); string(left) != "good" || listTemporaryFiles() != nil || export.ProcessState.ExitCode() != 130 {
		t.Errorf("an interrupted export ended with %v, and left %.20q and %v", export.ProcessState, left, listTemporaryFiles())
	}
}

func TestExportsDuringASweepHoldWholeRuns(t *testing.T) {
	t.Parallel()
	u := newWorkspace(t)
	u.writeFile("grid.toml", largeGrid+"\nmax_steps = 3")
	u.runCommand("sweep", "-grid", "grid.toml")
	sweep := u.newCommand("sweep", "-grid", "grid.toml", "-workers", "1", "-set", "initial_points={random=1000000, low=-2, high=2, seed=2}")
	if err := sweep.Start(); err != nil {
		t.Fatal(err)
	}
	defer sweep.Wait()
	defer sweep.Process.Signal(os.Interrupt)
	waitForMoreRuns := func(runs int) int {
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			if n, _ := strconv.Atoi(u.queryCSV("results.db", "SELECT count(*) FROM runs")); n > runs {
				return n
			}
		}
		t.Fatalf("the sweep stays at %d runs", runs)
		return 0
	}
	waitForMoreRuns(500)

	// Until its pipe is read, the export stands still in its read transaction.
	export := u.newCommand("inspect", "export", "trials", "-columns", "run_id,trials")
	var notes strings.Builder
	export.Stderr = &notes
	pipe, _ := export.StdoutPipe()
	if err := export.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(pipe)
	lines.ReadString('\n')
	waitForMoreRuns(waitForMoreRuns(0))
	text, _ := io.ReadAll(lines)
	if err := export.Wait(); err != nil || len(text) == 0 || !strings.Contains(notes.String(), "unfinished (running)") {
		t.Fatalf("%v after %d bytes: %s", err, len(text), &notes)
	}
	seen := map[string]int{}
	for line := range strings.FieldsSeq(string(text)) {
		seen[line]++
	}
	for line, n := range seen {
		if !strings.HasSuffix(line, ","+strconv.Itoa(n)) {
			t.Fatalf("%d rows for the run and trials %s", n, line)
		}
	}
}

// A sheetCell is a cell as LibreOffice understood it.
type sheetCell struct {
	Type    string `xml:"value-type,attr"`
	Value   string `xml:"value,attr"`
	Formula string `xml:"formula,attr"`
	Text    string `xml:"p"`
}

func (u workspace) openInLibreOffice(file string, options ...string) (rows [][]sheetCell) {
	u.t.Helper()
	u.runCommand(fixture.RequireProgram(u.t, "soffice"), slices.Concat([]string{"-env:UserInstallation=file://" + u.getPath("profile"), "--headless"},
		options, []string{"--convert-to", "fods", file})...)
	text, err := os.ReadFile(u.getPath(strings.TrimSuffix(file, filepath.Ext(file)) + ".fods"))
	var document struct {
		Rows []struct {
			Cells []sheetCell `xml:"table-cell"`
		} `xml:"body>spreadsheet>table>table-row"`
	}
	if err != nil || xml.Unmarshal(text, &document) != nil {
		u.t.Fatalf("LibreOffice did not convert %s (%v)", file, err)
	}
	for _, row := range document.Rows {
		rows = append(rows, row.Cells)
	}
	return rows
}

func TestExportsOpenInLibreOffice(t *testing.T) {
	t.Parallel()
	u := newWorkspace(t)
	names := []string{"=A1", "-x*exp(-x)", `Größe; "α", 日本`}
	u.writeFile("grid.toml", `max_steps = 0
		gtol = 1.5e-30
		initial_points = [[0.5]]
		problem = [{ formula = "x - 2", name = '`+strings.Join(names, `' }, { formula = "x - 2", name = '`)+`' }]`)
	u.runCommand("sweep", "-grid", "grid.toml")
	for _, c := range []struct{ file, export, filter string }{
		{"book.xlsx", "-format=xlsx", "Calc MS Excel 2007 XML"},
		{"plain.csv", "-format=csv", "CSV:44,34,76,1,,1033"},
		{"german.csv", "-decimal-comma", "CSV:59,34,76,1,,1031"},
	} {
		u.runCommand("inspect", "export", "runs", "-columns", "run_id,problem,f_start,gtol,initial_point", c.export, "-o", c.file)
		rows := u.openInLibreOffice(c.file, "--infilter="+c.filter)
		if len(rows) <= len(names) || rows[0][0].Text != "run_id" {
			t.Fatalf("%s opens as %v", c.file, rows)
		}
		for i, name := range names {
			row := rows[1+i]
			gtol, _ := strconv.ParseFloat(row[3].Value, 64)
			if row[1].Type != "string" || row[1].Formula != "" || strings.TrimPrefix(row[1].Text, "'") != name ||
				row[2].Type != "float" || row[2].Value != "-1.5" || gtol != 1.5e-30 || row[4].Text != "[0.5]" {
				t.Errorf("%s: the run of %s opens as %+v", c.file, name, row)
			}
		}
	}
}

func TestEveryColumnIsDocumented(t *testing.T) {
	t.Parallel()
	u := newWorkspace(t)
	u.writeFile("grid.toml", `problem = "rosenbrock"`)
	u.runCommand("sweep", "-grid", "grid.toml")
	page, err := os.ReadFile(filepath.Join(fixture.GetRootDirectory(), "docs", "record.md"))
	if err != nil {
		t.Fatal(err)
	}
	parameters, err := os.ReadFile(filepath.Join(fixture.GetRootDirectory(), "docs", "parameters.md"))
	if err != nil {
		t.Fatal(err)
	}
	parameters, _, _ = bytes.Cut(parameters, []byte("| method | direction |"))
	for _, view := range []string{"sweeps", "runs", "steps", "trials"} {
		_, section, _ := strings.Cut(string(page), "\n## "+view+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		for column := range strings.FieldsSeq(u.queryCSV("results.db", "SELECT name FROM pragma_table_info('"+view+"')")) {
			isParameter := view == "runs" && strings.Contains(string(parameters), "\n| `"+column+"` |")
			if !isParameter && !strings.Contains(section, "`"+column+"`") {
				t.Errorf("docs/record.md lacks %s.%s", view, column)
			}
		}
	}
}
