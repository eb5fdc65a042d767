"""Interval arithmetic on the host, by which the table bounds the sizes of integers."""

import math

Range = tuple[float, float]


def size(a: Range) -> float:
    """Return the largest absolute value."""
    return max(-a[0], a[1])


def either_sign(a: Range) -> Range:
    """Return the range of all that is no larger."""
    return -size(a), size(a)


def hull(*ranges: Range) -> Range:
    """Return the least range that holds them all."""
    return min(a[0] for a in ranges), max(a[1] for a in ranges)


def product(a: Range, b: Range) -> Range:
    """Return the range of a * b."""
    products = [x * y if x and y else 0.0 for x in a for y in b]
    return min(products), max(products)


def quotient(a: Range, b: Range) -> Range:
    """Return the range of a / b, for a whole b."""
    return either_sign((0, size(a) / max(b[0], -b[1], 1)))


def power(a: Range, b: Range) -> Range:
    """Return the range of a ** b."""
    return either_sign((0, 2 ** min(math.log2(max(size(a), 1)) * max(b[1], 0), 1000)))
