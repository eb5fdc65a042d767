"""Refusals that name the function which the user's line is calling."""

import ast
import contextlib
import dis
import itertools
import linecache
import re
import sys
from types import FrameType
from typing import Any

from gpuint._base.errors import TraceError
from gpuint._ir import blame
from gpuint._ir.blame import (
    LIBRARIES,
    Place,
    callers,
    home,
    package,
    refuse,
    users_line,
    users_place,
)

TABULATE = "Wrap it with gpuint.tabulate, or write it with the functions in docs/functions.md"
_CURES = {"scipy.integrate": "Use gpuint's own quad, fixed_quad or ode.solve, which can be nested"}
_STORES = (
    f"{blame.FILLS}. Make that array inside the function, of float or complex, with numpy.zeros "
    "or numpy.array. Or use numpy.stack([...])",
    "writes a traced value into an array of integers, or at a traced index. Make the array with "
    "dtype=float, and choose places with numpy.where",
)


def is_tracer(value: object) -> bool:
    """Say whether a value is one, without importing its class."""
    return hasattr(type(value), "usual_type")


def _public_name(module: str | None, name: str) -> str:
    """Return a function's or a class's name, with the shortest module that exports it."""
    parts = str(module).split(".")
    homes = [".".join(parts[: k + 1]) for k in range(len(parts))]
    owner = name.partition(".")[0]
    found = [vars(sys.modules[each]).get(owner) if each in sys.modules else None for each in homes]
    pairs = zip(homes, found, strict=True)
    return next((f"{each}.{name}" for each, x in pairs if x is not None and x is found[-1]), name)


def _name_of(frame: FrameType) -> str | None:
    """Return what users call the function that runs in a frame, unless it is only plumbing."""
    name, names = frame.f_code.co_name, frame.f_locals
    if (owner := names.get("self")) is not None and not is_tracer(owner):
        kind, method = owner.__class__, f".{name}"
        if name.startswith("_") or getattr(kind.__call__, "__code__", None) is frame.f_code:
            method = ""
        if isinstance(own := getattr(owner, "__name__", None), str):  # as of a compiled function
            return own + method
        instance = getattr(getattr(owner, "dist", owner), "name", None)  # as of a distribution
        if kind.__module__.startswith("scipy.stats"):
            instance = instance or re.sub("_(gen|frozen)$", "", kind.__name__)
            return f"scipy.stats.{instance}{method}"
        return _public_name(kind.__module__, kind.__name__) + method
    if frame.f_code.co_filename.endswith(".pyx"):  # Cython's frames hold nothing
        return re.sub(r"\._\w+", "", name)
    is_public = name in frame.f_globals and not name.startswith("_")
    return _public_name(frame.f_globals.get("__name__"), name) if is_public else None


def as_written(frame: FrameType) -> str:
    """Return the source text of what a frame is calling, if that can be found."""
    with contextlib.suppress(AttributeError, SyntaxError, IndexError, TypeError):  # as in 3.10
        code: Any = frame.f_code
        first, last, start, end = [*code.co_positions()][frame.f_lasti // 2]
        lines = [line.encode() for line in linecache.getlines(code.co_filename)[first - 1 : last]]
        lines[-1] = lines[-1][:end]
        call = ast.parse(b"".join(lines)[start:], mode="eval").body
        return ast.unparse(call.func) if isinstance(call, ast.Call) else ""
    return ""


def callee(places: list[Place]) -> str | None:
    """Return the name of the library's Python function that the user's line is calling, if any."""
    theirs = users_place(places)
    within = itertools.takewhile(lambda place: place[0] is not theirs[0], places)
    frames = [frame for frame, _ in within if package(frame) != "gpuint"]
    return next(filter(None, map(_name_of, frames[::-1])), None)


def ufunc_name(name: str) -> str:
    """Return a ufunc's name with its module, if that is NumPy or scipy.special."""
    homes = (each for each in ("numpy", "scipy.special") if hasattr(sys.modules.get(each), name))
    return next((f"{each}.{name}" for each in homes), name)


def _instruction(frame: FrameType) -> str:
    """Return the name of the one that a frame is running, with an operator only if it is `%`."""
    steps = [step for step in dis.get_instructions(frame.f_code) if step.offset <= frame.f_lasti]
    return "" if steps[-1].opname == "BINARY_OP" and steps[-1].argrepr != "%" else steps[-1].opname


def refuse_conversion(kind: str) -> TraceError:
    """Return the error for turning a traced value into a Python float, complex or int."""
    places = list(callers())
    frame = users_place(places)[0]
    called, step = as_written(frame), _instruction(frame)
    if step in ("STORE_SUBSCR", "STORE_SLICE") and not callee(places):
        return refuse(_STORES[kind == "int"])
    if step in ("BINARY_OP", "BINARY_MODULO") and not callee(places):
        return refuse("formats a traced value with %. Use an f-string, or leave that line out")
    is_for_storage = called in ("", "range", kind) or called.startswith(("np.", "numpy."))
    if callee(places) or not (is_for_storage or (kind == "int" and "math." not in called)):
        return refuse_function(places=places)
    if kind == "int":
        return refuse(
            "needs a traced value as a Python int, which is known only when the kernel runs. Use "
            "numpy.floor for rounding, a fixed count for a loop, and for lookups a NumPy array "
            "or an argument gpuint.whole(table)"
        )
    return refuse(
        f"needs a traced value as a Python {kind}, for a compiled function or for an array of "
        f"numbers. Wrap such a function with gpuint.tabulate. {blame.STACK}"
    )


def refuse_function(
    name: str = "", places: list[Place] | None = None, note: str = ""
) -> TraceError:
    """Return the error for a function that we lack. Any library that has called it is named."""
    places = places or list(callers())
    return refuse(describe_call(places, name) + note, users_line(places))


def describe_call(places: list[Place], name: str = "") -> str:
    """Return what to say of the user's line, which calls a function that cannot be traced."""
    name, frame = callee(places) or name, users_place(places)[0]
    within = itertools.takewhile(lambda place: place[0] is not frame, places)
    is_traced = all(each.f_globals.get("__name__") != blame.TRACING for each, _ in within)
    written = as_written(frame) if is_traced else ""  # else that is the call of gpuint
    cure = next((cure for start, cure in _CURES.items() if name.startswith(start)), TABULATE)
    if home(name) not in LIBRARIES:
        name = written or name or "a function"
    elif written and written.rpartition(".")[2] != name.rpartition(".")[2]:
        name = f"{written} ({name})"
    return f"calls {name}, which cannot be traced. {cure}"
