"""Numerical integration on NVIDIA GPUs, and on the CPU, for NumPy arrays.

Examples
--------
>>> import numpy as np, gpuint
>>> x = np.linspace(0, np.pi, 1001)
>>> print(f"{gpuint.trapz(np.sin(x), x):.5f}")
2.00000
"""

from gpuint import _startup, ode, orbits, psf, qmc, scatter, stencil, swarm
from gpuint._base.errors import AccuracyWarning, CompileError, DeviceError, TraceError
from gpuint._base.result import Fit, Result, Status
from gpuint._base.version import __version__ as __version__
from gpuint._cli.info import info
from gpuint._device.array import DeviceArray
from gpuint._device.buffers import empty, from_dlpack, to_device, zeros
from gpuint._device.cpu import set_num_threads
from gpuint._device.devices import devices, synchronize
from gpuint._device.exchange import stream
from gpuint._device.memory import memory_info, release_memory, set_memory_limit
from gpuint._fit import curve_fit
from gpuint._quad import (
    cubature,
    dblquad,
    fixed_quad,
    grad,
    jit,
    nquad,
    quad,
    tplquad,
    value_and_grad,
    vectorize,
)
from gpuint._sampled import cumulative_simpson, cumulative_trapezoid, simpson, trapezoid, trapz
from gpuint._tabulate import tabulate
from gpuint._trace.arguments import whole

__all__ = [
    "AccuracyWarning",
    "CompileError",
    "DeviceArray",
    "DeviceError",
    "Fit",
    "Result",
    "Status",
    "TraceError",
    "cubature",
    "cumulative_simpson",
    "cumulative_trapezoid",
    "curve_fit",
    "dblquad",
    "devices",
    "empty",
    "fixed_quad",
    "from_dlpack",
    "grad",
    "info",
    "jit",
    "memory_info",
    "nquad",
    "ode",
    "orbits",
    "psf",
    "qmc",
    "quad",
    "release_memory",
    "scatter",
    "set_memory_limit",
    "set_num_threads",
    "simpson",
    "stencil",
    "stream",
    "swarm",
    "synchronize",
    "tabulate",
    "to_device",
    "tplquad",
    "trapezoid",
    "trapz",
    "value_and_grad",
    "vectorize",
    "whole",
    "zeros",
]

_startup.start()
