"""The workload of every Python peer: backtracking descent on Rosenbrock's function."""

import itertools
import math
import multiprocessing
import tomllib
from pathlib import Path
from typing import NamedTuple

# Forked workers start at once, and their CPU time is counted with their parent's.
Pool = multiprocessing.get_context("fork").Pool

Step = tuple[int, float | None, float, float, float, int]
"""step, alpha (None if the search failed), slope, f, grad_norm, trials"""

Trial = tuple[int, int, float, float, int]
"""step, trial, alpha, f, accepted (an int, which sqlite3 binds faster than a bool)"""


class Cell(NamedTuple):
    """The parameters of one run."""

    run_id: int
    c1: float
    rho: float
    max_iter: int
    x0: float
    y0: float
    max_steps: int
    gtol: float


class Result(NamedTuple):
    """The record of one run."""

    outcome: str
    f: float
    grad_norm: float
    steps: list[Step]
    trials: list[Trial]


def read_cells(path: str) -> list[Cell]:
    """Expand a grid whose axes are plain lists."""
    grid = tomllib.loads(Path(path).read_text(encoding="utf-8"))
    axes = (grid[key] for key in ("c1", "rho", "max_iter", "initial_points"))
    return [
        Cell(n, c1, rho, cap, float(x), float(y), grid["max_steps"], grid["gtol"])
        for n, (c1, rho, cap, (x, y)) in enumerate(itertools.product(*axes), 1)
    ]


def run_descent(cell: Cell) -> Result:
    """Execute one run. The objective is written inline, since a call would cost as much."""
    _, c1, rho, max_iter, x, y, max_steps, gtol = cell
    steps: list[Step] = []
    trials: list[Trial] = []
    valley, rest = y - x * x, 1.0 - x
    f = 100.0 * valley * valley + rest * rest
    gx, gy = -400.0 * x * valley - 2.0 * rest, 200.0 * valley
    norm = math.hypot(gx, gy)
    for step in range(1, max_steps + 1):
        if norm <= gtol:
            break
        alpha, slope = 1.0, -(gx * gx + gy * gy)
        for trial in range(1, max_iter + 1):
            next_x, next_y = x - alpha * gx, y - alpha * gy
            valley, rest = next_y - next_x * next_x, 1.0 - next_x
            value = 100.0 * valley * valley + rest * rest
            if value <= f + c1 * alpha * slope:
                break
            trials.append((step, trial, alpha, value, 0))
            alpha *= rho
        else:
            steps.append((step, None, slope, f, norm, max_iter))
            return Result("search_failed", f, norm, steps, trials)
        trials.append((step, trial, alpha, value, 1))
        x, y, f = next_x, next_y, value
        gx, gy = -400.0 * x * valley - 2.0 * rest, 200.0 * valley
        norm = math.hypot(gx, gy)
        steps.append((step, alpha, slope, f, norm, trial))
    return Result("converged" if norm <= gtol else "max_steps", f, norm, steps, trials)
