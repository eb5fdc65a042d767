"""SciPy's logsumexp, as a running logaddexp. Taking off the maximum would give the guard kinks."""

from typing import Any

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._trace import arrays, reductions
from gpuint._trace.reductions import Axes
from gpuint._trace.scalars import INF, NAN, ONE, ZERO, Exact, Real, tnp
from gpuint._trace.substitutes import replaces
from gpuint._trace.values import Value

_NOTHING, _LARGEST = Exact(-INF), Exact(700)  # exponents


def _total(graph: Graph, terms: Value, axis: Axes) -> Value:
    if not terms.size:
        return tnp.sum(terms, axis, keepdims=True) + _NOTHING
    floats = arrays.elementwise(graph, lambda term: Real(graph, term.node), [terms])
    return reductions.reduce_axes(Op.LOGSUMEXP, graph, floats, axis, keepdims=True)


def _weighted(graph: Graph, a: Value, b: Value, axis: Axes) -> Value:
    """Return the total of the terms whose weights are positive."""
    return _total(graph, tnp.where(b <= ZERO, _NOTHING, a + tnp.log(b)), axis)


def _of_any_weights(graph: Graph, a: Value, b: Value, axis: Axes) -> tuple[Value, Value]:
    """Return the logarithm of the sum's size, and a number with its sign."""
    gain, loss = _weighted(graph, a, b, axis), _weighted(graph, a, -b, axis)
    excess, is_plain = gain - loss, loss == _NOTHING
    size = tnp.where(is_plain, gain, tnp.maximum(gain, loss) + tnp.log1p(-tnp.exp(-abs(excess))))
    # A weight of 0 adds nothing to the value, but something to the derivative.
    idle = tnp.where(b == ZERO, b * tnp.exp(tnp.fmin(a - size, _LARGEST)), ZERO)
    sign = tnp.where(is_plain, gain != _NOTHING, tnp.sign(excess))
    return size + sign * tnp.sum(idle, axis, keepdims=True), sign


@replaces("scipy.special", "logsumexp")
def _logsumexp(
    graph: Graph,
    a: Any,
    axis: Axes = None,
    b: Any = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Value | tuple[Value, Value]:
    is_plain = b is None or not (arrays.holds_traced(b) or np.any(np.real(np.asarray(b)) < 0))
    a, weights = (
        reductions.with_axes(graph, a, "takes the logsumexp of"),
        arrays.lift(graph, ONE if b is None else b),
    )
    if "c" in (a.dtype.kind, weights.dtype.kind):
        raise blame.refuse("calls logsumexp on complex values, which gpuint cannot trace")
    a = a if a.shape or weights.shape else a[None]
    if is_plain:
        size = _total(graph, a, axis) if b is None else _weighted(graph, a, weights, axis)
        sign = tnp.where(tnp.isnan(size), size, size != _NOTHING)
    else:
        size, sign = _of_any_weights(graph, a, weights, axis)
    if not keepdims:
        axes = reductions.chosen_axes(size, axis)
        key = tuple(0 if d in axes else slice(None) for d in range(size.ndim))
        size, sign = size[key], sign[key]
    if return_sign:
        return size, sign
    return size if is_plain else tnp.where(sign < ZERO, NAN, size)
