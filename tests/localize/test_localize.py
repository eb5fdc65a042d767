"""psf.localize on images from make_psf. All share one traced model."""

import functools

import numpy as np
import pytest
from scipy import optimize, special

import gpuint
from gpuint import Status, psf
from gpuint.psf import _localize
from tests.helpers import same_bits, threads
from tests.reference import localize as reference

WATER = {"NA": 1.3, "dxy": 0.1, "wvl": 0.67, "ns": 1.33}
ASTIGMATIC = WATER | {"zernike": {(2, 2): 0.1}}


def double_helix(rho, phi):
    """Gauss-Laguerre modes on a line, whose sum turns as it leaves the focus."""
    r, field = 5.5 * rho, 0
    for p, m in enumerate([1, 3, 5, 7]):
        radial = r**m * special.eval_genlaguerre(p, m, r * r) / special.poch(p + 1, m) ** 0.5
        field = field + radial * np.exp(1j * m * phi - r * r / 2)
    return field


@pytest.fixture(scope="module")
def h():
    return psf.interpolant((0.1, 1.7), 21, focus=1, device="cpu", **ASTIGMATIC)


@functools.cache
def emitters():
    """Places within 0.5 um of the focus, which is near 0.85, and an image of each."""
    x, y = np.random.default_rng(0).uniform(-0.15, 0.15, (2, 11))
    position = np.stack([x, y, np.linspace(0.35, 1.35, 11)], -1)
    return position, reference.spots(position, 13, 1, **ASTIGMATIC)


def noisy(means, repeats):
    return np.random.default_rng(1).poisson(means, (repeats, *means.shape))


def parameters(found):
    return np.concatenate([found.position, np.stack([found.photons, found.background], -1)], -1)


def misses(found, position, photons, background):
    expected = np.column_stack(
        [position, np.broadcast_to([photons, background], (len(position), 2))]
    )
    return parameters(found) - expected


def rms(values):
    return np.sqrt(np.mean(np.square(values).reshape(-1, values.shape[-1]), 0))


def flagged(*arguments, words, **options):
    with pytest.warns(gpuint.AccuracyWarning, match=words) as caught:
        found = psf.localize(*arguments, **options)
    assert len(caught) == 1
    assert not found.success
    return found


def test_exact_images_give_their_emitters_and_the_bound(h, device):
    position, spots = (each[::5] for each in emitters())
    found = psf.localize(3000 * spots[:, 1:-1] + 10, h, variance=2, device=device)
    assert found.success
    assert np.all(abs(misses(found, position, 3000, 10)) < 5e-3 * np.asarray(found.deviation))
    assert np.all(np.asarray(found.cost) < 0.01)
    square = psf.localize(3000 * spots + 10, h, variance=2, device=device)
    bounds = [reference.bound(each, 3000, 10, 2, 13, 1, **ASTIGMATIC) for each in position]
    np.testing.assert_allclose(square.deviation, bounds, rtol=5e-3)


def test_it_finds_the_maximum_of_the_likelihood(h, device):
    position, spots = emitters()
    image, x = noisy(1000 * spots[3] + 5, 1)[0], np.arange(-6, 7) * 0.1

    def residuals(p):
        model = p[3] * h(x - p[0], x[:, None] - p[1], p[2]) + p[4]
        return (np.sign(image - model) * np.sqrt(2 * special.kl_div(image, model))).ravel()

    best = optimize.least_squares(residuals, [*position[3], 1000, 5], x_scale="jac", ftol=1e-12)
    found = psf.localize(image, h, device=device)
    assert found.status is Status.OK
    assert np.all(abs(parameters(found) - best.x) < 0.03 * np.asarray(found.deviation))
    assert abs(float(found.cost) - best.cost) < 0.01


@pytest.mark.parametrize(("photons", "background"), [(3000, 10), (1e6, 100)])
def test_errors_reach_the_bound_without_bias(h, fast_device, photons, background):
    position, spots = emitters()
    found = psf.localize(noisy(photons * spots + background, 600), h, device=fast_device)
    bounds = [reference.bound(p, photons, background, 0, 13, 1, **ASTIGMATIC) for p in position]
    scores = misses(found, position, photons, background) / bounds
    assert found.success
    assert np.all(abs(rms(scores) - 1) < 0.05)
    assert np.all(abs(scores[..., :3].mean(0)) < 0.15)  # 3.7 standard errors, at each depth
    assert np.all(abs(scores) < 5.5)  # so none is on the wrong side of the focus


@pytest.mark.filterwarnings("ignore::gpuint.AccuracyWarning")
def test_dim_spots(h, fast_device):
    position, spots = emitters()
    found = psf.localize(noisy(300 * spots[2:-2] + 2, 200), h, device=fast_device)
    scores = misses(found, position[2:-2], 300, 2) / np.asarray(found.deviation)
    is_ok = np.asarray(found.status) == Status.OK
    assert is_ok.mean() > 0.99
    assert np.all(rms(scores[is_ok]) < 1.15)


def test_spots_far_from_the_centre_and_without_background(h, fast_device):
    position = np.array([[0.38, -0.36, 0.5], [-0.4, 0.02, 0.85], [-0.33, 0.39, 1.2]])
    images = noisy(5000 * reference.spots(position, 13, 1, **ASTIGMATIC), 200)
    found = psf.localize(images, h, device=fast_device)
    assert found.success
    assert np.all(rms(misses(found, position, 5000, 0) / np.asarray(found.deviation)) < 1.1)


@pytest.mark.parametrize("is_told", [True, False])
def test_read_noise_that_makes_pixels_negative(h, fast_device, is_told):
    (position, spots), rng = emitters(), np.random.default_rng(2)
    variance = np.where(rng.random((11, 13, 13)) < 0.05 * is_told, 400, 2)  # with hot pixels
    images = noisy(1500 * spots + 1, 200) + rng.normal(0, variance**0.5, (200, 11, 13, 13))
    assert (images < 0).mean() > 0.03
    found = psf.localize(images, h, variance=variance * is_told, device=fast_device)
    scores = misses(found, position, 1500, 1) / np.asarray(found.deviation)
    assert found.success
    assert np.all(abs(rms(scores) - 1) < 0.1)
    assert np.all(abs(scores.mean((0, 1))) < 0.15)


@pytest.mark.parametrize(
    ("z_range", "nx", "focus", "optics"),
    [
        ((0.8, 1.5), 13, 0.9, WATER),
        ((0.5, 4.5), 19, 3, WATER | {"dxy": 0.16, "zernike": {(2, 2): 0.35, (4, 2): -0.25}}),
        ((0.8, 3.2), 17, 2.3, WATER | {"dxy": 0.16, "mask": double_helix}),
    ],
    ids=["one side of a plain focus", "tetrapod", "double helix"],
)
def test_other_psfs(fast_device, z_range, nx, focus, optics):
    x, y = np.random.default_rng(0).uniform(-0.2, 0.2, (2, 6))
    position = np.stack([x, y, np.linspace(z_range[0] + 0.2, z_range[1] - 0.2, 6)], -1)
    spots = reference.spots(position, nx, focus, **optics)
    images = noisy(4000 * spots / spots.sum((1, 2), keepdims=True) + 10, 100)
    h = psf.interpolant(z_range, nx + 6, focus=focus, device="cpu", **optics)
    found = psf.localize(images, h, device=fast_device)
    assert found.success
    scores = (np.asarray(found.position) - position) / np.asarray(found.deviation)[..., :3]
    assert np.all(abs(rms(scores) - 1) < 0.1)


def test_a_symmetric_psf_leaves_the_side_of_the_focus_open(device):
    optics, position = WATER | {"ns": 1.515}, np.array([[0.02, 0, 0.7], [0, -0.03, 1.2]])
    h = psf.interpolant((0.5, 1.5), 13, focus=1, device="cpu", **optics)
    images = 5000 * reference.spots(position, 11, 1, **optics) + 10
    found = flagged(images, h, device=device, words="keep z_range to one")
    assert np.asarray(found.status).tolist() == [Status.DIVERGENT] * 2
    got = np.asarray(found.position) - [0, 0, 1]
    np.testing.assert_allclose(abs(got), abs(position - [0, 0, 1]), atol=1e-3)


def test_bright_spots_tell_the_sides_of_a_nearly_symmetric_focus(fast_device):
    x, y = np.random.default_rng(0).uniform(-0.1, 0.1, (2, 10))
    position = np.stack([x, y, np.linspace(0.4, 1.3, 10)], -1)
    h = psf.interpolant((0.1, 1.7), 17, focus=1, device="cpu", **WATER)
    found = psf.localize(
        1e6 * reference.spots(position, 13, 1, **WATER) + 10, h, device=fast_device
    )
    assert found.success
    np.testing.assert_allclose(found.position, position, atol=1e-3)


def test_bad_images_show_in_status_or_cost(h, device):
    far, left, right = reference.spots(
        [[0, 0, 1.9], [-0.2, 0, 0.8], [0.2, 0.1, 1]], 13, 1, **ASTIGMATIC
    )
    good, empty, deep, doubled, bright = noisy(
        np.array([3e3 * left, 0 * left, 3e4 * far, 3e3 * (left + right), 3e4 * left]) + 10, 1
    )[0]
    holed = np.where(np.eye(13), np.nan, good)
    images = [good, empty, 0 * empty, deep, holed, doubled, np.minimum(bright, 600)]
    found = flagged(images, h, device=device, words="of 7 fell short.*wider z_range.*no spot.*NaN")
    status, cost = np.asarray(found.status), np.asarray(found.cost)
    expected = [Status.OK, Status.DIVERGENT, Status.DIVERGENT, Status.LIMIT, Status.NOT_FINITE]
    assert status[:5].tolist() == expected
    assert (
        cost[0] < 110 < 200 < cost[5:].min()
    )  # half of 164 degrees of freedom is 82, give or take 9
    assert np.isnan(np.asarray(found.position)[4]).all()


def test_empty_images_are_flagged(h, fast_device):
    images = noisy(np.array([0.1, 10, 1e4])[:, None, None] * np.ones((13, 13)), 100)
    found = flagged(images, h, device=fast_device, words="300 of 300")
    assert np.all(np.asarray(found.status) == Status.DIVERGENT)


def test_types_strides_pieces_and_threads_change_nothing(h, device, monkeypatch):
    images = noisy(1000 * emitters()[1][4:7] + 5, 2)
    variance = np.random.default_rng(0).uniform(1, 2, (3, 13, 13))
    expected = parameters(psf.localize(images.astype(float), h, variance=variance, device=device))
    strided = gpuint.to_device(images.astype(np.int16).T.copy(), device).T
    assert same_bits(parameters(psf.localize(strided, h, variance=variance)), expected)
    monkeypatch.setenv("GPUINT_DEVICE", device)
    monkeypatch.setattr(_localize, "_images_at_once", lambda *_: 2)
    with threads(1):
        found = psf.localize(images.astype(">u2"), h, variance=variance)
    assert isinstance(found.position, np.ndarray)
    assert same_bits(parameters(found), expected)


def test_no_images(h, device):
    found = psf.localize(np.zeros((2, 0, 13, 13)), h, device=device)
    assert (found.position.shape, found.status.shape, found.success) == ((2, 0, 3), (2, 0), True)


def test_a_bad_variance_of_one_image_fails_only_that(h):
    images = 1000 * emitters()[1][4:7] + 5
    found = flagged(images, h, variance=np.array([1, -1, np.inf])[:, None, None], words="negative")
    assert found.status.tolist() == [Status.OK, Status.NOT_FINITE, Status.NOT_FINITE]


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"h": np.hypot}, TypeError, "must come from psf.interpolant"),
        ({"images": np.ones(13)}, ValueError, r"must have \(..., ny, nx\)"),
        ({"images": np.ones((2, 13))}, ValueError, "sides from 3"),
        ({"images": np.ones((13, 23))}, ValueError, "Make it with nx=31"),
        ({"images": np.ones((13, 13), complex)}, TypeError, "images"),
        ({"variance": -1}, ValueError, "variance holds -1"),
        ({"variance": np.ones((512, 512))}, ValueError, "Cut a camera's map"),
    ],
)
def test_bad_arguments_are_refused(h, change, error, words):
    with pytest.raises(error, match=words):
        psf.localize(**{"images": np.ones((13, 13)), "h": h} | change)
