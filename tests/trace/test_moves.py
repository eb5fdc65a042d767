"""Padding, filters and indexed sums of short arrays, against NumPy."""

import numpy as np
import pytest
from scipy import sparse

import gpuint

MATRIX = sparse.coo_array(np.triu(np.arange(36.0).reshape(6, 6), 2))


def added_at(x):
    total = np.ones((2, 3))
    np.add.at(total, ([0, 1, 0], [2, 2, 2]), x[:3])
    return total


def everything(x):
    grid = x.reshape(2, 3, order="F")
    results = [
        *(np.pad(grid, (1, 2), mode) for mode in ("edge", "wrap", "reflect", "symmetric")),
        np.pad(x, (2, 1), constant_values=(7, x[0])),
        *(
            np.convolve(a, b, mode)
            for mode in ("full", "same", "valid")
            for a, b in [(x, [1, 2]), (x[:3], x), (x, x)]
        ),
        *np.gradient(grid),
        np.gradient(x, x[0], edge_order=2),
        np.diff(grid, axis=0, prepend=1, append=grid[:1]),
        grid.take([2, 0], 1).ravel("F"),
        np.bincount([3, 0, 3, 1, 3, 0], x, 5),
        added_at(x),
        MATRIX @ x,
    ]
    return np.concatenate([np.ravel(each) for each in results])


def test_they_give_numpys_values():
    rows = np.random.default_rng(0).normal(size=(3, 6))
    got = gpuint.vectorize(everything)(gpuint.whole(rows), device="cpu")
    np.testing.assert_allclose(got, [everything(row) for row in rows], 1e-13, 1e-15)


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x: np.pad(x, 1, "mean"), "mode 'mean'"),
        (lambda x: np.gradient(x, np.arange(6)), "with coordinates"),
        (lambda x: x.ravel("K"), "order 'K'"),
        (lambda x: np.bincount(x > 0, x), "traced indices"),
        (lambda x: MATRIX @ x[:, None], "only a vector"),
    ],
)
def test_what_cannot_be_traced_is_refused(f, message):
    with pytest.raises(gpuint.TraceError, match=message):
        gpuint.vectorize(f)(gpuint.whole(np.ones((2, 6))), device="cpu")
