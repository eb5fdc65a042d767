"""The sampled rules on traced arrays, as weighted sums."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._trace import arrays

# Which samples, and their weights, given the steps between samples along the last axis.
Shares = Callable[[Any], Iterator[tuple[slice, Any]]]


def along(array: Any, axis: int, part: slice) -> Any:
    """Return a slice along one axis."""
    return array[(slice(None),) * range(array.ndim)[axis] + (part,)]


def _trapezoid_shares(steps: Any) -> Iterator[tuple[slice, Any]]:
    half = steps * 0.5
    yield slice(-1), half
    yield slice(1, None), half


def _simpson_shares(steps: Any) -> Iterator[tuple[slice, Any]]:
    """Follow gpuint.simpson: a parabola over each pair of steps, and one for a step left over."""
    count = steps.shape[-1]
    if count < 2:
        yield from _trapezoid_shares(steps)
        return
    end = count - count % 2
    h, k = steps[..., 0:end:2], steps[..., 1:end:2]
    span, flat = h + k, (h == 0) | (k == 0) | (h == -k)
    sixth = span / 6
    yield slice(0, end, 2), np.where(flat, h / 2, sixth * (2 - k / h))
    yield slice(1, end, 2), np.where(flat, span / 2, sixth * (span / h) * (span / k))
    yield slice(2, end + 1, 2), np.where(flat, k / 2, sixth * (2 - h / k))
    if count % 2:
        h, k = steps[..., -2:-1], steps[..., -1:]
        span, flat = h + k, (h == 0) | (k == 0) | (h == -k)
        yield slice(-3, -2), np.where(flat, 0, -k / 6 * (k / h) * (k / span))
        yield slice(-2, -1), np.where(flat, k / 2, k / 6 * (k / h + 3))
        yield slice(-1, None), np.where(flat, k / 2, k / 6 * (2 + h / span))


def _integral(shares: Shares) -> Callable[..., Any]:
    def integral(graph: Graph, y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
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
            x = np.transpose(x, order)
        if x.ndim not in (1, y.ndim) or x.shape[-1] != count:
            raise ValueError(f"x has shape {x.shape}, but y has {count} points along axis {axis}")
        if isinstance(x, np.ndarray) and x.dtype.kind in "iu":  # exact steps, however large x is
            return _weighted(y, np.diff(x.astype(np.int64)).astype(float), shares)
        if isinstance(x, np.ndarray):
            x = x.astype(np.result_type(x, float), copy=False)
        return _weighted(y, x[..., 1:] - x[..., :-1], shares)

    return integral


def _weighted(y: Any, steps: Any, shares: Shares) -> Any:
    if y.shape[-1] < 2:
        return np.sum(np.zeros_like(y), -1)
    if not isinstance(steps, np.ndarray):
        return sum(np.sum(y[..., part] * weights, -1) for part, weights in shares(steps))
    total = np.zeros((*steps.shape[:-1], y.shape[-1]), steps.dtype)
    with np.errstate(all="ignore"):
        for part, weights in shares(steps):
            total[..., part] += weights
    terms = y * arrays.captured(y.graph, total, may_change=False)
    return arrays.reduce(terms, Op.SUM, y.ndim - 1)


trapezoid = _integral(_trapezoid_shares)
simpson = _integral(_simpson_shares)


def total(
    graph: Graph, name: str, y: Any, x: Any, dx: Any, axis: Any, keepdims: bool, has_extras: bool
) -> Any:
    """Trace gpuint.trapz or gpuint.simpson."""
    if has_extras:
        raise blame.refuse(f"passes nan_policy or out to {name} with traced samples. Leave it out")
    y = arrays.lift(graph, y)
    axis = 0 if axis is None and y.ndim < 2 else axis
    result = (simpson if name == "simpson" else trapezoid)(graph, y, x, dx, axis)
    return result[(slice(None),) * range(y.ndim)[axis] + (None,)] if keepdims else result
