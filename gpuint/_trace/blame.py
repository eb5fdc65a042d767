"""TraceErrors that name the user's file and line."""

import re
import sys
from collections.abc import Iterable, Iterator
from types import FrameType, TracebackType

from gpuint._errors import TraceError

WHOLE = (
    "Each element of the batch sees one number of an array argument. To hand the function a whole "
    "array, pass gpuint.whole(array)"
)
STACK = "To make a vector of traced values, use numpy.stack([...])"

_LIBRARIES = ("gpuint", "numpy", "scipy")

Place = tuple[FrameType, int]


def package(frame: FrameType) -> str:
    """Return the top package of a frame's code."""
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def callers() -> Iterator[Place]:
    """Yield the present stack, from the innermost frame outwards."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame, frame.f_lineno
        frame = frame.f_back


def _raisers(traceback: TracebackType | None) -> list[Place]:
    places = []
    while traceback is not None:
        places.append((traceback.tb_frame, traceback.tb_lineno))
        traceback = traceback.tb_next
    return places[::-1]


def _users_line(places: Iterable[Place]) -> tuple[str, int]:
    theirs = (place for place in places if package(place[0]) not in _LIBRARIES)
    frame, line = next(theirs, (sys._getframe(), 0))
    return frame.f_code.co_filename, line


def refuse(what: str, places: Iterable[Place] | None = None) -> TraceError:
    """Return an error that says of the user's present line what it does, and the cure."""
    file, line = _users_line(callers() if places is None else places)
    return TraceError(f"{file}:{line} {what}.")


def refuse_conversion(kind: str) -> TraceError:
    """Return the error for turning a traced value into a Python float, complex or int."""
    import linecache

    inside = next(package(frame) for frame, _ in callers() if package(frame) != "gpuint")
    if inside in _LIBRARIES:
        return _refuse_library(list(callers()))
    text = linecache.getline(*_users_line(callers()))
    if called := re.search(r"\b(c?math)\.(?!(?:pi|e|tau|inf|nan)\b)(\w+)", text):
        name = re.sub(r"^a(?=sin|cos|tan)", "arc", called[2])
        name = {"pow": "power", "lgamma": "gammaln", "phase": "angle"}.get(name, name)
        home = "scipy.special" if name in ("erf", "erfc", "gamma", "gammaln") else "numpy"
        return refuse(f"calls {called[0]} on a traced value. Use {home}.{name}")
    if kind == "int":
        return refuse(
            "needs a traced value as a Python int, which is known only when the kernel runs. Use "
            "numpy.floor for rounding, a fixed count for a loop, and gpuint.whole(table) for lookups"
        )
    return refuse(
        f"needs a traced value as a Python {kind}: by calling {kind}() or a function of math, or by "
        "writing it into an array of numbers. Use NumPy's functions in place of math's, such as "
        f"numpy.sin for math.sin. {STACK}"
    )


def _refuse_library(places: list[Place], reason: str = "") -> TraceError:
    name = ""
    for frame, _ in places:
        if package(frame) not in _LIBRARIES:
            break
        if package(frame) != "gpuint":
            name = f"{package(frame)}'s {frame.f_code.co_name}"
    return refuse(
        f"calls {name or 'a function'} on traced values, which gpuint cannot trace{reason}. Write "
        "it with the functions that docs/functions.md lists, or tabulate it for numpy.interp or "
        f"CubicSpline. {STACK}",
        places,
    )


def explain(error: Exception, on_branch: bool) -> TraceError | None:
    """Return the TraceError behind an exception from a traced function, unless it is its own."""
    places = [*_raisers(error.__traceback__), *callers()]
    text = str(error)
    if isinstance(error.__cause__, TraceError):  # NumPy wraps it, when storing into an array
        return error.__cause__
    if isinstance(error, TypeError) and re.search(r"'Traced\w+' has no len", text):
        return refuse(f"takes the length of a traced number. {WHOLE}", places)
    inside = package(places[0][0])
    if inside != "gpuint" and isinstance(error, TypeError | ValueError | AttributeError):
        is_ours = re.search(r"Traced[A-Z]|ufunc|dtype\('O'\)|[Oo]bject arrays", text)
        if is_ours or (inside in _LIBRARIES and _holds_traced(places)):
            return _refuse_library(places, f" ({text})")
    if on_branch and inside != "gpuint":
        return refuse(
            f"raises {error!r} on a branch that depends on a traced value. Every branch is traced, "
            "whether or not it will be taken, so return numpy.nan there instead",
            places,
        )
    return None


def _holds_traced(places: list[Place]) -> bool:
    """Say whether the library's frames, up to the user's, were given traced values."""
    for frame, _ in places:
        if package(frame) not in _LIBRARIES:
            break
        for value in frame.f_locals.values():
            kind = type(value).__module__
            if kind.startswith("gpuint._trace") or (kind == "numpy" and _is_boxed(value)):
                return True
    return False


def _is_boxed(value: object) -> bool:
    return getattr(getattr(value, "dtype", None), "kind", "") == "O"
