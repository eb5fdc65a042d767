"""Poisson's equation, by multigrid or by Jacobi's iteration."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpuint import _core
from gpuint._base.numbers import as_count, as_tolerance
from gpuint._base.progress import Progress
from gpuint._base.result import Record, Status, count_each, verdict
from gpuint._device.alignment import by_name
from gpuint._device.buffers import to_device
from gpuint._device.devices import device_name
from gpuint._device.inputs import (
    Array,
    as_array,
    broadcast_shapes,
    broadcast_to,
    on_host,
    stored_bytes,
)
from gpuint._device.placement import Placement, Work, place
from gpuint.stencil._grid import as_axes, is_single, type_of
from gpuint.stencil._modes import MODES, as_modes
from gpuint.stencil._steps import as_steps

_JACOBI_CAUSES = {
    Status.ROUNDOFF: "did not converge, since rounding could hide an error above rtol. Loosen "
    "rtol; in float32, change to float64",
    Status.LIMIT: "did not converge. Raise max_iterations, go on from u, or loosen rtol: n cells "
    "along a side take about 4 n**2 sweeps. stencil.poisson is far faster",
    Status.NOT_FINITE: "met NaN or infinity. Check rhs and u0",
}
_POISSON_CAUSES = {
    Status.ROUNDOFF: _JACOBI_CAUSES[Status.ROUNDOFF],
    Status.DIVERGENT: "had no solution, since no edge is fixed and rhs does not sum to 0. Subtract "
    "its mean, or fix an edge",
    Status.NOT_FINITE: "met NaN or infinity. Check rhs and u0, and that u cannot overflow",
}
_POISSON_MODES = ("wrap", "reflect", "fixed")


@dataclass(repr=False, eq=False, slots=True)
class Relaxation(Record):
    """A solution of Poisson's equation, or a batch of them. It unpacks as ``u, residual, nit``.

    Attributes
    ----------
    u : ndarray or DeviceArray
        The last iterate, whether or not it has converged.
    residual : float, or an array of them
        The largest ``abs(rhs + laplacian(u))``, relative to that for a level interior.
    nit : int
        The sweeps of `jacobi` or the cycles of `poisson`, for the slowest grid of a batch.
    status, success, message
        As in `gpuint.Result`.
    """

    u: Any
    residual: Any
    nit: int
    status: Any
    success: bool
    message: str

    def __iter__(self) -> Iterator[Any]:
        return iter((self.u, self.residual, self.nit))


def jacobi(
    rhs: Any,
    u0: Any = None,
    *,
    dx: Any = 1.0,
    rtol: float = 1e-8,
    max_iterations: int = 100_000,
    axes: Any = None,
    device: str | None = None,
    progress: bool | None = None,
) -> Relaxation:
    """Solve ``-laplacian(u) = rhs`` to second order, by Jacobi's iteration.

    `poisson` solves the same problem, and is far faster.

    Parameters
    ----------
    rhs : array_like or DeviceArray
        It broadcasts with `u0`, so it is 0 for Laplace's equation. Its edge is not used.
    u0 : array_like or DeviceArray, optional
        Its edge is the boundary, and the rest is the first guess. By default it is 0.
    dx : float, or one for each of `axes`
    rtol : float
        Bounds the largest error of `u`, relative to the largest ``abs(u)`` or to its range if that
        is less; and the result's `residual`.
    max_iterations : int
    axes : sequence of int, optional
        The grid's axes, which are the last one to three, in order. By default all.
    device, progress
        See docs/devices.md.

    Returns
    -------
    Relaxation
        If any does not converge, there is one `AccuracyWarning`.

    Examples
    --------
    >>> import gpuint
    >>> gpuint.stencil.jacobi(0, [1, 0, 0, 0, 3]).u.round(6)
    array([1. , 1.5, 2. , 2.5, 3. ])
    """
    name = "stencil.jacobi"
    problem = _as_problem(rhs, u0, dx, axes)
    if min(problem.sides) < 3:
        raise ValueError(f"the grid has shape {problem.sides}, but needs 3 cells along each axis")
    rtol = as_tolerance(rtol, "rtol")
    most = as_count(max_iterations, "max_iterations", 0, 10**15)

    sweeps = min(most, 4 * min(problem.sides) ** 2)
    where = _place(name, device, problem, sweeps, sweeps // 2)
    has_source = bool(problem.source.ndim or on_host(problem.source))
    source, start = problem.grids()
    spacing = len(problem.steps), (*problem.steps, 1.0, 1.0)[:3]
    given = source, has_source, start, problem.dtype, *spacing, rtol, most
    return _solve(name, _core.relax, given, problem.batch, where, progress, _JACOBI_CAUSES)


def poisson(
    rhs: Any,
    u0: Any = None,
    *,
    dx: Any = 1.0,
    rtol: float = 1e-8,
    mode: Any = "fixed",
    axes: Any = None,
    device: str | None = None,
    progress: bool | None = None,
) -> Relaxation:
    """Solve ``-laplacian(u) = rhs`` to second order, by multigrid.

    Parameters
    ----------
    rhs : array_like or DeviceArray
        It broadcasts with `u0`, so it is 0 for Laplace's equation. It is not used at a fixed edge.
    u0 : array_like or DeviceArray, optional
        Its fixed edges are the boundary, and the rest is the first guess. By default it is 0.
    dx : float, or one for each of `axes`
    rtol : float
        Bounds the largest error of `u`, relative to the largest ``abs(u)`` or to its range if that
        is less.
    mode : {"fixed", "reflect", "wrap"}, or one for each of `axes`
        As in `laplacian`: no flux crosses an edge that reflects. An entry may be a ``(low, high)``
        pair. If no edge is fixed, `rhs` must sum to 0, and `u` gets the mean of `u0`.
    axes : sequence of int, optional
        The grid's axes, which are the last one to three, in order. By default all.
    device, progress
        See docs/devices.md.

    Returns
    -------
    Relaxation
        If any fails, there is one `AccuracyWarning`.

    Examples
    --------
    >>> import gpuint
    >>> gpuint.stencil.poisson([0, 1, 1, 1, 0]).u.round(6)
    array([0. , 1.5, 2. , 1.5, 0. ])
    >>> gpuint.stencil.poisson([1, 0, 0, -1], mode="reflect").u.round(6)
    array([ 1.5,  0.5, -0.5, -1.5])
    """
    name = "stencil.poisson"
    problem = _as_problem(rhs, u0, dx, axes)
    rtol = as_tolerance(rtol, "rtol")
    modes = as_modes(mode, len(problem.sides), _POISSON_MODES)
    edges = tuple(
        (axis, *(MODES.index(_POISSON_MODES[end]) for end in ends), step)
        for axis, (ends, step) in enumerate(zip(modes, problem.steps, strict=True))
    )
    ulp = float(np.finfo(np.float32 if is_single(problem.source.dtype) else problem.dtype).eps)

    where = _place(name, device, problem, sweeps=25, rounds=100)
    given = *problem.grids(), problem.dtype, edges, rtol, ulp
    return _solve(name, _core.solve_poisson, given, problem.batch, where, progress, _POISSON_CAUSES)


class _Problem(NamedTuple):
    """What both solvers are given, after its checks."""

    source: Array
    start: Array
    batch: tuple[int, ...]
    sides: tuple[int, ...]
    dtype: np.dtype
    steps: list[float]

    def grids(self) -> tuple[Array, Array]:
        """Return `source` and `start` in the result's shape."""
        shape = self.batch + self.sides
        return broadcast_to(self.source, shape), broadcast_to(self.start, shape)


def _as_problem(rhs: object, u0: object, dx: object, axes: object) -> _Problem:
    given = by_name({"u0": 0 if u0 is None else u0, "rhs": rhs}, is_grid=True)[::-1]
    source, start = as_array(given[0], "rhs"), as_array(given[1], "u0")
    shape = broadcast_shapes(source.shape, start.shape)
    if not shape:
        raise ValueError(
            f"rhs has shape {source.shape} and u0 {start.shape}, but they must broadcast to a grid"
        )
    indices = as_axes(axes, len(shape), "the grid")
    batch, sides = shape[: -len(indices)], shape[-len(indices) :]
    if indices != [*range(len(batch), len(shape))]:
        raise ValueError(f"axes is {axes}, but must be the last axes, in order")
    single = all(is_single(each.dtype) for each in (source, start) if each.ndim)
    dtype = type_of(single, "c" in (source.dtype.kind, start.dtype.kind))
    return _Problem(source, start, batch, sides, dtype, as_steps(dx, len(sides), 2, single))


def _place(name: str, device: str | None, problem: _Problem, sweeps: int, rounds: int) -> Placement:
    """Choose the device for work that costs as much as so many of Jacobi's sweeps."""
    size = math.prod(problem.batch + problem.sides) * problem.dtype.itemsize
    sent = stored_bytes(problem.source) + stored_bytes(problem.start)
    work = Work(1e-10 * size * sweeps, sent, size, threads=size // 64, rounds=rounds)
    return place(name, device, None, (problem.source, problem.start), work)


def _solve(
    name: str,
    solver: Callable[..., tuple[Any, int]],
    given: tuple[object, ...],
    batch: tuple[int, ...],
    where: Placement,
    progress: bool | None,
    causes: dict[Status, str],
) -> Relaxation:
    """Run either solver. A batch's residuals and statuses go where its `u` is."""
    residuals, statuses = np.zeros(batch, float), np.zeros(batch, np.int32)
    with Progress(name, progress) as bar:
        u, nit = solver(where, bar, *given, residuals, statuses)
    residual, status = (
        to_device(each, device_name(where[0])) if batch and where[1] else each
        for each in (residuals, statuses)
    )
    outcome = verdict(name, status, count_each(statuses), causes)
    return Relaxation(u, residual if batch else float(residuals), nit, *outcome)
