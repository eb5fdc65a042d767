"""The host's C compiler, which builds users' functions for the CPU."""

import contextlib
import functools
import importlib.util
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpuint import _core
from gpuint._base.errors import CompileError
from gpuint._compilers import cache

# They follow those of $CC. Fast maths is some compilers' default, as Intel's. Turning it off resets
# the three flags after it.
_FLAGS = (
    "-std=gnu11 -O2 -ftree-vectorize -fno-fast-math -fno-math-errno -fno-trapping-math "
    "-ffp-contract=off -fPIC -shared -fvisibility=hidden"
)

# By SIMD level, as in csrc/runtime/simd.h. Other processors than x86-64 are always at the first.
_INSTRUCTION_SETS = (
    "",
    "-mavx2 -mfma -mbmi2",
    "-mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mbmi2 -mprefer-vector-width=512",
)

_CURE = 'install gcc or clang, or run: pip install "gpuint[cc]"'


@dataclass(frozen=True)
class HostCompiler:
    """A command that compiles C, and the files that tell its version."""

    command: tuple[str, ...]
    files: tuple[str, ...]

    def identity(self) -> list[str]:
        """Return what changes when the machine code might, without starting the compiler."""
        facts = [os.uname().machine, *self.command]
        for file in self.files:
            with contextlib.suppress(OSError):
                status = os.stat(file)
                facts.append(f"{os.path.realpath(file)} {status.st_size} {status.st_mtime_ns}")
        if any(word.endswith("=native") for word in self.command):
            facts.append(os.uname().nodename)  # unlike machines may share a cache
        return facts

    def compile(self, file: str, sources: Mapping[str, bytes], options: Sequence[str]) -> bytes:
        """Return a shared library made of `file`, one of `sources`; it may include the others."""
        command = [*self.command, *options, "-I.", "-x", "c", file, "-o", "library.so", "-lm"]
        try:
            # Not a TemporaryDirectory, which a child forked meanwhile would remove as it exits.
            folder = Path(tempfile.mkdtemp(prefix="gpuint-"))
            try:
                for name, text in sources.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(text)
                status = _run(command, folder)
                if status == 0 and (folder / "library.so").exists():
                    return (folder / "library.so").read_bytes()
                log = (folder / "log").read_text(errors="replace").strip()
            finally:
                shutil.rmtree(folder, ignore_errors=True)
        except OSError as error:
            raise CompileError(
                f"could not run {self} in a temporary folder: {error}. Check CC and TMPDIR"
            ) from None
        raise CompileError(
            f"{self} failed on {file} with {' '.join(options)}:\n"
            + (log or f"it ended with status {status}, and gave no library and no message")
        )

    def __str__(self) -> str:
        return shlex.join(self.command)


def _environment(folder: Path) -> dict[str, str]:
    """Keep the compiler's own files in `folder`, so that a killed one leaves none behind."""
    environment = {**os.environ, "TMPDIR": str(folder), "ZIG_LOCAL_CACHE_DIR": str(folder)}
    environment.pop("LD_PRELOAD", None)  # a sanitizer or a profiler that is meant for Python
    # Zig builds its support libraries once, and fails if it has nowhere to put them.
    home = cache.writable_folder() or folder
    environment.setdefault("ZIG_GLOBAL_CACHE_DIR", str(home.absolute() / "zig"))
    return environment


def _run(command: Sequence[str], folder: Path) -> int:
    """Run a command in `folder`, with its output in the file "log" there. Return its status."""
    with open(folder / "log", "wb") as log:  # a pipe would stay open in a child forked meanwhile
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=_environment(folder),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # so that its passes can be ended with it
        )
    try:
        return process.wait()
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _named(setting: str, path: str | None) -> HostCompiler:
    try:
        name, *rest = shlex.split(setting)
    except ValueError as error:
        raise CompileError(f"CC is {setting!r}, which is not a command: {error}") from None
    program = shutil.which(name, path=path)
    if program is None:
        raise CompileError(
            f"CC is {setting!r}, but there is no program {name!r}. Correct CC, or unset it and "
            + _CURE
        )
    program = os.path.abspath(program)
    wrapped = filter(None, (shutil.which(word, path=path) for word in rest))  # as in "ccache gcc"
    return HostCompiler((program, *rest), (program, *wrapped))


@functools.lru_cache(maxsize=1)
def _search(setting: str, path: str | None) -> HostCompiler:
    if setting:
        return _named(setting, path)
    for name in ("cc", "gcc", "clang"):
        if shutil.which(name, path=path):
            return _named(name, path)
    zig = importlib.util.find_spec("ziglang")
    if zig and zig.origin:
        # Left alone, Zig would use all of this processor's instructions.
        command = (sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline")
        return HostCompiler(command, (str(Path(zig.origin).with_name("zig")),))
    raise CompileError(
        "running a function on the CPU needs a C compiler, but CC is not set and cc, gcc and "
        f"clang are not on the path. Set CC, {_CURE}"
    )


def find() -> HostCompiler:
    """Return the compiler, or raise CompileError. A failed search is tried again."""
    return _search(os.environ.get("CC", "").strip(), os.environ.get("PATH"))


def available() -> bool:
    """Return whether there is a compiler. This starts no process."""
    try:
        find()
    except CompileError:
        return False
    return True


def describe() -> str:
    """Return the compiler's command, or why there is none."""
    try:
        return str(find())
    except CompileError as error:
        return f"not found: {error}"


def options() -> list[str]:
    """Return the flags for the instruction set in use."""
    return f"{_FLAGS} {_INSTRUCTION_SETS[_core.simd_level()]}".split()
