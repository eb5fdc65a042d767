"""The demo's PSF, table included."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import gpuint
from benchmarks import floors
from benchmarks.harness import Row, checked_error, measure, measure_ours, scratch
from tests.reference import psf as reference

OPTICS = {"NA": 1.4, "wvl": 1.064, "ni": 1.518, "magnification": 100, "f_obj": 1800}
X = np.linspace(-1536, 1536, 3072) * 6.5 / 3


def error_of(field: Any, x: Any, y: Any) -> float:
    peak = abs(reference.debye(0, 0, **OPTICS))
    return checked_error(field, reference.debye(x, y, **OPTICS), 1e-12, peak)


def debye_row(work: str, x: Any, device: str, floor: float | None) -> Row:
    column = x[:, None]

    def call() -> Any:
        return gpuint.psf.debye(column, x, **OPTICS, device="cpu" if device == "cpu" else None)

    seconds, field = measure_ours(call, device)
    i, j = np.random.default_rng(0).integers(0, len(X), (2, 2000))
    error = error_of(np.asarray(field)[i, j], X[i], X[j])
    return Row(f"Debye field 3072², {work}", seconds, floor, {}, error, scratch(call, device))


def run(device: str) -> Iterator[Row]:
    shape = (len(X), len(X))
    if device == "cpu":
        yield debye_row("beside `np.full`", X, device, measure(lambda: np.full(shape, 1j))[0])
        return
    yield debye_row("on the card", gpuint.to_device(X), device, floors.gpu_fill(shape, complex))
    yield debye_row("NumPy to NumPy", X, device, floors.link(16 * len(X) ** 2, up=False))
