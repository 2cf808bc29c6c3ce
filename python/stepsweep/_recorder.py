"""Recording from a program or a notebook that was not started by `sweep track`."""

from __future__ import annotations

import atexit
import json
import os
import shutil
import subprocess
import sysconfig
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ._hooks import ADDRESS_VARIABLE, install_hooks
from ._run import Run, report_failure

_DEFAULT_DATABASE = "results.db"

_lock = threading.Lock()
_recorders: dict[tuple[Path, str], tuple[subprocess.Popen[bytes], dict[str, str]]] = {}


def _find_sweep() -> str:
    """Return the `sweep` that tracks this program, else the one installed with it, else PATH's."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    directories = [sysconfig.get_path("scripts", scheme) for scheme in schemes]
    search_path = os.pathsep.join(directories + os.get_exec_path())
    executable = os.environ.get("STEPSWEEP_EXECUTABLE") or shutil.which("sweep", path=search_path)
    if executable is None:
        raise FileNotFoundError("the `sweep` command is not on PATH; install stepsweep's commands")
    return executable


def _stop_recorder(process: subprocess.Popen[bytes], owner_id: int) -> None:
    if os.getpid() == owner_id:
        with suppress(OSError):
            process.communicate(b"\n")


def _start_recorder(db: str | os.PathLike[str], name: str) -> dict[str, str] | None:
    """Return the environment of the `sweep` process for db and name, or None after a failure."""
    path = Path(db).resolve()
    with _lock:
        if (path, name) in _recorders and path.exists():
            return _recorders[path, name][1]
        try:
            process = subprocess.Popen(
                [_find_sweep(), "track", "-listen", f"-db={path}", f"-name={name}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C interrupts the program only
            )
            if process.stdout is None or not (line := process.stdout.readline()):
                raise OSError(process.communicate()[1].decode(errors="replace").strip())
        except OSError as error:
            report_failure(error)
            return None
        atexit.register(_stop_recorder, process, os.getpid())
        _recorders[path, name] = process, json.loads(line)
        return _recorders[path, name][1]


def enable_autolog(db: str | os.PathLike[str] = _DEFAULT_DATABASE, name: str = "autolog") -> None:
    """Record every later SciPy or PyTorch solver call in db, as runs of a sweep called name."""
    if (environment := _start_recorder(db, name)) is not None:
        os.environ.update(environment)  # so that child processes are tracked too
        install_hooks()


def start_run(
    db: str | os.PathLike[str] | None = None,
    name: str = "run",
    options: Mapping[str, object] | None = None,
    *,
    solver: str = "custom",
) -> Run:
    """Begin recording one run of your own solver, and return it for use in a `with` block.

    name is the name of the problem and of the sweep, which holds all runs of this process with
    that name. options describes the setting; keys such as "c1" fill the column of that name.
    Without db, the run joins the sweep of `sweep track` if there is one, else results.db.
    """
    environment: Mapping[str, str] | None = os.environ
    if db is not None or ADDRESS_VARIABLE not in os.environ:
        environment = _start_recorder(_DEFAULT_DATABASE if db is None else db, name)
    address = None if environment is None else environment[ADDRESS_VARIABLE]
    return Run(address, {"solver": solver, "problem": name, "options": dict(options or {})})
