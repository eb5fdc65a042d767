"""Poisson's equation, by Jacobi's iteration."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._base.numbers import as_count, as_tolerance
from gpuint._base.progress import Progress
from gpuint._base.result import Record, Status, count_each, verdict
from gpuint._device.alignment import by_name
from gpuint._device.buffers import to_device
from gpuint._device.devices import device_name
from gpuint._device.inputs import as_array, broadcast_shapes, broadcast_to, on_host, stored_bytes
from gpuint._device.placement import Work, place
from gpuint.stencil._grid import as_axes, is_single, type_of
from gpuint.stencil._steps import as_steps

_CAUSES = {
    Status.ROUNDOFF: "did not converge, since rounding could hide an error above rtol. Loosen "
    "rtol; in float32, change to float64",
    Status.LIMIT: "did not converge. Raise max_iterations, go on from u, or loosen rtol: n cells "
    "along a side take about 4 n**2 sweeps",
    Status.NOT_FINITE: "met NaN or infinity. Check rhs and u0",
}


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
        The sweeps, which a batch makes together.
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
    if min(sides) < 3:
        raise ValueError(f"the grid has shape {sides}, but needs 3 cells along each axis")
    single = all(is_single(each.dtype) for each in (source, start) if each.ndim)
    dtype = type_of(single, "c" in (source.dtype.kind, start.dtype.kind))
    steps = (*as_steps(dx, len(indices), 2, single), 1.0, 1.0)[:3]
    rtol = as_tolerance(rtol, "rtol")
    most = as_count(max_iterations, "max_iterations", 0, 10**15)

    size, sweeps = math.prod(shape) * dtype.itemsize, min(most, 4 * min(sides) ** 2)
    sent = stored_bytes(source) + stored_bytes(start)
    work = Work(1e-10 * size * sweeps, sent, size, threads=size // 64, rounds=sweeps // 2)
    where = place(name, device, None, (source, start), work)
    residuals, statuses = np.zeros(batch, float), np.zeros(batch, np.int32)
    has_source = bool(source.ndim or on_host(source))
    grids = broadcast_to(source, shape), has_source, broadcast_to(start, shape)
    with Progress(name, progress) as bar:
        problem = (*grids, dtype, len(indices), steps, rtol, most)
        u, nit = _core.relax(where, bar, *problem, residuals, statuses)
    residual, status = (
        to_device(each, device_name(where[0])) if batch and where[1] else each
        for each in (residuals, statuses)
    )
    outcome = verdict(name, status, count_each(statuses), _CAUSES)
    return Relaxation(u, residual if batch else float(residuals), nit, *outcome)
