"""Finding the brightest plane, which an index mismatch or an aberration moves."""

import math
from collections.abc import Callable

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._base.errors import AccuracyWarning, warn
from gpuint.psf._optics import Layers

Peaks = Callable[[Floats], Floats]  # from each depth's defocuses to those planes' largest values
Span = tuple[float, float]

_MOST_PROBES = 256  # planes. An aberration that would need more also lengthens the focus
_FARTHEST_PROBE = 300  # in periods


def _crossing(o: Layers, depth: Floats | float, s: Floats | float) -> tuple[Floats | float, ...]:
    """Return what the sample, the glass and the immersion add to the defocus of a ray's focus."""
    wi = (o.ni * o.ni - s * s) ** 0.5

    def shift(n: float) -> Floats | float:
        return wi / (n * n - s * s) ** 0.5 - o.ni / n

    return depth * shift(o.ns), o.tg * shift(o.ng) - o.tg0 * shift(o.ng0), -o.ti0 * shift(o.ni0)


def _steepest_ray(o: Layers) -> float:
    return min(o.NA, 0.97 * min(o.ns, o.ni, o.ni0, o.ng, o.ng0))


def crossings(o: Layers, depths: Floats) -> tuple[Floats, Floats]:
    """Return the least and the most defocus at which the rays from each depth meet the axis."""
    defocus = sum(_crossing(o, depths[..., None], np.linspace(0, _steepest_ray(o), 17)))
    return np.min(defocus, -1), np.max(defocus, -1)


def farthest_crossing(o: Layers, depth: float) -> float:
    """Return a quick bound on the size of those, for depths up to this."""
    return float(sum(map(math.fabs, _crossing(o, depth, _steepest_ray(o)))))


def missed(peaks: Peaks, span: Span, ends: Span, period: float) -> float | None:
    """Return roughly the brightest defocus in a span, if a stack between two ends misses it.

    It does not if its middle is in focus, with a Strehl ratio of 0.8, or if it holds a maximum that
    is about as bright and falls off before both ends.
    """
    low, high = np.clip(span, -_FARTHEST_PROBE * period, _FARTHEST_PROBE * period)
    count = min(int((high - low) / period * 8) + 2, _MOST_PROBES)
    defocus = np.append([0.0, *ends], np.linspace(low, high, count))
    values = peaks(defocus)
    peak, inside = values.max(), values[(ends[0] <= defocus) & (defocus <= ends[1])].max()
    if values[0] >= 0.8 * peak or (inside >= 0.9 * peak and values[1:3].max() < 0.95 * inside):
        return None
    return float(defocus[values.argmax()])


def _best(peaks: Peaks, centre: Floats, offsets: Floats) -> Floats:
    best: Floats = centre + offsets[peaks(centre[..., None] + offsets).argmax(-1)]
    return best


def scan(peaks: Peaks, low: Floats, high: Floats, period: float) -> Floats:
    """Return roughly the brightest defocus. No intensity varies with a shorter `period` in z."""
    steps = int(np.max(high - low) / period * 4) + 1
    return _best(peaks, (low + high) / 2, np.arange(-steps, steps + 1, dtype=float) * (period / 8))


def settle(peaks: Peaks, centre: Floats, offsets: Floats, period: float) -> Floats:
    """Return the top of a nearby maximum that no plane of a stack about it passes."""
    for _ in range(16):
        centre = _best(peaks, centre, np.arange(-4, 5, dtype=float) * (period / 32))
        for step in (period / 64, period / 1024):  # to the top of a parabola
            before, middle, after = np.moveaxis(peaks(centre[..., None] + [-step, 0, step]), -1, 0)
            bend = np.maximum(2 * middle - before - after, abs(after - before) / 2 + 1e-300)
            centre = centre + step * (after - before) / (2 * bend)
        values = peaks(centre[..., None] + np.append(0.0, offsets))
        is_passed = values.max(-1) > values[..., 0] * (1 + 1e-9)
        if not is_passed.any():
            return centre
        centre = centre + is_passed * offsets[values[..., 1:].argmax(-1)]
    warn(
        "center='peak' found ever brighter planes, and gave up. Pass z's positions", AccuracyWarning
    )
    return centre
