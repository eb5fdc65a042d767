"""Integers beyond 2**53 give NumPy's answer, or a refusal."""

import numpy as np
import pandas as pd
import pytest

import gpuint
from tests.trace.harness import Suite, assert_close, assert_refused, expressions

STAMPS = 1_700_000_000_000_000_123 + np.array([0, 377, 1000])
N = np.array([1, 7, 37])

HARMLESS = Suite(
    expressions(
        "t, n",
        """
        t * 1e-9
        t / 10**9
        t > n
        t + t
        t - 1.7e18
        (n**3 - n) % 7
        2**n % 7
        gpuint.trapz(n * np.ones(3), STAMPS)
        """,
        STAMPS=STAMPS,
    ),
    STAMPS,
    N,
    twins={"gpuint.trapz(n * np.ones(3), STAMPS)": lambda t, n: 1000 * n},
)


@pytest.mark.parametrize("name", HARMLESS.names)
def test_digits_that_do_not_matter_are_no_obstacle(fast_device, name):
    HARMLESS.check(name, fast_device, 1e-15)


@pytest.mark.parametrize(
    ("f", "arguments"),
    [
        (lambda a, b: a - b, (STAMPS, STAMPS - 123)),
        (lambda a, b: a + b, (STAMPS, 123 - STAMPS)),
        (lambda a, b: a < b, (STAMPS.astype(np.uint64), pd.Series(STAMPS))),
        (lambda a: a == STAMPS[0], (STAMPS,)),
        (lambda a: np.maximum(a, 0) - int(STAMPS[0]), (STAMPS.tolist(),)),
        (lambda a: a // 1000, (STAMPS,)),
        (lambda a: np.diff(a), (gpuint.whole([STAMPS, STAMPS]),)),
        (lambda a: (a * 1103515245 + 12345) % 2**31, (np.array([10**9 + 1], np.int32),)),
        (lambda a: (3**a + 1) % 7, (N,)),
        (lambda a: np.prod(a) % 7, (gpuint.whole(np.full((2, 20), 7)),)),
    ],
)
def test_lost_digits_are_refused(f, arguments):
    assert_refused(lambda: gpuint.vectorize(f)(*arguments), r"exact only up to 2\*\*53", "lambda a")


def test_integers_that_pandas_would_round_are_refused():
    with pytest.raises(TypeError, match=r"argument 1 has integers beyond 2\*\*53"):
        gpuint.vectorize(np.negative)(pd.DataFrame({"t": STAMPS, "x": 0.5}))


def test_the_values_decide_wherever_they_lie(device):
    counts = np.arange(140_000)
    parity = gpuint.vectorize(lambda n: n % 2)
    assert_close(parity(gpuint.to_device(counts, device)), counts % 2)
    for place in (70_001, -1):
        large = counts.copy()
        large[place] = -STAMPS[0]
        with pytest.raises(gpuint.TraceError, match=r"as large as 1\.7e\+18"):
            parity(gpuint.to_device(large, device))
