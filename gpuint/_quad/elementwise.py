"""`vectorize`: a user's function on every element."""

import functools
import pickle
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuint._device.lazy import refuse_out
from gpuint._trace.arguments import (
    Whole,
    aligned,
    batch_shape,
    check_callable,
    classify,
    is_lazy_batch,
)
from gpuint._trace.values import current_graph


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
        from gpuint._quad import run
        from gpuint._trace import nested

        def with_keywords(*values: Any) -> Any:
            keywords = dict(zip(named, values[len(arrays) :], strict=True))
            return self._f(*values[: len(arrays)], **keywords)

        f = with_keywords if named else self._f
        names = [*(f"argument {k + 1}" for k in range(len(arrays))), *named]
        given = [*arrays, *named.values()]
        if len(given) > 1:
            given, _ = aligned(dict(zip(names, given, strict=True)))
        if (graph := current_graph()) is not None:
            if out is not None:
                raise TypeError(
                    "out is given inside a traced function. Use the value that is returned"
                )
            return nested.vectorize(graph, f, given)
        if is_lazy_batch(given):
            from gpuint._dask import batches

            refuse_out(out)
            call = functools.partial(_by_position, self, tuple(named))
            return batches.evaluate(call, dict(zip(names, given, strict=True)), device)
        values = [*map(classify, given, names)]
        if not any(isinstance(value, Whole) for value in values):  # as if they were a batch of one
            values = [Whole(np.asarray(v), 0) if isinstance(v, np.inexact) else v for v in values]
        shape = batch_shape(zip(names, values, strict=True))
        return run.evaluate(f, values, shape, device, out, progress)

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else Vectorized(self._f.__get__(instance))

    def __reduce__(self) -> Any:
        name = getattr(self, "__qualname__", "")
        if self.__module__ == "__main__" and "cloudpickle" in sys.modules:  # as Dask's workers need
            return _revive, (sys.modules["cloudpickle"].dumps(self._f),)
        is_decorated = getattr(sys.modules.get(self.__module__), name, None) is self
        return name if is_decorated else (Vectorized, (self._f,))


def _revive(pickled: bytes) -> Vectorized:
    """Unpickle. Stored pickles name this function, so it must stay."""
    return Vectorized(pickle.loads(pickled))


def _by_position(f: Vectorized, names: tuple[str, ...], *values: Any, **options: Any) -> Any:
    count = len(values) - len(names)
    return f(*values[:count], **dict(zip(names, values[count:], strict=True)), **options)
