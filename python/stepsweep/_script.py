"""Runs a script up to one of its solver calls, and hands that call's objective to `sweep`."""

from __future__ import annotations

import atexit
import os
import sys
from typing import IO, TYPE_CHECKING, NoReturn

from ._hooks import install_hooks

if TYPE_CHECKING:
    from ._serve import SolverCall


def take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Return stdin and stdout for the protocol, and redirect all other output to stderr."""
    sys.stdout.flush()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    null = os.open(os.devnull, os.O_RDONLY)
    os.dup2(null, 0)
    os.close(null)
    os.dup2(2, 1)
    return requests, replies


def enter_script_mode() -> None:
    """Obey STEPSWEEP_SCRIPT, which is "describe" or "serve", a colon and the index of the call."""
    action, selected_index = os.environ.pop("STEPSWEEP_SCRIPT").split(":")
    requests, replies = take_standard_streams()
    process_id = os.getpid()
    selected_call: SolverCall | None = None
    call_count = 0

    def finish_script() -> NoReturn:
        exit_status = 1
        try:
            from ._serve import serve_requests
            from ._wire import encode_message

            if action == "serve" and selected_call is not None:
                serve_requests(selected_call.evaluate, requests, replies)
            elif action == "describe":
                members = {} if selected_call is None else selected_call.describe_problem()
                has_failed = hasattr(sys, "last_value")  # set by an uncaught exception
                if selected_call is not None or not has_failed:
                    replies.write(encode_message({**members, "call_count": call_count}))
                    replies.flush()
            exit_status = 0 if selected_call is not None else 1
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            sys.stderr.flush()
            os._exit(exit_status)  # the script must not catch an exception and continue

    def handle_call(call: SolverCall, call_index: int) -> None:
        nonlocal selected_call, call_count
        if os.getpid() != process_id or selected_call is not None:
            return
        call_count = call_index
        if call_index == int(selected_index):
            selected_call = call
            if action == "serve" or not call.is_resumable:
                finish_script()

    atexit.register(lambda: finish_script() if os.getpid() == process_id else None)
    install_hooks(handle_call)
