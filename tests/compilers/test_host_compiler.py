"""Finding the host's C compiler, and the way from a generated header to a task for the CPU."""

import contextlib
import ctypes
import logging
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest

import gpuint
from gpuint import _core
from gpuint._compilers import host_compiler, kernels

pytestmark = pytest.mark.skipif(not host_compiler.available(), reason="there is no C compiler")

FILE = "sample/apply.cu"
SOURCES = {
    FILE: b"""#include "sample/apply.h"
#ifdef __CUDACC_RTC__
extern "C" __global__ void __launch_bounds__(1) apply(double *x) { *x = f(*x); }
#else
GI_EXPORT void apply(const void *job, long piece) { ((double *)job)[piece] = f(*(double *)job); }
#endif
""",
    "sample/apply.h": b'#include "runtime/export.h"\n#include "function.h"\n',
    "sample/plain.cu": b'#include "runtime/export.h"\n',
    "runtime/export.h": kernels.sources()["runtime/export.h"],
}


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    """An empty cache, and a temporary folder that every test must leave empty."""
    for name in ("cache", "tmp", "bin"):
        (tmp_path / name).mkdir(mode=0o700)
    monkeypatch.setenv("GPUINT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setattr(kernels, "sources", lambda: SOURCES)
    yield
    assert not list((tmp_path / "tmp").iterdir())


@pytest.fixture
def compilations():
    with mock.patch.object(kernels, "run_compiler", wraps=kernels.run_compiler) as wrapped:
        yield wrapped


@pytest.fixture
def script(tmp_path):
    """Write a shell script into the folder "bin". In it, REAL stands for the true compiler."""
    real = str(host_compiler.find())

    def write(name, body=""):
        path = tmp_path / "bin" / name
        path.write_text(f"#!/bin/sh\n{body.replace('REAL', real)}\n")
        path.chmod(0o700)
        return str(path)

    return write


@pytest.fixture
def bare_machine(script, tmp_path, monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setitem(sys.modules, "ziglang", None)


def program(expression):
    return kernels.register(f"#define f(x) ({expression})\n")


def evaluate(expression, x=0.0):
    return run(program(expression), x)


def run(header, x=0.0):
    address = kernels.load_task(FILE, header.number)
    value = ctypes.c_double(x)
    ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(address)(ctypes.byref(value), 0)
    return value.value


def test_importing_gpuint_leaves_the_compiler_alone():
    code = "import sys, numpy; old = {*sys.modules}; import gpuint; print(*{*sys.modules} - old)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"subprocess", host_compiler.__name__} & set(imported)
    assert kernels.__name__ in imported


def test_threads_agree_on_a_headers_number():
    headers = [f"/* {i // 8} */" for i in range(800)]
    with ThreadPoolExecutor(8) as pool:
        registered = list(pool.map(kernels.register, headers))
    numbers = [header.number for header in registered]
    assert min(numbers) >= 1
    assert len(set(numbers)) == len(set(zip(headers, numbers, strict=True))) == 100


def test_a_function_may_be_included_through_a_header():
    assert kernels.needs_function(FILE)
    assert not kernels.needs_function("sample/plain.cu")


@pytest.mark.usefixtures("bare_machine")
def test_compilers_are_tried_in_order(script, tmp_path, monkeypatch):
    (tmp_path / "ziglang").mkdir()
    (tmp_path / "ziglang/__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "ziglang")
    assert host_compiler.find().command[:4] == (sys.executable, "-m", "ziglang", "cc")
    for name in ("clang", "gcc", "cc"):
        path = script(name)
        host_compiler._search.cache_clear()
        assert gpuint.info()["cc"] == path
    monkeypatch.setenv("CC", "clang -g")
    assert host_compiler.find().command == (shutil.which("clang"), "-g")


@pytest.mark.usefixtures("bare_machine")
def test_a_missing_compiler_is_named_and_may_be_installed_later(script):
    assert not host_compiler.available()
    assert gpuint.info()["cc"].startswith("not found")
    with pytest.raises(gpuint.CompileError, match=r'needs a C compiler.*install "gpuint\[cc\]"'):
        evaluate("1")
    script("gcc")
    assert host_compiler.available()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("no-such-cc -O1", r"no program 'no-such-cc'.*pip install \"gpuint\[cc\]\""),
        ("cc 'unclosed", "not a command"),
        ("false", "status 1"),
        ("true", "gave no library"),
    ],
)
def test_a_bad_cc_is_not_passed_over(setting, message, monkeypatch):
    monkeypatch.setenv("CC", setting)
    with pytest.raises(gpuint.CompileError, match=message):
        evaluate("1")


def test_a_compiler_that_cannot_start(script, monkeypatch):
    path = script("broken")
    Path(path).write_bytes(b"\0")
    monkeypatch.setenv("CC", path)
    with pytest.raises(gpuint.CompileError, match=r"could not run .*broken"):
        evaluate("1")


def test_a_failure_gives_the_log_and_is_not_kept(tmp_path):
    with pytest.raises(gpuint.CompileError, match=r"(?s)failed on sample/apply\.cu.*unheard_of"):
        evaluate("unheard_of")
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_file()]


def test_code_that_cannot_be_loaded():
    with pytest.raises(gpuint.CompileError, match="unheard_of"):
        evaluate("({ extern double unheard_of; unheard_of; })")


def test_cc_may_hold_flags_and_meets_no_shell(script, monkeypatch):
    path = script("my cc", 'test -z "${LD_PRELOAD+set}" && exec REAL "$@"')
    monkeypatch.setenv("CC", f"{shlex.quote(path)} -DSIX=(2*3) -ffast-math")
    monkeypatch.setenv("LD_PRELOAD", "")
    assert evaluate("x != x ? SIX : 0", float("nan")) == 6


def test_products_are_rounded():
    x = 1 + 2**-30
    assert evaluate("x * x - 1", x) == x * x - 1


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only x86-64 has levels")
def test_each_simd_level_has_code_of_its_own(monkeypatch):
    header = "#if __AVX512BW__\n#define f(x) 2\n#elif __AVX2__\n#define f(x) 1\n#else\n"
    registered = kernels.register(header + "#define f(x) 0\n#endif\n")
    for level in range(_core.simd_level() + 1):
        monkeypatch.setattr(_core, "simd_level", lambda level=level: level)
        assert run(registered) == level


def test_a_warm_cache_starts_no_process(compilations, caplog):
    with caplog.at_level(logging.DEBUG, "gpuint"):
        assert evaluate("x + 1", 2) == 3
        with mock.patch.object(subprocess, "Popen", side_effect=AssertionError):
            assert evaluate("x + 1", 3) == 4
    assert compilations.call_count == caplog.text.count(f"compiling {FILE}") == 1


def test_an_updated_compiler_builds_again(script, monkeypatch):
    monkeypatch.setenv("CC", script("cc1", 'exec REAL -DVERSION=1 "$@"'))
    assert evaluate("VERSION") == 1
    script("cc1", 'exec REAL -DVERSION=20 "$@"')
    assert evaluate("VERSION") == 20


def test_a_damaged_entry_is_rebuilt(compilations, tmp_path):
    evaluate("5")
    [entry] = (path for path in (tmp_path / "cache").iterdir() if path.is_file())
    os.truncate(entry, entry.stat().st_size // 2)
    assert evaluate("5") == evaluate("5") == 5
    assert compilations.call_count == 2


@pytest.mark.parametrize("cache", ["/proc/self/task", "/proc/nobody", None])
@pytest.mark.parametrize("anonymous_files", [True, False])
def test_loading_needs_no_cache_or_no_anonymous_file(cache, anonymous_files, tmp_path, monkeypatch):
    if cache:
        monkeypatch.setenv("GPUINT_CACHE_DIR", cache)
    if not anonymous_files:
        monkeypatch.setattr(os, "memfd_create", mock.Mock(side_effect=PermissionError), False)
    assert evaluate("7") == 7
    assert not list((tmp_path / "cache").glob("*.so"))


def test_each_library_is_its_own_and_holds_no_descriptor():
    before = len(os.listdir("/proc/self/fd"))
    assert [evaluate(str(i)) for i in (10, 11, 10)] == [10, 11, 10]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(evaluate, ["12", "13", "12", "10"])) == [12, 13, 12, 10]
    assert len(os.listdir("/proc/self/fd")) <= before


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    return False


def test_ctrl_c_ends_the_compiler_and_its_passes(script, tmp_path, monkeypatch, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    note = tmp_path / "pid"
    body = f'touch "$TMPDIR/pass.s"; sleep 60 & sleep 0.1; echo $! >{note}; wait'
    monkeypatch.setenv("CC", script("slow", body))

    def press():
        wait_until(lambda: note.exists() and note.read_text())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=press).start()
    with pytest.raises(KeyboardInterrupt):
        evaluate("1")
    wait_until(lambda: not is_running(int(note.read_text())))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_a_compilation_can_compile(script, tmp_path, monkeypatch):
    gate = tmp_path / "gate"
    body = f'mkdir {gate} && while test -d {gate}; do sleep 0.01; done; exec REAL "$@"'
    monkeypatch.setenv("CC", script("gated", body))
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(evaluate, "8")
        wait_until(gate.exists)
        if (child := os.fork()) == 0:
            try:
                os._exit(int(evaluate("8")))
            finally:
                os._exit(1)
        status = os.waitpid(child, 0)[1]
        gate.rmdir()
    assert os.waitstatus_to_exitcode(status) == first.result() == 8


def test_a_gpu_program_is_unfused_and_cached_by_its_header(gpu, compilations):
    gpuint.synchronize(gpu)
    for expression in ("x + 1", "x + 2", "x + 1"):
        header = program(expression)
        kernels.build(FILE, "", 90, header.number)
    assert compilations.call_count == 2
    assert "--fmad=false" in compilations.call_args.args[-1]
