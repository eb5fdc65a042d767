"""A recording tells when a variable that a trace has read is bound to something else."""

import cProfile
import pstats
import sys
import textwrap
import types

import numpy as np
import pytest

from gpuint._trace import bindings
from tests.trace.harness import trace

NOTEBOOK = """
import numpy as np
from scipy.interpolate import CubicSpline

k, in_helper, in_method, in_generator, unused, size = 1.0, 2.0, 3.0, 4.0, 5.0, 6.0
table, calls, lazy = np.ones(3), 0, None
spline = CubicSpline([0, 1, 2], [1, 3, 2])

def helper(x, power=2, *, shift=1.0):
    return in_helper * x**power + shift

class Model:
    def method(self, x):
        return in_method * np.array([x, x]).sum()

def closure(scale):
    count = 0
    def scaled(x):
        nonlocal count
        count += 1
        return scale(x)
    def rebind(value):
        nonlocal scale
        scale = value
    def delete():
        nonlocal scale
        del scale
    return scaled, rebind, delete

model, pieces = Model(), {"first": closure(np.sin), "second": closure(spline)}

def f(x):
    global calls, lazy
    calls += 1
    if lazy is None:
        lazy = 7.0
    y = k * helper(x) + model.method(x) + sum(in_generator * x for _ in range(table.size))
    return abs(y) * config.K * lazy + pieces["first"][0](x) + pieces["second"][0](x)
"""


@pytest.fixture
def notebook():
    config = types.ModuleType("config")
    config.K = config.other = 1.0
    names = {"__name__": "__main__", "config": config}
    exec(NOTEBOOK, names)
    return names


def record(f):
    with bindings.recorded() as read:
        trace(f, np.ones(2))
    assert read.are_current()
    return read


@pytest.mark.parametrize(
    "change",
    [
        "k = 2.0",
        "del k",
        "in_helper = 0.0",
        "in_method = 0.0",
        "in_generator = 0.0",
        "table = table.copy()",
        "lazy = None",
        "model = Model()",
        "def helper(x): return x",
        "abs = np.exp",
        "config.K = 2.0",
        "pieces['first'][1](np.cos)",
        "pieces['first'][2]()",
        "pieces['second'][1](spline.derivative())",
        "helper.__code__ = (lambda x, power, *, shift: x).__code__",
        "helper.__defaults__ = (3,)",
        "helper.__kwdefaults__ = {'shift': 2.0}",
    ],
)
def test_rebinding_is_seen(notebook, change):
    reads = [record(notebook["f"]), record(notebook["f"])]  # a new function, and a known one
    exec(change, notebook)
    assert not any(read.are_current() for read in reads)


@pytest.mark.parametrize(
    "change",
    ["unused = 0", "size = 0", "k = k", "config.other = 2", "table[0] = 2", "calls = 0", "f(1.0)"],
)
def test_other_changes_leave_it_current(notebook, change):
    read = record(notebook["f"])
    exec(change, notebook)
    assert read.are_current()


def test_a_function_that_counts_its_calls_keeps_all_its_traces(notebook):
    reads = [record(notebook["f"]) for _ in range(3)]
    assert all(read.are_current() for read in reads)


def test_a_rebinding_by_someone_else_during_the_recording_is_seen(notebook):
    with bindings.recorded() as read:
        notebook["f"](1.0)
        notebook["k"] = 2.0
    assert not read.are_current()


def test_a_module_that_the_function_imports_is_watched(notebook, monkeypatch):
    monkeypatch.setitem(sys.modules, "config", notebook["config"])
    source = """
        def g(x):
            from config import K
            return K * x
    """
    exec(textwrap.dedent(source), notebook)
    read = record(notebook["g"])
    notebook["config"].K = 2.0
    assert not read.are_current()


def test_recordings_nest(notebook):
    with bindings.recorded() as outer:
        inner = record(notebook["f"])
    assert outer.are_current()
    notebook["in_helper"] = 0.0
    assert not outer.are_current()
    assert not inner.are_current()


@pytest.mark.parametrize("kind", ["trace", "profile"])
def test_a_debugger_or_profiler_goes_on_working(notebook, kind):
    get, put, called = getattr(sys, f"get{kind}"), getattr(sys, f"set{kind}"), set()

    def hook(frame, event, argument):
        called.add(frame.f_code.co_name)

    previous = get()
    put(hook)
    try:
        read = record(notebook["f"])
        assert get() is hook
    finally:
        put(previous)
    assert "helper" in called
    notebook["in_helper"] = 0.0
    assert not read.are_current()


def test_cprofile_goes_on_working(notebook):
    def afterwards():
        pass

    with cProfile.Profile() as profile:
        read = record(notebook["f"])
        afterwards()
    assert "afterwards" in {name for _, _, name in pstats.Stats(profile).stats}
    notebook["in_helper"] = 0.0
    assert not read.are_current()


def test_a_recording_at_a_debuggers_prompt_is_never_current(notebook):
    reads = []

    def prompt(frame, event, argument):
        with bindings.recorded() as read:
            notebook["f"](1.0)
        reads.append(read)

    previous = sys.gettrace()
    sys.settrace(prompt)
    try:
        (lambda: None)()
    finally:
        sys.settrace(previous)
    assert not reads[0].are_current()


def test_no_hook_stays_after_an_error():
    previous = sys.getprofile()
    with pytest.raises(KeyError), bindings.recorded() as read:
        raise KeyError
    assert sys.getprofile() is previous
    assert not read.are_current()
