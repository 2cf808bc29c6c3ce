"""A sweep kept by MLflow: with_mlflow.py store|file DIRECTORY [GRID.toml].

With no grid, it reads the record back and prints the number of line-search trials. The client
writes straight to SQLite, with no server, in batches.
"""

import pickle
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from functools import cache, partial
from pathlib import Path

from descent import Cell, Pool, Result, read_cells, run_descent
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

TRACE = "trace.pickle"


@cache
def get_client(directory: Path) -> MlflowClient:
    """Return this process's client."""
    return MlflowClient(f"sqlite:///{directory / 'mlflow.db'}?timeout=600")


def build_trace_metrics(result: Result, now: int) -> list[Metric]:
    """Return the fewest metrics that hold the trace: the rest follows from each step's trials."""
    metrics: list[Metric] = []
    for n, (_, _, alpha, f, _) in enumerate(result.trials):
        metrics += Metric("alpha", alpha, now, n), Metric("f", f, now, n)
    for step, _, slope, _, norm, trials in result.steps:
        values = {"slope": slope, "grad_norm": norm, "trials": trials}
        metrics += (Metric(key, value, now, step) for key, value in values.items())
    return metrics


def record_run(mode: str, directory: Path, experiment: str, cell: Cell) -> None:
    """Execute one run, and log it."""
    tracker, result, now = get_client(directory), run_descent(cell), int(1000 * time.time())
    run = tracker.create_run(experiment, tags={"outcome": result.outcome}).info.run_id
    metrics = [Metric("f_final", result.f, now, 0), Metric("norm_final", result.grad_norm, now, 0)]
    if mode == "file":
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            path = Path(scratch, TRACE)
            path.write_bytes(pickle.dumps((result.steps, result.trials)))
            tracker.log_artifact(run, str(path))
    else:
        metrics += build_trace_metrics(result, now)
    tracker.log_batch(run, metrics, [Param(key, str(v)) for key, v in cell._asdict().items()])
    tracker.set_terminated(run)


def count_trials(mode: str, directory: Path) -> int:
    """Count the line-search trials in the record."""
    if mode == "file":
        return sum(len(pickle.loads(path.read_bytes())[1]) for path in directory.rglob(TRACE))
    with closing(sqlite3.connect(directory / "mlflow.db")) as db:
        return int(db.execute("SELECT count(*) FROM metrics WHERE key = 'alpha'").fetchone()[0])


def main(mode: str, directory: Path, grid: str | None = None) -> None:
    """Run the grid on all cores."""
    if grid is None:
        print(count_trials(mode, directory))
        return
    directory.mkdir()
    with closing(sqlite3.connect(directory / "mlflow.db")) as db:
        db.execute("PRAGMA journal_mode = WAL")
    with Pool() as pool:  # forked first, so that no worker inherits a connection
        experiment = get_client(directory).create_experiment(
            "sweep", (directory / "artifacts").as_uri()
        )
        pool.map(partial(record_run, mode, directory, experiment), read_cells(grid), chunksize=1)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve(), *sys.argv[3:])
