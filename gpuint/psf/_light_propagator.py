"""The matrix K that takes the native field U through the lenslets to the sensor: K U K^T.

Fresnel's kernel and square lenslets both separate in x and y, so one matrix serves both axes. The
native field holds no frequency above NA / (M wvl), wherever its source is, and a plane wave passes
a lenslet in closed form. So K is fitted to the plane waves of that band, with no quadrature over
the lenslets, and has few more columns than the band's Nyquist count.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuint import _core
from gpuint._base.aliases import Complexes, Floats

_DROPPED = 2e-6  # the share of a pixel's light that its basis may leave out
_PIECE = 1 << 18  # values of plane waves that are held at once


class Lenslets(NamedTuple):
    """All that K depends on. Lengths are in units of the pitch."""

    band: float  # the native field's highest frequency, NA pitch / (M wvl)
    fresnel: float  # pitch^2 / (wvl f_ml)
    pixels: int  # behind one lenslet
    lenslets: int

    @property
    def side(self) -> int:
        """The pixels across the sensor."""
        return self.lenslets * self.pixels

    @property
    def radians(self) -> float:
        """The native field's greatest phase, from the array's middle to its edge."""
        return math.pi * self.band * self.lenslets

    @property
    def nodes(self) -> int:
        """The columns of K, which reproduce each plane wave to about 1e-5."""
        return 4 * math.ceil((2 * self.radians / math.pi + 2 * math.log(2 + self.radians) + 5) / 4)

    @property
    def fringes(self) -> float:
        """The periods in one pixel of the finest fringe, which the array's two edges make."""
        return self.fresnel * self.lenslets / self.pixels

    @property
    def samples(self) -> int:
        """The Gauss nodes in a pixel that integrate that fringe."""
        return math.ceil(math.pi / 2 * self.fringes + 3 * math.pow(self.fringes, 1 / 3) + 2)

    @property
    def most_rank(self) -> int:
        """A bound on the rows of K for one pixel."""
        prolate = math.ceil(self.fringes + 2 * math.log(1 + self.fringes) + 3)
        return min(self.samples, self.nodes, prolate)


def _chebyshev(count: int) -> Floats:
    return np.cos(np.pi * (np.arange(count) + 0.5) / count)


def _place_nodes(array: Lenslets) -> Floats:
    """Return Chebyshev points, stretched by an arcsine until only the ends are crowded."""
    stretch = 1 / math.cosh(18 / array.nodes)
    return np.arcsin(stretch * _chebyshev(array.nodes)) * (array.lenslets / 2 / math.asin(stretch))


def _behind_a_lenslet(array: Lenslets, x: Floats, frequency: Floats) -> Complexes:
    """Return the sensor's field at x, of each plane wave through a lenslet that is centred on 0."""
    x = x[..., None]
    chirp = math.sqrt(array.fresnel) * np.exp(1j * np.pi * array.fresnel * x * x)
    return np.asarray(chirp * np.sinc(frequency - array.fresnel * x))


def _compress(fields: Complexes, most: int) -> Complexes:
    """Turn (pixel, sample, wave) into the fewest (pixel, row, wave) with the same sums of squares.

    A pixel's light is a quadratic form, so the error is the square of the amplitude left out.
    """
    light, basis = np.linalg.eigh(fields @ fields.conj().swapaxes(1, 2))
    needed = light.cumsum(1) > _DROPPED * light.sum(1, keepdims=True)
    rank = min(needed.sum(1).max(), most)
    return np.asarray(basis[:, :, ::-1][:, :, :rank].conj().swapaxes(1, 2) @ fields)


@functools.lru_cache(maxsize=2)
def propagator(array: Lenslets) -> tuple[Floats, NDArray[np.complex64]]:
    """Return the nodes, and K with the shape (side, rank, nodes).

    Pixel (a, b) has the mean intensity sum(abs(K[a] @ U @ K[b].T) ** 2).
    """
    nodes, count = _place_nodes(array), array.lenslets
    frequency = array.band * _chebyshev(int(array.radians + 6 * array.radians ** (1 / 3)) + 12)
    from_nodes = np.linalg.pinv(np.exp(2j * np.pi * nodes[:, None] * frequency), 1e-9)
    offsets, weights = _core.gauss_legendre(array.samples)
    x = (np.arange(array.pixels)[:, None] + offsets) / array.pixels - 0.5

    def wave(at: int) -> Complexes:
        return np.asarray(np.exp(2j * np.pi * at * frequency))

    def from_afar(x: Floats, distance: int) -> Complexes:
        return np.asarray(_behind_a_lenslet(array, x + distance, frequency) * wave(-distance))

    matrix = np.zeros((array.most_rank, count, array.pixels, len(nodes)), np.complex64)
    mirrored = matrix[:, ::-1, ::-1, ::-1]
    rank, step = 0, max(1, _PIECE // (array.samples * len(frequency)))
    for first in range(0, array.pixels, step):
        part = slice(first, first + step)
        # From behind one lenslet to behind the next, one distance is gained and one is lost.
        total = sum(from_afar(x[part], -distance) for distance in range(count))
        for i in range(count // 2 + 1):
            if i:
                total += from_afar(x[part], i) - from_afar(x[part], i - count)
            fields = total * (np.sqrt(weights)[:, None] * wave(i - count // 2))
            rows = _compress(fields, array.most_rank).swapaxes(0, 1) @ from_nodes
            matrix[: len(rows), i, part] = rows
            if i < count // 2:
                mirrored[: len(rows), i, part] = rows
            rank = max(rank, len(rows))
    return nodes, matrix[:rank].reshape(rank, array.side, -1).swapaxes(0, 1).copy()
