"""Our own versions of NumPy's functions that make arrays. Only copies of a function call them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint._trace import arrays
from gpuint._trace.scalars import Exact
from gpuint._trace.values import FUNCTIONS, TracedArray, current_graph


def traces_captured() -> bool:
    """Say whether the function has failed with plain arrays, which take no tracers."""
    return (graph := current_graph()) is not None and graph.traces_captured


def _array(name: str, /, *arguments: Any, **keywords: Any) -> object:
    """Do the work of numpy.array or asarray, which would hold tracers as objects or refuse them."""
    graph, dtypes = current_graph(), [*arguments[1:], *keywords.values()]
    is_plain = arguments and len(dtypes) < 2 and keywords.keys() <= {"dtype"}
    dtype = dtypes[0] if dtypes else None
    if graph and graph.traces_blanks and is_plain and type(arguments[0]) is TracedArray:
        dtype = arguments[0].dtype if dtype is None and name != "array" else dtype  # for no copy
    is_ours = is_plain and (name == "array" or dtype is not None)
    if graph is None or not (is_ours and arrays.holds_traced(arguments[0])):
        plain = getattr(np, name)(*arguments, **keywords)
        if not (traces_captured() and type(plain) is np.ndarray) or plain.dtype.hasobject:
            return plain
        captured = plain.view(arrays.Captured)
        is_fresh = name == "array" and plain.ndim and plain.dtype in (float, complex)
        return captured.copy() if is_fresh else captured
    value = arrays.lift(graph, arguments[0])
    if dtype is None:
        return FUNCTIONS["copy"](graph, value)
    if np.dtype(dtype) == object:
        return getattr(np, name)(value, object)
    return value.astype(dtype, copy=name == "array")


def _blank(name: str, /, *arguments: object, **keywords: object) -> object:
    """Do the work of numpy.zeros or the like, whose array could not be filled with tracers."""
    graph, array = current_graph(), getattr(np, name)(*arguments, **keywords)
    is_bare = type(array) in (np.ndarray, arrays.Table)  # the second is like whole data
    is_plain = is_bare and array.ndim and array.dtype in (float, complex)
    if graph is None or not (graph.traces_blanks and is_plain):
        return array
    if name not in _UNIFORM:
        return arrays.lift(graph, array)
    item = arrays.convert(arrays.lift(graph, Exact(name.startswith("ones"))), array.dtype)
    filled = arrays.lazy(arrays.first_item(item), array.shape)
    return arrays.unroll(filled) if filled.size <= arrays.MAX_UNROLLED else filled


def _of_matrices(name: str, /, *arguments: object, **keywords: object) -> object:
    """Call a function of numpy.linalg, whose protocol finds no tracers in lists or objects."""
    lifted = (_array("array", x) if arrays.holds_traced(x) else x for x in arguments)
    return getattr(np.linalg, name)(*lifted, **keywords)


class _LinearAlgebra:
    """numpy.linalg, as a copy sees it."""

    def __getattr__(self, name: str) -> object:
        return by_name(member := getattr(np.linalg, name)) or member


def vectorized(f: np.vectorize, pyfunc: Callable[..., object], /, *given: Any, **named: Any) -> Any:
    """Call numpy.vectorize's object, with another function in it. It would convert the results."""
    graph, otypes = current_graph(), f.otypes
    if graph is None or not arrays.holds_traced([*given, *named.values()]):
        return np.vectorize(pyfunc, otypes, None, f.excluded, f.cache, f.signature)(*given, **named)

    def lifted(result: Any, types: Sequence[Any] | None = None) -> object:
        values = [arrays.lift(graph, x) for x in (result if type(result) is tuple else [result])]
        values = [
            x.astype(t) if t != "O" else x
            for x, t in zip(values, types or "O" * len(values), strict=True)
        ]
        return tuple(values) if type(result) is tuple else values[0]

    def inner(*arguments: object, **keywords: object) -> object:
        return lifted(pyfunc(*arguments, **keywords))

    objects = otypes and "O" * len(otypes)
    on_objects = np.vectorize(inner, objects, None, f.excluded, f.cache, f.signature)
    return lifted(on_objects(*given, **named), otypes)


_UNIFORM = ("zeros", "empty", "ones", "zeros_like", "empty_like", "ones_like")
_BLANKS = {name: functools.partial(_blank, name) for name in (*_UNIFORM, "full", "eye", "identity")}

SUBSTITUTES: dict[str, object] = {
    "linalg": _LinearAlgebra(),
    **{name: functools.partial(_array, name) for name in ("array", "asarray", "asanyarray")},
    **_BLANKS,
}

# By the id of what `from numpy import zeros` and the like give.
_BY_ID: dict[int, object] = {
    id(np.linalg): SUBSTITUTES["linalg"],
    **{id(getattr(np, name)): blank for name, blank in _BLANKS.items()},
    **{
        id(getattr(np.linalg, name)): functools.partial(_of_matrices, name)
        for name in ("solve", "inv", "det", "slogdet", "cholesky", "norm")
    },
}


def by_name(value: object) -> object:
    """Return what stands for a member of NumPy that has been imported by name, or None."""
    return _BY_ID.get(id(value))
