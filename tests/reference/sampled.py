"""Slow twins of the sampled rules, in extended precision."""

import numpy as np


def trapezoid(y, spacings):
    """Integrate over {axis: dx, or x that is 1-D or broadcasts}, keeping each axis with length 1.

    Returns the integral and that of the magnitudes, which sets the scale of rounding errors.
    """
    value = np.asarray(y).astype(np.clongdouble if np.iscomplexobj(y) else np.longdouble)
    scale = abs(value)
    for axis, spacing in spacings.items():
        steps = np.asarray(spacing).astype(np.longdouble)
        value, scale = np.moveaxis(value, axis, -1), np.moveaxis(scale, axis, -1)
        if steps.ndim > 1:
            steps = np.moveaxis(np.broadcast_to(steps, np.shape(y)), axis, -1)
        steps = np.diff(steps) if steps.ndim else steps
        value, scale = (
            np.moveaxis((w * (a[..., 1:] + a[..., :-1])).sum(-1, keepdims=True) / 2, -1, axis)
            for a, w in ((value, steps), (scale, abs(steps)))
        )
    return value, scale
