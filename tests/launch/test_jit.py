"""`jit` traces once for each kind of arguments, and is never stale. Answers are closed forms."""

import dataclasses
import functools
import gc
import logging
import math
import pickle
import subprocess
import sys
import threading
import types
import weakref

import numpy as np
import pytest
from scipy import special

import gpuint
from gpuint import jit, ode, qmc, quad, stencil, swarm, whole
from tests.helpers import assert_within

RATE = 1.0


class Traces:
    """Counts the calls of gpuint that run a function, however often each one does."""

    def __init__(self, f):
        self.count, runs = 0, []
        self.runs = runs

        def counted(*values, **named):
            runs.append(None)
            return f(*values, **named)

        self.f = jit(counted)

    def of(self, call, *arguments, **keywords):
        self.runs.clear()
        result = call(self.f, *arguments, **keywords)
        self.count += bool(self.runs)
        return result


def decay(x, k):
    return np.exp(-k * x)


def area(k, b=1.0):
    return -np.expm1(-k * b) / k


def helper(x):
    return decay(x, RATE)


@jit
def decorated(x, k):
    """Its docstring."""
    return decay(x, k)


@pytest.mark.essential
def test_numbers_and_limits_vary_freely(device):
    traces = Traces(decay)
    for k, b in [(1.0, 1), (np.float64(2.5), 3), (-1.0, 0.5), (np.float32(2), 2), (3.0, np.inf)]:
        result = traces.of(quad, 0, b, (k,), device=device)
        assert result.success
        assert_within(result.value, area(float(k), b), 1e-12)
    assert traces.count == 1


def test_batches_of_any_shape_and_place_share_a_trace(device):
    traces = Traces(decay)
    for shape in [(3,), (2, 5), (1,), (3000,)]:
        k = np.linspace(1, 2, math.prod(shape)).reshape(shape)
        for given in (k, k.astype(np.float32), gpuint.to_device(k, device)):
            value = traces.of(quad, 0, 1, (given,), device=device).value
            assert_within(value, area(np.asarray(given, float)), 1e-12)
    assert traces.count == 1


def test_easy_and_hard_integrals_share_a_small_batch(device):
    k = np.array([0.1, 1, 20, 30, 1e3, 1e6, 2])
    f = jit(decay)
    first, second = (quad(f, 0, 1, (k,), device=device) for _ in range(2))
    assert first.success
    np.testing.assert_allclose(first.value, area(k), 1e-10)
    np.testing.assert_array_equal(first.value, second.value)  # though a GPU takes another way


def test_the_same_array_twice_and_then_two(fast_device):
    f, k = jit(lambda x, p, q: decay(x, p) * q), whole(np.array([1.0, 2.0]), 0)
    assert_within(quad(f, 0, 1, (k, k), device=fast_device).value, area(k.array) * k.array, 1e-12)
    assert_within(
        quad(f, 0, 1, (k, 3 * k.array), device=fast_device).value[1], area(2.0) * 6, 1e-12
    )


def test_whole_data_vary_freely_even_in_place(device):
    traces, data = Traces(lambda x, rates: np.sum(decay(x, rates))), np.linspace(1, 2, 50)
    for _ in range(3):
        data *= 1.5
        value = traces.of(quad, 0, 1, (whole(data),), device=device).value
        assert_within(value, area(data).sum(), 1e-12)
    assert traces.count == 1
    value = traces.of(quad, 0, 1, (whole(data[:7]),), device=device).value
    assert_within(value, area(data[:7]).sum(), 1e-12)


def test_hoisted_work_follows_the_numbers(device):
    t = np.linspace(0, 1, 1000)
    f = gpuint.vectorize(jit(lambda x, k: x * np.sum(np.sin(k * t))))
    for k in (1.0, 2.0):
        assert_within(f([1, 2], k, device=device), np.sin(k * t).sum() * np.array([1, 2]), 1e-12)


def test_more_numbers_than_a_kernel_takes_directly():
    f = gpuint.vectorize(jit(lambda *terms: sum(k * term for k, term in enumerate(terms))))
    for step in (1.0, 0.5):
        terms = step * np.arange(300)
        assert f(*terms, device="cpu") == terms @ np.arange(300)


@pytest.mark.parametrize(
    "f",
    [
        lambda x, k: x**k,
        lambda x, k: np.exp(x) - k,
        lambda x, k: np.log(k + np.exp(x)),
        lambda x, k: x if k == 1 else k * x * x,
        lambda x, k: np.interp(x, [0, 1], [1, 2], left=k, right=k) * max(k, 2),
    ],
)
def test_no_first_value_is_built_in(f):
    (x, w), jitted = np.polynomial.legendre.leggauss(40), jit(f)
    for k in (1.0, 2.0, 0.5, 0.0):
        value = gpuint.fixed_quad(jitted, 1.5, 2.5, (k,), n=40, device="cpu").value
        assert_within(value, sum(w / 2 * [f(each, k) for each in 2 + x / 2]), 1e-13)


def test_complex_numbers_vary():
    traces = Traces(decay)
    for k in (1j, 2 + 1j, 3 + 0j):
        assert_within(traces.of(quad, 0, 1, (k,), device="cpu").value, area(k), 1e-12)
    assert traces.count == 1


def test_ints_and_hashable_objects_are_part_of_the_kind():
    traces = Traces(lambda x, n, name: sum(getattr(np, name)(x) for _ in range(n)))
    for n, name, expected in [(1, "sin", 2), (3, "sin", 6), (1, "exp", math.expm1(math.pi))] * 2:
        assert_within(traces.of(quad, 0, math.pi, (n, name), device="cpu").value, expected, 1e-12)
    assert traces.count == 3


def test_options_are_part_of_the_kind():
    f = jit(lambda x, c: abs(x - c) ** -0.5)
    for c in (0.25, 0.64):
        result = quad(f, 0, 1, (c,), points=[c], rtol=1e-6, device="cpu")
        assert result.success
        assert_within(result.value, 2 * (math.sqrt(c) + math.sqrt(1 - c)), 1e-6)
    for n, expected in [(2, 0.5), (3, 0.375)]:
        value = gpuint.fixed_quad(jit(np.square), 0, 1, n=n, rule="trapezoid", device="cpu").value
        assert value == expected


def test_a_rebound_global_is_seen_in_a_helper(monkeypatch):
    traces = Traces(lambda x: helper(x))
    for rate in (1.0, 2.0, 2.0):
        monkeypatch.setitem(globals(), "RATE", rate)
        assert_within(traces.of(quad, 0, 1, device="cpu").value, area(rate), 1e-12)
    assert traces.count == 2
    monkeypatch.setitem(globals(), "helper", lambda x: decay(x, 5.0))
    assert_within(traces.of(quad, 0, 1, device="cpu").value, area(5.0), 1e-12)


def test_a_rebound_variable_of_a_closure_is_seen():
    f = jit(lambda x: decay(x, rate))
    for rate in (1.0, 2.0):
        assert_within(quad(f, 0, 1, device="cpu").value, area(rate), 1e-12)


@dataclasses.dataclass
class Model:
    rate: float

    @jit
    def method(self, x, scale):
        return decay(x, self.rate * scale)

    def __call__(self, x, scale):
        return decay(x, self.rate * scale)


def test_methods_and_callable_objects_follow_their_attributes():
    first, second = Model(1.0), Model(2.0)
    called = jit(first)
    for first.rate in (1.0, 3.0):
        for f, rate in [(first.method, first.rate), (second.method, 2.0), (called, first.rate)]:
            assert_within(quad(f, 0, 1, (2.0,), device="cpu").value, area(2 * rate), 1e-12)
    for rate in (1.0, 2.0, 3.0):  # each may take the place of the last in memory
        assert_within(quad(Model(rate).method, 0, 1, (1.0,), device="cpu").value, area(rate), 1e-12)


def test_an_object_in_args_follows_its_attributes():
    class Rates:
        k = 1.0

    f, rates = jit(lambda x, rates: decay(x, rates.k)), Rates()
    assert_within(quad(f, 0, 1, (rates,), device="cpu").value, area(1.0), 1e-12)
    for rates.k in (2.0, 3.0):
        assert_within(quad(f, 0, 1, (rates,), device="cpu").value, area(rates.k), 1e-12)


@dataclasses.dataclass(slots=True, eq=False)
class Slotted:
    rate: float = 1.0

    def decay(self, x):
        return decay(x, self.rate)


def through_a_class():
    class Base:
        rate = 1.0

    class Derived(Base):
        def decay(self, x):
            return decay(x, self.rate)

    return Base, Derived().decay, ()


def through(way):
    return lambda: (inner := Slotted(), *way(inner, types.SimpleNamespace(parts=[inner])))


ATTRIBUTES = {
    "class": through_a_class,
    "slot": through(lambda inner, _: (inner.decay, ())),
    "partial": through(lambda inner, _: (functools.partial(Slotted.decay, inner), ())),
    "method in args": through(lambda inner, _: (lambda x, g: g(x), (inner.decay,))),
    "captured": through(lambda _, outer: (lambda x: outer.parts[0].decay(x), ())),
    "default": through(lambda inner, _: (lambda x, g=jit(inner.decay): g(x), ())),  # noqa: B008
}


@pytest.mark.parametrize("make", ATTRIBUTES.values(), ids=ATTRIBUTES)
def test_an_attribute_is_followed_however_it_is_reached(make):
    holder, f, args = make()
    traces = Traces(f)
    for holder.rate in (1.0, 2.0, 2.0):
        assert_within(traces.of(quad, 0, 1, args, device="cpu").value, area(holder.rate), 1e-12)
    assert traces.count == 2


def test_an_event_follows_its_attributes():
    class Floor:
        def event(self, t, y, k):
            return y[0] - self.level

    f, floor = jit(lambda t, y, k: -k * y), Floor()
    for floor.level in (0.5, 0.25):
        solution = ode.solve(f, (0, 5), [1.0], (1.0,), event=floor.event, device="cpu")
        assert_within(solution.t_event, -math.log(floor.level), 1e-7)


def test_equal_arguments_may_differ_in_what_they_do_not_compare():
    @dataclasses.dataclass(frozen=True)
    class Sample:
        rates: np.ndarray = dataclasses.field(compare=False)

    f = jit(lambda x, sample: decay(x, sample.rates[0]))
    for rate in (1.0, 2.0):
        value = quad(f, 0, 1, (Sample(np.full(2, rate)),), device="cpu").value
        assert_within(value, area(rate), 1e-12)


def test_a_variable_that_the_function_tidies_is_followed():
    @jit
    def f(x):
        nonlocal rate
        rate = abs(rate)
        return decay(x, rate)

    for given in (-1.0, -2.0):
        rate = given
        assert_within(quad(f, 0, 1, device="cpu").value, area(-given), 1e-12)


def test_a_notebooks_method_that_names_its_class_can_be_pickled():
    pytest.importorskip("cloudpickle")
    code = """if True:
        import cloudpickle, gpuint, pickle

        class Model:
            rate = 2

            @gpuint.jit
            def f(self, x):
                return Model.rate * x

        assert pickle.loads(cloudpickle.dumps(Model())).f(3) == 6
        assert pickle.loads(pickle.dumps(Model().f))(3) == 6
    """
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("f", "argument", "rate", "cause"),
    [
        (lambda x, k: decay(x, math.ulp(k)), lambda k: k * 2**52, lambda k: 2, "math.ulp"),
        (lambda x, k: decay(x, special.zeta(k)), lambda k: k, special.zeta, "zeta"),
        (lambda x, k: decay(x, len(f"{k**4:.0f}" * int(k))), lambda k: k, lambda k: 2 * k, "text"),
        (lambda x, p: decay(x, p["k"]), lambda k: {"k": k}, lambda k: k, "unhashable"),
    ],
)
def test_a_function_that_needs_values_is_traced_each_time(f, argument, rate, cause, caplog):
    f = jit(f)
    with caplog.at_level(logging.WARNING, "gpuint"):
        for k in (2.0, 3.0):
            assert_within(quad(f, 0, 1, (argument(k),), device="cpu").value, area(rate(k)), 1e-12)
    (message,) = caplog.messages
    assert "at every call" in message
    assert cause in message


def test_errors_are_those_of_the_plain_function():
    with pytest.raises(gpuint.TraceError, match=r"test_jit.py:\d+ calls scipy.special.zeta"):
        quad(jit(lambda x, k: special.zeta(k * x)), 0, 1, (1.0,))
    with pytest.raises(TypeError, match="f is 3, but must be a function"):
        jit(3)


def test_later_data_are_checked_too():
    f = gpuint.vectorize(jit(lambda a, b: a - b))
    assert f(np.array([5, 7]), np.array([1, 2]), device="cpu").tolist() == [4, 5]
    with pytest.raises(gpuint.TraceError, match="exact only up to 2"):
        f(np.array([2**60 + 1, 7]), np.array([2**60, 2]), device="cpu")
    f = jit(decay)
    assert quad(f, 0, np.inf, (1.0,), device="cpu").success
    with pytest.warns(gpuint.AccuracyWarning):
        assert not quad(f, 0, np.inf, (0.0,), device="cpu").success


def test_it_keeps_no_argument_alive():
    f, data = jit(lambda x, k, data: decay(x, k) * data.sum()), np.ones(100)
    k = np.ones(3)
    quad(f, 0, 1, (k, whole(data)), device="cpu")
    alive = [weakref.ref(k), weakref.ref(data)]
    del k, data
    gc.collect()
    assert [each() for each in alive] == [None, None]


def test_threads_share_a_plan():
    f, errors = jit(decay), []

    def work(k):
        errors.extend(quad(f, 0, 1, (k,), device="cpu").value - area(k) for _ in range(200))

    threads = [threading.Thread(target=work, args=(k,)) for k in (1.0, 2.0, 3.0)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_within(np.add(errors, 1), np.ones(600), 1e-12)


def test_what_a_hook_of_the_garbage_collector_reads_does_not_count():
    seconds = 0.0

    def hook(phase, info):
        nonlocal seconds
        seconds += 1.0

    traces = Traces(lambda x, k: decay(x, k) + 0 * bool(gc.collect(0) < 0))
    gc.callbacks.append(hook)
    try:
        for k in 1.0, 2.0:
            assert_within(traces.of(quad, 0, 1, (k,)).value, area(k), 1e-12)
            gc.collect(0)
    finally:
        gc.callbacks.remove(hook)
    assert traces.count == 1


def test_boxes_and_random_points(fast_device):
    traces = Traces(lambda x, k: decay(x[0] + x[1], k))
    for k, b in [(1.0, 2.0), (2.0, 3.0)]:
        value = traces.of(gpuint.cubature, 0, [b, b], (k,), device=fast_device).value
        assert_within(value, area(k, b) ** 2, 1e-6)
        value = traces.of(qmc.integrate, 0, [b, b], (k,), rng=0, device=fast_device).value
        assert_within(value, area(k, b) ** 2, 3e-4)
    assert traces.count == 2
    value = traces.of(qmc.integrate, 0, [1, 1], (2.0,), rng=0, device=fast_device).value
    assert_within(value, area(2.0) ** 2, 3e-4)


def test_a_long_fixed_rule_in_chunks(fast_device):
    f = jit(decay)
    for k in (1.0, 2.0, np.linspace(1, 2, 20_000)):
        value = gpuint.fixed_quad(f, 0, 1, (k,), n=4097, rule="simpson", device=fast_device).value
        assert_within(value, area(k), 1e-12)


def test_odes(fast_device):
    traces, event = Traces(lambda t, y, k: -k * y), jit(lambda t, y, k: y[0] - 0.1)
    event.direction = -1
    for k, y0, end in [(1.0, [1.0], 5), (2.0, [3.0], 4.5)]:
        solution = traces.of(ode.solve, (0, end), y0, (k,), event=event, device=fast_device)
        assert_within(solution.t_event, math.log(10 * y0[0]) / k, 1e-7)
    assert traces.count == 1
    for times in ([0.5, 1], [0.25, 0.75]):
        solution = traces.of(ode.solve, (0, 1), [1.0], (2.0,), t_eval=times, device=fast_device)
        assert_within(solution.y, decay(np.array([times]), 2), 1e-7)


def test_swarms(fast_device):
    traces = Traces(lambda x, centre: np.sum((x - centre) ** 2))
    for centre, half in [(0.5, 1), (-3.0, 5)]:
        found = traces.of(swarm.minimize, [(-half, half)] * 2, (centre,), rng=0, device=fast_device)
        assert_within(found.x, [centre] * 2, 1e-6)
    assert traces.count == 1


def test_it_goes_wherever_the_function_does():
    assert decorated(1.0, k=2) == math.exp(-2)
    assert (decorated.__name__, decorated.__doc__) == ("decorated", "Its docstring.")
    assert jit(decorated) is pickle.loads(pickle.dumps(decorated)) is decorated
    assert pickle.loads(pickle.dumps(jit(decay)))(1.0, 2) == math.exp(-2)
    outer = gpuint.vectorize(lambda k: quad(decorated, 0, 1, (k,)).value + decorated(0, k))
    assert_within(outer([1.0, 2.0], device="cpu"), area(np.array([1, 2])) + 1, 1e-12)
    grid = stencil.evolve(jit(lambda u, k: k * u), np.ones(3), 2, (3.0,), device="cpu")
    assert grid.tolist() == [9, 9, 9]


def test_vectorize_on_either_side():
    traces = Traces(decay)
    for k in (1.0, 2.0):
        value = traces.of(lambda f, k: gpuint.vectorize(f)([1, 2], k=k, device="cpu"), k)
        assert_within(value, decay(np.array([1, 2]), k), 1e-15)
    assert traces.count == 1
    assert_within(jit(gpuint.vectorize(decay))(1.0, 2.0, device="cpu"), math.exp(-2), 1e-15)


def test_dask_arrays():
    k = pytest.importorskip("dask.array").from_array(np.array([1.0, 2, 3]), 2)
    assert_within(quad(decorated, 0, 1, (k,), device="cpu").value.compute(), area(k), 1e-12)
