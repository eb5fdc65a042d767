"""Derivatives of the reference PSFs, by central differences of order 8."""

from dataclasses import replace

import numpy as np

from tests.reference import psf

_WEIGHTS = (4 / 5, -1 / 5, 4 / 105, -1 / 280)


def slope(f, h=1e-3):
    """The derivative of f at 0."""
    return sum(w * (f(k * h) - f(-k * h)) for k, w in enumerate(_WEIGHTS, 1)) / h


def debye_gradient(x, y, source, **optics):
    """By each part of one source."""

    def field(shift):
        return psf.debye.__wrapped__(x, y, source=source + shift, n=150, **optics)

    return np.array([slope(lambda h, e=e: field(h * e), 2e-3) for e in np.eye(3)])


def image(z, x, y, o, waves, model="vectorial", dipole=None, mask=None, n=48, n_phi=96):
    """The intensity at the points (x, y), with a row for each z, by quadrature over the disc.

    The rule follows the critical angle, so the result is as smooth in ns as the integral is.
    """
    theta, w = o.rule(n)
    theta, w, phi = theta[:, None], w[:, None], 2 * np.pi * np.arange(n_phi) / n_phi
    s, cos, sin = o.ni * np.sin(theta), np.cos(phi), np.sin(phi)
    pupil = w * psf.zernike_mask(waves)(s / o.NA, phi) * np.ones(n_phi) / n_phi
    pupil = pupil * mask(s / o.NA, phi) if mask else pupil
    if model == "scalar":
        pupils = [pupil * s * o.ni * np.cos(theta) / o.NA**2]
    else:
        dipoles = np.eye(3) if dipole is None else [dipole / np.linalg.norm(dipole)]
        pupil = pupil * np.sqrt(6 / len(dipoles) * np.cos(theta)) * np.sin(theta)
        (ts, tp), pupils = psf.fresnel(s, o), []
        for p in dipoles:
            radial = tp * (psf._w(o.ns, s) * (p[0] * cos + p[1] * sin) - s * p[2]) / o.ns
            azimuthal = ts * (p[1] * cos - p[0] * sin)
            pupils += [pupil * (radial * cos - azimuthal * sin)]
            pupils += [pupil * (radial * sin + azimuthal * cos)]
    along = np.outer(cos, np.ravel(x)) + np.outer(sin, np.ravel(y))
    rings = np.stack(pupils, 1) @ np.exp(1j * o.k0 * s[..., None] * along)
    fields = np.tensordot(np.exp(1j * o.k0 * psf.opd(s[:, 0], z, o)), rings, 1)
    return (abs(fields) ** 2).sum(1)


def derivative(evaluate, by, z, o, waves, h=5e-4):
    """That of evaluate(z, optics, waves), by "z", by a field of the optics or by a term (n, m)."""
    if by == "z":
        return slope(lambda d: evaluate(z + d, o, waves), h)
    if isinstance(by, str):
        return slope(lambda d: evaluate(z, replace(o, **{by: getattr(o, by) + d}), waves), h)
    return slope(lambda d: evaluate(z, o, waves | {by: waves.get(by, 0) + d}), h)
