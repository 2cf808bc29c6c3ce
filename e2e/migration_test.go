//go:build unix

package e2e

import (
	"compress/gzip"
	"database/sql"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/store"
)

var viewNames = []string{"sweeps", "sweep_runs", "runs", "steps", "trials"}

// newFormat1Workspace returns a workspace whose results.db was written by the release with format 1.
func newFormat1Workspace(t *testing.T) workspace {
	u := newWorkspace(t)
	file, err := os.Open("testdata/format1/results.db.gz")
	u.requireNoError(err)
	defer file.Close()
	reader, err := gzip.NewReader(file)
	u.requireNoError(err)
	content, err := io.ReadAll(reader)
	u.requireNoError(err)
	u.writeFile("results.db", string(content))
	u.writeFile("g.toml", "problem = 'wood'")
	return u
}

// queryDirectly returns the sorted rows of a query, read without package store.
func (u workspace) queryDirectly(db, query string) (lines []string) {
	u.t.Helper()
	conn, err := sql.Open("sqlite3", u.getPath(db))
	u.requireNoError(err)
	defer conn.Close()
	rows, err := conn.Query(query)
	u.requireNoError(err)
	columns, _ := rows.Columns()
	cells, dest := make([]any, len(columns)), make([]any, len(columns))
	for i := range cells {
		dest[i] = &cells[i]
	}
	for rows.Next() {
		u.requireNoError(rows.Scan(dest...))
		lines = append(lines, fmt.Sprintf("%#v", cells))
	}
	u.requireNoError(rows.Err())
	slices.Sort(lines)
	return lines
}

// queryThroughStore is like queryDirectly, but uses a store.Reader.
func (u workspace) queryThroughStore(db, query string) (lines []string) {
	u.t.Helper()
	reader, err := store.Open(u.t.Context(), u.getPath(db))
	u.requireNoError(err)
	defer reader.Close()
	for cells, err := range reader.Rows(u.t.Context(), query) {
		u.requireNoError(err)
		lines = append(lines, fmt.Sprintf("%#v", cells))
	}
	slices.Sort(lines)
	return lines
}

func (u workspace) migrateDatabase(db string) {
	writer, err := store.Create(u.t.Context(), u.getPath(db), store.WriterOptions{})
	u.requireNoError(err)
	u.requireNoError(writer.Close())
}

func TestFormat1KeepsEveryRow(t *testing.T) {
	t.Parallel()
	u := newFormat1Workspace(t)
	original := u.readFiles("results.db*")
	u.writeFile("migrated.db", original["results.db"])
	u.migrateDatabase("migrated.db")
	u.runCommand("sweep", "merge", "results.db", "-db", "merged.db")

	for _, view := range viewNames {
		columns := strings.Split(u.queryDirectly("results.db", "SELECT group_concat(name) FROM pragma_table_info('"+view+"')")[0], `"`)[1]
		oldColumns, newColumns := columns, columns
		for _, name := range []string{"alpha_init", "restart", "fd_step"} { // now TEXT, with the number in another column
			oldColumns = strings.Replace(oldColumns, ","+name+",", fmt.Sprintf(",iif(typeof(%s) = 'text', %[1]s, 1.0 * %[1]s),", name), 1)
			newColumns = strings.Replace(newColumns, ","+name+",", fmt.Sprintf(",coalesce(%s_value, %[1]s),", name), 1)
		}
		expected := u.queryDirectly("results.db", "SELECT "+oldColumns+" FROM "+view)
		if actual := u.queryDirectly("migrated.db", "SELECT "+newColumns+" FROM "+view); len(expected) == 0 || !slices.Equal(actual, expected) {
			t.Errorf("the migration changed %s: %d rows, expected %d", view, len(actual), len(expected))
		}
		for _, query := range []string{"SELECT * FROM " + view, "SELECT name, substr(type, 1, 3) FROM pragma_table_info('" + view + "')"} {
			if actual, expected := u.queryThroughStore("results.db", query), u.queryDirectly("migrated.db", query); !slices.Equal(actual, expected) {
				t.Errorf("%s differs between format 1 and its migration:\n%.600v\n%.600v", query, actual, expected)
			}
		}
	}
	if !maps.Equal(u.readRunDigests("merged.db"), u.readRunDigests("migrated.db")) {
		t.Error("merging format 1 changed its runs")
	}
	for query, expected := range map[string]string{
		"SELECT DISTINCT solver, solver_version, options, x_scale, f_scale, safeguards, alpha_relative FROM runs": "builtin,1,{},none,none,1,0",
		"SELECT count(*) FROM runs WHERE (stop_reason IS NULL) != (outcome = 'max_steps')":                        "0",
		"SELECT DISTINCT stop_reason FROM runs WHERE message = 'f changed by less than ftol'":                     "ftol",
		"SELECT DISTINCT alpha_init FROM runs WHERE alpha_init = 1 OR alpha_init = 0.5 ORDER BY 1":                "0.5\n1",
		"SELECT DISTINCT restart_value, fd_step_value FROM runs WHERE restart = 5 AND fd_step = 1e-8":             "5,1e-08",
	} {
		if actual := u.queryCSV("results.db", query); actual != expected {
			t.Errorf("%s: got %q, expected %q", query, actual, expected)
		}
	}
	if !maps.Equal(u.readFiles("results.db*"), original) {
		t.Error("reading the format 1 file changed it")
	}
}

func TestKilledFormat1SweepIsInterruptedAfterMigration(t *testing.T) {
	t.Parallel()
	u := newFormat1Workspace(t)
	u.queryDirectly("results.db", "UPDATE sweep_rows SET status = 'running'")
	u.migrateDatabase("results.db")
	if rows := u.queryDirectly("results.db", "SELECT DISTINCT status FROM sweeps"); len(rows) != 1 || !strings.Contains(rows[0], "interrupted") {
		t.Errorf("the statuses are %v, expected interrupted", rows)
	}
}

func TestFormat1IsReadInReadOnlyDirectory(t *testing.T) {
	t.Parallel()
	u := newFormat1Workspace(t)
	u.requireNoError(os.Mkdir(u.getPath("out"), 0o777))
	for name, mode := range map[string]os.FileMode{"..": 0o755, "out": 0o777, "results.db": 0o444, ".": 0o555} {
		u.requireNoError(os.Chmod(u.getPath(name), mode))
	}
	t.Cleanup(func() { _ = os.Chmod(u.directory, 0o755) })
	for _, command := range []string{"sweeps", "health -sweep first", "best -sweep first", "runs", "show 1", "compare first second", "export trials -sweep first"} {
		u.startUnprivileged("inspect", strings.Fields(command)...).expectExit(0)
	}
	u.startUnprivileged("sweep", "merge", "results.db", "-db", "out/merged.db").expectExit(0, "194 new")
}

func TestKillDuringMigrationLeavesFormat1(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	template := newFormat1Workspace(t)
	// The migration of these runs exceeds the page cache, so it writes to the log before it commits.
	template.queryDirectly("results.db", `WITH RECURSIVE n(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n WHERE i < 150000)
		INSERT INTO run_rows (run_id, start_id, setting_id, outcome, tested, depth, x_final) SELECT i, 1, i, 'converged', 1, 0, printf('%100d', i) FROM n`)
	const summary = "SELECT count(*), sum(f_evals), (SELECT total(alpha) FROM trials) FROM runs WHERE run_id <= 150000"
	expected := template.queryDirectly("results.db", summary)
	for range 20 {
		u := template.cloneFiles("*")
		p := u.startSweep("-grid", "g.toml")
		u.waitUntil("the log", func() bool {
			info, err := os.Stat(u.getPath("results.db-wal"))
			return err == nil && info.Size() > 0 || p.hasExited()
		})
		p.killProcess()
		recovered := u.cloneFiles("results.db*")
		if !slices.Equal(recovered.queryDirectly("results.db", summary), expected) {
			t.Fatal("the kill changed the runs")
		}
		if recovered.queryDirectly("results.db", "SELECT 1 FROM pragma_user_version WHERE user_version = 1") != nil {
			u.runCommand("sweep", "-grid", "g.toml")
			if !slices.Equal(u.queryDirectly("results.db", summary), expected) {
				t.Fatal("the repeated migration changed the runs")
			}
			return
		}
	}
	t.Fatal("no kill interrupted the migration")
}

func TestEachViewColumnHasOneDeclaredType(t *testing.T) {
	t.Parallel()
	u := newFormat1Workspace(t)
	u.runCommand("sweep", "-grid", "g.toml")
	for _, view := range viewNames {
		var tests []string
		for line := range strings.SplitSeq(u.queryCSV("results.db", "SELECT name, lower(type) FROM pragma_table_info('"+view+"')"), "\n") {
			name, declared, _ := strings.Cut(strings.Replace(line+"$", ",int$", ",integer", 1), ",")
			if declared = strings.TrimSuffix(declared, "$"); !slices.Contains([]string{"integer", "real", "text"}, declared) {
				t.Errorf("%s.%s has the declared type %q", view, name, declared)
			}
			tests = append(tests, fmt.Sprintf("typeof(%s) NOT IN ('null', '%s')", name, declared))
		}
		if rows := u.queryDirectly("results.db", "SELECT * FROM "+view+" WHERE "+strings.Join(tests, " OR ")); rows != nil {
			t.Errorf("a row of %s has a value of another type: %s", view, rows[0])
		}
	}
	if views := u.queryDirectly("results.db", "SELECT name FROM sqlite_schema WHERE sql LIKE '%iif(%'"); views != nil {
		t.Errorf("SQLite 3.26 lacks iif, which %v use", views)
	}
	t.Run("pandas", func(t *testing.T) {
		workspace{t, u.directory}.runCommand(fixture.RequirePythonModules(t, "pandas", "pyarrow"), "-c", `import pandas, sqlite3
for view in "`+strings.Join(viewNames, " ")+`".split():
    pandas.read_sql(f"SELECT * FROM {view}", sqlite3.connect("results.db")).to_parquet(f"{view}.parquet")
assert {"1", "unit"} <= set(pandas.read_parquet("runs.parquet").alpha_init)`)
	})
	t.Run("RSQLite", func(t *testing.T) {
		workspace{t, u.directory}.runCommand(fixture.RequireRPackages(t, "RSQLite"), "-e", `options(warn = 2)
db <- DBI::dbConnect(RSQLite::SQLite(), "results.db")
tables <- sapply(strsplit("`+strings.Join(viewNames, " ")+`", " ")[[1]], function(view) DBI::dbReadTable(db, view))
stopifnot(c("1", "unit") %in% tables$runs$alpha_init, c("5", "powell") %in% tables$runs$restart)`)
	})
}
