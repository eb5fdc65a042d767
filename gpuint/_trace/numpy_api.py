"""NumPy's elementwise functions on traced values. Importing this fills `values.FUNCTIONS`."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import (
    arrays,
    branches,
    complexes,
    indexing,
    raising,
    sampled,
    scalars,
    sparse,
    tables,
)
from gpuint._trace.arrays import lift
from gpuint._trace.complexes import COMPLEX
from gpuint._trace.scalars import MAX_UNROLLED_POWER, ONE, REAL, ZERO, Real, tnp
from gpuint._trace.signatures import mismatch
from gpuint._trace.values import FUNCTIONS, Scalar, Traced, TracedArray, TracedComplex, Value

_F = TypeVar("_F", bound=Callable[..., object])

_OURS = {Real, TracedComplex, TracedArray}


def provides(*names: str) -> Callable[[_F], _F]:
    """Make a function stand for NumPy's. It takes the graph first, and may lack rare arguments."""

    def register(function: _F) -> _F:
        def checked(graph: Graph, *arguments: object, **keywords: object) -> object:
            for option in ("out", "dtype") if keywords else ():  # how NumPy passes on its defaults
                if keywords.get(option, 0) is None:
                    del keywords[option]
            try:
                return function(graph, *arguments, **keywords)
            except TypeError:
                if reason := mismatch(function, graph, *arguments, **keywords):
                    raise blame.refuse(
                        f"calls {names[0]} in a way that gpuint cannot trace: {reason}"
                    ) from None
                raise

        FUNCTIONS.update(dict.fromkeys(names, checked))
        return function

    return register


def _is_truth(value: Value) -> bool:
    items = value.items.flat if type(value) is TracedArray else [value]
    return bool(value.size) and all(type(item) is Real and item.kind == "b" for item in items)


def elementwise(
    name: str, of_reals: Callable[..., Scalar], for_complex: Callable[..., Scalar] | None
) -> Callable[..., Value]:
    """Return an entry of `FUNCTIONS` that broadcasts, given its formulas for scalars."""

    def refuse(*_: Scalar) -> Scalar:
        raise blame.refuse(
            f"calls {name} on a complex traced value, which gpuint cannot trace. If that is real, "
            "pass its real part. If it depends on one real number, use gpuint.tabulate"
        )

    of_complex: Callable[..., Scalar] = for_complex or refuse

    def of_scalars(*operands: Scalar) -> Scalar:
        return (of_complex if TracedComplex in map(type, operands) else of_reals)(*operands)

    def function(graph: Graph, *operands: Any) -> Value:
        values, kinds = [], []
        for x in operands:
            value = x if type(x) in _OURS and x.graph is graph else lift(graph, x)
            values.append(value)
            kinds.append(type(value))
        if TracedArray not in kinds:
            return (of_complex if TracedComplex in kinds else of_reals)(*values)
        if name == "add" and _is_truth(values[0]) and _is_truth(values[1]):
            return values[0] | values[1]
        return arrays.elementwise(graph, of_scalars, values)

    vars(function)["is_elementwise"] = True
    return function


def _result_type(graph: Graph, *values: Any) -> np.dtype[np.generic]:
    return np.result_type(*(x.dtype if isinstance(x, Traced) else x for x in values))


_ELEMENTWISE = {name: elementwise(name, REAL[name], COMPLEX.get(name)) for name in REAL}

FUNCTIONS.update(
    _ELEMENTWISE,
    decide=branches.decide,
    assign=indexing.assign,
    subscript=indexing.subscript,
    unroll=lambda graph, array: arrays.unroll(array),
    conj=_ELEMENTWISE["conjugate"],
    divmod=lambda graph, a, b: (a // b, a % b),
    shape=lambda graph, a: a.shape,
    ndim=lambda graph, a: a.ndim,
    size=lambda graph, a, axis=None: a.size if axis is None else a.shape[axis],
    result_type=_result_type,
    iscomplexobj=lambda graph, a: a.dtype.kind == "c",
    isrealobj=lambda graph, a: a.dtype.kind != "c",
)
provides("interp")(tables.interp)
provides("trapezoid", "trapz")(sampled.trapezoid)
provides("simpson")(sampled.simpson)


@provides("real")
def _real(graph: Graph, val: Value) -> Value:
    if val.dtype.kind != "c":
        return val
    return arrays.view(val, lambda z: _ELEMENTWISE["real"](graph, z), None)


@provides("imag")
def _imag(graph: Graph, val: Value) -> Value:
    return arrays.view(val, lambda z: _ELEMENTWISE["imag"](graph, z), None)


def _whole_power(x: Scalar, n: int) -> Scalar:
    return scalars.whole_power(x, n) if type(x) is Real else complexes.whole_power(x, n)


@provides("power")
def _power(graph: Graph, x: object, p: object) -> Value:
    if isinstance(p, (int, np.integer)) and abs(int(p)) <= MAX_UNROLLED_POWER:
        x = lift(graph, x)
        if type(x) is not TracedArray:
            return _whole_power(x, int(p))
        return arrays.elementwise(graph, lambda item: _whole_power(item, int(p)), [x])
    raised = sparse.power(graph, x, p)
    return _ELEMENTWISE["power"](graph, x, p) if raised is None else raised


@provides("where")
def _where(graph: Graph, condition: object, x: object, y: object) -> Value:
    return _ELEMENTWISE["where"](graph, condition, x, y)


@provides("angle")
def _angle(graph: Graph, z: object, deg: bool = False) -> Value:
    angle = _ELEMENTWISE["angle"](graph, z)
    return tnp.rad2deg(angle) if deg else angle


@provides("clip")
def _clip(
    graph: Graph,
    a: object,
    a_min: object = None,
    a_max: object = None,
    *,
    min: object = None,
    max: object = None,
) -> Value:
    a, low, high = lift(graph, a), min if a_min is None else a_min, max if a_max is None else a_max
    a = +a if low is None else tnp.maximum(a, low)
    return a if high is None else tnp.minimum(a, high)


@provides("select")
def _select(
    graph: Graph, condlist: Iterable[object], choicelist: Iterable[object], default: object = 0
) -> Value:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = _where(graph, condition, choice, default)
    return lift(graph, default)


@provides("piecewise")
def _piecewise(
    graph: Graph, x: object, condlist: object, funclist: Iterable[object], *args: object
) -> Value:
    conditions = list(condlist) if isinstance(condlist, list | tuple) else [condlist]

    def on_each(f: Callable[..., object]) -> Value:  # since NumPy gives f only the chosen values
        def call(item: Value) -> Value:
            return branches.explore(graph, lambda: f(item, *args))

        return arrays.each(graph, call, [lift(graph, x)], [0])

    def choose() -> Value:
        values = [on_each(f) if callable(f) else f for f in funclist]
        default = values.pop() if len(values) == len(conditions) + 1 else ZERO
        return _select(graph, conditions[::-1], values[::-1], default)

    return raising.passed_on(graph, choose)


@provides("polyval")
def _polyval(graph: Graph, p: Iterable[object], x: object) -> Value:
    terms = list(p.coeffs if isinstance(p, np.poly1d) else p) or [ZERO]
    x = lift(graph, x)
    return functools.reduce(lambda y, term: y * x + term, terms[1:], _full(graph, x, terms[0]))


@provides("round", "around")
def _round(graph: Graph, a: Value, decimals: int = 0) -> Value:
    scale = 10.0 ** abs(decimals)
    if decimals == 0:
        return tnp.rint(a)
    if a.dtype.kind == "c":
        return arrays.from_parts(*[_round(graph, part, decimals) for part in (a.real, a.imag)])
    return tnp.rint(a * scale) / scale if decimals > 0 else tnp.rint(a / scale) * scale


@provides("isclose")
def _isclose(graph: Graph, a: object, b: object, rtol: float = 1e-5, atol: float = 1e-8) -> Value:
    a, b = lift(graph, a), lift(graph, b)
    b = b if b.dtype.kind == "c" else b.astype(float)
    return tnp.logical_or((abs(a - b) <= atol + rtol * abs(b)) & tnp.isfinite(b), a == b)


@provides("nan_to_num")
def _nan_to_num(
    graph: Graph,
    x: Value,
    *,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Value:
    largest = np.finfo(float).max
    high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
    ends = tnp.where(x > ZERO, high, low)
    return tnp.where(tnp.isnan(x), nan, tnp.where(tnp.isinf(x), ends, x))


@provides("astype")
def _astype(graph: Graph, x: Value, dtype: DTypeLike, *, copy: bool = True) -> Value:
    dtype = np.dtype(dtype)
    if dtype not in (bool, np.int32, np.int64, np.float64, np.complex128):
        raise blame.refuse(f"converts to {dtype}, but traced values are float64 or complex128")
    if dtype.kind == "i":
        return arrays.elementwise(graph, scalars.as_integer, [tnp.trunc(x.real)])
    if not copy and dtype == x.dtype:
        return x
    return arrays.convert(x.real if dtype.kind == "f" else x, dtype)


@provides("copy")
def _copy(graph: Graph, a: Value, order: str = "K") -> Value:
    return TracedArray(graph, a.shape, a.items) if type(a) is TracedArray else a


def _full(graph: Graph, like: object, value: object) -> Value:
    return arrays.elementwise(graph, lambda _, item: item, [lift(graph, like), lift(graph, value)])


@provides("full_like")
def _full_like(graph: Graph, a: Value, fill_value: object, dtype: DTypeLike | None = None) -> Value:
    return _full(graph, a, fill_value).astype(a.dtype if dtype is None else dtype)


@provides("zeros_like", "empty_like")
def _zeros_like(graph: Graph, a: Value, dtype: DTypeLike | None = None) -> Value:
    return _full_like(graph, a, ZERO, dtype)


@provides("ones_like")
def _ones_like(graph: Graph, a: Value, dtype: DTypeLike | None = None) -> Value:
    return _full_like(graph, a, ONE, dtype)


@provides("linspace")
def _linspace(
    graph: Graph, start: object, stop: object, num: int = 50, endpoint: bool = True
) -> Value:
    start, stop, index = lift(graph, start), lift(graph, stop), arrays.arange(graph, int(num))
    if start.shape or stop.shape:
        raise blame.refuse("calls linspace on traced arrays, but its ends must be numbers")
    steps = max(num - bool(endpoint), 1)
    return tnp.where(index == steps, stop, start + index * ((stop - start) / steps))
