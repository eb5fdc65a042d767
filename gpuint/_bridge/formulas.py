"""The sampled rules in a library's own operations, so that it can differentiate them to any order.

They follow csrc/sampled/rules.h. No value that a user sees comes from here.
"""

from typing import Any, NamedTuple

import numpy as np

from gpuint._bridge.library import Library


class Rule(NamedTuple):
    """What is done along an axis."""

    is_simpson: bool
    is_cumulative: bool
    has_start: bool  # whether a running integral begins with 0
    omits_nan: bool


def along(library: Library, rule: Rule, y: Any, spacing: Any, axis: int) -> Any:
    """Apply a rule along an axis, which a total keeps. `spacing` is a float, or x."""
    xp, y = library.xp, library.xp.moveaxis(y, axis, -1)
    x = None if isinstance(spacing, float) else xp.moveaxis(spacing, axis, -1)
    if rule.omits_nan:
        parts = _bridged(library, y, x, spacing)
    else:
        steps = spacing if x is None else _steps(library, x[..., 1:], x[..., :-1], y)
        is_curved = rule.is_simpson and y.shape[-1] > 2
        parts = _simpson(xp, y, steps) if is_curved else (y[..., 1:] + y[..., :-1]) * (steps / 2)
    if not rule.is_cumulative:
        return xp.moveaxis(parts.sum(-1)[..., None], -1, axis)
    running = xp.cumsum(parts, -1)
    if rule.has_start:
        running = xp.concatenate([xp.zeros_like(parts.sum(-1)[..., None]), running], -1)
    return xp.moveaxis(running, -1, axis)


def _steps(library: Library, high: Any, low: Any, y: Any) -> Any:
    """Return differences of x, in y's type. Those of integers are exact, however large x is."""
    dtype = library.form(high).dtype
    wide = np.dtype(np.int64) if dtype.kind in "biu" else library.form(y).dtype
    return library.astype(
        library.astype(high, wide) - library.astype(low, wide), library.form(y)[1]
    )


def _bridged(library: Library, y: Any, x: Any, dx: Any) -> Any:
    """Return the trapezoids that end at each sample, and begin at the last one that is not NaN."""
    xp, scale = library.xp, dx if x is None else 1.0
    x = library.from_numpy(np.arange(y.shape[-1]), y) if x is None else x
    is_kept = ~(xp.isnan(y) | xp.isnan(x))
    y, x = xp.where(is_kept, y, 0), xp.where(is_kept, x, 0)
    before_y, before_x, has_start = (
        library.latest(each, is_kept)[..., :-1] for each in (y, x, is_kept)
    )
    steps = _steps(library, x[..., 1:], before_x, y) * (scale / 2)
    return xp.where(is_kept[..., 1:] & has_start, (y[..., 1:] + before_y) * steps, 0)


def _interval(xp: Any, h: Any, g: Any, outer: Any, inner: Any, third: Any) -> Any:
    """Return the integral over h of the parabola that it shares with its neighbour g."""
    if isinstance(h, float):
        return (5 * outer + 8 * inner - third) * (h / 12)
    is_flat = (h == 0) | (g == 0) | (h + g == 0)
    near = xp.where(is_flat, 0, h / 6 * (h / xp.where(is_flat, 1, h + g)))
    far = near * (h / xp.where(is_flat, 1, g))
    return (h / 2 - near) * outer + (h / 2 + near + far) * inner - far * third


def _simpson(xp: Any, y: Any, steps: Any) -> Any:
    """Return the integral over each of two or more intervals."""

    def step(part: slice) -> Any:
        return steps if isinstance(steps, float) else steps[..., part]

    count = y.shape[-1] - 1
    end = count - count % 2
    h, g = step(slice(0, end, 2)), step(slice(1, end, 2))
    left, middle, right = (y[..., k : end - 1 + k : 2] for k in range(3))
    halves = _interval(xp, h, g, left, middle, right), _interval(xp, g, h, right, middle, left)
    parts = xp.stack(halves, -1).reshape((*halves[0].shape[:-1], end))
    if end == count:
        return parts
    h, g = step(slice(-1, None)), step(slice(-2, -1))
    last = _interval(xp, h, g, y[..., -1:], y[..., -2:-1], y[..., -3:-2])
    return xp.concatenate([parts, last], -1)
