"""Our own versions of NumPy's functions that make arrays. Only copies of a function call them."""

import functools
from typing import Any

import numpy as np

from gpuint._trace import arrays
from gpuint._trace.scalars import Exact
from gpuint._trace.values import FUNCTIONS, current_graph


def _array(name: str, /, *arguments: Any, **keywords: Any) -> object:
    """Do the work of numpy.array or asarray, which would hold tracers as objects or refuse them."""
    graph, dtypes = current_graph(), [*arguments[1:], *keywords.values()]
    is_plain = arguments and len(dtypes) < 2 and keywords.keys() <= {"dtype"}
    dtype = dtypes[0] if dtypes else None
    is_ours = is_plain and (name == "array" or dtype is not None)
    if graph is None or not (is_ours and arrays.holds_traced(arguments[0])):
        return getattr(np, name)(*arguments, **keywords)
    value = arrays.lift(graph, arguments[0])
    if dtype is None:
        return FUNCTIONS["copy"](graph, value)
    if np.dtype(dtype) == object:
        return getattr(np, name)(value, object)
    return value.astype(dtype, copy=name == "array")


def _blank(name: str, /, *arguments: object, **keywords: object) -> object:
    """Do the work of numpy.zeros or the like, whose array could not be filled with tracers."""
    graph, array = current_graph(), getattr(np, name)(*arguments, **keywords)
    is_plain = type(array) is np.ndarray and array.ndim and array.dtype in (float, complex)
    if graph is None or not (graph.traces_blanks and is_plain):
        return array
    if name not in _UNIFORM:
        return arrays.lift(graph, array)
    item = arrays.convert(arrays.lift(graph, Exact(name.startswith("ones"))), array.dtype)
    filled = arrays.lazy(arrays.first_item(item), array.shape)
    return arrays.unroll(filled) if filled.size <= arrays.MAX_UNROLLED else filled


class _LinearAlgebra:
    """numpy.linalg, whose protocol does not look for tracers in lists."""

    def __getattr__(self, name: str) -> object:
        member = getattr(np.linalg, name)

        def lifting(*arguments: object, **keywords: object) -> object:
            lifted = (_array("array", x) if type(x) is list else x for x in arguments)
            return member(*lifted, **keywords)

        return lifting if f"numpy.linalg.{name}" in FUNCTIONS else member


_UNIFORM = ("zeros", "empty", "ones", "zeros_like", "empty_like", "ones_like")

SUBSTITUTES: dict[str, object] = {
    "linalg": _LinearAlgebra(),
    **{name: functools.partial(_array, name) for name in ("array", "asarray", "asanyarray")},
    **{name: functools.partial(_blank, name) for name in (*_UNIFORM, "full", "eye", "identity")},
}
