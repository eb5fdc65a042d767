"""The cost of a task on a local Dask cluster of two processes. The floor is Dask's own work."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

import gpuint
from benchmarks.harness import Row, checked_error, measure, optional

TASKS = 500


def decay(t: Any, k: Any) -> Any:
    return np.exp(-k * t)


def bell(x: Any) -> Any:
    return np.exp(-x @ x)


def per_chunk(work: str, lazy: Any, bare: Any, expected: Any) -> Row:
    seconds, got = measure(lazy.compute, budget=2)
    floor, _ = measure(bare.compute, budget=2)
    error = checked_error(got, expected, 1e-12)
    return Row(f"{work}, per chunk", seconds / TASKS, floor / TASKS, error=error)


def points_row(work: str, client: Any, device: str, **options: Any) -> Row:
    """Time a call. Its floor is the same call in one process, with all the machine's threads."""
    call = functools.partial(
        gpuint.qmc.integrate, bell, 0, [1] * 8, rng=0, device=device, **options
    )
    seconds, result = measure(lambda: call(client=client), budget=1)
    error = checked_error(result.value, 0.7468241328124271**8, 2 * result.error, 1)
    return Row(f"qmc.integrate, {work}", seconds, measure(call)[0], error=error)


def run(device: str) -> Iterator[Row]:
    distributed, da = optional("distributed"), optional("dask.array")
    if not distributed:
        return
    with distributed.Client(n_workers=2, dashboard_address="localhost:0") as client:
        k = da.linspace(1, 2, 10 * TASKS, chunks=10)
        values, rows = k.compute(), k[:, None] * np.ones(3)
        yield per_chunk(
            "trapz across chunks", gpuint.trapz(rows, device=device), rows.sum(1), 2 * values
        )
        yield per_chunk(
            "trapz along chunks", gpuint.trapz(k, device=device), k.sum(), 1.5 * (len(values) - 1)
        )
        lazy = gpuint.quad(decay, 0, np.inf, (k,), device=device).value
        yield per_chunk("quad", lazy, 1 / k, 1 / values)
        yield points_row("one round of 2^12 points", client, device, n=256)
        yield points_row("to rtol=1e-7", client, device, rtol=1e-7)
        yield points_row("2^30 points", client, device, n=2**26)
