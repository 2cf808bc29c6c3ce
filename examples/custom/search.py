"""A hand-written solver: gradient descent with a backtracking line search.

    sweep track -- python3 search.py    # records one run
    sweep -grid grid.toml               # sweeps c1 and rho on other problems

Both commands provide the package stepsweep, so it need not be installed.
"""

import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import stepsweep

Vector = NDArray[np.float64]


def solve(
    objective: Callable[[Vector], float],
    gradient: Callable[[Vector], Vector],
    x: Vector,
    log_step: Callable[[Vector, float], None],
    c1: float = 1e-4,
    rho: float = 0.5,
    max_steps: int = 1000,
) -> tuple[Vector, bool]:
    """Return the final point, and whether its gradient is small."""
    f = objective(x)
    for _ in range(max_steps):
        g = gradient(x)
        if np.linalg.norm(g) <= 1e-6:
            return x, True
        alpha = 1.0
        while not (trial_f := objective(x - alpha * g)) <= f - c1 * alpha * (g @ g):
            alpha *= rho
            if alpha < 1e-20:
                return x, False
        x, f = x - alpha * g, trial_f
        log_step(x, alpha)
    return x, False


def record_one_run() -> None:
    """Minimize a quadratic, and record the run."""
    curvature = np.array([1.0, 10.0])
    with stepsweep.start_run(name="quadratic", options={"c1": 1e-4, "rho": 0.5}) as run:
        objective = run.wrap_objective(lambda x: 0.5 * curvature @ x**2)
        gradient = run.wrap_gradient(lambda x: curvature * x)
        x, converged = solve(objective, gradient, np.array([3.0, 1.0]), run.log_step)
        run.log_result(x, converged=converged)
    print(f"converged: {converged}")


if __name__ == "__main__":
    if "--serve" in sys.argv:
        stepsweep.serve_solver(solve)
    else:
        record_one_run()
