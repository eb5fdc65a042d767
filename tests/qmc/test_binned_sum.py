"""Binned sums over ranges of indices merge to the same bits, in whatever order they arrive."""

import ctypes
import math
from fractions import Fraction

import numpy as np
import pytest

from gpuint._compilers import host_compiler, host_loader, kernels

# Merges the term at each place into the one at `into[place]`, which is earlier.
SOURCE = b"""
#include "qmc/binned_sum.h"

GI_EXPORT double total(int count, const double *terms, const double *exponents,
                       const int64_t *into, double unit) {
    gi_binned_sum sums[1000];
    for (int k = 0; k < count; k++)
        sums[k] = gi_binned_of(terms[k], exponents[k], 0, 0);
    for (int k = count - 1; k > 0; k--)
        sums[into[k]] = gi_binned_merge(sums[into[k]], sums[k]);
    return gi_binned_mean(sums, 1, unit);
}
"""


@pytest.fixture(scope="module")
def total():
    sources = {**kernels.sources(), "total.c": SOURCE}
    code = host_compiler.find().compile("total.c", sources, host_compiler.options())
    array, number = np.ctypeslib.ndpointer(), ctypes.c_double
    signature = ctypes.CFUNCTYPE(number, ctypes.c_int, array, array, array, number)
    return signature(host_loader.load(code, "total")[0])


@pytest.mark.parametrize(("span", "unit"), [(1, 0), (60, 0), (900, 0), (60, -(10**9))])
def test_any_order_and_grouping_gives_the_same_accurate_sum(total, span, unit):
    rng = np.random.default_rng(span)
    terms = rng.normal(size=1000) * (rng.random(1000) < 0.9)
    exponents = rng.integers(-span, span, 1000)
    sums = set()
    for _ in range(50):
        order, into = rng.permutation(1000), (rng.random(1000) * np.arange(1000)).astype(np.int64)
        sums.add(total(1000, terms[order], exponents[order] + float(unit), into, unit))
    exact = sum(Fraction(x) * Fraction(2) ** int(e) for x, e in zip(terms, exponents, strict=True))
    (got,) = sums
    assert abs(got - exact) <= 2 * math.ulp(exact)
