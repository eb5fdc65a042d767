"""What an exception from a traced function means: the user's own error, or a refusal."""

import dis
import linecache
import re
from types import FrameType, TracebackType
from typing import Any, cast

import numpy as np

from gpuint._base.errors import TraceError
from gpuint._ir import blame
from gpuint._ir.blame import (
    LIBRARIES,
    Line,
    Place,
    callers,
    package,
    refusals,
    refuse,
    users_line,
    users_place,
)
from gpuint._trace.callees import (
    TABULATE,
    as_written,
    callee,
    describe_call,
    is_tracer,
    refuse_function,
)

_MISUSES = (TypeError, ValueError, AttributeError)
_RAISING = "gpuint._trace.raising"
_AS_TEXT = "as a Python|formats a traced value"  # refusals that "%g" % x in a message may bring
_OF_OBJECTS = r"dtype\('O'\)|[Oo]bject arrays"
_AS_FOR_A_NUMBER = r"'Traced\w+' (has no len|object is not callable)|NoneType"


def _raisers(traceback: TracebackType | None) -> list[Place]:
    places = []
    while traceback is not None:
        if not traceback.tb_frame.f_globals.get("__tracebackhide__"):
            places.append((traceback.tb_frame, traceback.tb_lineno))
        traceback = traceback.tb_next
    return places[::-1]


def _ends_in_raise(frame: FrameType, offset: int) -> bool:
    """Say whether a frame is sure to raise an error, once it has come to an instruction."""
    steps = (step for step in dis.get_instructions(frame.f_code) if step.offset >= offset)
    ends = (step.opname for step in steps if re.search("RAISE|RETURN|JUMP|FOR_|YIELD", step.opname))
    return next(ends, None) == "RAISE_VARARGS"


def _is_deliberate(traceback: TracebackType | None) -> bool:
    """Say whether an error is from the user's own `raise`, or is one that we raise for them."""
    while traceback is not None and traceback.tb_next is not None:
        traceback = traceback.tb_next
    if traceback is None or package(frame := traceback.tb_frame) in LIBRARIES:
        return traceback is not None and frame.f_globals.get("__name__") == _RAISING
    is_raise = frame.f_code.co_code[traceback.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    return is_raise and users_place([(frame, 0), *callers()])[0] is frame


def raiser(error: Exception) -> tuple[Line, str] | None:
    """Return the line of an error that numbers would raise too, and any text to stand for it."""
    made, places = refusals.get() or [], [*_raisers(error.__traceback__), *callers()]
    (frame, _), line = users_place(places), users_line(places)
    traceback = error.__traceback__
    while traceback is not None and traceback.tb_frame is not frame:
        traceback = traceback.tb_next
    is_meant = traceback is not None and _ends_in_raise(frame, traceback.tb_lasti)
    if is_meant and made == [error] and re.search(_AS_TEXT, str(error)):
        made.clear()
        return line, linecache.getline(*line).strip().removeprefix("raise ") or "an error"
    if made or isinstance(error, TraceError):
        return None
    is_slip = isinstance(error, TypeError | AttributeError | NameError)
    is_plain = not (is_slip or _is_from_tracing(error, places) or _holds_traced(places))
    return (line, "") if is_plain or _is_deliberate(error.__traceback__) else None


def _is_from_tracing(error: Exception, places: list[Place]) -> bool:
    """Say whether an error comes of a library's meeting a tracer."""
    if not isinstance(error, _MISUSES):
        home = package(places[0][0])
        is_complaint = home == "scipy" and type(error) is RuntimeError
        return (is_complaint or home not in LIBRARIES) and _holds_traced(places)
    if re.search(rf"Traced[A-Z]|<traced|{_OF_OBJECTS}", str(error)):
        return True
    if str(error).startswith("_parse_args()"):  # scipy.stats has been given the wrong parameters
        return False
    return package(places[0][0]) != "gpuint" and ("ufunc " in str(error) or _holds_traced(places))


def explain(error: Exception) -> None:
    """Refuse the trace if an exception from the function comes from its being traced."""
    places, text = [*_raisers(error.__traceback__), *callers()], str(error)
    if isinstance(error, TypeError) and re.search(r"'Traced\w+' has no len", text):
        refuse(f"takes the length of a traced number. {blame.WHOLE}", users_line(places))
    elif isinstance(error, ValueError) and text.endswith("is read-only"):
        refuse(blame.READ_ONLY, users_line(places))
    elif _is_from_tracing(error, places) and not _is_deliberate(error.__traceback__):
        if isinstance(error, AttributeError) and is_tracer(error.obj) and not callee(places):
            refuse(
                f"uses a traced value, which has no attribute {error.name!r}. {TABULATE}",
                users_line(places),
            )
        elif not callee(places) and re.search(f"ufunc |{_OF_OBJECTS}", text):
            name = as_written(users_place(places)[0]) or "a function"
            what = f"calls {name} on traced values in a list or an array of objects. {blame.STACK}"
            refuse(what, users_line(places))
        else:  # its complaint may be about another argument
            is_telling = isinstance(error, ValueError) and not re.search(
                "[Tt]raced|object|array", text
            )
            refuse_function(places=places, note=f". It says: {text.rstrip('.')}" * is_telling)


def for_the_user(refusal: TraceError) -> TraceError:
    """Return a refusal, or if its cure is for SciPy's own code, one that names what was called."""
    places = [*_raisers(refusal.__traceback__), *callers()]
    frame = next(frame for frame, _ in places if package(frame) not in ("gpuint", "numpy"))
    if package(frame) != "scipy" or " calls " in str(refusal) or not callee(places):
        return refusal
    named = blame.object_to(describe_call(places), users_line(places))
    return named.with_traceback(refusal.__traceback__)  # which shows what to copy


def refuse_caught(error: Exception, traceback: TracebackType | None) -> TraceError | None:
    """Refuse the trace for an exception in the user's code, unless a number would raise it too."""
    made, text = refusals.get(), str(error)
    if made is None or made or not isinstance(error, (*_MISUSES, IndexError, NotImplementedError)):
        return None
    places = [*_raisers(traceback), *callers()]
    if _is_deliberate(traceback):
        return None
    if isinstance(error, AttributeError) and is_tracer(error.obj):
        if hasattr(cast(Any, error.obj).usual_type(), error.name or ""):
            explain(error.with_traceback(traceback))
    elif isinstance(error, TraceError) or re.search(_AS_FOR_A_NUMBER, text):
        pass
    elif "arrays used as indices" in text:
        refuse(f"indexes a NumPy array with traced values. {blame.WHOLE}", users_line(places))
    elif package(places[0][0]) == "gpuint" and isinstance(error, TypeError | ValueError):
        refuse(f"catches an error of gpuint's: {text.rstrip('.')}", users_line(places))
    else:
        explain(error.with_traceback(traceback))
    return made[0] if made else None


def _holds_traced(places: list[Place]) -> bool:
    """Say whether the library's frames, up to the user's or ours, were given tracers."""
    theirs = users_place(places)[0]
    for frame, _ in places:
        if frame is theirs or package(frame) == "gpuint":
            break
        for held in frame.f_locals.values():
            for value in held if type(held) is tuple else [held]:
                if is_tracer(value) or (type(value) is np.ndarray and value.dtype == object):
                    return True
    return False
