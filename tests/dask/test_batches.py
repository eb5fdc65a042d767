import sys

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr

import gpuint
from gpuint import AccuracyWarning, Status, TraceError
from gpuint._dask import workers
from gpuint._device.devices import default_home
from tests.helpers import assert_within

K = np.arange(1.0, 8)


def decay(t, k):
    return np.exp(-k * t)


def test_quad_of_a_lambda_with_a_closure(client, device):
    scale, ends = 3.0, np.array([[1], [np.inf]])
    lazy = gpuint.quad(
        lambda t, k: scale * decay(t, k), 0, ends, da.from_array(K, 3), device=device
    )
    assert lazy.value.chunks == lazy.status.chunks == ((2,), (3, 3, 1))
    result = lazy.compute(scheduler=client)
    assert_within(result.value, scale * (1 - np.exp(-K * ends)) / K, result.error)
    assert (result.success, result.message) == (True, "Every element is OK.")
    assert result.nfev.min() >= 15


def test_a_failure_on_a_worker_warns_on_the_client(client):
    lazy = gpuint.quad(decay, 0, 1, da.from_array(np.array([1, np.nan, 2]), 1), device="cpu")
    with pytest.warns(AccuracyWarning, match="NaN"):
        (result,) = dask.compute(lazy, scheduler=client)
    assert result.status.tolist() == [Status.OK, Status.NOT_FINITE, Status.OK]
    assert not result.success
    assert "1 of 3" in result.message


def test_errors_and_results_cross_processes(client):
    with pytest.raises(TraceError, match=r":\d+ needs a traced value as a"):
        client.submit(gpuint.quad, lambda t: range(t), 0, 1).result()
    with pytest.raises(gpuint.DeviceError):
        gpuint.trapz(da.ones(3), device="cuda:9").compute(scheduler=client)
    result = client.submit(gpuint.quad, decay, 0, np.inf, (K,), device="cpu").result()
    assert_within(result.value, 1 / K, 1e-12)


@pytest.mark.essential
def test_fixed_quad_with_a_vector_of_values():
    ends = xr.DataArray(da.from_array(K, 4))
    value, error = gpuint.fixed_quad(lambda t: [t, 1j * t**2], 0, ends, n=2, device="cpu")
    assert (value.shape, value.dtype, error) == ((7, 2), complex, None)
    assert_within(value.compute(scheduler="sync"), np.c_[K**2 / 2, 1j * K**3 / 3], 1e-12)


def test_vectorize_with_whole_rows_and_keywords():
    rows = np.arange(35.0).reshape(7, 5)
    misfit = gpuint.vectorize(lambda data, *, mean: np.sum((data - mean) ** 2))
    expected = ((rows - K[:, None]) ** 2).sum(1)
    for data, mean in (da.from_array(rows, (3, 2)), K), (rows, da.from_array(K, 2)):
        lazy = misfit(gpuint.whole(data), mean=mean, device="cpu")
        assert_within(lazy.compute(scheduler="threads"), expected, 0)
    lazy = misfit(gpuint.whole(rows[0]), mean=da.from_array(K, 2).sum(), device="cpu")
    assert lazy.compute(scheduler="sync") == ((rows[0] - 28) ** 2).sum()


def test_bad_input_is_refused_at_once():
    k = da.from_array(K, 3)
    with pytest.raises(TraceError, match="Python int"):
        gpuint.quad(lambda t, k: range(t), 0, 1, k)
    with pytest.raises(ValueError, match="do not broadcast"):
        gpuint.quad(decay, 0, [1, 2], k)
    with pytest.raises(TypeError, match="lazy"):
        gpuint.vectorize(decay)(1, k, out=K.copy())
    with pytest.raises(ValueError, match="device is 'gpu'"):
        gpuint.quad(decay, 0, 1, k, device="gpu")


def test_a_call_keeps_the_values_of_its_time():
    table, lazy = np.zeros(3), []
    namespace = {"__name__": "__main__", "gpuint": gpuint}
    exec("f = gpuint.vectorize(lambda k, data: scale * k + data.sum())", namespace)
    for namespace["scale"] in 1.0, 2.0:
        table += 1
        lazy.append(namespace["f"](da.from_array(K, 4), gpuint.whole(table), device="cpu"))
    assert_within(dask.compute(*lazy, scheduler="sync"), [K + 3, 2 * K + 6], 0)


def test_a_decorated_function_of_a_notebook_that_is_edited(client, monkeypatch):
    notebook, lazy = vars(sys.modules["__main__"]), []
    monkeypatch.setitem(notebook, "gpuint", gpuint)
    monkeypatch.setitem(notebook, "model", None)
    for factor in 2.0, 3.0:
        exec(f"@gpuint.vectorize\ndef model(k): return {factor} * k", notebook)
        lazy.append(notebook["model"](da.from_array(K, 4), device="cpu"))
    assert_within(dask.compute(*lazy, scheduler=client), [2 * K, 3 * K], 0)
    assert_within(client.submit(notebook["model"], K, device="cpu").result(), 3 * K, 0)


RATE = 1.0


def at_the_modules_rate(t, k):
    return np.exp(-RATE * k * t)


def test_a_modules_global_that_differs_on_the_workers(client, monkeypatch):
    monkeypatch.setitem(globals(), "RATE", 2.0)
    with pytest.raises(TraceError, match="not what it was at the call"):
        gpuint.quad(at_the_modules_rate, 0, 1, da.from_array(K)).compute(scheduler=client)
    with pytest.raises(TraceError, match="not what it was at the call"):
        gpuint.qmc.integrate(at_the_modules_rate, 0, 1, (K,), client=client)


TRACED = []


def counted_decay(t, k):
    TRACED.append(None)
    return decay(t, k)


def test_a_task_traces_once():
    lazy = gpuint.quad(counted_decay, 0, 1, da.from_array(K, 3), device="cpu")
    TRACED.clear()
    lazy.compute(scheduler="sync")
    assert len(TRACED) == lazy.value.npartitions


def test_masks_are_not_dropped():
    masked = da.ma.masked_greater(da.from_array(K, 3), 5)
    for call in gpuint.trapz, gpuint.whole, gpuint.stencil.laplacian, gpuint.vectorize(np.sin):
        with pytest.raises(TypeError, match="mask would be lost"):
            call(masked)


def test_other_calls_compute_their_dask_arguments():
    rows = gpuint.whole(da.ones((2, 3), chunks=1))
    result = gpuint.qmc.integrate(lambda x, row: row.sum() * x, 0, 1, (rows,), rng=0, device="cpu")
    assert_within(result.value, [1.5, 1.5], result.error)


def chosen_devices():
    with workers.task("cuda") as named, workers.task(None):
        return named, default_home(None)


def test_each_worker_has_its_own_gpu(client, gpu):
    tasks = [client.submit(chosen_devices, workers=[w], pure=False) for w in client.nthreads()]
    count = len(gpuint.devices()) - 1
    assert {f"cuda:{index}" for _, index in client.gather(tasks)} == {
        n for n, _ in client.gather(tasks)
    }
    assert len(set(client.gather(tasks))) == min(count, 2)
