from collections.abc import Callable
from typing import Any

import numpy as np

from gpuint._device.array import DeviceArray
from gpuint._device.inputs import Array
from gpuint._device.placement import Placement
from gpuint._device.spacing import Axis

_Dims = tuple[int, ...]
_Progress = Callable[[float], None]

class Handle:
    @property
    def shape(self) -> _Dims: ...
    @property
    def strides(self) -> _Dims: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def ptr(self) -> int: ...
    @property
    def _index(self) -> int: ...
    @property
    def _freed(self) -> bool: ...
    @property
    def _readonly(self) -> bool: ...
    def _on_host(self) -> np.ndarray[Any, Any]: ...
    def _lend(self) -> None: ...
    def free(self) -> None: ...
    def _view(self, offset: int, shape: _Dims, strides: _Dims, /) -> DeviceArray: ...

def connect(
    array: type[DeviceArray],
    bfloat16: np.dtype[Any],
    error: type[Exception],
    build: Callable[[str, str, int, int], bytes],
    /,
) -> None: ...
def kernel_sources() -> dict[str, bytes]: ...
def unload_program(number: int, /) -> None: ...
def count_gpus() -> tuple[int, int, str]: ...
def describe_gpu(index: int, /) -> tuple[str, int, int, int, int, tuple[int, ...]]: ...
def gpu_usage(index: int, /) -> tuple[int, int, int, int, int]: ...
def block_usage() -> tuple[int, int]: ...
def release_memory() -> None: ...
def set_limit(size: int, /) -> None: ...
def gpu_room(index: int, /) -> int: ...
def gpu_spare(index: int, /) -> int: ...
def follow_stream(handle: int, /) -> int: ...
def order_streams(index: int, first: int, then: int, /) -> None: ...
def from_capsule(capsule: object, readonly: bool, /) -> DeviceArray: ...
def from_address(
    address: int,
    shape: _Dims,
    strides: _Dims | None,
    dtype: np.dtype[Any],
    index: int,
    readonly: bool,
    owner: object,
    /,
) -> DeviceArray: ...
def find_gpu(address: int, /) -> int: ...
def to_capsule(array: Handle, versioned: bool, copied: bool, /) -> object: ...
def synchronize(index: int | None, /) -> None: ...
def count_threads() -> int: ...
def set_threads(count: int, /) -> None: ...
def simd_level() -> int: ...
def cap_simd(level: int, /) -> None: ...
def default_device() -> str: ...
def empty(where: Placement, shape: _Dims, dtype: np.dtype[Any], zeroed: bool, /) -> DeviceArray: ...
def copy(where: Placement, source: Array, /) -> Any: ...
def integrate(
    where: Placement,
    progress: _Progress | None,
    y: Array,
    rule: int,
    nan_policy: int,
    cumulative: bool,
    keepdims: bool,
    initial: object,
    /,
    *axes: Axis,
) -> Any: ...
def pupil_rings(
    layers: tuple[float, ...], v: float, planes: Any, breaks: Any, is_vectorial: bool, /
) -> np.ndarray[Any, Any]: ...
def mix_harmonics(rings: Any, terms: Any, mix: Any, /) -> np.ndarray[Any, Any]: ...

# csrc/python/psf_volume.c lists the arguments of these two.
def psf_fields(where: Placement, progress: _Progress, /, *arguments: Any) -> Any: ...
def psf_stack(where: Placement, progress: _Progress, /, *arguments: Any) -> Any: ...
def debye(
    where: Placement,
    progress: _Progress,
    optics: tuple[float, float, float, float, float],
    tol: float,
    x: Array,
    y: Array,
    sources: Array,
    grid: _Dims,
    shape: _Dims,
    dtype: np.dtype[Any],
    /,
) -> Any: ...
def light_field(
    where: Placement,
    progress: _Progress,
    optics: tuple[float, float, float, float, float],
    nodes: np.ndarray[Any, Any],
    matrix: np.ndarray[Any, Any],
    sources: np.ndarray[Any, Any],
    shape: _Dims,
    matmul: Callable[..., Any],
    cublas: bytes,
    /,
) -> Any: ...
def sobol(
    where: Placement,
    progress: _Progress,
    shape: _Dims,
    dtype: np.dtype[Any],
    first: int,
    draw_seed: Callable[[], int] | None,
    /,
) -> Any: ...
def count_inside(
    where: Placement,
    progress: _Progress,
    sequence: int,
    seed: int,
    first: int,
    end: int,
    stored: bool,
    curand: bytes,
    /,
) -> int: ...
def apply_stencil(
    where: Placement,
    progress: _Progress,
    u: Array,
    dtype: np.dtype[Any],
    axes: tuple[tuple[int, int, int, float], ...],
    cval: tuple[float, float],
    order: int,
    accuracy: int,
    numbers: np.ndarray[Any, Any] | None,
    /,
) -> Any: ...
def relax(
    where: Placement,
    progress: _Progress,
    rhs: Array,
    has_source: bool,
    u0: Array,
    dtype: np.dtype[Any],
    axes: int,
    dx: tuple[float, ...],
    rtol: float,
    most_sweeps: int,
    residuals: np.ndarray[Any, Any],
    statuses: np.ndarray[Any, Any],
    /,
) -> tuple[Any, int]: ...
def evolve(
    where: Placement,
    progress: _Progress,
    job: tuple[int, float, np.ndarray[Any, Any], tuple[Any, ...]],
    layout: tuple[Any, ...],
    modes: tuple[tuple[int, int], ...],
    cval: tuple[float, float],
    steps: int,
    recorded: np.ndarray[Any, Any] | None,
    trace_shape: _Dims,
    /,
) -> tuple[Any, ...]: ...
def scatter(
    where: Placement,
    target: Array,
    index: Array,
    values: Array,
    value_index: Array | None,
    counts: Array | None,
    update_counts: bool,
    /,
) -> tuple[int, bool]: ...
def gauss_legendre(n: int, /) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]: ...

# A `call` is described in csrc/python/function.c.
_Results = tuple[Any, Any, tuple[Any, ...], Any, Any, _Dims]

def map_function(call: tuple[Any, ...], /) -> _Results: ...
def solve_function(call: tuple[Any, ...], /) -> _Results: ...
def minimize_function(
    call: tuple[Any, ...],
    dimensions: int,
    iterations: int,
    is_ring: bool,
    target: float,
    seed: int,
    /,
) -> _Results: ...
def adapt_function(
    call: tuple[Any, ...], dimensions: int, rtol: float, atol: float, limit: int, breaks: int, /
) -> _Results: ...
def sample_function(
    call: tuple[Any, ...],
    dimensions: int,
    outputs: int,
    kept: int,
    rtol: float,
    atol: float,
    most: int,
    is_fixed: bool,
    replicates: int,
    is_sobol: bool,
    seed: int,
    part: tuple[Any, ...] | None,
    /,
) -> _Results: ...
