"""The CPU's settings: threads and instruction set."""

import os

from gpuint import _core
from gpuint._base.numbers import as_count

SIMD_LEVELS = ("baseline", "avx2", "avx512")
MAX_THREADS = 1024


def set_num_threads(n: int | None) -> None:
    """Set how many threads CPU work and transfers use. Results do not depend on it.

    Parameters
    ----------
    n : int or None
        From 1 to 1024. None means one for each processor that the calling thread may run on,
        within a container's CPU quota. That is the default unless ``GPUINT_NUM_THREADS`` is set.
    """
    _core.set_threads(0 if n is None else as_count(n, "n", 1, MAX_THREADS))


def apply_environment() -> None:
    """Read GPUINT_NUM_THREADS and GPUINT_SIMD."""
    if threads := os.environ.get("GPUINT_NUM_THREADS", "").strip():
        if not threads.isdecimal():
            raise ValueError(f"GPUINT_NUM_THREADS is {threads!r}, but must be a whole number")
        set_num_threads(as_count(int(threads), "GPUINT_NUM_THREADS", 1, MAX_THREADS))
    if level := os.environ.get("GPUINT_SIMD", "").strip().lower():
        if level not in SIMD_LEVELS:
            raise ValueError(f"GPUINT_SIMD is {level!r}, but must be one of {SIMD_LEVELS}")
        _core.cap_simd(SIMD_LEVELS.index(level))
