"""The table of operations: what the tracer, the passes and the emitters know of each.

A pass may name an operation for an identity of algebra. Any class of operations comes from here.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from gpuint._ir import ranges

if TYPE_CHECKING:
    from gpuint._ir.expressions import Expr

    Partial = Callable[..., Expr] | None  # of the result y and the operands; None for 0
    Scale = Callable[[Expr], Expr | float] | None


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
    FINITE_SLOPE = 12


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


# Short names for the table.
BOOL, INDEX, REAL = Type
CONSTANT, ELEMENT, BINDER, LOOP, SOLVER, BINDING, LINEAR, COMPARISON = list(Family)[:8]
ROUNDING, EXTREME, EXPONENTIAL, LOGARITHM, SIGMOID, WAVE, OTHER = list(Family)[8:]
SMOOTH, KINK, JUMP, STEP = Discontinuity
NEVER, IF_NEAR_ZERO, IF_WIDE, IF_SIGN_TURNS, ALWAYS = map(Bound, Tighten)
FLAT, BY_PASS, REFUSED = Derivative
SINGULAR, POLE, CORNER, FOLDS, CUT, ODD_POLE = list(Trait)[:6]
UNSIGNED, KEEPS_ZEROS, KEEPS_MODES, SPREAD, NONZERO, FINITE_SLOPE = list(Trait)[6:]

_ROOT_PI = math.sqrt(math.pi)


def proportional(x: Expr) -> Expr:
    """Return the scale of a function that is singular at 0."""
    return 0.5 * abs(x)


def _flat_beyond(limit: float, scale: Callable[[Expr], Expr | float] = lambda x: 1) -> Scale:
    """Return the scale of a function that float64 holds constant where |x| exceeds a limit."""
    return lambda x: Op.MAXIMUM(abs(x) - limit, scale(x))


_GAUSSIAN = _flat_beyond(40, lambda x: 0.5 / (1 + abs(x)))


def _loose(bound: Bound) -> Bound:
    return bound._replace(is_loose=True)


def _over(value: Expr, x: Expr) -> Expr:
    """Return value / x, for a value that goes as x / 2 near 0."""
    return Op.SELECT(x == 0, 0.5, value / x)


def _digamma(x: Expr) -> Expr:
    """Return it to about 1e-9, by a central difference."""
    step = 1e-5 * Op.SELECT(x > 0, x, abs(x - Op.RINT(x)))
    return (Op.GAMMALN(x + step) - Op.GAMMALN(x - step)) / (2 * step)


def _spherical_slope(y: Expr, n: Expr, x: Expr) -> Expr:
    below, above = (Op.SPHERICAL_JN(order, x) for order in (abs(n - 1), n + 1))
    return (n * below - (n + 1) * above) / (2 * n + 1)


# fmt: off
def _call(operands: str, cost: float, family: Family, discontinuity: Discontinuity, bound: Bound,
          traits: Collection[Trait], scale: Scale, first: Partial, *others: Partial,
          span: Callable[..., ranges.Range] | None = None) -> Operation:
    """Return the record of gi_fn_<name> in csrc/maths/functions.h, given each partial."""
    code = "gi_fn_{name}({0}, {1})" if others else "gi_fn_{name}({0})"
    return Operation(operands, REAL, False, code, cost, family, discontinuity, bound, traits,
                     scale, (first, *others), span)


def _inline(operands: str, result: Type, code: str, family: Family, discontinuity: Discontinuity,
            bound: Bound, traits: Collection[Trait], derivative: tuple[Partial, ...] | Derivative,
            span: Callable[..., ranges.Range] | None, scale: Scale = None) -> Operation:
    """Return the record of an expression that takes a few instructions."""
    return Operation(operands, result, derivative is not FLAT, code, 0.15, family, discontinuity,
                     bound, traits, scale, derivative, span)


def _step(operands: str, result: Type, code: str, family: Family, traits: Collection[Trait] = (),
          span: Callable[..., ranges.Range] | None = None) -> Operation:
    return _inline(operands, result, code, family, STEP, ALWAYS, traits, FLAT, span)


def _loop(discontinuity: Discontinuity, traits: Collection[Trait], kind: Derivative) -> Operation:
    return Operation("index term", INDEX, True, "", 0.15, LOOP, discontinuity, _loose(NEVER),
                     traits, None, kind, None)


def _special(operands: str, result: Type, family: Family, derivative: Derivative,
             cost: float = 0.15, discontinuity: Discontinuity = SMOOTH, bound: Bound = NEVER,
             traits: Collection[Trait] = ()) -> Operation:
    """Return the record of a node that is no function of numbers: the passes have cases for it."""
    return Operation(operands, result, False, "", cost, family, discontinuity, bound, traits, None,
                     derivative, None)


class Op(Operation, enum.Enum):
    """An operation. Calling it on an `Expr` adds a node."""

    def __new__(cls, record: Operation) -> Op:
        member = object.__new__(cls)
        member._value_ = len(cls.__members__)
        return member

    def __init__(self, record: Operation) -> None:
        vars(self).update(vars(record))

    def __call__(self, *operands: Expr | float) -> Expr:
        return next(x for x in operands if not isinstance(x, int | float)).apply(self, *operands)

    def __str__(self) -> str:
        return self._name_.lower()

    __repr__ = __str__
    __hash__ = object.__hash__  # Enum's own is slow

    # The library: operands, cost, family, discontinuity, bound, traits, scale, partials.
    EXP = _call("x", 3, EXPONENTIAL, SMOOTH, IF_WIDE, [UNSIGNED, NONZERO], _flat_beyond(750),
                lambda y, x: y)
    EXP2 = _call("x", 3, EXPONENTIAL, SMOOTH, IF_WIDE, [UNSIGNED, NONZERO], _flat_beyond(1080),
                 lambda y, x: y * math.log(2))
    EXPM1 = _call("x", 3, EXPONENTIAL, SMOOTH, IF_WIDE, [KEEPS_MODES], _flat_beyond(750),
                  lambda y, x: y + 1)
    SINH = _call("x", 3, EXPONENTIAL, SMOOTH, IF_WIDE, [KEEPS_MODES], _flat_beyond(750),
                 lambda y, x: Op.COSH(x))
    COSH = _call("x", 3, EXPONENTIAL, SMOOTH, IF_WIDE, [FOLDS, UNSIGNED, NONZERO],
                 _flat_beyond(750), lambda y, x: Op.SINH(x))
    LOG = _call("x", 3, LOGARITHM, SMOOTH, IF_NEAR_ZERO, [SINGULAR, UNSIGNED, KEEPS_MODES, SPREAD],
                proportional, lambda y, x: 1 / x)
    LOG2 = _call("x", 3, LOGARITHM, SMOOTH, IF_NEAR_ZERO, [SINGULAR, SPREAD], proportional,
                 lambda y, x: 1 / math.log(2) / x)
    LOG10 = _call("x", 3, LOGARITHM, SMOOTH, IF_NEAR_ZERO, [SINGULAR, SPREAD], proportional,
                  lambda y, x: 1 / math.log(10) / x)
    LOG1P = _call("x", 3, LOGARITHM, SMOOTH, ALWAYS, [SINGULAR, KEEPS_MODES, SPREAD],
                  lambda x: 0.5 * (1 + x), lambda y, x: 1 / (1 + x))
    LOGADDEXP = _call("a b", 3, OTHER, SMOOTH, IF_WIDE, [], None,
                      lambda y, a, b: Op.EXPIT(a - b), lambda y, a, b: Op.EXPIT(b - a))
    CBRT = _call("x", 3, OTHER, SMOOTH, IF_NEAR_ZERO, [SINGULAR, KEEPS_ZEROS, SPREAD, NONZERO],
                 proportional, lambda y, x: 1 / 3 / (y * y))
    POWER = _call("a b", 3, OTHER, SMOOTH, ALWAYS,
                  [SINGULAR, POLE, CORNER, FOLDS, ODD_POLE, KEEPS_ZEROS], None,
                  lambda y, a, b: Op.SELECT(b == 0, 0, b * Op.POWER(a, b - 1)),
                  lambda y, a, b: Op.SELECT(y == 0, 0, y * Op.LOG(a)), span=ranges.power)
    HYPOT = _call("a b", 3, OTHER, SMOOTH, IF_NEAR_ZERO, [SINGULAR, CORNER, UNSIGNED], None,
                  lambda y, a, b: a / y, lambda y, a, b: b / y)
    FMOD = _call("a b", 3, OTHER, JUMP, ALWAYS, [], None, lambda y, a, b: y.constant(1),
                 lambda y, a, b: Op.RINT((y - a) / b), span=lambda a, b: ranges.either_sign(b))
    SIN = _call("x", 3, WAVE, SMOOTH, IF_WIDE, [FOLDS, SPREAD, FINITE_SLOPE], lambda x: 1,
                lambda y, x: Op.COS(x))
    COS = _call("x", 3, WAVE, SMOOTH, IF_WIDE, [FOLDS, UNSIGNED, SPREAD, FINITE_SLOPE], lambda x: 1,
                lambda y, x: -Op.SIN(x))
    TAN = _call("x", 3, OTHER, SMOOTH, ALWAYS, [SINGULAR, POLE], lambda x: 0.5 * abs(Op.COS(x)),
                lambda y, x: 1 + y * y)
    SINC = _call("x", 3, OTHER, SMOOTH, _loose(ALWAYS), [], None,
                 lambda y, x: -math.pi * Op.SPHERICAL_JN(1, math.pi * x))
    ARCSIN = _call("x", 3, OTHER, SMOOTH, ALWAYS, [SINGULAR], lambda x: 0.5 * (1 - abs(x)),
                   lambda y, x: 1 / Op.SQRT(1 - x * x))
    ARCCOS = _call("x", 3, OTHER, SMOOTH, ALWAYS, [SINGULAR], lambda x: 0.5 * (1 - abs(x)),
                   lambda y, x: -1 / Op.SQRT(1 - x * x))
    ARCTAN = _call("x", 3, SIGMOID, SMOOTH, ALWAYS, [], lambda x: 0.5 * Op.MAXIMUM(abs(x), 1),
                   lambda y, x: 1 / (1 + x * x))
    ARCTAN2 = _call("a b", 3, OTHER, JUMP, IF_NEAR_ZERO, [CORNER, CUT], None,
                    lambda y, a, b: b / (a * a + b * b), lambda y, a, b: -a / (a * a + b * b))
    TANH = _call("x", 3, SIGMOID, SMOOTH, IF_WIDE, [FINITE_SLOPE], _flat_beyond(20, lambda x: 0.5),
                 lambda y, x: 1 - y * y)
    ARCSINH = _call("x", 3, OTHER, SMOOTH, ALWAYS, [KEEPS_MODES, SPREAD],
                    lambda x: 0.5 * Op.MAXIMUM(abs(x), 1), lambda y, x: 1 / Op.HYPOT(1, x))
    ARCCOSH = _call("x", 3, OTHER, SMOOTH, ALWAYS, [SINGULAR], None,
                    lambda y, x: 1 / Op.SQRT(x * x - 1))
    ARCTANH = _call("x", 3, OTHER, SMOOTH, ALWAYS, [SINGULAR], lambda x: 0.5 * (1 - abs(x)),
                    lambda y, x: 1 / (1 - x * x))
    J0 = _call("x", 3, WAVE, SMOOTH, _loose(IF_WIDE), [], lambda x: 1, lambda y, x: -Op.J1(x))
    J1 = _call("x", 3, WAVE, SMOOTH, _loose(IF_WIDE), [], lambda x: 1,
               lambda y, x: Op.J0(x) - _over(y, x))
    JV = _call("n x", 40, WAVE, SMOOTH, _loose(ALWAYS), [], None,
               None, lambda y, n, x: 0.5 * (Op.JV(n - 1, x) - Op.JV(n + 1, x)))
    SPHERICAL_JN = _call("n x", 40, WAVE, SMOOTH, _loose(ALWAYS), [], None, None, _spherical_slope)
    I0 = _call("x", 3, OTHER, SMOOTH, ALWAYS, [], None, lambda y, x: Op.I1(x))
    I1 = _call("x", 3, OTHER, SMOOTH, ALWAYS, [], None, lambda y, x: Op.I0(x) - _over(y, x))
    I0E = _call("x", 3, OTHER, SMOOTH, ALWAYS, [], None,
                lambda y, x: Op.I1E(x) - Op.COPYSIGN(1, x) * y)
    I1E = _call("x", 3, OTHER, SMOOTH, ALWAYS, [], None,
                lambda y, x: Op.I0E(x) - _over(y, x) - Op.COPYSIGN(1, x) * y)
    ERF = _call("x", 3, SIGMOID, SMOOTH, ALWAYS, [], _GAUSSIAN,
                lambda y, x: 2 / _ROOT_PI * Op.EXP(-x * x))
    ERFC = _call("x", 3, SIGMOID, SMOOTH, ALWAYS, [], _GAUSSIAN,
                 lambda y, x: -2 / _ROOT_PI * Op.EXP(-x * x))
    ERFCX = _call("x", 3, OTHER, SMOOTH, ALWAYS, [], None, lambda y, x: 2 * x * y - 2 / _ROOT_PI)
    DAWSN = _call("x", 3, OTHER, SMOOTH, ALWAYS, [FOLDS], None, lambda y, x: 1 - 2 * x * y)
    NDTR = _call("x", 3, SIGMOID, SMOOTH, ALWAYS, [], _GAUSSIAN,
                 lambda y, x: math.sqrt(0.5) / _ROOT_PI * Op.EXP(-x * x * 0.5))
    NDTRI = _call("x", 3, OTHER, SMOOTH, ALWAYS, [SINGULAR, SPREAD], None,
                  lambda y, x: math.sqrt(2) * _ROOT_PI * Op.EXP(y * y * 0.5))
    GAMMA = _call("x", 3, OTHER, SMOOTH, _loose(ALWAYS), [SINGULAR, POLE, ODD_POLE], None,
                  lambda y, x: y * _digamma(x))
    GAMMALN = _call("x", 3, OTHER, SMOOTH, _loose(ALWAYS), [SINGULAR], None,
                    lambda y, x: _digamma(x))
    EXPIT = _call("x", 3, SIGMOID, SMOOTH, IF_WIDE, [], _flat_beyond(750), lambda y, x: y * (1 - y))

    # Arithmetic: operands, result, code, family, discontinuity, bound, traits, derivative, span.
    ADD = _inline("a b", INDEX, "{0} + {1}", LINEAR, SMOOTH, NEVER, [], BY_PASS,
                  lambda a, b: (a[0] + b[0], a[1] + b[1]))
    SUBTRACT = _inline("a b", INDEX, "{0} - {1}", LINEAR, SMOOTH, NEVER, [], BY_PASS,
                       lambda a, b: (a[0] - b[1], a[1] - b[0]))
    NEGATIVE = _inline("x", INDEX, "-{0}", LINEAR, SMOOTH, NEVER, [KEEPS_ZEROS], BY_PASS,
                       lambda a: (-a[1], -a[0]))
    MULTIPLY = _inline("a b", BOOL, "{0} * {1}", OTHER, SMOOTH, NEVER, [KEEPS_ZEROS, FINITE_SLOPE],
                       (lambda y, a, b: b, lambda y, a, b: a), ranges.product)
    SQUARE = _inline("x", BOOL, "{0} * {0}", OTHER, SMOOTH, NEVER,
                     [FOLDS, UNSIGNED, KEEPS_ZEROS, FINITE_SLOPE], (lambda y, x: 2 * x,),
                     lambda a: (0, ranges.size(a) * ranges.size(a)))
    DIVIDE = _inline("a b", REAL, "{0} / {1}", OTHER, SMOOTH, NEVER, [SINGULAR, ODD_POLE],
                     (lambda y, a, b: 1 / b, lambda y, a, b: -y * (1 / b)), ranges.quotient)
    SQRT = _inline("x", REAL, "sqrt({0})", OTHER, SMOOTH, IF_NEAR_ZERO,
                   [SINGULAR, CORNER, KEEPS_ZEROS, NONZERO], (lambda y, x: 0.5 / y,), None,
                   proportional)
    ABSOLUTE = _inline("x", BOOL, "fabs({0})", OTHER, KINK, IF_SIGN_TURNS,
                       [CORNER, FOLDS, UNSIGNED, KEEPS_ZEROS], (lambda y, x: Op.COPYSIGN(1, x),),
                       lambda a: (0, ranges.size(a)))
    COPYSIGN = _inline("a b", INDEX, "copysign({0}, {1})", OTHER, JUMP, IF_SIGN_TURNS, [CUT],
                       (lambda y, a, b: Op.COPYSIGN(1, a) * Op.COPYSIGN(1, b), None),
                       lambda a, b: (-ranges.size(a) * (b[0] < 0), ranges.size(a)))
    MAXIMUM = _inline("a b", BOOL, "gi_maximum({0}, {1})", EXTREME, KINK, ALWAYS, [], BY_PASS,
                      ranges.hull)
    MINIMUM = _inline("a b", BOOL, "gi_minimum({0}, {1})", EXTREME, KINK, ALWAYS, [], BY_PASS,
                      ranges.hull)
    SELECT = _inline("condition a b", BOOL, "gi_select({0}, {1}, {2})", OTHER, SMOOTH, NEVER, [],
                     BY_PASS, lambda condition, a, b: ranges.hull(a, b))
    ISNAN = _inline("x", BOOL, "isnan({0}) ? 1.0 : 0.0", OTHER, SMOOTH, NEVER, [UNSIGNED], FLAT,
                    None)
    LESS = _step("a b", BOOL, "{0} < {1} ? 1.0 : 0.0", COMPARISON, [UNSIGNED])
    LESS_EQUAL = _step("a b", BOOL, "{0} <= {1} ? 1.0 : 0.0", COMPARISON, [UNSIGNED])
    EQUAL = _step("a b", BOOL, "{0} == {1} ? 1.0 : 0.0", COMPARISON, [UNSIGNED])
    FLOOR = _step("x", REAL, "floor({0})", ROUNDING)
    CEIL = _step("x", REAL, "ceil({0})", ROUNDING)
    TRUNC = _step("x", REAL, "trunc({0})", ROUNDING)
    RINT = _step("x", REAL, "rint({0})", ROUNDING, span=ranges.hull)

    # Leaves. What follows a record is its node's attribute, as nodes.py defines it.
    LITERAL = _special("", REAL, CONSTANT, FLAT)  # its repr. It has the type of its value
    NUMBER = _special("", REAL, CONSTANT, FLAT)  # its place in numbers. It may be an INDEX
    STRIDE = _special("", INDEX, CONSTANT, FLAT)  # Stride: the bytes along an axis of whole data
    INPUT = _special("", REAL, ELEMENT, FLAT)  # Source: the element's value in a batched array
    START = _special("", INDEX, ELEMENT, FLAT)  # an input: the offset of the element's whole data
    COMPONENT = _special("", INDEX, ELEMENT, FLAT)  # which value of a vector is being computed
    CELL = _special("", REAL, ELEMENT, FLAT)  # Cell: a stencil's read of a grid
    TIME_STEP = _special("", INDEX, OTHER, FLAT)  # a stencil's count of steps
    AXIS = _special("", INDEX, BINDER, FLAT)  # its place from the right: the index of a lazy axis
    POINT = _special("", REAL, BINDER, FLAT)  # the sample of the unit cube
    VARIABLE = _special("", REAL, BINDER, FLAT)  # unique. A solver binds it, or it is replaced
    COUNTER = _special("count", INDEX, BINDER, FLAT)  # how deep it nests: the index of a loop

    # Reads of memory.
    LOAD = _special("offset *(index,stride)", REAL, OTHER, FLAT, 0.5)  # Source
    TABLE = _special("x count *(offset,stride)", REAL, OTHER, BY_PASS, 15, KINK, _loose(ALWAYS),
                     [UNSIGNED])  # Table
    TABLE_SLOPE = _special(TABLE.operands, REAL, OTHER, REFUSED)  # Table
    NEXT_KNOT = _special("x count offset stride scale shift", REAL, OTHER, REFUSED)  # an input
    COORDINATE = _special("point position", REAL, OTHER, REFUSED)

    # Loops.
    SUM = _loop(SMOOTH, [UNSIGNED], BY_PASS)
    PROD = _loop(SMOOTH, [], BY_PASS)
    AMAX = _loop(KINK, [], BY_PASS)
    AMIN = _loop(KINK, [], BY_PASS)
    MATERIALISE = _loop(SMOOTH, [], REFUSED)  # it stores each term
    LOAD_ITEM = _special("materialised position", REAL, OTHER, REFUSED)
    REDUCE = _special("axis count term", REAL, BINDING, REFUSED)  # the Op that simplify makes it
    RUNNING = _special("index term", REAL, OTHER, REFUSED)  # SUM or PROD, of the passes so far

    # Solvers.
    QUAD = _special("*Quad", REAL, SOLVER, REFUSED, 0.15, SMOOTH, _loose(ALWAYS), [UNSIGNED])
    FIELD = _special("quad", REAL, OTHER, REFUSED)  # Field
    ODE = _special("*Ode", INDEX, SOLVER, REFUSED, traits=[UNSIGNED])  # System. An address
    SOLVED = _special("ode position", REAL, OTHER, FLAT)
    STATE = _special("time position", REAL, OTHER, BY_PASS, 0.4)  # one of y, which time stands for
    CURSOR = _special("time", REAL, OTHER, REFUSED)  # an index of t_eval or a column, or a radius
    VECTOR = _special("time *values", REAL, OTHER, REFUSED)  # what a solver asks for
    FILL = _special("index time *parts", REAL, BINDING, REFUSED)  # the same, by a loop

    # What passes leave for each other, or for bounds alone.
    POWER_PART = _special("polar *z *w", REAL, OTHER, REFUSED)  # which part of z ** w: zeros.py
    COMPLETED = _inline("value other margin", REAL, "{0}", OTHER, SMOOTH, NEVER, [], REFUSED, None)
    SURROGATE = _special("value terms", REAL, OTHER, REFUSED, traits=[KEEPS_MODES])
    SWITCHES = _special("node", BOOL, OTHER, REFUSED)  # see csrc/ode/bounds.h for these
    TIGHTENED = _special("node least most", REAL, OTHER, REFUSED)
    QUOTIENT = _special("a b is_removable", REAL, OTHER, REFUSED)
    OPAQUE = _special("time", REAL, OTHER, REFUSED)
    CHOICE_BY = _special("*sides gap", REAL, OTHER, REFUSED)  # one of CHOICES
# fmt: on


def _of(*classes: Family | Discontinuity) -> frozenset[Op]:
    return frozenset(op for op in Op if op.family in classes or op.discontinuity in classes)


LIBRARY = frozenset(op for op in Op if op.code.startswith("gi_fn_"))
INLINE = frozenset(op for op in Op if op.code) - LIBRARY
COSTLY = frozenset(op for op in Op if op.cost >= 1)
NONLINEAR = frozenset(op for op in Op if op.bound.tighten)
LOOPS, SOLVERS = _of(LOOP), _of(SOLVER)
CHOICES = _of(COMPARISON, EXTREME)  # they go by the difference of their operands
STEPS, JUMPS, SWITCHES = _of(STEP), _of(STEP, JUMP), _of(STEP, JUMP, KINK)
