"""Lookups in SciPy's tables, and integrals over them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import integrate, interpolate

import gpuint
from benchmarks.harness import Row, add_peer, checked_error, measure_numpy, measure_ours, placed

POINTS = 10**6
AXIS = np.linspace(0, 1, 1000)
SURFACE = 2 + np.sin(3 * AXIS[:, None] + 2 * AXIS**2)


def field() -> Any:
    """Return a cloud on 128³ points, with nothing around it."""
    axes = [np.linspace(-1, 1, 128)] * 3
    density = np.exp(-4 * sum(x * x for x in np.meshgrid(*axes, indexing="ij", sparse=True)))
    return interpolate.RegularGridInterpolator(axes, density, bounds_error=False, fill_value=0)


def lookup_row(work: str, f: Callable[..., Any], axes: int, device: str, count: int) -> Row:
    """Time random points, with the tracing and the table's conversion."""
    points = np.random.default_rng(0).random((axes, count))
    there, ours = [placed(x, device) for x in points], gpuint.vectorize(f)
    seconds, values = measure_ours(lambda: ours(*there), device)
    theirs, expected = measure_numpy(lambda: f(*points))
    row = Row(work, seconds, error=checked_error(values, expected, 1e-13))
    add_peer(row, "SciPy", lambda: theirs)
    return row


def variance_row(device: str) -> Row:
    """Time the variance of the density in spheres, from a power spectrum P(z, log k)."""
    z, k = np.linspace(0, 3, 30), np.geomspace(1e-4, 50, 400)
    power = 2e6 * k / (1 + (k / 0.02) ** 2) ** 1.9 / (1 + z[:, None]) ** 2
    spline = interpolate.RectBivariateSpline(z, np.log(k), np.log(power))

    def f(k: Any, radius: Any, z: Any) -> Any:
        x = k * radius
        window = 3 * (np.sin(x) - x * np.cos(x)) / x**3
        return (k * window) ** 2 * np.exp(spline.ev(z, np.log(k))) / (2 * np.pi**2)

    radii, redshifts = np.random.default_rng(0).uniform([1, 0], [20, 3], (1000, 2)).T
    there = placed(radii, device), placed(redshifts, device)
    seconds, values = measure_ours(lambda: gpuint.quad(f, 1e-4, 50, there, rtol=1e-6).value, device)

    def some() -> list[float]:
        options: dict[str, Any] = {"epsabs": 0, "epsrel": 1e-6, "limit": 500}
        pairs = zip(radii[:10], redshifts, strict=False)
        return [integrate.quad(f, 1e-4, 50, pair, **options)[0] for pair in pairs]

    theirs, expected = measure_numpy(some)
    error = checked_error(np.asarray(values)[:10], np.array(expected), 1e-5)
    row = Row("1000 variances from a `RectBivariateSpline` of P(z, log k)", seconds, error=error)
    add_peer(row, "SciPy", lambda: 100 * theirs)
    return row


def columns_row(device: str) -> Row:
    """Time exact column densities, beside 2001 samples of each."""
    density, slopes = field(), np.random.default_rng(0).uniform(-1, 1, (2, 1000))
    there, s = tuple(placed(each, device) for each in slopes), np.linspace(-1, 1, 2001)

    def f(s: Any, a: Any, b: Any) -> Any:
        return density((a * s, b * s, s))

    seconds, values = measure_ours(lambda: gpuint.quad(f, -1, 1, there).value, device)
    theirs, expected = measure_numpy(lambda: integrate.simpson(f(s, *slopes[..., None]), x=s))
    error = checked_error(values, expected, 1e-5)
    row = Row("1000 lines of sight through 128³ points", seconds, error=error)
    add_peer(row, "SciPy's `simpson`", lambda: theirs)
    return row


def run(device: str) -> Iterator[Row]:
    line = interpolate.interp1d(AXIS, SURFACE[0], "cubic")
    spline = interpolate.RectBivariateSpline(AXIS, AXIS, SURFACE)
    plane, cloud = interpolate.RegularGridInterpolator((AXIS, AXIS), SURFACE), field()
    lookups: list[tuple[str, Callable[..., Any], int]] = [
        ("a cubic `interp1d` of 1000", line, 1),
        ("a `RectBivariateSpline` of 1000²", spline.ev, 2),
        ("a `RegularGridInterpolator` of 1000²", lambda x, y: plane((x, y)), 2),
        ("a `RegularGridInterpolator` of 128³", lambda x, y, z: cloud((x, y, z)), 3),
    ]
    for name, f, axes in lookups:
        yield lookup_row(f"10⁶ points in {name}", f, axes, device, POINTS)
    yield lookup_row("10 points in a `RectBivariateSpline` of 1000²", spline.ev, 2, device, 10)
    yield variance_row(device)
    yield columns_row(device)
