"""Integrands on the unit cube whose mass lies in a tiny part of it, with their integrals.

The first five are Genz's families, with the sharp parameters on which GPU integrators are compared.
Each `log(x, xp)` takes points along the last axis, and the module of their arrays.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats


class Peak(NamedTuple):
    name: str
    dim: int
    log: Callable[[Any, Any], Any]
    exact: float

    def f(self, x):
        return np.exp(self.log(x, np))


def gaussians(name, dim, sharpness, centres=(0.5,)):
    def log(x, xp):
        total, *others = (-sharpness * ((x - centre) ** 2).sum(-1) for centre in centres)
        for other in others:
            total = xp.logaddexp(total, other)
        return total

    root, middles = np.sqrt(sharpness), np.array(centres)
    sides = special.erf(root * middles) + special.erf(root * (1 - middles))
    return Peak(name, dim, log, np.sum((np.sqrt(np.pi) / (2 * root) * sides) ** dim))


def product_peak():
    def log(x, xp):
        return -xp.log(0.02**2 + (x - 0.5) ** 2).sum(-1)

    return Peak("product peak", 6, log, (100 * np.arctan(25)) ** 6)


def kink():
    return Peak("kink", 8, lambda x, xp: -10 * abs(x - 0.5).sum(-1), (np.expm1(-5) / 5) ** 8)


def step():
    rates, edges = np.arange(5.0, 11), np.arange(4, 10) / 10

    def log(x, xp):
        return xp.where((x < xp.asarray(edges)).all(-1), x @ xp.asarray(rates), -np.inf)

    return Peak("step", 6, log, np.prod(np.expm1(rates * edges) / rates))


def chain_covariance(dim, sigma, correlation):
    return sigma**2 * correlation ** abs(np.subtract.outer(range(dim), range(dim)))


def correlated():
    """Less than 1e-9 of its mass lies outside the cube."""
    covariance, centre = chain_covariance(10, 0.02, 0.95), np.linspace(0.35, 0.6, 10)
    whitening = np.linalg.cholesky(np.linalg.inv(covariance))

    def log(x, xp):
        return -0.5 * (((x - xp.asarray(centre)) @ xp.asarray(whitening)) ** 2).sum(-1)

    return Peak("correlated Gaussian", 10, log, np.sqrt(np.linalg.det(2 * np.pi * covariance)))


def evidence(dim=15):
    """Return log(likelihood × prior), for σ = 0.01 and a unit prior, and its log integral."""
    covariance, mean = chain_covariance(dim, 0.01, 0.9), np.sin(np.arange(dim))
    precision = np.linalg.inv(covariance)
    constant = -dim * np.log(2 * np.pi) - np.linalg.slogdet(covariance)[1] / 2

    def log_joint(x):
        return constant - ((x - mean) @ precision @ (x - mean) + x @ x) / 2

    return log_joint, stats.multivariate_normal(cov=covariance + np.eye(dim)).logpdf(mean)


PEAKS = [
    product_peak(),
    gaussians("Gaussian", 5, 625),
    gaussians("Gaussian", 8, 625),
    kink(),
    step(),
    gaussians("narrow Gaussian", 9, 20_000),
    gaussians("Gaussian", 20, 100),
    gaussians("three peaks", 6, 400, (0.23, 0.39, 0.74)),
    correlated(),
]
