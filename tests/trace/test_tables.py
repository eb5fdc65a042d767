"""numpy.interp, SciPy's piecewise polynomials, and SciPy's other users during a trace."""

import subprocess
import sys
import threading

import numpy as np
import pytest
from scipy import integrate, interpolate, special

import gpuint
from tests.trace.harness import Suite, assert_close, expressions, loop, unoptimised

rng = np.random.default_rng(2)
KNOTS = np.array([0, 0.5, 0.7, 1.5, 2, 3.0])
VALUES = np.array([1, -2, 0.5, 3, 2, 1.0])
LONG = np.linspace(0, 3, 50)
X = np.array([np.nan, -4, -0.1, *KNOTS, *rng.uniform(0, 3, 8), 3.1, 7])

INTERP = Suite(
    expressions(
        "x, k, row",
        """
        [np.interp(x, xp, fp), np.interp(x, xp, fp, left=-9, right=k), np.interp(x, [0, 1], [2, 3])]
        [np.interp(x, [0, 1.5, 1.5, 3], [0, 1, 5, 6]), np.interp(np.fmin(x, 9), [1], [4])]
        np.interp(x, xp, fp + 1j * xp)
        np.interp(x * long, xp, fp).sum()
        [np.interp(x, xp, k * fp), np.interp(x, k * xp, fp), np.interp(1, xp + k, fp)]
        [np.interp(x, long, np.exp(-30 * k * long)), np.interp(x, k * long, np.exp(-30 * long))]
        np.interp(x, [0, 1.5, 1.5, 3], [0, k, 5 * k, np.float64(6)] * np.ones_like(k))
        [np.interp(x, xp, row), np.interp(x, row, fp), np.interp(x, xp[1:], row[:0:-1])]
        np.interp(x, xp, np.where(xp == 3, np.nan, k * fp))
        """,
        xp=KNOTS,
        fp=VALUES,
        long=LONG,
    ),
    X,
    rng.uniform(0.8, 1.2, len(X)),
    gpuint.whole(np.sort(rng.uniform(0, 3, (len(X), 6))).astype(np.float32)),
)


@pytest.mark.parametrize("name", INTERP.names)
def test_interp_matches_numpy(name, fast_device):
    INTERP.check(name, fast_device)


CUBIC = interpolate.CubicSpline(KNOTS, VALUES)
PAIRS = np.stack([VALUES, KNOTS**2], -1)
COEFFICIENTS = rng.random((3, 5))
SPLINES = Suite(
    expressions(
        "x",
        """
        [cubic(x), cubic(x, 1), cubic(x, nu=2), cubic(x, 3), cubic.antiderivative()(x)]
        [cubic(x, extrapolate=False), cubic(x, 1, "periodic"), cubic(x * long).sum()]
        si.CubicSpline(xp, fp, bc_type="periodic")(x)
        si.CubicSpline(xp, fp + 1j * xp, extrapolate=False)(x)
        [si.CubicSpline(xp, pairs)(x), si.CubicSpline(xp, pairs.T, axis=1)(x)]
        si.CubicSpline(xp, pairs)(x * long).sum(0)
        [si.PchipInterpolator(xp, fp)(x), si.Akima1DInterpolator(xp, fp)(x)]
        [si.PPoly(c, xp)(x), si.PPoly(c, xp[::-1])(x), si.PPoly(c[:1], xp)(x)]
        [si.PPoly(c, xp[::-1], extrapolate=False)(x, 1), si.PPoly(c, xp, "periodic")(x)]
        [si.BPoly(c, xp)(x), si.BPoly(c, xp)(x, 1), si.BPoly(c, xp, False)(x)]
        [si.make_interp_spline(xp, fp, k)(x) for k in (1, 2, 3, 5)]
        [(s := si.make_interp_spline(xp, fp))(x, 2), s(x, extrapolate=False)]
        [si.make_interp_spline(xp, pairs)(x), si.make_interp_spline(xp, pairs.T, axis=1)(x)]
        si.make_interp_spline(xp, fp + 1j * xp)(x)
        si.make_interp_spline(xp, fp, bc_type="periodic")(x)
        [si.BSpline([0, 0, 0, 1, 1, 2, 3, 4], fp[:5], 2)(x), si.BSpline(xp, fp[:5], 0)(x)]
        """,
        si=interpolate,
        cubic=CUBIC,
        xp=KNOTS,
        fp=VALUES,
        long=LONG,
        pairs=PAIRS,
        c=COEFFICIENTS,
    ),
    X,
)


@pytest.mark.parametrize("name", SPLINES.names)
def test_splines_match_scipy(name, fast_device):
    SPLINES.check(name, fast_device, rtol=1e-12, atol=1e-13)


INF = np.inf
AT_EDGES = np.array(
    [np.nan, -INF, -1, 0, 0.5, np.nextafter(1, 0), 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, INF]
)
EDGES = Suite(
    expressions(
        "x, k",
        """
        [np.interp(x, five, logs), np.interp(x, five, -logs), np.interp(x, five, wild)]
        [np.interp(x, five, k * logs), np.interp(x, k * five, wild), np.interp(x, [1], [4])]
        [np.interp(x, twice, five), np.interp(x, twice, k * five), np.interp(x, k * twice, five)]
        [np.interp(x, ends, five), np.interp(x, ends, k * five)]
        [si.make_interp_spline(five, y, 0, check_finite=False)(x) for y in (five + 1, logs)]
        [si.make_interp_spline(five, y, 1, check_finite=False)(x) for y in (logs, wild)]
        [si.BSpline(twice, five[1:], 0, False)(x), si.BSpline(twice, five[1:], 0, "periodic")(x)]
        [si.BSpline([0, *twice, 4, 4], six, 1)(x, nu) for nu in (0, 1, 2)]
        [si.BSpline(np.repeat([0, 1, 4], 3), six, 2)(x), si.BSpline(np.arange(9), six, 2)(x)]
        si.BSpline(np.arange(-2, 7), np.stack([six, [1, 2, 3, 4, 5, inf]], -1), 2)(x)
        [si.PPoly(c, twice)(x), si.PPoly(c, twice[::-1])(x), si.PPoly(c[:1], ends)(x)]
        [si.PPoly(c - 0.5, five)(x), si.PPoly([logs[1:], wild[1:]], five)(x)]
        [si.BPoly(c, five)(x), si.BPoly(c, [0, 1, 1, 2, 4])(x)]
        """,
        si=interpolate,
        inf=INF,
        five=np.arange(5.0),
        six=np.array([1, 3, -2, 5, 4, 2.0]),
        twice=np.array([0, 0, 1, 1, 4.0]),
        ends=np.array([-INF, 1, 2, 3, INF]),
        logs=np.array([-INF, -INF, 0, np.log(2), -INF]),
        wild=np.array([INF, -INF, 1, np.nan, 2]),
        c=COEFFICIENTS[:, :4],
    ),
    AT_EDGES,
    np.ones(len(AT_EDGES)),
)


@pytest.mark.parametrize("name", EDGES.names)
def test_tables_match_at_repeated_knots_and_infinite_values(name, fast_device):
    EDGES.check(name, fast_device, rtol=1e-12, atol=1e-13)


def test_steps_and_logarithms_of_zeros_are_integrated(fast_device):
    steps = interpolate.make_interp_spline([0, 1, 2], [1.0, 2, 5], k=0)
    logs = [-INF, -INF, 0, np.log(2), -INF]
    line = interpolate.make_interp_spline(range(5), logs, k=1, check_finite=False)

    def f(x):
        return steps(x) + np.exp(np.interp(x, np.arange(5.0), logs)) + np.exp(line(x))

    with unoptimised():
        result = gpuint.quad(f, 0, 4, device=fast_device)
    assert_close(result.value, 13 + 2 / np.log(2), 1e-10)


def test_a_table_out_of_order_is_refused():
    with pytest.raises(ValueError, match="xp must be in ascending order"):
        gpuint.vectorize(lambda x: np.interp(x, KNOTS[::-1], VALUES))(X)


SUBSTITUTED = [
    special.spherical_jn,
    interpolate.PPoly.__call__,
    interpolate.BSpline.__call__,
    integrate.trapezoid,
    integrate.simpson,
]
CODES = [function.__code__ for function in SUBSTITUTED]


def assert_scipy_is_unchanged():
    assert all(f.__code__ is code for f, code in zip(SUBSTITUTED, CODES, strict=True))


def test_scipy_is_unchanged_after_a_trace(device):
    assert_close(gpuint.vectorize(CUBIC)(X, device=device), CUBIC(X))
    assert_scipy_is_unchanged()


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_scipy_is_unchanged_after_a_trace_that_fails(error):
    def f(x):
        CUBIC(x)
        raise error

    with pytest.raises(error):
        gpuint.vectorize(f)(X)
    assert_scipy_is_unchanged()


def test_scipy_serves_other_threads_and_traces_while_one_trace_waits():
    expected, results = loop(CUBIC, X), []
    has_begun, may_end = threading.Event(), threading.Event()

    def waiting(x):
        has_begun.set()
        assert may_end.wait(60)
        return CUBIC(x)

    def run():
        results.append(gpuint.vectorize(waiting)(X, device="cpu"))

    thread = threading.Thread(target=run)
    thread.start()
    try:
        assert has_begun.wait(60)
        assert_scipy_is_unchanged()
        results += [CUBIC(X), gpuint.vectorize(CUBIC)(X, device="cpu")]
        assert special.spherical_jn(0, 1.0) == pytest.approx(np.sin(1))
    finally:
        may_end.set()
        thread.join()
    assert_close(results, [expected] * 3)
    assert_scipy_is_unchanged()


def test_the_tracer_loads_late_and_a_function_may_import_scipy_itself():
    code = """if True:
        import sys, gpuint
        assert "gpuint._ir.operations" not in sys.modules
        print(sorted(name for name in sys.modules if name.startswith(("gpuint._trace.", "scipy"))))
        def f(x):
            from scipy.special import spherical_jn
            return spherical_jn(0, x)
        print(gpuint.vectorize(f)([1.0], device="cpu").round(6))
    """
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    eager = [f"gpuint._trace.{name}" for name in ("arguments", "callees", "values")]
    assert output.splitlines() == [str(eager), "[0.841471]"]
