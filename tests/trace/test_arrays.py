"""Small vectors, lazy vectors, whole data, and changes in place."""

import numpy as np
import pytest

import gpuint
from tests.trace.harness import Suite, assert_close, expressions, loop, unoptimised

rng = np.random.default_rng(1)
X, Y = rng.uniform(0.5, 2, (2, 5))
DATA = {
    "t": np.sort(rng.random(40)),
    "odd": np.sort(rng.random(21)),
    "A": rng.random((3, 3)),
    "B": rng.random((20, 40)),
    "C": rng.random((40, 2)) + 1j * rng.random((40, 2)),
    "order": rng.permutation(40),
}

SMALL = Suite(
    {
        f"{make}: {name}": lambda x, y, f=f, make=make: f(x, y, getattr(np, make)([x, y, x * y]))
        for make in ("array", "stack")
        for name, f in expressions(
            "x, y, v",
            """
            [v.sum(), v.prod(), v[0], v[-1], len(v), sum(v), np.sum(v**2), np.sum([x, y])]
            [v @ v, v.dot(A[0]), np.linalg.norm(v), np.linalg.norm(v, 1), v @ A @ v, np.vdot(v, v)]
            np.sin(v) * x + A @ v - v[::-1] / A[1]
            np.outer(v, v[:2]).T
            np.exp(np.array([[x, 1.0], [2, y]], dtype=float)) + np.array([v[0] * 1j, 2]).imag
            np.concatenate([v[[2, 0]], np.cumsum(v), np.diff(v), np.cross(v, A[0]), [1]])
            [np.max(v), np.abs(np.exp(1j * v).sum()), np.where(v > 1, v, 0).sum()]
            [np.exp(1j * (v @ A[0])).real, np.imag(np.linalg.norm(v) * 1j), np.sum(1j * v).imag]
            """,
            **DATA,
        ).items()
    }
    | expressions(
        "x, y",
        """
        [(v := x * A[0] - y).mean(), v.var(), v.std(ddof=1), np.linalg.norm(v, np.inf), v.min()]
        [np.trace(m := x * A), *np.diag(m @ m), *np.einsum("ij,j", m, A[0]), np.linalg.norm(m)]
        [*(m := x * A).reshape(-1)[::4], *np.flip(m, 0)[0], *np.roll(m, 1)[0], *m.sum(0)]
        np.moveaxis(np.expand_dims(x * A[:2], 0), 0, -1).swapaxes(0, 1).squeeze()
        [np.linalg.norm(z := np.stack([x + 1j, y])), *z.real, *z.imag, *np.angle(z)]
        [*((b := x * A[0] > 0.5) + b), b @ b, *np.diff(b), *np.cumsum(b), b.sum(), b.any(), b.all()]
        (v := np.stack([x > 1, y])) + v
        [*np.atleast_1d(x), *np.split(x * A[0], [1])[1], *np.broadcast_to(y, 2)]
        """,
        **DATA,
    ),
    X,
    Y,
)


@pytest.mark.parametrize("name", SMALL.names)
def test_small_vectors_match_numpy(name, fast_device):
    SMALL.check(name, fast_device, atol=1e-15)


LAZY = Suite(
    expressions(
        "x, y",
        """
        [(v := np.sin(x * t)).sum(), v.prod(), v.max(), v.min(), v.mean(), v.std(), v @ t, t @ v]
        [(v := x * t)[3], v[-1], v[5:].sum(), v[::-3] @ t[:14], v[7:8].sum(), v[9:2].sum()]
        [(v := x * t)[1:] @ v[:-1], v[2:][::2][3], np.diff(v, 2).max(), v[::-1] @ v]
        [(v := x * t)[order] @ t, v[t > 0.5].sum(), *v[[1, -1]], np.sum(v > y / 2), np.any(v > 1)]
        [np.sum(x * B * t), np.sum((x * B).sum(0) * t), np.sum(np.exp(x * B).sum(1) ** y)]
        [np.sum((v := x * t)[:, None] * np.cos(v - v[:, None])), np.sum(v / np.sum(v * v.sum()))]
        [(m := np.outer(x * t, t**y))[3, 5], m.T[3, 5], np.sum(m.T @ t * t**2), m[:, 2] @ m[1]]
        [np.sum(B @ (x * t)), np.sum((x * B).T @ B[:, 0]), np.sum((x * B) @ (y * B.T))]
        np.sum(np.stack([x * t, y * t**2, t]) * A[0][:, None], axis=-1)
        np.sum(np.stack([x * t, y * t**2], -1) * t[:, None], 0)
        np.sum(np.exp(x * A[0] * t[:, None])[::2], axis=0, keepdims=True)
        np.sum(x * B[:, None, :] * A[0][:, None], (0, 2))
        [*((x * t) @ C), np.prod(1 + C[:, 0] * x / 9), np.vdot(y * C[:, 0], C[:, 1])]
        [np.linspace(x, y, 30) @ np.arange(30), np.linspace(0, y, 5, endpoint=False).sum()]
        [(v := x * t)[(9 * y).astype(int)], (x * A)[(y > 1).astype(int), 1], v[-y.astype(int)]]
        [np.sum((x * t)[(20 * y * t).astype(int)] * t), np.sum(np.ones_like(x * t))]
        np.piecewise(v := x * t, [v < 0.5], [np.cos, lambda s: s * y]) @ t
        np.cumsum(x * odd)[-2:] + (x * odd[:1])[(y / 9).astype(int)]
        """,
        **DATA,
    ),
    X,
    Y,
)


@pytest.mark.parametrize("name", LAZY.names)
def test_lazy_vectors_match_numpy(name, fast_device):
    LAZY.check(name, fast_device)


RULES = [
    "{}(np.exp(x * t), x=t)",
    "{}(np.exp(1j * x * odd), x=odd)",
    "[{0}(x * t**2, dx=0.5), {0}(odd**2, dx=y), {0}(x * odd**2)]",
    "[{0}(np.sin(x * t), x=y * t), {0}(odd**2, x=x * odd), {0}(x * t[::-1] ** 2, x=t[::-1])]",
    "[{0}(x * t[:2], x=t[:2]), {0}(x * t[:3] ** 2, x=y * t[:3]), {0}(x * t[:4] ** 2, x=y * t[:4])]",
    "{0}({0}(np.cos(x * B), x=t), x=t[:20])",
    "{}(x * C, x=t, axis=0)",
]
TWINS = {
    "trapezoid": "trapezoid",
    "gpuint.trapz": "trapezoid",
    "integrate.trapezoid": "trapezoid",
    "gpuint.simpson": "integrate.simpson",
    "integrate.simpson": "integrate.simpson",
}


def rule_functions(twins):
    functions = {}
    for rule, twin in TWINS.items():
        # The other names lead to the same code.
        for text in RULES if rule.startswith("gpuint") else RULES[:3]:
            source = text.format(twin if twins else rule)
            (functions[text.format(rule)],) = expressions("x, y", source, **DATA).values()
    return functions


SAMPLED = Suite(rule_functions(False), X, Y, twins=rule_functions(True))


@pytest.mark.parametrize("name", SAMPLED.names)
def test_sampled_rules_reduce_traced_vectors(name, fast_device):
    SAMPLED.check(name, fast_device, rtol=1e-12)


def an_alias_sees_a_change(v):
    w = v
    w += 1
    w //= 0.3
    return v


def a_copy_does_not(v):
    copies = [v.copy(), +v, v * 1, v**1, v.flatten(), v.astype(float), v[np.arange(len(v))]]
    v *= 2
    return sum(copies) + v


def a_slice_sees_its_source_change(v):
    back = v[::-1][:]
    v[1] = 7
    v **= 2
    return back


def a_slice_changes_its_source(v):
    v[1:] += v[:-1]
    tail = v[2:][::2]
    tail *= 3
    return v


def every_kind_of_view_is_shared(v):
    views = [v.real, v.T, v.ravel(), v.reshape(-1, 1), np.flip(v), np.atleast_2d(v).squeeze()]
    for k, view in enumerate(views):
        view[k % 2] += k
    v -= 1
    return sum(view.ravel() for view in views)


def a_transpose_is_shared_but_not_its_ravel(v):
    m = v[:2, None] * np.array([1.0, 2, 3])
    turned, flat = m.T, m.T.ravel()
    turned[2] = -1
    m[0] *= 2
    return v * (turned.ravel() @ flat + m[1, 2])


def parts_follow_a_complex_array(v):
    z = v * (1 + 2j)
    re, im = z.real, z.imag
    z *= z
    return re - im


def masks_choose_what_is_assigned(v):
    v[v > 0.8] = -1
    v[np.arange(len(v)) % 2 == 0] *= 5
    v[[0, 1]] = v[[1, 0]]
    return v


def a_vector_is_normalised_by_its_own_slices(v):
    v /= np.sum(np.diff(v) ** 2)
    return v


def out_is_written(v):
    w = np.zeros_like(v)
    np.multiply(v, 2, out=w)
    np.sin(w, out=w)
    return w


def an_assigned_value_takes_the_arrays_type(v):
    mask, w = v > 0.7, v * 0
    mask[0], w[:] = 5, mask
    return (w + w) * mask + mask.sum()


def an_array_of_objects_takes_traced_values(v):
    total = np.array([v[0], v[1]])
    total += v[2]
    return v * total.prod()


def on(change, samples):
    weights = np.cos(np.arange(len(samples)))
    return lambda x: change(x * samples) @ weights


CHANGES = Suite(
    {
        f"{change.__name__}, {len(samples)}": on(change, samples)
        for change in (
            an_alias_sees_a_change,
            a_copy_does_not,
            a_slice_sees_its_source_change,
            a_slice_changes_its_source,
            every_kind_of_view_is_shared,
            a_transpose_is_shared_but_not_its_ravel,
            parts_follow_a_complex_array,
            masks_choose_what_is_assigned,
            a_vector_is_normalised_by_its_own_slices,
            out_is_written,
            an_assigned_value_takes_the_arrays_type,
            an_array_of_objects_takes_traced_values,
        )
        for samples in (rng.random(4), rng.random(6000))
    },
    X,
)


@pytest.mark.parametrize("name", CHANGES.names)
def test_changes_in_place_act_as_in_numpy(name, fast_device):
    CHANGES.check(name, fast_device, rtol=1e-11)


def test_a_captured_array_is_read_when_it_is_used(fast_device):
    def f(x):
        work = np.ones(30)
        first = x * work
        work *= 2
        return np.sum(first + x * work)

    assert_close(gpuint.vectorize(f)(X, device=fast_device), 90 * X)


def test_lazy_axes_of_a_result_come_last(device):
    def f(x):
        return x * DATA["B"][:, :, None] + DATA["A"][0]

    assert_close(gpuint.vectorize(f)(X, device=device), loop(f, X))


def test_a_lazy_axis_may_follow_a_small_one_in_a_result(fast_device):
    def f(x):
        return [x * DATA["odd"], DATA["odd"]]

    assert_close(gpuint.vectorize(f)(X, device=fast_device), loop(f, X))


def use_whole(x, vector, matrix, cube):
    a, b, c = vector
    return [
        a - b * c + len(vector) + matrix.shape[1],
        np.sum((vector - 100) ** 2 * x),
        vector[x.astype(int)] + matrix[1, -1] + cube[1, 2, 3] * x,
        vector @ matrix @ matrix[0] * x,
        np.sum(matrix.T[::2] * vector) * x,
        np.sum(cube.sum(0) * matrix * x) + np.sum(cube[:, 1].T @ cube[:, 0, 0]),
        np.linalg.norm(matrix - x) + np.mean(cube, (0, 2))[1],
    ]


def whole_data(dtype, batch, is_strided):
    arrays = []
    for shape in ((3,), (3, 4), (2, 3, 4)):
        values = rng.uniform(1, 90, (*batch, *shape))
        values = (values * (1 + 0.5j) if np.dtype(dtype).kind == "c" else values).astype(dtype)
        arrays.append(np.asfortranarray(values)[..., ::-1] if is_strided else values)
    return arrays


@pytest.mark.parametrize("is_strided", [False, True])
@pytest.mark.parametrize("dtype", ["f8", "f4", ">f8", "u1", "c8"])
@pytest.mark.parametrize("place", ["shared", "batched"])
def test_whole_data_of_any_type_and_layout(place, dtype, is_strided, fast_device):
    arrays = whole_data(dtype, X.shape if place == "batched" else (), is_strided)
    data = [gpuint.whole(array, ndim + 1) for ndim, array in enumerate(arrays)]
    with unoptimised():
        got = gpuint.vectorize(use_whole)(X, *data, device=fast_device)
    assert_close(got, loop(use_whole, X, *data))


def test_whole_data_stays_on_its_device(device):
    arrays = whole_data("f4", (), False)
    data = [gpuint.whole(array, array.ndim) for array in arrays]
    there = [gpuint.whole(gpuint.to_device(array, device), array.ndim) for array in arrays]
    got = gpuint.vectorize(use_whole)(X, *there)
    assert got.device == there[0].array.device
    assert_close(got, loop(use_whole, X, *data))


def test_a_traced_index_out_of_range_gives_nan(fast_device):
    short, long = np.array([5.0, 6, 7]), np.arange(100.0)

    def f(i, short, long, orders):
        return [short[i], long[i], (short * i)[i], long[orders[i]]]

    data = map(gpuint.whole, (short, long, [9, 8, 7]))
    got = gpuint.vectorize(f)([-101, -1, 2, 3, 100], *data, device=fast_device)
    nan = np.nan
    expected = [[nan] * 4, [7, 99, -7, 7], [7, 2, 14, 7], [nan, 3, nan, nan], [nan] * 4]
    assert_close(got, expected, 0)
