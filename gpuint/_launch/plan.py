"""A plan, which is all that a trace fixes, and the data that one call binds to it."""

import contextvars
import copy
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpuint._base.aliases import Floats, Shape
from gpuint._ir.recipe import ARRAYS, FIRST_ARGUMENT

if TYPE_CHECKING:
    from gpuint._launch.program import Program
    from gpuint._trace.tracing import Trace

Operand = tuple[Any, ...] | None  # an array, and how a kernel is to read it

FLOAT, COMPLEX = np.dtype(float), np.dtype(complex)
_MOST_COMPONENTS = 1 << 22

# What is shown each new plan before it runs, for gpuint/_dask/sameness.py.
witness: contextvars.ContextVar[Callable[["Plan"], None] | None]
witness = contextvars.ContextVar("witness", default=None)


class Code(NamedTuple):
    """A program, as the extension is told of it."""

    number: int
    seconds: float  # of one evaluation on one core
    lanes: int
    group: int
    words: int  # of workspace


class Plan:
    """A traced function's program, with what the function captured. It holds no array argument."""

    def __init__(self, trace: "Trace") -> None:
        from gpuint._launch import program

        if trace.components > _MOST_COMPONENTS:
            raise ValueError(
                f"f returns {trace.components} values, but the limit is {_MOST_COMPONENTS}. Make "
                "that axis part of the batch"
            )
        graph = self.graph = trace.graph
        self.recipe, self.shape, self.components = trace.recipe, trace.shape, trace.components
        self.is_in_chunks = trace.is_in_chunks
        self.dtype = COMPLEX if trace.is_complex else FLOAT
        self.sequels = [Plan(each._replace(graph=graph.fork())) for each in trace.sequels]
        self.program = program.find(graph, trace.recipe)
        self.numbers: Floats = np.array(graph.numbers, float)  # as they were in the trace
        self._counts = graph.numbers  # which Python reads faster from a list
        self.has_many_numbers = len(graph.numbers) > program.NUMBERS_IN_JOB
        self.tables = _joined(graph.arrays)
        self.code = self.code_of(self.program)
        self.backoff: np.ndarray | None = None  # if it is reused: see csrc/quad/adapt.c
        self.tiny_batch: Shape | None = None  # one that has run on the CPU, too briefly for a GPU
        if show := witness.get():
            show(self)

    def count(self, place: int) -> int:
        """Return a length from among the graph's numbers."""
        return int(self._counts[place])

    def code_of(self, program: "Program") -> Code:
        """Describe the plan's own program, or one that feeds it."""
        words = 0
        for fixed, rows in program.rooms:
            words += fixed + sum(width * self.count(place) for width, place in rows)
        return Code(
            program.number, program.seconds(self._counts), program.lanes, program.group, words
        )

    def for_groups(self, numbers: Floats, operands: tuple[Operand, ...]) -> "Bound":
        """Return a system's plan and data for a GPU, whose threads may share each trajectory."""
        from gpuint._launch import program

        if (found := program.for_groups(self.program, self.graph, self.recipe)) is None:
            return self, numbers, operands
        plan, numbers = copy.copy(self), found.numbers(numbers)
        plan.program, plan._counts = found.program, numbers.tolist()
        plan.code = plan.code_of(plan.program)
        return plan, numbers, (operands[ARRAYS], (numbers, 1), *operands[FIRST_ARGUMENT:])

    def operands(self, numbers: Floats, inputs: Sequence[Operand]) -> tuple[Operand, ...]:
        """Return all that its kernels read, after checking the data of one call."""
        if self.graph.integer_operations:
            from gpuint._launch import integers

            integers.check(self.graph, inputs)
        return self.tables, (numbers, 1) if self.has_many_numbers else None, *inputs


def _joined(arrays: list[Floats]) -> Operand:
    """Return a graph's arrays as one operand. They become views of it, and so take no more room."""
    if len(arrays) < 2:
        return (arrays[0], 1) if arrays else None
    joined, end = np.concatenate(arrays), 0
    for k, array in enumerate(arrays):
        arrays[k] = joined[end : (end := end + len(array))]
    return joined, 1


# A plan, and one call's numbers and operands.
Bound = tuple[Plan, Floats, tuple[Operand, ...]]


def bind(trace: "Trace") -> Bound:
    """Return a trace's plan, with the data that it was traced on."""
    plan = Plan(trace)
    return plan, plan.numbers, plan.operands(plan.numbers, trace.inputs)
