import numpy as np
import pytest
from scipy import optimize

import gpuint
from gpuint import Status
from gpuint.swarm import minimize
from tests.helpers import same_bits, threads
from tests.reference import swarm

BOX = [(-1, 2), (0, 3), (-4, -0.5)]


def bowl(x, centre):
    """Its least value in BOX lies on a wall."""
    return (x[0] - centre) ** 2 + 2 * (x[1] - 1) ** 2 + x[2] ** 2


@pytest.mark.parametrize(
    ("topology", "particles"), [("ring", 7), ("global", 7), ("ring", 2), ("global", 300)]
)
def test_every_step_is_the_described_one(device, topology, particles):
    centres, iterations = [0.3, 1.9], 600 // max(particles, 20)
    options = {"particles": particles, "iterations": iterations, "topology": topology}
    found = minimize(bowl, BOX, (centres,), **options, polish=False, rng=5, device=device)
    for k, centre in enumerate(centres):
        x, history = swarm.fly(lambda x, c=centre: bowl(x, c), BOX, *options.values(), 5, k)
        np.testing.assert_allclose(np.asarray(found.history)[k], history, 1e-12)
        np.testing.assert_allclose(np.asarray(found.x)[k], x, 1e-12)
    assert same_bits(np.asarray(found.fun), np.asarray(found.history)[:, -1])
    assert np.asarray(found.nit).tolist() == [iterations] * 2


def test_a_batch_has_its_own_bounds_and_random_numbers(device):
    boxes = np.array(BOX) + np.array([0, 0, 1.5])[:, None, None, None]
    found = minimize(
        bowl, boxes, ([0.0, 1, 1, 5],), particles=20, iterations=150, rng=1, device=device
    )
    expected = np.clip([[[c, 1, 0] for c in (0, 1, 1, 5)]], boxes[..., 0], boxes[..., 1])
    assert abs(np.asarray(found.x) - expected).max() < 1e-5
    assert len(set(np.asarray(found.history)[..., 0].flat)) == 12
    assert found.success


@pytest.mark.parametrize("particles", [2, 37, 64])
def test_the_start_has_a_particle_in_every_stratum(device, particles):
    centres, d = (np.arange(particles) + 0.5) / particles, np.arange(3)[:, None]
    options = {"particles": particles, "iterations": 1, "polish": False, "rng": 2, "device": device}
    found = minimize(lambda x, c, d: abs(x[d] - c), [(0, 1)] * 3, (centres, d), **options)
    assert np.asarray(found.fun).max() < 0.5 / particles


def test_a_seed_repeats_whatever_the_threads_and_pieces(fast_device):
    def run(rng):
        centres = np.linspace(0, 1, 500)
        found = minimize(bowl, BOX, (centres,), iterations=9, rng=rng, device=fast_device)
        return np.hstack([np.asarray(found.x), np.asarray(found.history)])

    first = run(3)
    with threads(1):
        assert same_bits(run(3), first)
    assert same_bits(run(np.random.default_rng(1)), run(np.random.default_rng(1)))
    assert not same_bits(run(4), first)
    assert not same_bits(run(None), run(None))


def test_each_swarm_stops_at_its_target(device):
    options = {"particles": 16, "iterations": 80, "target": 0.2501, "rng": 0, "device": device}
    with pytest.warns(gpuint.AccuracyWarning, match="1 of 3.*did not reach the target"):
        found = minimize(bowl, BOX, ([0.0, 1, 5],), **options)
    nit, history = np.asarray(found.nit), np.asarray(found.history)
    assert np.asarray(found.status).tolist() == [Status.OK, Status.OK, Status.LIMIT]
    assert nit.tolist() == [*((history[:2] > 0.2501).sum(1) + 1), 80]
    assert np.all(history[0, nit[0] - 1 :] == np.asarray(found.fun)[0])
    early = minimize(bowl, BOX, ([0.0, 1],), **options)
    assert same_bits(np.asarray(early.history), history[:2, : nit[:2].max()])


def test_one_swarm_in_many_dimensions():
    centre = np.linspace(-1, 1, 30)
    box = optimize.Bounds(-2 + 0 * centre, 2)
    found = minimize(
        lambda x: np.sum((x - centre) ** 2), box, target=1e-8, iterations=3000, rng=0, device="cpu"
    )
    assert abs(found.x - centre).max() < 1e-4
    assert (type(found.fun), type(found.nit), found.status) == (np.float64, int, Status.OK)
    assert found.history.shape == (found.nit,)


def test_what_is_not_finite_is_worst(device):
    def narrow(x, width):
        return np.where(x[0] < -5, -np.inf, -np.sqrt(width - (x[0] - 3) ** 2))

    options = {"particles": 8, "iterations": 300, "rng": 0, "device": device}
    with pytest.warns(gpuint.AccuracyWarning, match="1 of 3.*never had a finite objective"):
        found = minimize(narrow, [(-10, 10)], ([4, 0.0025, -1],), **options)
    np.testing.assert_allclose(np.asarray(found.x), [[3], [3], [np.nan]], 1e-6)
    np.testing.assert_allclose(np.asarray(found.fun), [-2, -0.05, np.inf], 1e-9)
    assert (found.success, np.asarray(found.status)[2]) == (False, Status.NOT_FINITE)


def test_a_failed_inner_solve_is_worst_even_if_its_value_is_finite(device):
    def soonest_end(x):
        return (
            gpuint.ode.solve(lambda t, y: y * y, (0, 1), x, rtol=1e-5, limit=60).t_end - x[0] / 100
        )

    found = minimize(soonest_end, [(0, 3)], particles=8, iterations=30, rng=0, device=device)
    assert abs(np.asarray(found.x)[0] - 1) < 1e-5  # beyond that, to its rtol, y blows up


def test_fitting_an_ode_and_an_integral(device):
    times, truth = np.linspace(0, 3, 20), np.array([[2, 0.7], [1, 1.5]])
    data = truth[:, :1] * np.exp(-truth[:, 1:] * times)

    def misfit(x, data):
        start = gpuint.quad(lambda s: 2 * s * x[0], 0, 1).value
        path = gpuint.ode.solve(lambda t, y: -x[1] * y, (0, 3), [start], t_eval=times, rtol=1e-6)
        return np.sum((path.y[0] - data) ** 2)

    options = {"particles": 16, "target": 1e-7, "topology": "global", "rng": 0, "device": device}
    found = minimize(misfit, [(0, 5), (0, 5)], (gpuint.whole(data),), **options)
    assert abs(np.asarray(found.x) - truth).max() < 1e-3


REFUSALS = [
    ({"bounds": [(0, 1), (2, 1), (0, 1)]}, ValueError, r"bounds\[1\] is \(2.0, 1.0\).*low <= high"),
    ({"bounds": [(0, np.inf)] * 3}, ValueError, r"bounds\[0\] is \(0.0, inf\).*finite"),
    ({"bounds": [(np.nan, 1)] * 3}, ValueError, "must be finite"),
    ({"bounds": [(0, None)] * 3}, TypeError, "two finite ends"),
    ({"bounds": (0, 1)}, ValueError, r"shape \(2,\)"),
    ({"bounds": [BOX] * 2, "args": ([1, 2, 3],)}, ValueError, "do not broadcast"),
    ({"f": lambda x, c: x}, ValueError, "one real number"),
    ({"f": lambda x, c: 1j * x[0]}, ValueError, "returns complex128"),
    ({"f": lambda x, c: x[3]}, IndexError, "index 3"),
    ({"f": lambda x, c: minimize(bowl, BOX, (c,)).fun}, gpuint.TraceError, "inside a traced"),
    ({"particles": 1}, ValueError, "particles is 1"),
    ({"iterations": 0}, ValueError, "iterations is 0"),
    ({"topology": "star"}, ValueError, "'ring' or 'global'"),
    ({"polish": "yes"}, TypeError, "polish"),
    ({"target": np.nan}, ValueError, "target is nan"),
    ({"args": ([1, 2],) * 16}, ValueError, "limit is 16"),
]


@pytest.mark.parametrize(("changes", "error", "message"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_bad_input_is_refused_and_draws_nothing(changes, error, message):
    rng = np.random.default_rng(0)
    with pytest.raises(error, match=message):
        minimize(**{"f": bowl, "bounds": BOX, "args": (1.0,), "rng": rng, **changes})
    assert rng.random() == np.random.default_rng(0).random()
