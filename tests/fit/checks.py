"""Models that several files share, since each compiles, and SciPy's answers for them."""

import numpy as np
from scipy import optimize

X = np.linspace(0, 10, 40)


def peak(x, height, centre, width, level):
    return height * np.exp(-0.5 * ((x - centre) / width) ** 2) + level


def noisy_peaks(count, x=X, noise=0.05):
    """Return the true parameters, and data."""
    rng = np.random.default_rng(0)
    truth = rng.uniform([1, 4, 0.8, 0.2], [3, 6, 1.5, 0.6], (count, 4))
    return truth, peak(x, *truth.T[..., None]) + rng.normal(0, noise, (count, len(x)))


def jacobian(f, x, p):
    """By complex steps, and so to rounding."""
    steps = 1e-30j * np.diag(np.where(p != 0, abs(p), 1))
    return np.stack([f(x, *(p + step)).imag.ravel() / abs(step.sum()) for step in steps], -1)


def by_scipy(f, x, y, p0, sigma=1.0, **options):
    """Return the parameters, the covariance for true weights, and the cost."""
    weights = np.broadcast_to(1 / sigma, np.shape(y)).ravel()

    def residuals(p):
        return (f(x, *p) - y).ravel() * weights

    def slopes(p):
        return jacobian(f, x, p) * weights[:, None]

    tight = {"xtol": 1e-15, "ftol": None, "gtol": 1e-15, "x_scale": "jac"}
    found = optimize.least_squares(residuals, p0, slopes, **tight, **options)
    inverse = np.linalg.inv(np.linalg.qr(found.jac, "r"))
    return found.x, inverse @ inverse.T, found.cost


def fields(fit):
    return [np.asarray(each) for each in (fit.params, fit.covariance, fit.cost, fit.status)]
