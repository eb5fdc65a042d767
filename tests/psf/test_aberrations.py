"""make_psf with Zernike terms, masks and fixed dipoles."""

import numpy as np
import pytest
from scipy import special

from gpuint.psf import make_psf
from tests.psf.test_models import WATER, assert_close
from tests.reference import psf as reference
from tests.reference.psf import Optics

WAVES = {(2, 2): 0.1, (3, -1): 0.15, (4, 0): -0.05, (7, 3): 0.02}
Z = np.array([0.2, 1.5])
RAW = {"normalize": False, "oversample_factor": 1}


def grid(nx, dxy):
    return np.meshgrid(*[(np.arange(nx) - (nx - 1) / 2) * dxy] * 2)


def masked(nx, dxy, optics, mask, dipoles, **rule):
    """The reference's mean intensity over some unit dipoles."""
    fields = [reference.masked_vector(*grid(nx, dxy), Z, optics, mask, p, **rule) for p in dipoles]
    return 1.5 * (abs(np.array(fields)) ** 2).sum(1).mean(0).reshape(-1, nx, nx)


@pytest.mark.parametrize("dipole", [None, (1, 0, 0), (0, 0, -3), (1, 2, -2)], ids=str)
@pytest.mark.parametrize("waves", [{}, WAVES], ids=["plain", "aberrated"])
def test_vectorial_volumes_match_the_reference(device, waves, dipole):
    optics = {**WATER, "pz": 0.5}
    dipoles = np.eye(3) if dipole is None else [dipole / np.linalg.norm(dipole)]
    mask = reference.zernike_mask(waves)
    expected = masked(3, 0.3, Optics(**optics), mask, dipoles, n=64, n_phi=128)
    got = make_psf(Z, 3, dxy=0.3, zernike=waves, dipole=dipole, device=device, **RAW, **optics)
    assert_close(got, expected)


@pytest.mark.parametrize(
    ("waves", "nx", "dxy", "m_max"),
    [(WAVES, 6, 1.5, 70), ({(2, -2): 1.0}, 5, 0.4, 45), ({(20, 8): 0.1, (1, 1): 0.5}, 4, 0.3, 40)],
    ids=["wide", "strong", "of high order"],
)
def test_scalar_volumes_match_the_reference(device, waves, nx, dxy, m_max):
    mask = reference.zernike_mask(waves)
    field = reference.masked_scalar(*grid(nx, dxy), Z, Optics(), mask, m_max, n=200)
    got = make_psf(Z, nx, dxy=dxy, zernike=waves, model="scalar", device=device, **RAW)
    assert_close(got, abs(field.reshape(-1, nx, nx)) ** 2)


def test_pixels_are_means_of_their_samples_where_those_are_interpolated(device):
    x, weights = reference.pixel_nodes(12, 0.05, 6)
    mask = reference.zernike_mask(WAVES)
    field = reference.masked_scalar(*np.meshgrid(x, x), 0.3, Optics(), mask, 22, n=60)
    expected = reference._bin(abs(field.reshape(72, 72)) ** 2, weights)
    options = {"oversample_factor": 6, "normalize": False, "model": "scalar", "device": device}
    assert_close(make_psf([0.3], 12, zernike=WAVES, **options), expected[None])


def test_aberrations_add_as_phases(device):
    first, second = {(2, 2): 0.1, (4, 0): 0.1}, {(2, 2): 0.05, (3, 1): -0.1}
    total = {(2, 2): 0.15, (4, 0): 0.1, (3, 1): -0.1}
    options = {"z": 3, "nx": 5, "dxy": 0.15, "dz": 0.4, "device": device}
    got = make_psf(zernike=first, mask=reference.zernike_mask(second), **options)
    assert_close(got, np.asarray(make_psf(zernike=total, **options)))


def test_tilt_moves_the_spot_towards_negative_x_and_y(device):
    options = {"dxy": 0.1, "model": "scalar", "device": device, **RAW}
    per_pixel = 0.1 * 1.4 / 0.6 / 2
    moved = make_psf(1, 9, zernike={(1, 1): 2 * per_pixel, (1, -1): per_pixel}, **options)
    assert_close(np.asarray(moved)[:, :-1, :-2], np.asarray(make_psf(1, 9, **options))[:, 1:, 2:])


@pytest.mark.parametrize("pair", [(2, 0), (2, -2), (3, 1), (4, 0), (5, -3), (30, 0), (60, 60)])
def test_a_small_aberration_has_marechals_strehl_ratio(pair):
    radians = 0.005
    waves = {pair: radians / (2 * np.pi)}
    strehl = 4 * make_psf(1, 1, zernike=waves, model="scalar", device="cpu", **RAW).item()
    assert 1 - strehl == pytest.approx(1 - np.exp(-(radians**2)), rel=1e-3)


def test_the_mean_of_three_dipoles_is_the_rotating_one(device):
    options = {"z": [0.9, 1], "nx": 6, "dxy": 0.1, "pz": 1, **WATER}
    options |= {"normalize": False, "device": device}
    fixed = [np.asarray(make_psf(dipole=p, **options)) for p in [(1, 1, 0), (1, -1, 0), (0, 0, 1)]]
    assert_close(np.mean(fixed, 0), np.asarray(make_psf(**options)))


@pytest.mark.parametrize(("inner", "outer"), [(0.7, 1), (0.5, 0.6), (0.98, 0.981)])
def test_an_annulus_is_exact(device, inner, outer):
    def ring(rho, phi):
        return (inner < rho) & (rho < outer)

    got = make_psf(1, 8, dxy=0.2, mask=ring, model="scalar", device=device, **RAW)
    v = np.hypot(*grid(8, 0.2))[None] * 2 * np.pi * 1.4 / 0.6
    assert_close(got, ((outer * special.j1(outer * v) - inner * special.j1(inner * v)) / v) ** 2)


@pytest.mark.parametrize("charge", [1, -3])
def test_a_vortex_is_exact_and_dark_on_the_axis(device, charge):
    def vortex(rho, phi):
        return np.exp(1j * charge * phi)

    got = np.asarray(make_psf(Z, 5, dxy=0.2, mask=vortex, model="scalar", device=device, **RAW))
    field = reference.masked_scalar(*grid(5, 0.2), Z, Optics(), vortex, 3)
    assert_close(got, abs(field.reshape(-1, 5, 5)) ** 2)
    assert got[:, 2, 2].max() < 1e-20


def test_a_narrow_smooth_ring_is_resolved():
    def ring(rho, phi):
        return 1 + 50 * np.exp(-(((rho - 0.8) / 0.02) ** 2))

    got = make_psf(1, 1, mask=ring, model="scalar", device="cpu", **RAW)
    assert got.item() == pytest.approx((0.5 + 50 * 0.8 * 0.02 * np.sqrt(np.pi)) ** 2, 1e-10)


def on_axis(**pupil):
    return make_psf(1, 1, model="scalar", device="cpu", **pupil, **RAW).item()


def test_a_small_smooth_spot_off_the_axis_is_resolved():
    def spot(rho, phi):
        return 1 - np.exp(-(abs(rho * np.exp(1j * phi) - (0.1 - 0.7j)) ** 2) / 0.02**2)

    assert on_axis(mask=spot) == pytest.approx((1 - 0.02**2) ** 2 / 4, 1e-10)


def test_a_speck_is_found():
    def speck(rho, phi):
        return abs(rho * np.exp(1j * phi) - 0.54 * np.exp(6.22j)) > 0.015

    assert on_axis(mask=speck) == pytest.approx((1 - 0.015**2) ** 2 / 4, 2e-5)


def test_a_faint_ring_on_a_steep_phase_is_found():
    got = on_axis(mask=lambda rho, phi: np.exp(128.1j * rho**2) * np.where(rho > 0.65, 1, 0.9948))
    field = np.exp(128.1j) - 0.0052 * np.exp(128.1j * 0.65**2) - 0.9948
    assert got == pytest.approx(abs(field / 256.2) ** 2, 1e-4)


@pytest.mark.parametrize("waves", [{(10, 0): 2}, {(20, 0): 0.3}, {(2, 0): 20}], ids=str)
def test_a_strong_round_aberration_is_resolved(waves):
    u, weights = reference.gauss(0, 1, 1500)
    [((n, _), size)] = waves.items()
    phase = 2 * np.pi * size * np.sqrt(n + 1) * special.eval_legendre(n // 2, 2 * u - 1)
    assert abs(on_axis(zernike=waves) - abs(weights @ np.exp(1j * phase) / 2) ** 2) < 1e-12


def test_a_phase_step_across_the_pupil():
    """Along y = 0, half a pupil gives Struve's function."""
    options = {"ny": 1, "dxy": 0.1, "model": "scalar", "device": "cpu", **RAW}
    got = make_psf(1, 20, mask=lambda rho, phi: np.sign(np.cos(phi)), **options)
    v = (np.arange(20) - 9.5) * 0.1 * 2 * np.pi * 1.4 / 0.6
    assert_close(got[0, 0], (special.struve(1, v) / v) ** 2, 1e-6)


def test_a_mask_with_kinks():
    got = on_axis(mask=lambda rho, phi: abs(rho - 0.6))
    assert got == pytest.approx((1 / 3 - 0.3 + 0.6**3 / 3) ** 2, 1e-5)


def test_a_mask_may_index_with_its_arguments_and_return_a_number():
    def plate(rho, phi):
        field = np.ones_like(rho, complex)
        field[rho < 0.5**0.5] = -1
        return field

    assert make_psf(1, 1, mask=plate, model="scalar", **RAW).item() < 1e-20
    assert make_psf(1, 1, mask=lambda *_: 2j, model="scalar", **RAW).item() == pytest.approx(1)
