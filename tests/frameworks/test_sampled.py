"""The sampled rules under both libraries."""

import numpy as np
import pytest
import scipy.integrate
from numpy.testing import assert_allclose

RNG = np.random.default_rng(5)
RULES = {
    "trapz": scipy.integrate.trapezoid,
    "simpson": scipy.integrate.simpson,
    "cumulative_trapezoid": scipy.integrate.cumulative_trapezoid,
    "cumulative_simpson": scipy.integrate.cumulative_simpson,
}


def points(*shape):
    return np.cumsum(RNG.uniform(0.5, 1.5, shape), 0)


@pytest.mark.parametrize("name", RULES)
def test_values_are_scipys_and_the_librarys_check_passes(library, name):
    """The check compares the formula's derivatives with differences of gpuint's own values."""
    rule, start = getattr(library.gpuint, name), {"initial": 0} if "cumulative" in name else {}
    y, x = RNG.normal(size=(6, 2)), points(6)

    def every_way(y, x, dx, rule=rule):
        return [
            rule(y, x=x, axis=0, **start),
            rule(y[:5], x=x[:5, None] * (2 + y[:1] ** 2), axis=0),
            rule(y[:, 0] * (1 + 2j), dx=0.25).imag * dx,
            rule(y, dx=dx, axis=-1),
        ]

    got = every_way(*map(library.array, (y, x, 0.3)))
    for one, expected in zip(got, every_way(y, x, 0.3, RULES[name]), strict=True):
        assert_allclose(library.numpy(one), expected, 1e-13)
    flat = lambda *given: library.xp.concatenate([r.reshape(-1) for r in every_way(*given)])  # noqa: E731
    library.check(flat, y, x, 0.3)


def test_several_axes_gaps_and_a_start(library):
    gpuint, y, x = library.gpuint, RNG.normal(size=(3, 5, 4)), points(5)
    gaps = np.where([[0, 0, 1, 1, 0], [1, 0, 0, 0, 1]], np.nan, 0)

    def f(y, x, step):
        volume = gpuint.simpson(y, [None, x, None], dx=[0.5, 1.0, step], axis=None)
        bridged = gpuint.trapz(y[:2, :, 0] + library.array(gaps), x, nan_policy="omit")
        running = gpuint.cumulative_simpson(y[0, 0], initial=step)
        return library.xp.concatenate([volume[None], bridged, running])

    simpson, kept = scipy.integrate.simpson, ~np.isnan(gaps)
    expected = [
        simpson(simpson(simpson(y, dx=0.7), x=x), dx=0.5),
        *(np.trapezoid(y[k, kept[k], 0], x[kept[k]]) for k in range(2)),
        *scipy.integrate.cumulative_simpson(y[0, 0], initial=0.7),
    ]
    assert_allclose(library.numpy(f(*map(library.array, (y, x, 0.7)))), expected, 1e-13)
    library.check(f, y, x, 0.7)


def test_transforms_compose(library):
    y, x = RNG.normal(size=(4, 3)), points(4, 3)
    trapz, given = library.gpuint.trapz, (library.array(y), library.array(x))
    padded = np.pad(x, [(1, 1), (0, 0)], "edge")
    weights = (padded[2:] - padded[:-2]).T / 2
    for derivative in (library.grad, library.jacfwd, library.jacrev):
        assert_allclose(library.numpy(library.vmap(derivative(trapz), 1)(*given)), weights, 1e-14)
    mapped_x = library.compile(library.vmap(lambda x: trapz(given[0].T, x), 1))(given[1])
    assert_allclose(library.numpy(mapped_x), weights @ y, 1e-13)
    spans = np.pad(np.eye(4), [(1, 1), (0, 0)], "edge")
    for outer in (library.jacfwd, library.jacrev):
        for inner in (library.jacfwd, library.jacrev):
            mixed = outer(inner(trapz, 0), 1)(given[0][:, 0], given[1][:, 0])
            assert_allclose(library.numpy(mixed), (spans[2:] - spans[:-2]) / 2, 1e-14)


def test_single_precision_stays_and_integers_widen(library):
    single = library.array(np.arange(4, dtype=np.float32))
    for result in (
        library.gpuint.trapz(single, dx=library.array(2.0)) / 2,
        library.gpuint.simpson(single),
    ):
        assert_allclose(library.numpy(result), np.float32(4.5), 1e-6, strict=True)
    total = library.gpuint.trapz(library.array(np.array([100, 100, 100], np.int8)))
    assert_allclose(library.numpy(total), np.float64(200), strict=True)


def test_bad_arguments_are_named(library):
    gpuint, y = library.gpuint, library.array(np.ones((2, 3)))
    with pytest.raises(ValueError, match="x has 2 points, but y has 3 along axis 1"):
        gpuint.trapz(y, y[:, 0])
    with pytest.raises(ValueError, match=r"dx has shape \(3,\)"):
        gpuint.simpson(y, dx=y[0])
    with pytest.raises(ValueError, match="names an axis twice"):
        gpuint.trapz(y, axis=(1, -1))
    with pytest.raises(ValueError, match="nan_policy"):
        library.compile(lambda y: gpuint.trapz(y, nan_policy="drop"))(y)
    with pytest.raises(TypeError, match="out is given"):
        gpuint.cumulative_trapezoid(y, out=y)
