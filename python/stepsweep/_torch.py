"""Tracks torch.optim.LBFGS, and runs it for `solver = "torch"`.

All calls of one optimizer's `step` form one run.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from functools import wraps
from time import monotonic
from types import ModuleType
from typing import Any

from ._hooks import begin_call
from ._run import Run, describe_exception
from ._serve import RemoteProblem, SolverCall
from ._wire import Message, convert_scalar


def _gather_parameters(optimizer: Any) -> Any:
    torch = sys.modules["torch"]
    parameters = (p.detach() for p in optimizer.param_groups[0]["params"])
    return torch.cat(
        [(torch.view_as_real(p) if p.is_complex() else p).reshape(-1) for p in parameters]
    )


def _has_custom_gradient(optimizer: Any) -> bool:
    """Report whether a subclass transforms the gradient, as the code that scales x does."""
    original = sys.modules["torch"].optim.LBFGS._gather_flat_grad
    return type(optimizer)._gather_flat_grad is not original


class _StepObserver:
    """Reports the step sizes inside `step`, which has no callback, and why `step` returned."""

    def __init__(self, log_step: Callable[[Any, Any], None]) -> None:
        self.trial_alpha: Any = None  # of the evaluation in progress
        self.gradient: Any = None  # of the latest evaluation, which the closure stores here
        self._log_step = log_step
        self._last_alpha = 1.0
        self._evaluated_alpha: Any = None
        self.end: Message = {}

    def call_step(self, optimizer: Any, step: Callable[[Any], Any], closure: Any) -> Any:
        """Return step(closure), and set `end` to the members of the end event."""
        add_step, evaluate_trial = optimizer._add_grad, optimizer._directional_evaluate

        def observe_trial(trial_closure: Any, x: Any, alpha: Any, direction: Any) -> Any:
            self.trial_alpha = self._evaluated_alpha = alpha
            try:
                return evaluate_trial(trial_closure, x, alpha, direction)
            finally:
                self.trial_alpha = None

        def observe_move(alpha: Any, direction: Any) -> None:
            add_step(alpha, direction)
            if self.trial_alpha is None:
                self._last_alpha = alpha
                if self._evaluated_alpha not in (None, alpha):
                    self.gradient = None  # the search accepted an earlier trial
                self._log_step(_gather_parameters(optimizer), alpha)

        first_parameter = optimizer.param_groups[0]["params"][0]
        before = dict(optimizer.state.get(first_parameter, {}))
        optimizer._add_grad, optimizer._directional_evaluate = observe_move, observe_trial
        try:
            loss = step(closure)
        finally:
            del optimizer._add_grad, optimizer._directional_evaluate
        after = optimizer.state[first_parameter]
        step_count, evaluation_count = (
            after[k] - before.get(k, 0) for k in ("n_iter", "func_evals")
        )
        self.end = self._describe_end(optimizer.param_groups[0], step_count, evaluation_count)
        return loss

    def _describe_end(self, group: Message, step_count: int, evaluation_count: int) -> Message:
        if self.gradient is not None and self.gradient.abs().max() <= group["tolerance_grad"]:
            outcome, message = "converged", "the gradient is at most tolerance_grad"
        elif step_count >= group["max_iter"]:
            outcome, message = "max_steps", "step() reached max_iter"
        elif evaluation_count >= group["max_eval"]:
            outcome, message = "max_evals", "step() reached max_eval"
        elif self._last_alpha == 0:
            outcome, message = "search_failed", "the line search returned a step size of 0"
        else:
            outcome, message = "stalled", "the change of f or x is below tolerance_change"
        return {"outcome": outcome, "message": message}


class _TrackedOptimizer:
    """The run of one optimizer. It ends when the optimizer is collected, or the program exits."""

    def __init__(self, optimizer: Any, closure: Any) -> None:
        self._options = _describe_options(optimizer)
        self._step_calls, self._seconds = 0, 0.0
        self._is_customized = _has_custom_gradient(optimizer)
        self._run = run = begin_call(lambda: _describe_call(optimizer, closure, self._options))
        if run is not None:
            self._observer = _StepObserver(run.log_step)
            weakref.finalize(optimizer, run.disconnect)

    def call_step(self, optimizer: Any, step: Callable[[Any], Any], closure: Any) -> Any:
        self._step_calls += 1
        if self._step_calls > 1:
            self._options["step_calls"] = self._step_calls
        if self._run is None:
            return step(closure)
        start_time, end = monotonic(), {}
        try:
            loss = self._observer.call_step(
                optimizer, step, self._wrap_closure(self._run, optimizer, closure)
            )
            end = self._observer.end
            return loss
        except BaseException as error:
            end = describe_exception(error)
            raise
        finally:
            self._seconds += monotonic() - start_time
            x = None if end.get("outcome") == "error" else _gather_parameters(optimizer)
            end = {**end, "options": self._options, "seconds": self._seconds}
            self._run.send_end(end, x, is_final=False)

    def _wrap_closure(self, run: Run, optimizer: Any, closure: Any) -> Callable[[], Any]:
        def logged_closure() -> Any:
            loss = closure()
            self._observer.gradient = gradient = optimizer._gather_flat_grad().detach()
            if self._is_customized:
                gradient = sys.modules["torch"].optim.LBFGS._gather_flat_grad(optimizer)
            x = _gather_parameters(optimizer)
            run.log_evaluation(x, loss, gradient, alpha=self._observer.trial_alpha)
            return loss

        return logged_closure


def _describe_options(optimizer: Any) -> Message:
    group = optimizer.param_groups[0]
    names = ("max_iter", "tolerance_grad", "history_size", "line_search_fn")
    options = {"lr": convert_scalar(group["lr"]), **{name: group[name] for name in names}}
    if group["max_eval"] != group["max_iter"] * 5 // 4:
        options["max_eval"] = group["max_eval"]
    if group["tolerance_change"] != 1e-9:
        options["tolerance_change"] = group["tolerance_change"]
    if (dtype := str(_gather_parameters(optimizer).dtype).removeprefix("torch.")) != "float64":
        options["dtype"] = dtype
    return options


def _describe_call(optimizer: Any, closure: Any, options: Message) -> SolverCall:
    torch, parameters = sys.modules["torch"], optimizer.param_groups[0]["params"]

    def evaluate(request: Message) -> tuple[Any, Any]:
        parts = torch.from_numpy(request["x"]).split([p.numel() for p in parameters])
        with torch.no_grad():
            for parameter, part in zip(parameters, parts, strict=True):
                parameter.copy_(part.view_as(parameter))
        with torch.enable_grad():
            loss = closure()
        return loss, optimizer._gather_flat_grad() if request.get("gradient") else None

    x0 = _gather_parameters(optimizer).cpu().double()
    unsupported = "complex parameters" if any(p.is_complex() for p in parameters) else ""
    if _has_custom_gradient(optimizer):
        unsupported = "subclass of LBFGS"
    version = str(torch.__version__)
    return SolverCall(
        "torch", version, closure, x0, options, evaluate, {"gradient": True}, unsupported, True
    )


def patch_module(lbfgs: ModuleType) -> None:
    """Replace LBFGS.step."""
    step = lbfgs.LBFGS.step
    tracked: weakref.WeakKeyDictionary[Any, _TrackedOptimizer] = weakref.WeakKeyDictionary()

    @wraps(step)
    def tracked_step(self: Any, closure: Any) -> Any:
        if self not in tracked:
            tracked[self] = _TrackedOptimizer(self, closure)
        return tracked[self].call_step(self, lambda wrapped: step(self, wrapped), closure)

    lbfgs.LBFGS.step = tracked_step


def run_solver(problem: RemoteProblem, start: Message) -> tuple[Any, Message]:
    """Run LBFGS on a problem that `sweep` evaluates."""
    import torch

    torch.set_num_threads(1)  # each worker has its own process
    options = dict(start["options"])
    x = torch.tensor(start["x0"], dtype=getattr(torch, options.pop("dtype", "float64")))
    step_calls = options.pop("step_calls", 1)
    optimizer = torch.optim.LBFGS([x.requires_grad_()], **options)
    observer = _StepObserver(problem.log_step)

    def closure() -> Any:
        alpha = observer.trial_alpha
        members = {} if alpha is None else {"alpha": convert_scalar(alpha)}
        reply = problem.request_values({"gradient": True, **members}, x)
        observer.gradient = x.grad = torch.tensor(reply["g"], dtype=x.dtype)
        return reply["f"]

    for _ in range(step_calls):
        observer.call_step(optimizer, optimizer.step, closure)
    return x, observer.end
