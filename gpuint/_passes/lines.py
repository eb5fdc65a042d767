"""Nodes that are straight lines in a variable, and the break points that follow from them."""

from collections.abc import Iterable

from gpuint._ir.graph import Graph

Line = tuple[int, int]  # the nodes of a scale and a shift


def straight_lines(graph: Graph, x: int, nodes: Iterable[int]) -> dict[int, Line]:
    """Return the scale and shift of each of some ordered nodes that is scale * x + shift."""
    zero, mask = graph.literal(0), graph.free[x]
    lines = {x: (graph.literal(1), zero)}
    for number in nodes:
        operation, _, *operands = graph.nodes[number]
        moving = [each for each in operands if graph.free[each] & mask]
        if not moving or not all(each in lines for each in moving):
            continue
        is_product = operation == "multiply" or (operation == "divide" and moving == operands[:1])
        if operation in ("add", "subtract", "negative"):
            columns = zip(*[lines.get(each, (zero, each)) for each in operands], strict=True)
        elif is_product and len(moving) == 1:
            columns = zip(*[lines.get(each, (each, each)) for each in operands], strict=True)
        else:
            continue
        scale, shift = (graph.add(operation, None, *column) for column in columns)
        lines[number] = scale, shift
    return lines


def next_knot(
    graph: Graph, x: int, number: int, lines: dict[int, Line], sign: int | None = None
) -> int | None:
    """Return the first knot after x, if a node is a table that is read along a line.

    With `sign`, that and x are multiples by it of the lines' variable.
    """
    if graph.nodes[number][0] != "table":
        return None
    _, (source, *_), point, *knots, _, _ = graph.nodes[number]
    if point not in lines or any(graph.free[each] & graph.free[x] for each in knots):
        return None
    scale, shift = lines[point]
    scale = scale if sign is None else graph.add("multiply", None, scale, sign)
    return graph.add("next_knot", source, x, *knots, scale, shift)


def next_zero(graph: Graph, x: int, line: Line, sign: int) -> int:
    """Return a line's zero in the same terms, or infinity unless that comes after x."""
    scale, shift = line
    slope = graph.add("negative", None, graph.add("multiply", None, scale, sign))
    zero = graph.add("divide", None, shift, slope)
    is_ahead = graph.add("less", None, x, zero)
    return graph.add("select", None, is_ahead, zero, graph.literal(float("inf")))
