"""How much memory gpuint holds, and giving it back."""

import os
from typing import NamedTuple

from gpuint import _core
from gpuint._base.numbers import as_count
from gpuint._device.devices import CPU, default_home


class MemoryInfo(NamedTuple):
    """What `memory_info` returns, in bytes."""

    total: int
    """The device's memory."""
    free: int
    """What no program holds."""
    used: int
    """What gpuint's live arrays take. On the CPU, only large results are counted."""
    cached: int
    """What gpuint keeps for reuse, until `release_memory`."""


def memory_info(device: str | None = None) -> MemoryInfo:
    """Return a device's total and free memory, and gpuint's share.

    Parameters
    ----------
    device : str, optional
        By default the one that `to_device` would choose.

    Examples
    --------
    >>> import gpuint
    >>> gpuint.release_memory()
    >>> gpuint.memory_info("cpu").cached
    0
    """
    index = default_home(device)
    if index == CPU:
        page = os.sysconf("SC_PAGESIZE")
        total, free = os.sysconf("SC_PHYS_PAGES") * page, os.sysconf("SC_AVPHYS_PAGES") * page
        return MemoryInfo(total, free, *_core.block_usage())
    used, _, reserved, free, total = _core.gpu_usage(index)
    return MemoryInfo(total, free, used, reserved - used)


def release_memory() -> None:
    """Give back the memory that is kept for reuse, on every device. Live arrays stay."""
    _core.release_memory()


def set_memory_limit(size: int | None) -> None:
    """Cap the bytes that gpuint's arrays and work take on each GPU, as for a shared card.

    Host data then passes in smaller pieces, the adaptive rules keep fewer regions, and an array
    that does not fit raises MemoryError.

    Parameters
    ----------
    size : int or None
        At least 1,000,000. None lifts the cap.
    """
    _core.set_limit(2**63 - 1 if size is None else as_count(size, "size", 10**6, 2**63 - 1))
