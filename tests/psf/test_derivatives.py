"""The derivatives behind gpuint.jax.psf and gpuint.torch.psf."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

import gpuint
from gpuint._bridge.operation import Form
from gpuint._bridge.psf import _Field, _Volumes
from gpuint.psf import debye, make_psf
from gpuint.psf._derivatives import bind, debye_derivatives, debye_form, psf_derivatives, psf_form
from tests.helpers import OPTICS
from tests.reference import psf as reference
from tests.reference.psf import Optics
from tests.reference.psf_derivatives import debye_gradient, derivative, image, slope

Z = np.array([0.3, 0.9])
RAW = {"normalize": False, "oversample_factor": 1}


def assert_each_close(got, expected, tolerance=1e-10):
    """Each along the first axis, as a share of its own peak."""
    got = np.asarray(got)
    assert got.shape == np.shape(expected)
    errors = [abs(a - b).max() / abs(b).max() for a, b in zip(got, expected, strict=True)]
    assert np.max(errors) <= tolerance, errors


def with_derivatives(evaluate, by, optics, waves, z=Z, **step):
    point = (z, optics, waves)
    return np.array([evaluate(*point), *(derivative(evaluate, v, *point, **step) for v in by)])


@pytest.mark.parametrize("copies", [1, 80], ids=["directly", "by tables"])
def test_debye_by_its_sources_on_the_axis_and_far_from_it(device, copies):
    sources = np.array([[0.25, -0.5, 0.7], [0.1, 0.3, -2.0]])
    M = OPTICS["magnification"]
    x, y = M * np.array([[-0.25, -0.25, 0.1, 2.0], [0.5, 0.5 + 1e-9, 0.2, -1.5]])
    expected = [
        [reference.debye(x, y, source=p, **OPTICS), *debye_gradient(x, y, p, **OPTICS)]
        for p in sources
    ]
    got = debye_derivatives(np.tile(x, (copies, 1)), y, source=sources, device=device, **OPTICS)
    assert got.shape == (4, 2, copies, 4)
    assert_each_close(np.asarray(got)[:, :, -1], np.swapaxes(expected, 0, 1), 2e-12)


def test_debye_in_single_precision_with_a_point_and_a_source_that_are_nan(device):
    x, sources = np.array([30, np.inf], np.float32), np.array([[0.1, 0.2, 0.3], [0, np.nan, 0]])
    got = debye_derivatives(x, 10, source=sources, dtype=np.complex64, device=device, **OPTICS)
    got = np.asarray(got)
    assert got.dtype == np.complex64
    assert np.isnan(got[:, 1]).all()
    assert np.isnan(got[:, :, 1]).all()
    assert_each_close(got[1:, 0, 0], debye_gradient(30, 10, sources[0], **OPTICS), 2e-7)


ROUND = {
    "supercritical": ({"ns": 1.33, "pz": 0.4}, "vectorial", None),
    "scalar and supercritical": ({"ns": 1.33, "pz": 0.4}, "scalar", 2),
    "matched, on the coverslip": ({"ns": 1.515}, "vectorial", 1),
    "another glass": ({"ns": 1.45, "ng": 1.52, "tg": 168, "pz": 1.0}, "vectorial", 3),
}


@pytest.mark.parametrize(("optics", "model", "sub"), ROUND.values(), ids=ROUND)
def test_a_round_pupil(device, optics, model, sub):
    by, waves = ["ns", "z", (4, 0), "pz", (2, 0)], {(4, 0): 0.07}
    x, weights = reference.pixel_nodes(3, 0.12, sub or 7, "midpoint" if sub else "gauss")
    radii, where = np.unique(np.hypot(x[:, None], x).ravel(), return_inverse=True)

    def pixels(z, o, waves):
        theta, w = o.rule(60)
        rule = theta, w * reference.zernike_mask(waves)(o.ni * np.sin(theta) / o.NA, 0)
        rows = reference.intensity(radii, z, o, model, rule=rule)
        return np.array([reference._bin(row[where].reshape(len(x), -1), weights) for row in rows])

    options = {"model": model, "oversample_factor": sub, "normalize": False, "device": device}
    got = psf_derivatives(by, Z, 3, dxy=0.12, zernike=waves, **options, **optics)
    assert_each_close(got, with_derivatives(pixels, by, Optics(**optics), waves))


def vortex(rho, phi):
    return np.exp(1j * phi - rho**2) * rho


NOT_ROUND = {
    "rotating": ({(2, 2): 0.1, (3, -1): -0.05}, {}),
    "all coefficients 0": ({(2, 2): 0.0}, {}),
    "dipole": ({(3, 1): 0.1}, {"dipole": np.array([1, 2, -2])}),
    "scalar with a mask": ({(2, -2): 0.1}, {"model": "scalar", "mask": vortex}),
}


@pytest.mark.parametrize(("waves", "options"), NOT_ROUND.values(), ids=NOT_ROUND)
def test_a_pupil_that_is_not_round(device, waves, options):
    by = [(2, 2), "ns", (1, -1), "z", (3, 3), (3, -1), "pz", (4, -2), (2, 0)]
    x, y = np.meshgrid([-0.2, 0, 0.2], [-0.2, 0])
    optics = {"ns": 1.33, "pz": 0.4}

    def pixels(z, o, waves):
        return image(z, x, y, o, waves, n=32, n_phi=64, **options).reshape(2, 2, 3)

    grid = {"ny": 2, "dxy": 0.2, "origin": "fft", **RAW}
    got = psf_derivatives(by, Z, 3, zernike=waves, device=device, **grid, **optics, **options)
    assert_each_close(got, with_derivatives(pixels, by, Optics(**optics), waves))


@pytest.mark.parametrize("normalize", ["peak", "sum"])
@pytest.mark.parametrize("term", [(4, 0), (3, 1)], ids=["round", "not round"])
def test_counted_planes_follow_each_depth_and_share_their_volumes_total(device, term, normalize):
    x, weights = reference.pixel_nodes(2, 0.1, 6, "gauss")
    grid, offsets, waves = np.meshgrid(x, x), np.array([-0.2, 0, 0.2]), {term: 0.02}

    def pixels(z, o, waves):
        rows = image(z + o.pz, *grid, o, waves, "scalar", n=32, n_phi=24)
        return np.array([reference._bin(row.reshape(12, 12), weights) for row in rows])

    by, depths = ["pz", term], [0.1, 0.6]
    thin = {"tg": 0, "tg0": 0, "ti0": 0}  # these cancel, but their rounding would not
    expected = [
        with_derivatives(pixels, by, Optics(pz=pz, **thin), waves, offsets) for pz in depths
    ]
    expected = [e / (e[0].max() if normalize == "peak" else e[0].sum()) for e in expected]
    options = {"dxy": 0.1, "dz": 0.2, "model": "scalar", "normalize": normalize, "device": device}
    got = psf_derivatives(by, 3, 2, pz=depths, zernike=waves, **options)
    assert_each_close(got, np.swapaxes(expected, 0, 1))


@pytest.mark.parametrize("n", [20, 100])
def test_the_rule_resolves_a_term_of_high_order_whose_coefficient_is_0(n):
    optics = Optics(ns=1.515)
    theta, w = optics.rule(400)
    rho = optics.ni * np.sin(theta) / optics.NA
    term = np.sqrt(n + 1) * special.eval_legendre(n // 2, 2 * rho**2 - 1)
    z, r = np.array([0.5, 4.0]), [0, 3.0, 3.0 * 2**0.5]

    def pixels(c):
        rule = theta, w * np.exp(2j * np.pi * c * term)
        return reference.intensity(r, z, optics, "scalar", rule=rule)

    got = psf_derivatives([(n, 0)], z, 3, dxy=3.0, ns=1.515, model="scalar", device="cpu", **RAW)
    assert abs(got[1, :, [1, 1, 2], [1, 2, 2]].T - slope(pixels)).max() < 1e-10 * got[0].max()


@pytest.mark.parametrize("ns", [1.4 - 1e-3, 1.4 + 1e-3, 1.35 + 1e-3, 1.35 - 1e-3])
def test_ns_beside_the_aperture_and_beside_a_glass_below_it(ns):
    layers = {"ng": 1.35, "tg": 1.0, "tg0": 1.0, "ti0": 1.0, "pz": 0.3}
    optics, r = Optics(ns=ns, **layers), [0, 0.2]
    expected = slope(lambda d: reference.intensity(r, Z, replace(optics, ns=ns + d), n=300), 2e-5)
    got = psf_derivatives(["ns"], Z, 3, ny=1, dxy=0.2, ns=ns, device="cpu", **RAW, **layers)
    assert_each_close(got[1:, :, 0, 1:], [expected])


def test_volumes_larger_than_a_slab_go_to_the_host_in_single_precision(fast_device):
    by, waves, z = [(1, 1), "z"], {(2, 2): 0.05}, np.linspace(-0.5, 0.5, 130)
    out = np.empty((3, 130, 351, 351), np.float32)
    options = {"dxy": 0.002, "model": "scalar", "oversample_factor": 1, "dtype": np.float32}
    psf_derivatives(by, z, 351, zernike=waves, device=fast_device, out=out, **options)
    x, y = np.meshgrid(*[[-0.35, 0, 0.35]] * 2)

    def pixels(z, o, waves):
        return image(z, x, y, o, waves, "scalar").reshape(-1, 3, 3)

    expected = with_derivatives(pixels, by, Optics(), waves, z)
    got = out[..., ::175, ::175]
    assert_each_close(got, expected * (float(got[0].max()) / expected[0].max()), 2e-7)
    assert out[0].max() == 1


def test_results_stay_on_the_device(gpu):
    got = psf_derivatives(["pz"], [0.1], 2, pz=gpuint.to_device(np.array([0.5]), gpu))
    assert (got.shape, got.device) == ((2, 1, 1, 2, 2), gpuint.to_device(Z, gpu).device)


def run_on(gpu, operation, batch, *inputs):
    outputs = [gpuint.empty(batch + shape, dtype, gpu) for shape, dtype in operation.outputs]
    operation.run([gpuint.to_device(np.array(each), gpu) for each in inputs], outputs)
    return [*map(np.asarray, outputs)]


def test_the_frameworks_operations_fill_mapped_buffers_on_a_gpu(gpu):
    """tests/frameworks does this only on a real one."""
    arguments, source = vars(bind(debye, None, 10, **OPTICS)), np.array([0.1, 0.2, 0.3])
    field = _Field(arguments, {"x": (), "source": (3,)}, Form((), np.dtype(complex)), 0)
    (value,) = run_on(gpu, field, (2,), [30.0, 50.0], source)
    _, gradient = run_on(gpu, field.with_jacobians((1,)), (2,), [30.0, 50.0], source)
    x = np.array([30.0, 50.0])
    assert_each_close(value, reference.debye(x, 10, source=source, **OPTICS))
    assert_each_close(gradient.T, debye_gradient(x, 10, source, **OPTICS))

    def pixels(z, o, waves):
        return image(z, 0, 0, o, waves).reshape(2, 1, 1)

    arguments, form = vars(bind(make_psf, Z, 1, **RAW)), Form((2, 1, 1), np.dtype(float))
    volumes = _Volumes(arguments, {"pz": (1,), "ns": ()}, form).with_jacobians((0, 1))
    got = run_on(gpu, volumes, (2, 2), [0.4], [[1.33], [1.45]])
    for k, ns in enumerate([1.33, 1.45]):
        expected = with_derivatives(pixels, ["pz", "ns"], Optics(pz=0.4, ns=ns), {})
        assert_each_close([each[k] for each in got], expected)


def test_forms_are_those_of_the_results():
    for args, keywords in [((3, 2), {"ny": 4, "pz": [[0, 0.1]]}), ((Z, 1), {"dtype": "f"})]:
        volume = make_psf(*args, **keywords)
        assert psf_form(*args, **keywords) == (volume.shape, volume.dtype)
    keywords = {"source": np.zeros((5, 3)), "dtype": "F", **OPTICS}
    field = debye(Z, [[1], [2], [3]], **keywords)
    assert debye_form(Z, [[1], [2], [3]], **keywords) == (field.shape, field.dtype)


@pytest.mark.parametrize(
    ("by", "options", "error", "message"),
    [
        ("pz", {"center": "peak"}, ValueError, "center='peak' moves the planes"),
        ("z", {}, TypeError, "z counts the planes"),
        ("ns", {"ns": 1.35, "ng": 1.35}, ValueError, "no derivative by ns"),
        ((3, 2), {}, ValueError, "n - m even"),
    ],
)
def test_what_has_no_derivative_is_refused(by, options, error, message):
    with pytest.raises(error, match=message):
        psf_derivatives([by], 3, 3, **options)
