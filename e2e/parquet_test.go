package e2e

import (
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

// nonfiniteGrid has NaN, Inf and missing values. In the problem "α" the first four trials are NaN,
// and the fifth is f(0.78125) = 5·0.78125² − log 0.78125 = 3.2986178904.
const nonfiniteGrid = `method = "steepest"
search = "armijo"
max_iter = 8
max_steps = 1
[[grid]]
problem = { formula = "5*x^2 - log(x)", name = "α" }
initial_points = [[2]]
alpha_init = 1
[[grid]]
problem = { formula = "exp(x) + exp(-x)", name = "huge" }
initial_points = [[50]]
alpha_init = 1
[[grid]]
problem = { formula = "sqrt(x)", name = "root" }
initial_points = [[-4]]
alpha_init = "unit"`

func newParquetWorkspace(t *testing.T) workspace {
	if testing.Short() {
		t.Skip("starts Python or R")
	}
	u := newWorkspace(t)
	u.writeFile("grid.toml", nonfiniteGrid)
	u.runCommand("sweep", "-grid", "grid.toml")
	for _, rows := range []string{"runs", "steps", "trials"} {
		u.runCommand("inspect", "export", rows, "-o", rows+".parquet")
	}
	return u
}

func TestParquetInPandasAndDuckDB(t *testing.T) {
	t.Parallel()
	python, u := fixture.RequirePythonModules(t, "pandas", "pyarrow", "duckdb", "openpyxl"), newParquetWorkspace(t)
	u.runCommand("inspect", "export", "runs", "-where", "false", "-o", "empty.parquet")
	u.runCommand("inspect", "export", "runs", "-o", "runs.xlsx")
	// Over 131,072 trials fill several row groups.
	u.writeFile("large.toml", `problem = "mgh"
		method = ["steepest", "bfgs", "cg"]
		search = ["armijo", "strong-wolfe", "golden"]
		max_steps = 100`)
	u.runCommand("sweep", "-grid", "large.toml", "-db", "large.db")
	for _, rows := range []string{"runs", "steps", "trials"} {
		u.runCommand("inspect", "export", rows, "-db", "large.db", "-o", "large-"+rows+".parquet")
	}
	u.runCommand("inspect", "plot", "performance", "-db", "large.db", "-where", "search = 'armijo'", "-o", "profile.csv")
	u.runCommand("inspect", "export", "runs", "-db", "large.db", "-where", "search = 'armijo'", "-o", "profiled.parquet")
	u.runCommand(python, "-c", `
import sqlite3, duckdb, openpyxl, pandas as pd, pyarrow.parquet as pq
def query(sql): return duckdb.sql(sql).fetchall()
assert query("SELECT count(*) FILTER (isnan(f)), count(f), count(slope), round(min(f), 9) FROM 'trials.parquet' WHERE problem = 'α'") == [(4, 5, 0, 3.29861789)]
assert query("SELECT DISTINCT isinf(f) FROM 'trials.parquet' WHERE problem = 'huge'") == [(True,)]
assert query("SELECT isnan(f_start), grad_norm, sweep_id, solved FROM 'runs.parquet' WHERE problem = 'root'") == [(True, None, 1, 0)]
assert query("SELECT typeof(run_id), typeof(c2), typeof(alpha_init), typeof(memory) FROM 'runs.parquet' LIMIT 1") == [("BIGINT", "DOUBLE", "VARCHAR", "BIGINT")]
assert pq.read_schema("empty.parquet") == pq.read_schema("runs.parquet") and pd.read_parquet("empty.parquet").empty

assert pq.ParquetFile("large-trials.parquet").num_row_groups > 1
for view, keys in [("runs", "run_id"), ("steps", "run_id, step"), ("trials", "run_id, step, trial")]:
    expected = pd.read_sql(f"SELECT * FROM {view} ORDER BY {keys}", sqlite3.connect("large.db"))
    actual = pd.read_parquet(f"large-{view}.parquet")
    for name in expected:
        assert (actual[name].isna() == expected[name].isna()).all() and list(actual[name].dropna()) == list(expected[name].dropna()), (view, name)

# A reader can recompute a performance profile from an export.
runs = pd.read_parquet("profiled.parquet")
solved = runs[runs.solved == 1].assign(cost=lambda r: r.f_evals + r.g_evals)
solved["ratio"] = solved.cost / solved.groupby("start_id").cost.transform("min")
points = pd.read_csv("profile.csv")
assert points.series.nunique() > 1 and points.budget.max() > 1, points
for point in points.itertuples():
    count = ((solved.method == point.series.split()[0]) & (solved.ratio <= point.budget * (1 + 1e-12))).sum()
    assert abs(count / runs.start_id.nunique() - point.solved_fraction) < 1e-12, point

sheet = openpyxl.load_workbook("runs.xlsx", read_only=True).active
assert (sheet.max_row, sheet.max_column) == (4, len(runs.columns)) and len(list(sheet.values)) == 4
`)
}

func TestParquetInR(t *testing.T) {
	t.Parallel()
	rscript, u := fixture.RequireRPackages(t, "nanoparquet"), newParquetWorkspace(t)
	u.writeFile("check.R", `trials <- nanoparquet::read_parquet("trials.parquet")
		first <- trials[trials$run_id == 1, ]
		runs <- nanoparquet::read_parquet("runs.parquet")
		stopifnot(sum(is.nan(first$f)) == 4, abs(first$f[5] - 3.2986178904) < 1e-9, is.na(first$slope), !is.nan(first$slope),
			first$problem == "\u03b1", runs$alpha_init[c(1, 3)] == c("1", "unit"), nrow(nanoparquet::read_parquet("steps.parquet")) == 2)`)
	u.runCommand(rscript, "check.R")
}
