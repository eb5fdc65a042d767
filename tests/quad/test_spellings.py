"""epsabs and epsrel."""

import numpy as np
import pytest

import gpuint


def wave(x):
    return np.cos(40 * x * x)


@pytest.mark.parametrize(
    ("scipys", "ours"),
    [
        ({"epsabs": 1e-2, "epsrel": 1e-3}, {"atol": 1e-2, "rtol": 1e-3}),
        ({"epsabs": 1e-2}, {"atol": 1e-2}),
        ({"epsabs": 0}, {}),
        ({"epsrel": 1e-2}, {"rtol": 1e-2}),
        ({"epsrel": 0}, {"rtol": 0, "atol": 1.49e-8}),
        ({"epsrel": 0, "atol": 1e-2}, {"rtol": 0, "atol": 1e-2}),
    ],
)
def test_they_are_atol_and_rtol(scipys, ours):
    first, second = (gpuint.quad(wave, 0, 3, **each, device="cpu") for each in (scipys, ours))
    assert (*first, first.nfev) == (*second, second.nfev)


def test_an_inner_integral_takes_them():
    def counts(b):
        return [gpuint.quad(wave, 0, b, epsabs=each, epsrel=0).nfev for each in (1e-1, 1e-11)]

    loose, tight = gpuint.vectorize(counts)(3.0, device="cpu")
    assert loose < tight


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"rtol": 1e-10, "epsrel": 1e-10}, TypeError, "rtol and epsrel are two names"),
        ({"atol": 0.0, "epsabs": 1e-3}, TypeError, "atol and epsabs are two names"),
        ({"epsabs": 0, "epsrel": 0}, ValueError, "epsabs and epsrel are both 0"),
        ({"epsabs": -1}, ValueError, "epsabs is -1.0"),
        ({"epsrel": "tight"}, TypeError, "epsrel is 'tight'"),
    ],
)
def test_bad_ones_are_named(options, error, message):
    with pytest.raises(error, match=message):
        gpuint.quad(wave, 0, 1, **options)
