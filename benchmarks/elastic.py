"""Elastic waves with absorbing layers, a rule with 13 fields and 7 grids, for stencil.py.

Virieux's staggered grid (Geophysics 51, 1986) has the convolutional PML of Komatitsch and Martin
(Geophysics 72, 2007). The floor copies each field once for each step.
"""

import functools
from typing import Any

import numpy as np

from benchmarks import floors
from benchmarks.harness import (
    Row,
    add_peer,
    checked_error,
    measure,
    measure_ours,
    peer,
    placed,
)
from gpuint import stencil
from tests.reference import stencils

CORNER, STEPS, EVERY = 8, 40, 20


def stretched(slopes: list[Any], memory: list[Any], decays: list[Any]) -> tuple[Any, Any]:
    new = [
        b[0, 0] * m[0, 0] + (b[0, 0] - 1) * d
        for d, m, b in zip(slopes, memory, decays, strict=True)
    ]
    return [d + m for d, m in zip(slopes, new, strict=True)], new


def velocities(*grids: Any) -> tuple[Any, ...]:
    vx, vz, sxx, szz, sxz, *memory, _, _, buoyancy, bx, bz, bx_half, bz_half = grids
    slopes = [
        sxx[0, 1] - sxx[0, 0],
        sxz[0, 0] - sxz[-1, 0],
        sxz[0, 0] - sxz[0, -1],
        szz[1, 0] - szz[0, 0],
    ]
    d, new = stretched(slopes, memory[:4], [bx_half, bz, bx, bz_half])
    vx, vz = vx[0, 0] + buoyancy[0, 0] * (d[0] + d[1]), vz[0, 0] + buoyancy[0, 0] * (d[2] + d[3])
    return vx, vz, *(u[0, 0] for u in (sxx, szz, sxz)), *new, *(m[0, 0] for m in memory[4:])


def stresses(*grids: Any) -> tuple[Any, ...]:
    vx, vz, sxx, szz, sxz, *memory, lam, mu, _, bx, bz, bx_half, bz_half = grids
    slopes = [vx[0, 0] - vx[0, -1], vz[0, 0] - vz[-1, 0], vx[1, 0] - vx[0, 0], vz[0, 1] - vz[0, 0]]
    d, new = stretched(slopes, memory[4:], [bx, bz, bz_half, bx_half])
    both = lam[0, 0] * (d[0] + d[1])
    sxx, szz = sxx[0, 0] + both + 2 * mu[0, 0] * d[0], szz[0, 0] + both + 2 * mu[0, 0] * d[1]
    sxz = sxz[0, 0] + mu[0, 0] * (d[2] + d[3])
    return vx[0, 0], vz[0, 0], sxx, szz, sxz, *(m[0, 0] for m in memory[:4]), *new


def problem(n: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return a random vx, and random materials, times the step, with the layers' decays."""
    rng = np.random.default_rng(0)
    depths = [np.maximum(abs(np.arange(n) + half - n / 2) - n / 2 + 20, 0) for half in (0, 0.5)]
    whole, half = (np.exp(-0.5 * (depth / 20) ** 2) for depth in depths)
    materials = rng.uniform(0.2, 0.3, (3, n, n))
    return rng.random((n, n)), [*materials, whole, whole[:, None], half, half[:, None]]


def by_numba(start: np.ndarray, args: list[np.ndarray], expected: np.ndarray) -> float:
    """Time the same work in place, on fields with a border of zeros."""
    numba = peer("numba")

    @numba.njit(inline="always")
    def stretch(d: float, memory: Any, j: int, b: float) -> Any:
        memory[j] = new = b * memory[j] + (b - 1) * d
        return d + new

    @numba.njit(parallel=True)
    def step(u: Any, lam: Any, mu: Any, buoyancy: Any, b: Any, half: Any) -> None:
        vx, vz, sxx, szz, sxz, n = u[0], u[1], u[2], u[3], u[4], len(b)
        for z in numba.prange(n):
            i = z + 1
            m0, m1, m2, m3 = u[5, i], u[6, i], u[7, i], u[8, i]
            for x in range(n):
                j = x + 1
                d0 = stretch(sxx[i, j + 1] - sxx[i, j], m0, j, half[x])
                d1 = stretch(sxz[i, j] - sxz[z, j], m1, j, b[z])
                vx[i, j] += buoyancy[z, x] * (d0 + d1)
            for x in range(n):
                j = x + 1
                d2 = stretch(sxz[i, j] - sxz[i, x], m2, j, b[x])
                d3 = stretch(szz[i + 1, j] - szz[i, j], m3, j, half[z])
                vz[i, j] += buoyancy[z, x] * (d2 + d3)
        for z in numba.prange(n):
            i = z + 1
            m0, m1, m2, m3 = u[9, i], u[10, i], u[11, i], u[12, i]
            for x in range(n):
                j = x + 1
                d0 = stretch(vx[i, j] - vx[i, x], m0, j, b[x])
                d1 = stretch(vz[i, j] - vz[z, j], m1, j, b[z])
                sxx[i, j] += lam[z, x] * (d0 + d1) + 2 * mu[z, x] * d0
                szz[i, j] += lam[z, x] * (d0 + d1) + 2 * mu[z, x] * d1
            for x in range(n):
                j = x + 1
                d2 = stretch(vx[i + 1, j] - vx[i, j], m2, j, half[z])
                d3 = stretch(vz[i, j + 1] - vz[i, j], m3, j, half[x])
                sxz[i, j] += mu[z, x] * (d2 + d3)

    def run() -> np.ndarray:
        u = np.zeros((13, len(start) + 2, len(start) + 2))
        snapshots = np.empty((STEPS // EVERY, 13, *start.shape))
        u[0, 1:-1, 1:-1] = start
        for snapshot in snapshots:
            for _ in range(EVERY):
                step(u, *args[:4], args[5])
            snapshot[:] = u[:, 1:-1, 1:-1]
        return snapshots

    seconds, got = measure(run)
    checked_error(got[:, 0, :CORNER, :CORNER], expected, 1e-12)
    return seconds


def row(device: str) -> Row:
    """Check only a corner, from the cells that it depends on."""
    n = 1024 if device == "cpu" else 4096
    start, args = problem(n)
    rule, cone = [velocities, stresses], slice(CORNER + 2 * STEPS)
    near = [np.broadcast_to(u, (n, n))[cone, cone] for u in (start, *args)]
    history = stencils.evolve(rule, [near[0], *np.zeros(12)], STEPS, lambda _: near[1:], "constant")
    expected = np.array([fields[0][:CORNER, :CORNER] for fields in history[EVERY - 1 :: EVERY]])

    fields, grids = (placed(start, device), *[0] * 12), tuple(placed(u, device) for u in args)
    options = {"mode": "constant", "every": EVERY, "device": device}
    call = functools.partial(stencil.evolve, rule, fields, STEPS, grids, **options)
    seconds, got = measure_ours(call, device)
    work = f"`evolve`, {STEPS} steps of elastic waves with a PML and 2 snapshots, {n} × {n}"
    result = Row(work, seconds, error=checked_error(got[0][:, :CORNER, :CORNER], expected, 1e-12))
    del got
    copy = floors.threaded_copy(start) if device == "cpu" else floors.gpu_copy(2 * start.nbytes)
    result.floor = copy and copy * 13 * STEPS
    if device == "cpu" and peer("numba"):
        add_peer(result, "Numba", lambda: by_numba(start, args, expected))
    return result
