"""Compare tuned settings with SciPy's default on new starts, and print a Markdown table.

Usage: tuning_gain.py BINARY_DIRECTORY NIST_DIRECTORY FRACTION

Each problem is tuned from a grid that holds only the problem and its start. The winner and
scipy.optimize.minimize with its defaults then run from starts that the search did not use. The NIST
fits are skipped if their directory is missing. FRACTION is the part of each set that is used.
"""

import csv
import json
import math
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

BUDGET, START_COUNT, PERTURBATION = 10_000, 8, 0.2


def run_command(directory: str, program: str, *arguments: str) -> str:
    command = [str(Path(sys.argv[1], program).resolve()), *arguments]
    return subprocess.run(
        command, cwd=directory, capture_output=True, text=True, check=False
    ).stdout


def sweep_grid(directory: str, grid: str, *arguments: str) -> str:
    Path(directory, "grid.toml").write_text(f'record = "runs"\n{grid}')
    return run_command(directory, "sweep", *arguments, "-grid", "grid.toml")


def list_builtins() -> list[tuple[str, list[float]]]:
    with tempfile.TemporaryDirectory() as directory:
        others = [
            "quadratic",
            "quartic",
            "himmelblau",
            "log-barrier",
            "nonsmooth-rosenbrock",
            "cubic-root",
        ]
        sweep_grid(directory, f"problem = {json.dumps(['mgh', *others])}\nmax_steps = 0")
        rows = sqlite3.connect(Path(directory, "results.db")).execute(
            "SELECT problem, initial_point FROM runs"
        )
        return [(json.dumps(name), json.loads(point)) for name, point in rows]


def list_fits(directory: Path) -> list[tuple[str, list[float]]]:
    if not directory.exists():
        return []
    fits = []
    for row in csv.DictReader((directory / "index.csv").read_text().splitlines()):
        data = json.dumps(str((directory / f"{row['name']}.csv").resolve()))
        start = [float(number) for number in row["start2"].split()]
        fits.append((f'{{ fit = "y = {row["model"]}", data = {data} }}', start))
    return fits


def compare_with_scipy(problem: str, start: list[float]) -> dict[str, Any]:
    """Return the first row of `inspect compare`, in which A is SciPy and B is the winner."""
    generator = random.Random(1)
    new_starts = [
        [x + PERTURBATION * (abs(x) or 1) * generator.uniform(-1, 1) for x in start]
        for _ in range(START_COUNT)
    ]
    with tempfile.TemporaryDirectory() as directory:
        arguments = ["tune", "-budget", str(BUDGET), "-validate", "0", "-format", "json"]
        race = json.loads(
            sweep_grid(directory, f"problem = {problem}\ninitial_points = [{start}]", *arguments)
        )
        instances = f"problem = {problem}\ninitial_points = {new_starts}\n"
        sweep_grid(directory, f'{instances}solver = "scipy"\npython = {json.dumps(sys.executable)}')
        sweep_grid(directory, instances + race["grid"])
        row: dict[str, Any] = json.loads(
            run_command(directory, "inspect", "compare", "-format", "json")
        )[0]
        return row


def main() -> None:
    print(
        "| set | problems | solved by SciPy | solved when tuned | evaluations, tuned over SciPy |"
    )
    print("| --- | --- | --- | --- | --- |")
    for name, problems in ("built-in", list_builtins()), ("NIST", list_fits(Path(sys.argv[2]))):
        count = math.ceil(float(sys.argv[3]) * len(problems))
        if rows := [compare_with_scipy(*problem) for problem in problems[:count]]:
            pairs, by_scipy, by_winner = (
                sum(row[key] for row in rows) for key in ("pairs", "solved_a", "solved_b")
            )
            costs = [row["cost"] for row in rows if row["cost"]]
            ratio = statistics.geometric_mean(costs) if costs else math.nan
            print(
                f"| {name} | {len(rows)} | {by_scipy}/{pairs} | {by_winner}/{pairs} | {ratio:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
