"""The density of any other continuous distribution, by tracing the formula of its own class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuint._trace import copies
from gpuint._trace.scalars import INF, ZERO
from gpuint._trace.scipy.stats.distribution import is_finite_somewhere, nan_unless, note_edge
from gpuint._trace.scipy.stats.operands import Operand, plus, where


def has_formula(distribution: Any, method: str) -> bool:
    """Say whether it has a density. SciPy's default is a difference of the cdf, which is noisy."""
    if method not in ("pdf", "logpdf") or not np.isnan(distribution.badvalue):
        return False
    return getattr(distribution._pdf, "__qualname__", "") != "rv_continuous._pdf"


def density(
    distribution: Any,
    method: str,
    x: Operand,
    shapes: Sequence[Operand],
    loc: Operand,
    scale: Operand,
) -> Operand:
    """Return what SciPy's pdf or logpdf does."""
    z, is_log = (x - loc) / scale, method == "logpdf"
    nan = nan_unless([copies.call(distribution._argcheck, *shapes), scale > ZERO, z == z])
    ends = copies.call(distribution._get_support, *shapes)
    y = copies.call(getattr(distribution, f"_{method}"), z, *shapes)
    y = y - np.log(scale) if is_log else y / scale
    for end in filter(is_finite_somewhere, ends):
        note_edge(x, end, loc, scale)
    is_inside = copies.call(distribution._support_mask, z, *shapes)
    return plus(where(is_inside, y, -INF if is_log else ZERO), nan)
