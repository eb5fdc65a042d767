"""Whatever happens to the kernel cache costs time, and nothing else."""

import multiprocessing
import os
import pwd
import stat
from unittest import mock

import pytest

import gpuint
from gpuint._compilers import cache, nvrtc
from tests.faults.scenario import in_fork

pytestmark = pytest.mark.fresh


def count_compilations(gpu):
    """Run one kernel. In a child forked before CUDA starts, only the disk can remember it."""
    with mock.patch.object(
        nvrtc.Nvrtc, "compile", autospec=True, side_effect=nvrtc.Nvrtc.compile
    ) as compiler:
        assert gpuint.qmc.estimate_pi(1000, device=gpu).inside == 786
    return compiler.call_count


def test_eight_processes_fill_one_cold_cache(gpu, tmp_path):
    folder = tmp_path / "new/cache"
    os.environ["GPUINT_CACHE_DIR"] = str(folder)
    context = multiprocessing.get_context("fork")
    together = context.Barrier(8, timeout=100)

    def fill():
        gpuint.synchronize(gpu)
        together.wait()
        count_compilations(gpu)

    processes = [context.Process(target=fill) for _ in range(8)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 8
    assert len(list(folder.iterdir())) == 1
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert count_compilations(gpu) == 0


def test_a_truncated_entry_is_rebuilt(gpu, tmp_path):
    os.environ["GPUINT_CACHE_DIR"] = str(tmp_path)
    assert in_fork(count_compilations, gpu) == 1
    [entry] = tmp_path.iterdir()
    os.truncate(entry, entry.stat().st_size // 2)
    assert in_fork(count_compilations, gpu) == 1
    assert count_compilations(gpu) == 0


def test_no_damage_to_an_entry_goes_unseen(tmp_path):
    os.environ["GPUINT_CACHE_DIR"] = str(tmp_path)
    cache.fetch([b"other"], lambda: b"other code")
    [other] = tmp_path.iterdir()
    cache.fetch([b"key"], lambda: b"code")
    [entry] = set(tmp_path.iterdir()) - {other}
    whole = entry.read_bytes()
    cut = [whole[:end] for end in range(len(whole))]
    flipped = [whole[:i] + bytes([byte ^ 1]) + whole[i + 1 :] for i, byte in enumerate(whole)]
    for damaged in (*cut, *flipped, whole + b"\0", other.read_bytes()):
        entry.write_bytes(damaged)
        assert cache.fetch([b"key"], lambda: b"code") == b"code"
        assert entry.read_bytes() == whole

    entry.unlink()
    entry.mkdir()
    assert cache.fetch([b"key"], lambda: b"code") == b"code"
    assert set(tmp_path.iterdir()) == {entry, other}


def home(name, **env):
    env = {"GPUINT_CACHE_DIR": None, "XDG_CACHE_HOME": None, **env}
    return pytest.param(name, marks=pytest.mark.fresh(env=env))


# Not even root can make a file or a folder under /proc.
@pytest.mark.parametrize(
    "case",
    [
        home("read-only home", HOME="/proc/self"),
        home("missing home", HOME="/proc/nobody"),
        home("unknown user", HOME=None),
        home("read-only cache", GPUINT_CACHE_DIR="/proc/self/task"),
    ],
)
def test_a_kernel_runs_with_nowhere_to_keep_it(gpu, case):
    if case == "unknown user":
        pwd.getpwuid = mock.Mock(side_effect=KeyError)
    assert count_compilations(gpu) == 1
    assert "set GPUINT_CACHE_DIR" in gpuint.info()["cache"]


def test_code_is_not_kept_where_others_can_write(tmp_path):
    tmp_path.chmod(0o777)
    os.environ["GPUINT_CACHE_DIR"] = str(tmp_path)
    cache.fetch([b"key"], lambda: b"code")
    [private] = tmp_path.iterdir()
    assert stat.S_IMODE(private.stat().st_mode) == 0o700
    assert cache.fetch([b"key"], lambda: b"made again") == b"code"


def test_the_cache_is_bounded_and_loses_only_its_own_least_used_entries(tmp_path):
    os.environ["GPUINT_CACHE_DIR"] = str(tmp_path)
    cache._MOST_BYTES = 20 * 1000
    theirs = [tmp_path / name for name in ("0" * 64, "notes.part")]
    abandoned, in_progress = (tmp_path / f"gpuint-{name}.part" for name in "ab")
    for path in (*theirs, abandoned):
        path.write_bytes(bytes(1000))
        os.utime(path, (0, 0))
    in_progress.touch()
    make = mock.Mock(return_value=bytes(968))
    for k in range(200):
        for path in set(tmp_path.iterdir()) - {in_progress}:  # a second passes
            os.utime(path, (0, path.stat().st_mtime - 1))
        cache.fetch([b"often"], make)
        cache.fetch([b"%d" % k], make)
    assert make.call_count == 201
    assert 20 < len(list(tmp_path.iterdir())) < 80
    assert all(path.exists() for path in (*theirs, in_progress))
    assert not abandoned.exists()
