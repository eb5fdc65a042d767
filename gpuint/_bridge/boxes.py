"""`cubature` and `qmc.integrate`, which are differentiated under the integral sign.

A value and its derivatives are one vector integrand. Limits that may move are mapped to a fixed
box, whose origin and scales then are arguments like any other.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint import _quad, qmc
from gpuint._base.numbers import as_seed
from gpuint._base.result import Result
from gpuint._bridge.arguments import Arguments, named_args
from gpuint._bridge.library import Library, precision
from gpuint._bridge.operation import Form, deliver, placeholder, view
from gpuint._bridge.rows import Block, Group, Orders, Row, scatter, worst
from gpuint._bridge.source import rehearse
from gpuint._bridge.traced import COUNT, STATUS, Request
from gpuint._device import watched
from gpuint._device.array import DeviceArray
from gpuint._ir.expressions import Expr, total
from gpuint._ir.operations import Op
from gpuint._launch import seeds
from gpuint._launch.jit import Function
from gpuint._passes import edges
from gpuint._passes.switches import over_loops
from gpuint._trace import arrays, branches, frameworks, raising
from gpuint._trace.arguments import Whole, as_box, box_limits
from gpuint._trace.scalars import ONE, ZERO, Exact, Real, tnp
from gpuint._trace.values import Value, items_of

_Solver = Callable[..., Result]
_LIMITS = 2  # the values that come before the integrand's args
_INSIDE = Exact(0.3819660112501051)  # of a side: where no edge is likely to lie
_HAS_JUMP = (
    "f jumps at a place that moves with the parameter or with a limit: at a pole, at the end of a "
    "domain, or within rounding. Only quad follows such an edge, so nest calls of that"
)


class _OnBox(Request):
    """An integral over a box, given as vectors even if f takes a number."""

    def __init__(self, name: str, solver: _Solver, options: dict[str, Any]) -> None:
        super().__init__(options.pop("device", None), options.pop("progress", None))
        self.name, self._solver, self._options = name, solver, options
        self._is_log = bool(options.get("log"))
        self._is_mapped = self._takes_number = False

    def kind(self) -> tuple[bool, bool, bool]:
        return self._is_log, self._is_mapped, self._takes_number

    def adapt(self, f: Function, arguments: Arguments, met: frameworks.Met) -> Function:
        g, (is_log, is_mapped, takes_number) = super().adapt(f, arguments, met), self.kind()

        def integrand(x: Any, *args: Any) -> Any:
            if not is_mapped:
                return g(x[0] if takes_number else x, *args)
            origin, scale, *own = args
            x = origin + scale * x
            y = branches.explore(x.graph, lambda: g(x[0] if takes_number else x, *own))
            return y + tnp.sum(tnp.log(scale)) if is_log else y * tnp.prod(scale)

        return integrand

    def solve(self, f: Function, values: Sequence[Any], device: str, **changes: Any) -> Result:
        lower, upper, *args = values
        options = {**self._options, **changes, "device": device, "progress": self.progress}
        return self._solver(f, lower.array, upper.array, tuple(args), **options)

    def forms(self) -> list[Form]:
        plan = self.source.plan
        return [self.form(plan.shape, plan.dtype.kind == "c"), STATUS, self.form(plan.shape), COUNT]

    def fill(self, values: Sequence[Any], outputs: Sequence[DeviceArray], device: str) -> None:
        self._deliver(self.solve(self.source.pinned, values, device), outputs)

    def _deliver(self, result: Result, outputs: Sequence[DeviceArray]) -> None:
        self.message = result.message
        for output, name in zip(outputs, ("value", "status", "error", "nfev"), strict=True):
            deliver(output, getattr(result, name))

    def _integrate(self, row: Row, values: Sequence[Any], device: str, logs: Any) -> Result:
        """Integrate a row. With `log`, the integrand is divided by its integral, exp(logs)."""
        groups = [tuple(k and k - _LIMITS + 1 for k in group) for group in row.groups]
        f, own = self.source.pinned.function, self.source.plan.shape
        f = functools.partial(_normalised, f) if self._is_log else f
        make = functools.partial(functools.partial, _row, self.name, f, groups)
        g = self.source.derived(row.groups, make)
        if not self._is_log:
            return self.solve(g, [*values, *values[:_LIMITS]], device)
        return self.solve(g, [*values, Whole(logs, len(own)), *values[:_LIMITS]], device, log=False)

    def plan_jacobians(self, orders: Orders, values: Sequence[Any]) -> None:
        shape = (*self.arguments.batch_of(values), *self.source.plan.shape)
        logs = placeholder(Form(shape, np.dtype(float)))
        for row in self.rows(orders):
            rehearse(functools.partial(self._integrate, row, values, "cpu", logs))

    def rows(self, orders: Orders) -> list[Row]:
        if self._is_log and len(orders) > 1:
            raise TypeError(f"{self.name} with log=True has first derivatives only")
        return super().rows(orders)

    def fill_jacobians(
        self, orders: Orders, values: Sequence[Any], outputs: Sequence[DeviceArray], device: str
    ) -> None:
        rows, logs, status = self.rows(orders), None, None
        if self._is_log:
            result = self.solve(self.source.pinned, values, device)
            self._deliver(result, [outputs[0], *outputs[-3:]])
            logs, status = result.value, result.status
            logs = logs if isinstance(logs, DeviceArray) else np.asarray(logs)
        for row in rows:
            result = self._integrate(row, values, device, logs)
            for block in row.blocks[self._is_log and row.has_value :]:
                _scatter_parts(outputs[block.output], result.value, row.width, block)
            if status is None:
                status, self.message = result.status, result.message
                parts = 1 + (outputs[0].dtype.kind == "c")
                scatter(outputs[-2], result.error, parts * row.width, Block(0, 0, (), ()))
                deliver(outputs[-1], result.nfev)
            elif not result.success:
                status, self.message = worst(status, result.status, device), result.message
        deliver(outputs[-3], status)

    def result(self, library: Library, f: Function, lower: Any, upper: Any, args: Any) -> Result:
        """Make the call."""
        given, named = {"lower": lower, "upper": upper}, named_args(args)
        if library.holds([lower, upper]):
            like = library.asarray(lower if library.holds(lower) else upper, "lower")
            given = {name: library.asarray(end, name, like) for name, end in given.items()}
        forms = (placeholder(library.form(x)) if library.owns(x) else x for x in given.values())
        ends, dimensions, _ = as_box(*forms, ())  # type: ignore[call-arg]
        if dimensions is None and self.name == "cubature":
            raise ValueError("lower and upper are numbers, but need one limit for each dimension")
        self._takes_number = dimensions is None
        limits = box_limits(ends, dimensions or 1)
        if library.holds([lower, upper]):
            pairs = zip(given.values(), limits, strict=True)
            vectors = [library.xp.broadcast_to(end, limit.array.shape) for end, limit in pairs]
            if any(map(watched.watcher, vectors)):
                self._is_mapped, (*vectors, origin, scale) = True, _mapped(library, *vectors)
                named = {"the origin": Whole(origin, 1), "the scales": Whole(scale, 1), **named}
            limits = [Whole(vector, 1) for vector in vectors]
        own = dict(zip(given, limits, strict=True))
        value, status, error, nfev = self.answer(library, f, own, named)
        return Result(value, error, status, ~status.any(), self.message, nfev)


def _mapped(library: Library, lower: Any, upper: Any) -> tuple[Any, Any, Any, Any]:
    """Return limits that depend only on which ends are infinite, and x's origin and scales."""
    xp, dtype = library.xp, precision(library.form(end).dtype for end in (lower, upper))
    lower, upper = library.astype(lower, dtype), library.astype(upper, dtype)
    has_lower, has_upper = ~xp.isinf(lower), ~xp.isinf(upper)
    has_both = has_lower & has_upper

    def fixed(end: Any, is_finite: Any, place: Any) -> Any:
        return library.astype(xp.where(is_finite, place, xp.where(end > 0, np.inf, -np.inf)), dtype)

    box = fixed(lower, has_lower, 0.0), fixed(upper, has_upper, library.astype(has_both, dtype))
    origin = xp.where(has_lower, lower, xp.where(has_upper, upper, 0))
    return *box, origin, xp.where(has_both, upper - lower, 1)


def _normalised(f: Function, x: Value, *args: Any) -> Value:
    """Return exp(f) over its integral, whose logarithm is the last argument."""
    return tnp.exp(branches.explore(x.graph, lambda: f(x, *args[:-1])) - args[-1])


def _point_in(lower: Any, upper: Any) -> Any:
    has_lower, has_upper = tnp.isfinite(lower), tnp.isfinite(upper)
    start = tnp.where(has_lower, lower, tnp.where(has_upper, upper, ZERO))
    length = tnp.where(
        has_lower & has_upper, upper - lower, tnp.sign(tnp.where(has_lower, upper, lower))
    )
    return start + _INSIDE * length


def _mask(name: str, x: Value) -> int:
    """Return the binders of the sample."""
    return x.graph.bits([x.graph.add(Op.POINT)] if name != "cubature" else _nodes(x))


def _without_moving_edges(name: str, f: Function, x: Value, *args: Any) -> Value:
    y = branches.explore(x.graph, lambda: f(x, *args))
    edges.refuse_moving_edges(x.graph, _nodes(y), _mask(name, x), name)
    return y


def _across_jump(name: str, f: Function, point: Value, x: Value, *args: Any) -> Value:
    """Return 1, but fail if a latent jump lies between x and a point of the box."""
    graph = x.graph
    is_sample = graph.new_variable()
    either = tnp.where(Real(graph, is_sample) > ZERO, x, point)
    y = branches.explore(graph, lambda: f(either, *args))
    roots = _nodes(tnp.sum(y) if y.shape else y)
    sides, outside = edges.latent_jumps(graph, roots, _mask(name, x)), graph.bits(roots)
    here, there = (graph.substitute(sides, {is_sample: graph.literal(k)}) for k in (1, 0))
    changes = (
        Op.LESS(Expr(graph, a) * Expr(graph, b), 0) for a, b in zip(here, there, strict=True)
    )
    count = total(Expr(graph, over_loops(graph, Op.SUM, each.node, outside)) for each in changes)
    if count is None:
        return arrays.lift(graph, ONE)
    unknown = Expr(graph, raising.flagged(graph, _HAS_JUMP, (count > 0).node))
    return Real(graph, Op.SELECT(count > 0, unknown, 1).node)


def _nodes(value: Value) -> list[int]:
    return [node for item in items_of(value).flat for node in arrays.nodes_of(item)]


def _row(name: str, f: Function, groups: Sequence[Group], x: Value, *args: Any) -> Value:
    """Return f's value and derivatives as real parts. A complex f has an axis for its two parts.

    The imaginary parts only set the scale of the tolerance. So a derivative that is 0 is judged by
    the integral itself, over the size of its argument if that exceeds 1. The limits end the args.
    """
    graph, given, box = x.graph, (x, *args[:-_LIMITS]), args[-_LIMITS:]

    def parts(*given: Any) -> Value:
        y = branches.explore(graph, lambda: f(*given))
        return arrays.stack(graph, [y.real, y.imag], -1) if y.dtype.kind == "c" else y

    y, g, weights = branches.explore(graph, lambda: f(*given)), parts, arrays.lift(graph, ONE)
    for group in groups:
        g = functools.partial(
            seeds.side_by_side, functools.partial(_without_moving_edges, name, g), group
        )
        sizes = [ONE if k is None else tnp.maximum(abs(given[k]), ONE) for k in group]
        factor = arrays.lift(graph, sizes[0])
        if len(group) > 1:
            items = (items_of(arrays.unroll(arrays.lift(graph, size))).flat for size in sizes)
            factor = arrays.stack(graph, [item for each in items for item in each])
        weights = weights[(..., *[None] * factor.ndim)] / factor if weights.shape else ONE / factor
    is_complex, new_axes = y.dtype.kind == "c", (..., *[None] * weights.ndim)
    size = (y.real + y.imag)[..., None] if is_complex else y
    scales = size[new_axes] * weights
    if all(group[0] is None for group in groups):  # the value is judged as it would be alone
        is_value = np.arange(weights.size).reshape(weights.shape) == 0
        other = arrays.stack(graph, [y.imag, y.real], -1)[new_axes] if is_complex else ZERO
        scales = tnp.where(is_value, other, scales)
    places = sorted({k for group in groups for k in group if k is not None})
    check = functools.partial(_across_jump, name, f, _point_in(*box))
    return arrays.from_parts(g(*given) * seeds.evaluate(check, [None, *places], *given)[0], scales)


def _scatter_parts(output: DeviceArray, result: Any, width: int, block: Block) -> None:
    """Copy the real parts of a block. For a complex output, each part has its own row."""
    if output.dtype.kind == "c":
        real = np.dtype(f"f{output.dtype.itemsize // 2}")
        output = view(output, 0, (2 * output.size,), (real.itemsize,), real)
        block = block._replace(shape=(*block.shape, 2), strides=(*block.strides, width))
        width *= 2
    scatter(output, result, width, block)


def cubature(
    library: Library, f: Function, lower: Any, upper: Any, args: Any = (), **options: Any
) -> Result:
    """`gpuint.cubature`, with derivatives by `lower`, `upper` and `args`."""
    return _OnBox("cubature", _quad.cubature, options).result(library, f, lower, upper, args)


def integrate(
    library: Library, f: Function, lower: Any, upper: Any, args: Any = (), **options: Any
) -> Result:
    """`gpuint.qmc.integrate`, with derivatives by `lower`, `upper` and `args`."""
    if options.get("client") is not None:
        raise TypeError(f"client is given, but gpuint.{library.name} runs where its arrays are")
    options["rng"] = as_seed(options.get("rng"))  # so that derivatives see the value's points
    return _OnBox("qmc.integrate", qmc.integrate, options).result(library, f, lower, upper, args)
