"""The table of operations: what the tracer, the passes and the emitters know of each.

A pass may name an operation for an identity of algebra. Any class of operations comes from here.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from gpuint._ir import ranges, special
from gpuint._ir.records import (
    ALWAYS,
    BINDER,
    BINDING,
    BOOL,
    BY_PASS,
    COMPARISON,
    CONSTANT,
    CORNER,
    CUT,
    ELEMENT,
    EXPONENTIAL,
    EXTREME,
    FLAT,
    FOLDS,
    IF_NEAR_ZERO,
    IF_SIGN_TURNS,
    IF_WIDE,
    INDEX,
    JUMP,
    KEEPS_MODES,
    KEEPS_ZEROS,
    KINK,
    LINEAR,
    LOGARITHM,
    LOOP,
    NEVER,
    NONZERO,
    ODD_POLE,
    OTHER,
    POLE,
    REAL,
    REFUSED,
    ROUNDING,
    SIGMOID,
    SINGULAR,
    SMOOTH,
    SOLVER,
    SPREAD,
    STEP,
    UNSIGNED,
    WAVE,
    Bound,
    Derivative,
    Discontinuity,
    Family,
    Operation,
    Trait,
    Type,
    by_name,
    function,
    loose,
    proportional,
)  # fmt: skip
from gpuint._ir.special.bessel import unless_far
from gpuint._ir.special.error_function import erfcx_slope

if TYPE_CHECKING:
    from gpuint._ir.expressions import Expr
    from gpuint._ir.records import Partial, Scale

_ROOT_PI = math.sqrt(math.pi)


def _flat_beyond(limit: float, scale: Callable[[Expr], Expr | float] = lambda x: 1) -> Scale:
    """Return the scale of a function that float64 holds constant where |x| exceeds a limit."""
    return lambda x: Op.MAXIMUM(abs(x) - limit, scale(x))


_GAUSSIAN = _flat_beyond(40, lambda x: 0.5 / (1 + abs(x)))


def _over(value: Expr, x: Expr) -> Expr:
    """Return value / x, for a value that goes as x / 2 near 0."""
    return Op.SELECT(x == 0, 0.5, value / x)


# fmt: off
def _inline(operands: str, result: Type, code: str, family: Family, discontinuity: Discontinuity,
            bound: Bound, traits: Collection[Trait], derivative: tuple[Partial, ...] | Derivative,
            span: Callable[..., ranges.Range] | None, scale: Scale = None) -> Operation:
    """Return the record of an expression that takes a few instructions."""
    return Operation(operands, result, derivative is not FLAT, code, 0.15, family, discontinuity,
                     bound, traits, scale, derivative, span, "")


def _step(operands: str, result: Type, code: str, family: Family, traits: Collection[Trait] = (),
          span: Callable[..., ranges.Range] | None = None) -> Operation:
    return _inline(operands, result, code, family, STEP, ALWAYS, traits, FLAT, span)


def _loop(discontinuity: Discontinuity, traits: Collection[Trait], kind: Derivative,
          result: Type = INDEX) -> Operation:
    return Operation("index term", result, True, "", 0.15, LOOP, discontinuity, loose(NEVER),
                     traits, None, kind, None, "")


def _special(operands: str, result: Type, family: Family, derivative: Derivative,
             cost: float = 0.15, discontinuity: Discontinuity = SMOOTH, bound: Bound = NEVER,
             traits: Collection[Trait] = (), header: str = "") -> Operation:
    """Return the record of a node that is no function of numbers: the passes have cases for it."""
    return Operation(operands, result, False, "", cost, family, discontinuity, bound, traits, None,
                     derivative, None, header)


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
    EXP = function("x", 3, EXPONENTIAL, SMOOTH, IF_WIDE, [UNSIGNED, NONZERO], _flat_beyond(750),
                   lambda y, x: y)
    EXP2 = function("x", 3, EXPONENTIAL, SMOOTH, IF_WIDE, [UNSIGNED, NONZERO], _flat_beyond(1080),
                    lambda y, x: y * math.log(2))
    EXPM1 = function("x", 3, EXPONENTIAL, SMOOTH, IF_WIDE, [KEEPS_MODES], _flat_beyond(750),
                     lambda y, x: Op.EXP(x))
    SINH = function("x", 3, EXPONENTIAL, SMOOTH, IF_WIDE, [KEEPS_MODES], _flat_beyond(750),
                    lambda y, x: Op.COSH(x))
    COSH = function("x", 3, EXPONENTIAL, SMOOTH, IF_WIDE, [FOLDS, UNSIGNED, NONZERO],
                    _flat_beyond(750), lambda y, x: Op.SINH(x))
    LOG = function("x", 3, LOGARITHM, SMOOTH, IF_NEAR_ZERO,
                   [SINGULAR, UNSIGNED, KEEPS_MODES, SPREAD], proportional, lambda y, x: 1 / x)
    LOG2 = function("x", 3, LOGARITHM, SMOOTH, IF_NEAR_ZERO, [SINGULAR, SPREAD], proportional,
                    lambda y, x: 1 / math.log(2) / x)
    LOG10 = function("x", 3, LOGARITHM, SMOOTH, IF_NEAR_ZERO, [SINGULAR, SPREAD], proportional,
                     lambda y, x: 1 / math.log(10) / x)
    LOG1P = function("x", 3, LOGARITHM, SMOOTH, ALWAYS, [SINGULAR, KEEPS_MODES, SPREAD],
                     lambda x: 0.5 * (1 + x), lambda y, x: 1 / (1 + x))
    LOGADDEXP = function("a b", 3, OTHER, SMOOTH, IF_WIDE, [], None,
                         lambda y, a, b: Op.EXPIT(a - b), lambda y, a, b: Op.EXPIT(b - a))
    CBRT = function("x", 3, OTHER, SMOOTH, IF_NEAR_ZERO, [SINGULAR, KEEPS_ZEROS, SPREAD, NONZERO],
                    proportional, lambda y, x: 1 / 3 / (y * y))
    POWER = function("a b", 3, OTHER, SMOOTH, ALWAYS,
                     [SINGULAR, POLE, CORNER, FOLDS, ODD_POLE, KEEPS_ZEROS], None,
                     lambda y, a, b: Op.SELECT(b == 0, 0, b * Op.POWER(a, b - 1)),
                     lambda y, a, b: Op.SELECT(y == 0, 0, y * Op.LOG(a)), span=ranges.power)
    HYPOT = function("a b", 3, OTHER, SMOOTH, IF_NEAR_ZERO, [SINGULAR, CORNER, UNSIGNED], None,
                     lambda y, a, b: a / y, lambda y, a, b: b / y)
    FMOD = function("a b", 3, OTHER, JUMP, ALWAYS, [], None, lambda y, a, b: y.constant(1),
                    lambda y, a, b: Op.RINT((y - a) / b), span=lambda a, b: ranges.either_sign(b))
    SIN = function("x", 3, WAVE, SMOOTH, IF_WIDE, [FOLDS, SPREAD], lambda x: 1,
                   lambda y, x: Op.COS(x))
    COS = function("x", 3, WAVE, SMOOTH, IF_WIDE, [FOLDS, UNSIGNED, SPREAD],
                   lambda x: 1, lambda y, x: -Op.SIN(x))
    TAN = function("x", 3, OTHER, SMOOTH, ALWAYS, [SINGULAR, POLE], lambda x: 0.5 * abs(Op.COS(x)),
                   lambda y, x: 1 + y * y)
    SINC = function("x", 3, OTHER, SMOOTH, loose(ALWAYS), [], None,
                    lambda y, x: -math.pi * by_name.SPHERICAL_JN(1, math.pi * x))
    ARCSIN = function("x", 3, OTHER, SMOOTH, ALWAYS, [SINGULAR], lambda x: 0.5 * (1 - abs(x)),
                      lambda y, x: 1 / Op.SQRT(1 - x * x))
    ARCCOS = function("x", 3, OTHER, SMOOTH, ALWAYS, [SINGULAR], lambda x: 0.5 * (1 - abs(x)),
                      lambda y, x: -1 / Op.SQRT(1 - x * x))
    ARCTAN = function("x", 3, SIGMOID, SMOOTH, ALWAYS, [], lambda x: 0.5 * Op.MAXIMUM(abs(x), 1),
                      lambda y, x: 1 / (1 + x * x))
    ARCTAN2 = function("a b", 3, OTHER, JUMP, IF_NEAR_ZERO, [CORNER, CUT], None,
                       lambda y, a, b: b / (a * a + b * b), lambda y, a, b: -a / (a * a + b * b))
    TANH = function("x", 3, SIGMOID, SMOOTH, IF_WIDE, [],
                    _flat_beyond(20, lambda x: 0.5),
                    lambda y, x: 4 * Op.EXPIT(2 * x) * Op.EXPIT(-2 * x))
    ARCSINH = function("x", 3, OTHER, SMOOTH, ALWAYS, [KEEPS_MODES, SPREAD],
                       lambda x: 0.5 * Op.MAXIMUM(abs(x), 1), lambda y, x: 1 / Op.HYPOT(1, x))
    ARCCOSH = function("x", 3, OTHER, SMOOTH, ALWAYS, [SINGULAR], None,
                       lambda y, x: 1 / Op.SQRT(x * x - 1))
    ARCTANH = function("x", 3, OTHER, SMOOTH, ALWAYS, [SINGULAR], lambda x: 0.5 * (1 - abs(x)),
                       lambda y, x: 1 / (1 - x * x))
    J0 = function("x", 3, WAVE, SMOOTH, loose(IF_WIDE), [], lambda x: 1, lambda y, x: -Op.J1(x))
    J1 = function("x", 3, WAVE, SMOOTH, loose(IF_WIDE), [], lambda x: 1,
                  lambda y, x: Op.J0(x) - _over(y, x))
    I0 = function("x", 3, OTHER, SMOOTH, ALWAYS, [], None, lambda y, x: Op.I1(x))
    I1 = function("x", 3, OTHER, SMOOTH, ALWAYS, [], None, lambda y, x: Op.I0(x) - _over(y, x))
    I0E = function("x", 3, OTHER, SMOOTH, ALWAYS, [], None,
                   lambda y, x: unless_far(Op.I1E(x) - Op.COPYSIGN(1, x) * y, y, x, -1 / 8))
    I1E = function("x", 3, OTHER, SMOOTH, ALWAYS, [], None,
                   lambda y, x: unless_far(Op.I0E(x) - _over(y, x) - Op.COPYSIGN(1, x) * y, y, x,
                                           3 / 8))
    ERF = function("x", 3, SIGMOID, SMOOTH, ALWAYS, [], _GAUSSIAN,
                   lambda y, x: 2 / _ROOT_PI * Op.EXP(-x * x))
    ERFC = function("x", 3, SIGMOID, SMOOTH, ALWAYS, [], _GAUSSIAN,
                    lambda y, x: -2 / _ROOT_PI * Op.EXP(-x * x))
    ERFCX = function("x", 3, OTHER, SMOOTH, ALWAYS, [], None, erfcx_slope)
    NDTR = function("x", 3, SIGMOID, SMOOTH, ALWAYS, [], _GAUSSIAN,
                    lambda y, x: math.sqrt(0.5) / _ROOT_PI * Op.EXP(-x * x * 0.5))
    NDTRI = function("x", 3, OTHER, SMOOTH, ALWAYS, [SINGULAR, SPREAD], None,
                     lambda y, x: math.sqrt(2) * _ROOT_PI * Op.EXP(y * y * 0.5))
    EXPIT = function("x", 3, SIGMOID, SMOOTH, IF_WIDE, [], _flat_beyond(750),
                     lambda y, x: y * Op.EXPIT(-x))

    # The special functions, whose C a program includes only if it calls them.
    _ignore_ = "name_ record_"
    for name_, record_ in special.RECORDS.items():
        vars()[name_] = record_

    # Arithmetic: operands, result, code, family, discontinuity, bound, traits, derivative, span.
    ADD = _inline("a b", INDEX, "{0} + {1}", LINEAR, SMOOTH, NEVER, [], BY_PASS,
                  lambda a, b: (a[0] + b[0], a[1] + b[1]))
    SUBTRACT = _inline("a b", INDEX, "{0} - {1}", LINEAR, SMOOTH, NEVER, [], BY_PASS,
                       lambda a, b: (a[0] - b[1], a[1] - b[0]))
    NEGATIVE = _inline("x", INDEX, "-{0}", LINEAR, SMOOTH, NEVER, [KEEPS_ZEROS], BY_PASS,
                       lambda a: (-a[1], -a[0]))
    MULTIPLY = _inline("a b", BOOL, "{0} * {1}", OTHER, SMOOTH, NEVER, [KEEPS_ZEROS],
                       (lambda y, a, b: b, lambda y, a, b: a), ranges.product)
    SQUARE = _inline("x", BOOL, "{0} * {0}", OTHER, SMOOTH, NEVER,
                     [FOLDS, UNSIGNED, KEEPS_ZEROS], (lambda y, x: 2 * x,),
                     lambda a: (0, ranges.size(a) * ranges.size(a)))
    DIVIDE = _inline("a b", REAL, "{0} / {1}", OTHER, SMOOTH, NEVER, [SINGULAR, ODD_POLE],
                     (lambda y, a, b: 1 / b, lambda y, a, b: -y * (1 / b)), ranges.quotient)
    SQRT = _inline("x", REAL, "sqrt({0})", OTHER, SMOOTH, IF_NEAR_ZERO,
                   [SINGULAR, CORNER, KEEPS_ZEROS, NONZERO], (lambda y, x: 0.5 * (1 / y),), None,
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
    RAISE = _inline("is_taken error", REAL, "gi_raise(job, {0}, {1})", OTHER, SMOOTH, NEVER,
                    [UNSIGNED], FLAT, None)  # NaN: see _trace/raising.py
    SUM_ERROR = _inline("a b", REAL, "gi_sum_error({0}, {1})", OTHER, SMOOTH, NEVER, [UNSIGNED],
                        FLAT, None)  # what rounding takes from a + b, which bounds ignore
    PRODUCT_ERROR = _inline("a b", REAL, "gi_product_error({0}, {1})", OTHER, SMOOTH, NEVER,
                            [UNSIGNED], FLAT, None)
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
    TABLE = _special("x count *(offset,stride)", REAL, OTHER, BY_PASS, 15, KINK, loose(ALWAYS),
                     [UNSIGNED])  # Table
    GRID = _special("*(x,count,offset) coefficients", REAL, OTHER, BY_PASS, 50, KINK, loose(ALWAYS),
                    [UNSIGNED], "grid_bounds")  # Grid
    NEXT_KNOT = _special("x count offset stride scale shift", REAL, OTHER, REFUSED)  # an input
    COORDINATE = _special("point position", REAL, OTHER, REFUSED)

    # Loops.
    SUM = _loop(SMOOTH, [UNSIGNED], BY_PASS)
    PROD = _loop(SMOOTH, [], BY_PASS)
    AMAX = _loop(KINK, [], BY_PASS)
    AMIN = _loop(KINK, [], BY_PASS)
    LOGSUMEXP = _loop(SMOOTH, [UNSIGNED], BY_PASS, REAL)
    MATERIALISE = _loop(SMOOTH, [], REFUSED)  # it stores each term
    LOAD_ITEM = _special("materialised position", REAL, OTHER, REFUSED)
    REDUCE = _special("axis count term", REAL, BINDING, REFUSED)  # the Op that simplify makes it
    RUNNING = _special("index term", REAL, OTHER, REFUSED)  # a loop, over its passes so far

    # Solvers.
    QUAD = _special("*Quad", REAL, SOLVER, REFUSED, 0.15, SMOOTH, loose(ALWAYS), [UNSIGNED])
    WALK = _special("*Walk", REAL, SOLVER, REFUSED, traits=[UNSIGNED])  # its count of jumps
    FIELD = _special("solver", REAL, OTHER, REFUSED)  # Field
    ODE = _special("*Ode", INDEX, SOLVER, REFUSED, traits=[UNSIGNED])  # System. An address
    SOLVED = _special("ode equation column", REAL, OTHER, FLAT)  # Solved. At a time or a zero
    STATE = _special("time position", REAL, OTHER, BY_PASS, 0.4)  # one of y, which time stands for
    CURSOR = _special("time", REAL, OTHER, REFUSED)  # an index of the solver's, or a radius
    VECTOR = _special("time *values", REAL, OTHER, REFUSED)  # what a solver asks for
    FILL = _special("index time *parts", REAL, BINDING, REFUSED)  # a part of one, by so many passes

    # What passes leave for each other, or for bounds alone.
    SEED = _special("variable value place", REAL, OTHER, REFUSED)  # see _launch/seeds.py
    FROZEN = _inline("x", REAL, "{0}", OTHER, SMOOTH, NEVER, [], FLAT, None)  # a scale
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
SPECIAL = frozenset(op for op in LIBRARY if op.header)
INLINE = frozenset(op for op in Op if op.code) - LIBRARY
COSTLY = frozenset(op for op in Op if op.cost >= 1)
NONLINEAR = frozenset(op for op in Op if op.bound.tighten)
LOOPS, SOLVERS = _of(LOOP), _of(SOLVER)
CHOICES = _of(COMPARISON, EXTREME)  # they go by the difference of their operands
STEPS, JUMPS, SWITCHES = _of(STEP), _of(STEP, JUMP), _of(STEP, JUMP, KINK)
