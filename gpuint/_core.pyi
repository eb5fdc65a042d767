from collections.abc import Callable
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Unpack

from gpuint._base.aliases import Complexes, Floats, Integers, Shape, Statuses
from gpuint._device.array import DeviceArray
from gpuint._device.inputs import Array
from gpuint._device.placement import Placement
from gpuint._device.spacing import Axis
from gpuint._ir.recipe import Layout

_Progress = Callable[[float], None]
_Optics = tuple[float, float, float, float, float]

# The rule, the NaN policy, whether it is cumulative, keepdims, initial, and then the axes.
_Method = tuple[int, int, bool, bool, object, Unpack[tuple[Axis, ...]]]

class Handle:
    @property
    def shape(self) -> Shape: ...
    @property
    def strides(self) -> Shape: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def dtype(self) -> np.dtype: ...
    @property
    def ptr(self) -> int: ...
    @property
    def _index(self) -> int: ...
    @property
    def _freed(self) -> bool: ...
    @property
    def _readonly(self) -> bool: ...
    def _on_host(self) -> np.ndarray: ...
    def _lend(self) -> None: ...
    def free(self) -> None: ...
    def _view(self, offset: int, shape: Shape, strides: Shape, /) -> DeviceArray: ...

def connect(
    array: type[DeviceArray],
    bfloat16: np.dtype,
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
def from_capsule(capsule: object, readonly: bool, orders: bool = False, /) -> DeviceArray: ...
def from_address(
    address: int,
    shape: Shape,
    strides: Shape | None,
    dtype: np.dtype,
    index: int,
    readonly: bool,
    owner: object,
    orders: bool = False,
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
def empty(where: Placement, shape: Shape, dtype: np.dtype, zeroed: bool, /) -> DeviceArray: ...
@overload
def copy(where: tuple[int, Literal[True], None, None], source: Array, /) -> DeviceArray: ...
@overload
def copy(where: Placement, source: Array, /) -> object: ...
def cast(where: Placement, to: Array, source: Array, /) -> None: ...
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
) -> object: ...
def spread(
    where: Placement, lines: Array, shape: Shape, axis: int, dx: float, x: Array | None, /
) -> object: ...
def pupil_rings(
    layers: tuple[float, ...],
    v: float,
    planes: Floats,
    breaks: Floats | None,
    vectorial: bool,
    by_ns: bool,
    is_interpolating: bool,
    /,
) -> Complexes: ...
def mix_harmonics(rings: Complexes, terms: Complexes, mix: Complexes, /) -> Complexes: ...
def read_measured_pupil(
    coefficients: Complexes, radius: float, rho: Floats, phi: Floats, /
) -> Complexes: ...

# csrc/python/psf_volume.c lists the arguments of these two.
def psf_fields(
    where: Placement, progress: _Progress, /, *arguments: object
) -> Complexes | DeviceArray: ...
def psf_stack(where: Placement, progress: _Progress, /, *arguments: object) -> object: ...
def guess_spots(where: Placement, /, *arguments: object) -> None: ...
def judge_spots(where: Placement, /, *arguments: object) -> None: ...
def debye(
    where: Placement,
    progress: _Progress,
    optics: _Optics,
    tol: float,
    x: Array,
    y: Array,
    sources: Array,
    grid: Shape,
    has_gradient: bool,
    shape: Shape,
    dtype: np.dtype,
    /,
) -> object: ...
def light_field(
    where: Placement,
    progress: _Progress,
    optics: _Optics,
    nodes: Floats,
    matrix: NDArray[np.complex64],
    sources: Floats,
    shape: Shape,
    matmul: np.ufunc,
    cublas: bytes,
    /,
) -> object: ...
def sobol(
    where: Placement,
    progress: _Progress,
    shape: Shape,
    dtype: np.dtype,
    first: int,
    draw_seed: Callable[[], int] | None,
    /,
) -> object: ...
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
    dtype: np.dtype,
    axes: tuple[tuple[int, int, int, float], ...],
    cval: tuple[float, float],
    order: int,
    accuracy: int,
    numbers: Floats | Complexes | None,
    /,
) -> object: ...
def relax(
    where: Placement,
    progress: _Progress,
    rhs: Array,
    has_source: bool,
    u0: Array,
    dtype: np.dtype,
    axes: int,
    dx: tuple[float, ...],
    rtol: float,
    most_sweeps: int,
    residuals: Floats,
    statuses: Statuses,
    /,
) -> tuple[object, int]: ...
def solve_poisson(
    where: Placement,
    progress: _Progress,
    rhs: Array,
    u0: Array,
    dtype: np.dtype,
    axes: tuple[tuple[float, ...], ...],
    rtol: float,
    rhs_ulp: float,
    residuals: Floats,
    statuses: Statuses,
    /,
) -> tuple[object, int]: ...
def evolve(
    where: Placement,
    progress: _Progress,
    job: tuple[int, float, Floats, tuple[tuple[object, ...] | None, ...]],
    layout: Layout,
    modes: tuple[tuple[int, int], ...],
    steps: int,
    every: int,
    result_shape: Shape,
    recorded: Integers | None,
    trace_shape: Shape,
    /,
) -> tuple[object, ...]: ...
def scatter(
    where: Placement,
    target: Array,
    index: Array,
    values: Array,
    value_index: Array | None,
    is_mean: bool,
    counts: Array | None,
    update_counts: bool,
    /,
) -> tuple[int, bool]: ...
def gauss_legendre(n: int, /) -> tuple[Floats, Floats]: ...

# A `call` is described in csrc/python/function.c.
_Results = tuple[Any, Any, tuple[Any, ...], Any, Any, Shape, int]

def map_function(call: tuple[Any, ...], /) -> _Results: ...
def solve_function(call: tuple[Any, ...], /) -> _Results: ...
def fit_function(
    call: tuple[Any, ...],
    rtol: float,
    iterations: int,
    is_absolute: bool,
    parameters: int,
    shape: tuple[int, ...],
    threads: int,
    chunks: int,
    /,
) -> _Results: ...
def polish_function(
    call: tuple[Any, ...],
    dimensions: int,
    iterations: int,
    has_gradient: bool,
    target: float,
    seed: int,
    /,
) -> _Results: ...
def minimize_function(
    call: tuple[Any, ...],
    dimensions: int,
    iterations: int,
    is_ring: bool,
    target: float,
    seed: int,
    /,
) -> _Results: ...
def adapt_logarithm(
    call: tuple[Any, ...], rtol: float, atol: float, limit: int, /
) -> tuple[Any, ...]: ...
def adapt_function(
    call: tuple[Any, ...],
    dimensions: int,
    rtol: float,
    atol: float,
    limit: int,
    breaks: int,
    backoff: np.ndarray | None,
    nests: bool,
    /,
) -> _Results: ...
def sample_function(
    call: tuple[Any, ...],
    dimensions: int,
    outputs: int,
    materialised: int,
    rtol: float,
    atol: float,
    most: int,
    is_fixed: bool,
    replicates: int,
    adapts: int,
    is_sobol: bool,
    is_log: bool,
    is_guarded: bool,
    seed: int,
    part: tuple[Any, ...] | None,
    /,
) -> _Results: ...
