"""Host data from 10 to 10^9 samples: device=None beside each device, and how the time grows."""

import functools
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


def compare(work: str, call: Any, last: float) -> Row:
    row = Row(work, 0)
    for name in ("cuda", "cpu", ""):
        row.ours, result = timed(call, name)
        row.error = checked_error(np.ravel(result)[-1], last, 1e-14)
        row.peers |= {name: row.ours} if name else {}
    return row


def more(device: str) -> Iterator[Row]:
    if device == "cpu":
        return
    ones = np.from_dlpack(gpuint.empty(10**9, device="cpu").copy_from(1.0))
    for rule in (gpuint.trapz, gpuint.cumulative_trapezoid):
        for power in range(1, 10):
            call = functools.partial(rule, ones[: 10**power])
            row = compare(f"{rule.__name__}, 10^{power} on the host", call, 10**power - 1)
            if power == 9:
                out = np.empty(np.shape(call()))
                row.scratch = scratch(functools.partial(call, device=device, out=out), device)
            yield row

    y, x = ones[: 10**7], np.arange(10.0**7)
    for threads in (None, 2):
        gpuint.set_num_threads(threads)
        for work, call in (
            ("trapz with x", functools.partial(gpuint.trapz, y, x)),
            ("trapz of uint16", functools.partial(gpuint.trapz, y.astype(np.uint16))),
            ("trapz, omit", functools.partial(gpuint.trapz, y, nan_policy="omit")),
            ("cumulative_simpson with x", functools.partial(gpuint.cumulative_simpson, y, x=x)),
        ):
            yield compare(f"{work}, 10^7, {threads or 'all'} threads", call, len(y) - 1)
    gpuint.set_num_threads(None)
