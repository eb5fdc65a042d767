"""The PSFs under both libraries."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gpuint.psf import make_psf
from tests.helpers import OPTICS
from tests.reference import psf as reference
from tests.reference.psf import Optics
from tests.reference.psf_derivatives import debye_gradient, derivative, image, slope

Z, X = np.array([0.3, 0.6, 0.9]), np.array([-25.0, 10.0, 60.0])
SOURCES = np.array([[0.25, 0, 0.7], [0.1, 0.3, -1.0]])
TOTALS = {False: lambda _: 1, True: np.max, "sum": np.sum}
POINTS = {"ny": 2, "dxy": 0.2, "origin": "fft", "oversample_factor": 1}


def volume(z, optics, waves, normalize):
    grid = np.meshgrid([-0.2, 0, 0.2], [-0.2, 0])
    values = image(z, *grid, optics, waves, n=32, n_phi=64).reshape(-1, 2, 3)
    return values / TOTALS[normalize](values)


def assert_close(library, got, expected, tolerance=1e-10):
    assert got.shape == np.shape(expected)
    assert_allclose(library.numpy(got), expected, 0, tolerance * np.max(np.abs(expected)))


@pytest.mark.parametrize("normalize", TOTALS)
def test_make_psfs_jacobians_are_the_references(library, normalize):
    def f(p):
        zernike = {(3, 1): p[5], (2, 2): 0.1, (2, -2): p[6]}
        options = {"pz": p[3], "ns": p[4], "zernike": zernike, "normalize": normalize}
        return library.gpuint.psf.make_psf(p[:3], 3, **options, **POINTS)

    def exact(z, optics, waves):
        return volume(z, optics, waves, normalize)

    point = Z, Optics(pz=0.4, ns=1.33), {(3, 1): 0.05, (2, 2): 0.1}
    by_z = [slope(lambda d, e=e: exact(Z + d * e, *point[1:])) for e in np.eye(3)]
    by_rest = [derivative(exact, by, *point) for by in ("pz", "ns", (3, 1), (2, -2))]
    p = library.array([*Z, 0.4, 1.33, 0.05, 0.0])
    assert_close(library, f(p), exact(*point))
    for jacobian in (library.jacfwd, library.jacrev):
        assert_close(library, jacobian(f)(p), np.stack(by_z + by_rest, -1))


def test_the_librarys_check_passes(library):
    psf = library.gpuint.psf

    def counted(pz, ns, spherical, tilt):
        zernike = {(4, 0): spherical, (1, 1): tilt}
        return psf.make_psf(3, 2, dz=0.3, pz=pz, ns=ns, zernike=zernike)

    def placed(z, pz):
        return psf.make_psf(z, 3, pz=pz, normalize="sum", dipole=(1, 0, 1))

    library.check(counted, [0.2, 0.5], 1.35, 0.01, 0.03)
    library.check(placed, Z, [[0.2], [0.5]])
    library.check(lambda p: 1e5 * psf.debye(X, X[:2, None], source=p, **OPTICS), SOURCES)


def test_pixels_that_share_the_peak_share_its_derivative(library):
    def f(tilt):
        options = {"dxy": 0.2, "oversample_factor": 1}
        return library.gpuint.psf.make_psf(1, 2, zernike={(1, 1): tilt}, **options)

    def exact(z, optics, waves):
        return image(z, *np.meshgrid([-0.1, 0.1], [-0.1, 0.1]), optics, waves).reshape(1, 2, 2)

    point = 0.0, Optics(), {(1, 1): 0}
    expected = derivative(exact, (1, 1), *point) / exact(*point).max()
    assert_close(library, library.jacrev(f)(library.array(0.0)), expected)


def test_debyes_gradient_is_the_references(library):
    def f(source, x):
        return abs(library.gpuint.psf.debye(x, 0, source=source, **OPTICS)).sum()

    fields = [reference.debye(X, 0, source=p, **OPTICS) for p in SOURCES]
    slopes = [debye_gradient(X, 0, p, **OPTICS) for p in SOURCES]
    expected = [(abs(u) * (du / u).real).sum(1) for u, du in zip(fields, slopes, strict=True)]
    gradient, sources, x = library.grad(f), library.array(SOURCES), library.array(X)
    assert_close(library, gradient(sources, x), expected)
    assert_close(library, library.vmap(gradient, (0, None))(sources, x), expected)
    by_point = library.vmap(gradient, (None, 0))(sources, x)
    assert_close(library, by_point.sum(0), expected)


def test_nested_maps_and_compiling(library):
    def f(pz, coma):
        options = {"zernike": {(3, 1): coma}, "normalize": "sum", **POINTS}
        return library.gpuint.psf.make_psf(Z, 3, pz=pz, **options)[1, 0, 0]

    def exact(*point):
        return volume(*point, "sum")[1, 0, 0]

    depths, comas = [0.2, 0.4, 0.5], [0.0, 0.1]
    points = [[(Z, Optics(pz=pz), {(3, 1): c}) for pz in depths] for c in comas]
    expected = np.array([[derivative(exact, "pz", *point) for point in row] for row in points])
    pz, coma = library.array(depths), library.array(comas)
    by_depth = library.vmap(library.grad(f), (0, None))
    assert_close(library, by_depth(pz, coma[1]), expected[1])
    assert_close(library, library.vmap(by_depth, (None, 0))(pz, coma), expected)
    assert_close(library, library.compile(f)(pz[0], coma[1]), exact(*points[1][0]))


def test_plain_arguments_and_single_precision(library, fast_device):
    def f(pz):
        options = {"dtype": np.float32, "device": fast_device, **POINTS}
        return library.gpuint.psf.make_psf(Z, 3, pz=pz, **options)

    point = Z, Optics(pz=0.5), {}
    assert_close(library, f(0.5), volume(*point, True), 1e-7)
    got = library.jacrev(f)(library.array(np.float32(0.5)))
    assert library.numpy(got).dtype == np.float32
    assert_close(library, got, derivative(lambda *p: volume(*p, True), "pz", *point), 1e-6)


def test_what_has_no_derivative_is_refused(library):
    psf, xp, c = library.gpuint.psf, library.xp, library.array(0.5)
    calls = {
        "NA is an array of": lambda c: psf.make_psf(1, 1, NA=c),
        "dipole is an array of": lambda c: psf.make_psf(1, 1, dipole=(1, c, 0)),
        "mask returns an array of": lambda c: psf.make_psf(1, 1, mask=lambda *_: xp.exp(c)),
        "center='peak' moves": lambda c: psf.make_psf(1, 1, pz=c, center="peak"),
        "z is an array of shape": lambda c: psf.make_psf(c, 1),
        "ns has shape": lambda c: psf.make_psf(1, 1, ns=[c, c]),
        "must be a dict": lambda c: psf.make_psf(1, 1, zernike=[c]),
        "must be real": lambda c: psf.make_psf(1, 1, zernike={(2, 0): 1j * c}),
        "one by x is asked": lambda c: abs(psf.debye(c, 0, **OPTICS)),
        f"ns .* gpuint.{library.name}": lambda c: make_psf(1, 1, ns=c),
        f"zernike.* gpuint.{library.name}": lambda c: make_psf(1, 1, zernike={(2, 0): c}),
        "first derivatives only": library.grad(lambda c: psf.make_psf(1, 3, pz=c).sum()),
    }
    for message, call in calls.items():
        with pytest.raises((TypeError, ValueError), match=message):
            library.grad(lambda c, call=call: call(c).sum())(c)


def test_jit_refuses_bad_optics_as_it_traces(with_jax):
    psf = with_jax.gpuint.psf
    with pytest.raises(ValueError, match="NA is 2"):
        with_jax.compile(lambda pz: psf.make_psf(pz=pz, NA=2)).trace(0.5)
    with pytest.raises(ValueError, match="tol is 2"):
        with_jax.compile(lambda p: psf.debye(0, 0, source=p, tol=2, **OPTICS)).trace(SOURCES)
