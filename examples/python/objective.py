"""An objective for stepsweep: edit `objective`, and set `dim` in grid.toml.

To test it manually:

    echo '{"x": [1.5, 2], "gradient": true}' | python3 objective.py
"""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Sequence


def objective(x: list[float], gradient: bool) -> tuple[float, Sequence[float] | None]:
    """Return f(x), and its gradient if `gradient` is true. Without a gradient, return `f, None`.

    This is Rosenbrock's function, in any number of variables.
    """
    f = 0.0
    g = [0.0] * len(x)
    for i in range(len(x) - 1):
        residual = x[i + 1] - x[i] ** 2
        f += 100 * residual**2 + (1 - x[i]) ** 2
        if gradient:
            g[i] += -400 * x[i] * residual - 2 * (1 - x[i])
            g[i + 1] += 200 * residual
    return f, g


def build_reply(x: list[float], gradient: bool) -> dict[str, object]:
    """Build one reply. Outside the domain f is NaN, and the search rejects the trial."""
    try:
        f, g = objective(x, gradient)
    except (OverflowError, ZeroDivisionError):
        return {"f": math.nan}
    except ValueError as error:
        # As from math.log(-1), whose wording changed in Python 3.14.
        if str(error).startswith(("math domain error", "expected a ")):
            return {"f": math.nan}
        raise
    if isinstance(f, complex):  # as from (-1) ** 0.5
        return {"f": math.nan}
    if gradient and g is not None:
        return {"f": float(f), "g": [float(value) for value in g]}
    return {"f": float(f)}


def main() -> None:
    """Serve requests. An exception ends one run, whose message holds the traceback."""
    reply_stream = sys.stdout
    sys.stdout = sys.stderr  # so that the output of print() is not parsed as a reply
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = build_reply(request["x"], request["gradient"])
        except Exception:
            print(f"at x = {request['x']!s:.200}", file=sys.stderr)
            raise
        print(json.dumps(reply), file=reply_stream, flush=True)


if __name__ == "__main__":
    main()
