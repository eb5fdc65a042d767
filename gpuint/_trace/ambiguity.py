"""Arrays in `args` that may have been meant whole.

SciPy hands such an array to the function, where here it joins the batch. Most functions make sense
in only one reading. But if an element first meets a vector as long as its array's last axis, or is
summed along an axis of length 1, SciPy's reading would have run too, and given another result.
"""

from collections.abc import Collection

from gpuint._base.errors import warn
from gpuint._ir.graph import Element, Graph
from gpuint._ir.operations import SOLVERS

# In `Graph.meetings`, in place of a vector's length: it decides a branch, or is summed alone.
DECIDED, SUMMED = -1, -2


def depends(graph: Graph, nodes: Collection[int], element: Element) -> bool:
    """Say whether some nodes are computed from an element, other than by an inner solver."""
    first = min(element.nodes)
    used = graph.reach(nodes, lambda n: n >= first and graph[n].op not in SOLVERS)
    return any(node in used for node in element.nodes)


def judge(graph: Graph, count: int) -> None:
    """Drop the last `count` of the graph's elements, and note those that are ambiguous."""
    for element in graph.elements[len(graph.elements) - count :]:
        meetings = graph.meetings[element.meetings :]
        if any(length in (element.length, SUMMED) for _, length in meetings):
            lengths = (length for nodes, length in meetings if depends(graph, nodes, element))
            if next(lengths, None) in (element.length, SUMMED):
                graph.ambiguous[element.name] = element.length
    del graph.elements[len(graph.elements) - count :]


def report(graph: Graph) -> None:
    """Give one warning for all of a trace's ambiguous arguments."""
    names, (first, length) = " and ".join(graph.ambiguous), next(iter(graph.ambiguous.items()))
    warn(
        f"{names} joined the batch, so f sees one number at a time, where SciPy would hand over "
        f"the array. But f uses {first} where its {length} values would fit too. If f "
        "is to get them all, pass gpuint.whole(array). If they are a batch, pass "
        "gpuint.whole(array, 0), which silences this warning"
    )
