"""The connection through which one run sends its evaluations to `sweep`."""

from __future__ import annotations

import json
import os
import socket
import struct
import sys
import threading
from collections.abc import Callable
from functools import wraps
from time import monotonic
from types import TracebackType
from typing import Any, TypeVar, cast

from numpy import ndarray

from ._wire import FLOAT64, Message, convert_scalar, encode_message, encode_vector

Function = TypeVar("Function", bound=Callable[..., Any])

# Events with short vectors are sent in batches. Each is its flags, f and alpha, and then x and g.
_HAS_F, _HAS_G, _IS_STEP = 1, 2, 4
_pack_header = struct.Struct("<3d").pack
_GRADIENT_HEADER, _STEP_HEADER = _pack_header(_HAS_G, 0, 0), _pack_header(_IS_STEP, 0, 0)
_MAX_BATCHED_BYTES = 1 << 13
_BATCH_LENGTH = 256
_FLUSH_SECONDS = 0.1
_SEND_FLAGS = getattr(socket, "MSG_NOSIGNAL", 0)

_reported_failures: set[str] = set()


def report_failure(error: object) -> None:
    """Tell the user, once for each cause, that recording failed. The program continues."""
    text = f"stepsweep: recording failed, and the program continues: {error}"
    if text not in _reported_failures and sys.stderr is not None:
        _reported_failures.add(text)
        print(text, file=sys.stderr)


def describe_exception(error: BaseException) -> Message:
    """Return the members of the end event of a run that raised error."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return {"outcome": "error", "message": text[:2000]}


class Run:
    """One solver call that is being recorded. Use `start_run` to create one.

    No method raises because recording failed: the failure is printed, and the run stops recording.
    """

    def __init__(self, address: str | None, start: Message) -> None:
        self._socket: socket.socket | None = None
        self._process_id = os.getpid()
        self._lock = threading.RLock()
        self._batch: list[bytes] = []
        self._vector_size = -1  # in bytes, once the first event has shown it to suit a batch
        self._flush_time = 0.0
        self._latest_x = b""
        self._end: Message = {}
        self._end_x: Any = None
        try:
            if address is not None:
                port, token = address.split(":")
                self._socket = socket.socket()
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._socket.settimeout(None)
                self._socket.connect(("127.0.0.1", int(port)))
                self._exchange(token.encode() + encode_message({"event": "start", **start}))
        except Exception as error:
            self.disconnect(error)
        self._start_time = monotonic()

    def wrap_objective(self, objective: Function) -> Function:
        """Return objective with each call logged. It returns f, or a tuple of f and the gradient."""
        batch = self._batch

        # The wrappers add plain arrays to the batch themselves, which halves their overhead.
        @wraps(objective)
        def logged_objective(*args: Any, **keywords: Any) -> Any:
            x: Any = args[0] if args else next(iter(keywords.values()), None)
            is_plain = type(x) is ndarray and x.dtype is FLOAT64
            point: Any = x.tobytes() if is_plain else self._encode(x)
            value = objective(*args, **keywords)
            if is_plain and isinstance(value, float) and x.nbytes == self._vector_size:
                batch.append(_pack_header(_HAS_F, value, 0.0) + point)
                if len(batch) >= _BATCH_LENGTH or monotonic() > self._flush_time:
                    self._flush_batch()
            elif isinstance(value, (tuple, list)) and len(value) > 1:
                self._log(point, value[0], value[1])
            else:
                self._log(point, value, None)
            return value

        return cast(Function, logged_objective)

    def wrap_gradient(self, gradient: Function) -> Function:
        """Return gradient with each call logged."""
        batch = self._batch

        @wraps(gradient)
        def logged_gradient(*args: Any, **keywords: Any) -> Any:
            x: Any = args[0] if args else next(iter(keywords.values()), None)
            is_plain = type(x) is ndarray and x.dtype is FLOAT64
            point: Any = x.tobytes() if is_plain else self._encode(x)
            value = gradient(*args, **keywords)
            if (
                is_plain
                and type(value) is ndarray
                and value.dtype is FLOAT64
                and x.nbytes == value.nbytes == self._vector_size
                and len(batch) < _BATCH_LENGTH
            ):
                batch.append(_GRADIENT_HEADER + point + value.tobytes())
            else:
                self._log(point, None, value)
            return value

        return cast(Function, logged_gradient)

    def log_evaluation(self, x: Any, f: Any = None, g: Any = None, *, alpha: Any = None) -> None:
        """Log f, the gradient g, or both, at x. alpha is the step size if x is a trial."""
        self._log(self._encode(x), f, g, alpha)

    def log_step(self, x: Any = None, alpha: Any = None) -> None:
        """Log that the solver moved to x, by default the latest trial, with step size alpha.

        An x equal to the previous iterate means that the search failed.
        """
        is_plain = type(x) is ndarray and x.dtype is FLOAT64
        if is_plain and alpha is None and x.nbytes == self._vector_size:
            self._batch.append(_STEP_HEADER + x.tobytes())
            return
        point = b"" if x is None else self._encode(x)
        self._log(point, None, None, alpha, _IS_STEP)

    def log_result(self, x: Any = None, *, converged: bool, message: str = "") -> None:
        """Log the solver's result. Without it, the outcome is inferred from the last gradient."""
        self._end, self._end_x = {"converged": bool(converged), "message": str(message)}, x

    def close(self) -> None:
        """End the run, and wait until `sweep` has received it. Leaving a `with` block does so."""
        self.send_end(self._end, self._end_x)

    def __enter__(self) -> Run:
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is not None:
            self._end, self._end_x = describe_exception(error), None
        self.close()

    def send_end(self, members: Message, x: Any = None, *, is_final: bool = True) -> None:
        """Send an end event with members, or a pause event, which further evaluations revoke."""
        try:
            event = {"event": "end" if is_final else "pause", **members}
            data = encode_message({"seconds": monotonic() - self._start_time, **event}, x)
            if is_final:
                self._exchange(data)
                self.disconnect()
            else:
                self._flush(data)
        except Exception as error:
            self.disconnect(error)

    def _encode(self, x: Any) -> bytes | None:
        """Return the bytes of x, or None if the call is not logged."""
        try:
            return None if self._socket is None else encode_vector(x)
        except Exception as error:
            # A complex-step probe is not a point of the search.
            if getattr(getattr(x, "dtype", None), "kind", "") != "c":
                self.disconnect(error)
            return None

    def _log(self, x: bytes | None, f: Any, g: Any, alpha: Any = None, flags: int = 0) -> None:
        """Add an event to the batch, or send it if its vectors are long or of another length."""
        if x is None or self._socket is None:
            return
        try:
            if f is not None:
                flags, f = flags | _HAS_F, f if isinstance(f, float) else convert_scalar(f)
            alpha = 0.0 if alpha is None else convert_scalar(alpha)
            if g is None:
                gradient = b""
            else:
                flags, gradient = flags | _HAS_G, encode_vector(g)
            size = self._vector_size
            if len(x) != size or (g is not None and len(gradient) != size):
                self._send_event(x, f, gradient, alpha, flags)
                return
            self._batch.append(_pack_header(flags, 0.0 if f is None else f, alpha) + x + gradient)
            if len(self._batch) >= _BATCH_LENGTH or monotonic() > self._flush_time:
                self._flush()
        except Exception as error:
            self.disconnect(error)

    def _send_event(self, x: bytes, f: Any, g: bytes, alpha: float, flags: int) -> None:
        """Send one event. An x equal to that of the latest evaluation is omitted."""
        members: Message = {"event": "step"} if flags & _IS_STEP else {}
        if f is not None:
            members["f"] = f
        with self._lock:
            if self._vector_size < 0 and 0 < len(x) <= _MAX_BATCHED_BYTES:
                self._vector_size = len(x)
            elif len(x) > _MAX_BATCHED_BYTES and x == self._latest_x:
                x, members["at_latest"] = b"", True
            elif not flags & _IS_STEP:
                self._latest_x = x
            lengths = {"x": len(x) // 8, "g": len(g) // 8}
            self._flush(encode_message({**members, "alpha": alpha, "float64le": lengths}), x, g)

    def _flush_batch(self) -> None:
        try:
            self._flush()
        except Exception as error:
            self.disconnect(error)

    def _flush(self, *parts: bytes) -> None:
        """Send the batch and parts. A forked child does not send on its parent's connection."""
        if os.getpid() != self._process_id:
            self.disconnect()
            return
        with self._lock:
            if (connection := self._socket) is None:
                return
            if count := len(self._batch):
                values = b"".join(self._batch[:count])
                del self._batch[:count]
                line = b'{"event":"batch","dim":%d,"float64le":{"x":%d}}\n'
                parts = (line % (self._vector_size // 8, len(values) // 8) + values, *parts)
            try:
                for part in filter(None, parts):
                    connection.sendall(part, _SEND_FLAGS)
            except BaseException:  # also Ctrl-C: nothing can follow a partial message
                self.disconnect()
                raise
            self._flush_time = monotonic() + _FLUSH_SECONDS

    def _exchange(self, data: bytes) -> None:
        """Send data and wait for the acknowledgement, which may hold an error."""
        self._flush(data)
        if self._socket is None:
            return
        with self._socket.makefile("rb") as replies:
            reply = json.loads(replies.readline() or '{"error": "sweep closed the connection"}')
        if "error" in reply:
            raise ConnectionError(reply["error"])

    def disconnect(self, error: Exception | None = None) -> None:
        """Stop recording, because of error if it is given. The last pause event becomes the end."""
        connection, self._socket, self._vector_size = self._socket, None, -1
        if connection is not None:
            connection.close()
        if error is not None:
            report_failure(error)
