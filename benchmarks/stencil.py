"""Stencils and rules. The floor is a copy of the grid, once for each step.

Results are checked against SciPy or NumPy on the first and last rows.
"""

import functools
import itertools
import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import ndimage

import gpuint
from benchmarks import elastic, floors
from benchmarks.harness import (
    Row,
    add_peer,
    checked_error,
    measure,
    measure_numpy,
    measure_ours,
    one_thread,
    peer,
    placed,
    scratch,
)
from gpuint import stencil

PLANE, ROWS, STEPS = (8192, 16384), 4, 100


@functools.cache
def noise() -> np.ndarray:
    return np.random.default_rng(0).random(math.prod(PLANE))


def grid(shape: tuple[int, ...], dtype: Any = float) -> np.ndarray:
    numbers = noise().view(complex) if dtype is complex else noise()
    return numbers[: math.prod(shape)].reshape(shape).astype(dtype, copy=False)


def error_at_the_ends(got: Any, u: np.ndarray, reference: Callable[..., Any], halo: int) -> float:
    bound, rows = 1e-5 if u.dtype == np.float32 else 1e-12, ROWS + halo
    first = checked_error(got[:ROWS], reference(u[:rows])[:ROWS], bound)
    return max(first, checked_error(got[-ROWS:], reference(u[-rows:])[-ROWS:], bound))


def copy_time(device: str, u: np.ndarray) -> float | None:
    return floors.threaded_copy(u) if device == "cpu" else floors.gpu_copy(2 * u.nbytes)


def linear_row(
    work: str, device: str, u: np.ndarray, call: Callable[..., Any], reference: Callable[..., Any]
) -> Row:
    ours = functools.partial(call, placed(u, device), device=device if device == "cpu" else None)
    seconds, got = measure_ours(ours, device)
    error = error_at_the_ends(got, u, reference, 4)
    work += f", {' × '.join(map(str, u.shape))}" + f", {u.dtype}" * (u.dtype != float)
    return Row(work, seconds, copy_time(device, u), error=error, scratch=scratch(ours, device))


def by_cupy(u: np.ndarray, weights: np.ndarray) -> float:
    cupy, filters = peer("cupy"), peer("cupyx.scipy.ndimage")
    call = functools.partial(filters.correlate, cupy.asarray(u), cupy.asarray(weights, u.dtype))
    seconds, got = measure(call, cupy.cuda.Stream.null.synchronize, 0.05)
    error_at_the_ends(gpuint.from_dlpack(got), u, lambda v: ndimage.correlate(v, weights), 1)
    return seconds


def correlation(device: str, u: np.ndarray, is_star: bool, note: str = "") -> Row:
    weights = np.random.default_rng(0).uniform(1, 2, (3,) * u.ndim)
    weights *= ndimage.generate_binary_structure(u.ndim, 1 if is_star else u.ndim)
    theirs = functools.partial(ndimage.correlate, weights=weights)
    ours = functools.partial(stencil.correlate, weights=weights)
    row = linear_row(
        f"`correlate`, {np.count_nonzero(weights)} points{note}", device, u, ours, theirs
    )
    if note:
        add_peer(row, "ndimage", lambda: measure_numpy(lambda: theirs(u))[0])
    elif device != "cpu" and peer("cupy"):
        add_peer(row, "CuPy", lambda: by_cupy(u, weights))
    return row


def differences(device: str, plane: tuple[int, ...], box: tuple[int, ...]) -> Iterator[Row]:
    """Time differences. The weights of accuracy 8 are from Fornberg, Math. Comp. 51 (1988)."""
    weights = np.array([-9, 128, -1008, 8064, -14350, 8064, -1008, 128, -9]) / 5040
    yield linear_row(
        "laplacian of accuracy 8",
        device,
        grid(box),
        functools.partial(stencil.laplacian, accuracy=8, mode="nearest"),
        lambda u: sum(ndimage.correlate1d(u, weights, k, mode="nearest") for k in range(3)),
    )
    x = 1 + np.cumsum(grid(plane[1:]) + 1)
    cases = {"along rows": (1, None), "down columns": (0, None), "at uneven x": (1, x)}
    for name, (axis, places) in cases.items():
        yield linear_row(
            f"derivative {name}",
            device,
            grid(plane),
            functools.partial(stencil.derivative, axis=axis, x=places),
            lambda u, k=axis, x=places: np.gradient(u, 1 if x is None else x, axis=k, edge_order=2),
        )


def heat(u: Any, rate: float) -> Any:
    return u[0, 0] + rate * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u[0, 0])


def heat_in_a_box(u: Any, rate: float) -> Any:
    sides = u[-1, 0, 0] + u[1, 0, 0] + u[0, -1, 0] + u[0, 1, 0] + u[0, 0, -1] + u[0, 0, 1]
    return u[0, 0, 0] + rate * (sides - 6 * u[0, 0, 0])


def heated(u: np.ndarray, steps: int) -> np.ndarray:
    u, inner = u.astype(float), (slice(1, -1),) * u.ndim
    for _ in range(steps):
        u[inner] += 0.1 * ndimage.laplace(u)[inner]
    return u


def by_numba(u: np.ndarray, steps: int) -> float:
    numba = peer("numba")

    @numba.njit(parallel=True)
    def loop(u: Any, rate: float, steps: int) -> Any:
        old, new = u.copy(), u.copy()
        for _ in range(steps):
            for i in numba.prange(1, u.shape[0] - 1):
                for j in range(1, u.shape[1] - 1):
                    around = old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1]
                    new[i, j] = old[i, j] + rate * (around - 4 * old[i, j])
            old, new = new, old
        return old

    seconds, got = measure(lambda: loop(u, 0.1, steps))
    checked_error(
        got[:ROWS, :ROWS], heated(u[: ROWS + steps, : ROWS + steps], steps)[:ROWS, :ROWS], 1e-5
    )
    return seconds


def heat_row(device: str, u: np.ndarray, steps: int) -> Row:
    """Check only a corner, from the cells that it depends on."""
    problem = (heat if u.ndim == 2 else heat_in_a_box, placed(u, device), steps, (0.1,))
    call = functools.partial(stencil.evolve, *problem, mode="fixed", device=device)
    seconds, got = measure_ours(call, device)
    corner, cone = ((slice(n),) * u.ndim for n in (ROWS, ROWS + steps))
    bound = 1e-5 if u.dtype == np.float32 else 1e-13
    error = checked_error(got[corner], heated(u[cone], steps)[corner], bound)
    work = f"`evolve`, {steps} steps of heat, {' × '.join(map(str, u.shape))}"
    row = Row(work + f", {u.dtype}" * (u.dtype != float), seconds, error=error)
    row.scratch, copy = scratch(call, device), copy_time(device, u)
    row.floor = copy and copy * steps
    if device == "cpu" and u.ndim == 2 and peer("numba"):
        add_peer(row, "Numba", lambda: by_numba(u, steps))
    return row


def jacobi_row(device: str, n: int, sweeps: int) -> Row:
    """Relax a sine, which is an eigenvector. A sweep reads two grids and writes one."""
    wave, h = np.sin(np.linspace(0, np.pi, n + 1)), np.pi / n
    rhs = np.outer(wave, wave)
    call = functools.partial(
        stencil.jacobi, placed(rhs, device), max_iterations=sweeps, device=device
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gpuint.AccuracyWarning)
        seconds, result = measure_ours(call, device)
    expected = np.sum(np.cos(h) ** np.arange(sweeps)) / 4
    error = checked_error(result.u[n // 2], expected * wave, 1e-11)
    copy, work = copy_time(device, rhs), f"`jacobi`, {sweeps} sweeps, {n + 1} × {n + 1}"
    return Row(work, seconds, copy and 1.5 * sweeps * copy, error=error)


def shapes(device: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
    return ((2048, 4096), (256,) * 3) if device == "cpu" else (PLANE, (512,) * 3)


def run(device: str) -> Iterator[Row]:
    plane, box = shapes(device)
    for shape, is_star in itertools.product((PLANE, box), (True, False)):
        if device == "cpu":
            with one_thread():
                yield correlation(device, grid(shape), is_star, ", one thread")
        else:
            yield correlation(device, grid(shape), is_star)
    yield correlation(device, grid(plane, np.float32), True)
    yield heat_row(device, grid(plane), STEPS)
    yield heat_row(device, grid(plane, np.float32), STEPS)
    yield heat_row(device, grid(box), 10)
    yield elastic.row(device)
    yield jacobi_row(device, plane[0], STEPS)


def more(device: str) -> Iterator[Row]:
    plane, box = shapes(device)
    yield correlation(device, grid(box, np.float32), False)
    yield correlation(device, grid((plane[0] // 2, plane[1]), complex), True)
    yield correlation(device, grid((64, 64)), True)
    yield from differences(device, plane, box)
    yield heat_row(device, grid((256, 256)), 10 * STEPS)
    yield jacobi_row(device, 64, 10 * STEPS)
