"""A sweep kept by Optuna: with_optuna.py store|file DIRECTORY [GRID.toml].

With no grid, it reads the record back and prints the number of line-search trials. A run is one
Optuna trial, added whole: that skips the sampler, and a write for each parameter and value.
"""

import gc
import pickle
import sys
from functools import partial
from pathlib import Path

import optuna
from descent import Cell, Pool, read_cells, run_descent
from optuna.distributions import FloatDistribution
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial

DISTRIBUTIONS = dict.fromkeys(Cell._fields, FloatDistribution(-1e9, 1e9))


def open_study(directory: Path) -> optuna.Study:
    """Open or create the study."""
    storage = JournalStorage(JournalFileBackend(str(directory / "journal.log")))
    return optuna.create_study(storage=storage, study_name="sweep", load_if_exists=True)


def create_trial(mode: str, directory: Path, cell: Cell) -> FrozenTrial:
    """Execute one run, and put its trace in the trial or in a file, as upload_artifact would."""
    result = run_descent(cell)
    attrs: dict[str, object] = {"outcome": result.outcome, "grad_norm": result.grad_norm}
    if mode == "file":
        attrs["file"] = name = f"{cell.run_id}.pickle"
        (directory / name).write_bytes(pickle.dumps((result.steps, result.trials)))
    else:
        attrs |= {"steps": result.steps, "trials": result.trials}
    return optuna.trial.create_trial(
        params=cell._asdict(), distributions=dict(DISTRIBUTIONS), value=result.f, user_attrs=attrs
    )


def count_trials(mode: str, directory: Path) -> int:
    """Count the line-search trials in the record."""
    records = [trial.user_attrs for trial in open_study(directory).get_trials(deepcopy=False)]
    if mode == "file":
        return sum(len(pickle.loads((directory / r["file"]).read_bytes())[1]) for r in records)
    return sum(len(r["trials"]) for r in records)


def main(mode: str, directory: Path, grid: str | None = None) -> None:
    """Compute on all cores. One process writes, since each writer replays the whole journal."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    if grid is None:
        print(count_trials(mode, directory))
        return
    directory.mkdir()
    with Pool() as pool:
        gc.disable()  # the study holds millions of tuples, none of them in a cycle
        study = open_study(directory)
        for trial in pool.imap_unordered(partial(create_trial, mode, directory), read_cells(grid)):
            study.add_trial(trial)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), *sys.argv[3:])
