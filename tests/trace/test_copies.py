"""Tracers get past numpy.array and SciPy however those are reached, and nobody else can tell."""

import copy
import dataclasses
import enum
import functools
import json
import os
import pickle
import subprocess
import sys
import threading
import types
import typing
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
import pytest
import scipy
from scipy import integrate, interpolate, special
from scipy.special import spherical_jn

import gpuint
from tests.trace.harness import assert_refused, trace

X = np.array([0.5, 2.0])
T = np.linspace(0, 3, 7)
SPLINE = interpolate.CubicSpline(T, np.sin(T))


def work(x):
    """Do what needs both substitutes: erf refuses an array of objects, and a spline a tracer."""
    return special.erf(np.array([x, SPLINE(x)]))


def module(source, **names):
    made = types.ModuleType("made")
    vars(made).update(names, np=np, special=special, SPLINE=SPLINE)
    exec(source, vars(made))
    return made


OTHER = module("def work(x): return special.erf(np.array([x, SPLINE(x)]))")


class Kind(enum.Enum):
    PLAIN = 1


class Base:
    def helper(self, x):
        return special.erf(np.array([x, self.spline(x)]))


class Model(Base):
    shared: ClassVar = {"splines": [SPLINE]}

    def __init__(self, x=None):
        self.spline, self.kind, self.x = SPLINE, Kind.PLAIN, x

    def __call__(self, x):
        return self.helper(x)

    def helper(self, x):
        return super().helper(x)

    def __matmul__(self, x):
        return work(x)

    @property
    def value(self):
        return work(self.x)

    @functools.cached_property
    def table(self):
        return copy.copy(SPLINE)

    @functools.cached_property
    def cached_value(self):
        return work(self.x)

    @staticmethod
    def static(x):
        return work(x)

    @classmethod
    def of_class(cls, x):
        return special.erf(np.array([x, cls.shared["splines"][0](x)]))


@dataclasses.dataclass(frozen=True)
class Frozen:
    x: float
    value: object = None

    def __post_init__(self):
        object.__setattr__(self, "value", work(self.x))


@dataclasses.dataclass(slots=True)
class Slotted:
    f: object
    x: float = 0.0


class Record(NamedTuple):
    f: object


class Generic(typing.Generic[typing.TypeVar("T")]):
    f = staticmethod(work)


class OwnSpline(interpolate.CubicSpline):
    def __call__(self, x):
        return special.erf(np.array([x, super().__call__(x)]))


def decorated(f):
    @functools.wraps(f)
    def wrapper(*arguments, **keywords):
        return f(*arguments, **keywords)

    return wrapper


def closure(numpy, spline):
    return lambda x: special.erf(numpy.array([x, spline(x)]))


def imports(x):
    import numpy
    import scipy.interpolate as si
    from numpy import array

    return special.erf(array([x, numpy.array([si.CubicSpline(T, np.sin(T))(x)])[0]]))


def generates(x):
    yield work(x)


def hands_on_a_list(x):
    def inner(functions):
        return functions[1]

    functions = [MODEL, work]
    return inner(functions)(x) if first_is_the_model(functions) and functions[1] is work else x


def first_is_the_model(objects):
    return objects[0] is MODEL and type(objects[0]) is Model


def asks_who_is_who(x):
    answers = [
        type(MODEL) is Model and MODEL.__class__ is Model,
        isinstance(MODEL, Base | int) and issubclass(Model, Base) and isinstance(Model, type),
        isinstance(HELD, dict) and isinstance(SPLINE, interpolate.PPoly),
        HELD["list"][0] is work and HELD["tuple"][0] is MODEL and MODEL.spline is SPLINE,
        MODEL.kind is Kind.PLAIN and work in HELD["list"] and {MODEL: 1}[MODEL],
        callable(MODEL) and not callable(SLOTTED) and not hasattr(MODEL, "__len__"),
        id(MODEL) == MODELS_ID and globals()["X"] is X and OTHER.np is np,
        isinstance(x, float) and len([1] + HELD["list"]) == 2,
    ]
    assert all(answers), answers
    return work(x)


def matches(x):
    match HELD, RECORD:
        case {"list": [f]}, (g,) if f is g and (f,) + RECORD == (work, work):  # noqa: RUF005
            return f(x)
    return x


def matches_classes(x):
    match MODEL, SPLINE:
        case Model(kind=Kind.PLAIN), interpolate.PPoly():
            return work(x)
    return x


@functools.cache
def cached_spline():
    return copy.copy(SPLINE)


MODEL, SLOTTED, RECORD, OWN = Model(), Slotted(work), Record(work), OwnSpline(T, np.sin(T))
MODELS_ID = id(MODEL)
HELD = {"list": [work], "tuple": (MODEL,), "space": types.SimpleNamespace(f=work)}
NAMES, EMPTY, LONG = dict(HELD), [], dict.fromkeys(range(300)) | {"list": [0.0] * 300 + [work]}

WAYS = {
    "function": work,
    "helper": lambda x: work(x),
    "closure": closure(np, SPLINE),
    "closure made inside": lambda x: closure(np, SPLINE)(x),
    "default": lambda x, f=work, *, g=work: f(x) if g is f else x,
    "other module": lambda x: OTHER.work(x),
    "callable object": MODEL,
    "method": MODEL.helper,
    "global object": lambda x: MODEL(x),
    "new object": lambda x: Model().helper(x),
    "operator": lambda x: MODEL @ x,
    "property": lambda x: Model(x).value,
    "traced cached property": lambda x: Model(x).cached_value,
    "cached property": lambda x: special.erf(np.array([x, Model().table(x)])),
    "static method": lambda x: Model.static(x),
    "class method": lambda x: Model.of_class(x),
    "frozen dataclass": lambda x: Frozen(x).value,
    "slots": lambda x: dataclasses.replace(SLOTTED, x=x).f(x),
    "named tuple": lambda x: RECORD.f(x),
    "subclass of a spline": OWN,
    "partial": functools.partial(lambda f, x, g: g(f, x), work, g=lambda f, x: f(x)),
    "partial made inside": lambda x: functools.partial(Base.helper, MODEL)(x),
    "decorated": decorated(decorated(work)),
    "single dispatch": functools.singledispatch(work),
    "list": lambda x: HELD["list"][0](x),
    "tuple": lambda x: HELD.get("tuple")[0](x),
    "namespace": lambda x: HELD["space"].f(x),
    "loop": lambda x: next(v[0](x) for k, v in HELD.items() if k == "list"),
    "keywords": lambda x: (lambda space, **_: space.f(x))(**HELD),
    "map": lambda x: next(map(work, [x])),
    "generator": lambda x: next(generates(x)),
    "cache": lambda x: special.erf(np.array([x, cached_spline()(x)])),
    "imports": imports,
    "eval": lambda x: eval("work(x)"),
    "eval with names": lambda x: eval("space.f(y)", NAMES, {"y": x}),
    "generic class": lambda x: Generic[int]().f(x),
    "C code": lambda x: special.erf(np.array([x, (pickle.dumps(SPLINE) and SPLINE)(x)])),
    "standard library": lambda x: json.dumps({"empty": EMPTY}) and work(x),
    "vectorized": lambda x: gpuint.vectorize(work)(x),
    "vectorized, by keyword": lambda x: gpuint.vectorize(work)(x=x),
    "jit": lambda x: gpuint.jit(work)(x),
    "list of its own": hands_on_a_list,
    "patterns": matches,
    "patterns of classes": matches_classes,
    "far down a list": lambda x: LONG["list"][-1](x),
    "identity": asks_who_is_who,
}


def assert_same_graph(got, expected):
    assert got.graph.nodes == expected.graph.nodes
    assert got.graph.numbers == expected.graph.numbers
    assert got.recipe == expected.recipe


@pytest.mark.parametrize("f", WAYS.values(), ids=WAYS)
def test_every_way_to_a_function_gives_the_same_graph(f):
    for _ in range(2):
        assert_same_graph(trace(f, X), trace(work, X))


def test_that_graph_gives_numpys_values(fast_device):
    got = gpuint.vectorize(lambda x, held: held["list"][0](x))(X, HELD, device=fast_device)
    np.testing.assert_allclose(got, [work(x) for x in X], 1e-13)


def test_scipys_functions_are_found_by_any_name():
    def expected(x):
        return special.spherical_jn(1, x) + integrate.simpson(x * T, x=T)

    def f(x):
        return spherical_jn(1, x) + scipy.integrate.simpson(x * T, x=T)

    assert_same_graph(trace(f, X), trace(expected, X))


@pytest.mark.parametrize("name", ["trapezoid", "simpson"])
def test_scipys_rules_take_a_traced_step(name):
    def rule(function):
        return eval(f"lambda x: {function}(T, dx=x)", {name: getattr(integrate, name), "T": T})

    ours = getattr(gpuint, {"trapezoid": "trapz"}.get(name, name))
    assert_same_graph(trace(rule(name), X), trace(lambda x: ours(T, dx=x), X))


def test_a_spline_within_numpys_vectorize_or_on_a_series():
    f = np.vectorize(lambda x: SPLINE(x))
    assert trace(f, X).shape == trace(lambda x: f(x), X).shape == ()
    assert trace(lambda x: SPLINE(x * pd.Series(T)), X).shape == T.shape


def test_a_helper_of_an_ode_may_fill_zeros(fast_device):
    def blank():
        return np.zeros(1)

    def f(t, y):
        rate = blank()
        rate[0] = -y[0]
        return rate

    got = gpuint.ode.solve(f, (0, 1), [1.0], device=fast_device).y
    np.testing.assert_allclose(np.asarray(got).flat[-1], np.exp(-1), 1e-5)


def test_writes_to_globals_reach_the_users_own_at_once():
    user = module(
        """if True:
        def read(): return table, globals().get("doomed")
        def replace():
            global late
            late = SPLINE.derivative()
        def f(x):
            global table, doomed, calls
            calls += 1
            table, doomed = SPLINE, 1
            assert read() == (SPLINE, 1)
            del doomed
            assert read() == (SPLINE, None)
            replace()
            return special.erf(np.array([table(x), late(x)]))
        """,
        calls=0,
    )
    trace(user.f, X)
    user.calls = 0
    trace(user.f, X)
    assert (user.calls, type(user.table)) == (1, interpolate.CubicSpline)
    assert not hasattr(user, "doomed")


def test_writes_to_nonlocals_and_objects_reach_the_users_own():
    calls, model, kept, holder = 0, Slotted(None, 0.0), {}, Model()

    def read():
        return model.x

    def f(x):
        nonlocal calls, model
        calls += 1
        model = Slotted(work, float(scale))
        kept["model"] = holder.x = model
        return work(x) * read()

    for scale in (2, 3):
        assert_same_graph(trace(f, X), trace(lambda x: work(x) * float(scale), X))  # noqa: B023
    calls = 0
    trace(f, X)
    assert (calls, type(model)) == (1, Slotted)
    assert kept["model"] is holder.x is model


def test_no_proxy_is_left_among_plain_values():
    numbers, named = [1.0], {"k": 1.0}

    def f(x):
        value = work(x)
        numbers[0] = named["k"] = MODEL
        return value

    trace(f, X)
    assert numbers[0] is named["k"] is MODEL


def test_a_variable_that_a_helper_rebinds_is_not_read_stale():
    model = Slotted(None, 0.0)

    def update():
        nonlocal model
        model = Slotted(None, scale)

    def f(x):
        update()
        return work(x) * model.x

    for scale in (2.0, 3.0):
        assert_same_graph(trace(f, X), trace(lambda x: work(x) * scale, X))  # noqa: B023


def test_a_function_that_cannot_work_with_proxies_is_traced_as_it_is():
    local = Model

    def f(x):
        match MODEL:
            case local():
                return np.array([x, 2 * x])

    assert trace(f, X).shape == (2,)


class Curve(enum.Enum):
    SINE = 1

    def at(self, x):
        return SPLINE(x)


class Samples:
    def __array__(self, dtype=None, copy=None):
        return T

    def at(self, x):
        return SPLINE(x)


CURVES, FRAME = np.array([SPLINE]), pd.DataFrame({"name": ["sine"], "s": [SPLINE], "k": [1.0]})


@pytest.mark.parametrize(
    "f",
    [
        lambda x: CURVES[0](x),
        lambda x: sum(s(x) for s in CURVES),
        lambda x: FRAME.s[0](x),
        lambda x: FRAME.loc[0, "s"](x),
        lambda x: next(row.s(x) for row in FRAME.itertuples()),
        lambda x: FRAME[FRAME.name == "sine"].iloc[0]["s"](x),
        lambda x: Curve.SINE.at(x),
        lambda x, samples=Samples(): samples.at(x),  # noqa: B008
    ],
)
def test_a_spline_is_found_among_data(f):
    np.testing.assert_allclose(gpuint.vectorize(f)(X, device="cpu"), SPLINE(X), 1e-14)


def test_errors_behind_a_proxy_are_the_functions_own():
    def careful(x):
        try:
            return work(x, "too many")
        except TypeError:
            return work(x)

    assert_same_graph(trace(careful, X), trace(work, X))
    with pytest.raises(KeyError):
        trace(lambda x: work(x) + HELD["missing"], X)
    f = lambda x: work(x) + (HELD["missing"] if x > 0 else 0)  # noqa: E731
    assert trace(f, X).graph.errors[0].endswith("raised KeyError: 'missing'")


def test_a_generator_behind_a_proxy_is_found():
    held = {"rng": np.random.default_rng(0), "f": work}
    f = lambda x: held["f"](x) * held["rng"].poisson(0.001)  # noqa: E731
    assert_refused(lambda: trace(f, X), "draws random numbers", "poisson")


def state_of_the_libraries():
    functions = [special.spherical_jn, integrate.simpson, interpolate.PPoly.__call__, work]
    spaces = [np, special, integrate, interpolate.PPoly, Model, OTHER, sys.modules[__name__]]
    names = [(k, id(v)) for space in spaces for k, v in vars(space).copy().items()]
    return [f.__code__ for f in functions], names


class Duck:
    def __array_function__(self, function, types, arguments, keywords):
        return function


def test_other_threads_see_nothing_replaced_while_a_trace_runs():
    seen = []

    def look():
        seen.append((state_of_the_libraries(), np.array([1], like=Duck()), type(np.zeros(2))))

    def f(t, y):
        rate = np.zeros(2)
        rate[:] = MODEL(y[0]) + OTHER.work(t)
        thread = threading.Thread(target=look)
        thread.start()
        thread.join()
        return rate

    for _ in range(2):  # the first loads what is loaded late
        seen.clear()
        look()
        gpuint.ode.solve(f, (0, 1), np.ones((0, 2)), device="cpu")
    assert len(seen) > 1
    assert all(each == seen[0] for each in seen)
    assert seen[0][1] is np.array


def run(code, **environment):
    subprocess.run([sys.executable, "-c", code], env=os.environ | environment, check=True)


def test_numba_may_first_compile_during_a_trace():
    pytest.importorskip("numba")
    run("""if True:
        import gpuint, numba, numpy as np

        @numba.njit
        def constant(k):
            return np.array([k, k]).sum()

        f = gpuint.vectorize(lambda x: np.array([x, x]).sum() * constant(2.0))
        assert f([1.0], device="cpu") == 8
        assert numba.njit(lambda k: np.array([k, k]) + np.zeros(2))(1.0).sum() == 2
    """)


def test_scipys_array_api_mode_changes_nothing():
    code = """if True:
        import gpuint, numpy as np
        from scipy import integrate, interpolate, special
        from scipy.special import erf

        t = np.linspace(0, 3, 7)
        splines = interpolate.CubicSpline(t, t**2), interpolate.make_interp_spline(t, t**2)

        def f(x):
            return [
                special.j0(x), erf(x * t).sum(), special.xlogy(2, x), special.jv(2, x),
                special.spherical_jn(1, x), integrate.simpson(x * t, x=t),
                integrate.trapezoid(x * t, t), splines[0](x), splines[1](x),
            ]

        for g in (f, special.j0):
            np.testing.assert_allclose(gpuint.vectorize(g)([1.5], device="cpu")[0], g(1.5), 1e-12)
    """
    run(code, SCIPY_ARRAY_API="1")
