"""What a graph's shape says of its interval bounds, before any number is known.

Each function takes ordered nodes, and in `mask` the bits of the variables that they depend on.
"""

from collections.abc import Collection, Iterable

from gpuint._ir.graph import Graph
from gpuint._ir.operations import SOLVERS, Op
from gpuint._ir.records import Family, Trait

LONG_PRODUCT = 16  # factors
HIGH_DEGREE = 128  # a polynomial of lower degree has no peak that a rule's nodes could miss

_MOST_TERMS, _MOST_LOGARITHMS = 12, 4  # more powers than that could make a narrow peak together
_GATHERING = (Op.STATE, Op.SUM, Op.MATERIALISE, Op.LOAD_ITEM, Op.VECTOR, Op.FILL)


def loose(
    graph: Graph, nodes: Iterable[int], mask: int, fresh: Collection[int] | None = None
) -> set[int]:
    """Find bounds that may overestimate, as where a variable occurs twice.

    If the `fresh` ones are given, those are taken not to, and nor are completed squares.
    """
    found: set[int] = set()
    for number in nodes:
        op, moving = graph[number].op, graph.moving(number, mask)
        if op is Op.COMPLETED and fresh is not None:
            moving = moving[-1:]
        seen, repeats = 0, False
        for each in moving:
            repeats = repeats or bool(seen & graph.free[each] & mask)
            seen |= graph.free[each]
        inherits = any(each in found and each not in (fresh or ()) for each in moving)
        if repeats or op.bound.is_loose or inherits:
            found.add(number)
    return found


def sharp_zeros(graph: Graph, nodes: list[int], mask: int) -> set[int]:
    """Find bounds that reach 0 only if the value does."""
    sharp = set(nodes) - loose(graph, nodes, mask)
    for n in nodes:
        if Trait.KEEPS_ZEROS in graph[n].op.traits and sharp.issuperset(graph.moving(n, mask)):
            sharp.add(n)
    return sharp


def products_in_divisors(graph: Graph, nodes: list[int], mask: int) -> set[int]:
    """Find products of two moving factors whose zeros are those of a divisor."""
    divisors = [graph[n].operands[1] for n in graph.among(nodes, Op.DIVIDE)]
    factors = graph.reach(divisors, lambda n: Trait.KEEPS_ZEROS in graph[n].op.traits)
    return {n for n in graph.among(factors, Op.MULTIPLY) if len(graph.moving(n, mask)) == 2}


def squared(graph: Graph, nodes: list[int], mask: int) -> set[int]:
    """Find sums and logarithms that are raised to a power, or multiplied by a line in themselves.

    Their zeros make the product turn, as those of (1 / x - a) (1 / x - b) do.
    """
    unscaled: dict[int, int] = {}  # what each is a constant multiple of
    bases: dict[int, int] = {}  # and what it is a straight line in
    found: set[int] = set()
    for number in nodes:
        op, moving = graph[number].op, graph.moving(number, mask)
        own = [bases.get(each, each) for each in moving]
        if op in (Op.SQUARE, Op.POWER) or (op is Op.MULTIPLY and own[1:] == own[:1]):
            found.update(unscaled.get(each, each) for each in moving)
        elif len(moving) == 1 and is_linear(graph, number, mask):
            bases[number] = own[0]
            if op not in (Op.ADD, Op.SUBTRACT):
                unscaled[number] = unscaled.get(moving[0], moving[0])
    return {n for n in found if graph[n].op.family in (Family.LINEAR, Family.LOGARITHM)}


def long_products(graph: Graph, nodes: list[int], mask: int, parts: list[int]) -> set[int]:
    """Find where many factors, each of them resolved, could make a narrow peak together."""
    factors: dict[int, int] = {}
    ends = set(parts)
    for number in nodes:
        node, moving = graph[number], [factors.get(n, 1) for n in graph.moving(number, mask)]
        if Op.PROD in (node.op, node.attribute):
            factors[number] = LONG_PRODUCT
        elif node.op in (Op.MULTIPLY, Op.SQUARE, Op.DIVIDE):
            factors[number] = min(sum(moving) * (1 + (node.op is Op.SQUARE)), LONG_PRODUCT)
        else:
            ends.update(node.operands)
    return {number for number in ends if factors.get(number) == LONG_PRODUCT}


def high_degrees(graph: Graph, nodes: list[int], mask: int) -> dict[int, int]:
    """Find polynomials of high degree, as recurrences make, and their degrees."""
    degrees: dict[int, int] = {}
    for number in nodes:
        op, moving = graph[number].op, [degrees.get(n, 1) for n in graph.moving(number, mask)]
        if op in (Op.MULTIPLY, Op.SQUARE):
            degrees[number] = min(sum(moving) * (1 + (op is Op.SQUARE)), 2**60)
        elif is_linear(graph, number, mask):
            degrees[number] = max(moving)
    return {number: degree for number, degree in degrees.items() if degree >= HIGH_DEGREE}


def logarithmic_terms(
    graph: Graph, number: int, mask: int, inner: int
) -> list[tuple[int, int | None]]:
    """Return a short sum's moving terms, each with the logarithm that it is a line in, if any.

    The list is empty unless there is such a term. A node that has none of the bits of `inner` is
    captured from an outer integrand, so it is not looked into.
    """
    terms, pending = list[tuple[int, int | None]](), [number]
    while pending and len(terms) + len(pending) <= _MOST_TERMS:
        term = base = pending.pop()
        op, moving = graph[term].op, graph.moving(term, mask)
        if not graph.free[term] & inner:
            terms.append((term, None))
            continue
        is_capped = op is Op.MINIMUM or (op is Op.SELECT and graph[term].operands[0] not in moving)
        if op.family is Family.LINEAR or (is_capped and len(moving) == 1):
            pending += moving
            continue
        if graph[base].op is Op.SELECT and not graph.free[graph[base].operands[1]] & mask:
            base = graph[base].operands[2]  # as in xlogy
        while (
            graph.free[base] & inner
            and len(moving := graph.moving(base, mask)) == 1
            and is_linear(graph, base, mask)
        ):
            (base,) = moving
        is_logarithm = graph[base].op.family is Family.LOGARITHM and graph.free[base] & mask
        terms.append((term, base if is_logarithm else None))
    logarithms = sum(base is not None for _, base in terms)
    return terms if not pending and 0 < logarithms <= _MOST_LOGARITHMS else []


def is_linear(graph: Graph, number: int, mask: int) -> bool:
    """Say whether a node is a sum of its moving operands, or a constant times its only one."""
    node, moving = graph[number], graph.moving(number, mask)
    if node.op is Op.DIVIDE:
        return moving == [node.operands[0]]
    return node.op.family is Family.LINEAR or (node.op is Op.MULTIPLY and len(moving) == 1)


def is_linear_system(graph: Graph, nodes: list[int], mask: int) -> bool:
    """Say whether an ODE's rhs is A y + b(t), where A is constant between switches in time."""
    of_y = resting_on(graph, nodes, [Op.STATE])
    return all(
        graph[n].op in _GATHERING
        or is_linear(graph, n, mask)
        or (graph[n].op is Op.SELECT and graph[n].operands[0] not in of_y)
        for n in of_y
    )


def resting_on(graph: Graph, nodes: Iterable[int], ops: Collection[Op] = SOLVERS) -> set[int]:
    """Find some operations, by default the inner solvers, and all that rests on them."""
    found: set[int] = set()
    for number in nodes:
        if graph[number].op in ops or not found.isdisjoint(graph[number].operands):
            found.add(number)
    return found
