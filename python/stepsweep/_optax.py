"""Runs optax.lbfgs for `solver = "optax"`."""

from __future__ import annotations

import json
import math
from functools import lru_cache
from typing import Any

import jax
import numpy as np
import optax
from jax.experimental import io_callback

from ._serve import RemoteProblem, RunStopped
from ._wire import Message

jax.config.update("jax_enable_x64", True)


class _CallbackObjective:
    """Evaluates a remote problem from compiled code, which cannot propagate an exception."""

    def __init__(self, problem: RemoteProblem) -> None:
        self._problem = problem
        self.is_stopped = False

    def evaluate(self, x: Any, needs_gradient: bool) -> tuple[Any, Any]:
        """Return f and the gradient, or NaN once `sweep` has ended the run."""
        reply: Message = {"f": math.nan}
        try:
            if not self.is_stopped:
                reply = self._problem.request_values({"gradient": needs_gradient}, x)
        except RunStopped:
            self.is_stopped = True
        return np.float64(reply["f"]), reply.get("g", np.full(x.shape, math.nan))

    def build_function(self) -> Any:
        """Return f as a differentiable JAX function."""

        def call_back(x: Any, needs_gradient: bool) -> Any:
            shapes = jax.ShapeDtypeStruct((), x.dtype), jax.ShapeDtypeStruct(x.shape, x.dtype)
            return io_callback(lambda point: self.evaluate(point, needs_gradient), shapes, x)

        function = jax.custom_vjp(lambda x: call_back(x, False)[0])
        function.defvjp(lambda x: call_back(x, True), lambda g, factor: (factor * g,))
        return function


@lru_cache(maxsize=64)
def _compile_step(problem: RemoteProblem, options_text: str) -> tuple[Any, Any, _CallbackObjective]:
    """Return the optimizer's init, its compiled step, and the objective that the step calls."""
    options = json.loads(options_text)
    lbfgs_options = {
        k: options.pop(k) for k in ("memory_size", "scale_init_precond") if k in options
    }
    if options.pop("linesearch") == "zoom":
        search = optax.scale_by_zoom_linesearch(**{"initial_guess_strategy": "one", **options})
    else:
        search = optax.scale_by_backtracking_linesearch(**options)
    optimizer, objective = (
        optax.lbfgs(linesearch=search, **lbfgs_options),
        _CallbackObjective(problem),
    )
    function = objective.build_function()

    def take_step(x: Any, f: Any, g: Any, state: Any) -> Any:
        updates, state = optimizer.update(g, state, x, value=f, grad=g, value_fn=function)
        return optax.apply_updates(x, updates), state

    return optimizer.init, jax.jit(take_step), objective


def run_solver(problem: RemoteProblem, start: Message) -> tuple[Any, Message]:
    """Iterate until the gradient's norm is at most gtol, x stops changing, or max_steps is reached."""
    options = dict(start["options"])
    max_steps, gtol = options.pop("max_steps"), options.pop("gtol")
    init, take_step, objective = _compile_step(problem, json.dumps(options, sort_keys=True))
    objective.is_stopped = False
    x, step_count = start["x0"], 0
    state, (f, g) = init(x), objective.evaluate(x, True)
    while not objective.is_stopped:
        if not (np.isfinite(f) and np.isfinite(g).all()):
            return x, {"outcome": "diverged", "message": "f or the gradient is not finite"}
        if np.linalg.norm(g) <= gtol:
            return x, {"converged": True}
        if step_count >= max_steps:
            return x, {"outcome": "max_steps"}
        moved, state = take_step(x, f, g, state)
        previous, x, search_state = x, np.asarray(moved), state[-1]
        if objective.is_stopped:
            break
        problem.log_step(x, search_state.learning_rate)
        step_count += 1
        if np.array_equal(x, previous):
            return x, {"converged": False, "message": "the line search did not change x"}
        if search_state.grad is None:
            f, g = objective.evaluate(x, True)
        else:
            f, g = np.float64(search_state.value), np.asarray(search_state.grad)
    raise RunStopped
