"""Where a call runs, and what kind of array it returns."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

from gpuint import _core
from gpuint._core import Handle
from gpuint._device.devices import (
    CPU,
    cuda_has_started,
    describe,
    device_name,
    first_with_room,
    resolve,
    usable_gpus,
)
from gpuint._device.inputs import Array, as_output

_log = logging.getLogger("gpuint")

GPU_LATENCY = 6e-5  # seconds, of the shortest call on host data
_MOST_MULTIPROCESSORS = 20  # no more are counted on, since few calls fill a large card
_WORKING_BYTES = 512 << 20  # a call's scratch, its code, and the stacks that the driver keeps

# The device, whether a new result is a DeviceArray, a view of `out`, and the user's own `out`.
Placement = tuple[int, bool, Array | None, object]


class Work(NamedTuple):
    """A rough size for a call that a GPU could speed up although its data is on the host."""

    core_seconds: float
    bytes_in: int = 0
    bytes_out: int = 0
    streams: bool = False  # whether it can pass through the GPU in pieces
    threads: int = 2**31  # how many could work on it at once
    compiles: bool = False  # a user's function: the CPU needs a C compiler, and a GPU gains more
    rounds: int = 0  # of kernels, one after another
    float64: bool = False  # whether that arithmetic bounds it, as it does all that `compiles`


def place(
    function: str,
    device: str | None,
    out: object,
    inputs: Iterable[object],
    work: Work | None = None,
) -> Placement:
    """Apply the rules of docs/devices.md. Inputs that are not DeviceArrays are on the host."""
    target = None if out is None else as_output(out)
    if device is not None:
        index = resolve(device)
        handle = index != CPU
    else:
        index, handle = CPU, False
        for array in inputs:
            if isinstance(array, Handle):
                home = array._index
                if CPU != index != home != CPU:
                    raise ValueError(
                        f"the inputs of {function} are on {device_name(index)} and "
                        f"{device_name(home)}. Pass device= to say where it should run"
                    )
                index, handle = index if home == CPU else home, True
        if handle:
            pass
        elif target is not None and isinstance(target, Handle):
            index = target._index
        elif preferred := _core.default_device():
            index = resolve(preferred, "GPUINT_DEVICE")
        elif work is not None:
            index = _faster_device(work)
    if _log.isEnabledFor(logging.DEBUG):
        _log.debug("%s runs on %s", function, device_name(index))
    return index, handle, target, out


def _gpu_seconds(work: Work, threads: int, multiprocessors: float) -> float:
    """Estimate the time on a GPU that is worth so many of an H100's multiprocessors."""
    upload = min(25e9, 4.4e9 * threads**0.8)  # the threads copy it into pinned memory first
    cores = (15 if work.compiles else 5) * min(multiprocessors, _MOST_MULTIPROCESSORS)
    return (
        GPU_LATENCY
        + 1e-5 * work.rounds
        + work.core_seconds / min(cores, max(work.threads, 1) / 60)
        + work.bytes_in / upload
        + work.bytes_out / 38e9
    )


def _faster_device(work: Work) -> int:
    """Compare two estimates. Their rates were fitted on 16-core servers with an H100."""
    if work.compiles:
        from gpuint._compilers import host_compiler

        if not host_compiler.available():
            return first_with_room(usable_gpus())
    threads = _core.count_threads()
    on_cpu = max(work.core_seconds / threads**0.88, work.bytes_out / 20e9)
    least_gain = 0 if cuda_has_started() else 1e-3

    def wins(multiprocessors: float) -> bool:
        on_gpu = _gpu_seconds(work, threads, multiprocessors)
        return on_cpu - on_gpu >= max(0.1 * on_gpu, least_gain)

    def is_faster(index: int) -> bool:
        gpu = describe(index)
        worth = gpu.multiprocessors / (gpu.slowdown if work.compiles or work.float64 else 1)
        return worth >= _MOST_MULTIPROCESSORS or wins(worth)

    if not wins(_MOST_MULTIPROCESSORS):  # so no GPU would, and CUDA need not start
        return CPU
    index = first_with_room(filter(is_faster, usable_gpus()), _WORKING_BYTES)
    if index == CPU or work.streams:
        return index
    return index if work.bytes_in + work.bytes_out < _core.gpu_room(index) / 2 else CPU
