"""On a cluster, qmc.integrate gives the bits of one process."""

import os
import signal
from unittest import mock

import numpy as np
import pytest
from distributed import Client, WorkerPlugin

import gpuint
from gpuint import AccuracyWarning, Status
from gpuint.qmc import _cluster
from tests.helpers import assert_within, same_bits

SHIFTS = np.arange(20.0)


def wave(x, k):
    return np.exp(1j * k * x.sum())


def exact(k):
    return ((np.exp(1j * k) - 1) / (1j * k)) ** 2


def check(client, *problem, **options):
    """Tasks are made as short as they can be, so that ranges are cut."""
    alone = gpuint.qmc.integrate(*problem, rng=1, **options)
    with mock.patch.object(_cluster, "_LEAST_SECONDS", 1e-12):
        shared = gpuint.qmc.integrate(*problem, rng=1, **options, client=client)
    for name in "value", "error", "status", "nfev":
        assert same_bits(getattr(shared, name), getattr(alone, name)), name
    assert (shared.success, shared.message) == (alone.success, alone.message)
    return shared


@pytest.mark.parametrize(("sequence", "n"), [("sobol", 2**15), ("philox", 30_001)])
def test_a_fixed_count(client, device, sequence, n):
    options = {"n": n, "sequence": sequence, "replicates": 4, "device": device}
    result = check(client, wave, 0, [1, 1], (3.0,), **options)
    assert abs(result.value - exact(3)) < result.error
    assert result.status is Status.OK


@pytest.mark.essential
def test_elements_that_finish_in_different_rounds(client, fast_device):
    k = np.array([0.01, 1, 3, np.nan]) * np.linspace(1, 1.5, 5)[:, None]
    with pytest.warns(AccuracyWarning, match="5 of 20"):
        result = check(client, wave, 0, [1, 1], (k,), rtol=3e-7, device=fast_device)
    assert len(np.unique(result.nfev)) > 3
    assert_within(result.value[:, :3], exact(k[:, :3]), 2 * result.error[:, :3])


def test_adapted_points(client):
    k = np.array([1.0, 300, 3000])
    options = {"rtol": 1e-3, "adapt": True, "device": "cpu"}
    result = check(client, wave, 0, [1, 1], (3 + 1j * k,), **options)
    assert_within(result.value, exact(3 + 1j * k), 2 * result.error)


def test_components_that_finish_in_different_rounds(client, fast_device):
    def powers(x, k):
        return k + x**SHIFTS

    result = check(client, powers, 0, 1, ([0, 10],), rtol=1e-8, device=fast_device)
    assert_within(result.value, [[0], [10]] + 1 / (SHIFTS + 1), 3 * result.error)


def test_an_empty_batch(client):
    assert gpuint.qmc.integrate(wave, 0, [1, 1], ([],), client=client).value.shape == (0,)


def test_a_workers_error_reaches_the_caller(client):
    with pytest.raises(gpuint.DeviceError):
        gpuint.qmc.integrate(wave, 0, [1, 1], (1.0,), client=client, device="cuda:9")


def test_a_client_without_workers_says_so_and_a_closed_one_is_refused():
    options = {"n_workers": 0, "dashboard_address": "localhost:0"}
    with (
        Client(**options, set_as_default=False) as client,
        pytest.raises(UserWarning, match="no workers"),
    ):
        gpuint.qmc.integrate(wave, 0, [1, 1], (1.0,), client=client)
    with pytest.raises(ValueError, match="client is closed"):
        gpuint.qmc.integrate(wave, 0, [1, 1], (1.0,), client=client)


class DiesOnce(WorkerPlugin):
    """The first worker to finish four tasks is killed, with the results that it holds."""

    name = "dies-once"

    def __init__(self, mark):
        self.mark, self.finished = mark, 0

    def transition(self, key, start, finish, **details):
        self.finished += (start, finish) == ("executing", "memory")
        if self.finished == 4 and not self.mark.exists():
            self.mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)


def test_a_worker_that_dies_part_way(client, tmp_path):
    client.register_plugin(DiesOnce(tmp_path / "died"))
    check(client, wave, 0, [1, 1], (3.0,), rtol=1e-8, device="cpu")
    client.unregister_worker_plugin(DiesOnce.name)
    assert (tmp_path / "died").exists()
    client.wait_for_workers(2)
