"""Images of single emitters in shares of all their light, and the Cramér-Rao bound."""

from dataclasses import fields

import numpy as np

import gpuint
from tests.reference import psf


def power(z, model="vectorial", **optics):
    """The integral of the intensity over the camera, by Parseval's theorem, for a phase mask."""
    o = psf.Optics(**{f.name: optics[f.name] for f in fields(psf.Optics) if f.name in optics})
    theta, w = o.rule(200)
    s = o.ni * np.sin(theta)
    ws, area = np.sqrt(o.ns**2 - s * s + 0j), s * o.ni * np.cos(theta)
    squares = (area / o.NA**2) ** 2
    if model == "vectorial":
        ts, tp = psf.fresnel(s, o)
        g = abs(ts + tp * ws / o.ns), abs(tp * s / o.ns), abs(ts - tp * ws / o.ns)
        squares = np.cos(theta) * np.sin(theta) ** 2 * (g[0] ** 2 + 2 * g[1] ** 2 + g[2] ** 2)
    decay = np.exp(-2 * o.k0 * np.multiply.outer(z, ws.imag))
    return 2 * np.pi / o.k0**2 * decay @ (w * squares / area)


def shares(z, nx, focus, **optics):
    """An image for each depth, of an emitter at its centre."""
    images = gpuint.psf.make_psf([focus], nx, pz=z, normalize=False, device="cpu", **optics)
    return np.asarray(images)[:, 0] * optics["dxy"] ** 2 / power(z, **optics)[:, None, None]


def shifted(z, nx, focus, parts, **optics):
    """Pixels whose centres are 1 / `parts` of a pixel apart, as sums of smaller ones."""
    fine = shares(z, (nx + 1) * parts, focus, **optics | {"dxy": optics["dxy"] / parts})
    for axis in (1, 2):
        fine = np.lib.stride_tricks.sliding_window_view(fine, parts, axis).sum(-1)
    return fine


def spots(position, nx, focus, **optics):
    """The image of each emitter, which a tilt of the pupil moves."""
    tilt, images = -optics["NA"] / (2 * optics["wvl"]), []
    for x, y, z in position:
        zernike = {**optics.get("zernike", {}), (1, 1): tilt * x, (1, -1): tilt * y}
        images.append(shares([z], nx, focus, **optics | {"zernike": zernike})[0])
    return np.array(images)


def bound(position, photons, background, variance, *arguments, **optics):
    """The least standard deviations of one emitter's position, photons and background."""
    steps = 1e-4 * np.concatenate([np.zeros((1, 3)), np.eye(3), -np.eye(3)])
    spot, *moved = spots(position + steps, *arguments, **optics)
    slopes = photons * np.subtract(moved[:3], moved[3:]) / 2e-4
    jacobian = np.array([*slopes, spot, np.ones_like(spot)])
    weighted = jacobian / (photons * spot + background + variance)
    return np.sqrt(np.diag(np.linalg.inv(np.tensordot(jacobian, weighted, ((1, 2), (1, 2))))))
