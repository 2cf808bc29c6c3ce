"""Time pandas and scikit-learn: with_sklearn.py FILE L2.

The last column of the CSV file is a label of 0 or 1. Prints one JSON object, with times in seconds.
"""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
import sklearn
from sklearn.linear_model import LogisticRegression


def measure_warm_time(work: Callable[[], object]) -> float:
    """Time the second of two calls."""
    work()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(path: str, l2: float) -> None:
    """Read the file, fit it, and report."""
    read = measure_warm_time(lambda: pd.read_csv(path))

    # Copying and checking the array are left out of the fit's time, as loading is out of ours.
    table = pd.read_csv(path, float_precision="round_trip").to_numpy(dtype=np.float64)
    features, labels = np.ascontiguousarray(table[:, :-1]), table[:, -1].copy()
    sklearn.set_config(assume_finite=True)
    model = LogisticRegression(C=1 / (l2 * len(labels)), tol=1e-6, max_iter=10_000)
    fit = measure_warm_time(lambda: model.fit(features, labels))

    margins = (2 * labels - 1) * model.decision_function(features)
    loss = np.logaddexp(0, -margins).mean() + l2 / 2 * np.sum(model.coef_**2)
    steps = int(model.n_iter_[0])
    print(json.dumps({"read": read, "fit": fit, "loss": float(loss), "steps": steps}))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
