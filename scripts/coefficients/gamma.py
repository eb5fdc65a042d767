"""The tables of the gamma function and its kin."""

from collections.abc import Callable

import mpmath as mp

from scripts.coefficients.fits import fit, fit_ratio, split, table

HEADER = "special/gamma_tables.h"
STIRLING_FROM = 8  # as in stirling.h
TEMME_TERMS = 26
BERNOULLI_TERMS = 12
STIRLING_TERMS = 9


def _stirling(w: mp.mpf) -> mp.mpf:
    x = 1 / mp.sqrt(max(w, mp.mpf("1e-30")))
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def _psi_far(w: mp.mpf) -> mp.mpf:
    x = 1 / mp.sqrt(max(w, mp.mpf("1e-30")))
    return x * x * (mp.log(x) - 0.5 / x - mp.psi(0, x))


def _by_ratio(f: Callable, low: float, high: float, pole: float) -> Callable:
    """Return a curve for `fit_ratio`, whose points crowd towards a pole below `low`."""

    def curve(u: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
        x = pole + (low - pole) * (mp.mpf(high - pole) / (low - pole)) ** ((u + 1) / 2)
        return x, f(x)

    return curve


def _temme() -> list[mp.mpf]:
    """Return the series of z / u, where z^2 / 2 = u - log(1 + u), and so u u' = z (1 + u)."""
    u, inverse = [mp.mpf(0), mp.mpf(1)], [mp.mpf(1)]
    for k in range(2, TEMME_TERMS + 1):
        u.append(u[k - 1] / (k + 1) - mp.fsum(u[j] * u[k + 1 - j] for j in range(2, k)) / 2)
        inverse.append(-mp.fsum(u[j + 1] * inverse[k - 1 - j] for j in range(1, k)))
    return inverse


def tables() -> list[str]:
    root, reach = mp.findroot(mp.digamma, 1.46), STIRLING_FROM**-2
    gammaln = _by_ratio(lambda x: mp.loggamma(x) / ((x - 1) * (x - 2)), 0.5, STIRLING_FROM + 1, 0)
    psi = _by_ratio(lambda x: (x * mp.psi(0, x + 1) - 1) / (x - root), 0, STIRLING_FROM, -1)
    bernoulli = [mp.bernoulli(2 * k) / mp.factorial(2 * k) for k in range(1, BERNOULLI_TERMS + 1)]

    stirling = [mp.bernoulli(2 * k) / (2 * k * (2 * k - 1)) for k in range(1, STIRLING_TERMS + 1)]

    def rgamma(t: mp.mpf) -> mp.mpf:
        return (mp.rgamma(1 + t) - 1) / t if abs(t) > 1e-30 else +mp.euler

    return [
        fit("gi_stirling_fit", "x times Stirling's error, in 1 / x^2", _stirling, 0, reach, 1e-17),
        fit_ratio("gi_gammaln", "gammaln(x) / ((x - 1) (x - 2)), from 1/2 to 9", gammaln, 2e-18),
        fit("gi_rgamma_fit", "(1 / t! - 1) / t, for |t| <= 1/2", rgamma, -0.5, 0.5, 2e-17),
        table("gi_psi_root", "The positive zero of psi, in two parts.", split(root, 53, 53)),
        fit_ratio("gi_psi_near", "x psi(x) / (x - root), for x <= 8", psi, 2e-17),
        fit(
            "gi_psi_far_fit", "x^2 (log x - 1 / 2x - psi(x)) in 1 / x^2", _psi_far, 0, reach, 1e-15
        ),
        table("gi_stirling_series", "B(2k) / (2k (2k - 1)), from k = 1.", stirling),
        table("gi_bernoulli", "B(2k) / (2k)!, from k = 1.", bernoulli),
        table("gi_gamma_uniform_series", "z / u in z, where z^2 / 2 = u - log(1 + u).", _temme()),
    ]
