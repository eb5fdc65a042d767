"""An iterated integral, as `quad` of a function that calls `quad`: one level for each variable."""

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpuint._base.aliases import Shape
from gpuint._base.result import Result
from gpuint._launch.jit import Function, plain
from gpuint._quad.problems import Quadrature

if TYPE_CHECKING:
    from gpuint._ir.graph import Graph
    from gpuint._trace.tracing import Trace

Posed = tuple[Quadrature, tuple[Any, ...]]  # with its values for `leading`


class Level(NamedTuple):
    """One variable. Each function here is the user's, and takes the outer variables."""

    name: str  # of its range
    problem: Quadrature
    labels: tuple[str, ...]  # of its leading values
    limits: tuple[Function | None, Function | None]  # as in tplquad: each replaces a value
    range: Function | None = None  # as in nquad: it replaces both
    options: Function | None = None  # with `pose`, it replaces the problem
    pose: Callable[[Any, Any, Any], Posed] | None = None  # given the limits and those options


def _identity(f: Function | None) -> Hashable:
    """Return the same for a lambda each time that its line is run, if it has captured nothing."""
    if type(f) is FunctionType and not (f.__closure__ or f.__defaults__ or f.__kwdefaults__):
        return f.__code__, id(f.__globals__)
    return f if isinstance(f, Hashable) else object()


@dataclasses.dataclass(slots=True)
class Iterated(Quadrature):
    """Its own fields are those of the first level, which is the outermost."""

    name: str = ""
    levels: tuple[Level, ...] = ()

    @property
    def leading(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(label for level in self.levels for label in level.labels)

    def kind(self, shape: Shape) -> Hashable:
        return self.name, *(
            (
                x.problem.kind(shape),
                x.problem.goal,
                *map(_identity, (*x.limits, x.range, x.options)),
            )
            for x in self.levels
        )

    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> "Trace":
        outermost, integrand = self._outermost(f)
        return outermost.trace(integrand, shape, values)

    def nest(self, graph: "Graph", f: Function, given: Sequence[Any]) -> Result:
        outermost, integrand = self._outermost(f)
        return outermost.nest(graph, integrand, given)

    def _outermost(self, f: Function) -> tuple[Quadrature, Function]:
        """Return a plain problem, and its function, whose args begin with the inner values."""
        first, *inner = self.levels
        count, ends = sum(len(level.labels) for level in inner), list[Any]()

        def limits(a: Any, b: Any, *rest: Any) -> Sequence[Any]:
            ends[:] = _limits(first, a, b, (), rest[count:])
            return ends

        def integrand(x: Any, *rest: Any) -> Any:
            share = _share(self.goal[1], x, *ends)
            return _integrand(f, inner, rest[:count], (x,), rest[count:], share)

        return dataclasses.replace(first.problem, form=self.form._replace(limits=limits)), integrand


def _share(atol: Any, x: Any, a: Any, b: Any) -> Any:
    """Return a tolerance for the inner integral at x, whose integral is at most `atol` / 8."""
    from gpuint._trace.scalars import INF, tnp

    if isinstance(atol, float) and atol == 0:
        return atol
    width = abs(b - a)
    return atol / 8 / tnp.where(width < INF, width, np.pi * (1 + x * x))


def _limits(level: Level, a: Any, b: Any, outer: Sequence[Any], args: Sequence[Any]) -> list[Any]:
    """Trace a level's limits, given its two values as tracers."""
    from gpuint._quad.trace import limits_from

    if level.range:
        return limits_from(a.graph, plain(level.range), (*outer, *args), level.name, (2,))
    return [
        limits_from(a.graph, plain(f), outer[::-1], label, ())[0] if f else value
        for f, value, label in zip(level.limits, (a, b), level.labels, strict=False)
    ]


def _integrand(
    f: Function,
    levels: Sequence[Level],
    values: Sequence[Any],
    outer: tuple[Any, ...],
    args: Sequence[Any],
    share: Any,
) -> Any:
    """Trace f's integral over some levels, given their values and the variables outside them."""
    from gpuint._quad.trace import limit_of, quad
    from gpuint._trace import copies
    from gpuint._trace.arguments import Whole

    if not levels:
        return copies.call(f, *outer, *args)
    level, count = levels[0], len(levels[0].labels)
    graph = outer[0].graph
    a, b = _limits(level, limit_of(graph, values[0]), limit_of(graph, values[1]), outer, args)
    problem, own = level.problem, (a, b, *values[2:count])
    if level.options and level.pose:
        problem, own = level.pose(a, b, copies.call(plain(level.options), *outer, *args))
    elif problem.form.points:
        own = (*own[:-1], Whole(own[-1], 1))
    rtol, atol, limit = problem.goal
    if not isinstance(share, float):
        atol = np.minimum(share, atol) if atol else share

    def integrand(x: Any) -> Any:
        return _integrand(f, levels[1:], values[count:], (x, *outer), args, _share(atol, x, a, b))

    options = problem.points, problem.guard, problem.form
    return quad(graph, integrand, own, (rtol, atol, limit), *options).value
