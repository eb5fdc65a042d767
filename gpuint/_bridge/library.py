"""What the shared code needs of JAX or PyTorch, and how it becomes their public functions."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from gpuint._bridge.operation import Form, Operation
from gpuint._device.inputs import as_array, on_host
from gpuint._trace.values import current_graph

_F = TypeVar("_F", bound=Callable[..., Any])


class Library:
    """JAX or PyTorch."""

    name: str
    xp: Any  # its module of array functions, of which only those that both spell alike are used

    def owns(self, value: object) -> bool:
        """Say whether a value is one of its arrays or tracers."""
        raise NotImplementedError

    def form(self, array: Any) -> Form:
        """Return an array's shape and type."""
        raise NotImplementedError

    def from_numpy(self, array: np.ndarray, like: Any = None) -> Any:
        """Return one of its arrays, on the device of `like`."""
        raise NotImplementedError

    def astype(self, array: Any, dtype: np.dtype[Any]) -> Any:
        """Convert an array, to the nearest type that the library has."""
        raise NotImplementedError

    def latest(self, values: Any, is_kept: Any) -> Any:
        """Return at each place of the last axis the latest value that is kept, or the first."""
        raise NotImplementedError

    def apply(self, operation: Operation, inputs: Sequence[Any], device: str | None) -> list[Any]:
        """Return an operation's outputs, on the device of its inputs, or if none on `device`."""
        raise NotImplementedError

    def shield(self, function: _F) -> _F:
        """Return a function that the library's compiler runs, and does not look into."""
        return function

    def holds(self, value: object) -> bool:
        """Say whether a value is one of its arrays, or a nest of plain lists with one in it."""
        if type(value) is list or type(value) is tuple:
            return any(map(self.holds, value))
        return self.owns(value)

    def asarray(self, value: Any, name: str, like: Any = None) -> Any:
        """Return numbers, an array, or a nest of lists of both as one of its arrays."""
        if self.owns(value):
            return value
        if not self.holds(value):
            return self.from_numpy(on_host(as_array(value, name)), like)
        like = next(self.asarray(item, name) for item in value if self.holds(item))
        items = [self.asarray(item, name, like) for item in value]
        pairs = zip(value, items, strict=True)
        dtype = precision(self.form(item).dtype for given, item in pairs if self.holds(given))
        if any(self.form(item).dtype.kind == "c" for item in items):
            dtype = np.result_type(dtype, np.complex64)
        return self.xp.stack([self.astype(item, dtype) for item in items])

    def export(self, shared: Callable[..., Any], plain: _F, module: str) -> _F:
        """Return a public function with the signature of gpuint's own, which it is in a trace."""

        @functools.wraps(plain)
        def function(*arguments: Any, **keywords: Any) -> Any:
            if current_graph() is not None:
                return plain(*arguments, **keywords)
            return shared(self, *arguments, **keywords)

        public = self.shield(function)
        public.__module__, public.__doc__ = module, shared.__doc__
        return cast(_F, public)


def precision(dtypes: Iterable[np.dtype[Any]]) -> np.dtype[Any]:
    """Return the real type of results: float32 if there are floats, and none is wider than that."""
    sizes = [dtype.itemsize // (1 + (dtype.kind == "c")) for dtype in dtypes if dtype.kind in "fcV"]
    return np.dtype(np.float32 if sizes and max(sizes) <= 4 else np.float64)


def refuse_out(out: object) -> None:
    """Refuse an array for the result."""
    if out is not None:
        raise TypeError(
            "out is given, but would carry no derivative. Use the array that is returned"
        )
