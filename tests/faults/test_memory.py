"""Leaks, working memory, and the pools."""

import contextlib
import functools
import gc
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import gpuint
from gpuint import _core
from tests.faults.jobs import JOBS, bowl, check_all, peak
from tests.helpers import OPTICS

pytestmark = pytest.mark.fresh

MB = 1 << 20
clear_name_cache = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache


def test_100000_small_calls_leave_memory_and_reference_counts_flat(device, host):
    y = gpuint.to_device(np.ones((2, 3)), device)
    out, wrong = gpuint.empty(2, device=device), np.empty(3)
    jobs = [(job, job.inputs()) for job in JOBS.values()]
    watched = [y, out, wrong, y.dtype, np.dtype(complex), gpuint.DeviceArray, None, True, False]
    watched += [array for _, inputs in jobs for array in inputs]
    repeats = 50  # of each job in a round

    def measure_a_round():
        for job, inputs in jobs * repeats:
            job(device, inputs)
        for _ in range(2500):
            gpuint.trapz(y, out=out)
            gpuint.empty(3, device=device).free()
            y[0].reshape(3, 1)
            with contextlib.suppress(ValueError):
                gpuint.trapz(y, out=wrong)
        assert np.array_equal(out.numpy(), [2, 2])
        gc.collect()
        clear_name_cache()  # Python keeps up to 4096 attribute names alive
        on_gpu = 0 if device == "cpu" else _core.gpu_usage(0)[0]
        return on_gpu, host.bytes_in_use(), sys.getallocatedblocks(), *map(sys.getrefcount, watched)

    # A leak grows in every round. Caches, and the driver's own tables, grow in a few. So does the
    # slack of malloc's chunks, for up to ten rounds after kernels have been compiled.
    rounds = [measure_a_round() for _ in range(9)]
    for _ in range(12):
        rounds.append(measure_a_round())
        growth = np.diff(rounds, axis=0)
        heap, objects, *references = np.median(growth[-9:, 1:], axis=0).tolist()
        if heap < 16 * repeats:
            break
    assert not growth[:, 0].any()
    assert heap < 16 * repeats
    assert objects < repeats / 2
    assert references == [0] * len(watched)


def working_memory(host, device, call):
    """Return the most bytes that `call` takes at once, on the host and on the GPU."""
    used = 0 if device == "cpu" else _core.gpu_usage(0)[0]
    tracemalloc.start()  # for NumPy's temporaries
    host["peak"] = before = host.bytes_in_use()
    call()
    on_host = max(host["peak"] - before, tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    return on_host + (0 if device == "cpu" else _core.gpu_usage(0)[1] - used)


def test_working_memory_is_bounded_and_broadcast_inputs_stay_small(device, host, emulate):
    def check(function, *inputs, shape=None, dtype=float, **options):
        if shape is not None:
            options["out"] = gpuint.empty(shape, dtype, device)
        call = functools.partial(function, *inputs, **options, device=device)
        if device != "cpu" and emulate is None:
            call()  # the real compiler and driver take memory of their own at first
        assert working_memory(host, device, call) < 64e6

    # Each input would take 72 MB or more, if it were expanded.
    x = np.linspace(-100, 100, 3000)
    square = np.broadcast_to(x, (3000, 3000))
    check(gpuint.trapz, square, square, shape=3000)
    check(gpuint.trapz, square, x, axis=0, shape=3000)
    check(gpuint.trapz, np.broadcast_to(np.int8(1), 9_000_000), shape=())
    check(gpuint.simpson, square, square, shape=3000)
    check(gpuint.cumulative_simpson, square, x=x, axis=0, shape=(2999, 3000))
    check(gpuint.trapz, square, axis=0, nan_policy="omit", shape=3000)
    narrow = functools.partial(gpuint.psf.debye, **OPTICS, dtype=np.complex64)
    check(narrow, x, x[:, None], shape=(3000, 3000), dtype=np.complex64)
    check(gpuint.qmc.estimate_pi, 2**24)
    if device == "cpu" or emulate is None:  # too slow for the emulator
        check(gpuint.trapz, np.broadcast_to(1.0, (5_000_000, 2, 2)), axis=(1, 2), shape=5_000_000)
        depths = np.arange(17500)[:, None] * [0, 0, 1e-5]  # their tables would take 67 MB
        x = np.linspace(0, 240, 250)
        check(narrow, x, 0, source=depths, shape=(17500, 250), dtype=np.complex64)


def test_a_users_function_works_in_256_mb(device, host, emulate):
    def check(call, result_bytes=0):
        assert working_memory(host, device, call) - result_bytes < 256e6

    def square(side):
        """It takes 8 bytes an element once it is copied, and next to none until then."""
        return as_strided(np.arange(2.0, 2 * side + 2), (side, side), (8, 8))

    double = functools.partial(gpuint.vectorize(lambda x: 2 * x), device=device)
    double(np.ones(2))
    x, out = square(6000), np.empty((6000, 6000))
    check(lambda: double(x, out=out[::-1]))
    assert np.array_equal(out[::-1, ::599], 2 * x[:, ::599])
    if device == "cpu" or emulate is None:  # too slow for the emulator
        for name in ("quad_in_a_pool", "quad_on_a_thread_each", "cubature"):
            JOBS[name](device)
        widths = square(1500 if device == "cpu" else 8000)
        check(lambda: gpuint.quad(peak, 0, 1, (widths,), device=device), 28 * widths.size)
        check(lambda: gpuint.cubature(bowl, [0, 0], [1, 1], (square(300),), device=device))


@pytest.mark.fresh(memory=64 * MB)
def test_running_out_trims_the_pool_and_tries_once_more(control):
    def list_memory_calls(call):
        """Strike each driver call in turn, to learn its name."""
        names = []
        while not names or names[-1]:
            control.fail_call(len(names) + 1, 999)
            with contextlib.suppress(MemoryError, gpuint.DeviceError):
                call()
            names.append(control.failed_function)
        control.cancel_failure()
        return [name for name in names if name and name.startswith("cuMem")]

    gpuint.empty(4 * MB, np.uint8, "cuda").free()
    assert _core.gpu_usage(0)[2] > 0
    control.fail_call(3, 2)
    small = gpuint.empty(1, np.uint8, "cuda")
    assert control.failed_function == "cuMemAllocFromPoolAsync"
    assert _core.gpu_usage(0)[2] == 2 * MB

    with gpuint.empty(40 * MB, np.uint8, "cuda"):
        too_much = functools.partial(gpuint.empty, 40 * MB, np.uint8, "cuda")
        with pytest.raises(MemoryError, match=r'cuda:0 .* no room for 0.0419 GB.* device="cpu"'):
            too_much()
        allocate = "cuMemAllocFromPoolAsync"
        assert list_memory_calls(too_much) == [allocate, "cuMemPoolTrimTo", allocate]
    too_much().free()
    small.free()
    assert _core.gpu_usage(0)[2] <= 8 * MB  # an eighth is kept for reuse


def test_the_pinned_pool_is_bounded_and_reused(control, host):
    host["memory"] = 1024 * MB
    limit = host["memory"] / 8
    values = np.arange(3.0 * MB)
    buffer = gpuint.to_device(values, "cuda")

    kept = [buffer[:MB].numpy() for _ in range(20)]
    assert limit / 2 < control.pinned_bytes <= limit
    assert all(np.array_equal(result, values[:MB]) for result in kept)
    assert {result.flags.owndata for result in kept} == {False, True}
    kept.clear()

    for size in range(MB // 4, 3 * MB, MB // 4):  # idle blocks of other sizes must make way
        results = buffer[:size].numpy(), buffer[:size].numpy()
        assert control.pinned_bytes <= limit
        assert not results[0].flags.owndata
        assert np.array_equal(results[0], values[:size])
        del results
    before = control.pins, control.pinned_bytes
    for _ in range(5):
        buffer[:size].numpy()
    assert (control.pins, control.pinned_bytes) == before


@pytest.mark.fresh(pools=False)
def test_a_card_without_pools_runs_every_job_and_frees_its_memory(control):
    check_all("cuda")
    assert control.unpooled == 1  # the flags for Ctrl-C
    with gpuint.zeros(MB, np.uint8) as held:
        gpuint.release_memory()
        assert (held.device, *gpuint.memory_info()[2:]) == ("cuda:0", MB, 0)
    assert control.unpooled == 1
