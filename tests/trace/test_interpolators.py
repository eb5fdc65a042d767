"""SciPy's interpolators and numpy.searchsorted give SciPy's values, at knots, edges and beyond."""

import numpy as np
import pytest
from scipy import interpolate

import gpuint
from gpuint._passes import forward
from gpuint._trace.scalars import Real
from tests.trace.harness import (
    Suite,
    assert_close,
    assert_refused,
    expressions,
    grid,
    trace,
    unoptimised,
)

rng = np.random.default_rng(3)
INF = np.inf
KNOTS = np.array([0, 0.5, 0.7, 1.5, 2, 2.2, 3.0])
VALUES = np.array([1, -2, 0.5, 3, 2, -1, 1.0])
MIDDLES = KNOTS[1:] / 2 + KNOTS[:-1] / 2
X = np.array([np.nan, -4, -0.1, *KNOTS, *MIDDLES, *rng.uniform(0, 3, 5), 3.1, 7])
ORDER, CUBE = rng.permutation(7), rng.random((2, 7, 9))
KINDS = ["linear", "nearest", "nearest-up", "previous", "next", "zero", "slinear", "cubic"]


def interp1d(kind, x=KNOTS, y=VALUES, **options):
    return interpolate.interp1d(x, y, kind, **{"bounds_error": False} | options)


ONE_AXIS = Suite(
    expressions(
        "x",
        """
        [interp1d(kind, xp[order], fp[order], fill_value=(-7, 9))(x) for kind in kinds]
        [interp1d(kind, fill_value="extrapolate")(x) for kind in [*kinds, "quadratic", 5]]
        [interp1d("linear", twice, **options)(x) for options in ({}, {"fill_value": "extrapolate"})]
        [interp1d(kind, twice)(x) for kind in ("nearest", "previous", "next")]
        [interp1d(kind, y=gap, fill_value="extrapolate")(x) for kind in ("linear", "cubic")]
        [interp1d(kind, [1.5], [4], fill_value=2)(x) for kind in ("linear", "nearest", "next")]
        [interp1d(kind, y=fp + 1j * xp)(x) for kind in ("linear", "next", "cubic")]
        [interp1d(kind, y=cube, axis=1, fill_value=cube[:, 0])(x).sum(1) for kind in kinds[::3]]
        interp1d("cubic", y=cube[..., :1], axis=1, fill_value=(0, [[1], [2]]))([x, x / 2, x / 3])
        [si.InterpolatedUnivariateSpline(xp, fp, ext=ext)(x) for ext in (0, "zeros", 3)]
        [smooth(np.fmin(x, 9), nu, ext) for nu in (1, 3) for ext in (0, 1, "const")]
        [smooth.derivative()(x), smooth.antiderivative()(x), smooth.integral(1, np.fmin(x, 9))]
        si.LSQUnivariateSpline(xp, fp, [1.2], k=2)(x)
        [si.splev(x, si.splrep(xp, fp, k=1)), si.splev(x, si.make_interp_spline(xp, fp), 2)]
        si.splev(x / 3, si.splprep([xp, fp], s=0)[0], der=1, ext=1)
        """,
        si=interpolate,
        interp1d=interp1d,
        kinds=KINDS,
        xp=KNOTS,
        fp=VALUES,
        order=ORDER,
        cube=CUBE,
        twice=np.array([0, 0.5, 0.5, 1.5, 2, 2, 3]),
        gap=np.where(KNOTS == 1.5, np.nan, VALUES),
        smooth=interpolate.UnivariateSpline(KNOTS, VALUES, s=0.5),
    ),
    X,
)


@pytest.mark.parametrize("name", ONE_AXIS.names)
def test_tables_of_one_axis_match_scipy(name, fast_device):
    ONE_AXIS.check(name, fast_device, rtol=1e-11, atol=1e-13)


ACROSS = np.array([-1, -0.4, 0.1, 0.2, 0.6, 1.0])
SHEET = rng.normal(size=(7, 6))
BLOCK = rng.normal(size=(7, 6, 3, 2, 2))


def regular(axes, values, method="linear", fill_value=None):
    return interpolate.RegularGridInterpolator(axes, values, method, False, fill_value)


GRIDS = Suite(
    expressions(
        "x, y",
        """
        [cubic.ev(x, y), cubic(x, y, grid=False), cubic.ev(x, y, dx=1), cubic.ev(x, y, 2, 1)]
        [cubic(x, y), cubic.partial_derivative(0, 1)(x, y), cubic(1.2, y, dy=2)]
        [si.RectBivariateSpline(xp, yp, sheet, kx=1, ky=5).ev(x, y), si.bisplev(x, y, tck)]
        cubic([0.1, 0.7, 4], np.fmin(y, 9) + np.arange(2))
        [regular((xp, yp), sheet, how, fill)((x, y)) for how in hows for fill in (None, 5)]
        [regular((xp[::-1], yp[::-1]), sheet)([x, y]), regular([xp], fp)([x])]
        regular((xp, yp), sheet + 1j, fill_value=np.nan)(np.array([[x, y], [1, y]]))
        regular((xp, yp, [0, 1, 3]), block[..., 0], fill_value=0)((x, y, x * y))
        regular((xp, yp, [3, 1, 0], [0, 2]), block[..., 0])((x, y, 0.3, x))
        regular((xp, yp), block)((x, y * np.linspace(0, 1, 20))).sum(0)[2]
        [regular((xp, [0.2]), sheet[:, :1])((x, 0.2)), regular((xp, yp), gap)((x, y))]
        si.interpn((xp, yp), sheet, [x, y], bounds_error=False)
        """,
        si=interpolate,
        regular=regular,
        hows=["linear", "nearest"],
        xp=KNOTS,
        yp=ACROSS,
        fp=VALUES,
        sheet=SHEET,
        gap=np.where(SHEET > 1, np.nan, SHEET),
        block=BLOCK,
        cubic=(CUBIC := interpolate.RectBivariateSpline(KNOTS, ACROSS, SHEET)),
        tck=[*CUBIC.tck, 3, 3],
    ),
    *grid(X, [np.nan, -3, -1, -0.7, 0.1, 0.15, 0.4, 0.5, 1, 1.5]),
)


@pytest.mark.parametrize("name", GRIDS.names)
def test_tables_of_several_axes_match_scipy(name, fast_device):
    GRIDS.check(name, fast_device, rtol=1e-11, atol=1e-12)


def test_cubic_grids_match_scipy(fast_device):
    table = regular((KNOTS, ACROSS), SHEET, "cubic", 2)
    if getattr(table, "_spline", None) is None:  # before SciPy 1.13
        with pytest.raises(gpuint.TraceError, match=r"SciPy 1\.13"):
            trace(lambda x: table((x, x)), X)
        return
    spline = interpolate.NdBSpline(CUBIC.tck[:2], SHEET, 3)

    def f(x, y):
        return table((x, y)), table((x, y), nu=(1, 2)), spline([x, y], nu=(0, 3))

    Suite([f], *grid(X[1:], [-3, -1, 0.1, 0.5])).check("f", fast_device, rtol=1e-11, atol=1e-11)


ROWS = np.sort(rng.choice(KNOTS, (len(X) + 2, 6)))
ROWS[::3, -2:] = np.nan
SEARCHES = Suite(
    expressions(
        "x, row, shared",
        """
        [np.searchsorted(a, x, side) for a in (xp, twice, xp[:1], xp[:2], []) for side in sides]
        [np.searchsorted(a, x, side) for a in (row, 2 * row, [1, 2, nan]) for side in sides]
        [np.searchsorted(xp[order], x, sorter=np.argsort(order)), np.searchsorted(row, 1.5)]
        np.searchsorted(np.arange(30), 10 * np.fmin(x, 9) * np.linspace(0, 1, 17)).sum()
        shared[np.clip(np.searchsorted(shared, x) - 1, 0, 5) + 1]
        [np.digitize(x, bins, right) for bins in (xp, xp[::-1]) for right in (False, True)]
        shared.searchsorted(x, side="right")
        """,
        xp=KNOTS,
        nan=np.nan,
        order=ORDER,
        twice=np.array([-INF, 0.5, 0.5, 2, 2, 2, INF]),
        sides=["left", "right"],
    ),
    np.array([*X, -INF, INF]),
    gpuint.whole(ROWS),
    gpuint.whole(KNOTS),
)


@pytest.mark.parametrize("name", SEARCHES.names)
def test_searches_match_numpy(name, fast_device):
    SEARCHES.check(name, fast_device, rtol=0)


def slope(f, x):
    """Differentiate as `rodas` does, inside a traced function."""
    graph = x.graph
    variable, one = graph.new_variable(), graph.literal(1)
    y = f(Real(graph, variable))
    (found,) = forward.differentiate(graph, [y.node], variable, lambda _: one)
    return 0 * x if found is None else Real(graph, *graph.substitute([found], {variable: x.node}))


def test_derivatives_nest(fast_device):
    line, curve = interp1d("linear"), interpolate.UnivariateSpline(KNOTS, VALUES, s=0)
    plane = regular((KNOTS, ACROSS), SHEET)

    def ours(x, y):
        return [
            slope(line, x),
            slope(lambda u: slope(line, u), x),
            slope(lambda u: slope(curve, u), x),
            slope(lambda u: np.searchsorted(KNOTS, u) * u, x),
            slope(lambda u: CUBIC.ev(u, u * y / 3), x),
            slope(lambda v: slope(lambda u: slope(lambda w: CUBIC.ev(w, v), u), x), y),
            slope(lambda u: CUBIC.ev(u + 3, y), x),
            slope(lambda v: slope(lambda u: plane((u, v)), x), y),
            slope(lambda u: slope(lambda w: plane((w, y)), u), x),
        ]

    def theirs(x, y):
        i, j = np.searchsorted(KNOTS, x), np.searchsorted(ACROSS, y)
        along = CUBIC.ev(x, x * y / 3, dx=1) + y / 3 * CUBIC.ev(x, x * y / 3, dy=1)
        twists = np.diff(np.diff(SHEET, axis=0)) / np.outer(np.diff(KNOTS), np.diff(ACROSS))
        rise = (np.diff(VALUES) / np.diff(KNOTS))[i - 1]
        return [rise, 0, curve(x, 2), i, along, CUBIC.ev(x, y, 2, 1), 0, twists[i - 1, j - 1], 0]

    suite = Suite([ours], *grid(MIDDLES, [-0.9, 0.15, 0.7]), twins={"ours": theirs})
    suite.check("ours", fast_device, rtol=1e-11, atol=1e-12)


def test_only_the_elements_out_of_range_fail(fast_device):
    line = interpolate.interp1d(KNOTS, VALUES)
    plane = interpolate.RegularGridInterpolator((KNOTS, ACROSS), SHEET)
    curve = interpolate.UnivariateSpline(KNOTS, VALUES, ext="raise")

    def f(x, y, z):
        return line(x) + plane((1, y)) + curve(z)

    points = [[0, -1, 3], [3, 1, 0], [-0.1, 0, 1], [3.1, 0, 1], [1, 1.1, 1], [1, 0, 4]]
    with unoptimised(), pytest.warns(gpuint.AccuracyWarning) as caught:
        values = gpuint.vectorize(f)(*np.transpose(points), device=fast_device)
    assert_close(values, [f(*points[0]), f(*points[1]), *[np.nan] * 4])
    for text in ("below the interpolation range", "above the", "in dimension 1"):
        assert text in str(caught[0].message)


KROGH = interpolate.KroghInterpolator(KNOTS, VALUES)
PCHIP = regular((KNOTS, ACROSS), SHEET, "pchip")
FIVE = regular([[0, 1]] * 5, np.zeros([2] * 5))
SPHERE = interpolate.RectSphereBivariateSpline(KNOTS + 0.1, ACROSS, SHEET)
SCATTERED = interpolate.LinearNDInterpolator(rng.random((7, 2)), VALUES)


@pytest.mark.parametrize(
    ("f", "cause"),
    [
        (lambda x: KROGH(x), "KroghInterpolator"),
        (lambda x: SPHERE.ev(x, x), "RectSphereBivariateSpline"),
        (lambda x: SCATTERED(x, x), "calls SCATTERED"),
        (lambda x: PCHIP((x, x)), "RegularGridInterpolator with method='pchip'"),
        (lambda x: FIVE([x] * 5), "with 5 axes, but the limit is 4"),
        (lambda x: CUBIC.ev(1j * x, x), "complex value"),
        (lambda x: CUBIC.ev(1, 1, dx=x), "RectBivariateSpline a traced spline or order"),
        (lambda x: interpolate.interp1d(KNOTS, x * VALUES)(1), "interp1d"),
        (lambda x: interpolate.interpn([KNOTS], x * VALUES, 1), "interpn a traced table"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(f, cause):
    assert_refused(lambda: trace(f, X), cause, "lambda x")


@pytest.mark.parametrize(
    ("f", "cause"),
    [
        (lambda x: np.searchsorted(VALUES, x), "ascending order"),
        (lambda x: np.searchsorted(KNOTS, x, "middle"), "side is 'middle'"),
        (lambda x: interp1d("linear", VALUES, assume_sorted=True)(x), "out of order"),
        (lambda x: CUBIC.ev(x, x, dx=3), "below the degrees"),
        (lambda x: regular((KNOTS, ACROSS), SHEET)((x, x, x)), "3 coordinates"),
        (lambda x: interpolate.UnivariateSpline(KNOTS, VALUES)(x, 4), "der is 4"),
    ],
)
def test_bad_input_names_its_cause(f, cause):
    with pytest.raises(ValueError, match=cause):
        trace(f, X)


def test_a_large_table_that_is_read_twice_is_captured_once():
    axis, values = np.arange(300.0), rng.random((300, 300))
    table = regular((axis, axis), values)
    other = regular((axis, axis), np.where(values == values[7, 8], 2, values))

    def f(x):
        return [table((x, 8)), other((x, 8)), table((8, x))]

    assert sum(map(len, trace(f, X).graph.arrays)) < 2.1 * values.size
    assert_close(gpuint.vectorize(f)(7.0, device="cpu"), [values[7, 8], 2, values[8, 7]])
