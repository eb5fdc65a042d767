"""Finding cuRAND and cuBLAS in a CUDA Toolkit or a wheel. The extension calls them."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Sequence
from typing import NamedTuple

from gpuint import _core
from gpuint._base.errors import DeviceError, warn
from gpuint._compilers import wheels
from gpuint._device.devices import CPU, describe, extra_for
from gpuint._device.placement import Placement, Work, place


class Library(NamedTuple):
    """One of NVIDIA's libraries, which only some calls need."""

    name: str
    first_for_cuda_13: tuple[int, int]
    user: str  # what needs it
    instead: str  # what does without


CURAND = Library("cuRAND", (10, 4), 'method="stored"', 'method="inline"')
CUBLAS = Library("cuBLAS", (13, 0), "light_field", 'device="cpu"')


class _Copy(NamedTuple):
    name: str
    path: str
    version: tuple[int, int]

    def __str__(self) -> str:
        return f"{self.name} {self.version[0]}.{self.version[1]} at {self.path}"


_chosen: dict[tuple[str, str], _Copy] = {}  # by the library's name, and the extra that a GPU needs


def _open(name: str, path: str) -> _Copy:
    get_property = getattr(ctypes.CDLL(path), f"{name.lower()}GetProperty")
    major, minor = ctypes.c_int(), ctypes.c_int()
    get_property(0, ctypes.byref(major))
    get_property(1, ctypes.byref(minor))
    return _Copy(name, path, (major.value, minor.value))


@functools.cache
def _load(name: str) -> _Copy:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    return _open(name, str(load_nvidia_dynamic_lib(name.lower()).abs_path))


def _find(library: Library) -> _Copy | None:
    """Return the library, or None. A failed search is tried again, so an install takes effect."""
    try:
        return _load(library.name)
    except (ImportError, OSError, RuntimeError, AttributeError):
        return None


def report(library: Library) -> str:
    """Return its line in `info`."""
    used = sorted({str(copy) for copy in _chosen.values() if copy.name == library.name})
    missing = f"not found (only {library.user} on a GPU needs it)"
    return "; ".join(used) or str(_find(library) or missing)


def _choose(library: Library, extra: str) -> _Copy:
    """Return a copy for the GPUs that an extra serves, or raise DeviceError with the cure."""
    copy, package = _find(library), library.name.lower()
    if copy is None:
        raise DeviceError(
            f"{library.user} needs {library.name} on a GPU, and none was found. "
            f'Run: pip install "gpuint[{extra}]", or use {library.instead}'
        )
    if extra == "cuda13" or copy.version < library.first_for_cuda_13:
        return copy
    if path := wheels.find_library(package, extra, package):
        with contextlib.suppress(OSError, AttributeError):
            return _open(library.name, path)
    cure = wheels.cure(package, extra, package)
    raise DeviceError(f"{copy} is too new for this GPU or its driver. {cure}")


def _path_for(library: Library, index: int) -> bytes:
    extra = extra_for(describe(index), _core.count_gpus()[1])
    if (library.name, extra) not in _chosen:
        _chosen[library.name, extra] = _choose(library, extra)
    return os.fsencode(_chosen[library.name, extra].path)


def place_with(
    library: Library,
    function: str,
    device: str | None,
    out: object,
    inputs: Sequence[object],
    work: Work | None,
) -> tuple[Placement, bytes]:
    """Return where a call runs, and the library's path if that is a GPU.

    Without the library, a GPU that was chosen only for its speed gives way, with a warning.
    """
    where = place(function, device, out, inputs, work)
    try:
        return where, b"" if where[0] == CPU else _path_for(library, where[0])
    except DeviceError as error:
        where = place(function, device, out, inputs)
        if where[0] != CPU:
            raise
        warn(f"gpuint is not using a GPU: {error}", RuntimeWarning)
        return where, b""
