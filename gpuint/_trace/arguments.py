"""The arguments of a user's function: which form the batch, and which are passed as they are."""

import numbers
import reprlib
import sys
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from gpuint._base.numbers import as_count
from gpuint._core import Handle
from gpuint._device import watched
from gpuint._device.alignment import by_name
from gpuint._device.inputs import (
    BARE,
    Array,
    as_array,
    as_real_array,
    broadcast_shapes,
    broadcast_to,
    has_labels,
    is_indexed,
    on_host,
    unlabelled,
)
from gpuint._device.lazy import is_lazy
from gpuint._ir import blame
from gpuint._trace.values import Traced, current_graph

MAX_ARRAYS = 18
MAX_WHOLE_DIMS = 3
MOST_JOINT = 16  # values of a whole argument whose derivatives are found together
NUMBERS = frozenset({float, int, np.float64})  # these are classified as they are


class Whole(NamedTuple):
    """An array whose last `ndim` axes do not belong to the batch."""

    array: Any
    ndim: int

    @property
    def batch(self) -> tuple[int, ...]:
        """The axes that do."""
        shape: tuple[int, ...] = self.array.shape
        return shape[: len(shape) - self.ndim]


class Unmarked(Whole):
    """An array in args that joins the batch because the user has not said otherwise."""

    name: str
    length: int  # of its last axis, which Dask may cut


class Rebound(Whole):
    """Whole data that `jit` may rebind. It is an input of the kernel, even if it is on the host."""


class Parameter(NamedTuple):
    """A number that `jit` may rebind. It is a tracer, where any other is a constant."""

    value: complex


class _Labelled(Whole):
    """Whole data from pandas or xarray."""

    source: Any


class _Borrowed(Whole):
    """Whole data from JAX or PyTorch."""

    source: Any


def whole(a: Any, ndim: int = 1) -> Whole:
    """Mark an argument whose last `ndim` axes a function gets whole. The other axes broadcast.

    Parameters
    ----------
    a : array_like or DeviceArray
        A data set or a table, or a batch of them.
    ndim : int
        At most 3. With 0, all of `a` joins the batch, with no warning that it may be meant whole.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> misfit = gpuint.vectorize(lambda mean, data: np.sum((data - mean) ** 2))
    >>> misfit([0.0, 2.0], gpuint.whole([1.0, 2.0, 3.0]))
    array([14.,  2.])
    """
    ndim = as_count(ndim, "ndim", 0, MAX_WHOLE_DIMS)
    a = a if (traced := as_traced(a)) is None else traced
    stays = (
        isinstance(a, Traced)
        or watched.watcher(a)
        or (is_lazy(a) and a.ndim > ndim and a.size != 0)
    )
    array = unlabelled(a) if stays else as_array(a, "a")
    if array.ndim < ndim:
        raise ValueError(f"ndim is {ndim}, but the array has shape {array.shape}")
    if not (is_labelled := has_labels(a)) and not watched.library_of(a):
        return Whole(array, ndim)
    marked = (_Labelled if is_labelled else _Borrowed)(array, ndim)
    marked.source = a
    return marked


def aligned(
    named: Mapping[str, Any], args: Any = (), own: Mapping[str, int] = {}, is_grid: bool = False
) -> tuple[list[Any], Any]:
    """Return a call's arrays and its args, as `by_name` does. Any may be marked by `whole`."""
    if "pandas" not in sys.modules:
        return list(named.values()), args
    given = [*named.values(), *as_args(args)]
    if (
        BARE.issuperset(map(type, given))
        or sum([type(value) is _Labelled or has_labels(value) for value in given]) < 2
    ):
        return given[: len(named)], args
    names = [*named, *(f"args[{k}]" for k in range(len(given) - len(named)))]
    values = dict(zip(names, given, strict=True))
    marked = {name: value for name, value in values.items() if type(value) is _Labelled}
    values |= {name: value.source for name, value in marked.items()}
    own = {**own, **{name: value.ndim for name, value in marked.items()}}
    views = [
        whole(view, marked[name].ndim) if name in marked else view
        for name, view in zip(names, by_name(values, own, marked, is_grid), strict=True)
    ]
    return views[: len(named)], tuple(views[len(named) :])


def as_traced(value: Any) -> Any:
    """Return a value with traced numbers in it as one traced value, and any other as None."""
    if (graph := current_graph()) is None:
        return None
    from gpuint._trace import arrays

    return arrays.lift(graph, value) if arrays.holds_traced(value) else None


def as_args(args: Any) -> tuple[Any, ...]:
    """Return `args` as a tuple. As in SciPy, anything else is one argument."""
    is_tuple = type(args) is tuple or (isinstance(args, tuple) and not isinstance(args, Whole))
    return args if is_tuple else (args,)


def is_lazy_batch(values: Iterable[Any]) -> bool:
    """Say whether any argument is a Dask array, bare or marked by `whole`."""
    return "dask.array" in sys.modules and any(
        is_lazy(value.array if isinstance(value, Whole) else value) for value in values
    )


def classify(value: Any, name: str) -> Any:
    """Return a Whole for an array, with `ndim` 0 if it only broadcasts, or else the plain value.

    A float becomes NumPy's, so that it computes as an array's element does. An int stays one, to
    serve as an order or a count.
    """
    if type(value) is float:
        return np.float64(value)
    if (type(value) is np.ndarray or isinstance(value, Handle)) and value.ndim:
        return Whole(as_array(value, name), 0)
    if isinstance(value, Whole) and (is_lazy(value.array) or watched.library_of(value.array)):
        return Whole(as_array(value.array, name), value.ndim)
    if isinstance(value, Whole | int | str | Traced):
        return value
    if not _is_data(value):
        return value
    array: Array = as_array(value, name)
    if array.dtype.kind == "f" and is_indexed(value):
        _refuse_rounded(value, name)
    if array.ndim or not isinstance(array, np.ndarray):
        return Whole(array, 0)
    number = on_host(array).item()
    return number if isinstance(number, int) else np.asarray(number)[()]


def _refuse_rounded(table: Any, name: str) -> None:
    """Refuse pandas' integers that became floats, for a missing value or a neighbouring column."""
    for _, column in table.items() if table.ndim > 1 else [(None, table)]:
        if column.dtype.kind in "iu" and (column.abs() > 2**53).any():
            raise TypeError(
                f"{name} has integers beyond 2**53, which would be rounded, since it also has "
                "floats or missing values. Subtract an offset, or convert it with astype(float)"
            )


def _is_data(value: object) -> bool:
    if isinstance(value, list | tuple):
        return not hasattr(value, "_fields") and (not value or _is_data(value[0]))
    if isinstance(value, numbers.Number | range):
        return True
    shares = ("__array__", "__dlpack__", "__cuda_array_interface__")
    return not callable(value) and any(hasattr(type(value), name) for name in shares)


def batch_shape(named: Iterable[tuple[str, Any]], reserved: int = 0) -> tuple[int, ...]:
    """Return the shape that the batch axes of classified values broadcast to.

    The call needs `reserved` inputs for itself.
    """
    arrays = [(name, value.batch) for name, value in named if isinstance(value, Whole)]
    if len(arrays) > (most := MAX_ARRAYS - reserved):
        raise ValueError(
            f"there are {len(arrays)} array arguments, but the limit is {most}. Stack some "
            "along a last axis, and pass that through gpuint.whole"
        )
    batches = {batch for _, batch in arrays if batch}
    shape: tuple[int, ...] | None = batches.pop() if batches else ()
    for batch in batches:
        shape = shape and broadcast_shapes(shape, batch)
    if shape is None:
        shapes = ", ".join(f"{name} has shape {batch}" for name, batch in arrays)
        raise ValueError(
            f"{shapes}, which do not broadcast. For every combination add axes, as in a[:, None]. "
            "To hand the function a whole array, pass gpuint.whole(array), with ndim=2 for a matrix"
        )
    return shape


def as_batch(
    limits: dict[str, Any], args: Any, reserved: int = 0
) -> tuple[list[Any], tuple[int, ...]]:
    """Return the limits and the classified args, and the shape that they broadcast to."""
    named = dict(limits)
    values = list(limits.values())
    for k, value in enumerate(as_args(args)):
        if type(value) not in NUMBERS:
            name = f"args[{k}]"
            value = named[name] = flag_unmarked(value, classify(value, name), name)
        values.append(value)
    return values, batch_shape(named.items(), reserved)


def flag_unmarked(given: Any, classified: Any, name: str) -> Any:
    """Return one of args, classified, and as Unmarked if SciPy would read it otherwise."""
    if isinstance(given, Whole) or not isinstance(classified, Whole):
        return classified
    if (length := classified.array.shape[-1] if classified.batch else 0) < 2:
        return classified
    unmarked = Unmarked(*classified)
    unmarked.name, unmarked.length = name, length
    return unmarked


def as_limit(value: Any, name: str) -> Any:
    """Return a limit of integration or the like, classified. Only points may be whole."""
    if type(value) in NUMBERS:
        return value
    if isinstance(value, Whole) and name.endswith("points"):
        return classify(value, name)
    value = value.array if isinstance(value, Whole) and not value.ndim else value
    return classify(value if isinstance(value, Traced) else as_real_array(value, name), name)


def split_points(points: Any) -> tuple[Any, tuple[Whole, ...]]:
    """Return the break points that serve the whole batch, or else those that are a value of it.

    The first are None, a sorted array or a traced vector.
    """
    if points is None:
        return None, ()
    if isinstance(points, Whole):
        points = getattr(points, "source", points.array)
    array = as_traced(points)
    if array is None:
        array = points if is_lazy(points) and points.ndim > 1 else as_real_array(points, "points")
        if array.ndim < 2:
            values = (values := on_host(array))[~np.isnan(values)]
            return np.sort(values) if values.size else None, ()
    if array.dtype.kind == "c":
        raise TypeError(f"points has dtype {array.dtype}, but must be real")
    if array.ndim < 2:
        return array.ravel(), ()
    return None, (whole(points),) if array.shape[-1] else ()


def check_callable(f: object) -> None:
    """Refuse what is no function."""
    if not callable(f):
        raise TypeError(
            f"f is {reprlib.repr(f)}, but must be a function. For samples, use trapz or simpson"
        )


def refuse_if_tracing(function: str, cure: str) -> None:
    """Refuse a call that cannot become part of a traced function."""
    if current_graph() is not None:
        raise blame.refuse(f"calls {function} inside a traced function. {cure}")


def as_box(lower: Any, upper: Any, args: Any) -> tuple[dict[str, Array], int | None, Any]:
    """Return a box's limits by name, its dimensions or None for two numbers, and aligned args."""
    (lower, upper), args = aligned({"lower": lower, "upper": upper}, args, {"lower": 1, "upper": 1})
    ends = {"lower": as_real_array(lower, "lower"), "upper": as_real_array(upper, "upper")}
    lengths = {end.shape[-1] for end in ends.values() if end.ndim}
    if len(lengths) > 1:
        shapes = " and ".join(f"{name} has shape {end.shape}" for name, end in ends.items())
        raise ValueError(f"{shapes}, but their last axis must have one limit for each dimension")
    return ends, lengths.pop() if lengths else None, args


def box_limits(ends: dict[str, Array], dimensions: int) -> list[Whole]:
    """Return those limits classified, as vectors."""
    return [
        Whole(end if end.ndim else broadcast_to(end, (dimensions,)), 1) for end in ends.values()
    ]
