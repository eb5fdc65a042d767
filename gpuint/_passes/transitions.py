"""Where the operations of an integrand on the cube switch or saturate: see csrc/qmc/transitions.h.

Terms that cancel, as in 1 - tanh(z)^2, leave a feature that no one of them has. But it lies where
some operation's key is 0, or at a table's knot.
"""

from typing import NamedTuple

from gpuint._ir.graph import CHOICES, ELEMENT, Graph
from gpuint._ir.operations import LIBRARY
from gpuint._passes.terms import SIGMOIDS, Terms

_EXPONENTIALS = {"exp", "exp2", "expm1", "cosh", "sinh"}
_CORNERS = {"absolute", "sqrt", "hypot", "arctan2", "power"}
_ROUNDINGS = {"floor": 0.5, "trunc": 0.5, "rint": 0.0, "ceil": -0.5}  # the middle of what gives 0
_LOGARITHMS = {"log", "log1p", "log2", "log10"}
_DISTORTING = (LIBRARY - _LOGARITHMS) | {"table"}  # what a bump does not keep its shape in


class Key(NamedTuple):
    """The C for a key, in which `{0}` and so on are the values of some nodes."""

    formula: str
    nodes: list[int]
    scale: int = 0  # over which the operation changes, if it has one
    length: int | None = None  # for a read of an array: the node of its axis's length


def find(graph: Graph, terms: Terms) -> dict[int, Key]:
    """Return the key of each node that has one, unless `terms` show all that could hide."""
    keys = {number: key for number in terms.nodes if (key := _key(graph, terms, number))}
    distorted, has_background = _distorted(graph, terms), bool(terms.backgrounds)
    corners, poles = [], 0
    for number in keys:
        operation, _, *operands = graph.nodes[number]
        if operation in {*SIGMOIDS, "table", "load"}:
            return keys
        if operation in _EXPONENTIALS:
            if number in distorted:
                return keys
        elif operation in ("divide", "power"):
            is_ratio = operation == "divide" and terms.moves(operands[0])
            if has_background and (is_ratio or number in distorted):
                return keys
            poles += 1
        else:
            corners.append(number)
    hides_pole = has_background and corners and poles > 1
    return keys if hides_pole or _may_make_window(graph, terms, corners) else {}


def _key(graph: Graph, terms: Terms, number: int) -> Key | None:
    operation, _, *operands = graph.nodes[number]
    if operation in SIGMOIDS or operation in _EXPONENTIALS or operation == "table":
        return Key("{0}", operands, 1)
    if operation in CHOICES or operation == "logaddexp":
        return Key("{0} - {1}", operands, int(operation == "logaddexp"))
    if operation in _ROUNDINGS:
        return Key(f"gi_fn_cos(GI_PI * ({{0}} - {_ROUNDINGS[operation]}))", operands)
    if operation == "copysign" or terms.is_pole(number):
        return Key("{1}", operands)
    if operation in _CORNERS:
        return Key("{0}" if terms.moves(operands[0]) else "{1}", operands)
    return _place_in_array(graph, terms, number) if operation == "load" else None


def _place_in_array(graph: Graph, terms: Terms, load: int) -> Key | None:
    """Return a read's one moving index, with the fraction that rounding took from it."""
    nodes = graph.nodes
    moving = [each for each in nodes[load][2:] if terms.moves(each)]
    if len(moving) != 1 or moving[0] not in nodes[load][3::2]:
        return None
    # indexing.py ends with fmin(index, length - 1), which is a select of that limit.
    index = nodes[moving[0]]
    if index[0] != "select" or terms.moves(index[3]):
        return None
    limit = nodes[index[3]]
    roundings = [each for each in graph.reach(moving, terms.moves) if nodes[each][0] in _ROUNDINGS]
    if not roundings or limit[0] != "subtract" or limit[3:] != (graph.literal(1),):
        return None
    rounding, _, unrounded = nodes[roundings[0]]
    formula = f"{{0}} + ({{1}} - {{2}}) - {_ROUNDINGS[rounding]}"
    return Key(formula, [moving[0], unrounded, roundings[0]], length=limit[2])


def _distorted(graph: Graph, terms: Terms) -> set[int]:
    """Return the nodes that lie within a divisor, or within a function that may saturate."""
    tops = [graph.nodes[n][3] for n in terms.nodes if terms.is_pole(n)]
    tops += [graph.nodes[n][2] for n in terms.nodes if graph.nodes[n][0] in _DISTORTING]
    return set(graph.reach(tops, terms.moves))


def _may_make_window(graph: Graph, terms: Terms, corners: list[int]) -> bool:
    """Say whether two corners, or two passes of a loop over one, depend on the same coordinate."""
    outside = ELEMENT | graph.free[graph.add("point", None)]
    used: set[int] = set()
    for number in corners:
        nodes = graph.reach([number], terms.moves)
        own = {each for each in nodes if graph.nodes[each][0] == "coordinate"}
        repeats = any(graph.free[number] & ~graph.free[each] & ~outside for each in own)
        if repeats or not used.isdisjoint(own):
            return True
        used |= own
    return False
