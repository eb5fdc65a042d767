"""Plants faults and sees the emulator catch them, each beside a correct twin."""

import ctypes
import functools
import math
import mmap
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from ctypes import byref, c_double, c_int, c_uint64
from pathlib import Path

import pytest

from tests import emulator, forkserver
from tests.emulator.card import Card, Failure


def run_body(name, arguments):
    globals()[name].__wrapped__(**arguments)


def isolated(test):
    """Run the test in a new process, where no other driver is loaded and no error has stuck."""

    @functools.wraps(test)
    def run(**arguments):
        try:
            emulator.build()
        except emulator.NoCompilerError as error:
            pytest.skip(str(error))
        body = functools.partial(run_body, test.__name__, arguments)
        status, said = forkserver.run(body, {"CUDA_VISIBLE_DEVICES": None}, timeout=120)
        assert status == 0, said

    return run


@contextmanager
def fails(code, card=None, words=""):
    with pytest.raises(Failure) as caught:
        yield
    assert caught.value.args[0] == code, caught.value
    said = card.control.complaint if card else caught.value.args[1]
    assert words in said, said


def fate_of_child(action):
    """The exit code of a forked child that runs `action`, or minus the signal that ends it."""
    if (child := os.fork()) == 0:
        try:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.signal(signal.SIGSEGV, signal.SIG_DFL)  # in place of a sanitizer's handler
            action()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


# What is written to shared memory, what thread t then reads, and the answer for 96 threads.
EXCHANGES = {
    "from the left": ("s[t] = t;", "s[t ? t - 1 : 0]", [0, *range(95)]),
    "from the right": ("s[t] = t;", "s[t < 95 ? t + 1 : t]", [*range(1, 96), 95]),
    "broadcast": ("if (t == 0) s[0] = 7;", "s[0]", [7] * 96),
    "gather after a shuffle": (
        "double v = __shfl_xor_sync(~0u, 1.0 * t, 1); if (t % 32 == 0) s[t / 32] = v;",
        "t ? 0 : s[0] + s[1] + s[2]",
        [1 + 33 + 65] + [0] * 95,
    ),
}


@pytest.mark.parametrize("exchange", EXCHANGES)
@isolated
def test_a_missing_barrier_gives_nan(exchange):
    card = Card()
    write, read, answer = EXCHANGES[exchange]
    body = f"__shared__ double s[96]; {write} BARRIER; p.out[t] = {read};"
    assert card.run(body.replace("BARRIER", "__syncthreads()"), 96, threads=96) == answer
    assert math.isnan(sum(card.run(body.replace("BARRIER", ""), 96, threads=96)))


SHARED = "__shared__ double s[8]; "


@pytest.mark.parametrize(
    ("body", "good", "bad", "code", "words"),
    [
        ("p.out[p.n] = 1;", 2, 3, 700, "out of bounds"),
        ("p.out[p.n] = 1;", 0, -1, 700, "out of bounds"),
        ("p.out[0] = __ldg(p.out + p.n);", 2, 3, 700, "out of bounds"),
        ("p.out[0] = ((const arguments *)p.in)[p.n].n;", 1, 2, 700, "out of bounds"),
        ("for (int i = 0; i < p.n; i++) ((float *)p.in)[i] = i;", 16, 64, 700, "out of bounds"),
        ("memcpy(p.out, p.in, p.n);", 24, 25, 700, "out of bounds"),
        (SHARED + "s[p.n] = 1; __syncthreads(); *p.out = *s;", 7, 8, 700, "test.cu:6"),
        (SHARED + "double *volatile q = s; q[p.n] = 1;", 7, 64, 700, "out of bounds"),
        ("*p.out = __ldcs((double2 *)(p.in + p.n)).y;", 2, 1, 716, "misaligned"),
        ("p.out[0] = t / p.n;", 1, 0, 719, "by zero"),
        ("if (t < p.n) __syncthreads();", 40, 39, 719, "thread 39 does not reach"),
        ("if (t < p.n) __syncthreads();\nelse __syncthreads();", 40, 8, 719, "barrier on line 6"),
        ("if (t < p.n) __shfl_sync(~0u, t, 0);", 32, 31, 719, "not all of mask"),
        ("if (t < 2) __shfl_sync(p.n, t, 0);", 3, 1, 719, "not in its shuffle's mask"),
    ],
)
@isolated
def test_a_kernel_fault_shows_at_the_wait_and_sticks(body, good, bad, code, words):
    card = Card()
    kernel, out, source = card.kernel(body), card.empty(3), card.empty(8)
    card.launch(kernel, out, source, good, block=(40, 1, 1))
    card.wait()
    card.launch(kernel, out, source, bad, block=(40, 1, 1))
    with fails(code, card, words):
        card.wait()
    with fails(code):
        card.empty(1)
    card.use(1)
    assert card.run("p.out[0] = 5;", 1) == [5]


@pytest.mark.parametrize("words", ["host memory", "another device", "freed"])
@isolated
def test_a_kernel_reaches_only_live_memory_of_its_own_device(words):
    card = Card()
    host = c_double()
    card.use(1)
    foreign = card.empty(1)
    card.use(0)
    kernel, out, own = card.kernel("p.out[0] = p.in[0];"), card.empty(1), card.empty(1)
    card.launch(kernel, out, own)
    card.cuMemFreeAsync(own, None)
    card.wait()
    card.empty(1)  # must not take the freed address
    source = {"host memory": ctypes.addressof(host), "another device": foreign, "freed": own}
    card.launch(kernel, out, source[words])
    with fails(700, card, words):
        card.wait()


@isolated
def test_a_kernels_first_access_may_be_a_struct_passed_to_a_call():
    card = Card()
    body = """struct row { double x[9]; };
        double (*volatile pick)(row) = [](row r) { return r.x[8]; };
        *p.out = pick(*(row *)p.in);"""
    source = card.empty(9)
    card.cuMemsetD8Async(source, 0, 72, None)
    card.wait()
    assert card.run(body, 1, source) == [0]


@pytest.mark.parametrize("wait", [True, False])
@isolated
def test_reusing_a_staging_buffer_needs_a_wait(wait):
    card = Card()
    staging, device = c_double(), card.empty(2)
    card.cuMemHostRegister_v2(byref(staging), 8, 1)
    for i in range(2):
        staging.value = 10 + i
        card.cuMemcpyHtoDAsync_v2(device + 8 * i, byref(staging), 8, None)
        if wait:
            card.wait()
    assert card.read(device, 2) == ([10, 11] if wait else [11, 11])


@isolated
def test_a_download_arrives_only_with_a_wait_on_its_own_device():
    card = Card()
    host, first, second = c_uint64(), card.empty(1), card.empty(1)
    card.cuMemsetD8Async(first, 1, 8, None)
    card.cuMemcpyDtoDAsync_v2(second, first, 8, None)
    card.cuMemcpyDtoHAsync_v2(byref(host), second, 8, None)
    card.use(1)
    card.wait()
    assert host.value == 0
    card.use(0)
    card.wait()
    assert host.value == 0x0101010101010101


@isolated
def test_a_created_stream_overtakes_a_running_kernel():
    card = Card()
    flag, out = card.get(c_uint64, "cuMemAlloc_v2", 8), card.empty(1)
    stream, event = card.get(c_uint64, "cuStreamCreate", 1), card.get(c_uint64, "cuEventCreate", 2)
    card.launch(card.kernel("while (*(volatile double *)p.in != 5) {} *p.out = 7;"), out, flag)
    card.cuEventRecord(event, None)
    with pytest.raises(Failure, match="600"):
        card.cuEventQuery(event)
    with fails(1):
        card.cuMemcpyHtoDAsync_v2(out, byref(c_double(5)), 8, stream)
    card.cuMemcpyHtoDAsync_v2(flag, byref(c_double(5)), 8, stream)
    assert card.read(out, 1) == [7]
    card.cuEventQuery(event)


@isolated
def test_fresh_memory_holds_nan():
    card = Card()
    for _ in range(300):  # enough for addresses to be used again
        address = card.empty(2)
        assert all(map(math.isnan, card.read(address, 2)))
        card.cuMemsetD8Async(address, 0, 16, None)
        card.cuMemFreeAsync(address, None)
    body = "__shared__ float s[1]; p.out[blockIdx.x] = s[0]; __syncthreads(); s[0] = 1;"
    assert all(map(math.isnan, card.run(body, 3, blocks=3)))


@pytest.mark.parametrize("n", [1, 100_000])
@isolated
def test_the_host_cannot_read_device_memory(n):
    card = Card()
    host, device = c_double(), card.empty(n)
    assert fate_of_child(lambda: c_double.from_address(ctypes.addressof(host)).value) == 0
    for _ in range(2):  # before the device has used it, and after
        assert fate_of_child(lambda: c_double.from_address(device).value) == -signal.SIGSEGV
        card.read(device, 1)


@isolated
def test_shuffles_move_values_between_lanes():
    card = Card()
    body = """p.out[t] = __shfl_down_sync(~0u, 0.5 * t, 3);
        p.out[64 + t] = __shfl_xor_sync(~0u, (int64_t)t << 40, 5) >> 40;
        p.out[128 + t] = __shfl_sync(~0u, (float)t, 2, 8);
        p.out[192 + t] = __shfl_up_sync(~0u, t, 1);"""
    assert card.run(body, 256, threads=64) == [
        *(0.5 * (t + 3 if t % 32 < 29 else t) for t in range(64)),
        *(t ^ 5 for t in range(64)),
        *(t // 8 * 8 + 2 for t in range(64)),
        *(t - 1 if t % 32 else t for t in range(64)),
    ]
    partial = card.run("p.out[t] = __shfl_down_sync(~0u, 1.0 * t, 1);", 35, threads=35)
    assert partial[32:34] == [33, 34]
    assert math.isnan(partial[34])


@isolated
def test_every_thread_of_a_three_dimensional_launch_runs_once():
    card = Card()
    body = """int b = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
        t += (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x;
        atomicAdd((unsigned *)p.out + b * 105 + t, 1u);"""
    out, counts = card.empty(1260), (ctypes.c_uint * 2520)()
    card.cuMemsetD8Async(out, 0, 8 * 1260, None)
    card.launch(card.kernel(body), out, grid=(2, 3, 4), block=(7, 5, 3))
    card.cuMemcpyDtoHAsync_v2(counts, out, 8 * 1260, None)
    card.wait()
    assert set(counts) == {1}


@isolated
def test_intrinsics_give_known_answers():
    body = """int most = -5; unsigned least = 9;
        atomicMax(&most, -2); atomicMin(&least, 4u);
        double answers[] = {1.0 * most, 1.0 * least, 1.0 * (__brevll(p.n) >> 56),
            1.0 * __umul64hi(1ull << 63, p.n), fma(sqrt(p.n - 4.0), 2.0, 1.0 * fminf(1, NAN))};
        GI_UNROLL
        for (int i = 0; i < 5; i++) p.out[i] = answers[i];"""
    assert Card().run(body, 5, n=0b1101) == [-2, 4, 0b10110000, 6, 7]


@isolated
def test_launch_limits_hold():
    card = Card()
    kernel = card.kernel("")
    card.launch(kernel, grid=(1, 65535, 1))
    card.launch(kernel, block=(6, 1, 64))
    for grid in [(0, 1, 1), (2**31, 1, 1), (1, 65536, 1), (1, 1, 65536)]:
        with fails(1, card, "grid"):
            card.launch(kernel, grid=grid)
    for block in [(1, 0, 1), (1, 1, 65), (64, 17, 1)]:
        with fails(1, card, "this block"):
            card.launch(kernel, block=block)
    with fails(1, card, "__launch_bounds__"):
        card.launch(kernel, block=(385, 1, 1))
    card.wait()

    body = "__shared__ char s[%d]; s[t] = 1; __syncthreads(); *p.out = s[p.n];"
    card.kernel(body % 49152)
    with fails(200, card, "48 KB"):
        card.kernel(body % 49153)
    card.compile("", fields="char more[4096 - 24];")
    with fails(6, words="4 KB"):
        card.compile("", fields="char more[4096 - 23];")


@isolated
def test_work_needs_its_own_devices_context():
    card = Card()
    kernel, address, pool = card.kernel(""), card.empty(1), card.pool
    card.use(1)
    assert card.control.current_device == 1
    for call in (
        lambda: card.launch(kernel),
        lambda: card.cuMemFreeAsync(address, None),
        lambda: card.get(c_uint64, "cuMemAllocFromPoolAsync", 8, pool, None),
    ):
        with fails(201, card, "another device's"):
            call()
    with fails(1, card, "another device's"):
        card.read(address, 1)

    seen = []

    def in_a_new_thread():
        seen.extend([card.control.current_device, card.driver.cuStreamSynchronize(None)])

    thread = threading.Thread(target=in_a_new_thread)
    thread.start()
    thread.join()
    assert seen == [None, 201]


@isolated
def test_copies_frees_and_pins_are_checked():
    card = Card()
    address, host = card.empty(2), mmap.mmap(-1, 64)
    start = ctypes.addressof(c_double.from_buffer(host))
    with fails(1, card, "one live allocation"):
        card.read(address, 3)
    with fails(1, card, "not host memory"):
        card.cuMemcpyHtoDAsync_v2(address, address, 8, None)

    card.cuMemHostRegister_v2(start, 32, 1)
    assert (card.control.pins, card.control.pinned_bytes) == (1, 32)
    with fails(712):
        card.cuMemHostRegister_v2(start + 31, 8, 1)
    with fails(1, card, "partly pinned"):
        card.cuMemcpyHtoDAsync_v2(address, start + 24, 16, None)
    card.cuMemcpyHtoDAsync_v2(address, start + 16, 16, None)
    with fails(1, card, "waited"):
        card.cuMemHostUnregister(start)
    card.wait()
    card.cuMemHostUnregister(start)
    assert (card.control.pins, card.control.pinned_bytes) == (0, 0)
    with fails(713):
        card.cuMemHostUnregister(start)

    card.cuMemFreeAsync(address, None)
    with fails(1, card, "live allocation"):
        card.cuMemFreeAsync(address, None)


@isolated
def test_a_pool_keeps_accounts_and_runs_out():
    mib = 1 << 20
    card = Card(memory=16 * mib)

    def reserved_used_high():
        values = [c_uint64() for _ in range(3)]
        for attribute, value in zip((5, 7, 8), values, strict=True):
            card.cuMemPoolGetAttribute(card.pool, attribute, byref(value))
        return [value.value / mib for value in values]

    card.cuMemPoolSetAttribute(card.pool, 4, byref(c_uint64(8 * mib)))
    card.empty(mib // 8)
    large = card.empty(12 * mib // 8)
    with fails(2):
        card.empty(4 * mib // 8)
    assert reserved_used_high() == [14, 13, 13]
    card.cuMemFreeAsync(large, None)
    card.wait()
    assert reserved_used_high() == [8, 1, 13]
    card.cuMemPoolTrimTo(card.pool, 0)
    card.cuMemPoolSetAttribute(card.pool, 8, byref(c_uint64(0)))
    assert reserved_used_high() == [2, 1, 1]
    assert (card.control.allocations, card.control.allocated_bytes) == (1, mib)


@isolated
def test_a_long_queue_drains_by_itself_in_order():
    card = Card()
    kernel, out = card.kernel("*p.out = p.n == 0 || *p.out == p.n ? p.n + 1 : -1;"), card.empty(1)
    for i in range(5000):
        card.launch(kernel, out, n=i)
    assert card.read(out, 1) == [5000]
    assert card.control.launches == 5000


@isolated
def test_a_planned_failure_strikes_once_and_a_fatal_one_sticks():
    card = Card()
    control, before = card.control, card.control.calls
    control.fail_call(2, 999)
    card.wait()
    card.cuGetErrorString(999, byref(ctypes.c_char_p()))
    assert control.failed_function is None
    with fails(999):
        card.empty(1)
    assert (control.failed_function, control.allocations) == ("cuMemAllocFromPoolAsync", 0)
    card.empty(1)
    assert control.calls == before + 3

    control.fail_call(1, 700)
    control.cancel_failure()
    card.wait()
    control.fail_call(1, 700)
    for _ in range(2):
        with fails(700):
            card.wait()


@isolated
def test_a_forked_child_may_not_call_a_started_driver():
    card = Card(start=False)
    assert fate_of_child(lambda: card.cuInit(0)) == 0
    assert not card.control.init_called
    card.cuInit(0)
    assert card.control.init_called
    assert fate_of_child(lambda: card.get(c_int, "cuDeviceGetCount")) == -signal.SIGABRT
    assert card.get(c_int, "cuDeviceGetCount") == 2


@isolated
def test_settings_reach_the_mocks():
    card = Card(False, driver_version=11080, nvrtc_version=(12, 4), init_result=34)
    assert card.get(c_int, "cuDriverGetVersion") == 11080
    major, minor = c_int(), c_int()
    card.nvrtc.nvrtcVersion(byref(major), byref(minor))
    assert (major.value, minor.value) == (12, 4)
    with fails(34):
        card.cuInit(0)
    with fails(3):
        card.get(c_int, "cuDeviceGetCount")


@isolated
def test_no_device_is_visible_when_the_list_is_empty():
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    with fails(100):
        Card()


@isolated
def test_a_mock_can_be_left_out():
    emulator.load(driver=False)
    mapped = Path("/proc/self/maps").read_text()
    assert emulator.NVRTC in mapped
    assert emulator.DRIVER not in mapped
    with pytest.raises(RuntimeError, match="already loaded"):
        emulator.load()


@isolated
def test_images_are_checked_and_modules_counted():
    card = Card(compute_capability=(8, 6))
    with fails(6, words="test.cu:6"):
        card.compile("undeclared = 1;")
    with fails(5, words="sm_52"):
        card.compile("", options=["--gpu-architecture=sm_52"])
    with fails(209):
        card.kernel("")

    out = card.empty(1)
    for value in (1, 2):  # the second module gets the first one's file descriptor
        options = ["--gpu-architecture=sm_80", f"-DVALUE={value}"]
        image = card.compile("*p.out = __CUDA_ARCH__ + VALUE;", options=options)
        module = card.get(c_uint64, "cuModuleLoadData", image)
        assert card.control.modules == 1
        with fails(500):
            card.get(c_uint64, "cuModuleGetFunction", module, b"other")
        card.launch(card.get(c_uint64, "cuModuleGetFunction", module, b"kernel"), out)
        with fails(1):
            card.cuModuleUnload(module)
        assert card.read(out, 1) == [800 + value]
        card.cuModuleUnload(module)
    assert card.control.compilations == 4
    with fails(200):
        card.load(image[:-1] + bytes([image[-1] ^ 1]))


@isolated
def test_processes_share_one_cold_build(tmp_path):
    shutil.copytree(emulator.HERE, tmp_path / "tests/emulator")
    (tmp_path / "tests/__init__.py").touch()
    (tmp_path / "csrc").symlink_to(emulator.ROOT / "csrc")
    command = [sys.executable, "-c", "from tests.emulator.card import *; Card().kernel('')"]
    children = [subprocess.Popen(command, cwd=tmp_path) for _ in range(4)]
    assert [child.wait() for child in children] == [0] * 4
    assert len(list(tmp_path.glob("build/emulator/*"))) == 1


def test_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("CC", sys.executable)
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(emulator.NoCompilerError, match="no-such-compiler"):
        emulator.build()
