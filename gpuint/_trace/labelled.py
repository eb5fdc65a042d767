"""Traced values combined with a captured Series, DataFrame or DataArray.

xarray can hold a traced array itself, and then applies its own rules. pandas cannot, so here is a
wrapper with its rules: labels must agree and are used as indices, and reductions skip NaN.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuint._device.inputs import is_indexed, is_labelled
from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import arrays
from gpuint._trace.scalars import NAN, REAL, tnp
from gpuint._trace.values import FUNCTIONS, Labelled, Method, Traced, Value

_ELEMENTWISE = frozenset({*REAL, "conj", "clip", "round", "around", "copy", "astype"})
_ELEMENTWISE -= {"where", "angle", "real", "imag", "sinc"}  # these return NumPy's arrays
_SKIPPING = {"amax": "max", "amin": "min"}
_SKIPPING |= {name: name for name in ("sum", "prod", "mean", "var", "std", "max", "min")}
_MOVING = {"subscript": "__getitem__", "transpose": "transpose", "squeeze": "squeeze"}
_UNLIKE_NUMPYS = ("take", "repeat", "assign", "cumsum", "cumprod", "any", "all")


def _refuse(what: str) -> Exception:
    return blame.refuse(f"{what}. Convert pandas' objects with to_numpy() first")


class TracedSeries(Labelled):
    """A traced array with the labels of `like`, which is a Series or a DataFrame."""

    __slots__ = ("like", "shape")

    def __init__(self, values: Value, like: Any) -> None:
        self.graph, self.shape, self.values, self.like = values.graph, values.shape, values, like

    @property
    def dtype(self) -> np.dtype[np.generic]:
        """The type that NumPy would compute in."""
        return self.values.dtype

    @property
    def index(self) -> object:
        """The labels of the first axis."""
        return self.like.index

    @property
    def iloc(self) -> "_ByPosition":
        """The indexer that takes positions in place of labels."""
        return _ByPosition(self)

    def usual_type(self) -> type:
        """Return the type that the function would see if it were not traced."""
        return type(self.like)

    def to_numpy(self) -> Value:
        """Return the values without their labels."""
        return self.values

    def __getattr__(self, name: str) -> Method:
        if name in _SKIPPING:
            defaults = {"ddof": 1} if name in ("var", "std") else {}  # NumPy's is 0
            return lambda axis=0, **options: self.call(name, self, axis, **defaults | options)
        return super().__getattr__(name)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values if self.ndim == 1 else self.like)

    def __contains__(self, label: object) -> bool:
        return label in self.like

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> object:
        return self.values.__array__(dtype, copy)

    def moved(self, move: Callable[[Any], Any]) -> Traced:
        """Apply a pandas function that only selects or reorders values."""
        places = np.arange(self.size).reshape(self.shape)
        chosen = move(type(self.like)(places, *self.like.axes))
        if not is_indexed(chosen):
            return self.values[np.unravel_index(chosen, self.shape)]
        return TracedSeries(self.values.ravel()[chosen.to_numpy()], chosen)


class _ByPosition:
    def __init__(self, series: TracedSeries) -> None:
        self._series = series

    def __getitem__(self, key: object) -> Traced:
        if arrays.holds_traced(key):
            return self._series.values[key]
        return self._series.moved(lambda places: places.iloc[key])


def _like(value: object) -> Any:
    """Return the Series or DataFrame whose labels a value has, or None."""
    return value.like if type(value) is TracedSeries else value if is_indexed(value) else None


def _plain(value: Any) -> Any:
    if isinstance(value, Labelled):
        return value.values
    if is_labelled(value) and arrays.holds_traced(value):
        return value.data
    return arrays.as_data(value) if is_indexed(value) or is_labelled(value) else value


def _require_aligned(a: Any, b: object) -> None:
    if not a.equals(b):
        raise blame.refuse(
            "combines pandas' objects whose labels differ. Align them first, as with a.align(b), "
            "or to pair them by position use to_numpy()"
        )


def call(graph: Graph, name: str, *arguments: Any, **keywords: Any) -> object:
    """Trace NumPy's function `name`, some of whose arguments have labels."""
    function, plain = FUNCTIONS[name], [*map(_plain, arguments)]
    likes = [like for like in map(_like, arguments) if like is not None]
    if name in _ELEMENTWISE and any(map(is_labelled, arguments)):
        named = [x if is_labelled(x) else y for x, y in zip(arguments, plain, strict=True)]
        return sys.modules["xarray"].apply_ufunc(
            lambda *values: function(graph, *values, **keywords), *named, join="inner"
        )
    if name in ("matmul", "dot") and sum(map(is_labelled, arguments)) > 1:
        raise blame.refuse("takes a product of DataArrays, which goes by name. Use * and sum")
    if name in _ELEMENTWISE and likes:
        like = max(likes, key=lambda each: each.ndim)
        for other in likes:
            for a, b in zip(other.axes[::-1], like.axes[::-1], strict=False):
                _require_aligned(a, b)
        result = function(graph, *plain, **keywords)
        return TracedSeries(result, like) if result.shape == like.shape else result
    if name == "matmul" and likes:
        return _product(graph, *arguments)
    if name == "dot" and len(likes) > 1:
        _product(graph, *arguments)  # the method aligns, and the function does not
    if type(arguments[0]) is TracedSeries:
        if name in _SKIPPING:
            return _reduced(_SKIPPING[name], *arguments, **keywords)
        if name in _MOVING:
            return _moved(name, *arguments)
        if name == "assign" and _is_by_position(*arguments):
            return function(graph, *plain)
        if name in ("cumsum", "cumprod") and arguments[0].ndim == 1:
            running = getattr(np, f"nan{name}")(*plain, **keywords)
            return TracedSeries(tnp.where(np.isnan(plain[0]), NAN, running), likes[0])
        if name in ("any", "all") and arguments[0].ndim == 1 and plain[0].dtype == bool:
            return function(graph, *plain, **keywords)
        if name in _UNLIKE_NUMPYS:
            raise _refuse(f"calls pandas' {name} on traced values, which gpuint cannot trace")
    return function(graph, *plain, **keywords)


def _is_by_position(a: TracedSeries, key: object, value: object) -> bool:
    """Say whether a[key] = value does what it would in NumPy. Operators in place have no key."""
    if key is ...:
        return True
    is_plain = isinstance(key, slice) or (isinstance(key, int) and key >= 0)
    return is_plain and _is_numbered(a) and _like(value) is None


def _is_numbered(a: TracedSeries) -> bool:
    return a.ndim == 1 and bool(a.like.index.equals(sys.modules["pandas"].RangeIndex(len(a))))


def _product(graph: Graph, a: Any, b: Any) -> object:
    left, right = _like(a), _like(b)
    if left is not None and right is not None:
        _require_aligned(left.axes[-1], right.axes[0])
    result = FUNCTIONS["matmul"](graph, _plain(a), _plain(b))
    axes = [
        range(np.shape(value)[k]) if like is None else like.axes[k]
        for value, like, k in ((a, left, 0), (b, right, -1))
        if np.ndim(value) == 2
    ]
    is_frame = any(like is not None and like.ndim == 2 for like in (left, right))
    return _with_axes(result, axes) if is_frame and len(axes) == result.ndim else result


def _with_axes(values: Value, axes: list[object]) -> TracedSeries:
    pandas = sys.modules["pandas"]
    kind = pandas.Series if len(axes) == 1 else pandas.DataFrame
    return TracedSeries(values, kind(np.broadcast_to(0, values.shape), *axes))


def _reduced(name: str, a: TracedSeries, axis: Any = None, **options: Any) -> object:
    axis = {"index": 0, "columns": 1}.get(axis, axis)
    if a.ndim > 1 and axis is None:
        raise _refuse("reduces a DataFrame with no axis, which pandas' versions read differently")
    skips = options.pop("skipna", True)
    result = getattr(np, "nan" * skips + name)(a.values, axis, **options)
    return result if a.ndim == 1 else _with_axes(result, [a.like.axes[1 - axis % 2]])


def _moved(name: str, a: TracedSeries, *options: object) -> Traced:
    if name == "subscript" and arrays.holds_traced(options):
        if not _is_numbered(a):
            raise _refuse("looks up a traced value among labels")
        return a.values[options[0]]
    options = tuple(each for each in options if each is not None or name == "subscript")
    return a.moved(lambda places: getattr(places, _MOVING[name])(*options))


FUNCTIONS["labelled"] = call
