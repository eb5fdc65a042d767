"""Making a rough Lyapunov orbit exact, and following a family outwards from its point.

Places are measured as in `_three_body`. An orbit has a *depth*, by which its Jacobi constant is
below the point's, and a *reach*: the logarithm of the share of the way from the body on the left
to the point at which it crosses the axis. Reach falls from 0 almost in step with the root of depth.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gpuint import ode
from gpuint._base.aliases import Flags, Floats, Integers
from gpuint.orbits import _three_body as problem

LONGEST_HALF = 8.0  # of a period
_solve_finely = partial(ode.solve, method="dop853", rtol=1e-14, atol=1e-17, limit=5000)
_MOST_STAGES = 400


class Cases(NamedTuple):
    """Vectors with a value for each orbit that is sought."""

    mu: Floats
    jacobi: Floats
    depth: Floats
    point: Floats
    left: Floats  # the body on that side of the point
    right: Floats  # or infinity

    def chosen(self, which: Integers | Flags) -> "Cases":
        """Return some of them."""
        return Cases(*(values[which] for values in self))


class Half(NamedTuple):
    """Half an orbit, from its crossing on the left. x0 is NaN if there is no such orbit."""

    x0: Floats
    vy0: Floats
    time: Floats
    end: Floats  # the state, with a row for each variable


def falling(t: object, state: Sequence[Floats], *args: object) -> Floats:
    """Return y, as the event of crossing the axis downwards."""
    return state[1]


def _rising(t: object, state: Sequence[Floats], *args: object) -> Floats:
    return state[1]


falling.direction, _rising.direction = -1, 1  # type: ignore[attr-defined]


def crossing(reach: Floats, point: Floats, left: Floats) -> Floats:
    """Return x0."""
    return point + (point - left) * np.expm1(reach)


def _to_axis(
    state: Floats, mu: Floats, event: Callable[..., Floats], device: str | None
) -> tuple[Floats, Floats]:
    f, span = problem.with_variation, (0, LONGEST_HALF)
    end = _solve_finely(f, span, state.T, (mu,), event=event, device=device, progress=False)
    return np.asarray(end.t_event), np.asarray(end.y_event).T


def correct(cases: Cases, x0: Floats, device: str | None, is_rough: bool = False) -> Half:
    """Return the orbits near x0 that circle their point once.

    One that crosses the axis squarely twice is periodic, by symmetry. So Newton's method on x0
    makes vx vanish at the next crossing. It ends when rounding stops its steps from shrinking.
    """
    mu, zero = cases.mu, np.zeros_like(x0)
    step, is_settled = zero, zero != 0
    for _ in range(4 if is_rough else 12):
        x0 = np.where(is_settled, x0, x0 + step)
        vy0 = np.sqrt(cases.depth + 2 * problem.rise(cases.point, x0, mu))
        dvy0 = problem.potential(x0, 0, mu)[1] / vy0
        start = np.array([x0, zero, zero, vy0, zero + 1, zero, zero, dvy0])
        time, end = _to_axis(start, mu, falling, device)
        x, _, vx, vy, _, dy, dvx, _ = end
        before, step = step, -vx / (dvx - (problem.potential(x, 0, mu)[1] + 2 * vy) * dy / vy)
        is_settled |= (abs(step) < 3e-11) & (before != 0) & ~(abs(step) < abs(before) / 10)
        is_settled |= abs(step) <= is_rough * 1e-5 * np.minimum(cases.point - x0, x0 - cases.left)
        if (is_settled | np.isnan(step)).all():
            break
    circles = (cases.left < x0) & (x0 < cases.point) & (cases.point < x) & (x < cases.right)
    return Half(np.where(is_settled & circles, x0, np.nan), vy0, time, end)


def residual(cases: Cases, half: Half, device: str | None) -> Floats:
    """Return the gaps in x and in the heading after the second half too."""
    x, _, vx, vy, *_ = _to_axis(half.end, cases.mu, _rising, device)[1]
    return np.asarray(abs(x - half.x0) + abs(np.arctan2(vx, vy)))


def bracket(cases: Cases, device: str | None) -> Floats:
    """Return rows with the least and most reach of each orbit, or NaN beyond its family's end.

    Each distinct mu has one family, which is followed in stages. A stage is halved until its orbit
    lies near where the last two point, so that it cannot jump to another family.
    """
    _, first, family_of = np.unique(cases.mu, return_index=True, return_inverse=True)
    families, wanted = cases.chosen(first), np.sqrt(cases.depth)
    last = np.zeros(len(first), float)
    np.maximum.at(last, family_of, wanted)
    room = families.point - families.left
    amplitude, time = problem.linear_orbit(families.point, families.mu)
    root, reach, slope = last * 0, last * 0, -amplitude / room
    stride = np.minimum(room, np.cbrt(families.mu)) / amplitude / 20

    brackets = np.full((2, len(wanted)), np.nan)
    for _ in range(_MOST_STAGES):
        is_going = (root < last) & (stride > 1e-4 * root)
        if not is_going.any():
            break
        further = np.minimum(root + stride, last)
        change = slope * (further - root)
        x0 = np.where(is_going, crossing(reach + change, families.point, families.left), np.nan)
        half = correct(families._replace(depth=further**2), x0, device, is_rough=True)
        found = np.log1p((half.x0 - families.point) / room)
        surprise = abs(found - reach - change) / (abs(change) + 0.01 * abs(reach))
        holds = (surprise < 0.25) & (abs(half.time - time) < 0.1 * time)
        slope = np.where(holds, (found - reach) / (further - root), slope)

        passed = holds[family_of] & (root[family_of] < wanted) & (wanted <= further[family_of])
        own = family_of[passed]
        guess = reach[own] + slope[own] * (wanted[passed] - root[own])
        margin = np.minimum(abs(found - reach)[own] + 0.01 * abs(guess), abs(guess)) / 4
        brackets[:, passed] = guess - margin, guess + margin

        stride = (further - root) * np.where(holds, np.where(surprise < 0.1, 1.5, 1), 0.5)
        root, reach, time = np.where(holds, [further, found, half.time], [root, reach, time])
    return brackets
