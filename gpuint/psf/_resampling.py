"""For a pupil that is not round: few points that fix an intensity, and matrices that read it.

An intensity holds no frequency above 2 in v, which says how many Chebyshev points do that. Places
cover half an axis. A matrix has an entry for each place, and then for each one's negative.
"""

import math
from typing import NamedTuple

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Floats
from gpuint.psf._grid import Pixels

MAX_SAMPLES = 2048  # along a side
_MOST_ENTRIES = 3 << 20  # of a pinhole's matrices

_NOT_ROUND = "with a dipole, a polarization or an aberration that is not round"


class Resampling(NamedTuple):
    """A gi_resampling: the sum over t of down[..., t] @ samples @ across[:, t]."""

    x: Floats | None = None
    across: Floats | None = None
    y: Floats | None = None
    down: Floats | None = None

    def scaled(self, factor: float) -> "Resampling":
        """Return it with its places in another unit."""
        assert self.x is not None
        assert self.y is not None
        return self._replace(x=self.x * factor, y=self.y * factor)


def _half_count(reach: float) -> int:
    """Return half the Chebyshev points that fix a frequency of 2, up to `reach` from 0."""
    return math.ceil(reach + 4.5 * math.pow(2 * reach, 1 / 3)) + 2


def _interpolation(reach: float, half: int, at: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Return Chebyshev places, and the matrix that gives a weighted mean over each row of `at`."""
    angles = np.pi / 2 * (np.arange(half) + 0.5) / half
    places, weights = reach * np.cos(angles), np.sin(angles)
    weights[::2] *= -1
    nodes, weights = np.append(places, -places), np.append(weights, -weights)
    matrix = np.zeros((len(at), 2 * half), float)
    terms = np.empty_like(matrix)
    for column, share in zip(at.T, shares, strict=True):  # the barycentric formula
        np.subtract(column[:, None], nodes, out=terms)
        terms += 1e-200  # a point may lie on a node
        np.divide(weights, terms, out=terms)
        terms *= share / terms.sum(1, keepdims=True)
        matrix += terms
    return places, matrix


def _check_samples(count: int, half: int, cure: str = "") -> None:
    if (samples := max(2 * half, count)) > MAX_SAMPLES:
        raise ValueError(
            f"nx or ny is {count}, which takes {samples} samples, but {_NOT_ROUND} the limit is "
            f"{MAX_SAMPLES}. Use a smaller image{cure}"
        )


def _exact_means(count: int, twice_centre: int, pitch: float) -> tuple[Floats, Floats]:
    """Return an axis's places and matrix, by a Gauss rule on each pixel that is good to 1e-12."""
    reach = (twice_centre + 1) / 2 * pitch
    half = _half_count(reach)
    _check_samples(count, half, ", or finer pixels" * (count <= MAX_SAMPLES))
    nodes, shares = _core.gauss_legendre(math.ceil(pitch / 2 + 4 * pitch ** (1 / 3) + 2))
    below = twice_centre // 2 + 1  # the other pixels are mirror images of these
    at = (np.arange(below)[:, None] + nodes) * pitch - reach
    places, matrix = _interpolation(reach, half, at, shares)
    mirrored = matrix[twice_centre - np.arange(below, count)]
    return places, np.block([[matrix], [mirrored[:, half:], mirrored[:, :half]]])


def _along(count: int, twice_centre: int, sub: int, pitch: float) -> tuple[Floats, Floats]:
    """Return an axis's places and matrix. The pixels' own samples serve if they are fewer."""
    if not sub:
        return _exact_means(count, twice_centre, pitch)
    step = pitch / (2 * sub)
    wanted = np.arange(1, 2 * count * sub, 2).reshape(count, sub) - (twice_centre + 1) * sub
    reach = -int(wanted[0, 0])
    half = min(_half_count(reach * step), own := reach // 2 + 1)
    _check_samples(count, half)
    if half < own:
        return _interpolation(reach * step, half, np.multiply(wanted, step), np.full(sub, 1 / sub))
    matrix = np.zeros((count, 2 * half), float)
    matrix[np.arange(count)[:, None], abs(wanted) // 2 + half * (wanted < 0)] = 1 / sub
    return (2 * np.arange(half, dtype=float) + reach % 2) * step, matrix


def to_pixels(pixels: Pixels) -> Resampling:
    """Return what gives the pixels' means."""
    x, across = y, down = _along(*pixels[:2], *pixels[4:])
    if pixels.ny != pixels.nx:
        y, down = _along(*pixels[2:])
    return Resampling(x, across.T[:, None].copy(), y, down[..., None])


def over_pinhole(centres: Resampling, radius: float) -> Resampling:
    """Return what gives the means over a disc about each point of a grid: a sum over chords."""
    assert centres.x is not None
    assert centres.y is not None
    chords = _half_count(radius) - 1
    angles = np.pi * np.arange(1, chords + 1) / (chords + 1)
    x, y = (np.append(places, -places)[:, None] for places in (centres.x, centres.y))
    wide, tall = (places.max() + radius + 1 for places in (x, y))
    if chords * max(len(x), len(y)) * 2 * _half_count(max(wide, tall)) > _MOST_ENTRIES:
        raise ValueError(
            f"pinhole_au, nx and ny are too large together: {_NOT_ROUND}, the limit on the "
            f"pinhole's matrices is {_MOST_ENTRIES} entries. Use a smaller image, or pinhole_au=inf"
        )
    nodes, shares = _core.gauss_legendre(chords)
    offsets = radius * np.outer(np.sin(angles), 2 * nodes - 1)
    along = (x + offsets[:, None]).reshape(-1, chords)
    columns, across = _interpolation(wide, _half_count(wide), along, shares)
    heights = (y + radius * np.cos(angles)).reshape(-1, 1)
    rows, down = _interpolation(tall, _half_count(tall), heights, np.array([1.0]))
    down = down.reshape(len(y), chords, -1).swapaxes(1, 2) * (
        2 * np.sin(angles) ** 2 / (chords + 1)
    )
    across = across.T.reshape(-1, chords, len(x))
    return Resampling(columns, np.ascontiguousarray(across), rows, np.ascontiguousarray(down))
