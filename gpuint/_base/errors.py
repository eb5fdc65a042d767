"""gpuint's exceptions, and warnings that point at the user's line."""

import contextvars
import sys
import warnings
from collections.abc import Callable

# In a task of a Dask worker, what takes a warning to the client.
messenger: contextvars.ContextVar[Callable[[str, type[Warning]], None] | None]
messenger = contextvars.ContextVar("messenger", default=None)


class DeviceError(RuntimeError):
    """A GPU is missing or has failed. The message gives the cause and the cure."""


class CompileError(RuntimeError):
    """A kernel did not compile. The message holds the compiler's log."""


class TraceError(TypeError):
    """A function cannot become a kernel. The message gives its file and line, and the cure."""


class AccuracyWarning(RuntimeWarning):
    """Some integrals fell short of their tolerance. Their `status` says which, and why."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn in the name of the first caller outside gpuint."""
    if send := messenger.get():
        send(message, category)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and str(frame.f_globals.get("__package__")).split(".")[0] == "gpuint":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
