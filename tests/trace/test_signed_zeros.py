"""Complex arithmetic on the axes, where the sign of a zero picks the side of a branch cut."""

import numpy as np
import pytest

import gpuint
from gpuint._ir.operations import Op
from gpuint._passes import zeros
from gpuint._quad.trace import trace_integrand
from gpuint._trace.tracing import trace_values
from tests.trace.harness import assert_close, expressions, grid, trace, unoptimised
from tests.trace.test_scalars import COMPLEX_FUNCTIONS, random_expression

REAL = [-2, -0.5, 0.5, 2]
ON_AXES = [complex(*p) for v in REAL for zero in (0.0, -0.0) for p in ((v, zero), (zero, v))]
Z, X, N = grid([*ON_AXES, 1 - 1j, -1 + 1j, -2 - 1j], [*REAL, 0.0], [-3.0, 2.0, 5.0])

STEPS = "({} + {})|({} - {})|({} * {})|({} / {})|(-{})|np.conj({})|{}**2|({})**3|({})**-2|({})**4"
LEAVES = ["z", "z", "x", "(1j * x)", "(-1j * x)", "(x + 0j)", "(z / 2j)", "(2 - z)", "(z * -1.0)"]

CHOSEN = """
    np.sqrt((-1j * x) ** 2)
    np.sqrt((1j * x) ** 2.0)
    np.sqrt((-1j * x) ** 3 - 1)
    np.log(z**n)
    np.log(-(z**20))
    np.sqrt(-((x + 3) ** z))
    np.sqrt(-(z**1.5) - 9)
    np.arctan(2j * x * (x + 5))
    np.arcsinh(z * 3 / -1.0)
    np.angle(-1j * z / (z * 1j))
    np.sqrt(np.sum(np.stack([z, z]), 0) - 9)
    np.sqrt(np.prod(np.stack([z, z]), 0) - 9)
    np.round(z, 1)
"""


def assert_numpys(got, f, line):
    with np.errstate(all="ignore"):
        expected = f(Z, X, N) + np.full(Z.shape, complex(-0.0, -0.0))
    is_finite = np.isfinite(expected) & np.isfinite(got)
    assert is_finite.mean() > 0.3 or not np.isfinite(expected).any(), line
    got, expected = got[is_finite], expected[is_finite]
    np.testing.assert_allclose(got, expected, 1e-12, 1e-14, err_msg=line)
    for a, b in [(got.real, expected.real), (got.imag, expected.imag)][: 1 + np.any(expected.imag)]:
        both = (a == 0) & (b == 0)
        assert np.array_equal(np.signbit(a[both]), np.signbit(b[both])), line


def interpret(f):
    """Compute the graph that would be compiled with NumPy's real functions, which is quicker."""
    (graph, recipe, *_), values = trace(f, Z, X, N), {}
    roots = zeros.prune(graph, recipe)
    for number in graph.reach(roots):
        op, operands, attribute, _ = graph[number]
        operation = str(op)
        if operation == "input":
            column = (Z, X, N)[attribute[0] - 2]
            values[number] = column.imag if attribute[1] else column.real
        elif not operands:
            values[number] = graph.numbers[attribute] if operation == "number" else float(attribute)
        else:
            with np.errstate(all="ignore"):
                function = np.where if operation == "select" else getattr(np, operation)
                values[number] = 1.0 * function(*map(values.get, operands))
    result = np.full(Z.shape, complex(0, -0.0))
    for part, root in zip((result.real, result.imag), roots, strict=False):
        part[:] = values[root]
    return result


@pytest.mark.parametrize("seed", range(3))
def test_random_arithmetic_has_numpys_zeros(seed):
    rng = np.random.default_rng(seed)
    lines = [random_expression(rng, STEPS, LEAVES, rng.integers(1, 4)) for _ in range(100)]
    for line, f in expressions("z, x, n", "\n".join(f"{line} * z" for line in lines)).items():
        assert_numpys(interpret(f), f, line)


def test_functions_keep_numpys_zeros():
    names = COMPLEX_FUNCTIONS.split()
    lines = [f"np.{name}({z})" for name in names for z in ("z", "-1j * (x + 1 / 8)", "z * -3.0")]
    for line, f in expressions("z, x, n", "\n".join(lines)).items():
        if "isfinite" not in line:
            assert_numpys(interpret(f), f, line)


def test_compiled_code_takes_numpys_side_of_each_cut(fast_device):
    functions = expressions("z, x, n", CHOSEN)
    together = gpuint.vectorize(lambda *point: [f(*point) for f in functions.values()])
    with unoptimised():
        columns = np.asarray(together(Z, X, N, device=fast_device)).T
    for column, (line, f) in zip(columns, functions.items(), strict=True):
        assert_numpys(column, f, line)


def test_an_integral_along_a_cut_keeps_to_its_side(fast_device):
    with unoptimised():
        result = gpuint.quad(lambda w: np.sqrt((-1j * w) ** 2), [0, -1], [1, 0], device=fast_device)
    assert_close(result.value, [-0.5j, 0.5j], 1e-12)


def test_an_integrand_without_a_cut_does_no_work_on_zeros():
    traced = trace_integrand(lambda x: x * np.exp(3j * x), [0, 1], [], 1, 1e-8, None, True)
    nodes = traced.graph.reach(zeros.prune(traced.graph, traced.recipe))
    operations = [str(traced.graph[n].op) for n in nodes if traced.graph[n].operands]
    assert sorted(operations) == ["cos", "multiply", "multiply", "multiply", "sin"]


def test_a_long_sum_does_no_work_on_zeros():
    phases = np.exp(1j * np.arange(100))
    traced = trace_values(lambda x: np.sum(phases * x), [gpuint.whole([1.0], 0)], True)
    nodes = traced.graph.reach(zeros.prune(traced.graph, traced.recipe))
    assert len(traced.graph.among(nodes, Op.MULTIPLY)) == 2
