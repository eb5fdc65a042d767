"""NVRTC, NVIDIA's run-time compiler, from a CUDA Toolkit or a wheel."""

import contextlib
import ctypes
import functools
import itertools
from collections.abc import Mapping, Sequence

from gpuint._base.errors import CompileError
from gpuint._compilers import wheels

PACKAGE = "cuda-nvrtc"

chosen: dict[int, "Nvrtc"] = {}  # for each architecture of a GPU that has passed its checks


def _strings(values: Sequence[bytes]) -> "ctypes.Array[ctypes.c_char_p]":
    return (ctypes.c_char_p * len(values))(*values)


class Nvrtc:
    """One loaded copy of the library."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._library = ctypes.CDLL(path)
        self._library.nvrtcGetErrorString.restype = ctypes.c_char_p
        major, minor, count = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
        self._call("nvrtcVersion", ctypes.byref(major), ctypes.byref(minor))
        self.version = (major.value, minor.value)
        self._call("nvrtcGetNumSupportedArchs", ctypes.byref(count))
        architectures = (ctypes.c_int * count.value)()
        self._call("nvrtcGetSupportedArchs", architectures)
        self.architectures: list[int] = sorted(architectures)

    def _call(self, function: str, *arguments: object) -> None:
        if result := getattr(self._library, function)(*arguments):
            raise CompileError(f"{function}: {self._library.nvrtcGetErrorString(result).decode()}")

    def _read(self, program: ctypes.c_void_p, what: str) -> bytes:
        size = ctypes.c_size_t()
        self._call(f"nvrtcGet{what}Size", program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        self._call(f"nvrtcGet{what}", program, buffer)
        return buffer.raw

    def objection(self, architecture: int, driver: int) -> str | None:
        """Return why it cannot serve a GPU, if it cannot."""
        if self.version[0] > driver // 1000:
            return "is newer than the driver"
        if self.version[0] < 12 or architecture not in self.architectures:
            return f"cannot compile gpuint's kernels for it (sm_{architecture})"
        return None

    def compile(self, file: str, sources: Mapping[str, bytes], options: Sequence[str]) -> bytes:
        """Return machine code for `file`, one of `sources`; it may include the others."""
        if self.version >= (12, 9):
            options = [*options, "--no-cache"]  # its own cache would start the driver
        program = ctypes.c_void_p()
        self._call(
            "nvrtcCreateProgram",
            ctypes.byref(program),
            sources[file],
            file.encode(),
            len(sources),
            _strings(list(sources.values())),
            _strings([name.encode() for name in sources]),
        )
        try:
            flags = _strings([option.encode() for option in options])
            if self._library.nvrtcCompileProgram(program, len(options), flags):
                log = self._read(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
                raise CompileError(f"{self} failed on {file} with {' '.join(options)}:\n{log}")
            return self._read(program, "CUBIN")
        finally:
            self._library.nvrtcDestroyProgram(ctypes.byref(program))

    def __str__(self) -> str:
        return f"NVRTC {self.version[0]}.{self.version[1]}"


@functools.cache
def _load() -> Nvrtc:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    return Nvrtc(str(load_nvidia_dynamic_lib("nvrtc").abs_path))


def find() -> Nvrtc | None:
    """Return the usual copy, or None. A failed search is tried again, so an install counts."""
    try:
        return _load()
    except (ImportError, OSError, RuntimeError, AttributeError):
        return None


def _from_wheel(extra: str) -> Nvrtc | None:
    if path := wheels.find_library(PACKAGE, extra, "nvrtc"):
        with contextlib.suppress(OSError, AttributeError):
            if builtins := wheels.find_library(PACKAGE, extra, "nvrtc-builtins"):
                ctypes.CDLL(builtins)  # which NVRTC 13.0 does not look for beside itself
            return Nvrtc(path)
    return None


def choose(architecture: int, driver: int) -> bool:
    """Look for a copy that serves a GPU, and say whether `chosen` has one."""
    if architecture not in chosen and (usual := find()):
        extras = ("cuda13", "cuda12") if driver >= 13000 else ("cuda12",)
        for copy in itertools.chain([usual], map(_from_wheel, extras)):
            if copy and not copy.objection(architecture, driver):
                chosen.setdefault(architecture, copy)
                break
    return architecture in chosen
