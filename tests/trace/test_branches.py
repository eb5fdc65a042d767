"""Python's branches, helpers and loops, and gpuint's own functions inside a traced one."""

import collections
import math

import numpy as np
import pytest

from tests.trace.harness import Suite, expressions, grid

T = np.linspace(0, 1, 30)
POINTS = grid([np.nan, -2, -0.5, 0, 0.5, 1, 3], [-1, 0, 2.0])


def a_chain_of_ifs(x, y):
    if x < -1:
        return 1
    elif x < y:
        return x * 3.5
    elif 0 < x <= 1 and not y:
        return 1j * x
    return y - 7.25


def numbers_and_arrays_captured_on_each_branch(x, y):
    before = np.sum(x * T + 1.5)
    if x > 0:
        middle = np.sum(y * np.cos(T)) * 2.5
    else:
        middle = np.sum(y * np.arange(50.0)) - 3.5 + np.interp(x, -T[::-1], T**2)
    return before + (middle * 4.5 if y > 0.5 else middle + np.sum(x * T**3))


def a_vector_changed_on_one_branch(x, y):
    v = np.stack([x, y])
    first = v[:1]
    if x > y:
        v[0] = 9
    v *= 2
    return [first[0], v.sum()] if y else (1, 2)


def a_loop_that_may_end_early(x, y):
    for step in range(6):
        if abs(x) > 4:
            break
        x = x * x + y / (step + 1)
    return x


def one_condition_asked_twice(x, y):
    is_positive = x > 0
    if is_positive:
        root = np.sqrt(x)
    return root if is_positive else y


def an_exception_that_the_function_handles(x, y):
    try:
        if x < 0:
            raise ValueError
        return np.sqrt(x)
    except ValueError:
        return y


def a_helper_that_takes_numbers_or_sequences(x, y):
    def total(values):
        try:
            return sum(iter(values))
        except TypeError:
            return values

    return total(x) + total([x, y])


def recursion_and_closures(x, y):
    def legendre(n):
        return (
            x**n if n < 2 else ((2 * n - 1) * x * legendre(n - 1) - (n - 1) * legendre(n - 2)) / n
        )

    return legendre(4) * math.pi + math.floor(y / 3)


FUNCTIONS = [
    a_chain_of_ifs,
    numbers_and_arrays_captured_on_each_branch,
    a_vector_changed_on_one_branch,
    a_loop_that_may_end_early,
    one_condition_asked_twice,
    an_exception_that_the_function_handles,
    a_helper_that_takes_numbers_or_sequences,
    recursion_and_closures,
]
BRANCHES = Suite(
    {f.__name__: f for f in FUNCTIONS}
    | expressions(
        "x, y",
        """
        [min(x, y), max(x, y, 0.25)]
        [x and y, x or y, not x]
        sorted([x, y, 0.25])
        [x in (0, 1), any([x > 2, y > 1]), 1 if 1j * x else 2]
        1 if np.any(x * T > 0.7) else np.sum(y * T)
        """,
        T=T,
    ),
    *POINTS,
)


@pytest.mark.parametrize("name", BRANCHES.names)
def test_branches_act_as_in_python(name, device):
    BRANCHES.check(name, device)


Pair = collections.namedtuple("Pair", "scale shift")


def ramp(t, corner):
    return (t - corner) * 2.5 if t > corner else 0


NESTED = {
    "gpuint.vectorize(ramp)(x * T, corner=y).sum()": "sum(ramp(t, y) for t in x * T)",
    "gpuint.vectorize(ramp)(T[:, None], y * T[:3]).sum(0)": (
        "[sum(ramp(t, c) for t in T) for c in y * T[:3]]"
    ),
    "gpuint.vectorize(lambda t: np.sum(np.cos(t * x * T)))(T) @ T": (
        "np.cos(np.outer(T, x * T)).sum(1) @ T"
    ),
    "gpuint.vectorize(lambda t: [t, ramp(t, x)])(T)[5:].sum(0)": (
        "np.sum([[t, ramp(t, x)] for t in T[5:]], 0)"
    ),
    "gpuint.vectorize(np.dot)(gpuint.whole([x, y]), gpuint.whole(np.eye(2)[::-1]))": "[y, x]",
    "gpuint.vectorize(lambda t, p: t * p.scale + p.shift)(2, Pair(x, y))": "2 * x + y",
    "gpuint.fixed_quad(lambda t: t * y if x > 0 else t**2, 0, x, n=3).value": (
        "x**2 * y / 2 if x > 0 else x**3 / 3"
    ),
    "gpuint.quad(ramp, 0, 4, args=(x,)).value if x > 0 else y": (
        "1.25 * (4 - x) ** 2 if x > 0 else y"
    ),
}


def nested(texts):
    functions = expressions("x, y", "\n".join(texts), T=T, ramp=ramp, Pair=Pair)
    return dict(zip(NESTED, functions.values(), strict=True))


INNER = Suite(nested(NESTED), *grid([-2, 0.5, 1, 3], [-1, 0.3]), twins=nested(NESTED.values()))


@pytest.mark.parametrize("name", INNER.names)
def test_inner_functions_branch_by_themselves(name, fast_device):
    INNER.check(name, fast_device, rtol=1e-10 if ".quad" in name else 1e-13)
