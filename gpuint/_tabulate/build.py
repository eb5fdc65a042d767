"""From a function to its table, and the warning if that misses the tolerance."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._base.errors import AccuracyWarning, warn
from gpuint._tabulate.fitter import UNDERFLOW, Fit, Fitter
from gpuint._tabulate.partition import Partition
from gpuint._tabulate.sampler import NotElementwiseError, Sampler
from gpuint._tabulate.segments import segments
from gpuint._tabulate.table import Tabulated

_TRIAL = np.array([0.61, 0.13, 0.97, 0.37, 0.002, 0.83, 0.49])  # in no order, and of no usual size


def build(g: Callable[..., Any], a: float, b: float, rtol: float) -> Tabulated:
    """Return g's table, and warn if it misses `rtol`."""
    name, sampler = str(getattr(g, "__name__", type(g).__name__)), Sampler(g, rtol)
    with np.errstate(all="ignore"):
        try:
            sampler.try_arrays(a + (b - a) * _TRIAL)
            partition = _partition(sampler, a, b, rtol)
        except NotElementwiseError:
            sampler = Sampler(g, rtol)
            partition = _partition(sampler, a, b, rtol)
        fits = partition.fits()
        if not any(np.isfinite(fit.piece.factor).all() for fit in fits):
            cause = next(iter(sampler.failures.values()), None)
            raise cause or ValueError(f"g is NaN or infinite wherever it was tried in [{a}, {b}]")
        misses = _misses(fits, rtol)
        error = max([min(fit.worst, rtol) for fit in fits] + [fit.worst for fit in misses])
        table = Tabulated(name, a, b, error, sampler.power, *segments(partition))
        reasons = [*_describe_misses(misses, rtol), *_describe_failures(table, sampler)]
    if reasons:
        warn(f"tabulate: the table of {name} {' It '.join(reasons)}", AccuracyWarning)
    return table


def _partition(g: Sampler, a: float, b: float, rtol: float) -> Partition:
    g.power = _order_of_zero(g, a, b) if a <= 0 <= b else 0
    return Partition(Fitter(g, a, b, rtol))


def _order_of_zero(g: Sampler, a: float, b: float) -> int:
    """Return k if g goes as x**k at 0. Dividing by that keeps the digits of g's values near 0."""
    if np.isfinite(at_zero := g(np.zeros(1))[0]) and at_zero:
        return 0
    for share in (1e-20, 1e-4):  # the second, for a g that cancels
        x = np.array([math.copysign(share * min(abs(end), 1), end) for end in (a, b) if end])
        orders = np.log2(abs(g(2 * x) / g(x)))
        order = np.rint(orders[0])
        if 1 <= order <= 4 and (abs(orders - order) < 1e-3).all():
            return int(order) if order * abs(math.log10(max(-a, b))) <= 24 else 0
    return 0


def _is_at_floats_limit(fit: Fit, rtol: float) -> bool:
    return fit.is_narrow or fit.is_rounding(rtol, UNDERFLOW)


def _misses(fits: list[Fit], rtol: float) -> list[Fit]:
    """Return the fits that miss the tolerance.

    Those that float64 explains count only if they add up to a miss in the integral of g.
    """

    def integral(fit: Fit, y: Floats) -> float:
        u = fit.samples.u
        y = y if fit.axis.origin is None else y * np.exp(u)
        parts = np.diff(u) * (y[1:] + y[:-1]) / 2
        return float(parts[np.isfinite(parts)].sum())

    poor = [(fit, _is_at_floats_limit(fit, rtol)) for fit in fits if fit.worst > rtol]
    error = sum(integral(fit, fit.errors) for fit, is_explained in poor if is_explained)
    matters = error > 10 * rtol * sum(integral(fit, abs(fit.samples.y)) for fit in fits)
    return [fit for fit, is_explained in poor if matters or not is_explained]


def _describe_misses(misses: list[Fit], rtol: float) -> Iterator[str]:
    """Yield where and by how much some fits are off, and the cure."""
    if not misses:
        return
    fit = max(misses, key=lambda fit: fit.worst)
    if any(each.is_unfinished for each in misses):
        cure = (
            "The evaluations ran out before g was resolved. Narrow the range, loosen rtol, or "
            "write an oscillating factor into the integrand"
        )
    elif fit.worst > 1e-6 and _is_at_floats_limit(fit, rtol):
        cure = "g is singular there. Shift that point to 0, or make it an end of the range"
    elif fit.worst < 1e-2:
        cure = f"That is noise. Compute g more accurately, or pass rtol={8 * fit.worst:.0e}"
    else:
        cure = "g is noisy or varies too fast. Compute it more accurately, or narrow the range"
    low, high = (f"{pick(pick(each.samples.x) for each in misses):.6g}" for pick in (min, max))
    where = f"next to x = {low}" if low == high else f"between x = {low} and {high}"
    yield (
        f"misses rtol={rtol:g} {where}. Its relative error is {fit.worst:.1e} at "
        f"x = {float(fit.samples.x[fit.shares.argmax()])}. {cure}."
    )


def _describe_failures(table: Tabulated, g: Sampler) -> Iterator[str]:
    """Yield where the table is NaN since g has raised an error."""
    x = np.array([*g.failures])
    if (x := x[np.isnan(table(x))]).size:
        yield (
            f"is NaN at some x from {x.min():.6g} to {x.max():.6g}, where g raised "
            f"{g.failures[x[0]]!r}. Narrow the range, or have g return NaN there."
        )
