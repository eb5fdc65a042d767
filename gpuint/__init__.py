"""Numerical integration on NVIDIA GPUs, and on the CPU, for NumPy arrays.

>>> import numpy as np, gpuint
>>> x = np.linspace(0, np.pi, 1001)
>>> print(f"{gpuint.trapz(np.sin(x), x):.5f}")
2.00000
"""

from gpuint import _core, _cpu, _kernels, psf, qmc
from gpuint._buffers import empty, to_device, zeros
from gpuint._cpu import set_num_threads
from gpuint._device_array import DeviceArray
from gpuint._devices import devices, synchronize
from gpuint._errors import CompileError, DeviceError
from gpuint._info import info
from gpuint._sampled import trapezoid, trapz

__version__ = "0.1.0"

__all__ = [
    "CompileError",
    "DeviceArray",
    "DeviceError",
    "devices",
    "empty",
    "info",
    "psf",
    "qmc",
    "set_num_threads",
    "synchronize",
    "to_device",
    "trapezoid",
    "trapz",
    "zeros",
]

_core.connect(DeviceArray, DeviceError, _kernels.build)
_cpu.apply_environment()
