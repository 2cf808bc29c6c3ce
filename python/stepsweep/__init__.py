"""Record the line searches of any solver, and serve objectives and solvers to `sweep`.

This package only sends evaluations. The `sweep` command infers the steps and stores them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._recorder import enable_autolog, start_run
    from ._run import Run
    from ._serve import serve_objective, serve_solver

__all__ = ["Run", "enable_autolog", "serve_objective", "serve_solver", "start_run"]

_MODULES = {
    "Run": "._run",
    "enable_autolog": "._recorder",
    "start_run": "._recorder",
    "serve_objective": "._serve",
    "serve_solver": "._serve",
}


def __getattr__(name: str) -> object:
    # The imports are lazy because a tracked program may configure NumPy before it imports it.
    if name not in _MODULES:
        raise AttributeError(f"module 'stepsweep' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return list(__all__)
