"""Tracks SciPy's minimizers, and runs them for `solver = "scipy"`."""

from __future__ import annotations

import inspect
import operator
import sys
import warnings
from collections.abc import Callable
from functools import partial, wraps
from threading import get_ident
from types import ModuleType
from typing import Any

import numpy as np

from ._hooks import begin_call
from ._run import Run, describe_exception
from ._serve import RemoteProblem, SolverCall
from ._wire import Message, convert_scalar

# `minimize` and the fmin functions all call these, so patching them covers every way to import
# those. They also receive f and the gradient as separate functions, even under jac=True.
_METHODS = {
    "_minimize_bfgs": "BFGS",
    "_minimize_lbfgsb": "L-BFGS-B",
    "_minimize_cg": "CG",
    "_minimize_newtoncg": "Newton-CG",
    "_minimize_slsqp": "SLSQP",
    "_minimize_tnc": "TNC",
    "_minimize_trust_ncg": "trust-ncg",
    "_minimize_trust_krylov": "trust-krylov",
    "_minimize_trustregion_exact": "trust-exact",
    "_minimize_dogleg": "dogleg",
    "_minimize_trustregion_constr": "trust-constr",
    "_minimize_neldermead": "Nelder-Mead",
    "_minimize_powell": "Powell",
    "_minimize_cobyla": "COBYLA",
    "_minimize_cobyqa": "COBYQA",
}
_METHODS_WITH_STEP_CALLBACK = {"BFGS", "L-BFGS-B", "CG", "Newton-CG"}
_PROBLEM_ARGUMENTS = {"fun", "x0", "args", "jac", "hess", "hessp", "bounds", "constraints"}
_OUTPUT_ARGUMENTS = {"callback", "disp", "iprint", "verbose", "return_all", "workers"}
_ARGUMENT_ALIASES = {"func": "fun", "grad": "jac"}


def patch_module(optimize: ModuleType) -> None:
    """Replace each minimizer, in the module that defines it and in that of `minimize`."""
    dispatcher = sys.modules[optimize.minimize.__module__]
    for name, method in _METHODS.items():
        if (original := getattr(dispatcher, name, None)) is not None:
            tracked = _track_minimizer(original, method)
            setattr(dispatcher, name, tracked)
            setattr(sys.modules[original.__module__], name, tracked)


class _LoggedFunction:
    """Logs the calls from the solver's thread. Those from `workers` are counted at the end."""

    def __init__(self, function: Callable[..., Any], logged: Callable[..., Any]) -> None:
        self._function, self._logged, self._thread_id = function, logged, get_ident()

    def __call__(self, *args: Any) -> Any:
        return (self._logged if get_ident() == self._thread_id else self._function)(*args)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ((self._function,), 0)


def _track_minimizer(minimizer: Callable[..., Any], method: str) -> Callable[..., Any]:
    parameters = inspect.signature(minimizer).parameters
    own_names = {_ARGUMENT_ALIASES.get(name, name): name for name in parameters}
    defaults = {name: parameter.default for name, parameter in parameters.items()}

    @wraps(minimizer)
    def tracked_minimizer(*args: Any, **keywords: Any) -> Any:
        keywords.update(zip(parameters, args, strict=False))
        run = begin_call(lambda: _describe_call(method, keywords, defaults))
        if run is None:
            return minimizer(**keywords)
        for key, wrap in (("fun", run.wrap_objective), ("jac", run.wrap_gradient)):
            if callable(function := keywords.get(own_names.get(key, ""))):
                logged = wrap(function)
                is_parallel = keywords.get("workers") is not None
                keywords[own_names[key]] = (
                    _LoggedFunction(function, logged) if is_parallel else logged
                )
        callback = keywords.get("callback")
        if method in _METHODS_WITH_STEP_CALLBACK:
            keywords["callback"] = _chain_callback(run, callback)
        try:
            result = minimizer(**keywords)
        except BaseException as error:
            run.send_end(describe_exception(error))
            raise
        end = _describe_result(result)
        if getattr(callback, "stop_iteration", False):
            end.update(outcome="unknown", message="`callback` raised `StopIteration`.")
        run.send_end(end, result.get("x"))
        return result

    return tracked_minimizer


def _chain_callback(run: Run, callback: Any) -> Callable[[Any], Any]:
    def log_step(result: Any) -> Any:
        run.log_step(result["x"] if isinstance(result, dict) else result)
        try:
            return None if callback is None else callback(result)
        except StopIteration:
            callback.stop_iteration = True  # SciPy sets it on this function, and reads it on that
            raise

    return log_step


def _describe_result(result: Any) -> Message:
    f = result.get("fun")
    return {
        "converged": bool(result.get("success")),
        "status": result.get("status"),
        "message": str(result.get("message", "")),
        "f": convert_scalar(f) if f is not None and np.size(f) == 1 else None,
        "f_evals": result.get("nfev", 0),
        "h_evals": result.get("nhev", 0),
    }


def _describe_call(method: str, keywords: Message, defaults: Message) -> SolverCall:
    arguments = {_ARGUMENT_ALIASES.get(name, name): value for name, value in keywords.items()}
    fun, jac, args = arguments["fun"], arguments.get("jac"), arguments.get("args", ())
    hess, hessp, x0 = arguments.get("hess"), arguments.get("hessp"), np.ravel(arguments["x0"])
    dtype = np.float32 if x0.dtype == np.float32 else np.float64

    options: Message = {"method": method, "jac": True if callable(jac) else jac or None}
    for name, value in arguments.items():
        is_option = name not in _PROBLEM_ARGUMENTS | _OUTPUT_ARGUMENTS
        if value is not None and (is_option or (name == "hess" and not callable(value))):
            value = value.item() if isinstance(value, np.generic) else value
            if not isinstance(value, (int, float, str)):
                options[name] = f"<{type(value).__name__}>"
            elif value != defaults.get(name):
                options[name] = value
    if dtype is np.float32:
        options["dtype"] = "float32"
    if arguments.get("constraints"):
        options["constraints"] = "<constraints>"
    unsupported = [
        name for name, value in options.items() if str(value)[:1] == "<" or value == "cs"
    ]

    problem: Message = {"gradient": callable(jac)}
    if callable(hess) or callable(hessp):
        problem["hessian"] = "matrix" if callable(hess) else "product"
    if (bounds := arguments.get("bounds")) is not None and np.size(bounds):
        pairs = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else zip(*bounds, strict=True)
        lower, upper = (
            np.broadcast_to(
                np.nan_to_num(_convert_bounds(side), nan=limit, posinf=np.inf, neginf=-np.inf),
                x0.shape,
            )
            for side, limit in zip(pairs, (-np.inf, np.inf), strict=True)
        )
        if np.isfinite(lower).any() or np.isfinite(upper).any():
            problem.update(lower=lower, upper=upper)

    def evaluate(request: Message) -> tuple[Any, Any]:
        x = request["x"].astype(dtype)
        if not request.get("hessian"):
            f = fun(x.copy(), *args)
            return f, jac(x, *args) if request.get("gradient") and callable(jac) else None
        if not callable(hess):
            return None, hessp(x, request["g"], *args) if callable(hessp) else None
        matrix = hess(x, *args)
        return None, matrix if isinstance(matrix, np.ndarray) else matrix @ np.eye(x.size)

    objective = fun
    while type(objective).__name__ in {"MemoizeJac", "partial", "_Remove_From_Func"}:
        attributes = ("fun", "func", "fun_in")
        objective = next((getattr(objective, a) for a in attributes if hasattr(objective, a)), None)
    version = sys.modules["scipy"].__version__
    return SolverCall(
        "scipy", version, objective, x0, options, evaluate, problem, ", ".join(unsupported)
    )


def _convert_bounds(side: Any) -> Any:
    """Return one side of the bounds as floats, with NaN for None."""
    if isinstance(side, np.ndarray):
        return side.astype(np.float64)
    return np.array([np.nan if value is None else convert_scalar(value) for value in side])


def run_solver(problem: RemoteProblem, start: Message) -> tuple[Any, Message]:
    """Run `minimize` on a problem that `sweep` evaluates."""
    from scipy.optimize import Bounds, OptimizeWarning, minimize

    options = {
        name: float(value) if value in ("Infinity", "-Infinity") else value
        for name, value in start["options"].items()
    }
    x0 = start["x0"].astype(options.pop("dtype", "float64"))
    arguments = {
        name: options.pop(name) for name in ("method", "jac", "hess", "tol") if name in options
    }
    if arguments["jac"] is True:
        arguments["jac"] = problem.compute_gradient
    request_hessian = partial(problem.request_values, {"hessian": True})
    if start.get("hessian") == "matrix":
        arguments.setdefault("hess", lambda x: request_hessian(x)["g"].reshape(x.size, x.size))
    elif start.get("hessian") == "product":
        arguments["hessp"] = lambda x, vector: request_hessian(x, vector)["g"]
    if "lower" in start:
        arguments["bounds"] = Bounds(start["lower"], start["upper"])
    if arguments["method"] in _METHODS_WITH_STEP_CALLBACK:
        arguments["callback"] = lambda xk: problem.log_step(xk)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "Unknown solver options", OptimizeWarning)
        result = minimize(problem.compute_value, x0, options=options, **arguments)
    return result.x, _describe_result(result)
