"""From a microscope to the coefficients of its interpolant.

An image holds no frequency above 2 in v, so samples on a coarse grid fix it, and a windowed sinc
reads it anywhere. In depth it is a Chebyshev series. Each axis of the spline then gets as many
pieces as its error against those calls for.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.polynomial import chebyshev

from gpuint import _core
from gpuint._base.aliases import Floats
from gpuint.psf import _spline
from gpuint.psf._grid import Pixels
from gpuint.psf._pupil import Pupil, make_rings
from gpuint.psf._stack import Microscope, compute
from gpuint.psf._tangents import PER_DEPTH

# The errors allowed along z, y and x, as shares of each depth's peak. Their sum leaves room for
# peaks between the places that are tried. A fit reads whole rows, so x gets the fewest pieces.
_ALLOWED = 1.5e-6, 2.5e-6, 4.5e-6
_FAINTEST = 1e-4  # of the brightest depth's peak: the least that counts as another's
_STEP = math.pi / 3  # between samples, in v: 1.5 times the Nyquist rate
_MARGIN, _TAPER = 16, 16.5  # the window's half width in samples, and its shape: good to 1e-7
_MOST_SAMPLES, _MOST_COEFFICIENTS = 1 << 23, 1 << 24


def _too_large() -> ValueError:
    return ValueError(
        f"the interpolant would pass the limit of {_MOST_COEFFICIENTS} coefficients, or of "
        f"{_spline.MOST_PIECES} along an axis. Lower nx, or narrow z_range. All lengths are "
        "micrometres"
    )


def _pixel_means(pixels: Pixels, count: int, places: Floats) -> Floats:
    """Return the matrix from a row of `count` samples to pixels at some places, from 0 to 1."""
    pitch, sub = pixels.pitch, pixels.sub
    if sub:
        nodes, shares = (np.arange(sub) + 0.5) / sub, np.full(sub, 1 / sub)
    else:
        nodes, shares = _core.gauss_legendre(math.ceil(pitch / 2 + 3 * pitch ** (1 / 3) + 1))
    matrix, rows = np.zeros((len(places), count)), np.arange(len(places))[:, None]
    for node, share in zip(nodes, shares, strict=True):
        at = ((places[:, None] - 0.5) * pixels.nx + node - 0.5) * (pitch / _STEP) + count // 2
        columns = at.astype(np.int64) + np.arange(1 - _MARGIN, _MARGIN + 1)
        window = np.exp(_TAPER * (np.sqrt(1 - ((at - columns) / _MARGIN) ** 2) - 1))
        matrix[rows, columns] += share * window * np.sinc(at - columns)
    return matrix


def _depth_band(pupil: Pupil) -> float:
    """Return the highest frequency of the intensity in depth, with the fastest rate of decay."""
    rings = make_rings(pupil.layers, 0, np.zeros((1, 2)), False)
    rates = rings[:, PER_DEPTH] - rings[:, 0].imag  # the defocus falls as the depth grows
    return float(np.ptp(rates.real) + rates.imag.max())


def _in_depth(sample: Callable[[Floats], Floats], terms: int, size: int) -> tuple[Floats, ...]:
    """Return enough Chebyshev places from 0 to 1, the samples there, and the series' matrix."""
    while terms * size <= _MOST_SAMPLES and terms <= _spline.MOST_PIECES:
        nodes = chebyshev.chebpts1(terms)
        samples = sample((nodes + 1) / 2)
        series = np.asarray(chebyshev.chebvander(nodes, terms - 1).T * (2 / terms), float)
        series[0] /= 2
        faintest = max(samples.max((1, 2)).min(), _FAINTEST * samples.max())
        if abs(np.tensordot(series[-3:], samples, 1)).max() <= 3e-8 * faintest:
            return (nodes + 1) / 2, samples, series
        terms += terms // 2
    raise _too_large()


def fit(
    microscope: Microscope,
    z_range: tuple[float, float],
    focus: float,
    device: str | None,
    progress: bool | None,
) -> _spline.Coefficients:
    """Return the coefficients, along z, y and x, of a spline over the pixels and the range."""
    (pupil, pixels), (low, high) = microscope[:2], z_range
    width = pixels.nx * pixels.pitch
    count = 2 * (math.ceil((width + pixels.pitch) / 2 / _STEP) + _MARGIN) + 1
    points = Microscope(pupil, Pixels(count, count - 1, count, count - 1, 1, _STEP))

    def sample(places: Floats) -> Floats:
        depths, step = low + (high - low) * places, pupil.layers.depth_of_field()
        stack = ([focus], step, depths, "symmetric")
        rest = ("paraxial", False, float, device, None, progress)
        images = np.asarray(compute("interpolant", points, stack, *rest))[:, 0]
        images *= pixels.pitch**2 / pupil.power(depths)[:, None, None]
        return images

    turns = _depth_band(pupil) * (high - low) / 2
    depths, samples, series = _in_depth(sample, int(turns + 5 * turns ** (1 / 3)) + 8, count**2)
    across = partial(_pixel_means, pixels, count)
    means = across(np.linspace(0, 1, int(width / _STEP * 1.5) + 3 | 1))
    peaks = np.array([(means @ image @ means.T).max() for image in samples])
    peaks = np.maximum(peaks, _FAINTEST * samples.max())

    def along_z(places: Floats, errors: Floats) -> float:
        rows = (abs(errors @ (row @ samples @ means.T)).max(1) for row in means)
        return float(max(np.max(row / np.interp(places, depths, peaks)) for row in rows))

    def along_y(images: Floats, _: Floats, errors: Floats) -> float:
        return float(np.max([abs(errors @ image @ means.T).max() for image in images] / peaks))

    axes: list[tuple[_spline.Reader, float, _spline.Error]] = [
        (lambda z: chebyshev.chebvander(2 * z - 1, len(series) - 1) @ series, turns, along_z),
        (across, width, partial(along_y, samples)),
        (across, width, partial(along_y, samples.swapaxes(1, 2))),
    ]
    matrices = []
    for (read, span, error), allowed in zip(axes, _ALLOWED, strict=True):
        if (matrix := _spline.fit_axis(read, int(span) + 2, error, allowed)) is None:
            raise _too_large()
        matrices.append(matrix)
    z, y, x = matrices
    if len(z) * len(y) * len(x) > _MOST_COEFFICIENTS:
        raise _too_large()
    coefficients = np.empty((len(z), len(y), len(x)), np.float32)
    for plane, weights in zip(coefficients, z, strict=True):
        plane[...] = y @ np.tensordot(weights, samples, 1) @ x.T
    return coefficients
