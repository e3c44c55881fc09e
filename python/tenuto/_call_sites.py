"""Names the user's line that records an op, for an error that only comes when the op runs."""

import contextvars
import sys
from types import FrameType

_LIBRARIES = ("tenuto", "torch")

# The line that torch.compile traced, while its graph is being recorded.
traced: contextvars.ContextVar[str | None] = contextvars.ContextVar("traced", default=None)


def current() -> str:
    if (line := traced.get()) is not None:
        return line
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else ""
