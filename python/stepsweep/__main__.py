"""`python -m stepsweep scipy|torch|optax` is the solver process behind those values of `solver`."""

import sys
from importlib import import_module

from ._serve import serve_runs

if __name__ == "__main__":
    solver_name = sys.argv[1]
    version = import_module(solver_name).__version__
    serve_runs(import_module(f"._{solver_name}", "stepsweep").run_solver, version)
