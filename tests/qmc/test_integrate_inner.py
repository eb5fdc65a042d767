"""The error that a QMC integral inherits from inner integrals."""

import numpy as np
import pytest

from gpuint import Status, quad
from gpuint.qmc import integrate
from tests.quad.checks import quietly

EXACT = sum(s * np.hypot(s, 1e-4) + 1e-8 * np.arcsinh(1e4 * s) for s in (0.3, 0.7)) / 2
EXACT *= 1 + 0.5e-9


def corner(x, rtol, atol):
    """The inner error is the same at every point, so no replicate can show it."""
    inner = quad(lambda t: ((t - 0.3) ** 2 + 1e-8) ** 0.5, 0, 1, rtol=rtol, atol=atol, guard=False)
    return inner.value * (1 + 1e-9 * x)


def test_the_inner_error_is_added(device):
    result = integrate(lambda x: [x, corner(x, 0.01, 0.0)], 0, 1, n=64, rng=0, device=device)
    value, error = map(np.asarray, result)
    assert 1e-7 < abs(value[1] - EXACT) <= error[1] < 0.01


def test_the_inner_error_is_added_to_a_logarithm():
    value, error = integrate(
        lambda x: np.log(corner(x, 0.01, 0.0)) - 2000, 0, 1, n=64, log=True, rng=0, device="cpu"
    )
    assert 1e-7 < abs(np.exp(value + 2000) - EXACT) <= np.exp(error + 2000) < 0.01


@pytest.mark.parametrize(("atol", "expected"), [(0.0, Status.OK), (0.01, Status.ROUNDOFF)])
def test_the_inner_rtol_is_tightened_but_not_its_atol(atol, expected):
    options = {"rtol": 1e-8, "max_nfev": 2**12, "rng": 0, "device": "cpu"}
    value, error, status = quietly(
        integrate, lambda x: [x * 1e-9 + 1, corner(x, 0.01, atol)], 0, 1, **options
    )
    assert status == expected
    assert abs(value[1] - EXACT) <= error[1]
