"""Where the operations of an integrand on the cube switch or saturate: see csrc/qmc/transitions.h.

Terms that cancel, as in 1 - tanh(z)^2, leave a feature that no one of them has. But it lies where
some operation's key is 0, or at a table's knot.
"""

from collections.abc import Sequence
from typing import NamedTuple

from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.operations import CHOICES, LIBRARY, Op
from gpuint._ir.records import Family, Trait
from gpuint._passes.terms import Terms

_MIDDLES = {Op.FLOOR: 0.5, Op.TRUNC: 0.5, Op.RINT: 0.0, Op.CEIL: -0.5}  # of what rounds to 0
_DISTORTING = {Op.TABLE, *(op for op in LIBRARY if op.family is not Family.LOGARITHM)}


class Key(NamedTuple):
    """The C for a key, in which `{0}` and so on are the values of some nodes."""

    formula: str
    nodes: Sequence[int]
    scale: int = 0  # over which the operation changes, if it has one
    length: int | None = None  # for a read of an array: the node of its axis's length


def find(graph: Graph, terms: Terms) -> dict[int, Key]:
    """Return the key of each node that has one, unless `terms` show all that could hide."""
    keys = {number: key for number in terms.nodes if (key := _key(graph, terms, number))}
    distorted, has_background = _distorted(graph, terms), bool(terms.backgrounds)
    corners, poles = [], 0
    for number in keys:
        op, operands = graph[number].op, graph[number].operands
        if op.family is Family.SIGMOID or op in (Op.TABLE, Op.LOAD):
            return keys
        if op.family is Family.EXPONENTIAL:
            if number in distorted:
                return keys
        elif op in (Op.DIVIDE, Op.POWER):
            is_ratio = op is Op.DIVIDE and terms.moves(operands[0])
            if has_background and (is_ratio or number in distorted):
                return keys
            poles += 1
        else:
            corners.append(number)
    hides_pole = has_background and corners and poles > 1
    return keys if hides_pole or _may_make_window(graph, terms, corners) else {}


def _key(graph: Graph, terms: Terms, number: int) -> Key | None:
    op, operands = graph[number].op, graph[number].operands
    if op.family in (Family.SIGMOID, Family.EXPONENTIAL) or op is Op.TABLE:
        return Key("{0}", operands, 1)
    if op in CHOICES or op is Op.LOGADDEXP:
        return Key("{0} - {1}", operands, int(op is Op.LOGADDEXP))
    if op.family is Family.ROUNDING:
        return Key(f"gi_fn_cos(GI_PI * ({{0}} - {_MIDDLES[op]}))", operands)
    if op is Op.COPYSIGN or terms.is_pole(number):
        return Key("{1}", operands)
    if Trait.CORNER in op.traits:
        return Key("{0}" if terms.moves(operands[0]) else "{1}", operands)
    return _place_in_array(graph, terms, number) if op is Op.LOAD else None


def _place_in_array(graph: Graph, terms: Terms, load: int) -> Key | None:
    """Return a read's one moving index, with the fraction that rounding took from it."""
    operands = graph[load].operands
    moving = [each for each in operands if terms.moves(each)]
    if len(moving) != 1 or moving[0] not in operands[1::2]:
        return None
    # indexing.py ends with fmin(index, length - 1), which is a select of that limit.
    index = graph[moving[0]]
    if index.op is not Op.SELECT or terms.moves(index.operands[1]):
        return None
    limit = graph[index.operands[1]]
    roundings = graph.among(graph.reach(moving, terms.moves), *_MIDDLES)
    if not roundings or limit.op is not Op.SUBTRACT or limit.operands[1] != graph.literal(1):
        return None
    rounding = graph[roundings[0]]
    formula = f"{{0}} + ({{1}} - {{2}}) - {_MIDDLES[rounding.op]}"
    return Key(formula, [moving[0], *rounding.operands, roundings[0]], length=limit.operands[0])


def _distorted(graph: Graph, terms: Terms) -> set[int]:
    """Return the nodes that lie within a divisor, or within a function that may saturate."""
    tops = [graph[n].operands[1] for n in terms.nodes if terms.is_pole(n)]
    tops += [graph[n].operands[0] for n in graph.among(terms.nodes, *_DISTORTING)]
    return set(graph.reach(tops, terms.moves))


def _may_make_window(graph: Graph, terms: Terms, corners: list[int]) -> bool:
    """Say whether two corners, or two passes of a loop over one, depend on the same coordinate."""
    outside = ELEMENT | graph.free[graph.add(Op.POINT)]
    used: set[int] = set()
    for number in corners:
        own = set(graph.among(graph.reach([number], terms.moves), Op.COORDINATE))
        repeats = any(graph.free[number] & ~graph.free[each] & ~outside for each in own)
        if repeats or not used.isdisjoint(own):
            return True
        used |= own
    return False
