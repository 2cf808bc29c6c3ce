"""A sweep as a careful user writes it with the standard library: baseline.py GRID.toml OUT.db."""

import sqlite3
import sys
from contextlib import closing
from functools import cache, partial

from descent import Cell, Pool, read_cells, run_descent

SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
CREATE TABLE runs (
    run_id INTEGER PRIMARY KEY, c1, rho, max_iter, x0, y0, max_steps, gtol,
    outcome, f_final, grad_norm, steps, trials
);
CREATE TABLE steps (
    run_id, step, alpha, slope, f, grad_norm, trials, PRIMARY KEY (run_id, step)
) WITHOUT ROWID;
CREATE TABLE trials (
    run_id, step, trial, alpha, f, accepted, PRIMARY KEY (run_id, step, trial)
) WITHOUT ROWID;
"""

STEPS_PER_COMMIT = 1000


@cache
def get_connection(path: str) -> sqlite3.Connection:
    """Return this worker's connection."""
    db = sqlite3.connect(path, timeout=600)
    db.execute("PRAGMA synchronous = NORMAL")
    return db


def record_runs(path: str, cells: list[Cell]) -> None:
    """Make some runs, and only then take the lock, to commit them together."""
    results = [(cell, run_descent(cell)) for cell in cells]
    with get_connection(path) as db:
        db.executemany(
            "INSERT INTO runs VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)",
            [(*c, r.outcome, r.f, r.grad_norm, len(r.steps), len(r.trials)) for c, r in results],
        )
        if len(results) == 1:  # an id written into the statement saves a copy of each row
            cell, result = results[0]
            db.executemany(f"INSERT INTO steps VALUES ({cell.run_id},?,?,?,?,?,?)", result.steps)
            db.executemany(f"INSERT INTO trials VALUES ({cell.run_id},?,?,?,?,?)", result.trials)
            return
        db.executemany(
            "INSERT INTO steps VALUES (?,?,?,?,?,?,?)",
            [(c.run_id, *step) for c, r in results for step in r.steps],
        )
        db.executemany(
            "INSERT INTO trials VALUES (?,?,?,?,?,?)",
            [(c.run_id, *trial) for c, r in results for trial in r.trials],
        )


def main(grid: str, path: str) -> None:
    """Run the grid on all cores, and leave one file."""
    cells = read_cells(grid)
    size = max(1, STEPS_PER_COMMIT // cells[0].max_steps)
    batches = [cells[i : i + size] for i in range(0, len(cells), size)]
    with closing(sqlite3.connect(path)) as db:
        db.executescript(SCHEMA)
    with Pool() as pool:
        pool.map(partial(record_runs, path), batches, chunksize=1)
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


if __name__ == "__main__":
    main(*sys.argv[1:])
