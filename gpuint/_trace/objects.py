"""Catches NumPy misreading an array of objects, as numpy.asarray([z, w]) makes of tracers.

The `real` of such an array is the array itself and its `imag` is zero, and no protocol tells us. So
a function that makes both object arrays and complex values is traced once more, under the hook that
debuggers use.
"""

import collections
import contextlib
import dis
import functools
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

import numpy as np

from gpuint._base.errors import TraceError
from gpuint._ir import blame
from gpuint._trace import arrays, namespaces
from gpuint._trace.values import Traced, TracedComplex

Hook = Callable[[FrameType, str, Any], Any]  # as sys.settrace takes it

_PARTS = ("real", "imag")
_FUNCTIONS = (*_PARTS, "angle", "norm", "iscomplex", "iscomplexobj", "isreal", "isrealobj")
_BLIND_TO_NAN = ("nan_to_num", "median", "percentile", "quantile", "isna")
_VARIABLES = ("LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW", "LOAD_DEREF", "LOAD_GLOBAL")

_MISREAD = (
    "may take the real or imaginary part, angle or norm of a NumPy array of complex traced values, "
    f"which would be wrong. {blame.STACK}"
)


@functools.lru_cache(256)
def _reads(code: CodeType) -> dict[int, list[tuple[int, str | None]]]:
    """Return by line the offset of each .real and .imag, and the variable before it, if any."""
    found: dict[int, list[tuple[int, str | None]]] = collections.defaultdict(list)
    variable, line = None, 0
    lines = dict(dis.findlinestarts(code))
    for step in dis.get_instructions(code):
        line = lines.get(step.offset) or line
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in _PARTS:
            found[line].append((step.offset, None if step.is_jump_target else variable))
        variable = step.argval if step.opname in _VARIABLES else None
    return dict(found)


def _is_misread(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(isinstance(item, TracedComplex) or _is_misread(item) for item in value)
    if not isinstance(value, np.ndarray) or value.dtype != object:
        return False
    return any(isinstance(item, TracedComplex | complex) for item in value.flat)


def refuse_blind(frame: FrameType) -> TraceError | None:
    """Refuse the trace if a library's frame would overlook NaN among tracers held as objects."""
    code = frame.f_code
    if code.co_name in _BLIND_TO_NAN and arrays.holds_traced(frame.f_locals[code.co_varnames[0]]):
        return blame.refuse(
            f"has {blame.package(frame)}'s {code.co_name} look at traced values as objects, among "
            f"which it would overlook NaN. Use numpy.isnan, minimum and maximum. {blame.STACK}"
        )
    return None


@contextlib.contextmanager
def debugging(on_call: Hook) -> Iterator[None]:
    """Be this thread's trace function for a block, in the place of any debugger's."""
    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(previous)


@contextlib.contextmanager
def watched() -> Iterator[None]:
    """Refuse what reads parts of such an array, or parts of something that cannot be seen."""
    doubts: dict[tuple[CodeType, int], blame.Line] = {}
    harmless = set()

    def on_line(frame: FrameType, event: str, _: object) -> Hook:
        code = frame.f_code
        for offset, name in _reads(code).get(frame.f_lineno, ()) if event == "line" else ():
            value = namespaces.look_up(frame, name or "")
            if _is_misread(value):
                blame.refuse(_MISREAD)
            elif value is None:
                doubts[code, offset] = code.co_filename, frame.f_lineno
        return on_line

    def on_call(frame: FrameType, event: str, _: object) -> Hook | None:
        code, caller = frame.f_code, frame.f_back
        if blame.package(frame) not in blame.LIBRARIES:
            return on_line if _reads(code) else None
        if code.co_name in _FUNCTIONS and code.co_argcount and caller:
            value = frame.f_locals[code.co_varnames[0]]
            if isinstance(value, Traced):
                harmless.add((caller.f_code, caller.f_lasti))
            elif _is_misread(value):
                blame.refuse(_MISREAD)
        return None

    with debugging(on_call):
        yield
    for place, line in doubts.items():
        if place not in harmless:
            raise blame.refuse(_MISREAD, line)
