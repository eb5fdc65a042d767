"""richards_wolf and make_psf with a round pupil, against the reference and against physics."""

import numpy as np
import pytest
from scipy import special

import gpuint
from gpuint.psf import make_psf, richards_wolf
from tests.helpers import assert_within, same_bits, threads
from tests.reference import psf as reference
from tests.reference.psf import Optics

MATCHED = {"ns": 1.515}
WATER = {"ns": 1.33, "NA": 1.49, "ni": 1.518, "ni0": 1.518}


def assert_close(got, expected, share=1e-10):
    assert_within(got, expected, share * np.max(abs(expected)))


@pytest.mark.parametrize(("NA", "ni"), [(0.05, 1.0), (1.4, 1.518), (0.9999, 1.0)])
def test_richards_wolf(device, NA, ni):
    r, z = np.array([0, 1e-9, 0.1, -0.4, 1, 3, 20]) / NA, np.array([0, 0.3, -2, 40]) / NA**2
    got = richards_wolf(r, z, NA=NA, wvl=0.5, ni=ni, device=device)
    expected = reference.richards_wolf(r, z, NA, ni, 0.5, n=1200)
    assert_close(np.array([*map(np.asarray, got)]), np.array(expected))


def test_richards_wolf_takes_numbers_gaps_and_nothing(device):
    optics = {"NA": 1.2, "wvl": 0.5, "ni": 1.33}
    i0, *_ = richards_wolf(gpuint.to_device([1, np.nan, np.inf], device), [np.nan, 2], **optics)
    assert i0.device.startswith(device)
    assert np.isnan(np.asarray(i0)).tolist() == [[True] * 3, [False, True, True]]
    [[one]], *_ = richards_wolf(1, 2, **optics, device="cpu")
    assert_close(one, reference.richards_wolf(1, 2, 1.2, 1.33, 0.5)[0].item())
    assert_close(np.asarray(i0)[1, 0], one)
    assert richards_wolf([], [0, 1], **optics, device=device)[2].shape == (2, 0)


@pytest.mark.parametrize("model", ["scalar", "vectorial"])
@pytest.mark.parametrize(
    "optics",
    [
        {},
        {"pz": 2.0},
        {**WATER, "pz": 0.0},
        {**WATER, "pz": 0.1},
        {**WATER, "pz": 15.0, "tg": 160.0},
        {**WATER, "NA": 1.33, "pz": 3.0},
        {**WATER, "NA": 1.33 - 1e-7, "pz": 3.0},
        {**WATER, "ng": 1.46, "tg": 5.0, "tg0": 5.0, "ns": 1.0},  # two critical angles
        {"NA": 0.95, "ni": 1.0, "ni0": 1.0, "ns": 1.33, "pz": 5.0, "tg": 175.0},
        {"ni": 1.52, "ni0": 1.51, "ng": 1.53, "wvl": 0.45},
    ],
    ids=str,
)
def test_volumes_match_the_reference(device, optics, model):
    z = optics.get("pz", 0) + np.array([-4, -0.3, 0, 1.1])
    options = {"dxy": 0.13, "oversample_factor": 3, "normalize": False, "device": device}
    got = make_psf(z, 9, model=model, **options, **optics)
    assert_close(got, reference.volume(z, 9, 0.13, Optics(**optics), model, 3))


def test_a_wide_image_far_from_focus(device):
    z = np.array([-60, 45])
    got = make_psf(z, 24, dxy=2.5, oversample_factor=1, normalize=False, device=device)
    x = (np.arange(24) - 11.5) * 2.5
    r, where = np.unique(np.hypot(x[:, None], x), return_inverse=True)
    assert_close(got, reference.intensity(r, z, Optics(), n=1500)[:, where.reshape(24, 24)])


@pytest.mark.parametrize("origin", ["symmetric", "fft"])
@pytest.mark.parametrize("zernike", [None, {(2, 2): 1e-14}], ids=["round", "not round"])
@pytest.mark.parametrize(("shape", "sub"), [((4, 6, 70), 1), ((9, 5, 4), 2), ((1, 1, 1), 5)])
def test_where_planes_and_pixels_lie(device, shape, sub, zernike, origin):
    z, y, x = (np.arange(n) - (n // 2 if origin == "fft" else (n - 1) / 2) for n in shape)
    offsets = (np.arange(sub) + 0.5) / sub - 0.5
    r = 0.02 * np.hypot((y[:, None] + offsets)[..., None, None], x[:, None] + offsets)
    samples = reference.intensity(r.ravel(), 1 + 0.2 * z, Optics(pz=1), n=60)
    expected = samples.reshape(-1, *r.shape).mean((2, 4))
    options = {"dxy": 0.02, "dz": 0.2, "pz": 1, "oversample_factor": sub, "device": device}
    for normalize, divisor in [(True, expected.max()), ("sum", expected.sum())]:
        got = make_psf(
            shape[0],
            shape[2],
            ny=shape[1],
            origin=origin,
            normalize=normalize,
            zernike=zernike,
            **options,
        )
        assert_close(got, expected / divisor)


@pytest.mark.parametrize("z", [np.linspace(-1, 9, 20), np.linspace(6, 9, 20), [-7.0]], ids=len)
def test_the_peak_is_exactly_1_wherever_it_lies(device, z):
    """Out of focus, and near the critical angle, it is on a ring."""
    psf = np.asarray(make_psf(z, 40, dxy=0.2, oversample_factor=1, device=device, **WATER))
    assert psf.max() == 1
    assert psf.min() >= 0


@pytest.mark.parametrize("normalize", ["peak", "sum"])
@pytest.mark.filterwarnings("ignore:the planes miss the focus")
@pytest.mark.parametrize("z", [3, [0.5, 1, 4]], ids=["counted", "given"])
def test_each_depth_has_its_own_volume(device, z, normalize):
    depths = np.arange(6).reshape(2, 3)
    got = make_psf(z, 5, pz=depths, ns=1.33, dz=0.3, normalize=normalize, device=device)
    assert got.shape == (2, 3, 3, 5, 5)
    for depth, volume in zip(depths.flat, np.asarray(got).reshape(6, 3, 5, 5), strict=True):
        planes = depth + np.array([-0.3, 0, 0.3]) if z == 3 else z
        expected = reference.volume(
            planes, 5, 0.05, Optics(pz=depth, ns=1.33), sub=6, kind="gauss", n=100
        )
        assert_close(volume, expected / (expected.sum() if normalize == "sum" else expected.max()))


def test_no_depths_give_no_volumes(device):
    assert make_psf(3, 4, pz=[], center="peak", device=device).shape == (0, 3, 4, 4)


@pytest.mark.parametrize(
    "options",
    [
        {"pz": [0, 6], "ns": 1.33},
        {"tg": 150, "ni": 1.33, "NA": 1.2, "ns": 1.33},
        {"zernike": {(2, 0): 1.5}},
        {"zernike": {(2, 2): 0.2, (4, 0): 0.1}, "origin": "fft", "model": "scalar"},
        {"dipole": (0, 0, 1), "pz": 2},
    ],
    ids=str,
)
def test_center_puts_the_brightest_plane_in_the_middle(device, options):
    for planes, dz in [(3, 0.002), (11, 0.15)]:
        psf = make_psf(planes, 5, dxy=0.1, dz=dz, center="peak", device=device, **options)
        assert np.all(np.asarray(psf).max((-2, -1)).argmax(-1) == planes // 2)


def test_the_brightest_plane_is_found_far_outside_the_stack():
    optics = {"pz": 60, "ns": 1.33, "NA": 1.3}
    scan = reference.intensity([0], np.arange(60, 100, 0.004), Optics(**optics), n=500)
    options = {"oversample_factor": 1, "normalize": False, "device": "cpu"}
    assert make_psf(1, 1, center="peak", **optics, **options) == pytest.approx(scan.max(), 1e-4)


@pytest.mark.parametrize("charge", [0, 1])
def test_the_brightest_plane_of_an_annulus_is_found(charge):
    def mask(rho, phi):
        return (rho > 0.8) * np.exp(1j * charge * phi)

    options = {"dxy": 0.1, "pz": 20, "ns": 1.33, "mask": mask, "normalize": False, "device": "cpu"}
    scan = make_psf(np.arange(15, 70, 0.1), 3, **options)
    centred = make_psf(5, 3, center="peak", **options)
    assert scan.max() <= centred[2].max() == centred.max()


def test_a_low_aperture_gives_the_airy_pattern(device):
    options = {"NA": 0.001, "wvl": 0.5, "dxy": 40, "oversample_factor": 1, "device": device}
    v = 2 * np.pi * 0.001 / 0.5 * 40 * np.arange(1, 31)
    airy = (2 * special.j1(v) / v) ** 2
    for model, bound in [("scalar", 1e-11), ("vectorial", 1e-6)]:
        row = np.asarray(make_psf(1, 61, ny=1, model=model, **options))[0, 0]
        assert_within(row[31:], airy, bound)


def test_energy_is_constant_through_focus(fast_device):
    """What leaves the image is the same far rings at each defocus: a share of 1 / v."""
    options = {"dxy": 0.1, "dz": 0.5, "oversample_factor": 1, "normalize": False}
    psf = make_psf(9, 801, model="scalar", device=fast_device, **options)
    energy = np.asarray(psf).sum((1, 2)) * 0.1**2
    assert np.ptp(energy) < 2e-5 * energy[4]
    assert energy[4] == pytest.approx(np.pi / (2 * np.pi * 1.4 / 0.6) ** 2, 2e-3)  # by Parseval


@pytest.mark.parametrize("model", ["scalar", "vectorial"])
def test_matched_indices_give_symmetry_in_z_and_a_mismatch_does_not(device, model):
    def asymmetry(**optics):
        psf = np.asarray(make_psf(8, 6, dz=0.2, pz=5, model=model, device=device, **optics))
        assert same_bits(psf, psf[:, ::-1])
        assert same_bits(psf, psf[:, :, ::-1])
        return abs(psf - psf[::-1]).max()

    assert asymmetry(**MATCHED) < 1e-12
    assert asymmetry(ns=1.45) > 0.1


@pytest.mark.parametrize("ni", [1.45, 1.7])
def test_changing_ni_alone_adds_no_aberration(ni):
    psf = make_psf(9, 1, ni=ni, model="scalar", oversample_factor=1, normalize=False, device="cpu")
    assert_close(psf, psf[::-1])
    assert psf[4].item() == pytest.approx(0.25, abs=1e-12)


@pytest.mark.parametrize("zernike", [None, {(3, 1): 0.1}], ids=["round", "not round"])
def test_results_repeat_whatever_the_threads(zernike):
    results = []
    for count in (1, 3):
        with threads(count):
            results.append(make_psf(19, 60, normalize="sum", zernike=zernike, device="cpu"))
    assert same_bits(*results)


@pytest.mark.parametrize("dipole", [None, (1, 0, 1)], ids=["round", "not round"])
def test_float32_into_a_strided_out(device, dipole):
    out = np.zeros((4, 10, 3), np.float32)
    view = out[:, ::2].T
    options = {"ny": 5, "dipole": dipole}
    assert make_psf(3, 4, dtype="f", out=view, device=device, **options) is view
    assert_within(view, make_psf(3, 4, device="cpu", **options), 6e-8)
    assert not out[:, 1::2].any()


@pytest.mark.parametrize("normalize", [True, "sum"])
@pytest.mark.parametrize("options", [{}, {"dipole": (1, 0, 0), "pz": [0, 1]}], ids=str)
def test_a_volume_passes_through_a_small_card(gpu, options, normalize):
    options = {"dxy": 0.01, "oversample_factor": 1, "normalize": normalize, **options}
    expected = make_psf(19, 90, device="cpu", **options)
    gpuint.set_memory_limit(gpuint.memory_info(gpu).used + 2_000_000)
    try:
        got = make_psf(19, 90, device=gpu, out=np.empty_like(expected), **options)
    finally:
        gpuint.set_memory_limit(None)
    assert_close(got, expected, 1e-12)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"NA": 1.6}, ValueError, "NA is 1.6, but must be below the immersion index ni"),
        ({"ni0": 1.33}, ValueError, "design index ni0"),
        ({"ng0": 1.33}, ValueError, "design index ng0"),
        ({"ns": -1}, ValueError, "ns is -1"),
        ({"wvl": np.nan}, ValueError, "wvl is nan"),
        ({"tg": -170}, ValueError, "tg is -170"),
        ({"pz": [1, -1]}, ValueError, "pz holds -1"),
        ({"pz": np.inf}, ValueError, "pz holds inf"),
        ({"z": 0}, ValueError, "z is 0"),
        ({"z": 2.0}, TypeError, "z is 2.0, but must be an integer"),
        ({"z": []}, ValueError, "z has 0 planes"),
        ({"z": [[0, 1]]}, TypeError, "1-D"),
        ({"z": [0, np.nan]}, ValueError, "z holds nan"),
        ({"z": [0, 1], "center": "peak"}, ValueError, "center='peak'"),
        ({"z": [1e5]}, ValueError, "limit of 16384 nodes"),
        ({"z": [1e300]}, ValueError, "limit of 16384 nodes"),
        ({"z": 10**4, "pz": np.zeros(10**3)}, ValueError, "at most 2097152 in all"),
        ({"nx": 10**5}, ValueError, "nx is 100000, but must be at most 16384"),
        ({"nx": 3000, "dipole": (1, 0, 0)}, ValueError, "the limit is 2048"),
        ({"z": 10**5, "nx": 16000, "dz": 1e-3, "dxy": 1e-3}, MemoryError, "GB"),
        ({"ny": 0}, ValueError, "ny is 0"),
        ({"dxy": 7, "NA": 1.4, "wvl": 0.05}, ValueError, "exact mean needs at most 4.57"),
        ({"nx": 400, "dxy": 0.4, "dipole": (1, 0, 0)}, ValueError, "or finer pixels"),
        ({"dxy": 0}, ValueError, "dxy is 0"),
        ({"oversample_factor": 1.5}, ValueError, "oversample_factor is 1.5"),
        ({"model": "gaussian"}, ValueError, "'vectorial' or 'scalar'"),
        ({"normalize": "max"}, ValueError, "normalize is 'max'"),
        ({"center": "middle"}, ValueError, "center is 'middle'"),
        ({"origin": "corner"}, ValueError, "origin is 'corner'"),
        ({"dtype": int}, TypeError, "dtype is int64"),
        ({"dipole": (0, 0, 0)}, ValueError, "dipole is .* not all 0"),
        ({"dipole": (1, 0)}, ValueError, r"\(px, py, pz\)"),
        ({"dipole": (1, 0, 0), "model": "scalar"}, ValueError, "dipole is given"),
        ({"zernike": {(2, 1): 0.1}}, ValueError, r"zernike has the pair \(2, 1\)"),
        ({"zernike": {(1, 3): 0.1}}, ValueError, r"zernike has the pair \(1, 3\)"),
        ({"zernike": {11: 0.1}}, TypeError, "zernike_index"),
        ({"zernike": {(2, 0): np.nan}}, ValueError, "is nan"),
        ({"zernike": [0.1]}, TypeError, "zernike is"),
        ({"mask": "vortex"}, TypeError, "mask is"),
        ({"mask": lambda rho, phi: rho * np.nan}, ValueError, "mask returns nan"),
        ({"mask": lambda rho, phi: np.ones(3)}, ValueError, "mask returns shape"),
        ({"mask": lambda rho, phi: None}, TypeError, "mask returns values of type"),
        ({"mask": lambda rho, phi: 1e200}, ValueError, "finite and moderate"),
        ({"mask": lambda rho, phi: np.ma.masked_less(rho, 0.5)}, TypeError, "mask returns"),
        ({"mask": lambda rho, phi: rho > 0.97, "pz": 80, **WATER}, ValueError, "evanescent"),
        ({"dtype": "foo"}, TypeError, "dtype is foo"),
        ({"mask": lambda rho, phi: rho > 2}, ValueError, "no light"),
    ],
)
def test_bad_input_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        make_psf(**options, device="cpu")


@pytest.mark.parametrize(
    ("name", "value", "unit"),
    [
        ("wvl", 520, "nanometres"),
        ("dxy", 50, "nanometres"),
        ("dxy", 5e-8, "metres"),
        ("dz", 100, "nanometres"),
        ("tg", 0.17, "millimetres"),
        ("ti0", 1.5e-4, "metres"),
    ],
)
def test_a_length_in_another_unit_warns(name, value, unit):
    with pytest.warns(UserWarning, match=f"{name} is .* looks like {unit}") as caught:
        make_psf([0.0], 1, **{name: value}, oversample_factor=1, device="cpu")
    assert caught[0].filename == __file__
