"""`curve_fit`: a batch of nonlinear least-squares fits. See docs/fits.md."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from gpuint._base import keywords
from gpuint._base.numbers import as_count, as_dtype, as_tolerance, check_choice, check_flag
from gpuint._base.result import Fit
from gpuint._device.inputs import has_labels
from gpuint._driver import launch
from gpuint._fit import arguments
from gpuint._launch.jit import Jitted, plain
from gpuint._trace.arguments import (
    MAX_WHOLE_DIMS,
    Whole,
    batch_shape,
    check_callable,
    refuse_if_tracing,
)

if TYPE_CHECKING:
    from gpuint._base.aliases import Shape
    from gpuint._fit.trace import Model


@keywords.hide_unknown
def curve_fit(
    f: Callable[..., Any],
    x: Any,
    y: Any,
    p0: Any,
    sigma: Any = None,
    absolute_sigma: bool = False,
    *,
    bounds: Any = (-math.inf, math.inf),
    loss: str = "squares",
    nan_policy: str = "raise",
    rtol: float | None = None,
    max_iterations: int = 2000,
    dtype: DTypeLike = float,
    device: str | None = None,
    progress: bool | None = None,
    **unknown: Any,
) -> Fit:
    """Fit a model to data, or to each of a batch of data sets, by Levenberg and Marquardt's method.

    Parameters
    ----------
    f : callable
        ``f(x, *params)`` gives the model's values at all of `x`, as in SciPy. It is traced and
        differentiated, and may call `quad` and `ode.solve`. See docs/fits.md.
    x : array_like, or a tuple of arrays
        It serves all fits, unless it is marked by `whole`.
    y : array_like or DeviceArray
        Its last axes are those of f's value, at most three. The others form the batch.
    p0 : array_like, or None for ones
        The start, with 1 to 32 parameters on its last axis. Other axes join the batch.
    sigma : array_like, optional
        The standard deviations of y, to which it broadcasts.
    absolute_sigma : bool
        Whether those are true. If not, the covariance is scaled by the reduced chi-square.
    bounds : pair of array_like
        The lower and the upper ones, each a number or like `p0`. Equal ones fix a parameter.
    loss : {"squares", "poisson"}
        The second maximises the likelihood of counts, and takes no `sigma`.
    nan_policy : {"raise", "omit", "propagate"}
        Whether NaN in the data is refused, is left out, or fails only its own fit.
    rtol : float, optional
        Bounds the last step, relative to each parameter or else to its standard deviation. It is
        1e-10, or 1e-5 in float32.
    max_iterations : int
        Each evaluates the model and its derivatives once.
    dtype : float or numpy.float32
        That of the model's arithmetic. The results are always float64.
    device, progress
        As in `quad`.

    Returns
    -------
    Fit
        With `params`, `covariance`, `cost`, `nit`, `status`, `success` and `message`. It unpacks as
        ``params, covariance``.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> def decay(t, height, rate):
    ...     return height * np.exp(-rate * t)
    >>> t = np.linspace(0, 4, 50)
    >>> params, covariance = gpuint.curve_fit(decay, t, [decay(t, 2, 1), decay(t, 3, 0.5)], [1, 1])
    >>> params.round(9)
    array([[2. , 1. ],
           [3. , 0.5]])
    """
    from gpuint._fit.problem import Fits
    from gpuint._fit.trace import Model

    if unknown:
        raise keywords.refusal("curve_fit", unknown)
    refuse_if_tracing("curve_fit", "Make the fits a batch, and use their results")
    check_callable(f)
    check_flag(absolute_sigma, "absolute_sigma")
    check_choice(loss, "loss", ("squares", "poisson"))
    check_choice(nan_policy, "nan_policy", ("raise", "omit", "propagate"))
    iterations = as_count(max_iterations, "max_iterations", 0, 10**9)
    is_single = as_dtype(dtype, np.float64, np.float32) == np.float32
    rtol = (1e-5 if is_single else 1e-10) if rtol is None else as_tolerance(rtol, "rtol")
    if is_single and rtol < 1e-7:
        raise ValueError(f"rtol is {rtol}, but float32 cannot reach less than 1e-7")
    if (is_poisson := loss == "poisson") and sigma is not None:
        raise ValueError('sigma is given, but with loss="poisson" the model is the variance')
    start, (coordinates, is_tuple) = arguments.as_start(p0, f), arguments.as_coordinates(x)
    model = Model(
        plain(f), start.array.shape[-1], is_tuple, is_poisson, is_single, nan_policy == "omit"
    )
    samples = arguments.as_unmarked(y, "y")
    axes = _data_axes(f, model, coordinates, samples.shape)
    if sum(map(has_labels, (x, y, p0, sigma))) > 1:
        view, p0, sigma = arguments.matched(x, y, p0, sigma, axes)
        samples = arguments.as_unmarked(view, "y") if has_labels(y) else samples
        start = arguments.as_start(p0, f)
    lower, upper = arguments.as_bounds(bounds, start)
    arguments.check_order(start, lower, upper)
    data, shape = arguments.as_data(samples, sigma, axes)
    values = [start, lower, upper, *data, *coordinates]
    names = ["p0, less its last axis,", *["a bound, less its last axis,"] * 2]
    names += [f"{name}, less one fit's axes," for name in ("y", "sigma")[: len(data)]]
    batch = batch_shape(zip([*names, *["x"] * len(coordinates)], values, strict=True))
    is_absolute, refuses = is_poisson or bool(absolute_sigma), nan_policy == "raise"
    problem = Fits(model, shape, sigma is not None, is_absolute, refuses, rtol, iterations)
    return launch(problem, f, values, batch, device, progress)


def _data_axes(f: Callable[..., Any], model: "Model", x: list[Any], y: "Shape") -> int:
    """Return how many of y's axes belong to one fit, which takes a trace unless `jit` knows it."""
    from gpuint._fit.trace import shape_of

    if len(y) == 1:
        return 1
    key = "curve_fit", y, *(each.array.shape if isinstance(each, Whole) else None for each in x)
    shape: Shape | None
    if not isinstance(f, Jitted):
        shape = shape_of(model, x)
    elif (shape := f.sources.get(key)) is None:
        f.keep_source(key, shape := shape_of(model, x))
    if len(shape) > min(len(y), MAX_WHOLE_DIMS) or not y:
        raise ValueError(
            f"f returns shape {shape}, and y has {y}, but one fit's data must be y's last 1 to "
            f"{MAX_WHOLE_DIMS} axes"
        )
    return max(len(shape), 1)
