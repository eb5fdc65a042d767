"""Shapes, data and comparisons that the tests of the sampled rules share."""

import numpy as np

import gpuint
from tests.helpers import assert_within
from tests.reference import sampled as reference

SUMS = {"trapezoid": gpuint.trapz, "simpson": gpuint.simpson}
SCANS = {"trapezoid": gpuint.cumulative_trapezoid, "simpson": gpuint.cumulative_simpson}
FLOATS = [np.float32, np.float64, np.complex64, np.complex128]

# Each strategy, at sizes that cut the axis into parts and leave ragged ends.
LAYOUTS = [
    ((1000,), 0),
    ((300_007,), 0),
    ((37, 4099), 1),
    ((3, 140_001), 1),
    ((4099, 37), 0),
    ((700, 2100), 0),
    ((20_011, 8), 1),
    ((20_011, 3), 1),
    ((5003, 2), 1),
    ((1001, 33), 1),
    ((8, 20_011), 0),
    ((70_001, 4), 0),
    ((70_001, 3), 0),
    ((9001, 8), 0),
    ((9001, 17), 0),
    ((19, 131, 67), 1),
    ((301, 7, 3), 1),
    ((31, 200, 2), 1),
]


def samples(shape, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=shape) + 0.5
    return (y + 1j * rng.normal(size=shape) if np.dtype(dtype).kind == "c" else y).astype(dtype)


def points(shape, dtype=np.float64, axis=-1):
    steps = np.random.default_rng(1).uniform(0.5, 1.5, shape)
    return steps.cumsum(axis).astype(np.finfo(dtype).dtype)


def check_close(got, value, scale):
    assert_within(got, value, 8 * np.finfo(got.dtype).eps * scale)


def check_total(got, y, spacings, dtype=None, rule="trapezoid"):
    assert got.dtype == (dtype or y.dtype)
    check_close(got, *(a.squeeze(tuple(spacings)) for a in reference.total(rule, y, spacings)))
