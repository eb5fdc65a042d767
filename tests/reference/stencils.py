"""Stencils by padding and slicing, and finite differences by exact linear algebra."""

import functools
import math
from fractions import Fraction

import numpy as np


def pairs(mode, count):
    entries = [mode] * count if isinstance(mode, str) else mode
    return [(entry, entry) if isinstance(entry, str) else tuple(entry) for entry in entries]


def source(i, n, low, high):
    """Return the cell that index i stands for, or -1 for the constant."""
    while not 0 <= i < n:
        mode, edge = (low, 0) if i < 0 else (high, n - 1)
        if mode == "constant":
            return -1
        if mode == "wrap":
            i %= n
        elif mode == "reflect":
            i = -1 - i if i < 0 else 2 * n - 1 - i
        else:
            i = 2 * edge - i if mode == "mirror" and n > 1 else edge
    return i


def shifted(u, offsets, mode, cval=0):
    """Return each cell's neighbour at some offsets along the last axes.

    If `cval` is None, a constant edge goes on with the nearest value.
    """
    if cval is None:
        ends = pairs(mode, len(offsets))
        mode, cval = [[end.replace("constant", "nearest") for end in pair] for pair in ends], 0
    is_constant = False
    for axis, offset, ends in zip(
        range(-len(offsets), 0), offsets, pairs(mode, len(offsets)), strict=True
    ):
        cells = np.arange(u.shape[axis]) + offset
        for k in np.flatnonzero((cells < 0) | (cells >= len(cells))):
            cells[k] = source(cells[k], len(cells), *ends)
        u = np.take(u, cells, axis)
        is_constant = is_constant | np.reshape(cells < 0, (-1,) + (1,) * (-1 - axis))
    return np.where(is_constant, cval, u)


def is_fixed(shape, offsets, mode):
    """Return the cells from which one of some offsets would cross a fixed edge."""
    fixed = np.zeros(shape, bool)
    for offset in offsets:
        for axis, step, (low, high) in zip(
            range(-len(offset), 0), offset, pairs(mode, len(offset)), strict=True
        ):
            reached = np.indices(shape, sparse=True)[axis] + step
            fixed |= (low == "fixed") & (reached < 0) | (high == "fixed") & (reached >= shape[axis])
    return fixed


def correlate(u, weights, mode, cval=0):
    u, weights = np.asarray(u) + np.zeros(1), np.conj(weights)
    places = np.argwhere(weights != 0)
    offsets = places - np.array(weights.shape) // 2
    total = 0 * u
    for place, offset in zip(places, offsets, strict=True):
        total = total + weights[tuple(place)] * shifted(u, offset, mode, cval)
    return np.where(is_fixed(u.shape, offsets, mode), u, total)


class Field:
    """What a rule sees of a whole grid in NumPy."""

    def __init__(self, values, mode, cval, offsets):
        self.values, self.mode, self.cval, self.offsets = values, mode, cval, offsets

    def __getitem__(self, offset):
        self.offsets.append(offset if isinstance(offset, tuple) else (offset,))
        return shifted(self.values, self.offsets[-1], self.mode, self.cval)


def evolve(stages, fields, steps, args=lambda step: (), mode="wrap", cval=0):
    """Return the fields after each step. Rules must index every grid, and use no `if`."""
    shape, history = np.broadcast_shapes(*map(np.shape, [*fields, *args(0)])), []
    fields = [np.broadcast_to(u, shape) for u in fields]
    cvals = cval if np.ndim(cval) else [cval] * len(fields)
    for step in range(steps):
        for f in stages:
            offsets = []
            seen = [
                Field(np.broadcast_to(x + np.zeros(1), shape), mode, beyond, offsets)
                if np.ndim(x)
                else x
                for x, beyond in [
                    *zip(fields, cvals, strict=True),
                    *((a, None) for a in args(step)),
                ]
            ]
            new = f(*seen)
            fixed = is_fixed(shape, offsets, mode)
            new = new if isinstance(new, tuple) else (new,)
            fields = [
                np.where(fixed, u, v).astype(u.dtype) for u, v in zip(fields, new, strict=True)
            ]
        history.append(fields)
    return history


@functools.cache
def difference_weights(points, order):
    """Return the weights of the derivative at 0, from Lagrange's polynomials in fractions."""
    weights = []
    for own in map(Fraction, points):
        terms = [Fraction(1)]
        for other in map(Fraction, points):
            if other != own:
                terms = [
                    (a - other * b) / (own - other)
                    for a, b in zip([0, *terms], [*terms, 0], strict=True)
                ]
        weights.append(float(terms[order] * math.factorial(order)))
    return np.array(weights)


def difference_matrix(x, order, central, one_sided):
    """Return the matrix that takes `central` points where they fit, and else `one_sided`."""
    n, half = len(x), central // 2
    matrix = np.zeros((n, n))
    for i in range(n):
        first, count = (
            (i - half, central)
            if half <= i < n - half
            else (0 if i < half else n - one_sided, one_sided)
        )
        points = tuple(
            Fraction(float(each)) - Fraction(float(x[i])) for each in x[first : first + count]
        )
        matrix[i, first : first + count] = difference_weights(points, order)
    return matrix
