"""Tracing a model at one of its points: the row of its Jacobian, and its share of the cost."""

import contextlib
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from gpuint._base.aliases import Shape
from gpuint._base.errors import TraceError
from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._ir.recipe import Fitting, Recipe
from gpuint._launch import seeds
from gpuint._launch.jit import Function
from gpuint._trace import arrays, branches, copies
from gpuint._trace.arguments import MAX_WHOLE_DIMS, Rebound, Whole
from gpuint._trace.scalars import Real, tnp
from gpuint._trace.tracing import Trace, record, tracer_of
from gpuint._trace.values import Value, items_of

BAD_DATA = "the data cannot be fitted"  # the first of a graph's errors: GI_BAD_DATA
_REFUSALS = TypeError, ValueError, IndexError, AttributeError  # of a function to take a traced x


class Model(NamedTuple):
    """A user's function, and how it is compared with the data."""

    f: Function
    parameters: int
    is_tuple: bool  # whether x is one of several values
    is_poisson: bool
    is_single: bool
    omits_nan: bool

    def at(self, x: Sequence[Any], *parameters: Any) -> Any:
        """Call it, given the parts of x."""
        return copies.call(self.f, tuple(x) if self.is_tuple else x[0], *parameters)


def _as_traced(values: Sequence[Any]) -> list[Any]:
    """Mark the arrays that serve all fits, so that f gets tracers for them too."""
    return [
        Rebound(*x) if type(x) is Whole and not x.batch and x.ndim <= MAX_WHOLE_DIMS else x
        for x in values
    ]


def shape_of(model: Model, x: Sequence[Any]) -> Shape:
    """Return that of the model's values, given the classified parts of x."""

    def make(x: Sequence[Any], graph: Graph) -> Trace:
        graph.is_fit = True
        inputs: list[Whole] = []
        seen = [tracer_of(graph, each, inputs) for each in x]
        parameters = [Real(graph, graph.parameter(1.0)) for _ in range(model.parameters)]
        value = branches.explore(graph, lambda: model.at(seen, *parameters))
        return Trace(graph, Recipe((), 0, False), inputs, value.shape, 1, False)

    try:
        return record(functools.partial(make, x)).shape
    except TraceError:  # as in `trace_model`
        with contextlib.suppress(*_REFUSALS):
            return record(functools.partial(make, _as_traced(x))).shape
        raise


def _at(value: Value, indices: Sequence[int]) -> Expr:
    """Return the item of an array at a point. Its axes are the last of the data's, or 1 long."""
    graph, own = value.graph, indices[len(indices) - value.ndim :]
    for index in own:
        lazily = arrays.is_lazy(value, 0) or value.shape[0] == 1
        rest = [slice(None)] * (value.ndim - 1)
        if lazily:
            value = arrays.pick(
                value, [Real(graph, index, "i") if value.shape[0] > 1 else 0, *rest]
            )
        else:
            value = value[Real(graph, index, "i")]
    return Expr(graph, arrays.nodes_of(arrays.first_item(value))[0])


_Terms = tuple[Expr | None, Expr, Expr, Expr]  # the weight, residual, cost, and size of the datum


def _of_counts(mean: Expr, y: Expr, is_last: Expr) -> _Terms:
    """Return a point's terms under Poisson's likelihood, whose cost is half the deviance.

    Steps take its curvature, y / mean² (Laurence and Chromy, 2010), but not much less than Fisher's
    1 / mean. Only the covariance takes that, since it would hold a mean of almost 0 where it is.
    Nor do they take far more, or such a mean would only double at each step towards its count.
    """
    inverse, is_seen = 1 / mean, y > 0
    ratio = Op.SELECT(is_seen, y * inverse, 0)
    observed = Op.SELECT(is_seen, Op.MINIMUM(ratio, 1e4) * inverse, 0)
    curvature = Op.MAXIMUM(observed, Op.MINIMUM(inverse, 0.25) * 0.25)
    weight = Op.SQRT(Op.SELECT(is_last, Op.SELECT(mean > 1e-30, inverse, 1e30), curvature))
    residual = Op.SELECT(is_seen, (y - mean) * inverse, -1) / weight
    cost = Op.SELECT(is_seen, y * Op.LOG(ratio), 0) - (y - mean)
    cost, size = (Op.SELECT(Op.LESS(x, 0), math.nan, z) for x, z in ((mean, cost), (y, y)))
    return weight, residual, cost, size


def _of_squares(value: Expr, y: Expr, sigma: Expr | None = None) -> _Terms:
    if sigma is None:
        return None, y - value, 0.5 * ((y - value) * (y - value)), y * y
    weight = 1 / sigma
    residual, datum = (y - value) * weight, y * weight
    return weight, residual, 0.5 * (residual * residual), datum * datum


def _is_missing(
    graph: Graph, data: Sequence[Expr], x: Sequence[Any], shape: Shape, indices: Sequence[int]
) -> Expr:
    """Say whether the data have NaN at a point, or any of the coordinates that it has in x."""
    marks = [Op.ISNAN(each) for each in data]
    for each in (arrays.lift(graph, each, 0) for each in x if getattr(each, "ndim", 0)):
        tail = each.shape[-len(shape) :]
        if each.dtype.kind == "f" and all(
            a in (1, b) for a, b in zip(tail[::-1], shape[::-1], strict=False)
        ):
            flags = tnp.isnan(each)
            for _ in range(each.ndim - len(shape)):
                flags = flags.any(axis=0)
            marks.append(_at(flags, indices))
    return functools.reduce(Expr.__or__, marks)


def _trace(model: Model, values: Sequence[Any], has_sigma: bool) -> tuple[Trace, bool]:
    """Return the trace, and whether one formula serves all points."""
    shape, is_lazy = values[3].array.shape[len(values[3].batch) :], True

    def make(graph: Graph) -> Trace:
        nonlocal is_lazy
        graph.is_fit = True
        graph.errors.append(BAD_DATA)
        inputs: list[Whole] = [*values[:3]]
        seen = [tracer_of(graph, each, inputs) for each in values[3:]]
        x = seen[1 + has_sigma :]
        parameters = tuple(graph.new_variable() for _ in range(model.parameters))
        value, *slopes = seeds.evaluate(
            functools.partial(model.at, x),
            [None, *range(len(parameters))],
            *(Real(graph, each) for each in parameters),
            copies_nan=False,
        )
        _check(value, shape)
        is_lazy = items_of(value).size == 1
        indices = tuple(graph.new_variable() for _ in shape)
        y, *sigma = (_at(each, indices) for each in seen[: 1 + has_sigma])
        mean, is_last = _at(value, indices), graph.new_variable()
        weight, *terms = (
            _of_counts(mean, y, Expr(graph, is_last))
            if model.is_poisson
            else _of_squares(mean, y, *sigma)
        )
        row = [_at(each, indices) * weight if weight else _at(each, indices) for each in slopes]
        row += [*terms, y.constant(1)]
        if model.omits_nan:
            is_missing = _is_missing(graph, [y, *sigma], x, shape, indices)
            row = [Op.SELECT(is_missing, 0, each) for each in row]
        lengths = tuple(graph.place(graph.length(length)) for length in shape)
        fitting = Fitting(parameters, is_last, indices, lengths, model.is_poisson, model.is_single)
        recipe = Recipe(tuple((each.node,) for each in row), len(inputs), True, fitting=fitting)
        return Trace(graph, recipe, inputs, (len(parameters),), 1, False)

    return record(make), is_lazy


def _check(value: Value, shape: Shape) -> None:
    if value.dtype.kind == "c":
        raise TypeError(
            "f returns complex values, but a model must be real. Stack their real and imaginary "
            "parts, and those of y"
        )
    pairs = zip(value.shape[::-1], shape[::-1], strict=False)
    if value.ndim > len(shape) or any(own not in (1, length) for own, length in pairs):
        raise ValueError(f"f returns shape {value.shape}, but the data of one fit have {shape}")


def trace_model(model: Model, values: Sequence[Any], has_sigma: bool) -> Trace:
    """Trace it, given p0, the two bounds, y, any sigma and the parts of x, all classified.

    An x on the host is a NumPy array, as in SciPy. But a short one gives each point a formula of
    its own, and then it is better traced too, if the function allows that.
    """
    traced = [*values[:4], *_as_traced(values[4:])]
    try:
        trace, is_lazy = _trace(model, values, has_sigma)
    except TraceError:  # NumPy overlooks tracers in a list, unless another argument is one
        with contextlib.suppress(*_REFUSALS):
            return _trace(model, traced, has_sigma)[0]
        raise
    if not is_lazy and any(a is not b for a, b in zip(traced, values, strict=True)):
        with contextlib.suppress(*_REFUSALS):
            other, is_lazy = _trace(model, traced, has_sigma)
            return other if is_lazy else trace
    return trace
