"""Fail the k-th driver call or allocation of each job, for every k."""

import gc
import importlib
import itertools
import pkgutil
import re
import sys
from functools import partial

import pytest

import gpuint
from gpuint._compilers import cache, kernels, nvrtc
from tests.faults.jobs import JOBS, Job, assert_close
from tests.faults.scenario import in_fork
from tests.helpers import same_bits
from tests.qmc.test_integrate_adapted import adapt_briefly

pytestmark = pytest.mark.fresh

OUT_OF_MEMORY, ILLEGAL_ADDRESS, UNKNOWN = 2, 700, 999


def sweep(attempt):
    """Return attempt(1), attempt(2) and so on, until one finds nothing to fail and gives None."""
    outcomes = map(attempt, itertools.count(1))
    return list(itertools.takewhile(lambda outcome: outcome is not None, outcomes))


def sweep_from_cold(attempt):
    """The same, with each attempt in a child that is forked before CUDA starts."""
    for module in pkgutil.walk_packages(gpuint.__path__, "gpuint."):  # once, not in every child
        if not re.search("dask|cluster|scipy|jax|torch|__main__", module.name):
            importlib.import_module(module.name)
    nvrtc.find()
    kernels.sources()
    cache.folder()
    gc.freeze()
    return sweep(partial(in_fork, attempt))


def working(calls):
    """Return the places of the calls other than those that switch the context around each."""
    return [k for k, name in enumerate(calls, 1) if not name.endswith("Current")]


def try_job(job, device):
    """Return the result and "", or None and the error as text. The inputs must be unharmed."""
    inputs = job.inputs()
    references = list(map(sys.getrefcount, inputs))
    try:
        result, problem = job(device, inputs), ""
    except (MemoryError, gpuint.DeviceError) as error:
        result, problem = None, f"{type(error).__name__}: {error}"
    assert list(map(sys.getrefcount, inputs)) == references
    assert all(map(same_bits, inputs, job.inputs()))
    return result, problem


def holdings(control):
    return control.allocations, control.pins, control.modules


def after_two_clean_runs(job, control):
    for _ in range(2):
        job("cuda")
    return holdings(control)


def assert_no_more(held, clean):
    assert all(a <= b for a, b in zip(held, clean, strict=True))


def check_failure(control, job, code, expected, clean, k):
    control.fail_call(k, code)
    result, problem = try_job(job, "cuda")
    control.cancel_failure()
    if not (function := control.failed_function):
        return None
    if problem:
        kind = "MemoryError" if code == OUT_OF_MEMORY and function != "cuInit" else "DeviceError"
        cause = f"CUDA error {code}"
        if function.startswith("curand"):
            cause = f"cuRAND error {102 if code == OUT_OF_MEMORY else code}"
        if function.startswith("cublas"):
            cause = f"cuBLAS error {3 if code == OUT_OF_MEMORY else 14}"
        assert problem.startswith(f"{kind}: {function} failed with {cause} (")
    else:
        assert_close(result, expected)
    del result
    assert control.allocations == 0
    assert control.current_device is None
    assert_close(job("cuda"), expected)
    assert_no_more(holdings(control), clean)
    return function


def test_a_failed_driver_call_raises_and_leaves_nothing_behind(control):
    for job in JOBS.values():
        known = job("cpu"), after_two_clean_runs(job, control)
        calls = sweep(partial(check_failure, control, job, UNKNOWN, *known))
        starved = [check_failure(control, job, OUT_OF_MEMORY, *known, k) for k in working(calls)]
        assert {"cuStreamSynchronize", "cuMemFreeAsync"} <= set(calls) & set(starved)


LONG_JOBS = {
    "adapted_integral": (Job(lambda device: adapt_briefly(device)[0].value, ()), 10),
    "polish": (Job(partial(JOBS["swarm_with_a_workspace"].function, polish=True), [2]), 100),
}


@pytest.mark.parametrize("name", LONG_JOBS)
def test_so_does_one_in_a_long_job(control, name):
    """It makes too many calls to fail each, so this takes some, evenly spread."""
    job, tries = LONG_JOBS[name]
    known = job("cuda"), after_two_clean_runs(job, control)
    before = control.calls
    control.fail_call(10**9)  # while a failure is planned, each wait makes one call
    job("cuda")
    count = control.calls - before
    places = range(count, 0, -(count // tries | 1))
    failed = {check_failure(control, job, OUT_OF_MEMORY, *known, k) for k in places}
    assert None not in failed


@pytest.mark.parametrize(
    ("name", "code", "step"),
    [
        ("estimate_pi", UNKNOWN, "cuModuleGetFunction"),
        ("light_field_into_strided_out", OUT_OF_MEMORY, "cublasCreate_v2"),
        ("pinned_round_trip", OUT_OF_MEMORY, "cuMemHostRegister_v2"),
        ("vectorize_with_shared_work", UNKNOWN, "cuStreamCreate"),
    ],
)
def test_so_does_one_while_starting_loading_or_pinning(control, name, code, step):
    job = JOBS[name]
    clean = in_fork(after_two_clean_runs, job, control)
    failed = sweep_from_cold(partial(check_failure, control, job, code, job("cpu"), clean))
    assert {"cuInit", step} <= set(failed)


def check_fatal_failure(control, job, expected, k):
    control.fail_call(k, ILLEGAL_ADDRESS)
    result, problem = try_job(job, "cuda")
    if not control.failed_function:
        return None
    if problem:
        assert problem.startswith("DeviceError")
        assert "error 700" in problem
    else:
        assert_close(result, expected)
    with pytest.raises(gpuint.DeviceError, match=r"error 700 .* Restart Python"):
        job("cuda")
    assert control.current_device is None
    assert same_bits(job("cpu"), expected)
    return control.failed_function


def test_after_a_fatal_error_calls_say_to_restart_and_the_cpu_works(control):
    job = JOBS["trapz"]
    failed = sweep_from_cold(partial(check_fatal_failure, control, job, job("cpu")))
    assert {"cuInit", "cuModuleLoadData", "cuStreamSynchronize"} <= set(failed)


def test_so_it_is_wherever_a_fatal_error_strikes_a_job(control):
    def list_calls(job):
        def name(k):
            control.fail_call(k, UNKNOWN)
            try_job(job, "cuda")
            control.cancel_failure()
            return control.failed_function

        job("cuda")
        return sweep(name)

    def strike(job, expected, k):
        job("cuda")
        return check_fatal_failure(control, job, expected, k)

    nvrtc.find()
    for job in JOBS.values():
        expected, calls = job("cpu"), in_fork(list_calls, job)
        gc.freeze()
        assert "cuStreamSynchronize" in [in_fork(strike, job, expected, k) for k in working(calls)]


def check_fatal_code(control, code):
    live = gpuint.zeros(3, device="cuda")
    control.fail_call(3, code)
    advice = f"error {code} .* Restart Python"
    for call in (live.numpy, gpuint.synchronize, lambda: gpuint.trapz(live)):
        with pytest.raises(gpuint.DeviceError, match=advice):
            call()
    assert "Restart Python" in gpuint.info()["driver"]
    with pytest.warns(RuntimeWarning, match=advice):
        assert gpuint.to_device([1.0]).device == "cpu"
    live.free()


def test_the_first_fatal_error_is_remembered_and_reported(control):
    for code in (214, 226, 702, 710, *range(714, 720), 721, 810, 911):
        in_fork(check_fatal_code, control, code)


def test_a_refused_host_allocation_raises_and_leaves_nothing_behind(control, host):
    gpuint.set_num_threads(3)

    def refuse_each(job, device):
        expected, clean = in_fork(job, "cpu"), in_fork(after_two_clean_runs, job, control)

        def attempt(k):
            host["countdown"] = k
            result, problem = try_job(job, device)
            if host["countdown"]:
                return None
            if problem:
                assert problem.startswith("MemoryError: the host")
            else:
                assert_close(result, expected)
            del result
            assert_close(job(device), expected)
            assert_no_more(holdings(control), clean)
            return bool(problem)

        return sweep_from_cold(attempt)

    for device in ("cpu", "cuda"):
        raised = {outcome for job in JOBS.values() for outcome in refuse_each(job, device)}
        assert raised == {True, False}  # a thread or a pinned block can be done without
