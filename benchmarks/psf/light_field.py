"""The light fields of 15 by 15 sources at one depth, behind the middle lenslet."""

from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np

import gpuint
from benchmarks import harness
from benchmarks.harness import Row, checked_error, measure, measure_numpy, measure_ours, scratch
from gpuint.psf._light_propagator import Lenslets, propagator
from tests.psf.light_cases import arguments, expected, native_field
from tests.reference import psf as reference

C = reference.LightField()
ARRAY = Lenslets(C.NA * C.pitch / (C.M * C.wvl), C.pitch**2 / (C.wvl * C.f_ml), C.n_pix, C.n_lens)
OFFSETS = (np.arange(15) - 7) * C.pitch / (15 * C.M)
SOURCES = [(x, y, 5.0) for y in OFFSETS for x in OFFSETS]
CHECKED = (3, 224)


def products(xp: Any, wait: Any, group: int) -> float:
    """Time the two products alone, in gpuint's shapes and precision, `group` sources at a time."""
    matrix = xp.asarray(propagator(ARRAY)[1].reshape(-1, ARRAY.nodes))
    rows, nodes = matrix.shape
    native = xp.ones((group * nodes, nodes), np.complex64)
    halfway = xp.empty((rows, group * nodes), np.complex64)
    sensor = xp.empty((rows * group, rows), np.complex64)

    def call() -> None:
        for _ in range(len(SOURCES) // group):
            xp.dot(matrix, native.T, out=halfway)
            xp.dot(halfway.reshape(-1, nodes), matrix.T, out=sensor)

    return measure(call, wait)[0]


def add_fft(row: Row, osr: int, pad: int) -> None:
    """Enter one source's time for each of the 225, with its native field given for nothing."""
    source = SOURCES[CHECKED[0]]
    x, _ = reference.pixel_nodes(ARRAY.side, C.pitch / C.n_pix, osr)
    with mock.patch.object(reference, "native_field", return_value=native_field(x, source, C)):
        seconds, image = measure_numpy(lambda: reference.light_field_fft(source, C, osr, pad))
    error = checked_error(image, expected(source, C), 0.1)
    row.peers[f"FFT, {osr} samples a pixel, off by {error:.0e}:"] = len(SOURCES) * seconds


def run(device: str) -> Iterator[Row]:
    sources, optics = np.array(SOURCES), arguments(C)

    def call() -> Any:
        return gpuint.psf.light_field(sources, **optics, device=device)

    seconds, images = measure_ours(call, device)
    error = max(checked_error(images[i], expected(SOURCES[i], C), 1e-4) for i in CHECKED)
    if device == "cpu":
        floor = products(np, lambda: None, 5)
    else:
        cupy = harness.optional("cupy")
        floor = cupy and products(cupy, cupy.cuda.Stream.null.synchronize, len(SOURCES))
    yield Row(
        "`light_field`, 225 sources, optics as before",
        seconds,
        floor,
        {},
        error,
        scratch(call, device),
    )

    def with_new_optics() -> Any:
        propagator.cache_clear()
        return call()

    row = Row(
        "`light_field`, 225 sources, new optics", measure_ours(with_new_optics, device)[0], floor
    )
    if device == "cpu" and harness.WITH_PEERS:
        add_fft(row, 3, 2)
        add_fft(row, 21, 2)
    yield row
