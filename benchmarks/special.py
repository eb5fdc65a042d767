"""The special functions: their errors against mpmath, and their times beside SciPy's and CuPy's.

On the CPU both run on one thread. An error is relative to the largest value within 2% of the point,
which is the envelope where a function has a zero.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import mpmath as mp
import numpy as np
from scipy import special

import gpuint
from benchmarks import harness

HEADING = (
    "| Function | On | Error | gpuint, ns | SciPy or CuPy, ns | Speed-up |\n"
    "|---|---|--:|--:|--:|--:|"
)
POINTS, CHECKED = {"cpu": 2**18, "cuda": 2**24}, 24

Function = Callable[..., Any]


def faddeeva(z: Any) -> Any:
    return mp.exp(-z * z) * mp.erfc(-1j * z)


def student(df: Any, t: Any) -> Any:
    tail = mp.betainc(df / 2, 0.5, 0, df / (df + t * t), regularized=True) / 2
    return 1 - tail if t > 0 else tail


# A call, in terms of the module s; the same in mpmath; and the range of each argument.
# fmt: off
CALLS: dict[str, tuple[Function, Function, list[tuple[float, float]]]] = {
    "y0": (lambda s, x: s.y0(x), lambda x: mp.bessely(0, x), [(0, 30)]),
    "y1": (lambda s, x: s.y1(x), lambda x: mp.bessely(1, x), [(0, 30)]),
    "yn(3, x)": (lambda s, x: s.yn(3, x), lambda x: mp.bessely(3, x), [(0, 30)]),
    "yv": (lambda s, v, x: s.yv(v, x), mp.bessely, [(0, 5), (0, 30)]),
    "jv": (lambda s, v, x: s.jv(v, x), mp.besselj, [(0, 5), (0, 30)]),
    "k0": (lambda s, x: s.k0(x), lambda x: mp.besselk(0, x), [(0, 10)]),
    "k1": (lambda s, x: s.k1(x), lambda x: mp.besselk(1, x), [(0, 10)]),
    "k0e": (lambda s, x: s.k0e(x), lambda x: mp.besselk(0, x) * mp.exp(x), [(0, 30)]),
    "k1e": (lambda s, x: s.k1e(x), lambda x: mp.besselk(1, x) * mp.exp(x), [(0, 30)]),
    "kn(3, x)": (lambda s, x: s.kn(3, x), lambda x: mp.besselk(3, x), [(0, 10)]),
    "kv": (lambda s, v, x: s.kv(v, x), mp.besselk, [(0, 5), (0, 10)]),
    "kve": (lambda s, v, x: s.kve(v, x), lambda v, x: mp.besselk(v, x) * mp.exp(x),
            [(0, 5), (0, 30)]),
    "iv": (lambda s, v, x: s.iv(v, x), mp.besseli, [(0, 5), (0, 30)]),
    "ive": (lambda s, v, x: s.ive(v, x), lambda v, x: mp.besseli(v, x) * mp.exp(-x),
            [(0, 5), (0, 100)]),
    "spherical_yn(3, x)": (lambda s, x: s.spherical_yn(3, x),
                           lambda x: mp.bessely(3.5, x) * mp.sqrt(mp.pi / 2 / x), [(0, 30)]),
    "hankel1": (lambda s, v, x: s.hankel1(v, x), mp.hankel1, [(0, 5), (0, 30)]),
    "hankel2": (lambda s, v, x: s.hankel2(v, x), mp.hankel2, [(0, 5), (0, 30)]),
    "airy": (lambda s, x: sum(s.airy(x)),
             lambda x: sum(f(x, k) for f in (mp.airyai, mp.airybi) for k in (0, 1)), [(-10, 10)]),
    "digamma": (lambda s, x: s.digamma(x), mp.digamma, [(0, 20)]),
    "beta": (lambda s, a, b: s.beta(a, b), mp.beta, [(0, 20), (0, 20)]),
    "betaln": (lambda s, a, b: s.betaln(a, b), lambda a, b: mp.log(mp.beta(a, b)), [(0, 20)] * 2),
    "gammainc": (lambda s, a, x: s.gammainc(a, x),
                 lambda a, x: mp.gammainc(a, 0, x, regularized=True), [(0, 20), (0, 30)]),
    "gammaincc": (lambda s, a, x: s.gammaincc(a, x),
                  lambda a, x: mp.gammainc(a, x, regularized=True), [(0, 20), (0, 30)]),
    "betainc": (lambda s, a, b, x: s.betainc(a, b, x),
                lambda a, b, x: mp.betainc(a, b, 0, x, regularized=True),
                [(0, 20), (0, 20), (0, 1)]),
    "loggamma": (lambda s, x: s.loggamma(x), mp.loggamma, [(0, 20)]),
    "factorial": (lambda s, x: s.factorial(x), mp.factorial, [(0, 20)]),
    "comb": (lambda s, n, k: s.comb(n, k), mp.binomial, [(21, 40), (0, 20)]),
    "complex gamma": (lambda s, x, y: s.gamma(x + 1j * y), lambda x, y: mp.gamma(x + 1j * y),
                      [(-10, 10)] * 2),
    "complex loggamma": (lambda s, x, y: s.loggamma(x + 1j * y),
                         lambda x, y: mp.loggamma(x + 1j * y), [(-10, 10)] * 2),
    "erfinv": (lambda s, x: s.erfinv(x), mp.erfinv, [(-0.98, 0.98)]),
    "erfcinv": (lambda s, x: s.erfcinv(x), lambda x: mp.erfinv(1 - x), [(0, 1.96)]),
    "log_ndtr": (lambda s, x: s.log_ndtr(x), lambda x: mp.log(mp.ncdf(x)), [(-10, 10)]),
    "stdtr": (lambda s, df, t: s.stdtr(df, t), student, [(1, 30), (-4, 4)]),
    "logsumexp": (lambda s, a, b: s.logsumexp([a, b], axis=0),
                  lambda a, b: mp.log(mp.exp(a) + mp.exp(b)), [(-10, 10)] * 2),
    "exprel": (lambda s, x: s.exprel(x), lambda x: mp.expm1(x) / x, [(-10, 10)]),
    "wofz": (lambda s, x, y: s.wofz(x + 1j * y), lambda x, y: faddeeva(x + 1j * y),
             [(-10, 10), (0, 5)]),
    "voigt_profile": (lambda s, x, y: s.voigt_profile(x, 1, y),
                      lambda x, y: faddeeva((x + 1j * y) / mp.sqrt(2)).real / mp.sqrt(2 * mp.pi),
                      [(-10, 10), (0, 2)]),
    "complex erf": (lambda s, x, y: s.erf(x + 1j * y), lambda x, y: mp.erf(x + 1j * y),
                    [(-4, 4)] * 2),
    "exp1": (lambda s, x: s.exp1(x), mp.e1, [(0, 10)]),
    "expi": (lambda s, x: s.expi(x), mp.ei, [(-20, 20)]),
    "sici": (lambda s, x: sum(s.sici(x)), lambda x: mp.si(x) + mp.ci(x), [(0, 30)]),
    "ellipk": (lambda s, m: s.ellipk(m), mp.ellipk, [(0, 0.98)]),
    "ellipkm1": (lambda s, p: s.ellipkm1(p), lambda p: mp.ellipk(1 - p), [(0, 1)]),
    "ellipe": (lambda s, m: s.ellipe(m), mp.ellipe, [(-1, 0.98)]),
    "lambertw": (lambda s, x: s.lambertw(x).real, mp.lambertw, [(-0.36, 10)]),
    "eval_legendre(20, x)": (lambda s, x: s.eval_legendre(20, x), lambda x: mp.legendre(20, x),
                             [(-1, 1)]),
    "eval_chebyt(20, x)": (lambda s, x: s.eval_chebyt(20, x), lambda x: mp.chebyt(20, x),
                           [(-1, 1)]),
    "eval_hermite(20, x)": (lambda s, x: s.eval_hermite(20, x), lambda x: mp.hermite(20, x),
                            [(-5, 5)]),
    "eval_genlaguerre(20, 1.5, x)": (lambda s, x: s.eval_genlaguerre(20, 1.5, x),
                                     lambda x: mp.laguerre(20, 1.5, x), [(0, 50)]),
}
# fmt: on


@dataclasses.dataclass
class Line:
    """One line of the table. Times are nanoseconds for each value."""

    name: str
    error: float
    ours: float
    theirs: float | None

    def line(self, device: str) -> str:
        peer = (
            f"{float(f'{self.theirs:.3g}'):g} | {self.theirs / self.ours:.1f}"
            if self.theirs
            else " | "
        )
        where = "one core" if device == "cpu" else "GPU"
        return f"| `{self.name}` | {where} | {self.error:.0e} | {self.ours:.3g} | {peer} |"


def worst_error(name: str, arguments: list[np.ndarray], values: np.ndarray) -> float:
    call, exact, _ = CALLS[name]
    first = [each[:CHECKED] for each in arguments]
    with mp.workdps(50):
        expected = [complex(exact(*map(mp.mpf, row))) for row in zip(*first, strict=True)]
    nearby = [abs(call(special, *first[:-1], first[-1] * k)) for k in (0.98, 1, 1.02)]
    return harness.checked_error((values[:CHECKED] - expected) / np.nanmax(nearby, 0), 0, 1e-13, 1)


def peer_seconds(call: Function, arguments: list[np.ndarray], device: str) -> float | None:
    if device == "cpu":
        return harness.measure(lambda: call(special, *arguments), budget=0.05)[0]
    if not (cupy := harness.peer("cupy")):
        return None
    theirs, there = harness.peer("cupyx.scipy.special"), [*map(cupy.asarray, arguments)]
    with contextlib.suppress(AttributeError, TypeError):  # it lacks many
        return harness.measure(lambda: call(theirs, *there), cupy.cuda.Device().synchronize, 0.02)[
            0
        ]
    return None


def measure(name: str, device: str) -> Line:
    (call, _, ranges), count = CALLS[name], POINTS[device]
    random = np.random.default_rng(0)
    arguments = [random.uniform(*ends, count) for ends in ranges]
    f = gpuint.vectorize(gpuint.jit(lambda *x: call(special, *x)))
    there = [harness.placed(each, device) for each in arguments]
    with harness.one_thread():
        seconds, values = harness.measure_ours(lambda: f(*there, device=device), device)
    theirs = peer_seconds(call, arguments, device)
    error = worst_error(name, arguments, np.asarray(values))
    return Line(name, error, 1e9 * seconds / count, theirs and 1e9 * theirs / count)


def run(device: str) -> Iterator[Line]:
    return (measure(name, device) for name in CALLS)
