"""NumPy's functions on traced values. Importing this fills `values.FUNCTIONS`."""

import functools
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint._trace import arrays, blame, branches, rules, scalars, tables
from gpuint._trace.arrays import lift
from gpuint._trace.complexes import COMPLEX
from gpuint._trace.graph import ELEMENT, Graph
from gpuint._trace.scalars import MAX_UNROLLED_POWER, ONE, REAL, ZERO, Real
from gpuint._trace.values import FUNCTIONS, TracedArray, TracedComplex

Function = Callable[..., Any]


def provides(*names: str) -> Callable[[Function], Function]:
    """Make a function stand for NumPy's. It takes the graph first, and may lack rare arguments."""

    def register(function: Function) -> Function:
        def checked(graph: Graph, *arguments: Any, **keywords: Any) -> Any:
            for option in ("out", "dtype"):  # how NumPy passes on its defaults
                if keywords.get(option, 0) is None:
                    del keywords[option]
            try:
                return function(graph, *arguments, **keywords)
            except TypeError:
                _check_arguments(names[0], function, (graph, *arguments), keywords)
                raise

        FUNCTIONS.update(dict.fromkeys(names, checked))
        return function

    return register


def _check_arguments(name: str, function: Function, arguments: Any, keywords: Any) -> None:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as error:
        raise blame.refuse(f"calls {name} in a way that gpuint cannot trace: {error}") from None


def _elementwise(name: str) -> Function:
    real = REAL[name]

    def of_scalars(*operands: Any) -> Any:
        if TracedComplex not in map(type, operands):
            return real(*operands)
        if name not in COMPLEX:
            raise blame.refuse(
                f"calls {name} on a complex traced value, which gpuint cannot trace. Pass its real "
                "part or its modulus"
            )
        return COMPLEX[name](*operands)

    def function(graph: Graph, *operands: Any) -> Any:
        values = [lift(graph, operand) for operand in operands]
        if TracedArray not in map(type, values):
            return of_scalars(*values)
        if name == "add" and values[0].dtype == bool and values[1].dtype == bool:
            return values[0] | values[1]
        return arrays.elementwise(graph, of_scalars, values)

    return function


FUNCTIONS.update({name: _elementwise(name) for name in REAL})
_ELEMENTWISE = dict(FUNCTIONS)

FUNCTIONS.update(
    decide=branches.decide,
    assign=arrays.assign,
    subscript=arrays.subscript,
    unroll=lambda graph, array: arrays.unroll(array),
    conj=FUNCTIONS["conjugate"],
    divmod=lambda graph, a, b: (a // b, a % b),
    shape=lambda graph, a: a.shape,
    ndim=lambda graph, a: a.ndim,
    size=lambda graph, a, axis=None: a.size if axis is None else a.shape[axis],
    iscomplexobj=lambda graph, a: a.dtype.kind == "c",
    isrealobj=lambda graph, a: a.dtype.kind != "c",
)
for _name, _function in {
    "stack": arrays.stack,
    "interp": tables.interp,
    "trapezoid": rules.trapezoid,
    "trapz": rules.trapezoid,
    "simpson": rules.simpson,
}.items():
    provides(_name)(_function)


@provides("power")
def _power(graph: Graph, x: Any, p: Any) -> Any:
    if isinstance(p, int | np.integer) and abs(p) <= MAX_UNROLLED_POWER:
        x = lift(graph, x)
        if not x.shape:
            return scalars.whole_power(x, int(p))
        return arrays.elementwise(graph, lambda item: scalars.whole_power(item, int(p)), [x])
    return _ELEMENTWISE["power"](graph, x, p)


@provides("where")
def _where(graph: Graph, condition: Any, x: Any, y: Any) -> Any:
    return _ELEMENTWISE["where"](graph, condition, x, y)


@provides("angle")
def _angle(graph: Graph, z: Any, deg: bool = False) -> Any:
    angle = _ELEMENTWISE["angle"](graph, z)
    return np.rad2deg(angle) if deg else angle


@provides("clip")
def _clip(
    graph: Graph, a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    a, low, high = lift(graph, a), min if a_min is None else a_min, max if a_max is None else a_max
    a = a if low is None else np.maximum(a, low)
    return a if high is None else np.minimum(a, high)


@provides("select")
def _select(graph: Graph, condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = _where(graph, condition, choice, default)
    return default


@provides("piecewise")
def _piecewise(graph: Graph, x: Any, condlist: Any, funclist: Any, *args: Any) -> Any:
    conditions = list(condlist) if isinstance(condlist, list | tuple) else [condlist]
    values = [f(x, *args) if callable(f) else f for f in funclist]
    default = values.pop() if len(values) == len(conditions) + 1 else ZERO
    return _select(graph, conditions[::-1], values[::-1], default)


@provides("polyval")
def _polyval(graph: Graph, p: Any, x: Any) -> Any:
    terms = list(p.coeffs if isinstance(p, np.poly1d) else p) or [ZERO]
    x = lift(graph, x)
    return functools.reduce(lambda y, term: y * x + term, terms[1:], _full(graph, x, terms[0]))


@provides("round", "around")
def _round(graph: Graph, a: Any, decimals: int = 0) -> Any:
    scale = 10.0 ** abs(decimals)
    if decimals == 0:
        return np.rint(a)
    return np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale


@provides("isclose")
def _isclose(graph: Graph, a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    a, b = lift(graph, a), lift(graph, b)
    return ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)) | (a == b)


@provides("nan_to_num")
def _nan_to_num(
    graph: Graph, x: Any, *, nan: float = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    largest = np.finfo(float).max
    ends = np.where(
        x > ZERO, largest if posinf is None else posinf, -largest if neginf is None else neginf
    )
    return np.where(np.isnan(x), nan, np.where(np.isinf(x), ends, x))


@provides("astype")
def _astype(graph: Graph, x: Any, dtype: Any) -> Any:
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return x != ZERO
    if dtype == complex:
        return arrays.elementwise(graph, arrays.as_complex, [x])
    if dtype not in (np.float64, np.int64, np.int32):
        raise blame.refuse(f"converts to {dtype}, but traced values are float64 or complex128")
    if dtype.kind == "i":
        return np.trunc(x.real)
    return arrays.elementwise(graph, lambda item: Real(graph, item.node), [x.real])


@provides("copy")
def _copy(graph: Graph, a: Any, order: str = "K") -> Any:
    return arrays.build(graph, a.shape, arrays.items_of(a).copy())


def _full(graph: Graph, like: Any, value: Any) -> Any:
    return arrays.elementwise(graph, lambda _, item: item, [lift(graph, like), lift(graph, value)])


@provides("full_like")
def _full_like(graph: Graph, a: Any, fill_value: Any, dtype: Any = None) -> Any:
    return _full(graph, a, fill_value).astype(a.dtype if dtype is None else dtype)


@provides("zeros_like", "empty_like")
def _zeros_like(graph: Graph, a: Any, dtype: Any = None) -> Any:
    return _full_like(graph, a, ZERO, dtype)


@provides("ones_like")
def _ones_like(graph: Graph, a: Any, dtype: Any = None) -> Any:
    return _full_like(graph, a, ONE, dtype)


@provides("linspace")
def _linspace(graph: Graph, start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    start, stop, index = lift(graph, start), lift(graph, stop), arrays.arange(graph, int(num))
    if start.shape or stop.shape:
        raise blame.refuse("calls linspace on traced arrays, but its ends must be numbers")
    steps = max(num - bool(endpoint), 1)
    return np.where(index == steps, stop, start + index * ((stop - start) / steps))


def _array(graph: Graph, value: Any, action: str) -> Any:
    """Lift a value that should have axes. An element of the batch has none, by a common slip."""
    value = lift(graph, value)
    if not value.shape and any(graph.free[node] & ELEMENT for node in arrays.nodes_of(value)):
        raise blame.refuse(f"{action} a traced number. {blame.WHOLE}")
    return value


def _axes(a: Any, axis: Any) -> list[int]:
    axes = range(a.ndim) if axis is None else axis if isinstance(axis, tuple) else [axis]
    return sorted({range(a.ndim)[each] for each in axes}, reverse=True)


def _reduction(loop: str) -> Function:
    def function(graph: Graph, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        a = _array(graph, a, "sums or reduces")
        if a.dtype == bool and loop == "sum":
            a = a.astype(int)
        axes, ndim = _axes(a, axis), a.ndim
        for each in axes:
            a = arrays.reduce(a, loop, each)
        return a[tuple(None if d in axes else slice(None) for d in range(ndim))] if keepdims else a

    return function


_sum = provides("sum")(_reduction("sum"))
provides("prod")(_reduction("prod"))
provides("max", "amax")(_reduction("amax"))
provides("min", "amin")(_reduction("amin"))


@provides("any")
def _any(graph: Graph, a: Any, axis: Any = None) -> Any:
    return np.max(a != ZERO, axis) if a.shape else a != ZERO


@provides("all")
def _all(graph: Graph, a: Any, axis: Any = None) -> Any:
    return np.min(a != ZERO, axis) if a.shape else a != ZERO


@provides("mean")
def _mean(graph: Graph, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _sum(graph, a, axis, keepdims=keepdims) / math.prod(a.shape[d] for d in _axes(a, axis))


@provides("var")
def _var(graph: Graph, a: Any, axis: Any = None, *, ddof: float = 0) -> Any:
    count = math.prod(a.shape[d] for d in _axes(a, axis))
    return _sum(graph, _power_of(a - _mean(graph, a, axis, keepdims=True)), axis) / (count - ddof)


@provides("std")
def _std(graph: Graph, a: Any, axis: Any = None, *, ddof: float = 0) -> Any:
    return np.sqrt(_var(graph, a, axis, ddof=ddof))


def _power_of(z: Any) -> Any:
    return z.real**2 + z.imag**2 if z.dtype.kind == "c" else z**2


@provides("numpy.linalg.norm")
def _norm(graph: Graph, x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = _array(graph, x, "takes the norm of")
    if len(_axes(x, axis)) > 1 and ord not in (None, "fro"):
        raise blame.refuse(f"takes a matrix norm of order {ord}. Only Frobenius's can be traced")
    if ord in (None, 2, "fro"):
        return np.sqrt(_sum(graph, _power_of(x), axis, keepdims=keepdims))
    if math.isinf(ord):
        return (np.max if ord > 0 else np.min)(abs(x), axis, keepdims=keepdims)
    if ord in (0, 1):
        return _sum(graph, abs(x) if ord else x != ZERO, axis, keepdims=keepdims)
    return _sum(graph, abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


@provides("matmul")
def _matmul(graph: Graph, a: Any, b: Any) -> Any:
    a, b = lift(graph, a), lift(graph, b)
    if not a.shape or not b.shape:
        raise blame.refuse(f"takes a matrix product with a number. {blame.WHOLE}")
    if a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"shapes {a.shape} and {b.shape} do not fit in a matrix product")
    if b.ndim == 1:
        return _sum(graph, a * b, -1)
    return _sum(graph, a[..., None] * (b if a.ndim == 1 else b[..., None, :, :]), -2)


@provides("dot")
def _dot(graph: Graph, a: Any, b: Any) -> Any:
    a, b = (
        _array(graph, a, "takes a dot product with"),
        _array(graph, b, "takes a dot product with"),
    )
    if b.ndim > 2 and a.ndim > 1:
        raise blame.refuse("calls dot on arrays of more than two dimensions. Use @")
    return _matmul(graph, a, b) if a.shape and b.shape else a * b


@provides("inner")
def _inner(graph: Graph, a: Any, b: Any) -> Any:
    b = lift(graph, b)
    return _dot(graph, a, b if b.ndim < 2 else np.swapaxes(b, -1, -2))


@provides("vdot")
def _vdot(graph: Graph, a: Any, b: Any) -> Any:
    a, b = (_array(graph, each, "takes a dot product with") for each in (a, b))
    return _dot(graph, np.conj(a).ravel(), b.ravel())


@provides("outer")
def _outer(graph: Graph, a: Any, b: Any) -> Any:
    return lift(graph, a).ravel()[:, None] * lift(graph, b).ravel()


@provides("diff")
def _diff(graph: Graph, a: Any, n: int = 1, axis: int = -1) -> Any:
    a = _array(graph, a, "takes differences along")
    for _ in range(n):
        a = rules.along(a, axis, slice(1, None)) - rules.along(a, axis, slice(-1))
    return a


@provides("transpose")
def _transpose(graph: Graph, a: Any, axes: Sequence[int] | None = None) -> Any:
    return arrays.transpose(a, range(a.ndim)[::-1] if axes is None else axes)


@provides("swapaxes")
def _swapaxes(graph: Graph, a: Any, axis1: int, axis2: int) -> Any:
    order = list(range(a.ndim))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return arrays.transpose(a, order)


@provides("reshape")
def _reshape(graph: Graph, a: Any, shape: Any) -> Any:
    shape = np.broadcast_to(0, a.shape).reshape(shape).shape
    if [n for n in shape if n != 1] != [n for n in a.shape if n != 1]:
        return arrays.build(graph, shape, arrays.unroll(a).items.reshape(shape))
    a = a[tuple(0 if n == 1 else slice(None) for n in a.shape)]
    return a[tuple(None if n == 1 else slice(None) for n in shape)]


FUNCTIONS.update(
    ravel=lambda graph, a: a.reshape(-1),
    flatten=lambda graph, a: a.reshape(-1).copy(),
    take=lambda graph, a, indices: lift(graph, a).ravel()[indices],
)


def _on_items(name: str) -> Function:
    """Return a function that only moves, adds and multiplies values: NumPy can do it on objects."""

    def unbox(graph: Graph, value: Any) -> Any:
        if isinstance(value, list | tuple) and arrays.holds_traced(value):
            return [unbox(graph, item) for item in value]
        if not arrays.holds_traced(value):
            return value
        return arrays.items_of(
            arrays.unroll(
                _array(graph, value, f"calls {name} on") if name in _SUMS else lift(graph, value)
            )
        )

    def box(graph: Graph, result: Any) -> Any:
        if isinstance(result, list | tuple):
            return type(result)(box(graph, item) for item in result)
        return lift(graph, result).copy()

    def function(graph: Graph, *arguments: Any, **keywords: Any) -> Any:
        unboxed = [unbox(graph, argument) for argument in arguments]
        return box(graph, getattr(np, name)(*unboxed, **keywords))

    return function


_SUMS = "cumsum cumprod trace cross einsum tensordot".split()
_MOVES = "concatenate hstack vstack column_stack append squeeze expand_dims atleast_1d atleast_2d"
_MOVES += " moveaxis roll flip tile repeat diag diagonal kron broadcast_to split"
FUNCTIONS.update({name: _on_items(name) for name in [*_SUMS, *_MOVES.split()]})
