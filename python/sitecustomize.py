"""Installs stepsweep's hooks at startup. `sweep` puts this directory first on PYTHONPATH."""

import os
import sys


def _run_shadowed_module() -> None:
    """Run the sitecustomize module that Python would have imported without this one."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    directory = __file__.rpartition(os.sep)[0]
    spec = PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != directory])
    if spec is not None and spec.loader is not None:
        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if "STEPSWEEP_SCRIPT" in os.environ:
    from stepsweep._script import enter_script_mode

    enter_script_mode()
elif "STEPSWEEP_ADDRESS" in os.environ:
    from stepsweep._hooks import install_hooks

    install_hooks()
_run_shadowed_module()
