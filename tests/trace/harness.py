"""Many functions in one kernel, since each kernel is a compilation, against a loop in NumPy."""

import contextlib
import itertools
import linecache
import re
from unittest import mock

import numpy as np
import pytest
import scipy.integrate
from scipy import special

import gpuint
from gpuint._compilers import host_compiler
from gpuint._trace import tracing
from gpuint._trace.arguments import Whole

trapezoid = getattr(np, "trapezoid", None) or np.trapz  # noqa: NPY201

NAMES = {
    "np": np,
    "gpuint": gpuint,
    "special": special,
    "integrate": scipy.integrate,
    "trapezoid": trapezoid,
}


def expressions(arguments, text, **names):
    """Return a function for each line of a text, by that line."""
    lines = [line.strip() for line in text.strip().splitlines()]
    return {line: eval(f"lambda {arguments}: {line}", NAMES | names) for line in lines}


def grid(*axes):
    """Return every combination, as one vector for each axis."""
    return [np.array(column) for column in zip(*itertools.product(*axes), strict=True)]


def loop(f, *arguments):
    """Call f on each element of a 1-D batch, in double precision."""
    columns = []
    for argument in arguments:
        array, ndim = argument if isinstance(argument, Whole) else (argument, 0)
        array = np.asarray(array)
        array = array.astype(np.promote_types(array.dtype, int)) if array.dtype != bool else array
        columns.append(array if array.ndim > ndim else itertools.repeat(array))
    with np.errstate(all="ignore"):
        return np.array([f(*element) for element in zip(*columns, strict=False)])


def trace(f, *arrays):
    """Trace f on a batch, and compile nothing."""
    return tracing.trace_values(f, [Whole(array, 0) for array in arrays], True)


def assert_close(got, expected, rtol=1e-13, atol=0.0):
    """Require the same shape, the same NaNs and infinities, and the rest within a tolerance."""
    got = np.asarray(got)
    assert got.shape == np.shape(expected)
    np.testing.assert_allclose(got, expected, rtol, atol, equal_nan=True)


def unoptimised():
    """Return a context in which the host's compiler is several times quicker on a long kernel."""
    options = [*host_compiler.options(), "-Og"]
    return mock.patch.object(host_compiler, "options", return_value=options)


class Suite:
    """Functions of the same arguments. A twin gives the answer in place of its namesake."""

    def __init__(self, functions, *arguments, twins=None, is_optimised=False):
        if not isinstance(functions, dict):
            functions = {function.__name__: function for function in functions}
        self.functions, self.arguments = functions, arguments
        self.twins = functions | (twins or {})
        self.context = contextlib.nullcontext if is_optimised else unoptimised
        self.names, self._results = list(functions), {}

    def got(self, name, device):
        if device not in self._results:
            self._results[device] = self._run(device)
        return self._results[device][name]

    def _run(self, device):
        layout = {}

        def together(*arguments):
            values = []
            for name, function in self.functions.items():
                # The inner call merges this function's branches, which would else multiply.
                value = gpuint.vectorize(lambda f=function: f(*arguments))()
                layout[name] = value.shape, value.dtype.kind == "c"
                for item in map(value.__getitem__, np.ndindex(value.shape)):
                    values += [item.real, item.imag] if layout[name][1] else [item]
            return values

        with self.context():
            columns = np.asarray(gpuint.vectorize(together)(*self.arguments, device=device))
        results, start = {}, 0
        for name, (shape, is_complex) in layout.items():
            end = start + np.prod(shape, dtype=int) * (1 + is_complex)
            values = columns[:, start:end].copy().view(complex if is_complex else float)
            results[name], start = values.reshape(-1, *shape), end
        return results

    def expected(self, name):
        values = loop(self.twins[name], *self.arguments)
        return values.astype(np.result_type(values, float))

    def check(self, name, device, rtol=1e-13, atol=0.0):
        got, expected = self.got(name, device), self.expected(name)
        assert got.dtype == expected.dtype
        assert_close(got, expected, rtol, atol)
        return got, expected


def assert_refused(call, cure, line):
    """Require a TraceError that gives a cure, and names a line of a test that holds some text."""
    with pytest.raises(gpuint.TraceError, match=cure) as caught:
        call()
    file, number = re.match(r"(.+?):(\d+) ", str(caught.value)).groups()
    assert "tests/trace/test_" in file
    assert line in linecache.getline(file, int(number))
