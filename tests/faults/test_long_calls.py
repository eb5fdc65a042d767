"""Ctrl-C and the progress bar.

A launch is sized for a card, and takes the emulator up to several seconds. So there the clock
times a transfer and a few threads that can be cancelled, and otherwise launches are counted.
"""

import contextlib
import fcntl
import io
import itertools
import os
import re
import signal
import struct
import termios
import threading
import time
from functools import partial
from unittest import mock

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import gpuint
from gpuint._base.progress import Progress
from gpuint._compilers import kernels
from tests.faults.jobs import JOBS, bowl, fall, landing, peak, shot, smear
from tests.helpers import ONE_LENSLET, OPTICS

pytestmark = pytest.mark.fresh


def interrupt(call, wait):
    """Press Ctrl-C once `wait` returns, and give the time of that."""
    pressed = []

    def press():
        wait()
        pressed.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        call()
    return pressed[0]


def check_ctrl_c(device, call):
    """`call(1)` is quick and loads the kernels that `call(10**6)` needs, which takes far longer."""
    call(1)
    gpuint.synchronize()
    with mock.patch.object(kernels, "_fetch", wraps=kernels._fetch) as fetch:
        pressed = interrupt(lambda: call(10**6), lambda: time.sleep(0.3))
    gpuint.synchronize()  # nothing may be left running either
    waited = time.monotonic() - pressed
    assert not fetch.call_args_list, "with a cold cache, the clock would time a compilation"
    assert waited < 1
    assert device == "cpu" or gpuint._core.gpu_usage(0)[0] == 0
    JOBS["trapz"].check(device)
    call(1)


def deep_sources(device, count):
    source = np.zeros((count, 3))
    source[:, 2] = 1e4 + np.arange(count) / count
    x = np.linspace(0, 1e5, 1 if count == 1 else 20)
    gpuint.psf.debye(x, 0, source=source, **OPTICS, dtype=np.complex64, device=device)


def test_ctrl_c_stops_debye(fast_device):
    check_ctrl_c(fast_device, partial(deep_sources, fast_device))


def light_fields(count, **options):
    """Few pixels, but much work for each."""
    optics = {**ONE_LENSLET, "magnification": 0.2, "f_ml": 50, "lenslets": 3}
    gpuint.psf.light_field(np.zeros((count, 3)), **optics, **options)


def test_ctrl_c_stops_light_field(fast_device):
    check_ctrl_c(fast_device, partial(light_fields, device=fast_device))


def test_ctrl_c_stops_light_field_within_its_native_fields(fast_device):
    def call(n):
        depths = np.linspace(1e6, 1.5e6, n)
        gpuint.psf.light_field(np.outer(depths, [0, 0, 1]), **ONE_LENSLET, device=fast_device)

    check_ctrl_c(fast_device, call)


def test_ctrl_c_stops_make_psf(fast_device):
    def call(n):
        planes, nx = (1, 1) if n == 1 else (400, 1000)
        options = {"dxy": 0.1, "dz": 0.5, "dipole": (1, 0, 0), "dtype": "f", "device": fast_device}
        gpuint.psf.make_psf(planes, nx, **options)

    check_ctrl_c(fast_device, call)


def test_ctrl_c_stops_estimate_pi(fast_device):
    check_ctrl_c(fast_device, lambda n: gpuint.qmc.estimate_pi(n**3, device=fast_device))


@pytest.mark.parametrize("sequence", ["sobol", "philox"])
def test_ctrl_c_stops_a_stored_count(fast_device, sequence):
    options = {"method": "stored", "sequence": sequence, "device": fast_device}
    if fast_device != "cpu":
        gpuint.qmc.estimate_pi(2**32 + 1, **options)  # loads the kernel for 64-bit points
    check_ctrl_c(fast_device, lambda n: gpuint.qmc.estimate_pi(n**3, **options))


def test_ctrl_c_leaves_no_generator_of_curands(control):
    gpuint._core.set_limit(10_000)  # so that the emulator's pieces are short
    endless = partial(gpuint.qmc.estimate_pi, 2**60, method="stored", device="cuda")

    def wait():
        while control.launches < 100:
            time.sleep(0.01)

    interrupt(endless, wait)
    assert (control.allocations, control.current_device) == (0, None)


def test_ctrl_c_stops_sobol_part_way(device):
    out = np.zeros((2**26, 8))  # the pages that are never written cost nothing
    gpuint.set_num_threads(1)
    gpuint._core.set_limit(10**6)

    def wait():
        while not out[0, 0]:
            time.sleep(0.001)

    interrupt(partial(gpuint.qmc.sobol, *out.shape, out=out, device=device), wait)
    assert not out[-1].any()


def long_sums(elements, nodes, **options):
    def mean_wave(k):
        return gpuint.fixed_quad(lambda t: np.cos(k * t), 0, 1, n=nodes, rule="trapezoid").value

    gpuint.vectorize(mean_wave)(np.ones(elements), **options)


def hard_quads(count, **options):
    gpuint.quad(peak, 0, 1, (np.broadcast_to(1e-9, count),), **options)


def hard_cubatures(count, rtol=1e-11, **options):
    gpuint.cubature(bowl, [0, 0], [1, 1], (np.full(count, 1e-6),), rtol=rtol, **options)


def many_points(count, **options):
    gpuint.qmc.integrate(bowl, 0, [1, 1], (np.ones(2),), n=count << 12, **options)


def test_ctrl_c_stops_qmc_integrate(device):
    """Two runs of points are the fewest that need the kernel which merges their sums."""
    check_ctrl_c(device, lambda n: many_points(2 if n == 1 else 2**30, device=device))


def test_ctrl_c_stops_one_long_trajectory(device):
    def call(n):
        options = {"event": landing, "max_step": 1 / n**2, "limit": 10**15, "device": device}
        gpuint.ode.solve(fall, (0, 1), [1, 0], (np.ones(2),), **options)

    check_ctrl_c(device, call)


def many_trajectories(count, **options):
    k = np.broadcast_to(1.0, count)
    gpuint.ode.solve(fall, (0, 1), [1, 0], (k,), event=landing, max_step=1e-4, **options)


def test_ctrl_c_stops_many_trajectories(fast_device):
    def call(n):
        options = {"event": landing, "max_step": 1 / n, "limit": 10**15, "device": fast_device}
        gpuint.ode.solve(fall, (0, 1), [1, 0], (np.ones(n + 1),), **options)

    check_ctrl_c(fast_device, call)


def long_search(iterations, **options):
    gpuint.swarm.minimize(shot, [(1, 2), (0, 1)], (np.ones(2),), iterations=iterations, **options)


def test_ctrl_c_stops_a_swarm(fast_device):
    check_ctrl_c(fast_device, partial(long_search, device=fast_device))


def test_a_swarm_does_not_wait_for_the_host_in_each_iteration(control):
    long_search(100, particles=2, polish=False, device="cuda")
    assert (control.launches, control.records) == (200, 1)


def long_evolution(steps, shape=(100, 100), **options):
    gpuint.stencil.evolve(smear, np.ones(shape), steps, (np.ones(1),), **options)


@pytest.mark.parametrize("shape", [(3, 3), (1000, 1000)])
def test_ctrl_c_stops_evolve(fast_device, shape):
    check_ctrl_c(fast_device, lambda n: long_evolution(2 * n * n, shape, device=fast_device))


def test_ctrl_c_stops_jacobi(fast_device):
    def call(n):
        options = {"rtol": 1 / n, "max_iterations": 10**12, "device": fast_device}
        gpuint.stencil.jacobi(np.full((2000, 2000), n - 1.0), **options)

    check_ctrl_c(fast_device, call)


def test_ctrl_c_stops_poisson_between_cycles(control):
    solve = partial(gpuint.stencil.poisson, np.ones((300, 300)), device="cuda")
    solve()
    whole = control.launches

    def wait_for_a_launch():
        while control.launches == whole:
            time.sleep(0.001)

    interrupt(solve, wait_for_a_launch)
    assert control.launches < 2 * whole
    assert control.allocations == 0


def wide_filter(taps, **options):
    gpuint.stencil.correlate(np.ones(10**6 if taps < 10**6 else 10**7), np.ones(taps), **options)


def test_ctrl_c_stops_a_wide_filter(fast_device):
    check_ctrl_c(fast_device, partial(wide_filter, device=fast_device))


def test_ctrl_c_stops_one_nested_quad(device):
    def call(k):
        def inner(x):
            return gpuint.quad(lambda y: 2 + np.cos(k * x * y * y), 0, 1, limit=10**6).value

        gpuint.quad(inner, 1, 2, rtol=1e-13, limit=10**6, device=device)

    check_ctrl_c(device, call)


def test_ctrl_c_stops_one_long_element(device):
    check_ctrl_c(device, lambda n: long_sums(1, max(n * n, 100), device=device))


def test_ctrl_c_stops_a_long_vectorize(fast_device):
    check_ctrl_c(fast_device, lambda n: long_sums(n, 100 * n, device=fast_device))


def test_ctrl_c_stops_cubature(fast_device):
    check_ctrl_c(fast_device, partial(hard_cubatures, device=fast_device))


def test_ctrl_c_stops_trapz():
    gpuint.set_num_threads(2)
    row = np.ones(10**5)
    check_ctrl_c("cpu", lambda n: gpuint.trapz(np.broadcast_to(row, (n, row.size)), device="cpu"))


def test_ctrl_c_stops_a_transfer(control):
    gpuint.set_num_threads(1)

    def upload(n):
        ndim = 2 if n == 1 else 27  # few bytes, but slow to gather
        gpuint.to_device(as_strided(np.ones(32, np.int8), [2] * ndim, [1] * ndim), "cuda")

    check_ctrl_c("cuda", upload)


def test_ctrl_c_is_heard_between_launches(control):
    def wait_for_a_launch():
        while control.launches == 0:
            time.sleep(0.001)

    interrupt(partial(deep_sources, "cuda", 100), wait_for_a_launch)
    assert control.launches <= 2  # of about 15
    assert control.allocations == 0
    JOBS["debye_at_few_points"].check("cuda")


def test_long_calls_move_the_bar(fast_device):
    gpuint.set_num_threads(1)
    calls = {
        "trapz": lambda n, **options: gpuint.trapz(
            np.broadcast_to(np.ones(10**5), (n, 10**5)), **options
        ),
        "vectorize": partial(long_sums, nodes=10**5),
        "quad": hard_quads,
        "cubature": partial(hard_cubatures, rtol=1e-4),
        "qmc.integrate": many_points,
        "light_field": light_fields,
        "ode.solve": many_trajectories,
        "swarm.minimize": long_search,
        "stencil.evolve": long_evolution,
        "stencil.correlate": wide_filter,
    }
    for name, call in calls.items():
        call(1, device=fast_device)
        for doublings in itertools.count(8):  # until it lasts long enough on this machine
            start = time.process_time()
            with contextlib.redirect_stderr(io.StringIO()) as log:
                call(2**doublings, device=fast_device, progress=True)
            shown = [*map(int, re.findall(rf"{name}: +(\d+)%", log.getvalue()))]
            assert shown == sorted(shown)
            assert (shown[0], shown[-1]) == (0, 100)
            if set(shown) != {0, 100}:
                break
            assert time.process_time() - start < 10, f"the bar of {name} stood still"


def test_the_bar_does_not_start_full_when_the_first_items_are_slow():
    gpuint.set_num_threads(1)
    options = {"event": landing, "max_step": 1e-8, "limit": 10**15, "device": "cpu"}
    with (
        mock.patch.object(Progress, "__call__", side_effect=KeyboardInterrupt) as told,
        pytest.raises(KeyboardInterrupt),
    ):
        gpuint.ode.solve(fall, (0, 1), [1, 0], (np.broadcast_to(1.0, 1000),), **options)
    told.assert_called_once_with(0)


def endless():
    gpuint.set_num_threads(1)
    gpuint.qmc.estimate_pi(2**60, device="cpu")


def test_a_bar_appears_on_a_terminal_after_two_seconds():
    screen, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))

    def wait_for_the_bar():
        shown = b""
        while b"estimate_pi:" not in shown:
            shown += os.read(screen, 1000)

    start = time.monotonic()
    with open(terminal, "w") as file, contextlib.redirect_stderr(file):
        assert interrupt(endless, wait_for_the_bar) - start >= 2


def test_no_bar_appears_in_a_log():
    with contextlib.redirect_stderr(io.StringIO()) as log:
        interrupt(endless, lambda: time.sleep(2.5))
    assert log.getvalue() == ""
