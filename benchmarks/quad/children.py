"""Measurements that need a process of their own. `measured` starts one, which runs this file."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import integrate

import gpuint
from benchmarks.harness import checked_error, measure
from benchmarks.quad import problems

_FEW = np.linspace(1, 2, 2**16)
FIRST_CALLS = {
    "the microscope": lambda device: gpuint.vectorize(problems.microscope())(
        _FEW[:2, None], _FEW[:2], device=device
    ),
    "a batch of quad": lambda device: gpuint.quad(problems.bessel, 0, 1, (_FEW,), device=device),
    "one quad": lambda device: gpuint.quad(problems.bessel, 0, 1, (50.0,), device=device),
    "one 3-D cubature": lambda device: gpuint.cubature(
        problems.gaussian, 0, [1, 1, 1], (1.0,), device=device
    ),
}


def first_call(name: str, device: str) -> float:
    """Time a call that must compile, on a device that has started."""
    gpuint.to_device(_FEW, device).numpy()
    start = time.perf_counter()
    FIRST_CALLS[name](device)
    gpuint.synchronize(device)
    return time.perf_counter() - start


def cubature_on_cupy() -> float:
    """Time SciPy on the Bessel integrals, as one integrand with a million components."""
    import cupy
    from cupyx.scipy.special import j0

    k, lower, upper = cupy.asarray(problems.WAVENUMBERS), cupy.zeros(1), cupy.ones(1)
    seconds, result = measure(
        lambda: integrate.cubature(
            lambda r: j0(k * r) * r, lower, upper, rule="gk21", **problems.BESSEL_TOLERANCES
        ),
        cupy.cuda.Stream.null.synchronize,
    )
    checked_error(result.estimate.get(), problems.bessel_integral(problems.WAVENUMBERS), 1e-10, 1)
    return seconds


def measured(job: str, *arguments: str, **environment: str) -> float:
    """Return what one of this file's functions gives in a new process with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        child = subprocess.run(
            [sys.executable, "-m", __name__, job, *arguments],
            env={**os.environ, "GPUINT_CACHE_DIR": cache, **environment},
            cwd=Path(__file__).parents[2],
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
    if child.returncode:
        raise RuntimeError(f"{job} ended with status {child.returncode}:\n{child.stderr[-1500:]}")
    return float(child.stdout.split()[-1])


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
