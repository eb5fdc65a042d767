"""The tables of the common functions, of the rules of integration and of the PSFs."""

import functools
import itertools
from collections.abc import Callable

import mpmath as mp

from scripts.coefficients.fits import fit, fit_ratio, polynomial, split, table

HEADER = "maths/coefficients.h"

# The ends of the formulas' ranges, as in the headers that use them.
J0_SPLIT = 8
I0_SPLIT = 8
ERF_SPLIT = 0.75
NDTRI_SPLIT = 0.421875

GAUSS_NODES = 32
KRONROD_GAUSS_NODES = 10
ROW = 24  # GI_ROW
PANEL_TERMS = 12
FILTER_REACH = 24
SQUARE_NODES = 8
SQUARE_TERMS = 20


def elementary_tables() -> list[str]:
    """Each series is written as a hypergeometric one, which does not cancel at 0."""
    reach = 2.62  # a little over (pi / 2)^2: Bessel phases are corrected after the reduction
    octant = 0.617  # (pi / 4)^2
    return [
        table(
            "gi_pi_parts",
            "pi as a sum; all terms but the last have 24 bits.",
            split(+mp.pi, 24, 24, 24, 24, 53),
        ),
        table("gi_pi_fused_parts", "pi as a sum of full doubles.", split(+mp.pi, 53, 53, 53)),
        table("gi_ln2_parts", "ln 2 as a sum; the first term has 42 bits.", split(+mp.ln2, 42, 53)),
        table("gi_log2_e", "1 / ln 2 as a sum.", split(1 / mp.ln2, 53, 53)),
        table("gi_log10_e", "1 / ln 10 as a sum.", split(1 / mp.ln10, 53, 53)),
        fit("gi_cos_fit", "cos(r) in r^2", lambda s: mp.cos(mp.sqrt(s)), 0, reach, 2e-17),
        fit("gi_sin_fit", "sin(r) / r in r^2", lambda s: mp.sinc(mp.sqrt(s)), 0, reach, 2e-17),
        fit(
            "gi_cos_octant_fit",
            "(cos(r) - 1) / r^2 in r^2, for r <= pi / 4",
            lambda s: -mp.hyp1f2(1, 1.5, 2, -s / 4) / 2,
            0,
            octant,
            2e-17,
        ),
        fit(
            "gi_sin_octant_fit",
            "(sin(r) - r) / r^3 in r^2, for r <= pi / 4",
            lambda s: -mp.hyp1f2(1, 2, 2.5, -s / 4) / 6,
            0,
            octant,
            3e-17,
        ),
        fit(
            "gi_arctan_fit",
            "(arctan(t) - t) / t^3 in t^2, for t <= tan(pi / 8)",
            lambda s: -mp.hyp2f1(1, 1.5, 2.5, -s) / 3,
            0,
            0.1716,
            1e-16,
        ),
        fit(
            "gi_exp_fit",
            "(exp(r) - 1 - r) / r^2, for |r| <= ln 2 / 2",
            lambda r: mp.hyp1f1(1, 3, r) / 2,
            -0.3466,
            0.3466,
            2e-17,
        ),
        fit(
            "gi_log_fit",
            "2 (artanh(s) - s - s^3 / 3) / s^5 in s^2, for s <= 3 - sqrt(8)",
            lambda z: 2 * mp.hyp2f1(1, 2.5, 3.5, z) / 5,
            0,
            0.02944,
            2e-17,
        ),
    ]


def erf_excess(square: mp.mpf) -> mp.mpf:
    return 2 / mp.sqrt(mp.pi) * mp.hyp1f1(0.5, 1.5, -square) - 1


def erfcx_mapped(t: mp.mpf) -> mp.mpf:
    x = 4 * (1 + t) / max(1 - t, mp.mpf("1e-20"))
    return (x + 4) * mp.erfc(x) * mp.exp(x * x)


def ndtri_near(u: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
    square = NDTRI_SPLIT**2 * max((u + 1) / 2, mp.mpf("1e-30"))
    q = mp.sqrt(square)
    return NDTRI_SPLIT**2 - square, (
        mp.sqrt(2) * mp.erfinv(2 * q) / q - mp.sqrt(2 * mp.pi)
    ) / square


def ndtri_far(u: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
    """Quantiles from the split's to the least subnormal's, evenly in the logarithm of r."""
    x = 2.5 * (39.6 / mp.mpf(2.5)) ** ((u + 1) / 2) - 1.1
    root = mp.sqrt(-2 * mp.log(mp.ncdf(-x)))
    return root - 2.25, root - x


def normal_tables() -> list[str]:
    start = (ERF_SPLIT - 4) / (ERF_SPLIT + 4)
    return [
        fit("gi_erf_fit", "erf(x) / x - 1 in x^2, for x <= 0.752", erf_excess, 0, 0.752**2, 2e-17),
        fit("gi_erfcx_fit", "(x + 4) erfcx(x) in (x - 4) / (x + 4)", erfcx_mapped, start, 1, 5e-17),
        fit_ratio(
            "gi_ndtri_near",
            "(ndtri(1/2 + q) / q - sqrt(2 pi)) / q^2 in (27/64)^2 - q^2",
            ndtri_near,
            3e-16,
        ),
        fit_ratio("gi_ndtri_far", "r + ndtri(exp(-r^2 / 2)) in r - 9/4", ndtri_far, 5e-17),
    ]


def bessel_tables(order: int) -> list[str]:
    @functools.cache
    def hankel_ratio(w: mp.mpf) -> tuple[mp.mpf, mp.mpc]:
        """Return x, and J + i Y over its leading term, where w = 1 / x^2."""
        x = 1 / mp.sqrt(max(w, mp.mpf("1e-30")))
        lag = (2 * order + 1) * mp.pi / 4
        return x, mp.hankel1(order, x) * mp.sqrt(mp.pi * x / 2) * mp.expj(lag - x)

    def modulus(w: mp.mpf) -> mp.mpf:
        return abs(hankel_ratio(w)[1]) * mp.sqrt(2 / mp.pi)

    def phase(w: mp.mpf) -> mp.mpf:
        x, ratio = hankel_ratio(w)
        return mp.arg(ratio) * x

    def i_near(square: mp.mpf) -> mp.mpf:
        return mp.hyp0f1(order + 1, square / 4) / 2**order

    squares = [mp.besseljzero(order, k) ** 2 for k in (1, 2, 3)]
    centre = squares[1]

    def j_near(t: mp.mpf) -> mp.mpf:
        return i_near(-(t + centre)) / mp.fprod(t + centre - square for square in squares)

    def i_far(u: mp.mpf) -> mp.mpf:
        x = 2 * I0_SPLIT / max(u + 1, mp.mpf("1e-25"))
        return mp.besseli(order, x) * mp.exp(-x) * mp.sqrt(x)

    j, i, over, far = f"J{order}", f"I{order}", " / x" * order, J0_SPLIT**-2
    lag = ["pi/4", "3 pi/4"][order]
    return [
        table(f"gi_j{order}_zeros_squared", f"The squares a, b, c of {j}'s first zeros.", squares),
        fit(
            f"gi_j{order}_near_fit",
            f"{j}(x){over} / ((x^2 - a) (x^2 - b) (x^2 - c)) in x^2 - b, for x <= 8",
            j_near,
            -centre,
            J0_SPLIT**2 - centre,
            4e-21,
        ),
        fit(
            f"gi_j{order}_modulus_fit",
            f"{j}'s modulus * sqrt(x), in 1 / x^2",
            modulus,
            0,
            far,
            1.2e-16,
        ),
        fit(
            f"gi_j{order}_phase_fit",
            f"({j}'s phase - x + {lag}) * x, in 1 / x^2",
            phase,
            0,
            far,
            1.2e-15,
        ),
        fit(
            f"gi_i{order}_near_fit",
            f"{i}(x){over} in x^2, for x <= 8",
            i_near,
            0,
            I0_SPLIT**2,
            2e-17,
        ),
        fit(f"gi_i{order}_far_fit", f"{i}(x) exp(-x) sqrt(x) in 16 / x - 1", i_far, -1, 1, 3e-17),
    ]


def gauss_legendre(n: int) -> tuple[list[mp.mpf], list[mp.mpf]]:
    """Return the nodes and weights on [0, 1]."""
    nodes, weights = mp.gauss_quadrature(n, "legendre")
    return [(x + 1) / 2 for x in nodes], [w / 2 for w in weights]


def interpolatory_weights(nodes: list[mp.mpf], moment: Callable) -> list[mp.mpf]:
    """Return the weights whose sum over x^k is moment(k), for each k below the number of nodes."""
    powers = range(len(nodes))
    matrix = mp.matrix([[x**k for x in nodes] for k in powers])
    return list(mp.lu_solve(matrix, [moment(k) for k in powers]))


def kronrod_nodes(n: int) -> list[mp.mpf]:
    """Extend Gauss's n nodes by the zeros of the polynomial orthogonal to P_n x^k, for k <= n."""
    gauss = gauss_legendre(n)[0]
    fine = [(x, w * mp.legendre(n, 2 * x - 1)) for x, w in zip(*gauss_legendre(2 * n), strict=True)]
    moments = [mp.fsum(w * x**k for x, w in fine) for k in range(2 * n + 2)]
    matrix = mp.matrix([moments[k : k + n + 1] for k in range(n + 1)])
    stieltjes = [*mp.lu_solve(matrix, [-m for m in moments[n + 1 :]]), 1]
    edges = [0, *gauss, 1]
    added = [
        mp.findroot(lambda x: polynomial(stieltjes, x), gap, "anderson")
        for gap in itertools.pairwise(edges)
    ]
    return sorted(gauss + added)


def kronrod_tables(n: int) -> list[str]:
    nodes, gauss_weights = kronrod_nodes(n), gauss_legendre(n)[1]
    weights = interpolatory_weights(nodes, lambda k: mp.mpf(1) / (k + 1))
    null = [w - gauss_weights[i // 2] if i % 2 else w for i, w in enumerate(weights)]
    to_end = interpolatory_weights(nodes, lambda k: int(k == 0))
    row = [-1, *nodes] + [2] * (ROW - 1 - len(nodes))
    degree = 2 * n - 6
    low = [w * mp.legendre(degree, 2 * x - 1) for x, w in zip(nodes, weights, strict=True)]
    return [
        table("gi_kronrod_nodes", "The Gauss-Kronrod rule on [0, 1].", nodes),
        table("gi_kronrod_row", "The same among places beyond each end.", row),
        table("gi_kronrod_weights", "Its weights.", weights),
        table("gi_kronrod_null", "Those, less the weights of the Gauss rule within it.", null),
        table("gi_kronrod_low", f"The weights times Legendre's P{degree}: a lower null rule.", low),
        table("gi_kronrod_to_end", "The weights that extrapolate its samples to 0.", to_end),
    ]


def panel_filter(points: list[mp.mpf]) -> str:
    """Fit, on a panel, what each sample after it adds to a function of frequencies up to 2.

    That is a sinc, under Knab's window (IEEE Trans. Inf. Theory 25, 1979).
    """
    steepness = FILTER_REACH * (mp.pi - 2)

    def kernel(t: mp.mpf) -> mp.mpf:
        root = mp.sqrt(1 - (t / FILTER_REACH) ** 2)
        return mp.sincpi(t) * mp.sinh(steepness * root) / (root * mp.sinh(steepness))

    inverse = mp.matrix([[t**k for k in range(PANEL_TERMS)] for t in points]) ** -1
    values = [[kernel(j + 0.5 - t) for t in points] for j in range(FILTER_REACH)]
    terms = [term for row in values for term in inverse * mp.matrix(row)]
    return table("gi_panel_filter", "For the j-th sample after a panel, its 12 terms.", terms)


def square_tables() -> list[str]:
    """Return the points of csrc/psf/squares.h."""
    nodes, weights = gauss_legendre(SQUARE_NODES)
    points = [-mp.cospi((k + mp.mpf(0.5)) / SQUARE_TERMS) for k in range(SQUARE_TERMS)]
    return [
        table("gi_square_nodes", "A short Gauss-Legendre rule on [0, 1].", nodes),
        table("gi_square_weights", "Its weights.", weights),
        table("gi_square_points", "Chebyshev points of the first kind on [-1, 1].", points),
    ]


def tables() -> list[str]:
    nodes, weights = gauss_legendre(GAUSS_NODES)
    points = [-mp.cospi((k + mp.mpf(0.5)) / PANEL_TERMS) / 2 for k in range(PANEL_TERMS)]
    return [
        *elementary_tables(),
        *normal_tables(),
        *bessel_tables(0),
        *bessel_tables(1),
        table("gi_gauss_nodes", "The Gauss-Legendre rule on [0, 1].", nodes),
        table("gi_gauss_weights", "Its weights.", weights),
        *kronrod_tables(KRONROD_GAUSS_NODES),
        table(
            "gi_chebyshev_points",
            "Chebyshev points of the first kind on [-1/2, 1/2].",
            points,
        ),
        panel_filter(points),
        *square_tables(),
    ]
