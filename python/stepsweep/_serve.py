"""The programs behind `problem = { command = ... }` and `solver = { command = ... }`."""

from __future__ import annotations

import inspect
import math
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from ._run import describe_exception
from ._script import take_standard_streams
from ._wire import Message, Vector, convert_scalar, encode_message, read_message

# Returns f and g for a request. Either may be None.
Evaluator = Callable[[Message], tuple[Any, Any]]


@dataclass
class SolverCall:
    """A program's call of a solver, as an adapter describes it."""

    solver: str
    version: str
    objective: Any
    x0: Any
    options: Message
    evaluate: Evaluator
    problem: Message = field(default_factory=dict)  # "gradient", "hessian", "lower", "upper"
    unsupported: str = ""  # the argument that prevents a sweep from repeating the call
    is_resumable: bool = False  # the options are final only when the program ends

    def describe(self) -> Message:
        """Return the members of the start event."""
        script = Path(sys.argv[0] if sys.argv else "").stem
        name = getattr(self.objective, "__name__", type(self.objective).__name__).strip("<>")
        return {
            "solver": self.solver,
            "version": self.version,
            "problem": f"{script}.{name}" if script[:1].isalnum() else name,
            "options": self.options,
            "bounded": "lower" in self.problem,
        }

    def describe_problem(self) -> Message:
        """Return all that a sweep needs to repeat the call."""
        return {**self.describe(), **self.problem, "x0": self.x0, "unsupported": self.unsupported}


def serve_requests(evaluate: Evaluator, requests: IO[bytes], replies: IO[bytes]) -> None:
    """Reply to requests until they end. Outside the objective's domain, f is NaN."""
    while (request := read_message(requests)) is not None:
        try:
            f, g = evaluate(request)
        except (OverflowError, ZeroDivisionError):
            f, g = math.nan, None
        except ValueError as error:
            # As from math.log(-1), whose message changed in Python 3.14.
            if not str(error).startswith(
                ("math domain error", "expected a positive", "expected a non")
            ):
                raise
            f, g = math.nan, None
        if isinstance(f, complex):  # as from (-1) ** 0.5
            f, g = math.nan, None
        members: Message = {"f": None if f is None else convert_scalar(f), "accepts_binary": True}
        if g is not None and "float64le" not in request:
            members["g"], g = np.ravel(g.detach() if hasattr(g, "detach") else g), None
        replies.write(encode_message(members, g=g))
        replies.flush()


def serve_objective(
    objective: Callable[[Vector], Any], gradient: Callable[[Vector], Any] | None = None
) -> None:
    """Evaluate an objective for `sweep`, on stdin and stdout, until stdin ends.

    objective returns f, or a tuple of f and the gradient. With no gradient at all, `sweep` uses
    finite differences. Output from print() goes to stderr.
    """

    def evaluate(request: Message) -> tuple[Any, Any]:
        value = objective(request["x"].copy())
        f, g = value[:2] if isinstance(value, tuple) else (value, None)
        if not request.get("gradient"):
            return f, None
        return f, g if gradient is None else gradient(request["x"])

    serve_requests(evaluate, *take_standard_streams())


class RunStopped(BaseException):
    """`sweep` has ended the run. It is no Exception, so that a solver does not catch it."""


class RemoteProblem:
    """The objective of one run, which `sweep` evaluates."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._input, self._output = requests, replies

    def send_event(self, members: Message, x: Any = None, g: Any = None) -> None:
        """Send a message to `sweep`."""
        self._output.write(encode_message(members, x, g))
        self._output.flush()

    def request_values(self, members: Message, x: Any, g: Any = None) -> Message:
        """Send a request and return its reply."""
        self.send_event({**members, "accepts_binary": True, "accepts_stop": True}, x, g)
        reply = read_message(self._input)
        if reply is None or reply.get("event") == "stop":
            raise RunStopped
        return reply

    def compute_value(self, x: Any) -> np.float64:
        """Return f(x)."""
        return np.float64(self.request_values({}, x)["f"])

    def compute_gradient(self, x: Any) -> Vector:
        """Return the gradient at x."""
        return np.asarray(self.request_values({"gradient": True, "value": False}, x)["g"])

    def log_step(self, x: Any = None, alpha: Any = None) -> None:
        """Report that the solver moved to x, by default the latest trial, with step size alpha."""
        members = {} if alpha is None else {"alpha": convert_scalar(alpha)}
        self.send_event({"event": "step", **members}, x)


def serve_runs(
    run_solver: Callable[[RemoteProblem, Message], tuple[Any, Message]], version: str = ""
) -> None:
    """Call run_solver with each start event. It returns x and the members of the end event."""
    requests, replies = take_standard_streams()
    problem = RemoteProblem(requests, replies)
    while (start := read_message(requests)) is not None:
        if start.get("event") == "version":
            problem.send_event({"version": version, "accepts_binary": True})
            continue
        start["x0"] = np.array(start.get("x0", start.get("x")), dtype=np.float64)
        try:
            x, end = run_solver(problem, start)
            problem.send_event({"event": "end", **end}, x)
        except RunStopped:
            problem.send_event({"event": "end"})
        except Exception as error:
            frame, end = traceback.extract_tb(error.__traceback__)[-1], describe_exception(error)
            end["message"] += f" ({Path(frame.filename).name}, line {frame.lineno})"
            problem.send_event({"event": "end", **end})


def serve_solver(solve: Callable[..., Any]) -> None:
    """Run a solver for `sweep`, on stdin and stdout, until stdin ends.

    solve(objective, gradient, x0, **options) returns the final x, or a tuple of x and whether it
    converged, or a result like SciPy's. If it has a parameter log_step, it receives a function
    log_step(x, alpha) to call after each step.
    """
    parameters = inspect.signature(solve).parameters

    def run_solver(problem: RemoteProblem, start: Message) -> tuple[Any, Message]:
        options = dict(start.get("options", {}))
        for limit in {"timeout", "max_evals"} - parameters.keys():  # `sweep` enforces both
            options.pop(limit, None)
        if "log_step" in parameters:
            options["log_step"] = problem.log_step
        result = solve(problem.compute_value, problem.compute_gradient, start["x0"], **options)
        if hasattr(result, "success"):
            return result.x, {"converged": bool(result.success), "message": str(result.message)}
        if isinstance(result, tuple) and isinstance(result[-1], (bool, np.bool_)):
            return result[0], {"converged": bool(result[-1])}
        return result, {}

    serve_runs(run_solver)
