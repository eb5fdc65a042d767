"""`jit`: a user's function that is traced once, and not at every call."""

from collections.abc import Callable
from typing import Any

from gpuint._launch.jit import Jitted
from gpuint._quad.elementwise import Vectorized
from gpuint._trace.arguments import check_callable


def jit(f: Callable[..., Any]) -> Callable[..., Any]:
    """Return `f`, to be traced once for each kind of arguments and not at every call.

    Use it on an integrand, a system of ODEs or an objective that gpuint is given again and again,
    as inside an optimiser or a sampler. See docs/jit.md.

    Parameters
    ----------
    f : callable
        Floats and arrays among its arguments vary freely. Ints and other hashable objects are part
        of the kind. It is traced again if a variable or an attribute that it read has been
        rebound, but not if an array, a list or a dict that it captured has been changed in place.

    Returns
    -------
    callable
        It goes wherever `f` does. Called by itself, it just calls `f`.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> @gpuint.jit
    ... def decay(t, rate):
    ...     return np.exp(-rate * t)
    >>> [f"{gpuint.quad(decay, 0, np.inf, args=(rate,)).value:.3f}" for rate in (1.0, 2.0, 4.0)]
    ['1.000', '0.500', '0.250']
    """
    check_callable(f)
    if isinstance(f, Vectorized):
        return f._of(jit(f._f))
    return f if isinstance(f, Jitted) else Jitted(f)
