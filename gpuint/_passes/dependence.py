"""What a graph's shape says of its interval bounds, before any number is known.

Each function takes ordered nodes, and in `mask` the bits of the variables that they depend on.
"""

from collections.abc import Collection, Iterable

from gpuint._ir.graph import LOOPS, SOLVERS, Graph

LONG_PRODUCT = 16  # factors
HIGH_DEGREE = 128  # a polynomial of lower degree has no peak that a rule's nodes could miss

_ROUGH_BOUNDS = LOOPS | {"j0", "j1", "jv", "spherical_jn", "sinc", "gamma", "gammaln", "table"}
_KEEP_ZEROS = {"multiply", "square", "negative", "absolute", "sqrt", "cbrt", "power"}
_LINEAR = ("state", "add", "subtract", "negative", "sum", "keep", "recall", "vector", "fill")


def _moving(graph: Graph, number: int, mask: int) -> list[int]:
    return [each for each in graph.nodes[number][2:] if graph.free[each] & mask]


def loose(
    graph: Graph, nodes: Iterable[int], mask: int, fresh: Collection[int] | None = None
) -> set[int]:
    """Find bounds that may overestimate, as where a variable occurs twice.

    If the `fresh` ones are given, those are taken not to, and nor are completed squares.
    """
    found: set[int] = set()
    for number in nodes:
        moving = _moving(graph, number, mask)
        if graph.nodes[number][0] == "completed" and fresh is not None:
            moving = moving[-1:]
        seen, repeats = 0, False
        for each in moving:
            repeats = repeats or bool(seen & graph.free[each] & mask)
            seen |= graph.free[each]
        is_rough = graph.nodes[number][0] in {*_ROUGH_BOUNDS, "quad"}
        if (
            repeats
            or is_rough
            or any(each in found and each not in (fresh or ()) for each in moving)
        ):
            found.add(number)
    return found


def sharp_zeros(graph: Graph, nodes: list[int], mask: int) -> set[int]:
    """Find bounds that reach 0 only if the value does."""
    sharp = set(nodes) - loose(graph, nodes, mask)
    for number in nodes:
        if graph.nodes[number][0] in _KEEP_ZEROS and sharp.issuperset(_moving(graph, number, mask)):
            sharp.add(number)
    return sharp


def products_in_divisors(graph: Graph, nodes: list[int], mask: int) -> set[int]:
    """Find products of two moving factors whose zeros are those of a divisor."""
    divisors = [graph.nodes[n][3] for n in nodes if graph.nodes[n][0] == "divide"]
    return {
        number
        for number in graph.reach(divisors, lambda each: graph.nodes[each][0] in _KEEP_ZEROS)
        if graph.nodes[number][0] == "multiply" and len(_moving(graph, number, mask)) == 2
    }


def long_products(graph: Graph, nodes: list[int], mask: int, parts: list[int]) -> set[int]:
    """Find where many factors, each of them gentle, could make a narrow peak together."""
    factors: dict[int, int] = {}
    ends = set(parts)
    for number in nodes:
        operation, attribute, *operands = graph.nodes[number]
        moving = [factors.get(each, 1) for each in _moving(graph, number, mask)]
        if "prod" in (operation, attribute):
            factors[number] = LONG_PRODUCT
        elif operation in ("multiply", "square", "divide"):
            factors[number] = min(sum(moving) * (1 + (operation == "square")), LONG_PRODUCT)
        else:
            ends.update(operands)
    return {number for number in ends if factors.get(number) == LONG_PRODUCT}


def high_degrees(graph: Graph, nodes: list[int], mask: int) -> dict[int, int]:
    """Find polynomials of high degree, as recurrences make, and their degrees."""
    degrees: dict[int, int] = {}
    for number in nodes:
        operation, _, *operands = graph.nodes[number]
        moving = [degrees.get(each, 1) for each in _moving(graph, number, mask)]
        if operation in ("multiply", "square"):
            degrees[number] = min(sum(moving) * (1 + (operation == "square")), 2**60)
        elif operation in ("add", "subtract", "negative") or (
            operation == "divide" and not graph.free[operands[1]] & mask
        ):
            degrees[number] = max(moving)
    return {number: degree for number, degree in degrees.items() if degree >= HIGH_DEGREE}


def is_linear_system(graph: Graph, nodes: list[int], mask: int) -> bool:
    """Say whether an ODE's slope is A y + b(t), where A is constant between switches in time."""
    of_y: set[int] = set()
    for number in nodes:
        operation, _, *operands = graph.nodes[number]
        if operation != "state" and of_y.isdisjoint(operands):
            continue
        of_y.add(number)
        moving = _moving(graph, number, mask)
        if not (
            operation in _LINEAR
            or (operation == "multiply" and len(moving) == 1)
            or (operation == "divide" and moving == operands[:1])
            or (operation == "select" and operands[0] not in of_y)
        ):
            return False
    return True


def opaque(graph: Graph, nodes: Iterable[int]) -> set[int]:
    """Find the inner solvers, and all that rests on them."""
    found: set[int] = set()
    for number in nodes:
        operation, _, *operands = graph.nodes[number]
        if operation in SOLVERS or not found.isdisjoint(operands):
            found.add(number)
    return found
