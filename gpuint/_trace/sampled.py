"""The sampled rules on traced arrays, as weighted sums."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._trace import arrays
from gpuint._trace.arrays import Operand
from gpuint._trace.scalars import tnp
from gpuint._trace.values import Value

# A rule: from the steps along the last axis to slices of the samples, each with its weights.
Shares = Callable[[Operand], Iterator[tuple[slice, Operand]]]


def along(array: Value, axis: int, part: slice) -> Value:
    """Return a slice along one axis."""
    return array[(slice(None),) * range(array.ndim)[axis] + (part,)]


def _trapezoid_shares(steps: Operand) -> Iterator[tuple[slice, Operand]]:
    half = steps * 0.5
    yield slice(-1), half
    yield slice(1, None), half


def _simpson_shares(steps: Operand) -> Iterator[tuple[slice, Operand]]:
    """Follow gpuint.simpson: a parabola over each pair of steps, and one for a step left over."""
    count = steps.shape[-1]
    if count < 2:
        yield from _trapezoid_shares(steps)
        return
    end = count - count % 2
    h, k = steps[..., 0:end:2], steps[..., 1:end:2]
    span, flat = h + k, (h == 0) | (k == 0) | (h == -k)
    sixth = span / 6
    yield slice(0, end, 2), tnp.where(flat, h / 2, sixth * (2 - k / h))
    yield slice(1, end, 2), tnp.where(flat, span / 2, sixth * (span / h) * (span / k))
    yield slice(2, end + 1, 2), tnp.where(flat, k / 2, sixth * (2 - h / k))
    if count % 2:
        h, k = steps[..., -2:-1], steps[..., -1:]
        span, flat = h + k, (h == 0) | (k == 0) | (h == -k)
        yield slice(-3, -2), tnp.where(flat, 0, -k / 6 * (k / h) * (k / span))
        yield slice(-2, -1), tnp.where(flat, k / 2, k / 6 * (k / h + 3))
        yield slice(-1, None), tnp.where(flat, k / 2, k / 6 * (2 + h / span))


def _integral(
    shares: Shares, graph: Graph, y: object, x: object = None, dx: float = 1.0, axis: object = -1
) -> Value:
    y = arrays.lift(graph, y)
    if not y.shape:
        raise blame.refuse(f"integrates along a traced number. {blame.WHOLE}")
    if not isinstance(axis, int | np.integer):
        raise blame.refuse("integrates traced samples over several axes. Take one at a time")
    order = list(range(y.ndim))
    order.append(order.pop(axis))
    y, count = arrays.transpose(y, order), y.shape[axis]
    if x is None:
        if np.ndim(dx):
            raise blame.refuse("passes an array as dx with traced samples. Pass x instead")
        return _weighted(y, np.ones(max(count - 1, 0)), shares) * dx
    x = arrays.lift(graph, x) if arrays.holds_traced(x) else arrays.as_data(x)
    if x.ndim == y.ndim > 1:
        x = x.transpose(order)
    if x.ndim not in (1, y.ndim) or x.shape[-1] != count:
        raise ValueError(f"x has shape {x.shape}, but y has {count} points along axis {axis}")
    if isinstance(x, np.ndarray) and x.dtype.kind in "iu":  # exact steps, however large x is
        return _weighted(y, np.diff(x.astype(np.int64)).astype(float), shares)
    if isinstance(x, np.ndarray):
        x = x.astype(np.result_type(x, float), copy=False)
    return _weighted(y, x[..., 1:] - x[..., :-1], shares)


def _weighted(y: Value, steps: Operand, shares: Shares) -> Value:
    if y.shape[-1] < 2:
        return tnp.sum(tnp.zeros_like(y), -1)
    if not isinstance(steps, np.ndarray):
        sums = (tnp.sum(y[..., part] * weights, -1) for part, weights in shares(steps))
        return arrays.lift(y.graph, sum(sums))
    total = np.zeros((*steps.shape[:-1], y.shape[-1]), steps.dtype)
    with np.errstate(all="ignore"):
        for part, weights in shares(steps):
            total[..., part] += weights
    terms = y * arrays.captured(y.graph, total, may_change=False)
    return arrays.reduce(terms, Op.SUM, y.ndim - 1)


trapezoid = partial(_integral, _trapezoid_shares)
simpson = partial(_integral, _simpson_shares)


def total(
    graph: Graph, name: str, samples: tuple[Any, ...], axis: Any, keepdims: bool, has_extras: bool
) -> Value:
    """Trace gpuint.trapz or gpuint.simpson, given their y, x and dx."""
    if has_extras:
        raise blame.refuse(f"passes nan_policy or out to {name} with traced samples. Leave it out")
    y, x, dx = arrays.lift(graph, samples[0]), *samples[1:]
    axis = 0 if axis is None and y.ndim < 2 else axis
    result = (simpson if name == "simpson" else trapezoid)(graph, y, x, dx, axis)
    return result[(slice(None),) * range(y.ndim)[axis] + (None,)] if keepdims else result
