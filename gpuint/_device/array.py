"""DeviceArray: a handle to an array on a device."""

import operator
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from gpuint import _core
from gpuint._base.errors import DeviceError, warn
from gpuint._device import exchange, views
from gpuint._device.devices import CPU, device_name, first_with_room, resolve
from gpuint._device.inputs import as_array, as_output, broadcast_shapes, broadcast_to, on_host

_MOST_SHOWN, _MOST_SHOWN_AXES, _CORNER = 100, 4, 3

_NO_ARITHMETIC = (
    "a DeviceArray is a handle, with no arithmetic or comparisons. Call numpy() for a NumPy array, "
    "or pass it to cupy.from_dlpack or torch.from_dlpack to stay on the GPU"
)


class DeviceArray(_core.Handle):
    """An array that stays on a device between calls. It is a handle, not an array library.

    `to_device`, `empty` and `zeros` make one, and so does any call that is given one. Its memory
    goes back when the last reference does, or earlier through `free` or a ``with`` block.

    Examples
    --------
    >>> import gpuint
    >>> with gpuint.to_device([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]) as y:
    ...     gpuint.trapz(y[:, 1:]).numpy()
    array([2.5, 5.5])
    """

    __slots__ = ("__weakref__",)
    __array_ufunc__ = None  # so that `ndarray + DeviceArray` does not download it unasked

    def __new__(cls, *args: object, **kwargs: object) -> "DeviceArray":
        raise TypeError("make a DeviceArray with gpuint.to_device, gpuint.empty or gpuint.zeros")

    @property
    def device(self) -> str:
        """Where it lives: "cpu", "cuda:0" and so on."""
        return device_name(self._index)

    @property
    def nbytes(self) -> int:
        """The bytes that its elements take."""
        return self.size * self.dtype.itemsize

    def numpy(self, out: np.ndarray | None = None) -> np.ndarray:
        """Return a copy as a NumPy array, or fill and return `out`, of the same shape and dtype.

        bfloat16, which NumPy lacks, comes back as float32.
        """
        if out is None:
            return on_host(self._download())
        _core.copy((self._index, False, as_output(out), out), self)
        return out

    def _download(self) -> np.ndarray:
        return np.asarray(_core.copy((self._index, False, None, None), self))

    def copy_from(self, array: Any) -> "DeviceArray":
        """Overwrite the elements with those of `array`, which is broadcast, and return self.

        Host data is converted, unless that would drop a fraction or an imaginary part.
        """
        if self._readonly:
            raise ValueError("this DeviceArray is read-only, as the array that lent its memory is")
        source = as_array(array, "array")
        if broadcast_shapes(source.shape, self.shape) != self.shape:
            raise ValueError(f"array has shape {source.shape}, but must broadcast to {self.shape}")
        if source.dtype not in (self.dtype, self.dtype.newbyteorder()):
            source = _convert(on_host(source), self.dtype)
        _core.copy((self._index, True, self, self), broadcast_to(source, self.shape))
        return self

    def item(self) -> Any:
        """Return the only element as a Python number."""
        if self.size != 1:
            raise ValueError(f"this needs an array of one element, but the shape is {self.shape}")
        return self.numpy().item()

    def reshape(self, *shape: Any) -> "DeviceArray":
        """Return a view with another shape, in C order. One length may be -1. It never copies."""
        lengths = shape[0] if len(shape) == 1 and np.iterable(shape[0]) else shape
        wanted = tuple(map(operator.index, lengths))
        return self._view(0, *views.reshape(self.shape, self.strides, self.dtype.itemsize, wanted))

    @property
    def T(self) -> "DeviceArray":
        """A view with the axes reversed."""
        return self._view(0, self.shape[::-1], self.strides[::-1])

    def __getitem__(self, key: object) -> "DeviceArray":
        return self._view(*views.index(self.shape, self.strides, key))

    def __setitem__(self, key: object, array: object) -> None:
        self[key].copy_from(array)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a DeviceArray with no dimensions has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["DeviceArray"]:
        return (self[i] for i in range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("a DeviceArray becomes a NumPy array only by a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        return exchange.lend_by_dlpack(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return exchange.dlpack_device(self._index)

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        return exchange.lend_by_interface(self)

    def __reduce__(self) -> tuple[object, tuple[np.ndarray, str]]:
        return _restore, (self._download(), self.device)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __enter__(self) -> "DeviceArray":
        as_array(self, "the object of `with`")
        return self

    def __exit__(self, *exception: object) -> None:
        self.free()

    def __repr__(self) -> str:
        state = ", freed" if self._freed else ""
        dtype = "bfloat16" if self.dtype == exchange.BFLOAT16 else self.dtype
        return f"DeviceArray(shape={self.shape}, dtype={dtype}, device={self.device!r}{state})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self._with_values())

    def _with_values(self) -> str:
        """Return what Jupyter shows. Of a large array, only the corners are fetched."""
        if self._freed or self.ndim > _MOST_SHOWN_AXES:
            return repr(self)
        values, most = (
            (_corners(self), 0) if self.size > _MOST_SHOWN else (on_host(self), self.size)
        )
        return f"{self!r}\n{np.array2string(values, threshold=most, edgeitems=_CORNER)}"

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def _refuse(self, *operands: object) -> NoReturn:
        raise TypeError(_NO_ARITHMETIC)

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = _refuse
    __matmul__ = __rmatmul__ = __neg__ = __pos__ = __abs__ = __invert__ = _refuse
    __and__ = __or__ = __xor__ = __rand__ = __ror__ = __rxor__ = _refuse


def _corners(array: DeviceArray, axis: int = 0) -> np.ndarray:
    """Return an array that NumPy abridges as it would this one."""
    if axis == array.ndim:
        return on_host(array)
    is_long = array.shape[axis] > 2 * _CORNER
    parts = (slice(_CORNER + 1), slice(-_CORNER, None)) if is_long else (slice(None),)
    before = (slice(None),) * axis
    return np.concatenate([_corners(array[(*before, part)], axis + 1) for part in parts], axis)


def _restore(values: np.ndarray, device: str) -> DeviceArray:
    """Unpickle. Stored pickles name this function and its arguments, so they must stay."""
    try:
        index = resolve(device)
    except DeviceError as error:
        warn(f"an array pickled on {device} was loaded on the CPU: {error}", RuntimeWarning)
        index = CPU
    if index != CPU:  # the process that pickled it may have that GPU to itself
        index = first_with_room([index], values.nbytes)
    return _core.copy((index, True, None, None), values)


def _convert(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind in "iu" and array.dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if array.size and not limits.min <= int(array.min()) <= int(array.max()) <= limits.max:
            raise ValueError(f"array holds integers that do not fit in {dtype}")
    elif dtype.kind == "V" or not np.can_cast(array.dtype, dtype, "same_kind"):
        raise TypeError(f"array has dtype {array.dtype}, which {dtype} cannot hold")
    return array.astype(dtype)
