"""Cards that are slow in float64, or have a display's watchdog."""

from unittest import mock

import numpy as np
import pytest

import gpuint
from gpuint._device import devices, placement
from gpuint._device.placement import Work
from gpuint._launch.program import Program
from tests.faults.jobs import bowl, peak
from tests.helpers import same_bits

fresh = pytest.mark.fresh

MULTIPROCESSORS = 3


def double(x):
    return 2 * x


@pytest.mark.parametrize(
    ("seconds", "each"),
    [
        pytest.param(1e-2, 8192, marks=fresh, id="H100"),
        pytest.param(1e-4, 640, marks=fresh(float64_ratio=64), id="GeForce"),
        pytest.param(1e-2, 256, marks=fresh(float64_ratio=64), id="long items"),
        pytest.param(1e-2, 128, marks=fresh(float64_ratio=64, watchdog=True), id="watchdog"),
    ],
)
def test_launches_are_sized_for_the_card(control, seconds, each):
    """`each` is the items of a multiprocessor in one launch, if one takes `seconds` on a core."""
    x = np.arange(3.0 * MULTIPROCESSORS * each - 10)
    with mock.patch.object(Program, "seconds", return_value=seconds):
        assert np.array_equal(gpuint.vectorize(double)(x, device="cuda"), 2 * x)
    assert control.launches == 3


@fresh(float64_ratio=2048)  # so that a launch of long items takes only 24
def test_a_long_queue_of_regions_is_cut_and_gives_the_same_bits(control):
    widths = np.linspace(0.1, 1, 30)
    for integrate in (
        lambda: gpuint.quad(peak, 0, 1, (widths,), device="cuda"),
        lambda: gpuint.cubature(bowl, [0, 0], [1, 1], (widths + 1,), max_nfev=10**4, device="cuda"),
    ):
        results, launches = [], []
        for seconds in (1e-9, 1.0):
            before = control.launches
            with mock.patch.object(Program, "seconds", return_value=seconds):
                results.append(integrate())
            launches.append(control.launches - before)
        assert same_bits(results[0].value, results[1].value)
        assert same_bits(results[0].nfev, results[1].nfev)
        assert results[0].success
        assert launches[1] > launches[0]


@fresh
def test_the_choice_of_device_heeds_the_card(control):
    gpuint.devices()
    h100 = devices.describe(0)._replace(multiprocessors=132)
    small_geforce = h100._replace(multiprocessors=20, slowdown=32)
    large_geforce = h100._replace(multiprocessors=128, slowdown=32)

    def choose(work, threads, *cards):
        gpuint.set_num_threads(threads)
        with mock.patch.object(placement, "describe", cards.__getitem__):
            return devices.device_name(placement.place("call", None, None, (), work)[0])

    for work in (Work(10.0, compiles=True), Work(10.0, float64=True)):
        contexts = control.contexts
        assert choose(work, 16, small_geforce, small_geforce) == "cpu"
        assert control.contexts == contexts
        assert choose(work, 16, small_geforce, h100) == "cuda:1"
        assert choose(work, 16, large_geforce, h100) == "cuda:0"
        assert choose(work, 1, small_geforce, h100) == "cuda:0"
    assert choose(Work(10.0), 16, small_geforce, h100) == "cuda:0"
