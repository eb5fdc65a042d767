"""`grad` and `value_and_grad`: a user's function with its derivatives, on every element."""

import functools
import math
import operator
import reprlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuint._base.aliases import Shape
from gpuint._driver import drive
from gpuint._launch.call import unboxed
from gpuint._launch.jit import Function
from gpuint._quad.elementwise import Elementwise, Vectorized
from gpuint._trace.arguments import MOST_JOINT, Whole, check_callable
from gpuint._trace.values import current_graph

if TYPE_CHECKING:
    from gpuint._ir.graph import Graph

MOST_VALUES = 4096  # of a whole argument that is differentiated


def grad(f: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """Return a function that computes the derivative of `f` on every element, in one kernel.

    Parameters
    ----------
    f : callable
        As in `vectorize`. It may call `quad`, `fixed_quad` and `ode.solve`, or be made by `grad`.
        See docs/derivatives.md.
    argnums : int or tuple of int
        The places of the arguments to differentiate by, which are real. One that is marked by
        `whole` may have 4096 values, and its axes follow those of f's value.

    Returns
    -------
    callable
        Like that of `vectorize`. With a tuple of `argnums` it returns a tuple.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> def area(k):
    ...     return gpuint.quad(lambda x: np.exp(-k * x), 0, np.inf).value
    >>> gpuint.grad(area)([1, 2]).round(10)
    array([-1.  , -0.25])
    """
    return Gradient(f, argnums, False)


def value_and_grad(f: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """Return a function that computes the pair of f's value and what `grad` gives.

    An inner integral or solution serves both.

    Examples
    --------
    >>> import gpuint
    >>> value, (by_x, by_y) = gpuint.value_and_grad(lambda x, y: x * y**2, (0, 1))([1, 2], 3)
    >>> value, by_x, by_y
    (array([ 9., 18.]), array([9., 9.]), array([ 6., 12.]))
    """
    return Gradient(f, argnums, True)


def _as_places(argnums: Any) -> tuple[int, ...]:
    given = argnums if isinstance(argnums, tuple | list | range) else (argnums,)
    if not given or not all(hasattr(type(k), "__index__") and type(k) is not bool for k in given):
        raise TypeError(
            f"argnums is {reprlib.repr(argnums)}, but must be an int or a tuple of such"
        )
    return tuple(map(operator.index, given))


class Gradient(Vectorized):
    """What `grad` and `value_and_grad` return."""

    def __init__(self, f: Callable[..., Any], argnums: Any, has_value: bool) -> None:
        check_callable(f)
        super().__init__(f)
        self._places, self._argnums, self._has_value = _as_places(argnums), argnums, has_value

    def __call__(
        self,
        /,
        *arrays: Any,
        device: str | None = None,
        out: Any = None,
        progress: bool | None = None,
        **named: Any,
    ) -> Any:
        count, is_several = len(arrays), isinstance(self._argnums, tuple | list | range)
        if not all(-count <= k < count for k in self._places):
            raise TypeError(f"argnums is {self._argnums}, but {count} arguments come by position")
        places = [k % count for k in self._places]
        if len(set(places)) < len(places):
            raise ValueError(f"argnums is {self._argnums}, which names an argument twice")
        if out is not None and (is_several or self._has_value):
            raise TypeError("out is given, but there are several results")
        given = [_as_real(x, k) if k in places else x for k, x in enumerate(arrays)]
        given += named.values()
        wanted: list[int | None] = [*[None] * self._has_value, *places]
        found: dict[int | None, Any] = {}
        for group in _groups(wanted, given):
            problem = _Derivatives(tuple(named), group)
            answer = drive(problem, self._f, given, device, progress, out)
            found.update(zip(group, _split(answer, group, given), strict=True))
        derivatives = tuple(found[k] for k in places) if is_several else found[places[0]]
        return (found[None], derivatives) if self._has_value else derivatives

    def _of(self, f: Callable[..., Any]) -> "Gradient":
        return Gradient(f, self._argnums, self._has_value)

    def __reduce__(self) -> str | tuple[Any, ...]:
        reduced = super().__reduce__()
        make = value_and_grad if self._has_value else grad
        return reduced if isinstance(reduced, str) else (make, (*reduced[1], self._argnums))


def _own_shape(value: object) -> Shape:
    return value.array.shape[len(value.batch) :] if isinstance(value, Whole) else ()


def _as_real(value: Any, place: int) -> Any:
    """Check an argument that is differentiated, as far as that needs no trace."""
    if (size := math.prod(_own_shape(value))) > MOST_VALUES or not size:
        raise ValueError(
            f"argument {place + 1} is differentiated, and has {size} values whole, but must have 1 "
            f"to {MOST_VALUES}. Each costs one more evaluation of f"
        )
    return float(value) if isinstance(value, int | np.integer) else value


def _groups(wanted: list[int | None], given: Sequence[Any]) -> list[tuple[int | None, ...]]:
    """Return what each launch finds. None stands for the value, and a long argument is alone."""
    if current_graph() is not None:
        return [tuple(wanted)]
    long = [k for k in wanted if k is not None and math.prod(_own_shape(given[k])) > MOST_JOINT]
    short = tuple(k for k in wanted if k not in long)
    return [short] * bool(short) + [(k,) for k in long]


def _split(answer: Any, group: tuple[int | None, ...], given: Sequence[Any]) -> Sequence[Any]:
    """Return a launch's results, which lie side by side on a last axis if there are several."""
    if isinstance(answer, tuple):
        return answer
    if len(group) == 1:
        return [answer]
    pieces, start = [], 0
    for shape in (() if k is None else _own_shape(given[k]) for k in group):
        end = start + math.prod(shape)
        piece = (
            answer[..., start:end].reshape(answer.shape[:-1] + shape)
            if shape
            else answer[..., start]
        )
        pieces.append(unboxed(piece))
        start = end
    return pieces


@dataclass(slots=True)
class _Derivatives(Elementwise):
    """A call that finds some derivatives of a function, and with None its value."""

    name = "grad"

    wanted: tuple[int | None, ...]

    def kind(self, shape: Shape) -> Hashable:
        return self.name, self.keywords, self.wanted, bool(shape)

    def _inner(self, f: Function) -> Function:
        """Return what to differentiate. A function made by `grad` gets whole arrays whole."""
        own = Elementwise.of_element(self, f)

        def marked(*values: Any) -> Any:
            return own(*(Whole(x, x.ndim) if getattr(x, "ndim", 0) else x for x in values))

        return marked if isinstance(f, Gradient) else own

    def of_element(self, f: Function) -> Function:
        from gpuint._launch import seeds

        return functools.partial(seeds.side_by_side, self._inner(f), self.wanted)

    def nest(self, graph: "Graph", f: Function, given: Sequence[Any]) -> Any:
        from gpuint._launch import seeds

        return seeds.nest(graph, self._inner(f), self.wanted, given)
