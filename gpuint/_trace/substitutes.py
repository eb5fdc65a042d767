"""Our own versions of SciPy's functions that turn their argument into an array first of all.

No protocol lets a tracer through those. Only the copies that `copies` makes ever call these.
"""

import functools
import operator
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

from gpuint._trace import arrays
from gpuint._trace.values import FUNCTIONS

Function = Callable[..., Any]
_F = TypeVar("_F", bound=Function)


def _by_name(name: str) -> Function:
    return lambda *arguments, **keywords: FUNCTIONS[name](*arguments, **keywords)


# A module, the path of a function within it, and what takes the graph and does its work.
LIBRARY: list[tuple[str, str, Function]] = [
    ("scipy.integrate", "trapezoid", _by_name("trapezoid")),
    ("scipy.integrate", "simpson", _by_name("simpson")),
]


def replaces(module: str, *paths: str) -> Callable[[_F], _F]:
    """Make a function stand for a library's, where that is given a tracer. It takes the graph."""

    def register(substitute: _F) -> _F:
        LIBRARY.extend((module, path, substitute) for path in paths)
        return substitute

    return register


def holds_traced(value: Any) -> bool:
    """Say whether an argument calls for a substitute. A frozen distribution's parameters count."""
    if type(value).__module__.startswith("scipy.stats") and hasattr(value, "kwds"):
        value = [*value.args, *value.kwds.values()]
    return arrays.holds_traced(value)


@functools.lru_cache(256)
def find(function: FunctionType) -> Function | None:
    """Return what takes the graph and does the work of a library's function, if we have that."""
    for module, path, substitute in LIBRARY:
        try:
            if operator.attrgetter(path)(sys.modules[module]) is function:
                return substitute
        except (KeyError, AttributeError):  # not imported, or not yet
            continue
    ufunc = getattr(function, "__wrapped__", None)  # as SCIPY_ARRAY_API=1 hides them
    if isinstance(ufunc, np.ufunc):
        return lambda _, *arguments, **keywords: ufunc(*arguments, **keywords)
    return None
