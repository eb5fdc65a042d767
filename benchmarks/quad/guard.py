"""What the guard costs on realistic integrals. The floor is the same call with `guard=False`."""

import functools
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row, checked_error, measure_ours, scratch
from benchmarks.quad.workloads import WORKLOADS, Workload


def guard_row(workload: Workload, device: str) -> Row:
    call = functools.partial(workload.call, device=device)
    seconds, guarded = measure_ours(call, device)
    floor, unguarded = measure_ours(functools.partial(call, guard=False), device)
    sample = np.linspace(0, guarded.value.size - 1, 8).astype(int)
    expected = np.array([workload.expected(k) for k in sample])
    errors = []
    for result in (guarded, unguarded):
        assert result.success, result.message
        errors.append(
            checked_error(np.asarray(result.value)[sample] / expected, 1, 3 * workload.rtol)
        )
    return Row(f"the guard: {workload.name}", seconds, floor, {}, errors[0], scratch(call, device))


def run(device: str) -> Iterator[Row]:
    return (guard_row(workload(), device) for workload in WORKLOADS)
