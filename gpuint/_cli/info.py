"""What gpuint found on this machine."""

import os
import sys

import numpy as np

from gpuint import _core
from gpuint._base.errors import DeviceError
from gpuint._base.version import __version__
from gpuint._compilers import nvrtc
from gpuint._device import libraries
from gpuint._device.cpu import SIMD_LEVELS
from gpuint._device.devices import check_gpu, describe, device_name


class Info(dict[str, str]):
    """A dictionary that prints as a table."""

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        return "\n".join(f"{key:{width}}  {value}" for key, value in self.items())

    def _repr_pretty_(self, printer: object, cycle: bool) -> None:
        printer.text(repr(self))  # type: ignore[attr-defined]


def _gpus() -> dict[str, str]:
    try:
        count, driver, why_none = _core.count_gpus()
    except DeviceError as error:
        return {"driver": f"unusable: {error}"}
    found = {"driver": why_none or f"for CUDA {driver // 1000}.{driver % 1000 // 10}"}
    for index in range(count):
        gpu = describe(index)
        try:
            check_gpu(index)
            line = (
                f"{gpu.name}, sm_{gpu.architecture}, {gpu.multiprocessors} multiprocessors, "
                f"{gpu.memory / 1e9:.1f} GB"
            )
        except DeviceError as error:
            line = f"unusable: {error}"
        found[device_name(index)] = line
    return found


def info() -> Info:
    """Return versions, devices, and the libraries found or why not. Paste it into a bug report.

    Examples
    --------
    >>> import gpuint
    >>> gpuint.info()["gpuint"] == gpuint.__version__
    True
    """
    from gpuint._compilers import cache, host_compiler

    gpus = _gpus()
    copies = [*nvrtc.chosen.values()] or filter(None, [nvrtc.find()])
    found = "; ".join(sorted({f"{copy} at {copy.path}" for copy in copies}))
    return Info(
        gpuint=__version__,
        python=f"{sys.version.split()[0]} on {sys.platform} {os.uname().machine}",
        numpy=np.__version__,
        cpu=f"{_core.count_threads()} threads, {SIMD_LEVELS[_core.simd_level()]}",
        **gpus,
        nvrtc=found or "not found (only a GPU needs it)",
        curand=libraries.report(libraries.CURAND),
        cublas=libraries.report(libraries.CUBLAS),
        cc=host_compiler.describe(),
        cache=cache.describe(),
        **{name: value for name, value in os.environ.items() if name.startswith("GPUINT_")},
    )
