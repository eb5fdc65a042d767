"""Host data from 10 to 10^9 samples: device=None beside each device, and how the time grows."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

import gpuint
from benchmarks.harness import Row, checked_error, measure, scratch


def timed(call: Any, device: str) -> tuple[float, Any]:
    """Time a call from NumPy to NumPy on one device, or on its own choice for ""."""
    os.environ["GPUINT_DEVICE"] = device
    try:
        return measure(call, budget=0.1)
    finally:
        del os.environ["GPUINT_DEVICE"]


def run(device: str) -> Iterator[Row]:
    if device == "cpu":
        return
    ones = gpuint.empty(10**9, device="cpu").copy_from(1.0)
    for rule in (gpuint.trapz, gpuint.cumulative_trapezoid):
        for power in range(1, 10):
            y = np.from_dlpack(ones)[: 10**power]

            def call(rule: Any = rule, y: np.ndarray = y) -> Any:
                return rule(y)

            row = Row(f"{rule.__name__}, 10^{power} samples on the host", 0)
            for name in ("cuda", "cpu", ""):
                row.ours, result = timed(call, name)
                row.error = checked_error(np.ravel(result)[-1], len(y) - 1, 0)
                row.peers |= {name: row.ours} if name else {}
            if power == 9:
                out = result if np.ndim(result) else np.empty(())
                row.scratch = scratch(
                    lambda rule=rule, y=y, out=out: rule(y, device=device, out=out), device
                )
            yield row
