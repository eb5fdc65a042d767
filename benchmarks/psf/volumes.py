"""make_psf, excitation_psf and confocal_psf. Each volume is checked at some of its pixels."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import gpuint
from benchmarks import floors
from benchmarks.harness import (
    Row,
    add_peer,
    checked_error,
    measure,
    measure_numpy,
    measure_ours,
    one_thread,
    peer,
    scratch,
)
from gpuint.psf._derivatives import psf_derivatives
from tests.reference import excitation
from tests.reference import psf as reference
from tests.reference.psf_derivatives import derivative, image

WAVES = {(2, 2): 0.1, (3, 1): 0.1}
Intensity = Callable[[Any, Any, Any], Any]  # of the points x and y, in the planes z


def round_intensity(x: Any, y: Any, z: Any, pz: float = 0) -> Any:
    return reference.intensity(np.hypot(x, y), z + pz, reference.Optics(pz=pz))


def aberrated_intensity(x: Any, y: Any, z: Any) -> Any:
    mask, optics = reference.zernike_mask(WAVES), reference.Optics()
    fields = [reference.masked_vector(x, y, z, optics, mask, p) for p in np.eye(3)]
    return (abs(np.array(fields)) ** 2).sum((0, 1)) / 2


def confocal_intensity(x: Any, y: Any, z: Any) -> Any:
    excitation, emission = reference.Optics(wvl=0.488), reference.Optics(wvl=0.52)
    return reference.confocal_intensity(np.hypot(x, y), z, excitation, emission, 1)


def vortex(rho: Any, phi: Any) -> Any:
    return np.exp(1j * phi)


def laser_intensity(x: Any, y: Any, z: Any, polarization: Any, mask: Any, photons: int) -> Any:
    """Give the reference, which takes a grid, the 6 x 6 points of one pixel at a time."""
    optics = reference.Optics()
    pupil = polarization, mask, excitation.disc(optics, 64, 128)
    grids = zip(x.reshape(-1, 6, 6)[:, 0], y.reshape(-1, 6, 6)[..., 0], strict=True)
    return np.stack([excitation.intensity(*at, z, optics, *pupil) for at in grids], 1) ** photons


def row_of(
    work: str, device: str, exact: Intensity, call: Callable[..., Any], sub: int | None = None
) -> Row:
    """Time a call, and check the brightest pixel and five others in every plane."""
    call = partial(call, oversample_factor=sub, device=device)
    seconds, psf = measure_ours(call, device)
    psf = np.asarray(psf)
    nz, _, nx = psf.shape
    brightest = np.unravel_index(psf.argmax(), psf.shape)[1:]
    rows, columns = np.column_stack([brightest, np.random.default_rng(0).integers(0, nx, (2, 5))])
    nodes, weights = reference.pixel_nodes(nx, 0.05, sub or 6, "midpoint" if sub else "gauss")
    nodes = nodes.reshape(nx, -1)
    x, y = np.broadcast_arrays(nodes[columns, None, :], nodes[rows, :, None])
    z = (np.arange(nz) - (nz - 1) / 2) * 0.05
    expected = exact(x.ravel(), y.ravel(), z).reshape(nz, 6, -1) @ np.kron(weights, weights)
    error = checked_error(psf[:, rows, columns], expected / expected.max(), 1e-10)
    del psf
    return Row(work, seconds, error=error, scratch=scratch(call, device))


def derivatives_row(device: str, nz: int, nx: int) -> Row:
    """Time the call behind gpuint.jax and gpuint.torch. Its floor is the PSF alone."""
    waves = {gpuint.psf.zernike_index(j, "noll"): 0.03 * (-1) ** j for j in range(5, 16)}
    options = {"zernike": waves, "normalize": False, "device": device}
    call = partial(psf_derivatives, list(waves), nz, nx, **options)
    seconds, stack = measure_ours(call, device)
    got = np.asarray(stack[:, :, nx // 2 + 2, nx // 2 - 3])
    del stack
    nodes, weights = reference.pixel_nodes(1, 0.05, 5, "gauss")
    x, y = np.meshgrid(nodes - 0.15, nodes + 0.1)

    def pixel(z: Any, optics: reference.Optics, waves: Any) -> Any:
        return image(z, x, y, optics, waves, n=64) @ np.kron(weights, weights)

    point = (np.arange(nz) - (nz - 1) / 2) * 0.05, reference.Optics(), waves
    expected = [pixel(*point), *(derivative(pixel, term, *point) for term in waves)]
    row = Row(f"`make_psf({nz}, {nx})` with 11 Zernike derivatives", seconds)
    row.floor = measure_ours(partial(gpuint.psf.make_psf, nz, nx, **options), device)[0]
    row.error, row.scratch = checked_error(got, np.array(expected), 1e-10), scratch(call, device)
    return row


def reference_seconds() -> float:
    """Time the reference on 27 of the 381² samples, and scale that to all of them."""
    x, z = np.linspace(-3, 3, 27), np.linspace(-3.15, 3.15, 127)
    return measure_numpy(lambda: aberrated_intensity(x, x, z))[0] * 381**2 / 27


def scalar_reference_seconds() -> float:
    """Time its sum over harmonics on a hundredth of the samples' distinct radii, and scale that."""
    x = reference.pixel_nodes(127, 0.05, 3)[0]
    radii = np.unique(np.hypot(x[:, None], x))[::100]
    z, mask = np.linspace(-3.15, 3.15, 127), reference.zernike_mask(WAVES)
    call = partial(reference.masked_scalar, radii, 0 * radii, z, reference.Optics(), mask)
    return measure_numpy(call)[0] * 100


def run(device: str) -> Iterator[Row]:
    make_psf, on_cpu = gpuint.psf.make_psf, device == "cpu"
    usual = (device, partial(round_intensity, pz=2), partial(make_psf, 127, 127, pz=2))
    yield row_of("`make_psf(127, 127, pz=2)`", *usual)
    if on_cpu:
        with one_thread():
            row = row_of("`make_psf(127, 127, pz=2)`, one thread", *usual)
        if psfmodels := peer("psfmodels"):
            add_peer(
                row, "psfmodels", lambda: measure(lambda: psfmodels.make_psf(127, 127, pz=2))[0]
            )
        yield row

    shape = (256, 512, 512)
    call = partial(make_psf, 256, 512)
    row = row_of("`make_psf(256, 512, oversample_factor=1)`", device, round_intensity, call, 1)
    row.floor = measure(lambda: np.full(shape, 1.0))[0] if on_cpu else floors.gpu_fill(shape, float)
    yield row

    call = partial(make_psf, 127, 127, zernike=WAVES)
    row = row_of("`make_psf(127, 127)`, aberrated", device, aberrated_intensity, call)
    if on_cpu:
        add_peer(row, "the tests' vectorial reference", reference_seconds)
        add_peer(row, "the tests' scalar reference", scalar_reference_seconds)
    yield row
    yield derivatives_row(device, 15, 21)
    yield derivatives_row(device, 127, 127)


def more(device: str) -> Iterator[Row]:
    call = partial(gpuint.psf.make_psf, 15, 21, zernike=WAVES)
    yield row_of("`make_psf(15, 21)`, aberrated", device, aberrated_intensity, call)
    call = partial(gpuint.psf.confocal_psf, 127, 127, ex_wvl=0.488, em_wvl=0.52)
    yield row_of("`confocal_psf(127, 127)`", device, confocal_intensity, call)
    for work, beam in {
        "a vortex": {"polarization": (1, 1j), "mask": vortex, "photons": 1},
        "linear, two photons": {"polarization": (1, 0), "mask": None, "photons": 2},
    }.items():
        call = partial(gpuint.psf.excitation_psf, 127, 127, **beam)
        yield row_of(
            f"`excitation_psf(127, 127)`, {work}", device, partial(laser_intensity, **beam), call
        )
    call = partial(gpuint.psf.make_psf, 256, 512)
    yield row_of("`make_psf(256, 512)`", device, round_intensity, call)
