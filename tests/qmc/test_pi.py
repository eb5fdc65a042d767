import numpy as np
import pytest

import gpuint
from gpuint import _core
from gpuint._placement import place
from gpuint.qmc import estimate_pi
from tests.helpers import threads
from tests.reference import sobol


@pytest.mark.parametrize(
    ("n", "inside"), [(1, 1), (2, 2), (1000, 786), (100_000, 78_546), (2**24, 13_176_805)]
)
def test_known_counts(device, n, inside):
    result = estimate_pi(n, device=device)
    assert (result.value, result.inside, result.n) == (4 * inside / n, inside, n)
    assert [type(field) for field in result] == [float, int, int]


def test_counts_follow_scipy_across_batches_blocks_and_pieces(device):
    sizes = [*range(1, 20), 255, 256, 257, 511, 8193, 32_767, 32_769, 2**20 - 1, 2**20 + 300]
    assert [estimate_pi(n, device=device).inside for n in sizes] == list(sobol.scipy_counts(sizes))


@pytest.mark.parametrize("n", [n for n in sobol.COUNTS if n >= 2**32])
def test_counts_past_2_to_the_32(fast_device, n):
    assert estimate_pi(n, device=fast_device).inside == sobol.COUNTS[n]


def test_a_count_that_takes_a_small_gpu_several_launches(device):
    assert estimate_pi(2**30 + 999, device=device).inside == sobol.COUNTS[2**30 + 999]


@pytest.mark.parametrize("first", [2**32 - 512, 2**32, 3 * 2**40, 0x123456789ABCD00, 2**62 - 1024])
def test_far_stretches_of_the_sequence(device, first):
    where = place("estimate_pi", device, None, ())
    assert _core.count_inside(where, None, first, first + 1000) == sobol.count(first, first + 1000)


def index_of(x):
    """Return the index of the point whose first coordinate is x / 2^64."""
    gray, index = int(f"{x:064b}"[::-1], 2), 0
    while gray:
        index, gray = index ^ gray, gray >> 1
    return index


def test_points_too_near_the_circle_for_floats_are_decided_exactly(device):
    """Near (1, 0) the circle is upright, so points within 2^-24 of it can be found by search."""
    rng = np.random.default_rng(0)
    where, sides = place("estimate_pi", device, None, ()), []
    while len(sides) < 12:
        index = index_of(2**64 - 4 * int(rng.integers(1, 2**38)))
        x, y = sobol.point(index)
        if abs(x * x + y * y - 2**128) < 2**104:
            first = index - index % 256
            sides.append(x * x + y * y < 2**128)
            got = _core.count_inside(where, None, first, first + 256)
            assert got == sobol.count(first, first + 256)
    assert set(sides) == {True, False}


@pytest.mark.parametrize("count", [1, 3, 16])
def test_the_count_is_the_same_on_any_number_of_threads(count):
    with threads(count):
        assert estimate_pi(2**24, device="cpu").inside == 13_176_805


@pytest.mark.parametrize("n", [1e3, np.int16(1000), np.array(1000)])
def test_any_whole_number_will_do(n):
    assert gpuint.qmc.estimate_pi(n) == (3.144, 786, 1000)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"n": 0}, ValueError, "n is 0, but must be at least 1"),
        ({"n": -5}, ValueError, "n is -5"),
        ({"n": 2**62 + 1}, ValueError, "at most"),
        ({"n": 2.5}, ValueError, "whole number"),
        ({"n": np.nan}, ValueError, "whole number"),
        ({"n": "10"}, TypeError, "n is '10'"),
        ({"n": True}, TypeError, "n is True"),
        ({"n": 8, "method": "fast"}, ValueError, "method is 'fast', but must be 'inline'"),
        ({"n": 8, "sequence": "halton"}, ValueError, "sequence is 'halton'"),
        ({"n": 8, "rng": 1}, ValueError, "would go unused"),
        ({"n": 8, "progress": "yes"}, TypeError, "progress is 'yes'"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        estimate_pi(**arguments)
