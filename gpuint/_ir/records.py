"""What a record of the table of operations holds, and the words in which it is written."""

from __future__ import annotations

import enum
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from gpuint._ir import ranges

if TYPE_CHECKING:
    from gpuint._ir.expressions import Expr


class Type(enum.IntEnum):
    """What a node holds. Each type can hold the values of those before it."""

    BOOL = 0  # 0 or 1
    INDEX = 1  # a whole number, as a count or an address, which must be exact at any precision
    REAL = 2


class Family(enum.Enum):
    """What kind of thing an operation is."""

    CONSTANT, ELEMENT = 1, 2  # the same for a whole batch, or read for each element
    BINDER = 3  # a variable
    LOOP, SOLVER, BINDING = 4, 5, 6  # these bind their first operand
    LINEAR, COMPARISON, ROUNDING, EXTREME = 7, 8, 9, 10
    EXPONENTIAL, LOGARITHM, SIGMOID = 11, 12, 13
    WAVE = 14  # of about unit frequency, with a slope of at most 1
    OTHER = 15


class Discontinuity(enum.Enum):
    """How an operation switches from one formula to another."""

    SMOOTH, KINK, JUMP = 1, 2, 3
    STEP = 4  # it is constant between its jumps


class Tighten(enum.IntEnum):
    """When samples should tighten the bounds of an operation's operands: see gi_bound_tighten."""

    NEVER, IF_NEAR_ZERO, IF_WIDE, IF_SIGN_TURNS, ALWAYS = 0, 1, 2, 4, 8


class Bound(NamedTuple):
    """How an operation's interval bound behaves. A function's is gi_bound_<name> in C."""

    tighten: Tighten  # NEVER if it is linear in each operand
    is_loose: bool = False  # whether it may overestimate even where those do not


class Derivative(enum.Enum):
    """What stands in place of an operation's partial derivatives."""

    FLAT, BY_PASS, REFUSED = 1, 2, 3  # 0; a case of its own in derivatives.py; not to be had


class Trait(enum.Enum):
    """What else holds of an operation."""

    # Hazards. The guard overlooks one that a record leaves out.
    SINGULAR = 1  # it or its slope is infinite somewhere
    POLE = 2  # it may grow too fast there to be integrated
    CORNER = 3  # it bends sharply where an operand is 0
    FOLDS = 4  # it can make two peaks of one
    CUT, ODD_POLE = 5, 6  # it tells -0 from 0
    # Facts. Without one, the code is slower, or a search sees less.
    UNSIGNED = 7  # it is the same for -0 and 0
    KEEPS_ZEROS = 8  # it is 0 only where an operand is
    KEEPS_MODES = 9  # it has a peak where its last operand has
    SPREAD = 10  # it cannot be large in only a small part of its range
    NONZERO = 11  # within its scale it is not 0


if TYPE_CHECKING:
    # Of the result y and the operands; None for 0, or REFUSED.
    Partial = Callable[..., Expr] | Derivative | None
    Scale = Callable[[Expr], Expr | float] | None


@dataclass(eq=False)
class Operation:
    """One record of the table. Its name is that of the member of `Op`, and NumPy's or SciPy's."""

    operands: str  # their names. An order "n" must be whole
    result: Type
    widens: bool  # whether the result takes the type of a wider operand
    code: str  # a template of C, or nothing if an emitter has a case for it
    cost: float  # nanoseconds on one core
    family: Family
    discontinuity: Discontinuity
    bound: Bound
    traits: Collection[Trait]
    scale: Scale  # the radius about x within which it is resolved, if known: see screen.py
    derivative: tuple[Partial, ...] | Derivative
    span: Callable[..., ranges.Range] | None  # its range, if it can keep integers whole
    header: str  # of csrc/special/, if its C is there


# Short names for the table.
BOOL, INDEX, REAL = Type
CONSTANT, ELEMENT, BINDER, LOOP, SOLVER, BINDING, LINEAR, COMPARISON = list(Family)[:8]
ROUNDING, EXTREME, EXPONENTIAL, LOGARITHM, SIGMOID, WAVE, OTHER = list(Family)[8:]
SMOOTH, KINK, JUMP, STEP = Discontinuity
NEVER, IF_NEAR_ZERO, IF_WIDE, IF_SIGN_TURNS, ALWAYS = map(Bound, Tighten)
FLAT, BY_PASS, REFUSED = Derivative
SINGULAR, POLE, CORNER, FOLDS, CUT, ODD_POLE = list(Trait)[:6]
UNSIGNED, KEEPS_ZEROS, KEEPS_MODES, SPREAD, NONZERO = list(Trait)[6:]


def proportional(x: Expr) -> Expr:
    """Return the scale of a function that is singular at 0."""
    return 0.5 * abs(x)


def loose(bound: Bound) -> Bound:
    """Return a bound that may overestimate."""
    return bound._replace(is_loose=True)


# fmt: off
def function(operands: str, cost: float, family: Family, discontinuity: Discontinuity, bound: Bound,
             traits: Collection[Trait], scale: Scale, *partials: Partial,
             span: Callable[..., ranges.Range] | None = None, header: str = "") -> Operation:
    """Return the record of gi_fn_<name>, which is in maths/functions.h or special/<header>.h."""
    code = "gi_fn_{name}(" + ", ".join(f"{{{k}}}" for k in range(len(partials))) + ")"
    return Operation(operands, REAL, False, code, cost, family, discontinuity, bound, traits,
                     scale, partials, span, header)
# fmt: on


class _ByName:
    """The members of `Op`, for the formulas in records that are written before it."""

    def __getattr__(self, name: str) -> Callable[..., Expr]:
        from gpuint._ir.operations import Op

        member: Op = getattr(Op, name)
        return member


by_name = _ByName()
