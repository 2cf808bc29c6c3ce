"""Fit the prior of `sweep tune` to a sweep of bench/tuning/training.toml, and print it as CSV.

Usage: tuning_prior.py DATABASE > tuning/space/prior.csv

The target is a setting's mean log cost over the lowest cost of the same start, compressed above 1.
A term is a conjunction of parameter values. The lasso keeps the terms that explain most.
"""

import sqlite3
import sys

import numpy as np
from scipy import sparse
from sklearn.linear_model import Lasso

KEYS = [
    "method", "search", "alpha_init", "c1", "c2", "rho", "max_iter", "memory", "cg_formula", "restart",
]  # fmt: skip
INTERACTIONS = [
    *[(key,) for key in KEYS],
    *[("method", key) for key in ("search", "alpha_init", "c2", "rho", "max_iter")],
    *[("search", key) for key in ("alpha_init", "c2", "max_iter")],
    ("method", "search", "alpha_init"),
    ("method", "search", "c2"),
]
FAILURE_FACTOR = 3
LASSO_PENALTY = 2e-4


def main() -> None:
    rows = sqlite3.connect(sys.argv[1]).execute(
        f"SELECT iif(converged, f_evals + g_evals, {FAILURE_FACTOR} * max_evals), {', '.join(KEYS)} "
        "FROM runs ORDER BY setting_id, start_id"
    )
    costs: dict[tuple[object, ...], list[float]] = {}
    for cost, *setting in rows:
        costs.setdefault(tuple(setting), []).append(cost)
    log_costs = np.log(list(costs.values()))
    ratios = np.maximum(log_costs - np.quantile(log_costs, 0.02, axis=0), 0)
    targets = np.where(ratios > 1, 1 + np.log(np.maximum(ratios, 1)), ratios).mean(axis=1)

    columns: dict[str, int] = {}
    design = sparse.lil_matrix((len(costs), 2000))
    for row, values in enumerate(costs):
        named = {key: value for key, value in zip(KEYS, values, strict=True) if value is not None}
        for keys in INTERACTIONS:
            if all(key in named for key in keys):
                term = " ".join(f"{key}={named[key]}" for key in keys)
                design[row, columns.setdefault(term, len(columns))] = 1
    # Accuracy matters most among the good settings.
    weights = np.exp(-targets)
    model = Lasso(alpha=LASSO_PENALTY, max_iter=5000).fit(design.tocsc(), targets, weights)
    print("term,log_cost")
    for term, column in sorted(columns.items()):
        if abs(model.coef_[column]) >= 0.005:
            print(f"{term},{model.coef_[column]:.2f}")
    print(f"R^2 = {model.score(design.tocsc(), targets, weights):.3f}", file=sys.stderr)


if __name__ == "__main__":
    main()
