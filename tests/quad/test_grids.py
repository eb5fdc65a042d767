"""The guard and the break points on tables of several axes, in quad, cubature and ode.solve."""

import numpy as np
import pytest
from scipy import interpolate

import gpuint
from tests.trace.harness import assert_close, unoptimised

X, Y = np.linspace(0, 1, 400), np.linspace(0, 1, 301) ** 1.5
SMOOTH = 2 + np.sin(3 * X[:, None] + 2 * Y**2)
A, B = X[237], Y[171]
SPIKE = np.outer(X == A, Y == B) * 1.0


def by_pieces(f, *edges):
    """Integrate with Gauss's rule between all the edges that lie in [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(8)
    edges = np.unique(np.clip(np.concatenate([[0, 1], *edges]), 0, 1))
    halves = np.diff(edges)[:, None] / 2
    return np.sum(halves * weights * f(edges[:-1, None] + halves * (1 + nodes)))


def along_paths(values, device, **options):
    """Integrate a spline through (A, B): along an axis and a slanted line, at uneven speed."""
    spline = interpolate.RectBivariateSpline(X, Y, values)

    def straight(y, slant):
        return spline.ev(A + slant * (y - B), y)

    def uneven(t, slant):
        return straight(np.sin(t), slant) * np.cos(t)

    slants = [0, -1.3]
    expected = [by_pieces(lambda y, s=s: straight(y, s), Y, B + (A - X) / 1.3) for s in slants]
    with unoptimised():
        result = gpuint.quad(uneven, 0, np.pi / 2, (slants,), device=device, **options)
    return result, expected


@pytest.mark.parametrize("height", [1e-5, 100])
def test_quad_finds_a_spike_along_a_curve(height, fast_device):
    result, expected = along_paths(SMOOTH + height * SPIKE, fast_device)
    assert_close(result.value, expected, 1e-10)


def test_a_smooth_table_takes_few_panels(fast_device):
    result, expected = along_paths(SMOOTH, fast_device, rtol=1e-8)
    assert_close(result.value, expected, 1e-8)
    assert np.all(np.asarray(result.nfev) < [100, 23 * len(X)])


def test_the_knots_of_each_axis_are_break_points(fast_device):
    z = np.array([-1, 0, 0.3, 1])
    values = (SMOOTH + SPIKE)[..., None] * (2 + z)
    field = interpolate.RegularGridInterpolator((X, Y, z), values, bounds_error=False, fill_value=0)

    def slanted(s):
        return field((A + 0.7 * (s - B), s, 0.5 - s))

    def logarithmic(k):
        return field((A, 1 - np.log10(2 * k) / 3, 0.1)) / (3 * np.log(10) * k)

    def searched(s, knots):
        return knots[np.searchsorted(knots, s)]

    with unoptimised():
        line = gpuint.quad(slanted, -np.inf, np.inf, device=fast_device)
        curve = gpuint.quad(logarithmic, 0.5, 500, device=fast_device)
        steps = gpuint.quad(searched, 0, 1, (gpuint.whole(Y),), device=fast_device)
    assert_close(line.value, by_pieces(slanted, Y, B + (X - A) / 0.7, 0.5 - z), 1e-13)
    assert_close(curve.value, by_pieces(lambda y: field((A, y, 0.1)), Y), 1e-13)
    assert_close(steps.value, Y[1:] @ np.diff(Y), 1e-13)
    assert line.nfev < 24 * (len(X) + len(Y))
    assert max(curve.nfev, steps.nfev) < 24 * len(Y)


def over_square(table, device):
    with unoptimised():
        return gpuint.cubature(lambda p: table.ev(*p), [0, 0], [1, 1], device=device)


@pytest.mark.parametrize("height", [0, 10])
def test_cubature_finds_a_spike_and_passes_smooth_cells(height, fast_device):
    spline = interpolate.RectBivariateSpline(X, Y, SMOOTH + height * SPIKE)
    result = over_square(spline, fast_device)
    assert_close(result.value, spline.integral(0, 1, 0, 1), 1e-6)
    assert result.nfev < SMOOTH.size / 8


def test_cubature_cuts_at_knots(fast_device):
    x, y = X[::21], Y[::20]
    values = np.random.default_rng(0).random((len(x), len(y)))
    spline = interpolate.RectBivariateSpline(x, y, values)
    result = over_square(spline, fast_device)
    assert_close(result.value, spline.integral(0, 1, 0, 1), 1e-13)
    assert result.nfev < 3 * 17 * values.size


def test_an_outer_integral_finds_a_spot_beside_a_ridge(fast_device):
    values = np.zeros((200, 5))
    values[:, 2], values[117, 2] = 1, 2
    axes = np.linspace(0, 1, 200), np.linspace(0, 1, 5)
    table = interpolate.RegularGridInterpolator(axes, values)

    def f(t):
        return gpuint.quad(lambda y: table((np.sin(t), y)), 0, 1).value * np.cos(t)

    with unoptimised():
        result = gpuint.quad(f, 0, np.pi / 2, rtol=1e-6, device=fast_device)
    assert_close(result.value, (1 + 1 / 199) / 4, 1e-6)


def test_an_ode_meets_spikes_in_time_and_in_its_state(fast_device):
    table = interpolate.RegularGridInterpolator((X, Y), 1000 * SPIKE, bounds_error=False)

    def f(t, y):
        in_time = table((A + (np.sin(t) - 0.1) / 2, B)) * np.cos(t)
        return [1, in_time, table((A + (y[0] - B) / 2, y[0])), -1e4 * (y[3] - table((A, t)))]

    with unoptimised():
        result = gpuint.ode.solve(f, (0, 0.7), [0, 1, 1, 0], method="rodas", device=fast_device)
    slanted = by_pieces(lambda y: np.nan_to_num(table((A + (y - B) / 2, y))), Y, B + 2 * (X - A))
    assert_close(result.y, [0.7, 1 + 2000 * X[1], 1 + slanted, 0], 1e-6, 1e-9)
