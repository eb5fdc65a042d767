"""Laying fitted pieces out as a table's segments, whose coefficients are in powers of u - knot."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._tabulate.partition import Partition
from gpuint._tabulate.pieces import TERMS, TINY, Piece
from gpuint._tabulate.sampler import Values
from gpuint._tabulate.table import Segment
from gpuint._tabulate.wings import Wing


def segments(partition: Partition) -> list[Segment]:
    """Return the segments in ascending order."""
    found = list(_linear(sorted((fit.piece for fit in partition.linear), key=lambda p: p.low)))
    return sorted([*found, *map(_of_wing, partition.wings)], key=lambda segment: segment.start)


def _of_wing(wing: Wing) -> Segment:
    """Return a wing's segment. A singular power is taken out, for the guard to see it as one."""
    (origin, side), law = wing.fits[0].axis, wing.fits[0].piece.exponent
    knots, factor, exponent = _layout([fit.piece for fit in wing.fits], 1.0)
    power = float(law[1]) if wing.fits[0].is_narrow and law is not None and len(law) > 1 else 0.0
    if exponent is None or not -1.01 < power < -0.01:
        power = 0.0
    elif abs(starts := exponent[-1] - power * knots[:-1]).max() < 300:
        exponent[-2:] = exponent[-2] - power, starts
    else:  # the two factors might overflow
        power = 0.0
    return Segment(wing.start, side, knots, factor, exponent, origin, wing.at_origin, power)


def _linear(pieces: Sequence[Piece]) -> Iterator[Segment]:
    """Join adjacent pieces for as long as one scale of x keeps their coefficients in range."""
    first = 0
    while first < len(pieces):
        end, (least, most) = first + 1, _scales(pieces[first])
        while end < len(pieces) and pieces[end - 1].high == pieces[end].low:
            low, high = _scales(pieces[end])
            if low > most or high < least:
                break
            end, least, most = end + 1, max(low, least), min(high, most)
        scale = 2.0 ** min(max(0, least), most)
        yield Segment(pieces[first].low, scale, *_layout(pieces[first:end], scale))
        first = end


def _scales(piece: Piece) -> tuple[int, int]:
    """Return the least and the most power of two by which a piece's x may be multiplied.

    A coefficient is divided by a power of the scaled width. It must not overflow, nor lose to
    underflow what would show beside the largest.
    """
    least, most = -900.0, 900.0  # the logarithm of that width
    for coefficients in (piece.factor, piece.exponent):
        if coefficients is not None and (degree := len(coefficients) - 1):
            sizes = np.log2(np.maximum(abs(coefficients), TINY))
            least = max(least, *(sizes[1:] - 1000) / np.arange(1, degree + 1))
            most = min(most, (sizes.max() + 1022) / degree)
    width = math.log2(piece.width)
    return max(math.ceil(least - width), -1000), min(math.floor(most - width), 1000)


def _layout(pieces: Sequence[Piece], scale: float) -> tuple[Floats, Values, Floats | None]:
    """Return a segment's knots, factor and exponent. All have TERMS, so tables share kernels."""
    knots = scale * np.array([*(piece.low for piece in pieces), pieces[-1].high])

    def table(polynomials: list[Values]) -> Values:
        rows = np.array([np.pad(each, (0, TERMS - len(each))) for each in polynomials]).T
        for k in range(1, TERMS):  # step by step, since a power of the width may overflow
            rows[k:] = np.where(rows[k:] == 0, 0, rows[k:] / np.diff(knots))
        return np.ascontiguousarray(rows[::-1])

    factor = table([piece.factor for piece in pieces])
    if all(piece.exponent is None for piece in pieces):
        return knots, factor, None
    if not factor[:-1].any() and (factor[-1] == factor[-1, 0]).all():
        factor = factor[-1, 0].item()
    exponents = [np.zeros(1) if piece.exponent is None else piece.exponent for piece in pieces]
    return knots, factor, table(exponents)
