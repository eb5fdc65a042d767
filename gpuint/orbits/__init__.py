"""Periodic orbits of the three-body problem, by `swarm.minimize` and `ode.solve`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gpuint import ode, swarm
from gpuint._base.aliases import Floats, Integers, Shape, Statuses
from gpuint._base.numbers import as_count, as_seed
from gpuint._base.result import Minimum, Record, Status, count_each, quietly, verdict
from gpuint._device.alignment import by_name
from gpuint._device.buffers import to_device
from gpuint._device.devices import device_name
from gpuint._device.inputs import Array, as_real_array, on_host
from gpuint._device.placement import place
from gpuint._trace.arguments import Whole, batch_shape
from gpuint.orbits import _families
from gpuint.orbits import _three_body as problem
from gpuint.orbits._families import Cases
from gpuint.swarm._arguments import as_bounds, as_particles

__all__ = ["Orbit", "lyapunov"]

_Search = Callable[..., Minimum]  # `swarm.minimize`, with the options that the user chose

_ROUGH: dict[str, Any] = {"method": "dopri5", "rtol": 1e-7, "atol": 1e-9, "limit": 600}

_CAUSES = {
    Status.LIMIT: "found no orbit that circles the point once. Any bounds may not hold it, or the "
    "family may come too near to a body before that Jacobi constant",
    Status.NOT_FINITE: "has a jacobi that is NaN or infinite",
}


@dataclass(repr=False, eq=False, slots=True)
class Orbit(Record):
    """A periodic orbit, or a batch of them. One that was not found is NaN.

    Attributes
    ----------
    x0, vy0 : scalar or array
        It crosses the axis at ``(x0, 0)``, left of its point, with the velocity ``(0, vy0)``.
    period : scalar or array
    residual : scalar or array
        By how much it fails to close after one turn: the sum of the gaps in x and in the heading.
    status, success, message
        As in `gpuint.Result`.
    """

    x0: Any
    vy0: Any
    period: Any
    residual: Any
    status: Any
    success: bool
    message: str


def lyapunov(
    mu: Any,
    jacobi: Any,
    *,
    point: int = 1,
    bounds: Any = None,
    particles: int = 64,
    rng: "int | np.random.Generator | None" = None,
    device: str | None = None,
    progress: bool | None = None,
) -> Orbit:
    """Find planar Lyapunov orbits of the circular restricted three-body problem.

    A swarm finds each roughly, and differential correction makes it exact: see docs/orbits.md.

    Parameters
    ----------
    mu : array_like
        The smaller body's share of the mass, up to 0.5. The bodies lie at -mu and 1 - mu.
    jacobi : array_like
        Jacobi constants, ``2 Omega - v**2``. They broadcast with `mu`.
    point : 1 or 2
        The orbits circle L1, between the bodies, or L2, beyond the smaller one.
    bounds : array_like, shape (..., 2, 2), optional
        ``[(low, high), (low, high)]`` for x0 and the period. By default the family is followed
        outwards from the point, which gives bounds that hold no other orbit.
    particles, rng, device, progress
        As in `swarm.minimize`.

    Returns
    -------
    Orbit
        If any is not found, the others stay valid and there is one `AccuracyWarning`.

    Examples
    --------
    >>> import gpuint
    >>> orbit = gpuint.orbits.lyapunov(0.0121551, 3.0, rng=0)
    >>> print(f"{orbit.x0:.9f} {orbit.vy0:.9f} {orbit.period:.9f}")
    0.768713810 0.481640029 4.334958846
    """
    name, point = "orbits.lyapunov", as_count(point, "point", 1, 2)
    mu, jacobi, bounds = by_name({"mu": mu, "jacobi": jacobi, "bounds": bounds}, {"bounds": 2})
    given = {"mu": Whole(as_real_array(mu, "mu"), 0)}
    given["jacobi"] = Whole(as_real_array(jacobi, "jacobi"), 0)
    if bounds is not None:
        given["bounds, less its last two axes,"] = Whole(_box(bounds), 2)
    shape = batch_shape(given.items())
    mu, jacobi, *boxes = (_flat(value, shape) for value in given.values())
    if (wrong := ~((mu > 0) & (mu <= 0.5))).any():
        raise ValueError(f"mu is {mu[wrong][0]}, but must be above 0 and at most 0.5")
    index, is_handle, *_ = place(name, device, None, [value.array for value in given.values()])
    device = device_name(index) if is_handle or device is not None else None
    particles, rng = as_particles(particles), np.random.default_rng(as_seed(rng))
    search = partial(swarm.minimize, particles=particles, rng=rng, device=device, progress=progress)

    sides = np.broadcast_to([[-1.0], [0]] if point == 1 else [[0], [np.inf]], (2, mu.size))
    centre = problem.libration_point(mu, point)
    cases = Cases(mu, jacobi, 2 * problem.potential(centre, 0, mu)[0] - jacobi, centre, *sides)
    with quietly(), np.errstate(all="ignore"):
        found, statuses = _find(cases, boxes[0] if boxes else None, search, device)

    counts, causes = count_each(statuses), dict(_CAUSES)
    if counts[Status.DIVERGENT]:
        highest = (jacobi + cases.depth)[statuses == Status.DIVERGENT][0]
        causes[Status.DIVERGENT] = f"has no such orbit: jacobi must be below L{point}'s, {highest}"
    results = (values.reshape(shape) for values in (*found, statuses))
    x0, vy0, period, residual, status = (
        to_device(values, device) if is_handle else values[()] for values in results
    )
    return Orbit(x0, vy0, period, residual, *verdict(name, status, counts, causes))


def _box(bounds: object) -> Array:
    box = as_bounds(bounds)
    if box.shape[-2] != 2 or (on_host(box)[..., 1, 0] <= 0).any():
        raise ValueError(
            "bounds must have two pairs: one for x0, and a positive one for the period"
        )
    return box


def _flat(value: Whole, shape: Shape) -> Floats:
    own = value.array.shape[len(value.batch) :]
    return np.broadcast_to(on_host(value.array).astype(float), shape + own).reshape(-1, *own)


def _find(
    cases: Cases, boxes: Floats | None, search: _Search, device: str | None
) -> tuple[Floats, Statuses]:
    """Return x0, vy0, the period and the residual as rows, and the status."""
    status = np.where(cases.depth > 0, Status.LIMIT, Status.DIVERGENT).astype(np.int32)
    status[~np.isfinite(cases.depth)] = Status.NOT_FINITE
    found = np.full((4, len(status)), np.nan)

    def keep(sought: Integers, x0: Floats, low: Floats | float, high: Floats | float) -> None:
        """Keep the orbits near x0 that lie between low and high, and in any box."""
        some = cases.chosen(sought)
        half = _families.correct(some, x0, device)
        gap = _families.residual(some, half, device)
        orbits = np.array([half.x0 + (1 - some.mu), half.vy0, 2 * half.time, gap])
        holds = (low <= half.x0) & (half.x0 <= high) & np.isfinite(gap)
        if boxes is not None:
            least, most = boxes[sought].T
            holds &= ((least <= orbits[::2]) & (orbits[::2] <= most)).all(0)
        found[:, sought[holds]], status[sought[holds]] = orbits[:, holds], Status.OK

    for _ in range(2):  # about one search in eighty ends in a false minimum
        if boxes is not None and (sought := np.flatnonzero(status == Status.LIMIT)).size:
            keep(sought, _search_box(cases.chosen(sought), boxes[sought], search), -np.inf, np.inf)
    left = np.flatnonzero(status == Status.LIMIT)
    some = cases.chosen(left)
    ends = _families.crossing(_families.bracket(some, device), some.point, some.left)
    if (is_open := ~np.isnan(ends[0])).any():
        ends = ends[:, is_open]
        keep(left[is_open], _search_bracket(some.chosen(is_open), ends, search), *ends)
    return found, status


def _gap_after_a_period(guess: Floats, mu: Floats, jacobi: Floats) -> object:
    start = [guess[0] - (1 - mu), 0, math.pi / 2]
    x, y, heading = ode.solve(problem.by_heading, (0, guess[1]), start, (mu, jacobi), **_ROUGH).y
    turn = (heading + math.pi / 2) % (2 * math.pi) - math.pi
    return (x - start[0]) ** 2 + y**2 + turn**2


def _search_box(cases: Cases, boxes: Floats, search: _Search) -> Floats:
    best = search(_gap_after_a_period, boxes, (cases.mu, cases.jacobi), target=1e-8)
    return np.asarray(best.x, np.float64)[:, 0] - (1 - cases.mu)


def _slant_at_half(guess: Floats, mu: Floats, jacobi: Floats) -> object:
    start, span = [guess[0], 0, math.pi / 2], (0, _families.LONGEST_HALF)
    options = {"event": _families.falling, **_ROUGH}
    heading = ode.solve(problem.by_heading, span, start, (mu, jacobi), **options).y_event[2]
    return abs(heading + math.pi / 2)


def _search_bracket(cases: Cases, ends: Floats, search: _Search) -> Floats:
    """Near the orbit, x0 alone will do. A tiny one drowns in rounding, but is nearly linear."""
    boxes, args = ends.T[:, None], (cases.mu, cases.jacobi)
    best = search(_slant_at_half, boxes, args, iterations=5, target=1e-2, polish=False)
    return np.where(np.isnan(x0 := np.asarray(best.x)[:, 0]), ends.mean(0), x0)
