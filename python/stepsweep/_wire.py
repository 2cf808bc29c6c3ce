"""The message format: a line of JSON, followed by the raw float64 of the vectors that it declares."""

from __future__ import annotations

import json
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Message = dict[str, Any]

FLOAT64 = np.dtype("<f8")


def encode_vector(values: Any) -> bytes:
    """Return the bytes of an array, a sequence or a tensor. Complex values raise TypeError."""
    if type(values) is not np.ndarray:
        if hasattr(values, "detach"):
            values = values.detach().cpu()
            values = values if values.is_complex() else values.double()
        values = np.asarray(values)
    if values.dtype is not FLOAT64:
        values = values.astype(FLOAT64, casting="unsafe" if values.dtype == object else "same_kind")
    data: bytes = values.tobytes()
    return data


def convert_scalar(value: Any) -> float:
    """Return a number, or the only element of an array or a tensor, as a float."""
    if isinstance(value, float):
        return float(value)
    return float(value.item() if hasattr(value, "item") else np.asarray(value).item())


def _convert_for_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else getattr(value, "__name__", str(value))


def encode_message(members: Message, x: Any = None, g: Any = None) -> bytes:
    """Return a message with the given members, and x and g in binary form."""
    vectors = {key: encode_vector(v) for key, v in (("x", x), ("g", g)) if v is not None}
    if vectors:
        members = {**members, "float64le": {key: len(v) // 8 for key, v in vectors.items()}}
    line = json.dumps(members, default=_convert_for_json)
    return b"".join((line.encode(), b"\n", *vectors.values()))


def read_message(stream: IO[bytes]) -> Message | None:
    """Return the next message, with x and g as arrays, or None at the end of the stream."""
    for line in stream:
        if not line.startswith(b"{"):
            continue
        message: Message = json.loads(line)
        for key in ("x", "g"):
            if key in message:
                message[key] = np.array(message[key], dtype=np.float64)
            elif key in message.get("float64le", ()):
                data = stream.read(8 * message["float64le"][key])
                message[key] = np.frombuffer(data, FLOAT64).astype(np.float64)
        return message
    return None
