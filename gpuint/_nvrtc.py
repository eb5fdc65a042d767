"""NVRTC, NVIDIA's run-time compiler, from a CUDA Toolkit or a wheel."""

import ctypes
import functools
from collections.abc import Mapping, Sequence

from gpuint._errors import CompileError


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
    """Return the library, or None. A failed search is tried again, so an install takes effect."""
    try:
        return _load()
    except (ImportError, OSError, RuntimeError, AttributeError):
        return None
