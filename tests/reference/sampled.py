"""Slow twins of the sampled rules, in extended precision.

Each returns the integral and the same for the magnitudes of its terms, which sets the scale of
rounding errors. A spacing is dx, or an x that is 1-D or broadcasts to y.
"""

import numpy as np


def _extended(array):
    return np.asarray(array).astype(np.clongdouble if np.iscomplexobj(array) else np.longdouble)


def _intervals(rule, y, scale, spacing, axis):
    """Each interval's integral, with `axis` moved last."""
    x = _extended(spacing)
    if x.ndim > 1:
        x = np.moveaxis(np.broadcast_to(x, y.shape), axis, -1)
    y, scale = np.moveaxis(y, axis, -1), np.moveaxis(scale, axis, -1)
    n = y.shape[-1]
    x = x if x.ndim else x * np.arange(n)
    k = np.arange(max(n - 1, 0))
    h = x[..., k + 1] - x[..., k]
    terms = [(h / 2, k), (h / 2, k + 1)]
    if rule == "simpson" and n > 2:
        # The integrals from 0 to h of Lagrange's basis on the nodes 0, h and t.
        third = np.where((k % 2 == 0) & (k + 2 < n), k + 2, k - 1)
        t = x[..., third] - x[..., k]
        flat = (h == 0) | (t == 0) | (t == h)
        with np.errstate(all="ignore"):
            weights = h * (3 * t - h) / 6 / t, h * (3 * t - 2 * h) / 6 / (t - h)
            weights += (-(h**3) / 6 / t / (t - h),)
        weights = [np.where(flat, a, b) for a, b in zip((h / 2, h / 2, 0), weights, strict=True)]
        terms = list(zip(weights, (k, k + 1, third), strict=True))
    return sum(w * y[..., i] for w, i in terms), sum(abs(w) * scale[..., i] for w, i in terms)


def total(rule, y, spacings):
    """Integrate over {axis: spacing}, keeping each axis with length 1."""
    pair = _extended(y), abs(_extended(y))
    for axis, spacing in spacings.items():
        parts = _intervals(rule, *pair, spacing, axis)
        pair = [np.moveaxis(part.sum(-1, keepdims=True), -1, axis) for part in parts]
    return pair


def running(rule, y, spacing, axis, initial=None):
    parts = _intervals(rule, _extended(y), abs(_extended(y)), spacing, axis)
    pair = [np.moveaxis(part.cumsum(-1), -1, axis) for part in parts]
    if initial is None:
        return pair
    padding = [(int(d == axis), 0) for d in range(np.ndim(y))]
    return np.pad(pair[0], padding) + initial, np.pad(pair[1], padding) + np.abs(initial)


def omitting(y, x, axis):
    """The trapezoidal rule on each line's samples that are not NaN, with `axis` dropped."""
    y, x = (np.moveaxis(a, axis, -1) for a in np.broadcast_arrays(y, x))
    value, scale = np.full((2, *y.shape[:-1]), np.nan, np.result_type(y, x, np.longdouble))[:, ...]
    value, scale = np.array(value), np.array(scale.real)
    for line in np.ndindex(value.shape):
        kept = ~np.isnan(y[line]) & ~np.isnan(x[line])
        if kept.any():
            (value[line],), (scale[line],) = total("trapezoid", y[line][kept], {0: x[line][kept]})
    return value, scale
