"""Our own versions of the functions that turn their argument into an array before anything else.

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
from gpuint._trace.scalars import ZERO
from gpuint._trace.values import FUNCTIONS, current_graph

Function = Callable[..., Any]
_F = TypeVar("_F", bound=Function)


def _array(*arguments: Any, **keywords: Any) -> object:
    """Do the work of numpy.array, which would hold tracers as objects."""
    graph, dtypes = current_graph(), [*arguments[1:], *keywords.values()]
    is_plain = arguments and len(dtypes) < 2 and keywords.keys() <= {"dtype"}
    if graph is None or not (is_plain and arrays.holds_traced(arguments[0])):
        return np.array(*arguments, **keywords)
    value = arrays.lift(graph, arguments[0])
    if not dtypes or dtypes[0] is None:
        return FUNCTIONS["copy"](graph, value)
    return np.array(value, object) if np.dtype(dtypes[0]) == object else value.astype(dtypes[0])


def _blank(name: str, *arguments: object, **keywords: object) -> object:
    """Do the work of numpy.zeros or the like, whose array could not be filled with tracers."""
    graph, array = current_graph(), getattr(np, name)(*arguments, **keywords)
    is_plain = type(array) is np.ndarray and array.ndim and array.dtype in (float, complex)
    if graph is None or not (graph.traces_blanks and is_plain):
        return array
    zero = arrays.convert(arrays.lift(graph, ZERO), array.dtype)
    zeros = arrays.lazy(arrays.first_item(zero), array.shape)
    return arrays.unroll(zeros) if zeros.size <= arrays.MAX_UNROLLED else zeros


NUMPY: dict[str, Function] = {"array": _array} | {
    name: functools.partial(_blank, name) for name in ("zeros", "empty", "zeros_like", "empty_like")
}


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
