"""A traced value acts as the float, array, Series or DataArray that it stands for."""

import functools
import numbers  # noqa: F401

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy import array  # noqa: F401 (by name, it holds traced values as objects)

from tests.trace.harness import Suite, assert_refused, expressions, trace

X = np.array([0.5, 2.0, np.nan])
GAPS = pd.Series([1.0, 2, np.nan, 4], list("abcd"))
SHUFFLED = pd.Series([3.0, 1, 2, 5], [3, 1, 0, 2])
LONG = pd.Series(np.arange(20.0))
FRAME = pd.DataFrame({"a": [1.0, 2, 3], "b": [4, np.nan, 6]})
DEPTHS = xr.DataArray([1.0, 2, np.nan], {"t": [0, 1, 3]}, "t")
SITES = xr.DataArray([1.0, 2, 5], dims="s")


@functools.singledispatch
def doubled_if_float(x):
    return x


doubled_if_float.register(float, lambda x: 2 * x)


def changed_in_place(x):
    residual = alias = x * LONG
    residual -= LONG
    residual[3], residual[5:7] = 1, x
    return alias.std()


SUITE = Suite(
    expressions(
        "x",
        """
        2 * x if isinstance(x, float) else x
        2 * x if isinstance(x, int | np.ndarray) else x
        2 * x if isinstance(x, numbers.Real) else x
        2 * x if isinstance(1j * x, complex) else x
        2 * x if isinstance(x * np.ones(2), np.ndarray) else x
        2 * x if isinstance(x * GAPS, pd.Series) else x
        doubled_if_float(x)
        array([x, 1.0, 2.0]).max()
        array([1.0, x, 2.0]).min()
        np.max([1, x, 2])
        np.ptp([x, 1])
        np.maximum(array([x, 1]), array([1, x]))
        np.fmax(array([x, 1]), 1.0)
        np.maximum.reduce([x, 1.0])
        np.clip(array([x, 1]), 0, 1)
        np.sort([x, 1, 3])
        np.argmax([1, x, 1.5])
        array([1, x, 1.5]).argmin()
        [max(x, 1), max(1, x)]
        np.nansum(x * GAPS.values)
        [np.nanmax(np.stack([x, 1])), np.nanmean(np.stack([x, 1]))]
        (x * LONG).std()
        changed_in_place(x)
        np.std(x * GAPS)
        (GAPS * x).mean()
        np.exp(x * GAPS).max()
        (x * GAPS).cumsum()
        (x * GAPS)["b"]
        [(x * SHUFFLED)[0], (x * SHUFFLED).iloc[0]]
        (x * SHUFFLED)[SHUFFLED > 1].sum()
        (x * SHUFFLED).to_numpy().std()
        (x * SHUFFLED) @ SHUFFLED
        (x * FRAME).sum()
        (x * FRAME).mean(axis=1)
        (x * FRAME)["a"].var()
        np.sum(x * SITES)
        (DEPTHS * x).mean("t")
        (x * DEPTHS * SITES).sum()
        (x * DEPTHS).sel(t=1)
        """,
        **globals(),
    ),
    X,
)


@pytest.mark.filterwarnings("ignore:Degrees of freedom:RuntimeWarning", "ignore:Mean of empty")
@pytest.mark.parametrize("name", SUITE.names)
def test_the_answer_is_that_for_a_float(fast_device, name):
    SUITE.check(name, fast_device)


@pytest.mark.parametrize(
    ("f", "cure", "line"),
    [
        (lambda x: np.nan_to_num([x, 1]), "overlook NaN", "nan_to_num"),
        (lambda x: pd.Series([x, 1]).sum(), "overlook NaN", "Series"),
        (lambda x: pd.isna(x), r"numpy\.isnan", "isna"),
        (lambda x: np.max([np.nan, 1, x]), "traced values and NaN", "np.max"),
        (lambda x: x * SHUFFLED + SHUFFLED.sort_index(), "labels differ", "sort_index"),
        (lambda x: (x * SHUFFLED).__setitem__(0, 1), "pandas' assign", "setitem"),
        (lambda x: (x * GAPS).diff(), "no attribute 'diff'", "diff"),
        (lambda x: np.sum(x * FRAME), "DataFrame with no axis", "np.sum"),
        (lambda x: (x * DEPTHS).median(), "median", "median"),
    ],
)
def test_or_else_there_is_a_refusal(f, cure, line):
    assert_refused(lambda: trace(f, X), cure, line)
