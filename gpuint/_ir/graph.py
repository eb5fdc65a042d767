"""The IR: a graph of typed nodes, in which equal nodes are one, as common subexpressions.

The list of nodes says everything that the C source depends on, and holds none of the user's
numbers: those lie in `numbers` and `arrays`, and reach the code at run time.
"""

import copy
import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gpuint._base.errors import TraceError
from gpuint._ir.blame import Line, refuse
from gpuint._ir.nodes import IS_ZERO, Attribute, Field, Node
from gpuint._ir.operations import LOOPS, SOLVERS, Op
from gpuint._ir.records import BOOL, INDEX, REAL, Family, Type

MAX_NODES = 20_000
LEAST_ROUNDED = 2.0**53  # an integer this large may have been rounded
ELEMENT = 1  # the bit of `free` for what differs between the elements of a batch

_UNPLACED = -1.0
_LARGE = 1 << 15  # values, of an array that is worth comparing with the earlier ones
_NO_INDEX = None, TraceError()
_BINDING = LOOPS | SOLVERS | {op for op in Op if op.family is Family.BINDING}
_SCOPED = _BINDING | {op for op in Op if op.family in (Family.BINDER, Family.ELEMENT)}

# Python is slow to look up an enum's member, and to call a named tuple's own constructor.
_NUMBER, _COUNTER, _BINDER = Op.NUMBER, Op.COUNTER, Family.BINDER
_new = tuple.__new__


@functools.lru_cache(4096)
def _constant_node(attribute: int | str, type: Type) -> Node:
    """Return a NUMBER, given its place, or a LITERAL, which takes the least type that holds it."""
    if isinstance(attribute, int):
        return Node(Op.NUMBER, (), attribute, type)
    type = BOOL if attribute in ("0.0", "1.0") else INDEX if attribute[-2:] == ".0" else REAL
    return Node(Op.LITERAL, (), attribute, type)


class Element(NamedTuple):
    """What a function sees of an array in args that the user has not marked."""

    name: str
    nodes: list[int]
    length: int  # of the array's last axis
    meetings: int  # how many the graph had before it


class Branch(Protocol):
    """The run of a function that is being traced: see _trace/branches.py."""

    failures: list[tuple[int, int]]

    def number(self, value: float, type: Type) -> int: ...
    def answer(self, condition: int) -> bool | None: ...
    def decide(self, condition: int) -> bool: ...
    def is_taken(self) -> int: ...


class Graph:
    """The record of one trace. A node is known by its number, which indexes the graph."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.free: list[int] = []  # for each node, a bit for each binder that it depends on
        self.zeros: set[int] = set()  # the nodes that are 0 or -0, whatever the user's numbers are
        self.numbers: list[float] = []
        self.parameters: list[int] = []  # the places of those that a later call may rebind
        self.arrays: list[NDArray[np.float64]] = []
        self.longest_loop = 0
        self.systems = 0  # the bits of the binders that are the time of an ODE
        self.pieces: dict[tuple[int, ...], Any] = {}  # of its vectors: see _trace/flat.py
        self.has_flat_formulas = False  # likewise
        self.is_fit = False  # whether it is a fit's model, whose long arrays stay one formula too
        self.holds_infinity = False  # whether a fit's `arrays` do, as after log(x) at 0
        self.is_open = True
        self.most_nodes = MAX_NODES
        self.has_complex = False
        self.may_copy, self.has_copies = True, False  # of the user's functions: see _trace/copies
        self.is_thorough = False  # whether data and long collections are searched for functions
        self.traces_blanks = False  # whether numpy.zeros and the like give traced arrays
        self.traces_captured = False  # and whether a copy sees other arrays as arrays.Captured
        self.avoids_dot = False  # whether copies.DotCalled may be raised
        self.may_fill_blanks = False  # whether a refusal may have come of the lack of those
        self.has_objects = False  # whether NumPy has put traced values in an array of objects
        self.last_index: tuple[object, TraceError] = _NO_INDEX  # a value taken for an int, refused
        # For `integers`: those that need every digit, as (op, a, b), with the user's line.
        self.integer_operations: dict[tuple[Op, int, int], Line] = {}
        self.has_integer_power = False  # which NumPy would leave an integer
        # For `ambiguity`: such elements, the scalars that have met a vector with its length, and
        # the names and lengths of the arrays that are ambiguous.
        self.elements: list[Element] = []
        self.meetings: list[tuple[list[int], int]] = []
        self.ambiguous: dict[str, int] = {}
        self.edges: list[int] = []  # nodes at whose zeros an integrand is known to jump or bend
        self.aim = math.inf  # the relative error that the integral being traced can bear in f
        self.is_in_integrand = False
        self.seeds = 0  # the bits of the binders that stand for what is being differentiated by
        self.has_pieces = False  # whether singular points may move: see _passes/leibniz.py
        self.most_parts = int(Field.ERROR)  # of an inner integral
        self.errors: list[str] = []  # that some elements may raise: see _trace/raising.py
        self.last_error: Exception | None = None  # kept only while the trace lasts
        self.path: Branch | None = None
        self.neighbour: Callable[..., object] | None = None  # what indexes a number, in a stencil
        self._depths: list[int] = []  # of the loops within each node, as far as they were needed
        self._known: dict[Node, int] = {}
        self._literals: dict[str, int] = {}
        self._lengths: dict[int, int] = {}
        self._next_bit = ELEMENT << 1
        self._bytes = 0

    def __getitem__(self, number: int) -> Node:
        return self.nodes[number]

    def add(self, op: Op, *operands: int, attribute: Attribute = None) -> int:
        """Return the number of a node, other than a literal or a number. It is added if new."""
        nodes, frees = self.nodes, self.free
        free, type = 0, op.result
        for operand in operands:
            free |= frees[operand]
            if type is not REAL and op.widens:
                own = nodes[operand].type
                type = own if own is REAL or type is BOOL else type
        node, count = _new(Node, (op, operands, attribute, type)), len(nodes)
        number = self._known.setdefault(node, count)
        if number < count:
            return number
        if count >= self.most_nodes:
            del self._known[node]
            raise refuse(
                f"takes the function past the limit of {MAX_NODES} operations. Replace a long "
                "Python loop by NumPy operations on an array, and a sum"
            )
        if op in _SCOPED:
            if op.family is _BINDER:
                free, self._next_bit = self._next_bit, self._next_bit << 1
            else:
                free = free & ~frees[operands[0]] if op in _BINDING else ELEMENT
        elif attribute is IS_ZERO:
            self.zeros.add(number)
        nodes.append(node)
        frees.append(free)
        return number

    def copy(self, number: int, new: Mapping[int, int]) -> int:
        """Return a node like another, with those of its operands replaced that are in `new`."""
        op, operands, attribute, _ = self.nodes[number]
        replaced = map(new.get, operands, operands)
        return self.add(op, *replaced, attribute=attribute) if operands else number

    def fork(self) -> "Graph":
        """Return a graph with the same nodes, to which a pass can add without changing this one."""
        other = copy.copy(self)
        for name in ("nodes", "free", "zeros", "numbers", "_depths", "_known", "_literals"):
            setattr(other, name, getattr(self, name).copy())
        return other

    def has_point(self) -> bool:
        """Say whether it is that of a function on the unit cube."""
        return Node(Op.POINT, (), None, REAL) in self._known

    def literal(self, value: float) -> int:
        """Return a constant that is written into the source. It must not be the user's."""
        text = repr(float(value))
        number = self._literals.get(text)
        if number is None:
            number = self._literals[text] = self._constant(text, REAL)
            if value == 0:
                self.zeros.add(number)
        return number

    def number(self, value: float, type: Type = REAL) -> int:
        """Return a constant that is passed at run time. A branch may repeat an earlier one's."""
        return self.path.number(value, type) if self.path else self.new_number(value, type)

    def new_number(self, value: float, type: Type = REAL) -> int:
        """Add a constant that is passed at run time, and return its node."""
        self.numbers.append(value)
        return self._constant(len(self.numbers) - 1, type)

    def _constant(self, attribute: int | str, type: Type) -> int:
        self.nodes.append(_constant_node(attribute, type))
        self.free.append(0)
        return len(self.free) - 1

    def parameter(self, value: float) -> int:
        """Add a number that a later call may rebind, and return its node."""
        self.parameters.append(len(self.numbers))
        return self.new_number(value)

    def place(self, number: int) -> int:
        """Return where in `numbers` a NUMBER's value lies, or that of a COUNTER's count."""
        node = self.nodes[number]
        return self.place(node.operands[0]) if node.op is _COUNTER else node.get(int)

    def value_of(self, number: int) -> float | None:
        """Return a node's value if it is a number, and no parameter. Only then may it decide."""
        if self.nodes[number].op is not _NUMBER:
            return None
        return None if (place := self.place(number)) in self.parameters else self.numbers[place]

    def length(self, count: int) -> int:
        """Return a count that is passed at run time. Equal ones share a node, and so a loop."""
        if count not in self._lengths:
            self._lengths[count] = self.new_number(float(count), INDEX)
        return self._lengths[count]

    def store(self, array: NDArray[np.generic], *, may_change: bool = True) -> int:
        """Capture data as float64 or pairs of them, and return its offset in the input ARRAYS."""
        offset = self.number(_UNPLACED, INDEX)
        place = self.place(offset)
        if self.numbers[place] == _UNPLACED:  # else an earlier run, for another branch, stored it
            dtype = complex if array.dtype.kind == "c" else float
            wide = array.astype(dtype, "C", subok=False, copy=may_change)
            self.numbers[place] = float(self._append(wide.reshape(-1).view(float)))
        return offset

    def _append(self, data: NDArray[np.float64]) -> int:
        """Return the offset of new data. A large table that is read again is held only once."""
        if len(data) >= _LARGE:
            start, bits = 0, data.view(np.int64)
            for earlier in self.arrays:
                if len(earlier) == len(data) and all(
                    np.array_equal(earlier.view(np.int64)[::step], bits[::step]) for step in (97, 1)
                ):
                    return start
                start += earlier.nbytes
        self.holds_infinity |= self.is_fit and bool(np.isinf(data).any())
        self.arrays.append(data)
        self._bytes += data.nbytes
        return self._bytes - data.nbytes

    def loop_length(self, count: int) -> int:
        """Return the node of a loop's count."""
        self.longest_loop = max(self.longest_loop, count)
        return self.length(count)

    def new_variable(self) -> int:
        """Return a binder unlike any other."""
        return self.add(Op.VARIABLE, attribute=self.number(0.0))

    def new_counter(self, count: int, terms: Iterable[int]) -> int:
        """Return the index for a loop over `terms`, unlike that of any loop within them."""
        depths = self._depths
        for node in self.nodes[len(depths) :]:
            depth = node.get(int) if node.op is _COUNTER else 0
            for operand in node.operands:
                if depths[operand] > depth:
                    depth = depths[operand]
            depths.append(depth)
        return self.add(_COUNTER, count, attribute=1 + max(depths[term] for term in terms))

    def reach(
        self, roots: Iterable[int], goes_on: Callable[[int], object] = lambda _: True
    ) -> list[int]:
        """Return the roots and all that they use, in order, less nodes that `goes_on` refuses."""
        found: set[int] = set()
        pending = list(roots)
        while pending:
            number = pending.pop()
            if number not in found and goes_on(number):
                found.add(number)
                pending += self.nodes[number].operands
        return sorted(found)

    def varying(self, roots: Iterable[int], mask: int) -> list[int]:
        """Return what the roots reach that depends on one of the binders in `mask`."""
        return self.reach(roots, lambda number: self.free[number] & mask)

    def moving(self, number: int, mask: int) -> list[int]:
        """Return those of a node's operands that do."""
        return [each for each in self.nodes[number].operands if self.free[each] & mask]

    def among(self, numbers: Iterable[int], *ops: Op) -> list[int]:
        """Return those of some nodes that have one of some operations."""
        return [number for number in numbers if self.nodes[number].op in ops]

    def bits(self, numbers: Iterable[int]) -> int:
        """Return the binders that any of some nodes depends on."""
        mask = 0
        for number in numbers:
            mask |= self.free[number]
        return mask

    def operands_of(self, numbers: Iterable[int]) -> set[int]:
        """Return the operands of some nodes."""
        return {each for number in numbers for each in self.nodes[number].operands}

    def frontier(self, roots: Sequence[int], bound: int) -> set[int]:
        """Return the largest parts of the roots that need only the binders in `bound`."""
        inside = self.varying(roots, ~bound)
        return {*roots, *self.operands_of(inside)}.difference(inside)

    def substitute(self, roots: Sequence[int], binders: Mapping[int, int]) -> list[int]:
        """Return the roots with each of some free binders replaced by a node."""
        mask = 0
        for binder, replacement in binders.items():
            mask |= self.free[binder] if binder != replacement else 0
        return self.rewrite(roots, binders, lambda number: self.free[number] & mask)

    def rewrite(
        self, roots: Sequence[int], changes: Mapping[int, int], may_change: Callable[[int], object]
    ) -> list[int]:
        """Return the roots with nodes replaced."""
        new = dict(changes)
        for number in self.reach(roots, lambda each: each not in changes and may_change(each)):
            new[number] = self.copy(number, new)
        return [new.get(root, root) for root in roots]
