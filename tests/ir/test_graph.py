"""The types of nodes, parameters, and the table's words."""

import numpy as np
import pytest

from gpuint._ir import records
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._ir.records import Type
from gpuint._trace import tracing
from gpuint._trace.arguments import Whole

DATA = np.arange(120.0).reshape(3, 40)


def trace(f, *arguments):
    return tracing.trace_values(f, [Whole(np.ones(2), 0), *arguments], True)


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda x: x < 1, Type.BOOL),
        (lambda x: ~((x < 1) & np.isnan(x)), Type.BOOL),
        (lambda x: 2 * (x < 1) - 3, Type.INDEX),
        (lambda x: 2.0 * (x < 1), Type.REAL),
        (lambda x: np.where(x < 1, 1, x), Type.REAL),
        (np.floor, Type.REAL),  # it may be infinite
    ],
)
def test_a_node_has_the_least_type_that_holds_it(f, expected):
    graph, recipe, *_ = trace(f)
    assert graph[recipe.parts()[0]].type is expected


def test_addresses_are_indices():
    def f(x, row):
        return np.sum((x * DATA)[1:, 5::2]) + row[7] + np.interp(x, DATA[0], row)

    graph, recipe, *_ = trace(f, Whole(DATA[:2], 1))
    reads = graph.among(graph.reach(recipe.parts()), Op.LOAD, Op.TABLE)
    places = [n for read in reads for n in graph[read].operands[graph[read].op is Op.TABLE :]]
    assert len(reads) > 2
    assert all(graph[n].type <= Type.INDEX for n in places)


def test_the_tables_short_names_are_those_of_their_members():
    kinds = "Type Family Discontinuity Derivative Trait"
    for member in (each for kind in kinds.split() for each in getattr(records, kind)):
        assert getattr(records, member.name) is member
    assert all(getattr(records, when.name).tighten is when for when in records.Tighten)


def test_a_parameter_has_no_value_to_decide_by():
    graph = Graph()
    number, parameter = graph.number(1.0), graph.parameter(1.0)
    assert (graph.value_of(number), graph.value_of(parameter)) == (1, None)
    assert graph.parameters == [graph.place(parameter)]
