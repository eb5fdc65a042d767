"""Headers like those that users' functions become, for the checks of kernels that include one.

Between them they hold every operation that a graph can, both sampled and enclosed.
"""

import functools
import re
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
from scipy import interpolate, special

import gpuint
from gpuint._base.context import setting
from gpuint._codegen import statements
from gpuint._compilers import kernels
from gpuint._ir.graph import Graph
from gpuint._ir.operations import INLINE, LIBRARY, SPECIAL, Op
from gpuint._ir.recipe import Recipe
from gpuint._launch import program
from gpuint._launch.retrace import with_rodas
from gpuint._trace.scipy import ufuncs

# The sample that completes each kernel. The library takes seconds, so only one has all of it.
USES = {
    "function/map.cu": "values",
    "quad/integrate_each.cu": "line",
    "quad/measure_panels.cu": "every_function",
    "quad/sample_panels.cu": "line",
    "quad/integrate_logs.cu": "evidence",
    "quad/measure_boxes.cu": "box",
    "qmc/sample_cube.cu": "path",
    "qmc/conclude.cu": "path",
    "qmc/sample_mixture.cu": "path",
    "qmc/guard_mixture.cu": "path",
    "ode/solve.cu": "stiff_system",
    "swarm/fly.cu": "objective",
    "fit/fit.cu": "model",
    "stencil/advance.cu": "stencil",
    "stencil/fuse.cu": "stencil",
}

# Kernels whose loop for the CPU is in another file.
ON_CPU = dict.fromkeys(
    ["quad/measure_panels.cu", "quad/sample_panels.cu"], "quad/integrate_each.cu"
)

KNOTS = np.linspace(0, 1, 20)
DATA = gpuint.whole(np.ones((2, 20)))
SURFACE = interpolate.RectBivariateSpline(KNOTS, KNOTS, np.eye(20))
SPOT = gpuint.psf.interpolant((0, 0.1), 1, focus=0)


def every_function(x: Any) -> Any:
    total = np.where(x > 0.5, x * (x - 1), 1 / x)
    own = {*SPECIAL, Op.SUM_ERROR, Op.PRODUCT_ERROR}
    for op in sorted(own, key=str):
        total += ufuncs.call(str(op), *[x] * len(op.operands.split()))
    for op in sorted(
        (LIBRARY | INLINE) - own - {Op.SELECT, Op.COMPLETED, Op.RAISE, Op.FROZEN}, key=str
    ):
        function = getattr(np, str(op), None) or getattr(special, str(op))
        total += function(*{"x": (x,), "a b": (x, 1 - x)}[op.operands])
    return total


def line(x: Any, k: Any, data: Any) -> Any:
    assert x > -1
    loops = np.sum(x * data) + np.prod(x + KNOTS) + np.max(x * data) + np.min(x - data)
    loops += special.logsumexp(x * data)
    loops += gpuint.quad(lambda t: np.exp(t - (x - k) ** 2) / np.cosh(t) * np.abs(t - x), 0, x)[0]
    loops += SURFACE.ev(k, np.log(x)) + np.searchsorted(data, x)
    return [loops + data[np.floor(x)], np.interp(x, KNOTS, KNOTS) * (k + 1j * x)]


def box(x: Any) -> Any:
    return (
        np.exp(-x @ x) * np.interp(x[2], KNOTS, KNOTS)
        + 1j * gpuint.quad(lambda t: SURFACE.ev(t, x[0]) * np.cos(t), 0, x[1]).value
    )


def path(u: Any, k: Any) -> Any:
    steps = np.cumsum(np.log(u))
    hidden = np.logaddexp(-((u[0] ** 2 - k) ** 2), np.floor(k / (1 - u[1]))) + np.any(u > k)
    return [steps[-1] + np.max(steps) * k, np.mean(np.cumprod(u)), hidden]


def values(x: Any, z: Any, data: Any) -> Any:
    many_numbers = np.polyval(np.arange(1.0, statements.NUMBERS_IN_JOB + 2).tolist(), x)
    inner = gpuint.quad(lambda t: np.interp(t, KNOTS, data) * special.j0(t) * np.sin(t), 0, x)
    shared = gpuint.fixed_quad(lambda t: x * np.cos(t), 0, 1, n=30).value
    shared += gpuint.grad(lambda p: gpuint.quad(lambda t: t * (t < p), 0, 1).value)(x)
    shared += gpuint.grad(SPOT)(x, x, x)
    return np.array([inner.value + inner.error, np.sin(z) + shared + many_numbers]) * KNOTS[:, None]


def forced(t: Any, y: Any, k: Any) -> Any:
    pulses = (t % 2 < k) + np.exp(-t * t) + np.sum(t > KNOTS) + np.interp(t, KNOTS, KNOTS)
    pulses += SURFACE.ev(t * t, y)
    return pulses - y * np.interp(y, KNOTS, KNOTS) + y / (k + y) + np.abs(y) ** k


TIMED: dict[str, Any] = {
    "t_eval": KNOTS,
    "event": lambda t, y, k: y[0] - np.sin(t),
    "points": [0.5],
}


def floor(t: Any, y: Any) -> Any:
    return y[0]


vars(floor)["jump"] = lambda t, y: -y
LEAPS: dict[str, Any] = {"events": [floor], "impulses": (KNOTS, 1), "t_eval": KNOTS}


def remembering(t: Any, y: Any) -> Any:
    return np.tanh(y) * gpuint.quad(lambda s: s * y[0], 0, t).value


def marginal(x: Any) -> Any:
    return gpuint.quad(lambda y: -x * y, 0, 1, log=True).value


def objective(x: Any) -> Any:
    with setting(with_rodas, True):
        large = gpuint.ode.solve(lambda t, y: -x[0] * y[::-1], (0, 1), KNOTS, **LEAPS)
    small = gpuint.ode.solve(remembering, (0, 1), [1, 2], atol=[1, 1])
    return np.sum(large.y) + small.y[0]


def kick(u: Any, v: Any, speed: Any, source: Any) -> Any:
    return u, v + speed * (u[1, 0] - u[0, -1]) + source


def drift(u: Any, v: Any, speed: Any, source: Any) -> Any:
    return u + v[0, 1].real, v


def network(t: Any, y: Any) -> Any:
    return np.eye(30) @ np.tanh(y) - y.mean()


def dense_group() -> Any:
    with setting(with_rodas, True):
        return gpuint.ode.solve(network, (0, 1), np.ones(30), **LEAPS)


def chain(t: Any, y: Any) -> Any:
    return np.roll(y, 1) - t * y


def series(x: Any, *terms: Any) -> Any:
    return sum(term * x**k for k, term in enumerate(terms))


GRID, SHEET = np.ones((2, 3), np.float32), np.eye(20)

CALLS: dict[str, Callable[[], Any]] = {
    "values": lambda: gpuint.vectorize(values)([0.0, 1.0], [1j, 2j], DATA),
    "line": lambda: gpuint.quad(line, 0, [1, 2], ([1, 2], DATA), points=[0.5]),
    "every_function": lambda: gpuint.quad(every_function, 0, 1),
    "evidence": lambda: gpuint.quad(marginal, 0, 1, log=True),
    "box": lambda: gpuint.cubature(box, [0, 0, 0], [1, 1, 1]),
    "path": lambda: gpuint.qmc.integrate(path, 0, [1] * 20, ([1, 2],), log=True),
    "stiff_system": lambda: gpuint.ode.solve(
        forced, (0, 1), [1, 2], ([1, 2, 3],), method="rodas", **TIMED
    ),
    "objective": lambda: gpuint.swarm.minimize(objective, [(0, 1)]),
    "model": lambda: gpuint.curve_fit(series, SHEET, SHEET, [1, 2], loss="poisson"),
    "stencil": lambda: gpuint.stencil.evolve(
        [kick, drift], (GRID, 1j * GRID), args=(KNOTS[:3], gpuint.stencil.per_step(KNOTS))
    ),
}

# Work that a GPU's threads share. For systems: part of a warp with both methods, and a block.
GROUPS: dict[str, list[Callable[[], Any]]] = {
    "ode/solve.cu": [
        dense_group,
        lambda: gpuint.ode.solve(chain, (0, 1), np.ones(200), atol=np.ones(200), method="rodas"),
    ],
    "fit/fit.cu": [lambda: gpuint.curve_fit(series, KNOTS, KNOTS, np.ones(9))],
}


class _EmittedError(Exception):
    """Ends a call before it compiles anything."""


def _excuse_unused_parameters(header: str) -> str:
    """Excuse the generated functions, whose signatures are fixed, but not what they include."""
    pragma = '#ifdef __GNUC__\n#pragma GCC diagnostic {} "-Wunused-parameter"\n#endif\n'
    warn, ignore = pragma.format("error"), pragma.format("ignored")
    return re.sub("#include .*\n", lambda line: warn + line[0] + ignore, header) + warn


def _header_of(
    call: Callable[[], Any], operations: set[Op], with_waves: bool = False, for_groups: bool = False
) -> bytes:
    find = program.find

    def stop(graph: Graph, recipe: Recipe) -> None:
        found = find(graph, recipe)
        if for_groups:
            shared = program.for_groups(found, graph, recipe)
            assert shared, "a sample for groups is solved by one thread"
            found = shared.program
        number = found.with_waves.number if with_waves else found.number
        operations.update(node.op for node in graph.nodes)
        raise _EmittedError(kernels.header_of(number))

    with mock.patch.object(program, "find", stop):
        try:
            call()
        except _EmittedError as emitted:
            return _excuse_unused_parameters(str(emitted)).encode()
    raise AssertionError("the call made no program")


@functools.cache
def _headers() -> dict[str, bytes]:
    operations: set[Op] = set()
    headers = {name: _header_of(call, operations, name == "values") for name, call in CALLS.items()}
    if missing := set(Op) - operations - {Op.POWER_PART}:  # which never reaches an emitter
        raise AssertionError(f"no sample function uses {sorted(map(str, missing))}")
    return headers


def sources_for(file: str) -> dict[str, bytes]:
    """Return the embedded sources, with a sample header if the kernel needs one."""
    sources = dict(kernels.sources())
    if kernels.needs_function(file):
        sources[kernels.FUNCTION_HEADER] = _headers()[USES[file]]
    return sources


def sources_for_groups(file: str) -> list[dict[str, bytes]]:
    """Return the same with each sample for groups, if the kernel has those. They are for GPUs."""
    is_system = file == "ode/solve.cu"
    headers = (_header_of(call, set(), for_groups=is_system) for call in GROUPS.get(file, []))
    return [{**kernels.sources(), kernels.FUNCTION_HEADER: header} for header in headers]
