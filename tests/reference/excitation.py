"""The focus of a polarised beam as a direct sum of plane waves, with no Bessel function.

Conventions are those of tests/reference/psf.py. A wave travels into the sample along
(s cos phi, s sin phi, w_s) / ns. Its s and p parts cross the interfaces separately.
"""

import numpy as np

from tests.reference.psf import fresnel, gauss, opd, pixel_nodes


def disc(o, n=48, n_phi=96):
    """The points (rho, phi) and areas of a polar rule on the whole pupil."""
    theta, w = o.rule(n)
    rho, phi = np.meshgrid(o.ni * np.sin(theta) / o.NA, 2 * np.pi * np.arange(n_phi) / n_phi)
    area = rho * o.ni * np.cos(theta) / o.NA * w * 2 * np.pi / n_phi
    return rho.ravel(), phi.ravel(), area.ravel()


def strip(low, high, n=24, n_along=96):
    """The same for the part of the pupil with low < x < high, for optics with no critical angle."""
    angle, across = gauss(np.arcsin(low), np.arcsin(high), n)
    u, along = gauss(-1, 1, n_along)
    points = (np.sin(angle) + 1j * np.outer(u, np.cos(angle))).ravel()
    area = np.outer(along, across * np.cos(angle) ** 2).ravel()
    return abs(points), np.angle(points) % (2 * np.pi), area


def field(x, y, z, o, polarization, mask=None, rule=None):
    """E on the grid of x and y, with the axes (component, z, y, x)."""
    rho, phi, area = rule or disc(o)
    s, cos, sin = o.NA * rho, np.cos(phi), np.sin(phi)
    outward, around = np.array([cos, sin, 0 * s]), np.array([-sin, cos, 0 * s])
    if isinstance(polarization, str):
        incident = {"radial": outward, "azimuthal": around}[polarization]
    else:
        incident = np.array([*polarization, 0])[:, None] / np.linalg.norm(polarization)
    direction = np.array([s * cos, s * sin, np.sqrt(o.ns**2 - s**2 + 0j)]) / o.ns
    ts, tp = fresnel(s, o)
    wave = ts * (incident * around).sum(0) * around
    wave = wave + tp * (incident * outward).sum(0) * np.cross(around, direction, axis=0)

    cos_theta = np.sqrt(1 - (s / o.ni) ** 2)
    solid_angle = area * (o.NA / o.ni) ** 2 / cos_theta
    wave *= np.sqrt(cos_theta) * solid_angle / np.pi * (1 if mask is None else mask(rho, phi))
    wave = wave[:, None] * np.exp(1j * o.k0 * opd(s, z, o))
    down, across = (np.exp(1j * o.k0 * np.outer(at, s * part)) for at, part in ((y, sin), (x, cos)))
    return np.array([[down * plane @ across.T for plane in part] for part in wave])


def intensity(x, y, z, o, polarization, mask=None, rule=None, dipole=None):
    """|E|^2, or 3 |p . E|^2 for a unit dipole p, with the sign that `psf.masked_vector` has."""
    e = field(x, y, z, o, polarization, mask, rule)
    if dipole is None:
        return (abs(e) ** 2).sum(0)
    return 3 * abs(np.tensordot(dipole / np.linalg.norm(dipole), e, 1)) ** 2


def volume(z, nx, dxy, o, polarization, photons=1, sub=1, **pupil):
    """The mean over each pixel, by a Gauss rule of `sub` nodes a side."""
    x, w = pixel_nodes(nx, dxy, sub, "gauss")
    values = intensity(x, x, z, o, polarization, **pupil) ** photons
    return np.einsum("zaibj,i,j->zab", values.reshape(-1, nx, sub, nx, sub), w, w)
