"""Checks of functions' values, bounds and derivatives. Each compiles one kernel for them all."""

import numpy as np

import gpuint
from gpuint._passes import forward
from gpuint._trace.scalars import Real
from tests.trace.harness import unoptimised

A, B = 0.1, 2.9
ULPS = 450  # at most 1e-13 of a value


class Family:
    """Cases of tests/maths/cases.py, whose `library` is traced."""

    def __init__(self, cases):
        self.cases, self._values = cases, {}

    def _run(self, device):
        cases = self.cases.values()
        table = np.ones((max(len(case.args[0]) for case in cases), len(cases), 3))
        for k, case in enumerate(cases):
            table[: len(case.args[0]), k, : len(case.args)] = np.transpose(case.args)

        def every(rows):
            return [case.library(*[*rows[k]][: len(case.args)]) for k, case in enumerate(cases)]

        values = np.asarray(gpuint.vectorize(every)(gpuint.whole(table, 2), device=device))
        return dict(zip(self.cases, values.T, strict=True))

    def check_values(self, name, device):
        if device not in self._values:
            self._values[device] = self._run(device)
        self.cases[name].check(self._values[device][name][: len(self.cases[name].args[0])])


def half_height(level):
    return 1e-6 * abs(level)


def time_at_level(g, level):
    """Return the length of all the windows in which g is within `half_height` of a level."""
    grid = np.linspace(A, B, 2001)
    total = 0
    for i in np.flatnonzero(np.diff(g(grid) > level)):
        low, high = grid[i : i + 2]
        for _ in range(34):
            root = (low + high) / 2
            low, high = (root, high) if (g(root) > level) == (g(low) > level) else (low, root)
        if abs(g(root) - level) < half_height(level):  # and not a jump or a pole
            total += 2 * half_height(level) * 2e-6 / abs(g(root + 1e-6) - g(root - 1e-6))
    return total


def check_bounds(functions, device):
    """Require that quad finds thin windows through each function of x, which runs from A to B."""
    places = np.random.default_rng(4).uniform(0.2, 2.8, 6)
    levels = np.transpose([g(places) for g in functions.values()])

    def windows(x, row):
        pairs = zip(functions.values(), row, strict=True)
        return [abs(g(x) - level) < half_height(level) for g, level in pairs]

    result = gpuint.quad(windows, A, B, (gpuint.whole(levels),), rtol=1e-4, device=device)
    found = np.asarray(result.value)
    for k, (name, g) in enumerate(functions.items()):
        expected = np.array([time_at_level(g, level) for level in levels[:, k]])
        assert np.all(abs(found[:, k] - expected) <= 1e-3 * expected), name


def slopes_of(f, x):
    """Return the derivatives of the list f(x), as rodas would have them."""

    def slopes(x):
        graph = x.graph
        variable = graph.new_variable()
        roots = [value.node for value in f(Real(graph, variable))]
        found = forward.differentiate(graph, roots, variable, lambda _: graph.literal(1))
        return [Real(graph, node) for node in graph.substitute(found, {variable: x.node})]

    with unoptimised():
        return gpuint.vectorize(slopes)(x, device="cpu")


def check_slopes(f):
    """Require the derivatives of the list f(x), within (0, 1), to match differences of SciPy's."""
    x, h = np.array([0.37, 0.61, 0.83]), 1e-4
    samples = np.array([[f(each + k * h) for each in x] for k in (-2, -1, 1, 2)], float)
    expected = np.tensordot([1, -8, 8, -1], samples, 1) / (12 * h)
    np.testing.assert_allclose(slopes_of(f, x), expected, 2e-8, 1e-10)
