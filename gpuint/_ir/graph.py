"""The expression graph. Every node is one float64; a truth value is 0 or 1.

A node is ``(operation, attribute, *operands)``, and its operands are the numbers of earlier nodes.
Equal nodes are one node. The list of nodes says everything that the C source depends on, and holds
none of the user's numbers: those lie in `numbers` and `arrays`, and reach the code at run time.

======================  =====================  ===============================================
operation               attribute              operands
======================  =====================  ===============================================
literal                 its value
number                  its place in numbers
input                   (input, part)          the element's own value in a batched array
start                   input                  the byte offset of the element's whole data
stride                  (input, axis)          bytes along an axis of whole data
load                    (input, part)          offset, then pairs of index and stride
table                   (input, input, terms)  x, knots, then offset and stride of each input
next_knot               input                  x, knots, offset, stride, scale, shift
component                                      which value of a vector is being computed
axis                    place from the right   the index along a lazy axis
variable                what tells it apart    bound by a quad or an ode, or later replaced
index                   how deep it nests      count; bound by a loop
sum prod amax amin                             index, term
reduce                  one of those four      axis, count, term; `simplify` makes the loop
quad                    (parts, guard)         variable, `Quad`'s fields, next break, parts,
                                               and any `inherited` errors
field                   which                  quad; two parts, error, status, nfev, rounding
ode                     a `System`             `Ode`'s fields; its value is its results' address
solved                                         ode, position among its results
state                                          an ode's time, which stands for y too; position
cursor                                         that time; the index of t_eval, or of a column
vector                                         that time, and values that its solver asks for
fill                                           index, that time, and the parts of each value
completed                                      a value, another form of it, a margin: quadratic.py
switches                                       a node; only for bounds: see ode/bounds.h
tightened quotient                             the same: see step_enclosure.py
opaque, less_by etc.                           the same
table_slope             as table               as table
point                                          a binder: the sample of the unit cube
coordinate                                     point, position
running                 "sum" or "prod"        index, term; over the loop's passes so far
keep                                           index, term; a loop that stores each term
recall                                         keep, position
cell                    (plane, dx, dy, dz)    a rule's read of a grid
step                                           a rule's count of steps
power_part              which                  that of z ** w in polar form; z's parts, w's
NumPy's names, select   None, or a tag         the arguments
======================  =====================  ===============================================
"""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuint._ir.blame import Line, refuse

Node = tuple[Any, ...]

MAX_NODES = 20_000
LEAST_ROUNDED = 2.0**53  # an integer this large may have been rounded
ARRAYS, MORE_NUMBERS, FIRST_ARGUMENT = range(3)  # the inputs of a program
ELEMENT = 1  # the bit of `free` for what differs between the elements of a batch

# Tags of arithmetic, which `zeros` takes off: a value that is 0 or -0, and the sum or difference of
# such a value and another.
IS_ZERO, SIGN_ONLY = "is zero", "sign only"

_UNPLACED = -1.0
_ZEROS = (IS_ZERO, "0.0", "-0.0")

LOOPS = frozenset({"sum", "prod", "amax", "amin", "keep"})
_BINDERS = frozenset({"axis", "variable", "index", "point"})
SOLVERS = frozenset({"quad", "ode"})
STEPS = frozenset({"less", "less_equal", "equal", "floor", "ceil", "trunc", "rint"})
CHOICES = frozenset({"less", "less_equal", "equal", "maximum", "minimum"})  # by a difference
JUMPS = STEPS | {"copysign", "fmod", "arctan2"}
_BINDING = LOOPS | SOLVERS | {"reduce", "fill"}
_OF_ELEMENT = frozenset({"input", "start", "component", "cell"})
_SPECIAL = _BINDERS | _BINDING | _OF_ELEMENT


class Quad(NamedTuple):
    """The operands of a quad node that come between its variable and its integrand."""

    wanted: int  # 0 on a branch that is not taken
    a: int
    b: int
    rtol: int
    aim: int  # as rtol, but tighter where an outer integral needs that
    atol: int
    limit: int


NEXT_BREAK = 3 + len(Quad._fields)  # its place in a quad node; the integrand's parts follow


class System(NamedTuple):
    """The attribute of an ode node."""

    method: str
    equations: int  # real ones
    parts: int  # of each value of y
    has_atols: bool  # whether each has its own
    is_relative: bool  # whether none has one

    @property
    def is_by_column(self) -> bool:
        """Whether one formula gives any column of the Jacobian. Else each entry has its own."""
        return self.equations > 16


class Ode(NamedTuple):
    """The operands of an ode node: its time, then vectors. One that is absent is a literal."""

    time: int
    settings: int
    initial: int
    slope: int
    event: int
    when: int  # t_eval at the cursor
    times: int  # no vector, but the length of t_eval
    next_break: int
    switches: int  # `simplify` adds these five
    screen: int
    rounding: int
    jacobian: int
    drift: int


class Settings(NamedTuple):
    """The values of an ode's `settings`, named as in csrc/ode/paths.h."""

    is_wanted: int  # 0 on a branch that is not taken
    sign: int  # of end - start
    start: int
    end: int
    rtol: int
    atol: int
    max_step: int
    limit: int
    direction: int


class Sampling(NamedTuple):
    """How a function is integrated over the unit cube."""

    is_sobol: bool
    is_log: bool
    guard: bool
    dimensions: int = 0  # if they are few; else the kernel is told at run time


class Plane(NamedTuple):
    """One real part of a grid, as in csrc/stencil/rule.h."""

    input: int
    is_single: bool
    step: int
    part: int


class Layout(NamedTuple):
    """What the host must know of a rule, as in csrc/stencil/evolve.h."""

    dims: int
    fields: int
    changes: tuple[int, ...]
    reach: tuple[int, ...]
    cells: int
    fused_cells: int
    spread: tuple[int, ...]


class Rule(NamedTuple):
    """How a recipe's outputs, one for each stage, step some fields."""

    layout: Layout
    planes: tuple[Plane, ...]
    changes: tuple[tuple[int, ...], ...]  # the plane of each node of each output


class Recipe(NamedTuple):
    """What a program is to compute from a graph."""

    outputs: tuple[tuple[int, ...], ...]  # the one or two parts of each value
    arguments: int  # how many inputs are the user's
    repeats: bool  # whether it runs often enough for shared work to be worth a kernel of its own
    # These are for an adaptive rule, which integrates each value by itself.
    variables: tuple[int, ...] = ()
    lower: tuple[int, ...] = ()
    upper: tuple[int, ...] = ()
    next_break: int = 0  # the first break point after the variable, or infinity
    guard: bool = False
    sampling: Sampling | None = None
    is_system: bool = False  # whether the only output is an ode, whose results are the call's
    rule: Rule | None = None
    inherited: tuple[tuple[int, ...], ...] = ()  # for each value: see inherited.py

    def parts(self) -> list[int]:
        """Return the nodes of all outputs."""
        return [part for output in self.outputs for part in output]

    def roots(self) -> list[int]:
        """Return every node that it asks for."""
        errors = [node for nodes in self.inherited for node in nodes]
        breaks = [self.next_break] * bool(self.variables)
        return [*self.parts(), *errors, *self.lower, *self.upper, *breaks]


class Element(NamedTuple):
    """What a function sees of an array in args that the user has not marked."""

    name: str
    nodes: list[int]
    length: int  # of the array's last axis
    meetings: int  # how many the graph had before it


class Graph:
    """The record of one trace."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.free: list[int] = []  # for each node, a bit for each binder that it depends on
        self.numbers: list[float] = []
        self.parameters: list[int] = []  # the places of those that a later call may rebind
        self.arrays: list[NDArray[np.float64]] = []
        self.longest_loop = 0
        self.systems = 0  # the bits of the binders that are the time of an ode
        self.is_open = True
        self.most_nodes = MAX_NODES
        self.has_complex = False
        self.may_copy, self.has_copies = True, False  # of the user's functions: see _trace/copies
        self.traces_blanks = False  # whether numpy.zeros and numpy.empty give traced arrays
        self.has_objects = False  # whether NumPy has put traced values in an array of objects
        self.last_index: tuple[Any, Any] = None, None  # a value taken for an int, and the refusal
        # For `integers`: those that need every digit, as (operation, a, b), with the user's line.
        self.integer_operations: dict[tuple[str, int, int], Line] = {}
        self.has_integer_power = False  # which NumPy would keep an integer
        # For `ambiguity`: such elements, the scalars that have met a vector with its length, and
        # the names and lengths of the arrays that are ambiguous.
        self.elements: list[Element] = []
        self.meetings: list[tuple[list[int], int]] = []
        self.ambiguous: dict[str, int] = {}
        self.aim = math.inf  # the relative error that the integral being traced can bear in f
        self.is_in_integrand = False
        self.path: Any = None  # the branch being traced
        self.neighbour: Callable[..., Any] | None = None  # what indexes a number, in a rule
        self._depth: list[int] = []  # of the loops within each node
        self._known: dict[Node, int] = {}
        self._lengths: dict[int, int] = {}
        self._next_bit = ELEMENT << 1
        self._bytes = 0

    def add(self, *node: Any) -> int:
        """Return the number of a node, which is added if it is new."""
        nodes = self.nodes
        count = len(nodes)
        number = self._known.setdefault(node, count)
        if number < count:
            return number
        if count >= self.most_nodes:
            del self._known[node]
            raise refuse(
                f"takes the function past the limit of {MAX_NODES} operations. Replace a long "
                "Python loop by NumPy operations on an array, and a sum"
            )
        frees, depths = self.free, self._depth
        free = depth = 0
        for operand in node[2:]:
            free |= frees[operand]
            if depths[operand] > depth:
                depth = depths[operand]
        if (operation := node[0]) in _SPECIAL:
            if operation in _BINDERS:
                free, self._next_bit = self._next_bit, self._next_bit << 1
                depth = node[1] if operation == "index" else 0
            else:
                free = free & ~frees[node[2]] if operation in _BINDING else ELEMENT
        nodes.append(node)
        frees.append(free)
        depths.append(depth)
        return number

    @contextlib.contextmanager
    def reopened(self) -> Iterator[None]:
        """Let traced values add to a finished graph. They must capture no numbers."""
        was_open, self.is_open = self.is_open, True
        try:
            yield
        finally:
            self.is_open = was_open

    @contextlib.contextmanager
    def aiming(self, rtol: float) -> Iterator[None]:
        """Trace the integrand of an integral with this tolerance, which may be 0 for none."""
        outer = self.aim, self.is_in_integrand
        self.aim, self.is_in_integrand = rtol / 8 or math.inf, True
        try:
            yield
        finally:
            self.aim, self.is_in_integrand = outer

    def has(self, *node: Any) -> bool:
        """Say whether a node has been added."""
        return node in self._known

    def is_zero(self, number: int) -> bool:
        """Say whether a node is 0 or -0, whatever the user's numbers are."""
        return self.nodes[number][1] in _ZEROS

    def literal(self, value: float) -> int:
        """Return a constant that is written into the source. It must not be the user's."""
        return self.add("literal", repr(float(value)))

    def number(self, value: float) -> int:
        """Return a constant that is passed at run time. A branch may repeat an earlier one's."""
        return self.path.number(value) if self.path else self.new_number(value)

    def new_number(self, value: float) -> int:
        """Return such a constant that is new."""
        self.numbers.append(value)
        return self.add("number", len(self.numbers) - 1)

    def parameter(self, value: float) -> int:
        """Add a number that a later call may rebind, and return its node."""
        self.parameters.append(len(self.numbers))
        return self.new_number(value)

    def value_of(self, number: int) -> float | None:
        """Return a node's value if it is a number, and no parameter. Only then may it decide."""
        operation, place = self.nodes[number][:2]
        is_fixed = operation == "number" and place not in self.parameters
        return self.numbers[place] if is_fixed else None

    def length(self, count: int) -> int:
        """Return a count that is passed at run time. Equal ones share a node, and so a loop."""
        if count not in self._lengths:
            self._lengths[count] = self.new_number(float(count))
        return self._lengths[count]

    def store(self, array: NDArray[Any], *, may_change: bool = True) -> int:
        """Keep data as float64 or pairs of them, and return its offset in the input ARRAYS."""
        offset = self.number(_UNPLACED)
        place = self.nodes[offset][1]
        if self.numbers[place] == _UNPLACED:  # else an earlier run, for another branch, stored it
            self.numbers[place] = float(self._bytes)
            dtype = complex if array.dtype.kind == "c" else float
            kept = array.astype(dtype, "C", subok=False, copy=may_change)
            self.arrays.append(kept.reshape(-1).view(float))
            self._bytes += self.arrays[-1].nbytes
        return offset

    def loop_length(self, count: int) -> int:
        """Return the node of a loop's count."""
        self.longest_loop = max(self.longest_loop, count)
        return self.length(count)

    def new_variable(self) -> int:
        """Return a binder unlike any other."""
        return self.add("variable", self.number(0.0))

    def new_index(self, count: int, terms: Iterable[int]) -> int:
        """Return the index for a loop over `terms`, unlike that of any loop within them."""
        depth = 1 + max(self._depth[term] for term in terms)
        return self.add("index", depth, count)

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
                pending += self.nodes[number][2:]
        return sorted(found)

    def frontier(self, roots: Sequence[int], bound: int) -> set[int]:
        """Return the largest parts of the roots that need only the binders in `bound`."""
        inside = self.reach(roots, lambda number: self.free[number] & ~bound)
        return {*roots, *(each for n in inside for each in self.nodes[n][2:])}.difference(inside)

    def substitute(self, roots: list[int], binders: Mapping[int, int]) -> list[int]:
        """Return the roots with each of some free binders replaced by a node."""
        mask = 0
        for binder, replacement in binders.items():
            mask |= self.free[binder] if binder != replacement else 0
        return self.rewrite(roots, binders, lambda number: self.free[number] & mask)

    def rewrite(
        self, roots: list[int], changes: Mapping[int, int], may_change: Callable[[int], object]
    ) -> list[int]:
        """Return the roots with nodes replaced."""
        new = dict(changes)
        for number in self.reach(roots, lambda each: each not in changes and may_change(each)):
            node = self.nodes[number]
            new[number] = self.add(node[0], node[1], *[new.get(each, each) for each in node[2:]])
        return [new.get(root, root) for root in roots]


def limits_of(graph: Graph, quad: int) -> Quad:
    """Return the fields of an inner integral."""
    return Quad(*graph.nodes[quad][3 : 3 + len(Quad._fields)])
