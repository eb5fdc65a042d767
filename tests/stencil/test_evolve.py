"""Rules against the same functions run on whole NumPy arrays. A few serve every test."""

import numpy as np
import pytest

import gpuint
from gpuint.stencil import evolve, per_step
from tests.helpers import assert_within, same_bits, threads
from tests.reference import stencils
from tests.stencil.cases import draw_layout, draw_modes


def on_a_line(u, rate):
    return u[0] + rate * (u[-2] * u[1] - u[0])


def on_a_plane(u, rate):
    return u[0, 0] + rate * (u[-1, 0] * u[0, 1] + u[1, -1] - 2 * u[0, 0])


def in_a_box(u, rate):
    return u[0, 0, 0] + rate * (u[-1, 0, 1] * u[0, 2, 0] + u[1, -1, -1] - 2 * u[0, 0, 0])


def kick(u, v, speed, push):
    return u[0, 0], v[0, 0] / 2 + speed[1, -1] * (u[0, 1] - u[-1, 0]) + push


def drift(u, v, speed, push):
    return u[0, 0] / 2 + 0.25j * v[1, 0], v[0, 0]


def check(rule, u, steps, mode, device, given=None):
    expected = stencils.evolve([rule], [u], steps, lambda _: (0.25,), mode, 0.5)[-1][0]
    given = u if given is None else given
    got = evolve(rule, given, steps, (0.25,), mode=mode, cval=0.5, device=device)
    assert same_bits(got, expected), f"{u.shape} with {mode}"
    assert same_bits(given, u)


@pytest.mark.parametrize(
    ("rule", "dims", "lengths"),
    [
        (on_a_line, 1, [1, 2, 7, 100, 5000]),
        pytest.param(on_a_plane, 2, [1, 2, 7, 40, 75], marks=pytest.mark.essential),
        (in_a_box, 3, [1, 2, 5, 21]),
    ],
)
def test_any_shape_layout_and_modes(device, rule, dims, lengths):
    """No product is fused, so the bits are NumPy's, however the steps are grouped."""
    rng = np.random.default_rng(dims)
    for steps in [1, 2, 3, 7, 13] * 3:
        u = rng.random((*rng.integers(1, 3, rng.integers(3)), *rng.choice(lengths, dims)))
        check(rule, u, steps, draw_modes(rng, dims), device, draw_layout(rng, u, device))


def test_many_tiles_in_three_dimensions(device):
    check(in_a_box, np.random.default_rng(0).random((7, 50, 130)), 1, "mirror", device)


def test_float32_is_rounded_after_each_step(device):
    u = np.random.default_rng(0).random((60, 70), np.float32)
    check(on_a_plane, u, 9, "reflect", device)


@pytest.mark.parametrize(
    ("rule", "shape"),
    [
        (on_a_line, (200_000,)),
        pytest.param(on_a_plane, (400, 300), marks=pytest.mark.essential),
        (on_a_plane, (50, 20, 30)),
        (in_a_box, (80, 30, 40)),
    ],
)
def test_grids_beyond_the_cache_on_any_threads(fast_device, rule, shape):
    u = np.random.default_rng(0).random(shape)
    for count, mode in (1, "wrap"), (3, "wrap"), (2, "mirror"), (3, "fixed"):
        with threads(count):
            check(rule, u, 19, mode, fast_device)


@pytest.mark.essential
@pytest.mark.parametrize(
    "mode", ["wrap", [("fixed", "reflect"), ("constant", "nearest")], "constant"]
)
def test_stages_fields_arguments_and_traces(device, mode):
    rng = np.random.default_rng(0)
    u, v = rng.random((2, 2, 30, 70)) + 1j * rng.random((2, 2, 30, 70))
    speed, push = rng.random((30, 70)), rng.random(6)
    history = np.array(
        stencils.evolve([kick, drift], [u, v], 5, lambda k: (speed, push[k]), mode, 2)
    )
    problem = ([kick, drift], (u, v), 5, (speed, per_step(push)))
    assert_within(evolve(*problem, mode=mode, cval=2, device=device), history[-1], 1e-14)

    rows, columns = np.array([[0], [-1]]), [3, 69, 3]
    fields, traces = evolve(*problem, mode=mode, cval=2, record=(rows, columns), device=device)
    assert_within(fields, history[-1], 1e-14)
    assert_within(traces, history[..., rows, columns].swapaxes(0, 1), 1e-14)


@pytest.mark.essential
@pytest.mark.parametrize(("steps", "every"), [(5, 1), (7, 2), (5, 3), (2, 5)])
def test_snapshots_and_traces_of_fields_with_their_own_cval(device, steps, every):
    rng, options = np.random.default_rng(0), {"mode": "constant", "cval": (2 - 1j, 3j)}
    u, v = rng.random((2, 2, 9, 70)) + 1j * rng.random((2, 2, 9, 70))
    speed, push = rng.random((9, 70)), rng.random(steps)
    history = stencils.evolve([kick, drift], [u, v], steps, lambda k: (speed, push[k]), **options)
    history = np.swapaxes(history, 0, 1)
    problem = ([kick, drift], (u, v), steps, (speed, per_step(push)))
    alone = evolve(*problem, every=every, device=device, **options)
    beside, traces = evolve(*problem, every=every, record=np.s_[4, ::3], device=device, **options)
    for snapshots in alone, beside:
        assert_within(snapshots, history[:, every - 1 :: every], 1e-14)
    assert_within(traces, history[..., 4, ::3], 1e-14)


def test_snapshots_follow_the_steps_of_a_clock(device):
    clock = per_step([1.0, 2, 3, 4])
    got = evolve(lambda u, w: u[0] + w, np.zeros(2), 4, (clock,), every=2, device=device)
    assert same_bits(got, [[3.0, 3], [10, 10]])


def snapshots_of(u, steps, every):
    history = stencils.evolve([on_a_plane], [u], steps, lambda _: (0.25,))
    return np.array(history)[every - 1 :: every, 0]


@pytest.mark.parametrize(("steps", "every"), [(3, 1), (9, 4), (16, 8), (28, 13)])
def test_snapshots_go_to_any_out(device, steps, every):
    """A GPU fuses up to six steps, so an interval takes one, two or three launches."""
    u = np.random.default_rng(0).random((2, 12, 10))
    expected = snapshots_of(u, steps, every)
    on_device = gpuint.zeros(expected.shape, device=device)
    for out in on_device, np.zeros(expected.shape), np.zeros(expected.shape[::-1]).T:
        assert evolve(on_a_plane, u, steps, (0.25,), every=every, out=out, device=device) is out
        assert same_bits(out, expected)
    for start in 0, -1:
        later = snapshots_of(np.array(on_device[start]), steps, every)
        evolve(on_a_plane, on_device[start], steps, (0.25,), every=every, out=on_device)
        assert same_bits(on_device, later)


def test_a_gpu_returns_host_snapshots_of_host_data(gpu, monkeypatch):
    monkeypatch.setenv("GPUINT_DEVICE", gpu)
    u = np.random.default_rng(0).random((12, 10))
    snapshots, traces = evolve(on_a_plane, u, 8, (0.25,), every=3, record=np.s_[:, 0])
    assert type(snapshots) is type(traces) is np.ndarray
    assert same_bits(snapshots, snapshots_of(u, 8, 3))
    assert same_bits(traces, snapshots_of(u, 8, 1)[..., 0])


def test_snapshots_of_a_grid_beyond_the_cache(fast_device):
    u = np.random.default_rng(0).random((400, 300))
    with threads(3):
        got = evolve(on_a_plane, u, 40, (0.25,), every=19, device=fast_device)
    assert same_bits(got, snapshots_of(u, 40, 19))


@pytest.mark.parametrize(
    "record",
    [
        np.s_[1::2],
        np.s_[2, :, :],
        np.s_[::-2, -1, 1:99],
        np.s_[:, 3:3],
        np.s_[1 : 10**30 : 10**20, :],
        np.s_[:, [[0], [2]], [1, -1, 4]],
        np.s_[[0, 2], :, [1, 4]],
        np.s_[1, 1:, [0, 4, 4]],
    ],
    ids=str,
)
def test_record_indexes_as_numpy_does(device, record):
    u = np.random.default_rng(0).random((2, 3, 4, 5))
    _, traces = evolve(on_a_plane, u, 2, (0.25,), record=record, device=device)
    index = (..., *np.index_exp[record])
    assert same_bits(traces, [field[index] for field in snapshots_of(u, 2, 1)])


def test_48_arrays(device):
    """The fields have more than 64 real parts, and one of them never changes."""

    def rule(*arrays):
        fields, grids, pushes = arrays[:40], arrays[40:46], arrays[46:]
        new = [u[0, 1] * 0.5 + u[-1, 0] * 0.25 + grids[k % 6][1, 0] for k, u in enumerate(fields)]
        new[0] += fields[38][0, 1] + pushes[0] * pushes[1]
        new[38] = fields[38][0, 0]
        return tuple(new)

    rng, shape = np.random.default_rng(0), (2, 5, 37)
    fields = [rng.random(shape) + 1j * rng.random(shape) for _ in range(26)]
    fields += [rng.random(shape, dtype) for dtype in "fd" * 7]
    grids = [rng.random(each) for each in [shape, (5, 1), 37, (2, 1, 1), (5, 37), (2, 1, 37)]]
    pushes, cval = rng.random((2, 5)), [k - 1j if k < 26 else k for k in range(40)]
    history = stencils.evolve(
        [rule], fields, 5, lambda k: (*grids, *pushes[:, k]), "constant", cval
    )
    args = (*grids, *map(per_step, pushes))
    options = {"cval": cval, "every": 2, "record": np.s_[:, -1], "device": device}
    snapshots, traces = evolve(rule, tuple(fields), 5, args, mode="constant", **options)
    for k, own in enumerate(map(np.array, zip(*history, strict=True))):
        assert same_bits(snapshots[k], own[1::2]), k
        assert same_bits(traces[k], own[..., -1]), k


def test_an_argument_broadcasts_to_a_batch_of_runs(device):
    u, rates = np.random.default_rng(0).random((9, 8)), np.array([0.1, 0.2, 0.3])
    got = evolve(on_a_plane, u, 4, (rates[:, None, None],), device=device)
    for each, rate in zip(got, rates, strict=True):
        assert same_bits(each, stencils.evolve([on_a_plane], [u], 4, lambda _, r=rate: (r,))[-1][0])


def test_the_game_of_life_with_branches_and_integers(device):
    def life(cell):
        around = sum(cell[i, j] for i in (-1, 0, 1) for j in (-1, 0, 1)) - cell
        return 1 if around == 3 or (cell == 1 and around == 2) else 0

    glider = np.pad([[0, 1, 0], [0, 0, 1], [1, 1, 1]], (0, 5))
    got = evolve(life, glider, 4 * 7, device=device)
    np.testing.assert_array_equal(got, np.roll(glider, (7, 7), (0, 1)))


def test_results_stay_on_the_device_and_out_may_be_the_field(device):
    u = np.random.default_rng(0).random((12, 10))
    expected = stencils.evolve([on_a_plane], [u], 3, lambda _: (0.25,))
    there = gpuint.to_device(u, device)
    got, traces = evolve(on_a_plane, there, 3, (0.25,), record=(2, 3))
    assert got.device == traces.device == there.device
    assert same_bits(traces, [fields[0][2, 3] for fields in expected])
    for steps, after in (1, expected[0]), (2, expected[2]):
        assert evolve(on_a_plane, there, steps, (0.25,), out=there) is there
        assert same_bits(there, after[0])


def test_a_number_takes_the_fields_precision_and_a_mask_ignores_cval(device):
    def rule(u, v, mask):
        return mask[1], v

    mask, options = np.array([False, True]), {"mode": "constant", "cval": 0.1, "device": device}
    for dtype in "fd":
        u, v = evolve(rule, (np.zeros(2, dtype), 3), 1, (mask,), **options)
        assert same_bits(u, np.array([1, 1], dtype))
        assert same_bits(v, np.array([3, 3], dtype))


def test_a_held_wall_does_not_change_the_conductivities(fast_device):
    def conduct(u, k):
        return u + 0.2 * ((k + k[1]) / 2 * (u[1] - u) - (k + k[-1]) / 2 * (u - u[-1]))

    options = {"mode": "constant", "cval": 100, "device": fast_device}
    got = evolve(conduct, np.zeros(5), 1, (np.array([1, 1, 1, 1, 0.5]),), **options)
    assert_within(got, [20, 0, 0, 0, 10], 1e-14)


@pytest.mark.parametrize("shape", [(4, 5, 37), (4, 5, 1)], ids=["whole", "level rows"])
def test_a_grid_in_args_goes_on_beyond_each_constant_face(fast_device, shape):
    def rule(u, k):
        return u[1, -1, 1] / 2 + k[-1, 1, -1] - k[1, -1, 2]

    rng, mode = np.random.default_rng(0), ["constant", ("reflect", "constant"), "constant"]
    u, k = rng.random((4, 5, 37)), rng.random(shape)
    expected = stencils.evolve([rule], [u], 3, lambda _: (k,), mode, 7)[-1][0]
    assert same_bits(evolve(rule, u, 3, (k,), mode=mode, cval=7, device=fast_device), expected)


def test_no_steps_give_a_copy_and_no_cells_nothing(device):
    u = np.arange(6.0).reshape(2, 3)
    got, traces = evolve(on_a_plane, u, 0, (0.25,), record=([0], [1]), device=device)
    assert same_bits(got, u)
    assert not np.shares_memory(got, u)
    assert traces.shape == (0, 1)
    assert evolve(on_a_plane, np.ones((0, 3)), 5, (0.25,), device=device).shape == (0, 3)
