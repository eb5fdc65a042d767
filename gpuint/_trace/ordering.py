"""NaN in the comparisons by which NumPy orders an array of objects.

numpy.maximum of two objects is ``a if a >= b else b``, which drops a NaN in `a`. No protocol says
who compares, so the caller's bytecode is read for the function that it is calling. The comparison
then treats NaN as that function does in an array of floats.
"""

import dis
import functools
import itertools
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import arrays, namespaces
from gpuint._trace.values import FUNCTIONS, Traced

# Each keeps its first operand if this holds, and NaN wins or loses.
_CHOICES = {
    "maximum": ("greater_equal", True),
    "minimum": ("less_equal", True),
    "fmax": ("greater_equal", False),
    "fmin": ("less_equal", False),
}
_NAN_IS_GREATEST = ("sort", "argsort", "partition", "argpartition", "searchsorted", "argmax")
_ORDERING = frozenset({*_CHOICES, *_NAN_IS_GREATEST, "argmin", "clip"})


@functools.lru_cache(1024)
def _callees(code: CodeType, offset: int) -> list[tuple[str, bool]]:
    """Return the names that a call under way has loaded, and whether each is an attribute."""
    steps = list(dis.get_instructions(code))
    at = max(k for k, step in enumerate(steps) if step.offset <= offset)
    at += steps[at].opname == "PRECALL"
    if not steps[at].opname.startswith("CALL"):
        return []
    effects = (dis.stack_effect(step.opcode, step.arg, jump=False) for step in steps[: at + 1])
    *depths, result = itertools.accumulate(effects)
    names, finished = [], np.inf  # the depth from which values belong to calls that have ended
    for step, depth in zip(steps[:at][::-1], depths[::-1], strict=True):
        if depth < result:
            break
        if step.opname.startswith("CALL"):
            finished = min(finished, depth)
        elif depth < finished and step.opname.startswith("LOAD") and isinstance(step.argval, str):
            names.append((step.argval, step.opname in ("LOAD_ATTR", "LOAD_METHOD")))
    return names[::-1]


def _caller(frame: FrameType) -> str | None:
    """Return the function that a frame is calling, if it is one of NumPy's that order values."""
    for name, is_attribute in _callees(frame.f_code, frame.f_lasti):
        if not is_attribute:
            value = namespaces.look_up(frame, name)
            owner = getattr(value, "__self__", None) if callable(value) else None
            value = owner if type(owner) is np.ufunc else value  # as in maximum.reduce
            name = getattr(value, "__name__", "") if callable(value) else ""
        if name in _ORDERING:
            return name
    # Given a list, NumPy's functions look up the array's method by its name.
    method = frame.f_locals.get("method") if blame.package(frame) == "numpy" else None
    return method if method in _ORDERING else None


def compare(graph: Graph, name: str, a: Traced, b: object, frame: FrameType) -> object:
    """Return a comparison that a frame has asked of `a`, which Python may have reflected."""
    result = a.call(name, a, b)
    if result.shape or (caller := _caller(frame)) is None:
        return result
    if blame.package(frame) == "numpy" and any(map(_hides_nan, frame.f_locals.values())):
        raise blame.refuse(f"orders a NumPy array of traced values and NaN. {blame.STACK}")
    first, second = arrays.lift(graph, a), arrays.lift(graph, b)
    if name.endswith("_equal"):
        own, nan_wins = _CHOICES.get(caller, (name, True))
        return result | np.isnan(first if (name == own) == nan_wins else second)
    is_first = (name == "greater") != (caller == "argmin")
    nan, number = (first, second) if is_first else (second, first)
    return result | (np.isnan(nan) & ~np.isnan(number))


def _hides_nan(value: object) -> bool:
    """Say whether NumPy may compare NaN with another constant, which it does unseen."""
    constants = [*_constants(value)] if arrays.holds_traced(value) else []
    return len(constants) > 1 and any(item != item for item in constants)


def _constants(value: Any) -> Iterator[float]:
    if type(value) in (list, tuple, np.ndarray):
        for item in value.flat if type(value) is np.ndarray else value:
            yield from _constants(item)
    elif isinstance(value, float | int):
        yield value


FUNCTIONS["compare"] = compare
