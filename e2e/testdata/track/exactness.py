"""Runs instrumented solvers on random problems, and prints each run's true line searches.

Usage: exactness.py scipy|torch|optax SEED COUNT. Each line is a label, and for each search the
step sizes of its distinct trials and the index of the accepted one, or -1.
"""

import json
import sys
import types
import warnings

import numpy as np

import stepsweep

warnings.simplefilter("ignore")
searches = []


def create_problem(index, generator):
    """Return a function that gives f and g, and a start."""
    n = int(generator.choice([2, 3, 7, 30] if sys.argv[1] != "optax" else [5]))
    n = 1 if index % 7 == 6 and sys.argv[1] != "optax" else n
    matrix = generator.normal(size=(3 * n + 2, n)) * 10 ** generator.uniform(-1, 1, n)
    target = generator.normal(size=3 * n + 2)
    loss = [
        lambda r: (np.logaddexp(0, r) + 0.01 * r * r, 1 / (1 + np.exp(-r)) + 0.02 * r),
        lambda r: (np.sqrt(1 + r * r), r / np.sqrt(1 + r * r)),
        lambda r: (r**4, 4 * r**3),
        lambda r: (np.log1p(r * r), 2 * r / (1 + r * r)),
        lambda r: (np.exp(r / 4) - r / 4, (np.exp(r / 4) - 1) / 4),
        lambda r: (0.1 * r * r + np.sin(2 * r), 0.2 * r + 2 * np.cos(2 * r)),
    ][index % 6]

    def evaluate(x):
        values, derivatives = loss(matrix @ x - target)
        return values.sum(), matrix.T @ derivatives

    return evaluate, generator.normal(size=n)


def report_run(label):
    reported = [{k: v for k, v in s.items() if k != "points"} for s in searches if s["alphas"]]
    print(json.dumps({"label": label, "searches": reported}))
    searches.clear()


def begin_search():
    searches.append({"alphas": [], "accepted": -1, "points": []})


def add_trial(alpha, x, origin):
    search, point = searches[-1], [float(v) for v in x]
    if point not in search["points"] and point != [float(v) for v in origin]:
        search["alphas"].append(float(alpha))
        search["points"].append(point)
        length = np.linalg.norm(np.subtract(point, [float(v) for v in origin]))
        search.setdefault("resolution", np.linalg.norm(np.spacing(point)) / length)


def accept_trial(x):
    points, point = searches[-1]["points"], [float(v) for v in x]
    searches[-1]["accepted"] = points.index(point) if point in points else -1


def instrument_scipy():
    from scipy.optimize import _lbfgsb_py, _optimize, _slsqp_py

    wolfe, setulb, slsqp = (
        _optimize._line_search_wolfe12,
        _lbfgsb_py._lbfgsb.setulb,
        _slsqp_py.slsqp,
    )
    origin = None

    def observe_wolfe(f, fprime, xk, pk, *args, **keywords):
        def observe_trial(x):
            add_trial((x - xk) @ pk / (pk @ pk), x, xk)
            return f(x)

        begin_search()
        result = wolfe(observe_trial, fprime, xk, pk, *args, **keywords)
        accept_trial(xk + result[0] * pk)
        return result

    def observe_setulb(*args):
        nonlocal origin
        x, task, integers, floats = args[1], args[11], args[13], args[14]
        is_start = task[0] == 0
        setulb(*args)
        if task[0] == 1:
            accept_trial(x)
        if is_start or task[0] == 1:
            origin = x.copy()
        elif task[0] == 3:
            if integers[35] == 1:  # the number of evaluations in this search
                begin_search()
            add_trial(floats[13], x, origin)

    def observe_slsqp(state, f, g, c, d, x, *args):
        nonlocal origin
        if state["mode"] in (0, -1):
            origin = x.copy()
        slsqp(state, f, g, c, d, x, *args)
        if state["mode"] == 1:
            if state["line"] == 1:
                begin_search()
            add_trial(np.linalg.norm(x - origin), x, origin)
        elif searches and searches[-1]["accepted"] < 0:
            accept_trial(x)

    _optimize._line_search_wolfe12, _slsqp_py.slsqp = observe_wolfe, observe_slsqp
    _lbfgsb_py._lbfgsb = types.SimpleNamespace(setulb=observe_setulb)


def run_scipy(evaluate, x0):
    from scipy.optimize import minimize

    def value(x):
        return evaluate(x)[0]

    box = [(-0.2, 1.5)] * x0.size
    for method in ("BFGS", "CG", "L-BFGS-B", "Newton-CG", "SLSQP"):
        minimize(evaluate, x0, jac=True, method=method, options={"maxiter": 60})
        report_run(method)
    for label, function, keywords in [
        ("BFGS, forward differences", value, {"method": "BFGS"}),
        ("BFGS, central differences", value, {"method": "BFGS", "jac": "3-point"}),
        ("BFGS, gtol = 0", evaluate, {"method": "BFGS", "jac": True, "tol": 0}),
        ("L-BFGS-B, bounds", evaluate, {"jac": True, "bounds": box}),
        ("L-BFGS-B, bounds and differences", value, {"bounds": box}),
        ("L-BFGS-B, tol = 0", evaluate, {"method": "L-BFGS-B", "jac": True, "tol": 0}),
    ]:
        minimize(function, x0, options={"maxiter": 60}, **keywords)
        report_run(label)
    # An unknown solver that reports no step: all that is seen is its evaluations.
    for method in ("BFGS", "L-BFGS-B"):
        original = scipy_minimizers[method].__wrapped__
        with stepsweep.start_run() as run:
            gradient = run.wrap_gradient(lambda x: evaluate(x)[1])
            result = original(run.wrap_objective(value), x0, jac=gradient, maxiter=60)
            run.log_result(result.x, converged=result.success)
        report_run(f"{method}, evaluations only")
    with stepsweep.start_run() as run:
        run_armijo(run.wrap_objective(value), run.wrap_gradient(lambda x: evaluate(x)[1]), x0)
    report_run("Armijo loop, evaluations only")


def run_armijo(objective, gradient, x):
    f = objective(x)
    for _ in range(40):
        g, alpha = gradient(x), 1.0
        if np.linalg.norm(g) < 1e-4:
            return
        begin_search()
        while True:
            add_trial(alpha, x - alpha * g, x)
            if (value := objective(x - alpha * g)) <= f - 0.1 * alpha * (g @ g):
                break
            alpha /= 2
        x, f = x - alpha * g, value
        accept_trial(x)


def instrument_torch():
    from torch.optim import lbfgs

    wolfe = lbfgs._strong_wolfe

    def observe_wolfe(function, x, t, d, *args, **keywords):
        def observe_trial(x, alpha, d):
            add_trial(alpha, x[0].add(d, alpha=alpha), x[0])
            return function(x, alpha, d)

        begin_search()
        result = wolfe(observe_trial, x, t, d, *args, **keywords)
        accept_trial(x[0].add(d, alpha=result[2]))
        return result

    lbfgs._strong_wolfe = observe_wolfe


def run_torch(evaluate, x0):
    import torch

    for dtype in (torch.float64, torch.float32):
        x = torch.tensor(x0, dtype=dtype, requires_grad=True)

        def closure(x=x):
            f, g = evaluate(x.detach().double().numpy())
            x.grad = torch.tensor(g, dtype=x.dtype)
            return torch.tensor(f, dtype=x.dtype)

        optimizer = torch.optim.LBFGS([x], max_iter=25, line_search_fn="strong_wolfe")
        optimizer.step(closure)
        optimizer.step(closure)
        report_run(f"torch {dtype}")


class LoggedProblem:
    """Evaluates for optax in place of `sweep`, and logs what `sweep` would see."""

    def request_values(self, members, x):
        f, g = self.evaluate(np.asarray(x))
        self.run.log_evaluation(x, f, g if members["gradient"] else None)
        self.points.append(np.asarray(x))
        return {"f": f, "g": g}


def run_optax(evaluate, x0):
    from stepsweep._optax import _compile_step

    problem.evaluate = evaluate
    for options in (
        {"linesearch": "zoom", "max_linesearch_steps": 20},
        {"linesearch": "backtracking", "max_backtracking_steps": 20},
    ):
        init, take_step, objective = _compile_step(problem, json.dumps(options))
        x, state, problem.points = x0, init(x0), []
        with stepsweep.start_run() as problem.run:
            for _ in range(40):
                f, g = objective.evaluate(x, True)
                if np.linalg.norm(g) < 1e-5:
                    break
                origin, (x, state) = x, take_step(x, f, g, state)
                x = np.asarray(x)
                problem.run.log_step(x, state[-1].learning_rate)
                begin_search()
                for point in problem.points[-int(state[-1].info.num_linesearch_steps) :]:
                    add_trial(np.linalg.norm(point - origin), point, origin)
                if np.array_equal(x, origin):
                    break
                distances = np.linalg.norm(np.array(searches[-1]["points"]) - x, axis=1)
                searches[-1]["accepted"] = int(distances.argmin())
        report_run(f"optax {options['linesearch']}")


problem = LoggedProblem()
if sys.argv[1] == "scipy":
    from scipy.optimize import _minimize

    instrument_scipy()
    scipy_minimizers = {"BFGS": _minimize._minimize_bfgs, "L-BFGS-B": _minimize._minimize_lbfgsb}
elif sys.argv[1] == "torch":
    instrument_torch()
generator = np.random.default_rng(int(sys.argv[2]))
for index in range(int(sys.argv[3])):
    globals()[f"run_{sys.argv[1]}"](*create_problem(index, generator))
