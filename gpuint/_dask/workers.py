"""What a task does first on a worker: it finds that worker's GPU, and the way for its warnings."""

import contextlib
import itertools
import os
import socket
import sys
import threading
from collections.abc import Iterator
from typing import Any

from gpuint import _core
from gpuint._base import errors
from gpuint._base.context import setting
from gpuint._device import devices
from gpuint._device.devices import CPU

_lock = threading.Lock()
_claim: list[tuple[int, socket.socket | None]] = []  # at most one, for the life of the process


def _worker() -> Any:
    """Return the distributed worker that runs this task, or None under a local scheduler."""
    with contextlib.suppress(KeyError, ValueError):
        return sys.modules["distributed"].get_worker()
    return None


def _claim_gpu(gpus: list[int]) -> tuple[int, socket.socket | None]:
    """Take a seat at the first GPU that the fewest of this machine's workers have.

    A seat is a name in Linux's abstract namespace of sockets, which is never listened on. It needs
    no file, and is free again when its process ends, however that happens.
    """
    for row, gpu in itertools.product(range(1024), gpus):
        seat = socket.socket(socket.AF_UNIX)
        try:
            seat.bind(f"\0gpuint/{os.getuid()}/{devices.describe(gpu).address}/{row}")
        except OSError:
            seat.close()
        else:
            return gpu, seat
    return gpus[0] if gpus else CPU, None


def _own_gpu(worker: Any) -> int:
    with _lock:
        if not _claim:
            _claim.append(_claim_gpu(devices.usable_gpus()))
            if _claim[0][0] == CPU and worker.nanny and not os.environ.get("GPUINT_NUM_THREADS"):
                _core.set_threads(worker.state.nthreads)  # its share of the machine
        return _claim[0][0]


def check_name(device: object) -> None:
    """Refuse, on the client, what could be no worker's device."""
    if device is not None:
        devices.number_of(device)


@contextlib.contextmanager
def task(device: str | None) -> Iterator[str | None]:
    """Give the device to name in a task, where "cuda" means the worker's own GPU."""
    if (worker := _worker()) is None:
        yield device
        return
    gpu, device = _own_gpu(worker), device or _core.default_device() or None
    with (
        setting(devices.own_gpu, gpu),
        setting(errors.messenger, sys.modules["distributed"].warn),
    ):
        yield devices.device_name(gpu) if device == "cuda" and gpu != CPU else device
