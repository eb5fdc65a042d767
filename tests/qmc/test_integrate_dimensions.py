"""qmc.integrate in many dimensions, where x is a vector that loops run over."""

import numpy as np
import pytest
from scipy import special, stats

import gpuint
from gpuint._compilers import kernels
from gpuint.qmc import integrate
from tests.helpers import assert_within
from tests.reference.options import geometric_asian, geometric_asian_price


def test_an_asian_option_on_360_dates(device):
    result = integrate(geometric_asian, 0, [1] * 360, rtol=0.03, rng=0, device=device)
    assert result.success
    assert abs(float(result.value) - geometric_asian_price(360)) < float(result.error) < 0.17


def test_another_number_of_dimensions_needs_no_new_code():
    integrate(geometric_asian, 0, [1] * 360, n=32, device="cpu")
    programs = len(kernels._programs)
    result = integrate(geometric_asian, 0, [1] * 52, n=2**12, rng=0, device="cpu")
    assert len(kernels._programs) == programs
    assert abs(result.value - geometric_asian_price(52)) < result.error < 0.03


def test_the_most_dimensions(fast_device):
    result = integrate(np.mean, 0, np.ones(21_201), n=64, replicates=4, rng=0, device=fast_device)
    assert abs(float(result.value) - 0.5) < float(result.error) < 1e-4


@pytest.mark.parametrize("sequence", ["sobol", "philox"])
def test_a_logarithm_over_all_of_20_dimensional_space(device, sequence):
    options = {"n": 1024, "log": True, "sequence": sequence, "rng": 0, "device": device}
    value, error = map(float, integrate(lambda x: -x @ x / 2, -np.inf, [np.inf] * 20, **options))
    assert abs(value - 10 * np.log(2 * np.pi)) < np.exp(error - value) < 0.2


MATRIX = np.random.default_rng(0).normal(size=(40, 40)) / 6


def many_uses(u):
    """Each way in which a long vector's values are run through, kept or recalled."""
    z = special.ndtri(u)
    path = np.cumsum(z)
    u[3] = 0.25
    return [
        np.max(path),
        path[-1] + path[7],
        np.var(np.cumsum(np.cumsum(u))) / 1e4,
        np.sum(np.diff(path[::-1]) ** 2),
        np.mean(np.cumprod(0.5 + u)),
        np.sum(np.tanh(MATRIX @ np.sin(MATRIX @ z))),
        z @ MATRIX @ z,
        np.sum(np.cumsum(u > 0.5) * MATRIX),
        np.sum(path[:30] * u[10:]),
    ]


@pytest.mark.essential
def test_long_vectors_compute_what_numpy_does(device):
    """Two replicates lie a standard error to each side of their mean."""
    options = {"n": 512, "replicates": 2, "guard": False, "rng": 3, "device": device}
    value, error = map(np.asarray, integrate(many_uses, 0, [1] * 40, **options))
    points = gpuint.qmc.sobol(512, 40, rng=3, device="cpu")
    first = np.mean([many_uses(u) for u in points], 0)
    assert_within(abs(value - first), error / stats.t.ppf(0.995, 1), 1e-11)


def test_the_guard_follows_running_and_kept_values(device):
    """No point reaches either level. Only the second can be reached at all."""

    def f(u, level):
        path = np.cumsum(u)
        return np.max(path - path[0]) > level

    with pytest.warns(gpuint.AccuracyWarning, match="1 of 2"):
        result = integrate(f, 0, [1] * 40, ([40.5, 38],), n=32, rng=0, device=device)
    assert list(np.asarray(result.status)) == [0, gpuint.Status.LIMIT]
