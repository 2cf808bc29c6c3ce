"""Measure `sweep tune`, irace and Optuna against the full grid of a scenario.

Usage: tuning_peers.py SWEEP GRID DATABASE TUNER SEED_COUNT

DATABASE must hold the full grid as sweep 1. A run costs f_evals + g_evals, or 10 times max_evals if
it did not converge, and a setting's score is its geometric mean cost. A tuner is charged for each run
up to its cap. The script prints the medians over the seeds of: the charge from which the incumbent
stays within 5% of the best score, the final excess over the best score, and the final charge;
and then the number of seeds that ended within 5%.
"""

import json
import math
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

KEYS = [
    "method", "search", "alpha_init", "c1", "c2", "rho", "max_iter", "memory", "cg_formula", "restart",
]  # fmt: skip
DEFAULTS = ["lbfgs", "wolfe", "unit", 1e-4, 0.9, 0.5, 64, 15, "polak-ribiere", "powell"]
TOLERANCE = 0.05
MAX_OPTUNA_TRIALS = 400
# irace plans for its budget, so it is charged only for the smallest with which it succeeds.
IRACE_BUDGETS = (100_000, 300_000, 1_000_000)

# Each change of incumbent as (charge, setting index). The last element holds the final charge.
History = list[tuple[int, int]]


class Grid:
    """The runs of sweep 1, as matrices of settings by instances."""

    def __init__(self, database: str) -> None:
        runs: dict[tuple[object, ...], list[tuple[int, int]]] = {}
        for evals, converged, self.cutoff, *setting in sqlite3.connect(database).execute(
            f"SELECT f_evals + g_evals, converged, max_evals, {', '.join(KEYS)} "
            "FROM sweep_runs JOIN runs USING (run_id) WHERE sweep_id = 1 ORDER BY setting_id, start_id"
        ):
            runs.setdefault(tuple(setting), []).append((evals, converged))
        self.settings = list(runs)
        self.indexes = {setting: index for index, setting in enumerate(runs)}
        self.evals, converged = np.moveaxis(np.array(list(runs.values())), 2, 0)
        self.log_costs = np.log(np.where(converged, self.evals, 10 * self.cutoff))
        scores = self.log_costs.mean(axis=1)
        self.regrets = np.expm1(scores - scores.min())
        columns = [{v for v in column if v is not None} for column in zip(*runs, strict=True)]
        self.axes = [sorted(column) for column in columns]
        self.default = max(range(len(runs)), key=self.match_defaults)

    def match_defaults(self, index: int) -> list[bool]:
        expected = list(DEFAULTS)
        if self.settings[index][0] == "cg":
            expected[2] = "interpolated"
        return [v in (e, None) for v, e in zip(self.settings[index], expected, strict=True)]

    def find_condition(self, axis: int) -> tuple[int, list[object]]:
        """Return the axis (method or search) on which an axis depends, and the values that use it."""
        users = [setting for setting in self.settings if setting[axis] is not None]
        methods, searches = (
            [v for v in self.axes[i] if any(s[i] == v for s in users)] for i in (0, 1)
        )
        return (0, methods) if len(methods) < len(self.axes[0]) else (1, searches)

    def find_settling_charge(self, history: History) -> float:
        settled = math.inf
        for charge, index in history:
            settled = min(settled, charge) if self.regrets[index] <= TOLERANCE else math.inf
        return settled


def run_stepsweep(grid: Grid, seed: int) -> History:
    sweep, grid_path, database = sys.argv[1:4]
    arguments = ["-grid", grid_path, "-db", database, "-seed", str(seed), "-validate", "0"]
    process = subprocess.run(
        [sweep, "tune", *arguments, "-format", "json"], capture_output=True, check=True
    )
    race = json.loads(process.stdout)
    history = [
        (entry["since_evaluations"], grid.indexes[tuple(entry["setting"].get(key) for key in KEYS)])
        for entry in race["incumbents"]
    ]
    return [*history, (race["evaluations"], history[-1][1])]


def run_optuna(grid: Grid, seed: int) -> History:
    """TPE with the Wilcoxon pruner, which is Optuna's own advice for a mean over instances."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True, group=True)
    study = optuna.create_study(
        sampler=sampler, pruner=optuna.pruners.WilcoxonPruner(p_threshold=0.1)
    )
    used = {axis: grid.find_condition(axis) for axis, values in enumerate(grid.axes) if values}
    default = grid.settings[grid.default]
    study.enqueue_trial(
        {KEYS[a]: grid.axes[a].index(default[a]) for a in used if default[a] is not None}
    )
    generator, means = np.random.default_rng(seed), dict[int, float]()
    charge, history = 0, [(0, grid.default)]
    while len(study.trials) < MAX_OPTUNA_TRIALS and grid.regrets[history[-1][1]] > TOLERANCE:
        trial, values = study.ask(), list[object]([None] * len(KEYS))
        for axis, (parent, users) in used.items():
            if axis < 2 or values[parent] in users:
                choices = grid.axes[axis]
                if isinstance(choices[0], str):
                    position = trial.suggest_categorical(KEYS[axis], list(range(len(choices))))
                else:
                    position = trial.suggest_int(KEYS[axis], 0, len(choices) - 1)
                values[axis] = choices[position]
        index = grid.indexes[tuple(values)]
        if index not in means:
            costs = []
            for instance in generator.permutation(grid.evals.shape[1]).tolist():
                charge += int(grid.evals[index, instance])
                costs.append(grid.log_costs[index, instance])
                trial.report(costs[-1], instance)
                if trial.should_prune():
                    break
            else:
                history.append((charge, min(history[-1][1], index, key=lambda i: grid.regrets[i])))
            means[index] = float(np.mean(costs))
        study.tell(
            trial, means[index] + 1e-12 * trial.number
        )  # a repeat never becomes the best trial
    return [*history, (charge, history[-1][1])]


def run_irace(grid: Grid, seed: int) -> History:
    """irace with adaptive capping; tuning_irace.R prints its runs and elites."""
    used = [axis for axis, values in enumerate(grid.axes) if len(values) > 1]
    declarations = []
    for axis in used:
        count, (parent, users) = len(grid.axes[axis]), grid.find_condition(axis)
        domain = (
            f"c {tuple(range(count))}"
            if isinstance(grid.axes[axis][0], str)
            else f"i (0, {count - 1})"
        )
        if len(users) < len(grid.axes[parent]):
            positions = ", ".join(f"'{grid.axes[parent].index(user)}'" for user in users)
            domain += f" | {KEYS[parent]} %in% c({positions})"
        declarations.append(f'{KEYS[axis]} "" {domain}')
    codes = [
        " ".join("NA" if s[a] is None else str(grid.axes[a].index(s[a])) for a in used)
        for s in grid.settings
    ]
    histories: list[History] = []
    with tempfile.TemporaryDirectory() as directory:
        header = " ".join(KEYS[axis] for axis in used)
        for name, lines in (
            ("parameters", declarations),
            ("codes", codes),
            ("default", [header, codes[grid.default]]),
        ):
            Path(directory, name).write_text("\n".join(lines) + "\n")
        np.savetxt(Path(directory, "evals"), grid.evals, "%d")
        np.savetxt(Path(directory, "log_costs"), grid.log_costs, "%.6f")
        for budget in IRACE_BUDGETS:
            script = Path(__file__).resolve().with_name("tuning_irace.R")
            command = ["Rscript", str(script), str(seed), str(budget), str(grid.cutoff)]
            process = subprocess.run(
                command, cwd=directory, capture_output=True, text=True, check=True
            )
            charges, history = dict[tuple[int, int], int](), [(0, grid.default)]
            for line in process.stdout.splitlines():
                index, instance, cap, elite = map(int, line.split())
                evals = min(cap, int(grid.evals[index, instance]))
                if evals > charges.get((index, instance), 0):
                    charges[index, instance] = evals
                    history.append((history[-1][0] + evals, history[-1][1]))
                if elite >= 0:
                    history.append((history[-1][0], elite))
            histories.append(history)
            if grid.find_settling_charge(history) < math.inf:
                break
    return histories[-1]


def main() -> None:
    grid = Grid(sys.argv[3])
    run_tuner = {"stepsweep": run_stepsweep, "optuna": run_optuna, "irace": run_irace}[sys.argv[4]]
    histories = [run_tuner(grid, seed) for seed in range(1, int(sys.argv[5]) + 1)]
    rows = [(grid.find_settling_charge(h), grid.regrets[h[-1][1]], h[-1][0]) for h in histories]
    print(*np.median(rows, axis=0), sum(row[0] < math.inf for row in rows))


if __name__ == "__main__":
    main()
