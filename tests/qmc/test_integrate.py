"""What qmc.integrate takes and gives: values, limits, batches, logarithms and bad input."""

import numpy as np
import pytest
from scipy import special, stats

import gpuint
from gpuint import AccuracyWarning, Status
from gpuint.qmc import integrate
from tests.helpers import assert_within, same_bits, threads

inf = np.inf


def wave(x, k):
    return np.exp(k * (x[0] - x[1]))


def wave_integral(k):
    return (np.sinh(k / 2) / (k / 2)) ** 2


def assert_holds(result, exact, rtol):
    """Twice the 99% interval leaves chance no part in a test."""
    assert result.success, result.message
    error = np.asarray(result.error)
    assert_within(result.value, exact, 2 * error)
    assert_within(error, np.zeros(np.shape(exact)), 1.01 * rtol * np.abs(exact))


@pytest.mark.essential
def test_each_element_stops_by_itself_and_keeps_its_earlier_points(device):
    k = np.array([1e-3, 0.5, 3.0])
    result = integrate(wave, 0, [1, 1], (k,), rtol=2e-5, rng=1, device=device)
    assert_holds(result, wave_integral(k), 2e-5)
    nfev = np.asarray(result.nfev)
    assert 16 * 256 == nfev[0] < nfev[2]
    for i in range(3):
        alone = integrate(wave, 0, [1, 1], (k[[i]],), n=nfev[i] // 16, rng=1, device=device)
        assert same_bits(np.asarray(alone.value)[0], np.asarray(result.value)[i])


def test_a_single_integral_gives_plain_numbers():
    result = integrate(wave, [0, 0], [1, 1], 2.0, rng=0, device="cpu")
    value, error = result
    assert isinstance(value, np.float64)
    assert isinstance(error, np.float64)
    assert (result.status, result.message, type(result.nfev)) == (Status.OK, "OK.", int)
    assert_holds(result, wave_integral(2), 1e-4)


def test_the_way_that_work_is_shared_out_changes_no_bit(device):
    """A batch gives each element fewer shares, and so does a small card."""

    def first_of(count):
        k = np.full(count, 2.0)
        result = integrate(wave, 0, [1, 1], (k,), n=2**14, replicates=2, rng=5, device=device)
        return [np.asarray(part)[0] for part in result]

    with threads(1):
        expected = first_of(1)
    with threads(5):
        assert same_bits(first_of(1), expected)
        assert same_bits(first_of(40), expected)
    if device != "cpu":
        gpuint.set_memory_limit(gpuint.memory_info(device).used + 2**21)
    try:
        assert same_bits(first_of(3), expected)
    finally:
        gpuint.set_memory_limit(None)


@pytest.mark.parametrize("sequence", ["sobol", "philox"])
def test_plain_arithmetic_gives_the_same_bits_on_every_device(gpu, sequence):
    def on(device):
        options = {"n": 2**13, "sequence": sequence, "rng": 2, "device": device}
        return integrate(lambda x: x[0] / (1 + x[1] * x[2]), 0, [1, 2, 3], **options).value

    assert same_bits(on(gpu), on("cpu"))


def test_a_batch_too_large_for_one_group(fast_device):
    k = np.linspace(0.1, 2, 20_000).reshape(100, 200)
    result = integrate(wave, 0, [1, 1], (k,), rtol=1e-3, rng=0, device=fast_device)
    assert_holds(result, wave_integral(k), 1e-3)


def test_an_empty_batch(device):
    result = integrate(wave, 0, [1, 1], (np.ones((0, 3)),), device=device)
    assert result.success
    assert result.value.shape == result.error.shape == result.nfev.shape == (0, 3)


def test_seeds_repeat_and_generators_move_on():
    def value(rng):
        return integrate(wave, 0, [1, 1], (2.0,), n=64, rng=rng, device="cpu").value

    generator = np.random.default_rng(1)
    first = value(generator)
    assert value(3) == value(3)
    assert first == value(np.random.default_rng(1))
    assert len({first, value(generator), value(3), value(4), value(None), value(None)}) == 6


@pytest.mark.parametrize("n", [1, 31, 33, 1000, 4097])
def test_any_n_takes_the_first_points_of_the_sequence(device, n):
    """Two replicates lie a standard error to each side of their mean."""
    k, options = np.array([1.0]), {"replicates": 2, "rng": 7, "device": device}
    if n == 1:
        result = integrate(wave, 0, [1, 1], (k,), n=n, **options)
    else:
        with pytest.warns(UserWarning, match=f"n is {n}, which is no power of two"):
            result = integrate(wave, 0, [1, 1], (k,), n=float(n), **options)
    value, error = (np.asarray(part).item() for part in result)
    expected = wave(gpuint.qmc.sobol(n, 2, rng=7, device="cpu").T, 1).mean()
    assert abs(abs(value - expected) - error / stats.t.ppf(0.995, 1)) < 1e-12
    assert np.asarray(result.nfev) == 2 * n


def test_complex_vectors_over_batched_and_reversed_limits(device):
    upper = np.array([[1.0, 2.0], [-1.0, 3.0], [0.0, 5.0]])
    k = np.array([[1.0], [2.0]])
    result = integrate(
        lambda x, k: [np.exp(1j * k * x[0]), x[0] * x[1]], 0, upper, (k,), rng=0, device=device
    )
    a, b = upper.T
    parts = np.broadcast_arrays((np.exp(1j * k * a) - 1) / (1j * k) * b, (a * b) ** 2 / 4)
    assert_holds(result, np.stack(parts, -1), 1e-4)


@pytest.mark.parametrize(("lower", "upper", "dim"), [(0, 10, 19), (-1, 1, 64), (-100, 100, 20)])
@pytest.mark.parametrize("dtype", [int, np.int8])
def test_integer_limits_do_not_overflow(lower, upper, dim, dtype):
    ends = np.full(dim, lower, dtype), np.full(dim, upper, dtype)
    result = integrate(lambda x: np.mean(x**2), *ends, rtol=1e-3, rng=0, device="cpu")
    assert_holds(result, (upper**3 - lower**3) / 3 * float(upper - lower) ** (dim - 1), 1e-3)


def test_an_empty_box_gives_0_whatever_f_is_there(device):
    result = integrate(np.log, 0, [[0], [1]], rtol=1e-2, rng=0, device=device)
    assert_holds(result, np.array([[0], [-1]]), 1e-2)


def test_many_values_at_once(device):
    result = integrate(lambda x: np.outer(x, x), 0, [1] * 4, rtol=1e-3, rng=0, device=device)
    assert_holds(result, 1 / 4 + np.eye(4) / 12, 1e-3)


def test_a_long_vector_of_values(device):
    powers = np.arange(20) / 10
    result = integrate(lambda x: (1 + x) ** powers, 0, 1, rng=0, device=device)
    assert_holds(result, (2 ** (powers + 1) - 1) / (powers + 1), 1e-4)


def test_every_kind_of_infinite_limit(device):
    ends = [
        (-inf, inf),
        (inf, -inf),
        (1, inf),
        (inf, -2),
        (-inf, 0.5),
        (1, -inf),
        (0, 2),
        (inf, inf),
    ]
    a, b = np.array(ends).T
    lower, upper = np.stack([a, np.zeros(8)], -1), np.stack([b, np.full(8, inf)], -1)
    result = integrate(
        lambda x: np.exp(-(x[0] ** 2)) / (1 + x[1] ** 2),
        gpuint.to_device(lower, device),
        upper,
        rtol=1e-3,
        rng=0,
    )
    assert_holds(result, np.pi**1.5 / 4 * (special.erf(b) - special.erf(a)), 1e-3)


@pytest.mark.essential
def test_the_evidence_of_a_conjugate_gaussian_model(device):
    data = np.random.default_rng(0).normal(0.3, 1, 1000)

    def log_posterior(mean, data):
        likelihood = -0.5 * np.sum((data - mean) ** 2) - 500 * np.log(2 * np.pi)
        return likelihood - 0.5 * mean**2 - 0.5 * np.log(2 * np.pi)

    exact = stats.multivariate_normal(cov=np.eye(1000) + 1).logpdf(data)
    result = integrate(
        log_posterior, -inf, inf, (gpuint.whole(data),), log=True, rtol=0.01, rng=0, device=device
    )
    assert exact < -1300
    assert result.success
    relative = np.exp(float(result.error) - exact)
    assert abs(float(result.value) - exact) < 2 * relative < 0.0201


def test_logarithms_of_any_size(device):
    """The samples of one element also span far more than a float's range."""
    shift = np.array([0, 800, -800, -1e6, 1e9, -inf])
    result = integrate(
        lambda x, shift: shift + np.where(x[0] < 0.5, x[1], -3000 * x[1] - 900),
        0,
        [1, 2],
        (shift,),
        log=True,
        rtol=1e-2,
        rng=0,
        device=device,
    )
    value, error = map(np.asarray, result)
    assert result.success
    assert value[-1] == error[-1] == -inf
    bound = 2 * np.exp(error[:-1] - value[:-1])
    assert_within(value[:-1], shift[:-1] + np.log(np.expm1(2) / 2), bound)
    assert np.all(bound < 0.0201)


def test_values_near_the_ends_of_the_float_range(device):
    scale = np.array([1e-300, -1e300, 0])
    result = integrate(lambda x, a: a * np.exp(x), 0, 1, (scale,), rng=0, device=device)
    assert_holds(result, scale * np.expm1(1), 1e-4)


def test_nan_and_infinity_set_the_status_and_spare_the_rest(device):
    k = np.array([1, np.nan, 1e4, 2])
    with pytest.warns(AccuracyWarning, match=r"2 of 4 fell short.*NOT_FINITE") as caught:
        result = integrate(wave, 0, [1, 1], (k,), rng=0, device=device)
    assert len(caught) == 1
    assert list(np.asarray(result.status)) == [0, Status.NOT_FINITE, Status.NOT_FINITE, 0]
    value, error = map(np.asarray, result)
    assert np.isnan(value[1:3]).all()
    assert_within(value[::3], wave_integral(k[::3]), 2 * error[::3])


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("ends", [(np.nan, 1), (np.nan, inf), (-inf, np.nan)])
def test_a_limit_of_nan_sets_the_status(ends, log):
    with pytest.warns(AccuracyWarning, match="NOT_FINITE"):
        assert np.isnan(integrate(lambda x: 1.0, *ends, log=log, device="cpu").value)


def test_the_cap_is_reported_with_an_honest_error():
    with pytest.warns(AccuracyWarning, match="within max_nfev"):
        result = integrate(wave, 0, [1, 1], (3.0,), rtol=1e-12, max_nfev=10**5, rng=0, device="cpu")
    assert (result.status, result.nfev) == (Status.LIMIT, 2**16)
    assert abs(result.value - wave_integral(3)) < 2 * result.error < 1e-4


def test_a_tolerance_below_rounding_ends_at_once():
    with pytest.warns(AccuracyWarning, match="ROUNDOFF"):
        result = integrate(wave, 0, [1, 1], (0.0,), rtol=1e-17, device="cpu")
    assert (result.value, result.nfev) == (1, 4096)


def test_an_inner_integral_and_its_failure(device):
    def f(x, power):
        return gpuint.quad(lambda t: t**power * x.mean(), 0, 1).value

    with pytest.warns(AccuracyWarning, match="1 of 2 fell short, in an inner integral"):
        result = integrate(f, 0, [1] * 17, ([1, np.nan],), n=32, rng=0, device=device)
    assert list(np.asarray(result.status)) == [0, Status.NOT_FINITE]
    assert abs(np.asarray(result.value)[0] - 0.25) < 2 * np.asarray(result.error)[0] < 0.01


@pytest.mark.essential
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"upper": [1] * 21_202}, ValueError, "21202 dimensions.*1 to 21201"),
        ({"upper": [0.1] * 400}, ValueError, "volume, 1e-400.*log=True"),
        ({"upper": []}, ValueError, "0 dimensions"),
        ({"lower": [0, 0, 0]}, ValueError, r"lower has shape \(3,\) and upper has shape \(2,\)"),
        ({"lower": [0]}, ValueError, "one limit for each dimension"),
        ({"upper": [1j, 1]}, TypeError, "upper"),
        ({"upper": np.ones((3, 2)), "args": ([1, 2],)}, ValueError, "do not broadcast"),
        ({"replicates": 1}, ValueError, "replicates is 1, but must be at least 2"),
        ({"replicates": 10**6}, ValueError, "at most 4096"),
        ({"n": 0}, ValueError, "n is 0, but must be at least 1"),
        ({"n": 2.5}, ValueError, "whole number"),
        ({"n": 2**60}, ValueError, "at most"),
        ({"max_nfev": 3}, ValueError, "max_nfev is 3"),
        ({"rtol": 0}, ValueError, "both 0"),
        ({"atol": -1}, ValueError, "atol is -1"),
        ({"sequence": "halton"}, ValueError, "'sobol' or 'philox'"),
        ({"log": "yes"}, TypeError, "log is 'yes'"),
        ({"log": True, "lower": 2}, ValueError, "no logarithm"),
        ({"log": True, "f": lambda x, k: 1j * x[0]}, gpuint.TraceError, "must be real"),
        ({"f": lambda x, k: integrate(np.sum, 0, x)}, gpuint.TraceError, "inside a traced"),
        ({"f": 3}, TypeError, "must be a function"),
        ({"device": "tpu"}, ValueError, "tpu"),
        ({"progress": "no"}, TypeError, "progress"),
        ({"client": object()}, (TypeError, ImportError), "dask"),
    ],
)
def test_bad_input_is_refused_and_draws_no_random_number(options, error, message):
    rng = np.random.default_rng(0)
    with pytest.raises(error, match=message):
        integrate(**{"f": wave, "lower": 0, "upper": [1, 1], "args": 1.0, "rng": rng, **options})
    assert rng.random() == np.random.default_rng(0).random()
