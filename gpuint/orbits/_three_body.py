"""The planar circular restricted three-body problem, in the rotating frame.

Here x is measured from the smaller body, which keeps its digits when mu is tiny. The larger one is
at -1. Each function serves NumPy arrays and traced values alike.
"""

import numpy as np

from gpuint._base.aliases import Floats


def potential(x: Floats, y: Floats | float, mu: Floats) -> tuple[Floats, Floats, Floats]:
    """Return Omega, and its derivatives along x and y."""
    far, centred = x + 1, x + (1 - mu)
    over_r1, over_r2 = 1 / np.sqrt(far * far + y * y), 1 / np.sqrt(x * x + y * y)
    well1, well2 = (1 - mu) * over_r1, mu * over_r2
    pull1, pull2 = well1 * over_r1 * over_r1, well2 * over_r2 * over_r2
    omega = (centred * centred + y * y) * 0.5 + well1 + well2
    return omega, centred - pull1 * far - pull2 * x, y * (1 - pull1 - pull2)


def rise(a: Floats, b: Floats, mu: Floats) -> Floats:
    """Return Omega at b less Omega at a, without cancellation. No body lies between them."""
    wells = (1 - mu) / ((a + 1) * (b + 1)) + mu / (abs(a) * b)
    return (b - a) * ((a + b) / 2 + (1 - mu) - wells)


def by_heading(
    t: object, state: Floats, mu: Floats, jacobi: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the derivatives of x, y and the heading. The Jacobi constant gives the speed."""
    x, y, heading = state
    omega, along_x, along_y = potential(x, y, mu)
    speed, cos, sin = np.sqrt(2 * omega - jacobi), np.cos(heading), np.sin(heading)
    return speed * cos, speed * sin, (along_y * cos - along_x * sin) / speed - 2


def with_variation(t: object, state: Floats, mu: Floats) -> list[Floats]:
    """Return the derivatives of x, y, vx and vy, and then those of a small change in them."""
    x, y, vx, vy, dx, dy, dvx, dvy = state
    _, along_x, along_y = potential(x, y, mu)
    change_x, change_y = dx, dy
    for mass, offset in ((1 - mu, x + 1), (mu, x)):
        square = offset * offset + y * y
        pull, stretch = mass / (square * np.sqrt(square)), 3 * (offset * dx + y * dy) / square
        change_x = change_x + pull * (stretch * offset - dx)
        change_y = change_y + pull * (stretch * y - dy)
    motion = [vx, vy, along_x + 2 * vy, along_y - 2 * vx]
    return [*motion, dvx, dvy, change_x + 2 * dvy, change_y - 2 * dvx]


def _tide(x: Floats, mu: Floats) -> Floats:
    return (1 - mu) / abs(x + 1) ** 3 + mu / abs(x) ** 3


def libration_point(mu: Floats, point: int) -> Floats:
    """Return x of L1 or L2, by Newton's method from Hill's approximation."""
    x = np.cbrt(mu / 3) * (-1 if point == 1 else 1)
    for _ in range(8):
        x = x - potential(x, 0, mu)[1] / (1 + 2 * _tide(x, mu))
    return x


def linear_orbit(x: Floats, mu: Floats) -> tuple[Floats, Floats]:
    """Return a small orbit's half-width over the root of its depth, and half its period."""
    tide = _tide(x, mu)
    frequency_squared = (2 - tide + np.sqrt(9 * tide**2 - 8 * tide)) / 2
    speed = (frequency_squared + 1 + 2 * tide) / 2  # over the half-width, on the axis
    return 1 / np.sqrt(speed**2 - 1 - 2 * tide), np.pi / np.sqrt(frequency_squared)
