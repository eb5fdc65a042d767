"""Write csrc/maths/coefficients.h: python scripts/make_coefficients.py > that file.

Each polynomial interpolates its function at Chebyshev points, which is within a few per cent of
the best fit. Its length is the shortest whose error is far below float64's rounding.
"""

import itertools
import textwrap
from collections.abc import Callable, Iterable

import mpmath as mp

J0_SPLIT = 8
GAUSS_NODES = 32
KRONROD_GAUSS_NODES = 10
PANEL_TERMS = 12


def table(name: str, comment: str, values: Iterable[mp.mpf]) -> str:
    numbers = [repr(float(value)) for value in values]
    rows = textwrap.fill(", ".join(numbers), 100, initial_indent="    ", subsequent_indent="    ")
    return f"/* {comment} */\nGI_TABLE double {name}[{len(numbers)}] = {{\n{rows}}};\n"


def fit(name: str, comment: str, f: Callable, low: float, high: float, error: float) -> str:
    for terms in range(4, 30):
        coefficients, reached = mp.chebyfit(f, [low, high], terms, error=True)
        if reached < error:
            return table(name, f"{comment}; error {float(reached):.0e}.", coefficients[::-1])
    raise ArithmeticError(f"{name} does not reach {error}")


def hankel_ratio(w: mp.mpf) -> tuple[mp.mpf, mp.mpc]:
    """Return x, and J0 + i Y0 over its leading term, where w = (J0_SPLIT / x)^2."""
    x = J0_SPLIT / mp.sqrt(max(w, mp.mpf("1e-30")))
    return x, mp.hankel1(0, x) * mp.sqrt(mp.pi * x / 2) * mp.expj(mp.pi / 4 - x)


def j0_modulus(w: mp.mpf) -> mp.mpf:
    return abs(hankel_ratio(w)[1]) * mp.sqrt(2 / mp.pi)


def j0_phase(w: mp.mpf) -> mp.mpf:
    x, ratio = hankel_ratio(w)
    return mp.arg(ratio) * x


def j0_near(u: mp.mpf) -> mp.mpf:
    return mp.besselj(0, J0_SPLIT * mp.sqrt((u + 1) / 2))


def split_pi() -> list[mp.mpf]:
    """Return pi as three terms, the first two of 24 bits, so that their multiples are exact."""
    parts, rest = [], +mp.pi
    for bits in (24, 24, 53):
        with mp.workprec(bits):
            parts.append(+rest)
        rest -= parts[-1]
    return parts


def gauss_legendre(n: int) -> tuple[list[mp.mpf], list[mp.mpf]]:
    """Return the nodes and weights on [0, 1]."""
    nodes, weights = mp.gauss_quadrature(n, "legendre")
    return [(x + 1) / 2 for x in nodes], [w / 2 for w in weights]


def interpolatory_weights(nodes: list[mp.mpf], moment: Callable) -> list[mp.mpf]:
    """Return the weights whose sum over x^k is moment(k), for each k below the number of nodes."""
    powers = range(len(nodes))
    matrix = mp.matrix([[x**k for x in nodes] for k in powers])
    return list(mp.lu_solve(matrix, [moment(k) for k in powers]))


def kronrod_tables(n: int) -> list[str]:
    """Extend Gauss's n nodes by the zeros of the polynomial orthogonal to P_n x^k, for k <= n."""
    gauss, gauss_weights = gauss_legendre(n)
    fine = [(x, w * mp.legendre(n, 2 * x - 1)) for x, w in zip(*gauss_legendre(2 * n), strict=True)]
    moments = [mp.fsum(w * x**k for x, w in fine) for k in range(2 * n + 2)]
    matrix = mp.matrix([moments[k : k + n + 1] for k in range(n + 1)])
    stieltjes = [*mp.lu_solve(matrix, [-m for m in moments[n + 1 :]]), 1]
    edges = [0, *gauss, 1]
    added = [
        mp.findroot(lambda x: mp.fsum(c * x**k for k, c in enumerate(stieltjes)), gap, "anderson")
        for gap in itertools.pairwise(edges)
    ]
    nodes = sorted(gauss + added)
    weights = interpolatory_weights(nodes, lambda k: mp.mpf(1) / (k + 1))
    null = [w - gauss_weights[i // 2] if i % 2 else w for i, w in enumerate(weights)]
    to_end = interpolatory_weights(nodes, lambda k: int(k == 0))
    return [
        table("gi_kronrod_nodes", "The Gauss-Kronrod rule on [0, 1].", nodes),
        table("gi_kronrod_weights", "Its weights.", weights),
        table("gi_kronrod_null", "Those, less the weights of the Gauss rule within it.", null),
        table("gi_kronrod_to_end", "The weights that extrapolate its samples to 0.", to_end),
    ]


def tables() -> list[str]:
    reach = 2.6  # a little over (pi / 2)^2: J0's phase correction is added after the reduction
    nodes, weights = gauss_legendre(GAUSS_NODES)
    angles = [mp.pi * (k + mp.mpf(0.5)) / PANEL_TERMS for k in range(PANEL_TERMS)]
    return [
        table("gi_pi_parts", "pi as a sum; the first two terms have 24 bits each.", split_pi()),
        fit("gi_cos_fit", "cos(r) in r^2", lambda s: mp.cos(mp.sqrt(s)), 0, reach, 2e-17),
        fit("gi_sin_fit", "sin(r) / r in r^2", lambda s: mp.sinc(mp.sqrt(s)), 0, reach, 2e-17),
        fit("gi_j0_near_fit", "J0(x) in x^2 / 32 - 1, for x <= 8", j0_near, -1, 1, 2e-17),
        fit("gi_j0_modulus_fit", "J0's modulus * sqrt(x), in 64 / x^2", j0_modulus, 0, 1, 5e-17),
        fit("gi_j0_phase_fit", "(J0's phase - x + pi/4) * x, in 64 / x^2", j0_phase, 0, 1, 5e-16),
        table("gi_gauss_nodes", "The Gauss-Legendre rule on [0, 1].", nodes),
        table("gi_gauss_weights", "Its weights.", weights),
        *kronrod_tables(KRONROD_GAUSS_NODES),
        table(
            "gi_chebyshev_points",
            "Chebyshev points of the first kind on [-1/2, 1/2].",
            [-mp.cos(angle) / 2 for angle in angles],
        ),
    ]


def main() -> None:
    mp.mp.dps = 70
    print("/* Written by scripts/make_coefficients.py. Polynomials start with the constant. */")
    print("#ifndef GI_COEFFICIENTS_H\n#define GI_COEFFICIENTS_H\n")
    print('#include "maths/prelude.h"\n\n// clang-format off')
    print("\n".join(tables()))
    print("// clang-format on\n#endif")


if __name__ == "__main__":
    main()
