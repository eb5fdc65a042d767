"""Checks of the arguments that every search by a swarm takes."""

import numpy as np

from gpuint._base.numbers import as_count
from gpuint._device.inputs import Array, as_real_array, on_host

# Together these fill a Philox counter: see csrc/swarm/fly.cu.
_MOST_DIMENSIONS, _MOST_PARTICLES, MOST_ITERATIONS = 4096, 2**27, 10**7


def as_particles(particles: object) -> int:
    """Return the size of a swarm."""
    return as_count(particles, "particles", 2, _MOST_PARTICLES)


def as_bounds(bounds: object) -> Array:
    """Return the checked bounds, of shape (..., dim, 2)."""
    if hasattr(bounds, "lb") and hasattr(bounds, "ub"):  # scipy.optimize.Bounds
        bounds = np.stack(np.broadcast_arrays(bounds.lb, bounds.ub), -1)
    try:
        box = as_real_array(bounds, "bounds")
    except TypeError as error:
        raise TypeError(f"{str(error).rstrip('.')}. Each dimension needs two finite ends") from None
    if box.ndim < 2 or box.shape[-1] != 2 or not 1 <= box.shape[-2] <= _MOST_DIMENSIONS:
        raise ValueError(
            f"bounds has shape {box.shape}, but must be [(low, high), ...] with a pair for each of "
            f"1 to {_MOST_DIMENSIONS} dimensions"
        )
    pairs = on_host(box).astype(float)
    is_huge = ~(abs(pairs) <= 1e300).all(-1)
    for wrong, right in (
        (is_huge, "be finite"),
        (pairs[..., 0] > pairs[..., 1], "have low <= high"),
    ):
        if wrong.any():
            place = np.argwhere(wrong)[0].tolist()
            raise ValueError(
                f"bounds{place} is {tuple(pairs[wrong][0].tolist())}, but must {right}"
            )
    return box
