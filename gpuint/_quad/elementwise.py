"""`vectorize`: a user's function on every element."""

import functools
import math
import pickle
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._base.result import OF_ODES, report, with_sensitivities
from gpuint._driver import Problem, drive
from gpuint._launch.call import Call
from gpuint._launch.jit import Function, reduce_wrapper
from gpuint._trace.arguments import (
    Whole,
    aligned,
    batch_shape,
    check_callable,
    classify,
)

if TYPE_CHECKING:
    from gpuint._ir.graph import Graph
    from gpuint._trace.tracing import Trace


def vectorize(f: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that computes `f` on every element of its arguments, in one kernel.

    Parameters
    ----------
    f : callable
        Written for one point, with NumPy and `scipy.special`. It may branch, sum over arrays that
        it captures, and call `quad`. See docs/functions.md.

    Returns
    -------
    callable
        It takes f's arguments, which broadcast unless marked by `whole`, and the keywords `device`,
        `out` and `progress`. It returns float64 or complex128 values. If `f` returns a sequence,
        that is a last axis.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> t = np.linspace(0, np.pi, 1001)
    >>> @gpuint.vectorize
    ... def bessel(x):
    ...     return np.trapezoid(np.cos(x * np.sin(t)), t) / np.pi if x >= 0 else np.nan
    >>> bessel([-1, 0, 1]).round(6)
    array([     nan, 1.      , 0.765198])
    """
    check_callable(f)
    return Vectorized(f)


class Vectorized:
    """What `vectorize` returns."""

    def __init__(self, f: Callable[..., Any]) -> None:
        functools.update_wrapper(self, f, updated=())
        self._f = f

    def __call__(
        self,
        /,
        *arrays: Any,
        device: str | None = None,
        out: Any = None,
        progress: bool | None = None,
        **named: Any,
    ) -> Any:
        given = (*arrays, *named.values())
        return drive(Elementwise(tuple(named)), self._f, given, device, progress, out)

    def _of(self, f: Callable[..., Any]) -> "Vectorized":
        """Return the same for another function."""
        return Vectorized(f)

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else self._of(self._f.__get__(instance))

    def __reduce__(self) -> str | tuple[Any, ...]:
        return reduce_wrapper(self, self._f)


def _revive(pickled: bytes) -> Vectorized:
    """Unpickle a notebook's function, as 0.1 stored it."""
    return Vectorized(pickle.loads(pickled))


@dataclass(slots=True)
class Elementwise(Problem[Any]):
    """A call of a vectorized function. Its last values go to the function by their keywords."""

    name = "vectorize"
    is_chunked = True

    keywords: tuple[str, ...]

    def of_element(self, f: Function) -> Function:
        """Return the function of one element's values, all of which it takes by position."""

        def with_keywords(*values: Any) -> Any:
            from gpuint._trace import copies

            count = len(values) - len(self.keywords)
            named = dict(zip(self.keywords, values[count:], strict=True))
            return copies.call(f, *values[:count], **named)

        return with_keywords if self.keywords else f

    def names(self, count: int) -> list[str]:
        return [*(f"argument {k + 1}" for k in range(count - len(self.keywords))), *self.keywords]

    def align(self, given: Sequence[Any]) -> Sequence[Any]:
        named = zip(self.names(len(given)), given, strict=True)
        return aligned(dict(named))[0] if len(given) > 1 else given

    def classify(self, given: Sequence[Any]) -> tuple[Sequence[Any], Shape]:
        names = self.names(len(given))
        values = [*map(classify, given, names)]
        return values, batch_shape(zip(names, values, strict=True))

    def nest(self, graph: "Graph", f: Function, given: Sequence[Any]) -> Any:
        from gpuint._trace import nested

        return nested.vectorize(graph, self.of_element(f), given)

    def kind(self, shape: Shape) -> Hashable:
        return self.name, self.keywords, bool(shape)

    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> "Trace":
        from gpuint._trace.tracing import trace_values

        if not any(isinstance(value, Whole) for value in values):  # as if they were a batch of one
            values = [
                Whole(np.asarray(x), 0) if isinstance(x, float | np.inexact) else x for x in values
            ]
        return trace_values(self.of_element(f), values, bool(shape))

    def solve(self, call: Call) -> Any:
        outcome, program = call.launch(_core.map_function), call.plan.program
        if any(outcome.counts[1:]) and (program.nests or outcome.raised):
            inner, causes = ("solvers", OF_ODES) if program.has_systems() else ("integrals", {})
            if causes and self.name == "grad":
                causes = with_sensitivities(causes)
            name = self.name if outcome.raised else f"{self.name}'s inner {inner}"
            size = math.prod(call.shape) * call.plan.components
            report(name, outcome.counts, size, outcome.explained(causes))
        return outcome.value
