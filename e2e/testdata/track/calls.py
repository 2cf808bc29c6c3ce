"""Calls solvers in many ways. Each line of output is a label, the count of f, and exact results."""

import multiprocessing
import sys
import threading
import warnings

import numpy as np
import scipy.optimize as so
from scipy.optimize import fmin_bfgs, fmin_l_bfgs_b, minimize, rosen, rosen_der, rosen_hess

warnings.simplefilter("ignore")
START = np.array([-1.2, 1.0, 0.5])


def report(label, count, *values):
    print(
        label, count, *(np.asarray(value).tobytes().hex() for value in values), sep="\t", flush=True
    )


def report_minimize(label, *args, **keywords):
    result = minimize(*args, **keywords)
    report(label, result.nfev, result.x, result.fun, result.status)


def overwrite_argument(x, shift):
    value = rosen(x - shift)
    x[:] = 0
    return np.array([value])


def stop_early(intermediate_result):
    if intermediate_result.fun < 2:
        raise StopIteration


def solve_inner(x):
    return (x[0] - 1) ** 2 + so.minimize_scalar(lambda y: (y - x[0]) ** 2).fun


def minimize_in_worker():
    report_minimize("bfgs converged", rosen, START, jac=rosen_der)


if __name__ == "__main__":
    import statsmodels.discrete.discrete_model as sm
    from sklearn.linear_model import LogisticRegression

    print(sys.stdin.read(), end="", file=sys.stderr)
    report_minimize("bfgs converged", rosen, START, jac=rosen_der, options={"c2": 0.5})
    report_minimize("bfgs converged", rosen, START, jac="cs")
    report_minimize("bfgs converged", solve_inner, [3])
    report_minimize("bfgs max_steps", rosen, START, options={"maxiter": 3})
    report_minimize("bfgs bad_start", lambda x: np.log(x[0]), START)
    report_minimize(
        "lbfgs converged", overwrite_argument, START, args=(0.5,), bounds=[(None, 1)] * 3
    )
    report_minimize("lbfgs max_evals", rosen, START, method="l-bfgs-b", options={"maxfun": 9})
    report_minimize("cg unknown", rosen, START, jac=rosen_der, method="CG", callback=stop_early)
    report_minimize("newton-cg converged", rosen, START, jac=rosen_der, method="Newton-CG")
    report_minimize("nelder-mead converged", rosen, START, method="Nelder-Mead")
    report_minimize("powell converged", rosen, START, method="Powell")
    for method in ("trust-exact", "trust-constr"):
        report_minimize(
            f"{method} converged", rosen, START, jac=rosen_der, hess=rosen_hess, method=method
        )
    report_minimize(
        "slsqp converged", rosen, START, constraints={"type": "eq", "fun": lambda x: x[0] - 2}
    )
    x, f, _, _, count, *_ = fmin_bfgs(rosen, START, rosen_der, full_output=True, disp=False)
    report("bfgs converged", count, x, f)
    x, f, info = fmin_l_bfgs_b(lambda x: (rosen(x), rosen_der(x)), START, m=3)
    report("lbfgs converged", info["funcalls"], x, f)

    generator = np.random.default_rng(0)
    features = generator.normal(size=(50, 3))
    labels = features.sum(axis=1) + generator.normal(size=50) > 0
    fit = sm.Logit(labels, features).fit(method="bfgs", disp=False)
    report("bfgs converged", fit.mle_retvals["fcalls"], fit.params)
    report("lbfgs converged", "", LogisticRegression().fit(features, labels).coef_)

    with multiprocessing.get_context("fork").Pool(2) as pool:
        report_minimize(
            "bfgs converged", rosen, START, jac="3-point", options={"workers": pool.map}
        )
    processes = [multiprocessing.get_context(method).Process for method in ("fork", "forkserver")]
    for create_worker in (threading.Thread, *processes):
        worker = create_worker(target=minimize_in_worker)
        worker.start()
        worker.join()
    sys.exit(7)
