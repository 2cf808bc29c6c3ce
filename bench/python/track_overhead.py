"""Seconds per evaluation of a solver under one tool: track_overhead.py TOOL DIM COUNT DIRECTORY.

The solver is a backtracking loop on a quadratic, or for the tool "scipy" L-BFGS-B. stepsweep receives
x, f and the gradient, and infers the trials. The other tools receive only each trial's alpha and f.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Logger = Callable[[Vector, float, Vector, float], None]


@contextmanager
def open_stepsweep() -> Iterator[Logger]:
    """Log to the `sweep track` that started this process."""
    import stepsweep

    with stepsweep.start_run() as run:
        yield lambda x, f, g, _: run.log_evaluation(x, f, g)


@contextmanager
def open_optuna(directory: Path, is_batched: bool) -> Iterator[Logger]:
    """Log f with Trial.report, or all trials at the end as a user attribute."""
    import optuna
    from with_optuna import open_study

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = open_study(directory)
    trial = study.ask()
    trials: list[tuple[float, float]] = []

    def log_trial(_: Vector, f: float, __: Vector, alpha: float) -> None:
        trials.append((alpha, f))
        if not is_batched:
            trial.report(f, len(trials))

    yield log_trial
    if is_batched:
        trial.set_user_attr("trials", trials)
    study.tell(trial, trials[-1][1])


@contextmanager
def open_mlflow(directory: Path, is_batched: bool) -> Iterator[Logger]:
    """Log alpha and f as metrics, for each trial or all at the end."""
    from mlflow.entities import Metric
    from with_mlflow import get_client

    client = get_client(directory)
    run = client.create_run(client.create_experiment("run", directory.as_uri())).info.run_id
    metrics: list[Metric] = []

    def log_trial(_: Vector, f: float, __: Vector, alpha: float) -> None:
        index = len(metrics) // 2
        metrics.extend((Metric("alpha", alpha, 0, index), Metric("f", f, 0, index)))
        if not is_batched:
            client.log_batch(run, metrics[-2:])

    yield log_trial
    if is_batched:
        client.log_batch(run, metrics)


@contextmanager
def open_nothing() -> Iterator[Logger]:
    """Log nothing."""
    yield lambda *_: None


def main(tool: str, dim: int, count: int, directory: Path) -> None:
    """Print the time from the first evaluation until the tool has taken the last, per evaluation."""
    directory.mkdir()
    curvature, x = np.geomspace(1, 1e4, dim), np.ones(dim)

    def evaluate(point: Vector) -> tuple[float, Vector]:
        gradient = curvature * point
        return float(gradient @ point) / 2, gradient

    if tool == "scipy":
        from scipy.optimize import minimize

        start_time, evaluation_count = time.perf_counter(), 0
        while evaluation_count < count:
            options = {"maxfun": count, "ftol": 0, "gtol": 0, "maxcor": 3}
            evaluation_count += minimize(
                evaluate, x, jac=True, method="L-BFGS-B", options=options
            ).nfev
        print((time.perf_counter() - start_time) / evaluation_count)
        return
    name, _, mode = tool.partition("-")
    if name in ("optuna", "mlflow"):
        logger = (open_optuna if name == "optuna" else open_mlflow)(directory, mode == "batch")
    else:
        logger = open_stepsweep() if name == "stepsweep" else open_nothing()
    with logger as log_trial:
        start_time, alpha = time.perf_counter(), 1e-4
        f, g = evaluate(x)
        log_trial(x, f, g, 0.0)
        for _ in range(count - 1):
            point = x - alpha * g
            trial_f, trial_g = evaluate(point)
            log_trial(point, trial_f, trial_g, alpha)
            x, f, g, alpha = (
                (point, trial_f, trial_g, 1.5 * alpha) if trial_f < f else (x, f, g, alpha / 2)
            )
    print((time.perf_counter() - start_time) / count)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]).resolve())
