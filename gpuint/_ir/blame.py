"""TraceErrors that name the user's file and line."""

import contextvars
import functools
import linecache
import re
import sys
from collections.abc import Iterable, Iterator
from types import FrameType, TracebackType
from typing import Any, cast

import numpy as np

from gpuint._base.errors import TraceError

WHOLE = (
    "Each element of the batch sees one number of an array argument. To hand the function a whole "
    "array, pass gpuint.whole(array)"
)
READ_ONLY = (
    "changes an argument, an outer function's array, or a view that cannot be written to. Make a "
    "new array, as in y = y * 2, with copy() or with numpy.where"
)
ONE_CELL = "A rule sees one cell, and reads its neighbours by their offsets, as in u[1, 0]"
STACK = "To make a vector of traced values, use numpy.stack([...])"

LIBRARIES = ("gpuint", "numpy", "scipy", "pandas", "xarray")
NOT_THE_USERS = frozenset({*LIBRARIES, *sys.stdlib_module_names})
_MISUSES = (TypeError, ValueError, AttributeError)
_AS_FOR_A_NUMBER = r"'Traced\w+' (has no len|object is not callable)|NoneType"

Place = tuple[FrameType, int]
Line = tuple[str, int]  # with its file

# Those of the present trace, kept in case the user's code catches them.
refusals: contextvars.ContextVar[list[TraceError] | None]
refusals = contextvars.ContextVar("refusals", default=None)


@functools.lru_cache(4096)
def home(module: str | None) -> str:
    """Return the top package of a module, by its name."""
    return str(module).partition(".")[0]


def package(frame: FrameType) -> str:
    """Return the top package of a frame's code."""
    return home(frame.f_globals.get("__name__"))


def callers() -> Iterator[Place]:
    """Yield the present stack, from the innermost frame outwards."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame, frame.f_lineno
        frame = frame.f_back


def _raisers(traceback: TracebackType | None) -> list[Place]:
    places = []
    while traceback is not None:
        if not traceback.tb_frame.f_globals.get("__tracebackhide__"):
            places.append((traceback.tb_frame, traceback.tb_lineno))
        traceback = traceback.tb_next
    return places[::-1]


def users_line(places: Iterable[Place] | None = None) -> Line:
    """Return the innermost line that is no library's, by default on the present stack."""
    stack = callers() if places is None else places
    theirs = (place for place in stack if package(place[0]) not in LIBRARIES)
    frame, line = next(theirs, (sys._getframe(), 0))
    return frame.f_code.co_filename, line


def object_to(what: str, line: Line | None = None) -> TraceError:
    """Return an error that the user's code may catch, since a plain number would raise one too."""
    return TraceError("{}:{} {}.".format(*(line or users_line()), what))


def refuse(what: str, line: Line | None = None) -> TraceError:
    """Return an error that says what the user's line does, and the cure. It ends the trace."""
    error = object_to(what, line)
    if (made := refusals.get()) is not None:
        made.append(error)
    return error


def withdraw(error: TraceError) -> None:
    """Let the trace go on, if this is the latest refusal."""
    if (made := refusals.get()) and made[-1] is error:
        made.pop()


def refuse_conversion(kind: str) -> TraceError:
    """Return the error for turning a traced value into a Python float, complex or int."""
    inside = next(package(frame) for frame, _ in callers() if package(frame) != "gpuint")
    if inside in LIBRARIES:
        return _refuse_library(list(callers()))
    text = linecache.getline(*users_line())
    if called := re.search(r"\b(c?math)\.(?!(?:pi|e|tau|inf|nan)\b)(\w+)", text):
        name = re.sub(r"^a(?=sin|cos|tan)", "arc", called[2])
        name = {"pow": "power", "lgamma": "gammaln", "phase": "angle"}.get(name, name)
        module = "scipy.special" if name in ("erf", "erfc", "gamma", "gammaln") else "numpy"
        cure = f"{module}.{name}" if module != "numpy" or name in vars(np) else "NumPy's functions"
        return refuse(f"calls {called[0]} on a traced value. Use {cure}")
    if kind == "int":
        return refuse(
            "needs a traced value as a Python int, which is known only when the kernel runs. Use "
            "numpy.floor for rounding, a fixed count for a loop, and for lookups an argument "
            "gpuint.whole(table)"
        )
    return refuse(
        f"needs a traced value as a Python {kind}: by calling float(), complex() or a function of "
        "math, by asking for a dtype, or by writing it into an array of numbers. Leave out the "
        f"conversion, and use NumPy's functions in place of math's. {STACK}"
    )


def refuse_filters() -> None:
    """Raise if SciPy is about to filter one cell of a grid, which it would take for the grid."""
    for frame, _ in callers():
        if package(frame) not in LIBRARIES:
            return
        if found := re.match(r"scipy\.(ndimage|signal|fft)", str(frame.f_globals.get("__name__"))):
            raise refuse(f"calls {found[0]} on a single cell. {ONE_CELL}")


def _refuse_library(places: list[Place], reason: str = "") -> TraceError:
    name = ""
    for frame, _ in places:
        if package(frame) not in LIBRARIES:
            break
        if package(frame) != "gpuint" and frame.f_code.co_name != "wrapper":
            name = f"{package(frame)}'s {frame.f_code.co_name}"
    return refuse(
        f"calls {name or 'a function'} on traced values, which gpuint cannot trace{reason}. Write "
        "it with the functions that docs/functions.md lists, or tabulate it for numpy.interp or "
        f"CubicSpline. {STACK}",
        users_line(places),
    )


def explain(error: Exception, on_branch: bool) -> None:
    """Refuse the trace if an exception from the function comes from its being traced."""
    places = [*_raisers(error.__traceback__), *callers()]
    text = str(error)
    inside, is_misuse = package(places[0][0]), isinstance(error, _MISUSES)
    if isinstance(error, TypeError) and re.search(r"'Traced\w+' has no len", text):
        refuse(f"takes the length of a traced number. {WHOLE}", users_line(places))
    elif is_misuse and re.search(r"Traced[A-Z]|<traced|dtype\('O'\)|[Oo]bject arrays", text):
        _refuse_library(places, f" ({text})")
    elif isinstance(error, ValueError) and text.endswith("is read-only"):
        refuse(READ_ONLY, users_line(places))
    elif inside == "gpuint":
        return
    elif is_misuse and ("ufunc " in text or (inside in LIBRARIES and _holds_traced(places))):
        _refuse_library(places, f" ({text})")
    elif on_branch:
        refuse(
            f"raises {error!r} on a branch that depends on a traced value. Every branch is "
            "traced, whether or not it will be taken, so return numpy.nan there instead",
            users_line(places),
        )


def refuse_caught(error: Exception, traceback: TracebackType | None) -> TraceError | None:
    """Refuse the trace for an exception in the user's code, unless a number would raise it too."""
    made, text = refusals.get(), str(error)
    if made is None or made or not isinstance(error, (*_MISUSES, IndexError, NotImplementedError)):
        return None
    places = [*_raisers(traceback), *callers()]
    if isinstance(error, AttributeError) and _is_tracer(error.obj):
        if hasattr(cast(Any, error.obj).usual_type(), error.name or ""):
            _refuse_library(places, f" ({text})")
    elif isinstance(error, TraceError) or re.search(_AS_FOR_A_NUMBER, text):
        pass
    elif "arrays used as indices" in text:
        refuse(f"indexes a NumPy array with traced values. {WHOLE}", users_line(places))
    elif package(places[0][0]) == "gpuint" and isinstance(error, TypeError | ValueError):
        refuse(f"catches an error of gpuint's: {text.rstrip('.')}", users_line(places))
    else:
        explain(error.with_traceback(traceback), on_branch=False)
    return made[0] if made else None


def _is_tracer(value: object) -> bool:
    return hasattr(type(value), "usual_type")


def _holds_traced(places: list[Place]) -> bool:
    """Say whether the library's frames, up to the user's or ours, were given tracers."""
    for frame, _ in places:
        if package(frame) not in LIBRARIES[1:]:
            break
        for value in frame.f_locals.values():
            if _is_tracer(value) or (type(value) is np.ndarray and value.dtype == object):
                return True
    return False
