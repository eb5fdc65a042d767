"""Where a call runs, what it returns, and out=."""

import logging

import numpy as np
import pytest

import gpuint
from tests.helpers import OPTICS, assert_within, same_bits, threads
from tests.reference import psf as reference

Y = np.arange(12.0).reshape(3, 4)
SUMS = np.array([4.5, 16.5, 28.5])


@pytest.fixture
def ran_on(caplog):
    caplog.set_level(logging.DEBUG, "gpuint")
    return lambda: [line for line in caplog.messages if " runs on " in line][-1].split()[-1]


def test_host_inputs_give_numpy(ran_on):
    assert type(gpuint.trapz(Y)) is np.ndarray
    assert type(gpuint.trapz(Y[0])) is np.float64
    assert type(gpuint.psf.debye(0, 0, **OPTICS)) is np.complex128
    assert ran_on() == "cpu"


def test_a_call_runs_where_an_input_is(device, ran_on):
    x = gpuint.to_device(np.arange(4.0), device)
    result = gpuint.trapz(Y, x)
    assert result.device == x.device == ran_on()
    assert same_bits(result, SUMS)


def test_an_explicit_device_wins(device, gpu, ran_on):
    there = gpuint.to_device(Y, device)
    on_host = gpuint.trapz(there, device="cpu")
    assert (type(on_host), ran_on()) == (np.ndarray, "cpu")
    on_gpu = gpuint.trapz(there, device=gpu)
    assert on_gpu.device == ran_on() == "cuda:0"
    assert same_bits(on_host, SUMS)
    assert same_bits(on_gpu, SUMS)


def test_the_environment_settles_host_inputs(device, monkeypatch, ran_on):
    monkeypatch.setenv("GPUINT_DEVICE", device)
    result = gpuint.trapz(Y)
    assert ran_on() == gpuint.zeros(1).device
    assert ran_on().startswith(device)
    assert type(result) is np.ndarray
    assert same_bits(result, SUMS)
    monkeypatch.setenv("GPUINT_DEVICE", "gpu")
    with pytest.raises(ValueError, match="GPUINT_DEVICE is 'gpu'"):
        gpuint.trapz(Y)


def test_large_host_work_goes_to_the_gpu(gpu, ran_on):
    x = np.linspace(-300, 300, 1500)
    with threads(1):
        field = gpuint.psf.debye(x, x[:, None], **OPTICS)
    assert (type(field), ran_on()) == (np.ndarray, "cuda:0")
    assert_within(field[-1], reference.debye(x, x[-1], **OPTICS), 2e-17)


def test_host_samples_go_to_the_gpu_only_for_work_that_outweighs_the_link(gpu, ran_on):
    y = np.ones(300_001)
    x = np.arange(y.size, dtype=float)
    with threads(1):
        assert (gpuint.trapz(y, x), ran_on()) == (300_000, "cpu")
        assert (gpuint.trapz(y, 1j * x), ran_on()) == (300_000j, "cuda:0")


def test_devices_and_info(device):
    name = gpuint.zeros(1, device=device).device
    assert name in gpuint.devices()
    assert f"\n{name} " in repr(gpuint.info())
    assert "unusable" not in gpuint.info()[name]
    gpuint.synchronize(device)


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("gpu", ValueError),
        ("cuda:-1", ValueError),
        ("cuda:", ValueError),
        (0, TypeError),
        ("cuda:99", gpuint.DeviceError),
    ],
)
def test_bad_devices(name, error):
    with pytest.raises(error, match="cpu"):
        gpuint.trapz(Y, device=name)


@pytest.mark.parametrize("step", [1, -2])
def test_out_comes_back_wherever_it_lives(device, gpu, step):
    x = np.array([0, 30.0, 60])
    for home in (None, "cpu", gpu):
        for dtype, call, expected in (
            (float, lambda out: gpuint.trapz(Y, device=device, out=out), SUMS),
            (
                complex,
                lambda out: gpuint.psf.debye(x, 0, device=device, out=out, **OPTICS),
                reference.debye(x, 0, **OPTICS),
            ),
        ):
            whole = gpuint.zeros(6, dtype, home) if home else np.zeros(6, dtype)
            out = whole[::step][:3]
            assert call(out) is out
            assert_within(out, expected, 2e-17)
            assert np.count_nonzero(np.asarray(whole)) == 3


def test_out_may_overlap_an_input(device):
    values = np.random.default_rng(0).integers(0, 9, (300, 300)).astype(float)
    there = gpuint.to_device(values, device)
    expected = values.sum(0) - (values[0] + values[-1]) / 2
    assert same_bits(gpuint.trapz(there, axis=0, out=there[::-1, 0]), expected)

    field = np.linspace(0, 200, 3000) * (1 + 1j)
    expected = reference.debye(field.real[::-1], 0, **OPTICS, n=100)
    gpuint.psf.debye(field.real[::-1], 0, out=field, device=device, **OPTICS)
    assert_within(field, expected, 2e-17)


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros(4), ValueError, r"out has shape \(4,\), but the result has shape \(3,\)"),
        (np.zeros((3, 1)), ValueError, "out has shape"),
        (np.zeros(3, "f4"), TypeError, "out has dtype float32, but the result has dtype float64"),
        (np.zeros(3, ">f8"), TypeError, "out has dtype >f8"),
        (np.broadcast_to(0.0, 3), ValueError, "read-only"),
        (np.lib.stride_tricks.as_strided(np.zeros(1), (3,), (0,)), ValueError, "share memory"),
        ([0, 0, 0], TypeError, "out is a list"),
    ],
)
def test_a_wrong_out_is_refused_untouched(device, out, error, message):
    with pytest.raises(error, match=message):
        gpuint.trapz(Y, out=out, device=device)
    assert not np.any(out)


def test_progress_can_be_forced_on_or_off(device, capsys):
    gpuint.qmc.estimate_pi(1000, device=device, progress=True)
    assert "estimate_pi: 100%" in capsys.readouterr().err
    gpuint.qmc.estimate_pi(1000, device=device)
    assert capsys.readouterr().err == ""
