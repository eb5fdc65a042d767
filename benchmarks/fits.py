"""`curve_fit`. An error is in standard deviations, against SciPy with tight tolerances."""

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import integrate, optimize

import gpuint
from benchmarks.harness import (
    Row,
    add_peer,
    measure,
    measure_ours,
    one_thread,
    peer,
    placed,
    scratch,
)
from tests.fit.checks import by_scipy, noisy_peaks, peak

CHECKED = 20
PIXELS, HOURS = np.mgrid[:5, :5][::-1].astype(float), np.geomspace(0.25, 24, 12)


def spot(xy: Any, height: Any, x0: Any, y0: Any, width: Any, level: Any, exp: Any = np.exp) -> Any:
    return height * exp(((xy[0] - x0) ** 2 + (xy[1] - y0) ** 2) * (-0.5 / width**2)) + level


def exchange(t: Any, y: Any, out: Any, there: Any, back: Any) -> Any:
    return back * y[1] - (out + there) * y[0], there * y[0] - back * y[1]


def in_plasma(t: Any, first: Any, *rates: Any) -> Any:
    return first * gpuint.ode.solve(exchange, (0, 24), [1, 0], rates, t_eval=t).y[0]


def in_closed_form(t: Any, first: Any, out: Any, there: Any, back: Any) -> Any:
    half = (out + there + back) / 2
    gap = np.sqrt(half**2 - out * back)
    fast, slow = half + gap, half - gap
    return (
        first * ((fast - back) * np.exp(-fast * t) + (back - slow) * np.exp(-slow * t)) / (2 * gap)
    )


def error_of(params: Any, f: Any, x: Any, y: Any, starts: Any, sigma: Any, bound: float) -> float:
    worst = 0.0
    for own, data, start, noise in zip(
        np.asarray(params)[:CHECKED], y, starts, sigma, strict=False
    ):
        expected, covariance, _ = by_scipy(f, x, data.astype(float), start.astype(float), noise)
        worst = np.maximum(worst, np.max(abs(own - expected) / np.sqrt(covariance.diagonal())))
    if not worst <= bound:
        raise AssertionError(f"a fit is off by {worst:.1e} deviations; the bound is {bound:.0e}")
    return float(worst)


def by_a_loop(fit: Callable[[int], Any], sample: int, count: int) -> float:
    start = time.perf_counter()
    for k in range(sample):
        fit(k)
    return (time.perf_counter() - start) * count / sample


def by_jax(y: Any, starts: Any, rtol: float, device: str) -> tuple[float, Any]:
    """Levenberg-Marquardt on the normal equations, with no status and no covariance."""
    jax = peer("jax")
    jnp, pixels = jax.numpy, PIXELS.astype(y.dtype)

    def one(data: Any, start: Any) -> Any:
        def residuals(p: Any) -> Any:
            return (spot(pixels, *p, exp=jnp.exp) - data).ravel()

        def step(state: Any) -> Any:
            p, damping, _, count = state
            r, slopes = residuals(p), jax.jacfwd(residuals)(p)
            gram = (slopes[:, :, None] * slopes[:, None]).sum(0)
            matrix = gram + damping * jnp.diag(gram.diagonal())
            move = jnp.linalg.solve(matrix, -(slopes * r[:, None]).sum(0))
            is_better = (residuals(p + move) ** 2).sum() <= (r**2).sum() * (1 + 1e-6)
            goes_on = (abs(move) > rtol * abs(p)).any()
            return (
                p + is_better * move,
                damping * jnp.where(is_better, 0.1, 10).astype(p.dtype),
                goes_on,
                count + 1,
            )

        first = start, jnp.asarray(1e-3, start.dtype), True, 0
        return jax.lax.while_loop(lambda state: state[2] & (state[3] < 20), step, first)[0]

    arrays = [jax.device_put(each, jax.devices(device)[0]) for each in (y, starts)]
    fit = jax.jit(jax.vmap(one))
    return measure(lambda: fit(*arrays).block_until_ready())


def gaussians(device: str, dtype: type) -> Row:
    power, rng, is_single = (
        14 if device == "cpu" else 20,
        np.random.default_rng(0),
        dtype is not float,
    )
    truth = rng.uniform([400, 1.5, 1.5, 0.9, 8], [600, 2.5, 2.5, 1.1, 12], (2**power, 5))
    y = spot(PIXELS, *truth.T[..., None, None]) + 5 * rng.standard_normal((2**power, 5, 5))
    y, starts = y.astype(dtype), (truth * rng.uniform(0.9, 1.1, truth.shape)).astype(dtype)
    given, options = (
        (placed(y, device), placed(starts, device)),
        {"dtype": dtype} if is_single else {},
    )
    call = functools.partial(gpuint.curve_fit, spot, PIXELS, *given, device=device, **options)
    with one_thread():
        seconds, fit = measure_ours(call, device)
    error = functools.partial(error_of, f=spot, x=PIXELS, y=y, starts=starts, sigma=[5] * CHECKED)
    work = f"2^{power} Gaussians of 5 × 5, {np.dtype(dtype)}{', one thread' * (device == 'cpu')}"
    row = Row(work, seconds, error=error(fit.params, bound=1e-2 if is_single else 1e-6))
    row.scratch = scratch(call, device)
    assert fit.success

    def with_jax() -> float:
        seconds, params = by_jax(y, starts, 1e-4 if is_single else 1e-10, device)
        error(params, bound=1e-2)
        return seconds

    def with_scipy(k: int) -> Any:
        return optimize.curve_fit(spot, flat, y[k].ravel(), starts[k].astype(float))

    flat = PIXELS.reshape(2, -1)
    if device == "cpu":
        add_peer(row, "SciPy", lambda: by_a_loop(with_scipy, 500, 2**power))
    else:
        add_peer(row, "jax.jit(vmap)", with_jax)
    return row


def patients(device: str) -> Row:
    count, rng = 1000 if device == "cpu" else 10**4, np.random.default_rng(0)
    start = np.array([10, 0.3, 0.5, 0.25])
    clean = in_closed_form(HOURS, *(start * rng.lognormal(0, 0.2, (count, 4))).T[..., None])
    y, sigma = clean * rng.normal(1, 0.03, clean.shape), 0.03 * clean
    given = placed(y, device), start, placed(sigma, device)
    with one_thread():
        seconds, fit = measure_ours(
            lambda: gpuint.curve_fit(in_plasma, HOURS, *given, device=device), device
        )
    error = error_of(fit.params, in_closed_form, HOURS, y, [start] * CHECKED, sigma, 1e-4)
    work = f"{count:,} patients' two-compartment ODEs{', one thread' * (device == 'cpu')}"
    row = Row(work, seconds, error=error)
    assert fit.success

    def model(t: Any, first: float, *rates: float) -> Any:
        options = {"t_eval": t, "args": rates, "rtol": 1e-8, "atol": 1e-12}
        return first * integrate.solve_ivp(exchange, (0, 24), [1, 0], **options).y[0]

    def with_scipy(k: int) -> Any:
        return optimize.curve_fit(model, HOURS, y[k], start, sigma[k])

    if device == "cpu":
        add_peer(row, "SciPy", lambda: by_a_loop(with_scipy, 5, count))
    return row


def long_fit(device: str) -> Row:
    x, start = np.linspace(0, 10, 10**6), np.array([2, 5, 1, 0.3])
    _, y = noisy_peaks(1, x)
    given = placed(x, device), placed(y[0], device), start
    seconds, fit = measure_ours(lambda: gpuint.curve_fit(peak, *given, device=device), device)
    error = error_of([np.asarray(fit.params)], peak, x, y, [start], [0.05], 1e-5)
    row = Row("one fit of a peak to 10^6 points", seconds, error=error)
    if device == "cpu":
        add_peer(row, "SciPy", lambda: measure(lambda: optimize.curve_fit(peak, x, y[0], start))[0])
    return row


def run(device: str) -> Iterator[Row]:
    yield gaussians(device, float)
    yield gaussians(device, np.float32)
    yield patients(device)
    yield long_fit(device)
