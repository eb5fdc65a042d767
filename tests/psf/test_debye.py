import mpmath as mp
import numpy as np
import pytest
from scipy.special import j0

import gpuint
from gpuint.psf import debye
from tests.helpers import OPTICS, assert_within, same_bits, threads
from tests.reference import kept
from tests.reference import psf as reference


def peak(optics):
    """The in-focus field on the axis, in closed form."""
    with mp.workdps(40):
        c = mp.sqrt(1 - (mp.mpf(optics["NA"]) / optics["ni"]) ** 2)
        integral = 2 * (1 - c**1.5) / 3 + 2 * (1 - c**2.5) / 5
    return float(integral) * optics["magnification"] / (optics["f_obj"] * optics["wvl"]) ** 2


@kept
def precise(x, source, optics):
    """The field at (x, 0) from mpmath, for errors below the float64 reference's own."""
    with mp.workdps(25):
        NA, wvl, ni, M, f_obj = (mp.mpf(optics[key]) for key in OPTICS)
        k, alpha = 2 * mp.pi * ni / wvl, mp.asin(NA / ni)
        r, z = mp.hypot(mp.mpf(x) / M + source[0], source[1]), mp.mpf(source[2])

        def integrand(t):
            c, s = mp.cos(t), mp.sin(t)
            return mp.sqrt(c) * (1 + c) * s * mp.besselj(0, k * r * s) * mp.expj(-k * z * c)

        pieces = int(k * alpha * (r + abs(z) * NA / ni) / 8) + 4
        value = mp.quad(integrand, mp.linspace(0, alpha, pieces), method="gauss-legendre")
        return complex(M / (f_obj * wvl) ** 2 * value)


def by_table_and_directly(x, device, **arguments):
    """Repeating the points makes them so many that a table pays."""
    v_most = 2 * np.pi * arguments["NA"] / arguments["wvl"] * np.ptp(x) / arguments["magnification"]
    copies = int(12 * (v_most + 3) / len(x)) + 1
    tabled = debye(x, np.zeros((copies, 1)), device=device, **arguments)[-1]
    return tabled, np.array([complex(debye(point, 0, device=device, **arguments)) for point in x])


def test_known_values(device):
    got = debye([0, 61.7], 0, device=device, **OPTICS)
    assert_within(got, [2.36991267372677e-5, -3.19921148224593e-6], 1e-19)
    assert_within(got[0], peak(OPTICS), 1e-15 * peak(OPTICS))


def test_the_demo_grid(fast_device):
    x = np.linspace(-1536, 1536, 3072) * 6.5 / 3
    field = np.asarray(debye(x, x[:, None], device=fast_device, **OPTICS))
    i, j = np.random.default_rng(0).integers(0, 3072, (2, 1000))
    i[:4], j[:4] = (0, 0, 3071, 1536), (0, 3071, 3071, 1535)
    assert_within(field[i, j], reference.debye(x[j], x[i], **OPTICS, n=800), 1e-12 * peak(OPTICS))


@pytest.mark.parametrize("defocus", [0, 0.7, -10, 100])
@pytest.mark.parametrize("aperture", [0.1, 0.5, 0.92, 0.999])
def test_tol_holds_from_focus_to_100_um_and_up_to_the_largest_aperture(device, aperture, defocus):
    optics = {**OPTICS, "NA": aperture * OPTICS["ni"]}
    x = np.r_[np.linspace(0, 300, 20), np.linspace(300, 2000, 20)]
    expected = reference.debye(x, 0, **optics, source=(0, 0, defocus), n=2000)
    for tol in (1e-3, 1e-6, 1e-9, 1e-12):
        for got in by_table_and_directly(x, device, **optics, source=(0, 0, defocus), tol=tol):
            assert_within(got, expected, tol * peak(optics))


@pytest.mark.parametrize(
    ("changes", "x", "source"),
    [
        ({}, [0, 13, 97, 800], (0, 0, 0)),
        ({"NA": 1.5179}, [0, 40, 300], (0, 0, 0.3)),
        ({"NA": 0.01}, [0, 3000, 20_000], (0, 0, 9000.1)),  # 80,000 radians of phase on the axis
        ({}, [-300_037.1, -300_011, -299_900], (3000.37, 0, 0)),  # x and the source nearly cancel
    ],
)
def test_the_least_tol_holds(device, changes, x, source):
    optics = {**OPTICS, **changes}
    expected = [precise(point, source, optics) for point in x]
    for got in by_table_and_directly(np.array(x), device, **optics, source=source, tol=1e-14):
        assert_within(got, expected, 1e-14 * peak(optics))


def composite(v, z, optics, segments):
    """The field by Gauss's rule on many segments of t = sqrt(cos theta)."""
    sine = optics["NA"] / optics["ni"]
    edges = np.cos(np.linspace(0, np.arccos((1 - sine**2) ** 0.25), segments + 1))[::-1, None]
    t, w = (part.ravel() for part in reference.gauss(edges[:-1], edges[1:], 16))
    pupil = (
        2 * w * t**2 * (1 + t**2) * optics["magnification"] / (optics["f_obj"] * optics["wvl"]) ** 2
    )
    phase = np.exp(-2j * np.pi * optics["ni"] / optics["wvl"] * np.multiply.outer(z, t**2))
    return (phase * j0(np.multiply.outer(v, np.sqrt(1 - t**4) / sine))) @ pupil


@pytest.mark.parametrize("aperture", [0.995, 0.999, 0.99999])
def test_tol_holds_at_every_small_defocus(device, aperture):
    optics, z = {**OPTICS, "NA": aperture * OPTICS["ni"]}, np.arange(0, 10, 0.004)
    for tol in (1e-9, 1e-12, 1e-13):
        got = debye(0, 0, source=np.outer(z, [0, 0, 1]), tol=tol, device=device, **optics)
        assert_within(got, composite(0, z, optics, 30), tol * peak(optics))


@pytest.mark.parametrize("count", [1000, 1500])
def test_work_that_takes_a_small_gpu_several_launches(device, count):
    v = np.linspace(10_000, 10_095, count)  # 96 panels: a table pays above 1152 points
    x = v * OPTICS["magnification"] * OPTICS["wvl"] / (2 * np.pi * OPTICS["NA"])
    got = np.asarray(debye(x, 0, device=device, **OPTICS))[::-37]
    assert_within(got, composite(v[::-37], 0, OPTICS, 1500), 1e-12 * peak(OPTICS))


def test_a_window_far_from_the_axis(device):
    x, y = np.linspace(20_000, 20_100, 60), np.linspace(-9000, -9050, 50)[:, None]
    expected = reference.debye(x, y, **OPTICS, source=(0, 0, 80), n=2400)
    got = debye(x, y, source=(0, 0, 80), device=device, **OPTICS)
    assert_within(got, expected, 1e-12 * peak(OPTICS))


@pytest.mark.parametrize("count", [5, 3000])
def test_scattered_points_and_a_batch_of_sources(device, count):
    rng = np.random.default_rng(count)
    x, y = rng.uniform(-300, 200, (2, count))
    sources = rng.uniform(-2, 2, (2, 3, 3))
    sources[0, :, 2] = 0.4
    expected = [[reference.debye(x, y, **OPTICS, source=p, n=100) for p in row] for row in sources]
    bound = 1e-12 * peak(OPTICS)
    assert_within(debye(x, y, source=sources, device=device, **OPTICS), expected, bound)
    x, y, sources = (gpuint.to_device(a, device) for a in (x, y, sources))
    assert_within(debye(x, y, source=sources, **OPTICS), expected, bound)


def check_planes(device, shape):
    """A GPU's thread takes several rows, which here belong to other planes and other sources."""
    rng, (planes, rows, columns) = np.random.default_rng(0), shape
    x, y = np.linspace(-20, 40, columns), rng.uniform(-30, 30, (planes, rows + 1, 1))[:, 1:]
    sources = [(0, 0, 0), (0.1, 0, 0), (0, -0.2, 0.5)]
    some = [0, columns // 2, -1]
    for ys in gpuint.to_device(y.base, device)[:, 1:], y[0, 0]:
        got = np.asarray(debye(x, ys, source=sources, device=device, **OPTICS))[..., some]
        expected = [
            reference.debye(x[some], np.asarray(ys), **OPTICS, source=p, n=60) for p in sources
        ]
        assert_within(got, expected, 1e-12 * peak(OPTICS))


def test_planes_of_few_rows(device):
    check_planes(device, (9, 7, 200))


def test_enough_planes_of_few_rows_to_fill_a_large_gpu(fast_device):
    check_planes(fast_device, (9, 7, 20_000))


@pytest.mark.parametrize("depths", [1, 70_000])
def test_more_sources_than_one_batch_holds(device, depths):
    sources = np.random.default_rng(0).uniform(-0.5, 0.5, (70_000, 3))
    sources[:, 2] = sources[:depths, 2]
    got = np.asarray(debye(10, 20, source=sources, device=device, **OPTICS))
    some = [0, 1, 65_535, 65_536, 69_999]
    expected = [reference.debye(10, 20, **OPTICS, source=sources[i]) for i in some]
    assert_within(got[some], expected, 1e-12 * peak(OPTICS))


def test_more_tables_than_fit_at_once(fast_device):
    x = np.linspace(0, 200, 300)
    sources = np.linspace((0, 0, -2), (0, 0, 2), 11_000)
    got = np.asarray(debye(x, 0, source=sources, device=fast_device, **OPTICS))
    some = np.r_[0:11_000:500, 10_270:10_290, 10_999]
    expected = [reference.debye(x, 0, **OPTICS, source=sources[i], n=100) for i in some]
    assert_within(got[some], expected, 1e-12 * peak(OPTICS))


@pytest.mark.parametrize("dtype", ["f4", "i8", "i2", "u1", ">f8"])
def test_coordinates_of_any_type_and_stride(device, dtype):
    y, x = np.mgrid[0:200:5, 0:250:4].astype(dtype)
    x, y = x[::-1].T, y[:, ::-1].T
    expected = reference.debye(x.astype(float), y.astype(float), **OPTICS, n=100)
    assert_within(debye(x, y, device=device, **OPTICS), expected, 1e-12 * peak(OPTICS))


@pytest.mark.parametrize("count", [3, 2000])
def test_complex64(device, count):
    x = np.linspace(-100, 150, count)
    got = debye(x, 5, source=(0, 0, 1), dtype=np.complex64, device=device, **OPTICS)
    assert got.dtype == np.complex64
    assert_within(got, reference.debye(x, 5, **OPTICS, source=(0, 0, 1)), 2**-24 * peak(OPTICS))


@pytest.mark.parametrize("count", [6, 3000])
def test_a_bad_coordinate_reaches_only_its_own_results(device, count):
    x, y = np.linspace(-90, 90, count), np.array([[3.0], [np.nan], [-7.0]])
    x[[1, 2, 4]] = np.nan, np.inf, -np.inf
    sources = np.array([(0, 0, 0), (np.nan, 0, 1e7), (0, np.inf, 1), (0, 0, np.nan), (0.1, 0, 1)])
    fine = np.isfinite(sources).all(1)[:, None, None] & np.isfinite(x) & np.isfinite(y)
    with np.errstate(invalid="ignore"):
        expected = np.array([reference.debye(x, y, **OPTICS, source=p, n=60) for p in sources])
    for place in (np.asarray, lambda a: gpuint.to_device(a, device)):
        got = np.asarray(debye(place(x), place(y), source=sources, device=device, **OPTICS))
        assert np.array_equal(np.isnan(got), ~fine)
        assert_within(got[fine], expected[fine], 1e-12 * peak(OPTICS))


def test_no_finite_coordinate_and_no_points(device):
    assert np.isnan(np.asarray(debye(np.full(100, np.nan), 0, device=device, **OPTICS))).all()
    assert debye(np.ones((0, 4)), 0, device=device, **OPTICS).shape == (0, 4)
    assert debye([1, 2], 0, source=np.ones((0, 3)), device=device, **OPTICS).shape == (0, 2)


def test_results_repeat_on_any_number_of_threads(device):
    x = np.linspace(-500, 400, 600)
    with threads(1):
        first = debye(x, x[:, None], source=(0, 0, 3), device=device, **OPTICS)
    with threads(5):
        assert same_bits(debye(x, x[:, None], source=(0, 0, 3), device=device, **OPTICS), first)


@pytest.mark.parametrize(
    ("wvl", "unit"), [(532, "nanometres"), (532e-9, "metres"), (532e-6, "millimetres")]
)
def test_a_wavelength_in_another_unit_warns(wvl, unit):
    with pytest.warns(UserWarning, match=f"looks like {unit}.*0.532") as caught:
        debye(0, 0, **{**OPTICS, "wvl": wvl})
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"NA": 1.518}, ValueError, "NA is 1.518, but must be below .* ni, 1.518"),
        ({"NA": 0}, ValueError, "NA is 0.0, but must be positive"),
        ({"wvl": -1}, ValueError, "wvl is -1.0, but must be positive"),
        ({"wvl": np.nan}, ValueError, "wvl is nan"),
        ({"wvl": [0.5, 0.6]}, TypeError, "wvl is"),
        ({"ni": np.inf}, ValueError, "ni is inf"),
        ({"magnification": 0}, ValueError, "magnification is 0"),
        ({"f_obj": "1800"}, TypeError, "f_obj is '1800'"),
        ({"tol": 0}, ValueError, "tol is 0"),
        ({"tol": np.nan}, ValueError, "tol is nan"),
        ({"dtype": float}, TypeError, "dtype is float64"),
        ({"source": (0, 0)}, ValueError, r"source has shape \(2,\)"),
        ({"x": [1j]}, TypeError, "x has dtype complex128"),
        ({"x": [1, 2], "y": [1, 2, 3]}, ValueError, "do not broadcast"),
        ({"x": [0, 1e9]}, ValueError, "1e.07 um from a source.* the limit is 1.21e.05 um"),
        ({"x": 1e300}, ValueError, "the limit is"),
        ({"source": (1e308, 0, 0)}, ValueError, "the limit is"),
        ({"source": (0, 0, 1e7)}, ValueError, "from the focal plane"),
        ({"x": np.zeros(10**6), "y": np.zeros((10**6, 1))}, MemoryError, "GB"),
        (
            {"x": np.broadcast_to(0.0, 2**40), "y": np.broadcast_to(0.0, (2**40, 1))},
            MemoryError,
            "GB",
        ),
    ],
)
def test_bad_arguments_are_named(device, arguments, error, message):
    with pytest.raises(error, match=message):
        debye(**{"x": 0, "y": 0, **OPTICS, **arguments}, device=device)
