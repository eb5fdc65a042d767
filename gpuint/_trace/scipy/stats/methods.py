"""The methods of SciPy's distributions of one variable: frozen or not, and its random variables."""

import sys
from functools import partial
from typing import Any

import numpy as np

from gpuint._base.errors import TraceError
from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import arrays, copies
from gpuint._trace.scalars import HALF, ONE, ZERO, lift, tnp
from gpuint._trace.scipy.stats import unlisted
from gpuint._trace.scipy.stats.distribution import Formula, evaluate
from gpuint._trace.scipy.stats.families import FAMILIES
from gpuint._trace.scipy.stats.operands import operand
from gpuint._trace.substitutes import replaces
from gpuint._trace.values import Value

_SAME = ("pdf", "logpdf", "pmf", "logpmf", "cdf", "logcdf")
_RENAMED = {"ccdf": "sf", "logccdf": "logsf", "icdf": "ppf", "iccdf": "isf"}
# The name of each method of a random variable, and of a distribution's.
_METHODS = {name: name for name in _SAME} | _RENAMED
# What an object may hold in place of its class's formulas.
_FORMULAS = {"_argcheck", "_get_support", *(f"_{name}" for name in _METHODS.values())}


def refuse(owner: object, method: str) -> TraceError:
    """Return the error for a method that has no formula here."""
    public, kind = vars(sys.modules["scipy.stats"]), type(owner)
    names = [k for k, each in public.items() if each is kind or type(each) is kind]
    own = getattr(owner, "name", None)  # a class may have several distributions
    name = f"scipy.stats.{own if own in names else names[0]}" if names else kind.__name__
    return blame.refuse(
        f"calls {name}.{method}, which cannot be traced. Wrap it with gpuint.tabulate, or use one "
        "of the distributions and methods in docs/stats.md"
    )


def _is_listed(distribution: Any) -> bool:
    """Say whether a distribution is one of `FAMILIES`, and has not been altered."""
    name = distribution.name
    model = getattr(sys.modules["scipy.stats"], name) if name in FAMILIES else None
    if type(distribution) is not type(model) or not _FORMULAS.isdisjoint(vars(distribution)):
        return False
    pair: tuple[Any, Any] = distribution, model
    return len({(each.a, each.b, each.shapes, repr(each.badvalue)) for each in pair}) == 1


def _traced(graph: Graph, name: str, method: str, formula: Formula, *arguments: object) -> Value:
    """Trace formula(method, x, shapes, loc, scale), given x, each shape, loc and scale."""
    given = [operand(graph, each, f"scipy.stats.{name}.{method}") for each in arguments]
    sizes = {getattr(each, "shape", ()) for each in given}
    shape = np.broadcast_shapes(*sizes) if len(sizes) > 1 else sizes.pop()
    with np.errstate(all="ignore"):
        y = arrays.lift(graph, formula(method, given[0], given[1:-2], *given[-2:]))
    return y if y.shape == shape else tnp.full_like(arrays.lazy(lift(graph, HALF), shape), y)


def _of_distribution(
    method: str, graph: Graph, distribution: Any, /, *arguments: object, **keywords: object
) -> Value:
    is_listed = _is_listed(distribution) and method in FAMILIES[distribution.name].methods()
    if not (is_listed or unlisted.has_formula(distribution, method)):
        raise refuse(distribution, method)
    name = distribution.name
    first = "q" if method in ("ppf", "isf") else "k" if hasattr(distribution, "pmf") else "x"
    if not arguments and first not in keywords:
        raise TypeError(f"scipy.stats.{name}.{method} needs its first argument, {first}")
    x, *others = arguments or [keywords.pop(first)]
    try:
        shapes, loc, scale = distribution._parse_args(*others, **keywords)
    except TypeError as error:
        raise TypeError(str(error).replace("_parse_args", f"scipy.stats.{name}.{method}")) from None
    loc = loc if len(others) > len(shapes) or "loc" in keywords else ZERO
    scale = scale if len(others) > len(shapes) + 1 or "scale" in keywords else ONE
    given = x, *shapes, loc, scale
    if is_listed:
        return _traced(graph, name, method, partial(evaluate, FAMILIES[name]), *given)
    try:
        return _traced(graph, name, method, partial(unlisted.density, distribution), *given)
    except Exception as error:
        if refusals := blame.refusals.get():
            refusals.clear()  # they name its insides
        raise refuse(distribution, method) from error


def _of_frozen(
    method: str, graph: Graph, frozen: Any, /, *arguments: object, **keywords: object
) -> object:
    """Pass a call on as SciPy does, since a subclass may have a method of its own."""
    if len(given := [*arguments, *keywords.values()]) != 1:
        raise TypeError(f"a frozen distribution's {method} takes one argument, not {len(given)}")
    return copies.call(getattr(frozen.dist, method), *given, *frozen.args, **frozen.kwds)


def _of_variable(
    own: str, graph: Graph, variable: Any, x: object, /, *others: object, **options: object
) -> Value:
    """Trace a method of a Normal or a Uniform."""
    stats, method = sys.modules["scipy.stats"], _METHODS[own]
    if type(variable) is stats.Uniform:
        name, loc, scale = "uniform", variable.a, variable.b - variable.a
    elif type(variable).__module__ == stats.Normal.__module__ and isinstance(
        variable, stats.Normal
    ):
        name, loc, scale = "norm", variable.mu, variable.sigma
    else:
        raise refuse(variable, own)
    if others or options or method not in FAMILIES[name].methods():
        raise refuse(variable, f"{own} with more than one argument" if others or options else own)
    return _traced(graph, name, method, partial(evaluate, FAMILIES[name]), x, loc, scale)


for _own, _method in _METHODS.items():
    _paths = [f"{kind}.{_method}" for kind in ("rv_continuous", "rv_discrete")]
    replaces("scipy.stats", *_paths)(partial(_of_distribution, _method))
    _paths = [f"rv_{kind}_frozen.{_method}" for kind in ("continuous", "discrete")]
    replaces("scipy.stats._distn_infrastructure", *_paths)(partial(_of_frozen, _method))
    replaces("scipy.stats", f"Normal.{_own}")(partial(_of_variable, _own))
