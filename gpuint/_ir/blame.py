"""TraceErrors that name the user's file and line."""

import contextvars
import functools
import os
import re
import sys
from collections.abc import Iterable, Iterator
from types import FrameType

from gpuint._base.errors import TraceError

WHOLE = (
    "Each element of the batch sees one number of an array argument. To hand the function a whole "
    "array, pass gpuint.whole(array)"
)
READ_ONLY = (
    "changes an argument, an outer function's array, or a view that cannot be written to. Make a "
    "new array, as in y = y * 2, with copy() or with numpy.where"
)
FILLS = "writes a traced value into an array of numbers"
TRUNCATES = (
    "writes a traced float into an array of integers, which NumPy would truncate. Make the array "
    "with dtype=float"
)
ONE_CELL = "A rule sees one cell, and reads its neighbours by their offsets, as in u[1, 0]"
STACK = "To make a vector of traced values, use numpy.stack([...])"

LIBRARIES = ("gpuint", "numpy", "scipy", "pandas", "xarray")
NOT_THE_USERS = frozenset({*LIBRARIES, *sys.stdlib_module_names})
_CALLERS = ("jax", "torch")  # which call gpuint in their users' name
_STANDARD_LIBRARY = os.path.dirname(os.__file__), "<frozen"
TRACING = "gpuint._trace.tracing"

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
    module = frame.f_globals.get("__name__")
    if module is None and frame.f_code.co_name.startswith("_parse_args"):
        return "scipy"  # whose distributions make these with exec
    return home(module)


def callers() -> Iterator[Place]:
    """Yield the present stack, from the innermost frame outwards."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame, frame.f_lineno
        frame = frame.f_back


@functools.lru_cache(4096)
def is_installed(file: str) -> bool:
    """Say whether a file is that of a package or of Python itself."""
    return "site-packages" in file or "dist-packages" in file or file.startswith(_STANDARD_LIBRARY)


def users_places(places: Iterable[Place]) -> list[Place]:
    """Return those within the trace that are no library's. Outside one, return the innermost."""
    theirs = []
    for place in places:
        if package(place[0]) not in LIBRARIES:
            theirs.append(place)
        elif place[0].f_globals.get("__name__") == TRACING and theirs:
            outermost = theirs[-1][0].f_code  # a package's object may itself be the function
            if outermost.co_name != "__call__" or not is_installed(outermost.co_filename):
                return theirs
            theirs.clear()
    return [each for each in theirs if package(each[0]) not in _CALLERS][:1] or theirs[:1]


def users_place(places: Iterable[Place]) -> Place:
    """Return the innermost that is in no installed package, or else in the function's own."""
    theirs = users_places(places) or [(sys._getframe(), 0)]
    loose = [each for each in theirs if not is_installed(each[0].f_code.co_filename)]
    return next(
        each for each in loose or theirs if loose or package(each[0]) == package(theirs[-1][0])
    )


def users_line(places: Iterable[Place] | None = None) -> Line:
    """Return the user's innermost line, by default on the present stack."""
    frame, line = users_place(callers() if places is None else places)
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


def refuse_filters() -> None:
    """Raise if SciPy is about to filter one cell of a grid, which it would take for the grid."""
    for frame, _ in callers():
        if package(frame) not in LIBRARIES:
            return
        if found := re.match(r"scipy\.(ndimage|signal|fft)", str(frame.f_globals.get("__name__"))):
            raise refuse(f"calls {found[0]} on a single cell. {ONE_CELL}")
