"""What `import gpuint` does once all of its names are there."""

import sys

from gpuint import _core
from gpuint._base import pickles
from gpuint._base.errors import DeviceError
from gpuint._cli.info import Info
from gpuint._compilers import kernels
from gpuint._device import array, cpu, exchange, memory
from gpuint._launch.jit import Jitted
from gpuint._quad import Vectorized
from gpuint._tabulate import Tabulated
from gpuint._trace.arguments import Whole
from gpuint.psf._interpolant import Interpolant
from gpuint.stencil._grid import PerStep

_PICKLED = (
    Info,
    Interpolant,
    Jitted,
    memory.MemoryInfo,
    PerStep,
    Tabulated,
    Vectorized,
    Whole,
    array._restore,
)


def start() -> None:
    """Connect the extension, apply the environment's settings, and name things for `pickle`."""
    _core.connect(array.DeviceArray, exchange.BFLOAT16, DeviceError, kernels.build)
    cpu.apply_environment()
    pickles.name_publicly(sys.modules["gpuint"], *_PICKLED)
    pickles.answer_old_names()
