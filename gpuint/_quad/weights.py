"""The weights of `quad`, as traced formulas in its own variable, so that the guard sees them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gpuint._trace.scalars import Real, np
from gpuint._trace.values import Value

Sampler = Callable[[Real], Value]  # traces f at a place


class Weighted(NamedTuple):
    """An integrand that has the integral of f times a weight."""

    value: Value
    breaks: Sequence[Real] = ()  # each is NaN where it is not needed


def weighted(weight: str, f: Sampler, x: Real, a: Real, b: Real, *wvar: Real) -> Weighted:
    """Return the integrand for one of `forms.WEIGHTS`."""
    return Weighted(f(x) * getattr(np, weight)(wvar[0] * x))
