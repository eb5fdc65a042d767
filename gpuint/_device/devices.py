"""Naming devices, and finding out whether a GPU can be used. Inside gpuint a device is a number."""

import contextvars
import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from gpuint import _core
from gpuint._base.errors import DeviceError, warn
from gpuint._compilers import nvrtc, wheels

CPU = -1
OLDEST_ARCHITECTURE = 60
_LEAST_ROOM = 32 << 20  # the step by which the driver grows a pool

_accepted = {"cpu": CPU}  # the names whose devices have passed every check
_refused: set[int] = set()  # GPUs that gave no context. Asking is slow, so only a name does again
_warned: set[str] = set()
own_gpu = contextvars.ContextVar("own_gpu", default=CPU)  # of the Dask worker that runs this task


class Gpu(NamedTuple):
    """What the driver says of a GPU."""

    name: str
    architecture: int
    multiprocessors: int
    slowdown: int  # of a multiprocessor in float64, against an H100's
    memory: int
    address: tuple[int, ...]  # on the PCI bus, which is the same in every process


@functools.cache
def describe(index: int) -> Gpu:
    """Return the facts of a GPU that the driver has counted."""
    return Gpu(*_core.describe_gpu(index))


def device_name(index: int) -> str:
    """Return "cpu", "cuda:0" and so on."""
    return "cpu" if index == CPU else f"cuda:{index}"


def extra_for(gpu: Gpu, driver: int) -> str:
    """Return the extra that brings the right NVRTC, cuRAND and cuBLAS."""
    return "cuda13" if driver >= 13000 and gpu.architecture >= 75 else "cuda12"


def _open(index: int) -> int:
    """Make a GPU's context, unless it has one, and return the bytes that the card has to spare."""
    try:
        spare = _core.gpu_spare(index)
    except (DeviceError, MemoryError) as error:
        _refused.add(index)
        for name, accepted in list(_accepted.items()):
            if accepted == index:
                _accepted.pop(name, None)
        raise DeviceError(
            f"cuda:{index} cannot be opened: {error}. See in nvidia-smi whether it is full, or "
            "another process has it in exclusive mode"
        ) from None
    _refused.discard(index)
    return spare


def check_gpu(index: int) -> None:
    """Raise DeviceError, with the cause and the cure, unless a GPU is ready for use."""
    count, driver, why_none = _core.count_gpus()
    if why_none:
        raise DeviceError(why_none)
    if index >= count:
        present = ", ".join(map(device_name, range(CPU, count)))
        raise DeviceError(f"there is no cuda:{index}. This process has {present}")
    gpu = describe(index)
    found = f"found an {gpu.name} (driver for CUDA {driver // 1000}.{driver % 1000 // 10})"
    if gpu.architecture < OLDEST_ARCHITECTURE:
        raise DeviceError(
            f'{found}, but gpuint needs compute capability 6.0 or later. Use device="cpu"'
        )
    if index in _refused:
        _open(index)
    if nvrtc.choose(gpu.architecture, driver):
        return
    cure = wheels.cure(nvrtc.PACKAGE, extra_for(gpu, driver), "nvrtc")
    if (copy := nvrtc.find()) is None:
        raise DeviceError(f"{found} but no NVRTC. {cure}")
    problem = copy.objection(gpu.architecture, driver)
    raise DeviceError(f"{found}, but {copy} at {copy.path} {problem}. {cure}")


def number_of(device: object, argument: str = "device") -> int:
    """Return the number of the device that a user named, which may be another machine's."""
    match = isinstance(device, str) and re.fullmatch(r"cpu|cuda(?::([0-9]{1,9}))?", device)
    if not match:
        raise (ValueError if isinstance(device, str) else TypeError)(
            f'{argument} is {device!r}, but must be "cpu", "cuda", or "cuda:" and a number'
        )
    return CPU if device == "cpu" else int(match[1] or 0)


def resolve(device: str, argument: str = "device") -> int:
    """Return the same, once the device is known to work here."""
    if not isinstance(device, str) or (index := _accepted.get(device)) is None:
        check_gpu(index := number_of(device, argument))
        _accepted[device] = index
    return index


def _warn_once(problems: list[str]) -> None:
    if problems and _warned.isdisjoint(problems):
        _warned.update(problems)
        warn(f"gpuint is not using a GPU: {problems[0]}", RuntimeWarning)


def usable_gpus() -> list[int]:
    """Return the GPUs that work, a Dask worker's own first. Others get a warning, once.

    This makes no context, which would take memory on every card, and the whole of an exclusive one.
    """
    usable, problems = [], []
    try:
        count = _core.count_gpus()[0]
    except DeviceError as error:
        count, problems = 0, [str(error)]
    for index in range(count):
        try:
            if index not in _refused:
                usable.append(resolve(device_name(index)))
        except DeviceError as error:
            problems.append(str(error))
    _warn_once(problems)
    if (own := own_gpu.get()) in usable:
        usable.sort(key=lambda index: index != own)
    return usable


def cuda_has_started() -> bool:
    """Say whether gpuint has already found a GPU that works."""
    return len(_accepted) > 1


def first_with_room(gpus: Iterable[int], size: int = 0) -> int:
    """Return the first of `gpus` that opens and has `size` bytes to spare, or else the CPU."""
    chosen, problems = CPU, []
    for index in gpus:
        try:
            if _open(index) >= size + _LEAST_ROOM:
                chosen = index
                break
            problems.append(f"cuda:{index} is too full. See in nvidia-smi what holds its memory")
        except DeviceError as error:
            problems.append(str(error))
    _warn_once(problems)
    return chosen


def default_home(device: str | None, size: int = 0) -> int:
    """Return the device named, or else GPUINT_DEVICE, or else one with room for `size` bytes."""
    if device is not None:
        return resolve(device)
    preferred = _core.default_device()
    if preferred:
        return resolve(preferred, "GPUINT_DEVICE")
    return first_with_room(usable_gpus(), size)


def devices() -> list[str]:
    """Return the devices that can be used, such as ``["cpu", "cuda:0"]``.

    `info` says why a GPU is missing from the list.

    Examples
    --------
    >>> import gpuint
    >>> gpuint.devices()[0]
    'cpu'
    """
    return [device_name(index) for index in (CPU, *sorted(usable_gpus()))]


def synchronize(device: str | None = None) -> None:
    """Wait until a GPU has done the work queued on it.

    Only timing needs this: reading a result waits by itself.

    Parameters
    ----------
    device : str, optional
        By default, every GPU that gpuint has used.
    """
    if device is None:
        _core.synchronize(None)
    elif (index := resolve(device)) != CPU:
        _core.synchronize(index)
