"""math, cmath and Python's conversions, against their own values on plain numbers."""

import cmath
import functools
import math
import types
from math import erf, exp

import numpy as np
import pytest
from numpy import zeros

import gpuint
from tests.trace.harness import Suite, assert_close, expressions

X = np.array([0.07, 0.3, 0.5, 0.93])
Y = np.array([-2.5, 0.2, 1.0, 3.0])

OTHER = types.ModuleType("other")
exec("import math as m\ndef decay(x):\n    return m.exp(-x)", vars(OTHER))


class Model:
    link = staticmethod(math.tanh)

    def shape(self, x, root=math.sqrt):
        from math import log

        return root(x) * log(1 + x, 2) + self.link(x)


def fills_arrays(x, y):
    m, v = np.eye(3), np.zeros(3)
    m[0, 1] = x
    v += y
    np.fill_diagonal(m, [x, y])
    return m @ (v + np.full(3, 2.0))


def falls_back(x, y):
    try:
        return math.log(y) + math.exp(1000 * x)
    except ValueError:
        return -1.0
    except OverflowError:
        return -2.0


def catches_more(x, y):
    try:
        logarithm = cmath.log(x - 0.3).real
        return logarithm + math.comb(int(y), 2) / (float(y) - 1) + 10 ** float(400 * x)
    except ValueError:
        return -1.0
    except ZeroDivisionError:
        return -2.0
    except OverflowError:
        return -3.0


def looks_up(x, y):
    try:
        return DIAGONAL[1, int(y)] + Y[int(9 * x) - 5]
    except IndexError:
        return -1.0


def fills_other_arrays(x, y):
    m, v, w = DIAGONAL.copy(), np.array([1.0, 2]), zeros(2)
    m[0, 1], v[0] = x, y
    w[0], w[1] = int(y), 1
    np.asarray(w)[1] = x  # though it holds only whole numbers
    v[x * Y[2:] > 1] = 0
    return m @ v + w


@np.errstate(all="ignore")
def quiet(x):
    return math.exp(x)


@np.vectorize
def ramps(y, slope):
    return (slope * y, math.exp(y)) if y > 0 else (0.0, 1.0)


DIAGONAL = np.diag([1.0, 2.0])
SUITE = Suite(
    expressions(
        "x, y",
        """
        [f(x) for f in (math.sqrt, math.log, math.log2, math.log10, math.log1p, math.expm1)]
        [f(x) for f in (math.sin, math.cos, math.tan, math.asin, math.acos, math.atan)]
        [f(x) for f in (math.sinh, math.cosh, math.tanh, math.asinh, math.atanh)]
        [exp(-x) * erf(y), math.erfc(y), math.gamma(y), math.lgamma(y), math.acosh(1 + x)]
        [math.atan2(x, y), math.pow(x, y), math.pow(y, 3), math.fabs(y), math.copysign(x, y)]
        [math.fmod(y, x), math.remainder(y, x), math.remainder(3 * y, 2 * y), *math.modf(y)]
        [math.floor(y), math.ceil(y), math.trunc(y), math.degrees(y), math.radians(y)]
        [math.hypot(x, y, 2), math.hypot(y), math.dist((x, y), (1, x)), math.ldexp(x, -1030)]
        [math.fsum([1e16, x, -1e16]), math.fsum(k * x for k in range(4)), math.prod([x, y])]
        [math.isnan(x), math.isinf(y), math.isfinite(x), math.isclose(x, 0.31, rel_tol=0.1)]
        [math.factorial(int(abs(4 * y))), math.log(x, 3), math.log(2, x), math.exp(1)]
        [cmath.sqrt(y), cmath.log(y), cmath.exp(1j * y), cmath.asin(x + 1j), cmath.log(y, 3)]
        [cmath.phase(y), *cmath.polar(x + 1j * y), cmath.rect(x, y), cmath.isnan(x)]
        [float(x), int(y), complex(x, y), complex(x), complex(1j * x, y), float(x if y > 0 else y)]
        [float(x) * isinstance(2.0, float), float("2"), np.zeros(1, float)[0], int("11", 2)]
        np.asarray([x, y], dtype=float) * np.asarray(x, float)
        [other.decay(x), model.shape(x), *map(math.cos, (x, y)), partial(math.pow, 2)(x)]
        np.vectorize(math.erf)(np.array([x, y]))
        [*ramps(y, slope=2), np.vectorize(abs, [float])(y), np.vectorize(abs, [int])(y), quiet(x)]
        [sum(map(float, (x, y))), math.comb(int(9 * x), 2), float(y).is_integer()]
        [edges[np.searchsorted(edges, x)], (2 * edges)[int(4 * x)]]
        """,
        math=math,
        cmath=cmath,
        exp=exp,
        erf=erf,
        other=OTHER,
        model=Model(),
        partial=functools.partial,
        ramps=ramps,
        quiet=quiet,
        edges=Y,
    )
    | {
        f.__name__: f
        for f in (fills_arrays, fills_other_arrays, falls_back, catches_more, looks_up)
    },
    X,
    Y,
)


@pytest.mark.parametrize("name", SUITE.names, ids=range(len(SUITE.names)))
def test_a_function_gives_its_untraced_values(name, fast_device):
    SUITE.check(name, fast_device)


def test_a_function_of_math_is_an_integrand_as_it_is(fast_device):
    assert_close(gpuint.quad(math.exp, 0, X, device=fast_device).value, np.expm1(X), 1e-10)


def test_outside_its_domain_a_function_gives_nan():
    assert_close(gpuint.vectorize(math.log)(Y, device="cpu"), [np.nan, *np.log(Y[1:])])
