"""Uniform cubic B-splines of three axes, as in csrc/special/cubic_grid.h: fits and values."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from gpuint import _core
from gpuint._base.aliases import Floats, Integers

# From places along an axis, between 0 and 1, to the matrix that takes samples to the values there.
Reader = Callable[[Floats], Floats]
Error = Callable[[Floats, Floats], float]
Coefficients = NDArray[np.float32]

MOST_PIECES = 2048  # along an axis
_POINTS_AT_ONCE = 1 << 14
_BASIS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


def _spans(u: Floats, pieces: int) -> tuple[Integers, Floats]:
    """Return the four coefficients that count at each u, which is in pieces, and their weights."""
    first = np.clip(u.astype(np.int64), 0, pieces - 1)
    return first[:, None] + np.arange(4), np.vander(u - first, 4, increasing=True) @ _BASIS


def design(u: Floats, pieces: int) -> Floats:
    """Return the matrix that takes an axis's coefficients to the values at some u."""
    matrix = np.zeros((len(u), pieces + 3))
    np.put_along_axis(matrix, *_spans(u, pieces), 1)
    return matrix


def _projection(read: Reader, pieces: int) -> Floats:
    """Return the matrix that takes samples to the coefficients of the least-squares spline."""
    nodes, shares = _core.gauss_legendre(4)
    basis, first = _spans(nodes, 1)[1], np.arange(pieces)
    gram, moments = np.zeros((pieces + 3, pieces + 3)), np.zeros(())
    for node, share, weights in zip(nodes, shares, basis, strict=True):
        values = read((first + node) / pieces)
        for k, weight in enumerate(share * weights):
            moments = moments + np.pad(weight * values, [(k, 3 - k), (0, 0)])
            gram[first[:, None] + k, first[:, None] + np.arange(4)] += weight * weights
    return np.asarray(np.linalg.solve(gram, moments), float)


def fit_axis(read: Reader, pieces: int, error: Error, allowed: float) -> Floats | None:
    """Return the projection for just enough pieces, from a first try, or None if too many.

    `error` takes places and the matrix that gives the errors there, and returns the worst. They
    peak at the knots and halfway between.
    """
    while pieces <= MOST_PIECES:
        projection, u = _projection(read, pieces), np.arange(2 * pieces + 1) / 2
        places, weights = _spans(u, pieces)
        fitted = sum(weights[:, k, None] * projection[places[:, k]] for k in range(4))
        worst = error(u / pieces, fitted - read(u / pieces)) / allowed
        if worst <= 1:
            return projection
        pieces = math.ceil(pieces * worst ** (0.25 if worst < 3 else 0.2) * 1.01)
    return None


def evaluate(c: Coefficients, point: Sequence[Floats]) -> Floats:
    """Return the values at points, whose three coordinates are vectors, in pieces."""
    values = np.empty(len(point[0]), float)
    for start in range(0, len(values), _POINTS_AT_ONCE):
        part = slice(start, start + _POINTS_AT_ONCE)
        (i, a), (j, b), (k, d) = (
            _spans(u[part], count - 3) for u, count in zip(point, c.shape, strict=True)
        )
        rows = (i[:, :, None] * c.shape[1] + j[:, None]).reshape(-1, 16, 1) * c.shape[2]
        lines = np.einsum("nrk,nk->nr", c.ravel()[rows + k[:, None]], d)
        values[part] = np.einsum("nij,ni,nj->n", lines.reshape(-1, 4, 4), a, b)
    return values
