"""A node of the IR, with the attributes and the named operands that some operations have."""

import builtins
import enum
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from gpuint._ir.operations import Op
from gpuint._ir.records import Type

# Attributes of arithmetic, which `zeros` takes off: a value that is 0 or -0, and the sum or
# difference of such a value and another.
IS_ZERO, SIGN_ONLY = "is zero", "sign only"

# That of the comparison of a loop's index with the count of passes after which its terms are 0.
PASS_COUNT = "pass count"

# That of a STATE at the later of two points: see csrc/ode/crossings.h.
LATER = "later"


class Source(NamedTuple):
    """The real or the imaginary part of an input."""

    input: int
    part: int


class Stride(NamedTuple):
    """An axis of an input."""

    input: int
    axis: int


class Cell(NamedTuple):
    """A place in a grid, relative to the cell that is being computed."""

    plane: int
    offset: tuple[int, ...]  # along x, y and z


class Table(NamedTuple):
    """The inputs that hold a table, and the terms of each of its polynomials."""

    knots: int
    values: int
    terms: int
    is_left: bool = False  # whether a knot belongs to the piece before it
    order: int = 0  # of the derivative
    joins: int = 0  # the orders below this are known to be continuous at the knots

    @property
    def degree(self) -> int:
        """That of its pieces. With no terms, they are lines."""
        return abs(self.terms - 1) - self.order


class Grid(NamedTuple):
    """The attribute of a GRID node, for each of its axes."""

    degrees: tuple[int, ...]
    orders: tuple[int, ...]  # of the derivative
    is_packed: bool = False  # see csrc/special/cubic_grid.h

    def derivative(self, axis: int) -> "Grid | None":
        """Return that of the derivative along an axis, unless that is 0."""
        orders = tuple(order + (d == axis) for d, order in enumerate(self.orders))
        return self._replace(orders=orders) if orders[axis] <= self.degrees[axis] else None


MAX_GRID_AXES, MAX_GRID_DEGREE = 4, 5  # as in csrc/special/grid.h


class Integrand(NamedTuple):
    """The attribute of a QUAD node."""

    parts: int
    guard: bool
    scale: tuple[int, ...] = ()  # as in a Recipe
    is_swept: int | None = None  # a false condition, which hides the form for an outer guard
    is_joint: bool = False  # whether its parts include derivatives: see csrc/quad/joint.h
    is_piece: bool = (
        False  # whether it lies between edges, whose places an outer guard cannot bound
    )
    switches: tuple[int, ...] = ()  # of a joint one's parts, which simplify.py adds


class Field(enum.IntEnum):
    """What can be read of an inner integral, whose parts come first, or of a WALK."""

    REAL, IMAG, THIRD, FOURTH, FIFTH, SIXTH, SEVENTH, EIGHTH = range(8)
    ERROR, STATUS, NFEV, ROUNDING = range(8, 12)
    START, END, COUNT = range(12, 15)


class Stiffness(enum.IntEnum):
    """What becomes of a trajectory that proves stiff: see csrc/ode/entry.h."""

    IGNORED, REPORTED, SOLVED = range(3)


class Solved(enum.IntEnum):
    """What a SOLVED node reads of an inner solve, as in csrc/ode/results.h."""

    REACHED, STEPS, STATUS, STATES, EVENT_TIMES, EVENT_STATES = range(6)


MOST_EQUATIONS = 10_000


class System(NamedTuple):
    """The attribute of an ODE node."""

    method: str
    equations: int  # real ones
    parts: int  # of each value of y
    has_atols: bool  # whether each has its own
    is_relative: bool  # whether none has one
    events: int
    stiffness: Stiffness
    pattern: bytes | None  # of the Jacobian, if that is needed and known: see sparsity.py
    may_store: bool  # whether its loops are short enough for _codegen/stored.py
    values: int = 0  # if it has sensitivities, the equations before those: see variational.py
    has_clock: bool = False  # whether the last of these holds the time of the last leap
    is_by_entry: bool = False  # whether each of its entries has a formula
    group: int = 0  # the threads of a GPU that share it, if any: see _passes/groups.py
    item_threads: int = 0  # those of its second method, if it has one, and else the same


Attribute = (
    int | str | range | Op | Source | Stride | Cell | Table | Grid | Integrand | System | None
)
_A = TypeVar("_A", bound=Attribute)


class Node(NamedTuple):
    """One value of a graph."""

    op: Op
    operands: tuple[int, ...]  # the numbers of earlier nodes
    attribute: Attribute
    type: Type

    def get(self, kind: builtins.type[_A]) -> _A:
        """Return the attribute, which is of this kind."""
        assert isinstance(self.attribute, kind), self
        return self.attribute

    @property
    def literal(self) -> float | None:
        """Its value, if it is a literal."""
        return float(self.get(str)) if self.op is Op.LITERAL else None

    @property
    def items(self) -> tuple[int, ...]:
        """What follows the time in a VECTOR or a FILL."""
        return self.operands[1 + (self.op is Op.FILL) :]


class Quad(NamedTuple):
    """The operands of a QUAD node."""

    variable: int
    wanted: int  # 0 on a branch that is not taken
    a: int
    b: int
    rtol: int
    aim: int  # as rtol, but tighter where an outer integral needs that
    atol: int
    limit: int
    next_break: int
    parts: tuple[int, ...]
    errors: tuple[int, ...] = ()  # see inherited.py

    @classmethod
    def of(cls, node: Node) -> "Quad":
        """Name a node's operands."""
        return cls.from_operands(node.operands, node.get(Integrand).parts)

    @classmethod
    def from_operands(cls, operands: Sequence[int], count: int) -> "Quad":
        """Name some operands, among which are `count` parts."""
        variable, wanted, a, b, rtol, aim, atol, limit, next_break, *rest = operands
        parts, errors = tuple(rest[:count]), tuple(rest[count:])
        return cls(variable, wanted, a, b, rtol, aim, atol, limit, next_break, parts, errors)

    def operands(self) -> tuple[int, ...]:
        """Return them in a row."""
        return *self[:-2], *self.parts, *self.errors


COUNT_PIECES, EXPECT_ONE = -1, -2  # in place of a piece's index, as in csrc/quad/pieces.h


class Walk(NamedTuple):
    """The operands of a WALK node, which finds a piece of a range: see csrc/quad/walk.h."""

    variable: int
    wanted: int
    low: int
    high: int
    piece: int  # its index
    sides: tuple[int, ...]

    @classmethod
    def of(cls, node: Node) -> "Walk":
        """Name a node's operands."""
        variable, wanted, low, high, piece, *sides = node.operands
        return cls(variable, wanted, low, high, piece, tuple(sides))


class Ode(NamedTuple):
    """The operands of an ODE node: its time, then vectors. One that is absent is a literal."""

    time: int
    settings: int
    initial: int
    rhs: int
    next_break: int
    when: int  # t_eval at the cursor
    event: int  # a value for each
    rules: int  # their directions, their terminal counts, and whether each has a jump
    jump: int  # of the event at the cursor
    impulse_time: int  # at the cursor
    amounts: int  # likewise
    times: int  # these three are no vectors, but the lengths of t_eval,
    impulses: int  # of the impulses' times
    capacity: int  # and of each event's results
    scales: int  # _passes/variational.py adds these three: see csrc/ode/floors.h,
    changes: int  # and csrc/ode/crossings.h
    saltation: int
    switches: int  # _passes/systems.py adds these six
    screen: int
    rounding: int
    jacobian: int
    dfdt: int
    slope: int  # of each event, along the vector that follows y


class Settings(NamedTuple):
    """The items of an ODE's `settings`, named as in csrc/ode/paths.h."""

    is_wanted: int  # 0 on a branch that is not taken
    sign: int  # of end - start
    start: int
    end: int
    rtol: int
    atol: int
    max_step: int
    limit: int
