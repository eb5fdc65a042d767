import numpy as np
import pytest

import gpuint
from gpuint import _core
from gpuint._device import libraries
from gpuint._device.placement import place
from gpuint.qmc import estimate_pi
from tests.helpers import threads
from tests.reference import curand, sobol

SEED = 0xFEDCBA9876543210
METHODS = ["inline", "stored"]

# The extension's number for each sequence, its arguments, and its points times 2^64.
SEQUENCES = {
    "sobol": (0, {}, lambda first, n: curand.sobol_words(first, n, 2)),
    "scrambled": (1, {"rng": SEED}, lambda first, n: sobol.scrambled_words(SEED, first, n, 2)),
    "philox": (
        2,
        {"sequence": "philox", "rng": SEED},
        lambda first, n: curand.philox_words(SEED, first, n).astype(np.uint64) << np.uint64(32),
    ),
}


def count_stretch(device, first, end, sequence="sobol", method="inline"):
    where, stored = place("estimate_pi", device, None, ()), method == "stored"
    path = libraries._path_for(libraries.CURAND, 0) if stored and device != "cpu" else b""
    return _core.count_inside(where, None, SEQUENCES[sequence][0], SEED, first, end, stored, path)


def running_counts(sequence, n, first=0):
    return np.cumsum(sobol.in_disc(SEQUENCES[sequence][2](first, n)))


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
    assert count_stretch(device, first, first + 1000) == sobol.count(first, first + 1000)


@pytest.mark.parametrize("sequence", SEQUENCES)
def test_both_methods_count_the_independent_points(device, sequence):
    """The last size takes each of Philox's subsequences round again, and the CPU two pieces."""
    sizes = [*range(1, 10), 255, 256, 257, 1025, 32_769, 2**18 + 301]
    expected = running_counts(sequence, sizes[-1])[np.subtract(sizes, 1)].tolist()
    for method in METHODS:
        options = {"method": method, "device": device, **SEQUENCES[sequence][1]}
        assert [estimate_pi(n, **options).inside for n in sizes] == expected


@pytest.mark.parametrize("sequence", SEQUENCES)
@pytest.mark.parametrize("first", [2**32 - 1024, 2**32 - 512, 0x123456789ABCD00, 2**62 - 1024])
def test_both_methods_go_on_where_32_bits_would_wrap(device, sequence, first):
    expected = running_counts(sequence, 1024, first)
    for method in METHODS:
        for n in (513, 600, 777, 1024):
            assert count_stretch(device, first, first + n, sequence, method) == expected[n - 1]


@pytest.mark.parametrize("sequence", SEQUENCES)
def test_stored_points_pass_through_a_small_buffer(gpu, sequence):
    n, used = 70 * 512 + 3, gpuint.memory_info(gpu).used
    _core.set_limit(used + 5000)
    try:
        result = estimate_pi(n, method="stored", device=gpu, **SEQUENCES[sequence][1])
    finally:
        gpuint.set_memory_limit(None)
    assert result.inside == running_counts(sequence, n)[-1]


def test_scrambled_points_are_those_of_sobol():
    """Some of this many batches have a point too near the circle for float32."""
    words = (gpuint.qmc.sobol(2**21, 2, rng=3, device="cpu") * 2.0**64).astype(np.uint64)
    assert np.any(abs(((words * 2.0**-64) ** 2).sum(axis=1) - 1) < 2**-22)
    assert estimate_pi(2**21, rng=3, device="cpu").inside == sobol.in_disc(words).sum()


def test_philox_takes_a_fresh_seed_by_default():
    counts = {estimate_pi(10**5, sequence="philox").inside for _ in range(8)}
    assert len(counts) > 1
    assert all(abs(count - 25_000 * np.pi) < 7 * 130 for count in counts)  # standard deviations


@pytest.mark.parametrize("sequence", ["sobol", "philox"])
def test_a_generator_gives_the_seed_and_moves_on(sequence):
    rng, twin = np.random.default_rng(5), np.random.default_rng(5)
    for seed in twin.integers(2**64, size=3, dtype=np.uint64):
        got = estimate_pi(5000, sequence=sequence, rng=rng)
        assert got == estimate_pi(5000, sequence=sequence, rng=seed)


def index_of(x):
    """Return the index of the point whose first coordinate is x / 2^64."""
    gray, index = int(f"{x:064b}"[::-1], 2), 0
    while gray:
        index, gray = index ^ gray, gray >> 1
    return index


def test_points_too_near_the_circle_for_floats_are_decided_exactly(device):
    """Near (1, 0) the circle is upright, so points within 2^-24 of it can be found by search."""
    rng = np.random.default_rng(0)
    sides = []
    while len(sides) < 12:
        index = index_of(2**64 - 4 * int(rng.integers(1, 2**38)))
        x, y = sobol.point(index)
        if abs(x * x + y * y - 2**128) < 2**104:
            first = index - index % 256
            sides.append(x * x + y * y < 2**128)
            for method in METHODS:
                got = count_stretch(device, first, first + 256, method=method)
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
        ({"n": 8, "rng": -1}, ValueError, "rng is -1"),
        ({"n": 8, "rng": 0.5}, TypeError, "rng is 0.5, but must be an int"),
        ({"n": 8, "progress": "yes"}, TypeError, "progress is 'yes'"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        estimate_pi(**arguments)
