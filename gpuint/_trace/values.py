"""Tracers, which a traced function computes with, and their side of Python's protocols.

Whatever is done to one becomes a call of a NumPy function by name, which `numpy_api` carries out.
"""

from __future__ import annotations

import contextvars
import math
import numbers
import opcode
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, final, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpuint._base.aliases import Integers, Shape
from gpuint._base.errors import TraceError
from gpuint._device.inputs import has_labels
from gpuint._ir import blame
from gpuint._trace import callees

if TYPE_CHECKING:  # `import gpuint` does without the IR
    from gpuint._ir.graph import Graph

Method = Callable[..., "Value"]
Items = NDArray[Any]  # of scalars, which NumPy's stubs cannot say
Move = Callable[[Integers], Integers]  # rearranges an array of places

# By NumPy's name, what takes the graph and then that function's arguments. `numpy_api` fills it,
# with `reductions` and `shapes`.
FUNCTIONS: dict[str, Callable[..., Any]] = {}

tracing: contextvars.ContextVar[Graph | None] = contextvars.ContextVar("tracing", default=None)

_COMPARE = opcode.opmap["COMPARE_OP"]
_ARITHMETIC_ERRORS = frozenset({"ZeroDivisionError", "OverflowError", "ArithmeticError"})
_METHOD_NAMES = (
    "sum prod mean var std max min any all dot clip round cumsum cumprod conj conjugate copy ravel "
    "flatten squeeze swapaxes take trace diagonal repeat astype searchsorted item"
)
_METHODS = frozenset(_METHOD_NAMES.split())
_TENSOR_METHOD_NAMES = "abs pow clamp neg rsqrt sigmoid relu erf erfc lgamma digamma asin acos atan"
_TENSOR_METHODS = frozenset(_TENSOR_METHOD_NAMES.split())

# In the rule of stencil.evolve, these would take one cell for the whole grid.
_GRID_NAMES = (
    "roll flip fliplr flipud rot90 transpose diff gradient pad convolve correlate sum mean var std "
    "max min amax amin cumsum"
)
_OF_GRIDS = frozenset(_GRID_NAMES.split())

_unlabelled: set[type] = set()  # types that are known to carry no labels


def current_graph() -> Graph | None:
    """Return the graph that this thread is tracing, if any."""
    graph = tracing.get()
    return graph if graph is not None and graph.is_open else None


def _operator(name: str, reflected: bool = False) -> Method:
    def method(self: Traced, *others: object) -> Value:
        return self.call(name, *others, self) if reflected else self.call(name, self, *others)

    return method


def _operators(name: str) -> tuple[Method, Method]:
    return _operator(name), _operator(name, reflected=True)


def _raising(name: str) -> tuple[Method, Method]:
    """Return operators that raise as Python's do, in code that names the error."""

    def operate(self: Traced, a: object, b: object) -> Value:
        result = self.call(name, a, b)
        if not _ARITHMETIC_ERRORS.isdisjoint(sys._getframe(2).f_code.co_names):
            self.call("raise_as_python", name, a, b, result)
        return result

    return (lambda a, b: operate(a, a, b)), (lambda b, a: operate(b, a, b))


def _ordering(name: str) -> Method:
    """Return a comparison. One that no operator asks for may be NumPy's: see `ordering`."""

    def method(self: Traced, other: object) -> Value:
        frame = sys._getframe(1)
        if self.shape or frame.f_code.co_code[frame.f_lasti] == _COMPARE:
            return self.call(name, self, other)
        return self.call("compare", name, self, other, frame)

    return method


def _has_labels(arguments: tuple[object, ...]) -> bool:
    for value in arguments:
        if isinstance(value, Labelled) or has_labels(value):
            return True
        _unlabelled.add(type(value))
    return False


def _equality(name: str) -> Callable[..., Any]:  # Any, since object.__eq__ returns a bool
    def method(self: Traced, other: object) -> object:
        is_foreign = other is None or isinstance(other, str)
        return NotImplemented if is_foreign else self.call(name, self, other)

    return method


def _is_public(function: np.ufunc) -> bool:
    """Say whether a ufunc is NumPy's or SciPy's own, and no namesake."""
    if vars(np).get(name := function.__name__) is function:
        return True
    special = getattr(sys.modules.get("scipy.special"), name, None)
    return getattr(special, "__wrapped__", special) is function  # SCIPY_ARRAY_API=1 wraps them


class Traced:
    """A value that will be known only when the kernel runs."""

    __slots__ = ("graph",)
    graph: Graph
    shape: Shape = ()
    __pandas_priority__ = 5000  # above a DataFrame's, so that pandas leaves its operators to us

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """The NumPy type that this tracer stands for, as the user's `isinstance` sees it."""
        frame: Any = sys._getframe(1)
        if (module := frame.f_globals.get("__name__")) == "abc":
            module = frame.f_back.f_globals.get("__name__")
        return type(self) if blame.home(module) in blame.LIBRARIES else self.usual_type()

    def usual_type(self) -> type:
        """Return the type that the function would see if it were not traced."""
        return np.ndarray if self.shape else self.dtype.type

    def call(self, name: str, *arguments: object, **keywords: object) -> Value:
        """Trace NumPy's function `name`. The few results that are no tracers go to the user."""
        if not self.graph.is_open:
            raise escaped()
        if self.graph.neighbour and name in _OF_GRIDS and not self.shape:
            raise blame.refuse(f"calls {name} on a single cell. {blame.ONE_CELL}")
        function = FUNCTIONS.get(name)
        if function is None:
            raise callees.refuse_function(callees.ufunc_name(name))
        if not _unlabelled.issuperset(map(type, arguments)) and _has_labels(arguments):
            function, arguments = FUNCTIONS["labelled"], (name, *arguments)
        result: Value = function(self.graph, *arguments, **keywords)
        return result

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **keywords: Any
    ) -> object:
        name = ufunc.__name__ if _is_public(ufunc) else f"the ufunc {ufunc.__name__}"
        if name == "power" and self.graph.last_index[0] is inputs[-1]:
            blame.withdraw(self.graph.last_index[1])  # NumPy 1 tries each exponent as an int first
        if method != "__call__":
            return self.call(f"{name}.{method}", *inputs, **keywords)
        if not keywords:
            return self.call(name, *inputs)
        out, *others = keywords.pop("out", [None])
        if keywords or others:
            raise blame.refuse(f"passes {', '.join(keywords) or 'out'}= to {name}. Leave that out")
        if not isinstance(out, Traced) and out.dtype != object:
            self.graph.may_fill_blanks = True
            raise blame.refuse(
                f"{blame.FILLS}. Write a = a + b in place of a += b, and use no out="
            )
        out[...] = self.call(name, *inputs)
        return out

    def __array_function__(
        self, function: Method, types: object, arguments: list[object], keywords: dict[str, object]
    ) -> object:
        home = str(function.__module__)
        # These have namesakes in NumPy's top level, which mean something else.
        is_apart = any(word in home for word in ("linalg", "scimath", "polynomial.", "fft"))
        name = f"{home}.{function.__name__}" if is_apart else function.__name__
        return self.call(name, *arguments, **keywords)

    @classmethod
    def __torch_function__(
        cls, function: Method, types: object, arguments: Any = (), keywords: Any = None
    ) -> object:
        return FUNCTIONS["call_torch"](function, arguments, keywords or {})

    def __getattr__(self, name: str) -> Method:
        if name in _METHODS:
            return lambda *arguments, **keywords: self.call(name, self, *arguments, **keywords)
        if name in _TENSOR_METHODS and "torch" in sys.modules:
            return lambda *others, **named: FUNCTIONS["call_torch"](name, (self, *others), named)
        if isinstance(vars(np).get(name), np.ufunc):  # how NumPy works on an array of objects
            return lambda *others: self.call(name, self, *others)
        if name == "__jax_array__" and self.graph.is_open:  # only a copy gets past JAX
            FUNCTIONS["note_callers"](sys._getframe(1))
        if name == "__array_interface__":
            self.graph.has_objects = True
            FUNCTIONS["on_conversion"](sys._getframe(1), self)
            if self.graph.neighbour and not self.shape:
                blame.refuse_filters()
        message = f"{type(self).__name__!r} object has no attribute {name!r}"
        raise AttributeError(message, name=name, obj=self)

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _raising("divide")
    __floordiv__, __rfloordiv__ = _raising("floor_divide")
    __mod__, __rmod__ = _raising("remainder")
    __divmod__, __rdivmod__ = _operators("divmod")
    __pow__, __rpow__ = _raising("power")
    __matmul__, __rmatmul__ = _operators("matmul")
    __and__, __rand__ = _operators("bitwise_and")
    __or__, __ror__ = _operators("bitwise_or")
    __xor__, __rxor__ = _operators("bitwise_xor")
    __lt__, __gt__ = _ordering("less"), _ordering("greater")
    __le__, __ge__ = _ordering("less_equal"), _ordering("greater_equal")
    __eq__, __ne__ = _equality("equal"), _equality("not_equal")
    __neg__, __pos__ = _operator("negative"), _operator("positive")
    __abs__, __invert__ = _operator("absolute"), _operator("invert")
    __floor__, __ceil__, __trunc__ = _operator("floor"), _operator("ceil"), _operator("trunc")
    __round__, __copy__ = _operator("round"), _operator("copy")
    __getitem__, __setitem__ = _operator("subscript"), _operator("assign")

    def __hash__(self) -> int:
        raise blame.refuse(
            "uses a traced value as a key, in a dict, a set or a cache. Leave out the cache, "
            "or choose with numpy.select"
        )

    def __bool__(self) -> bool:
        return bool(self.call("decide", self))

    def refuse_conversion(self, kind: str) -> TraceError:
        """Return the error for becoming a Python number. A copy of the function may get past it."""
        if self.graph.is_open:
            FUNCTIONS["note_callers"](sys._getframe(2))
            self.graph.may_fill_blanks |= kind != "int"
        return callees.refuse_conversion(kind)

    def __float__(self) -> float:
        raise self.refuse_conversion("float")

    def __complex__(self) -> complex:
        raise self.refuse_conversion("complex")

    def __int__(self) -> int:
        raise self.refuse_conversion("int")

    def __index__(self) -> int:
        error = callees.refuse_conversion("int")
        self.graph.last_index = self, error
        self.graph.may_fill_blanks = True
        raise error

    def __iter__(self) -> Iterator[Value]:
        if not self.shape:
            raise blame.object_to(f"loops over or unpacks a traced number. {blame.WHOLE}")
        return (self[i] for i in range(self.shape[0]))

    def __format__(self, specification: str = "") -> str:
        graph = self.graph  # without `jit` this would be a number, whose text may decide something
        is_rebound = isinstance(self, TracedReal) and graph.parameters and not graph.free[self.node]
        if is_rebound and graph.is_open:
            raise blame.refuse("makes text of a number in args")
        return repr(self)

    __str__ = __format__

    def __repr__(self) -> str:
        return f"<traced {self.dtype}{list(self.shape) or ''}>"

    def __deepcopy__(self, memo: object) -> object:
        return self.call("copy", self)

    @property
    def dtype(self) -> np.dtype[np.generic]:
        """The type that NumPy would compute in."""
        raise NotImplementedError

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of values."""
        return math.prod(self.shape)

    @property
    def real(self) -> Value:
        """The real part."""
        return self.call("real", self)

    @property
    def imag(self) -> Value:
        """The imaginary part."""
        return self.call("imag", self)

    @property
    def T(self) -> Value:
        """The axes reversed."""
        return self.call("transpose", self)

    def transpose(self, *axes: object) -> Value:
        """Return the axes in another order."""
        return self.call("transpose", self, axes[0] if len(axes) == 1 else axes or None)

    def reshape(self, *shape: object, order: str = "C") -> Value:
        """Return the same values in another shape."""
        return self.call("reshape", self, shape[0] if len(shape) == 1 else shape, order)


def escaped() -> Exception:
    """Return the error for a tracer that has outlived its trace."""
    return blame.refuse(
        "uses a traced value from a call that has ended. Do not keep such values in a cache, a "
        "list or an attribute"
    )


@final
class TracedReal(Traced):
    """A real number.

    `kind` is "b" for a truth value, "i" for an integer, which is never -0, "w" for a float that is
    whole unless it is infinite or NaN, and "f" for any other.
    """

    __slots__ = ("kind", "node")

    def __init__(self, graph: Graph, node: int, kind: str = "f") -> None:
        self.graph, self.node, self.kind = graph, node, kind

    if TYPE_CHECKING:  # real operands give a real result

        @overload
        def __add__(self, other: TracedReal | float) -> TracedReal: ...
        @overload
        def __add__(self, other: object) -> Value: ...
        def __add__(self, other: object) -> Value: ...
        def __neg__(self) -> TracedReal: ...

        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__
        __pow__ = __and__ = __or__ = __lt__ = __gt__ = __le__ = __ge__ = __add__
        __abs__ = __invert__ = __neg__

    @property
    def dtype(self) -> np.dtype[np.generic]:
        """The type that NumPy would compute in."""
        return np.dtype(bool if self.kind == "b" else float)

    def is_integer(self) -> Value:
        """Say whether the number is whole, as a float's method does."""
        return self.call("equal", self - self.call("floor", self), 0)

    def usual_type(self) -> type:
        """Return the type that the function would see if it were not traced."""
        return np.int64 if self.kind == "i" else self.dtype.type


def _names_object() -> bool:
    """Say whether the traced code may fill an array of dtype object, which NumPy does unseen."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and (module := frame.f_globals.get("__name__")) != blame.TRACING:
        code = frame.f_code
        is_named = "object" in code.co_names or "object_" in code.co_names
        if is_named and not str(module).startswith(blame.LIBRARIES):
            return True
        frame = frame.f_back
    return False


@final
class TracedComplex(Traced):
    """A complex number."""

    __slots__ = ("im", "re")
    dtype = np.dtype(complex)

    def __init__(self, re: TracedReal, im: TracedReal) -> None:
        self.graph, self.re, self.im = im.graph, re, im
        if not self.graph.has_complex:
            self.graph.has_complex = True
            self.graph.has_objects |= _names_object()


Scalar = TracedReal | TracedComplex

numbers.Number.register(TracedReal)  # for numpy.isscalar
numbers.Number.register(TracedComplex)


def _in_place(name: str) -> Callable[..., Traced]:
    def method(self: Traced, other: object) -> Traced:
        self[...] = self.call(name, self, other)
        return self

    return method


class _Mutable(Traced):
    """A tracer with in-place operators."""

    __slots__ = ()

    __iadd__, __isub__ = _in_place("add"), _in_place("subtract")
    __imul__, __itruediv__ = _in_place("multiply"), _in_place("divide")
    __ipow__, __imod__ = _in_place("power"), _in_place("remainder")
    __iand__, __ior__ = _in_place("bitwise_and"), _in_place("bitwise_or")
    __ixor__, __ifloordiv__ = _in_place("bitwise_xor"), _in_place("floor_divide")
    __imatmul__ = _in_place("matmul")


class Labelled(_Mutable):
    """A traced array with labels, which `labelled` implements."""

    __slots__ = ("values",)
    values: Value


class View(NamedTuple):
    """How an array comes from another, with which NumPy may have it share memory."""

    source: TracedArray
    make: Callable[[Value], Value]  # from the source
    move: Move | None  # the same in NumPy; None if it cannot be written through


@final
class TracedArray(_Mutable):
    """An array of traced scalars.

    Along a lazy axis, `items` holds one expression in that axis's index, however long the axis is.
    Along any other it holds each value. An assignment replaces `items` and never changes it, which
    is how a view sees that it must be made again.
    """

    __slots__ = ("_items", "_seen", "is_writable", "path", "shape", "view")

    def __init__(self, graph: Graph, shape: Shape, items: Items) -> None:
        self.graph, self.shape, self._items = graph, shape, items
        self.is_writable = True
        self.path = graph.path  # the run of a function that made it, and alone may change it
        self.view: View | None = None

    def follow(self, view: View) -> None:
        """Make this array, which `view.make` has just returned, change with its source."""
        self.view, self._seen = view, view.source.items
        self.path = view.source.path
        self.is_writable = view.source.is_writable and view.move is not None

    @property
    def items(self) -> Items:
        """The scalars, as they are now."""
        view = self.view
        if view is not None and view.source.items is not self._seen:
            self._seen = view.source.items
            if view.move is None or self.locate()[0] is not self:
                self._items = items_of(view.make(view.source))
        return self._items

    @items.setter
    def items(self, items: Items) -> None:
        self._items = items

    def locate(self) -> tuple[TracedArray, Integers]:
        """Return the array that owns this one's values, and the flat place of each in it."""
        if self.view is not None and self.view.move is not None:
            owner, places = self.view.source.locate()
            moved = self.view.move(places)
            if np.may_share_memory(moved, places):
                return owner, moved
            self.view = None  # NumPy made a copy
        return self, np.arange(self.size).reshape(self.shape)

    @property
    def dtype(self) -> np.dtype[np.generic]:
        """The type that NumPy would compute in."""
        dtypes = {item.dtype for item in self.items.flat}
        return dtypes.pop() if len(dtypes) == 1 else np.result_type(*dtypes or {float})

    def fill(self, value: object) -> None:
        """Set every item."""
        self[...] = value

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Items:
        if dtype is not None and np.dtype(dtype) != object:
            raise self.refuse_conversion("float")
        items = items_of(self.call("unroll", self)).copy()
        self.graph.has_objects = True
        items.flags.writeable = bool(copy)  # a change would not reach this array
        return items


Value = Scalar | TracedArray  # what `arrays.lift` makes of an operand


def items_of(value: Value) -> Items:
    """Return the items of an array or a scalar."""
    if type(value) is TracedArray:
        return value.items
    items = np.empty((), object)
    items[()] = value
    return items
