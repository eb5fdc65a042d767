"""What a record of a distribution holds, and SciPy's methods in terms of one.

The formulas are those of the standard form, in z = (x - loc) / scale and the shapes.
"""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gpuint._trace.arrays import MAX_UNROLLED
from gpuint._trace.scalars import INF, NAN, ONE, ZERO
from gpuint._trace.scipy.stats.operands import Operand, anywhere, is_traced, plus, special, where
from gpuint._trace.scipy.stats.terms import Terms
from gpuint._trace.values import current_graph, items_of

Formula = Callable[..., Operand]
Tails = dict[str, Formula]  # cdf, sf, logcdf and logsf, and ppf and isf if they are in closed form


def _are_positive(*shapes: Operand) -> list[Operand]:
    return [shape > ZERO for shape in shapes]


class Distribution(NamedTuple):
    """One family. Its formulas must hold at the support's ends, even at infinite ones."""

    support: Callable[..., tuple[Operand, Operand]]
    terms: Callable[..., Terms]  # of the density
    tails: Mapping[str, Formula]
    density: Formula | None = None  # times its first argument, if exp would be slower
    conditions: Callable[..., list[Operand]] = _are_positive  # that valid shapes meet
    is_discrete: bool = False

    def methods(self) -> list[str]:
        """Return the names of those that can be traced."""
        return [*(("pmf", "logpmf") if self.is_discrete else ("pdf", "logpdf")), *self.tails]


def _log_of_tail(tail: Formula, other: Formula) -> Formula:
    """Return log(tail), which keeps its digits near 0 as well, without a jump between two forms."""

    def formula(*operands: Operand) -> Operand:
        odds = other(*operands) / (own := tail(*operands))
        return where(odds == INF, np.log(own), -np.log1p(odds))

    return formula


def by_tails(cdf: Formula, sf: Formula, **others: Formula) -> Tails:
    """Return the methods of a distribution, given both its tails."""
    logs = {"logcdf": _log_of_tail(cdf, sf), "logsf": _log_of_tail(sf, cdf)}
    return {"cdf": cdf, "sf": sf} | logs | others


def by_hazard(hazard: Formula, inverse: Formula) -> Tails:
    """Return them, given the cumulative hazard -log(sf) and its inverse."""
    return by_tails(
        lambda *given: -np.expm1(-hazard(*given)),
        lambda *given: np.exp(-hazard(*given)),
        logsf=lambda *given: -hazard(*given),
        ppf=lambda q, *shapes: inverse(-np.log1p(-q), *shapes),
        isf=lambda q, *shapes: inverse(-np.log(q), *shapes),
    )


def by_log_odds(log_odds: Formula, **others: Formula) -> Tails:
    """Return them, given log(cdf / sf)."""
    return by_tails(
        lambda *given: special.expit(log_odds(*given)),
        lambda *given: special.expit(-log_odds(*given)),
        logcdf=lambda *given: -np.logaddexp(ZERO, -log_odds(*given)),
        logsf=lambda *given: -np.logaddexp(ZERO, log_odds(*given)),
        **others,
    )


def _of_negative(formula: Formula) -> Formula:
    return lambda z, *shapes: formula(-z, *shapes)


def _negated(formula: Formula) -> Formula:
    return lambda *given: -formula(*given)


def mirrored(tails: Tails) -> Tails:
    """Return the methods of -z, given some of those of z."""
    swaps = {"cdf": "sf", "logcdf": "logsf", "ppf": "isf"}
    swaps |= {new: old for old, new in swaps.items()}
    return {
        swaps[name]: (_negated if name in ("ppf", "isf") else _of_negative)(formula)
        for name, formula in tails.items()
    }


def symmetric(cdf: Formula, **others: Formula) -> Tails:
    """Return those of a distribution that is its own mirror image."""
    return by_tails(cdf, _of_negative(cdf), **others, **mirrored(others))


def nan_unless(conditions: Sequence[Operand]) -> Operand:
    """Return 0 or NaN, to be added. A choice between the result and NaN would be a jump."""
    traced = [each for each in conditions if is_traced(each)]
    fixed = functools.reduce(operator.and_, [x for x in conditions if not is_traced(x)], True)
    if not traced:
        return where(fixed, ZERO, NAN)
    return where(functools.reduce(operator.and_, traced), where(fixed, ZERO, NAN), NAN)


def is_finite_somewhere(end: Operand) -> bool:
    """Say whether an end of the support may cut anything off."""
    return is_traced(end) or anywhere(abs(end) < INF)


def _density(
    family: Distribution,
    is_log: bool,
    z: Operand,
    shapes: Sequence[Operand],
    scale: Operand,
    nan: Operand,
) -> Operand:
    if family.density and not is_log:
        y = family.density(plus(1 / scale, nan), z, *shapes)
    else:
        divides = is_traced(scale) and not is_log  # which is quicker than a logarithm
        log_factor = ZERO if divides or scale is ONE else -np.log(scale)
        terms = family.terms(z, *shapes).times(plus(log_factor, nan))
        y = terms.logarithm() if is_log else terms.density() / scale if divides else terms.density()
    low, high = family.support(*shapes)
    nothing = plus(-INF if is_log else ZERO, nan)
    y = where(z < low, nothing, y) if is_finite_somewhere(low) else y
    y = where(z > high, nothing, y) if is_finite_somewhere(high) else y
    return where((np.floor(z) < z) | (z == INF), nothing, y) if family.is_discrete else y


def _tail(family: Distribution, method: str, z: Operand, shapes: Sequence[Operand]) -> Operand:
    low, high = family.support(*shapes)
    if family.is_discrete:
        ends = (ZERO, ONE) if method in ("cdf", "sf") else (-INF, ZERO)
        below, above = ends if method.endswith("cdf") else ends[::-1]
        inside = family.tails[method](np.floor(z), *shapes)
        return where(z < low, below, where(z >= high, above, inside))
    z = np.maximum(z, low) if is_finite_somewhere(low) else z
    z = np.minimum(z, high) if is_finite_somewhere(high) else z
    return family.tails[method](z, *shapes)


def note_edge(x: Operand, end: Operand, loc: Operand, scale: Operand) -> None:
    """Tell an integral of an end of the support, which is rounded as SciPy's `support` has it."""
    graph, sizes = current_graph(), map(np.size, (x, end, loc, scale))
    if graph is not None and graph.is_in_integrand and max(sizes) <= MAX_UNROLLED:
        gap = x - plus(ZERO if end is ZERO else end * scale, loc)
        if is_traced(gap) and items_of(gap).size == gap.size:
            graph.edges += [item.node for item in items_of(gap).flat]


def evaluate(
    family: Distribution,
    method: str,
    x: Operand,
    shapes: Sequence[Operand],
    loc: Operand = ZERO,
    scale: Operand = ONE,
) -> Operand:
    """Return what SciPy's method does, but for axes along which that is constant."""
    conditions = [*family.conditions(*shapes), scale > ZERO]
    if method in ("ppf", "isf"):
        first, last = family.support(*shapes)[:: 1 if method == "ppf" else -1]
        z = where(x == ZERO, first, where(x == ONE, last, family.tails[method](x, *shapes)))
        nan = nan_unless([*conditions, x >= ZERO, x <= ONE])
        return plus(plus(z if scale is ONE else z * scale, loc), nan)
    z = x if loc is ZERO else x - loc
    z = z if scale is ONE else z / scale
    nan = nan_unless([*conditions, z == z] if family.is_discrete else conditions)
    for end in filter(is_finite_somewhere, () if family.is_discrete else family.support(*shapes)):
        note_edge(x, end, loc, scale)
    if method in family.tails:
        return plus(_tail(family, method, z, shapes), nan)
    return _density(family, method.startswith("log"), z, shapes, scale, nan)
