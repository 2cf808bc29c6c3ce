"""Patches SciPy and PyTorch when the program imports them. It imports neither, nor NumPy."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from itertools import count
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

    from ._run import Run
    from ._serve import SolverCall

ADDRESS_VARIABLE = "STEPSWEEP_ADDRESS"

_ADAPTERS = {"scipy.optimize": "._scipy", "torch.optim.lbfgs": "._torch"}
_call_indexes = count(1)
# Only the calls of the process that `sweep` started can be repeated by running the script again.
_main_process_id = os.getpid() if os.environ.pop("STEPSWEEP_MAIN", "") else 0


def _record_call(call: SolverCall, call_index: int) -> Run | None:
    from ._run import Run

    is_repeatable = os.getpid() == _main_process_id and not call.unsupported
    start = {**call.describe(), "call": call_index if is_repeatable else 0}
    return Run(os.environ.get(ADDRESS_VARIABLE), start)


_handlers: list[Callable[[SolverCall, int], Run | None]] = []


def begin_call(describe_call: Callable[[], SolverCall]) -> Run | None:
    """Return the run that records a solver call, or None if the call is not recorded."""
    from ._run import report_failure

    try:
        return _handlers[0](describe_call(), next(_call_indexes))
    except Exception as error:
        report_failure(repr(error))
        return None


def _patch_module(module: ModuleType) -> None:
    try:
        import_module(_ADAPTERS[module.__name__], "stepsweep").patch_module(module)
    except Exception as error:
        print(f"stepsweep: cannot track {module.__name__}: {error!r}", file=sys.stderr)


class _PatchingFinder:
    """Finds modules as the other finders do, and patches those of _ADAPTERS once they have run."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _ADAPTERS:
            return None
        for finder in sys.meta_path:
            spec = None if finder is self else finder.find_spec(name, path, target)
            if spec is not None:
                spec.loader = _PatchingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _PatchingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _patch_module(module)


def install_hooks(handler: Callable[[SolverCall, int], Run | None] = _record_call) -> None:
    """Pass each solver call and its index to handler. Only the first installation has an effect."""
    if _handlers:
        return
    _handlers.append(handler)
    sys.meta_path.insert(0, _PatchingFinder())
    for name in _ADAPTERS.keys() & sys.modules.keys():
        _patch_module(sys.modules[name])
