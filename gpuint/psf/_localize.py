"""`localize`: the places of single emitters, by maximum likelihood. See docs/localize.md."""

import math
import reprlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuint._base.aliases import Shape
from gpuint._base.progress import Progress
from gpuint._base.result import Record, Status, count_each, verdict
from gpuint._device.buffers import empty
from gpuint._device.devices import CPU, device_name
from gpuint._device.inputs import Array, as_real_array, broadcast_to, on_host, stored_bytes
from gpuint._device.placement import Work, place
from gpuint._trace.arguments import refuse_if_tracing
from gpuint.psf._interpolant import Interpolant

if TYPE_CHECKING:
    from gpuint.psf._localizer import Localizer

_WORKING_BYTES, _CPU_BYTES = 224 << 20, 32 << 20
_LEAST_SIDE, _MOST_SIDE = 3, 256
_FIELDS = (((3,), float), ((), float), ((), float), ((5,), float), ((), float), ((), np.int32))

_CAUSES = {
    Status.ROUNDOFF: "stalled before a maximum of the likelihood. Check that h suits the images",
    Status.LIMIT: "ended where h's range or the image does, or did not settle. Give the "
    "interpolant a wider z_range or a larger nx, or centre the images on their spots",
    Status.DIVERGENT: "showed no spot above the noise, or fitted two depths equally well. Drop "
    "those; or if the PSF is alike on both sides of the focus, keep z_range to one of them",
    Status.NOT_FINITE: "had NaN or infinity in a pixel, or a variance that is negative or not "
    "finite",
}


@dataclass(repr=False, eq=False, slots=True)
class Localization(Record):
    """An emitter for each image.

    Attributes
    ----------
    position : ndarray or DeviceArray
        Of shape ``batch + (3,)``: x and y from the image's centre, and the depth z, in micrometres.
    photons : scalar or array
        All that reached the camera, within the image or not.
    background : scalar or array
        The photons in each pixel that are not the emitter's.
    deviation : ndarray or DeviceArray
        Of shape ``batch + (5,)``: the Cramér-Rao bounds of those five, as standard deviations.
    cost : scalar or array
        Half the deviance. It is near half the count of pixels if the model suits the image.
    status, success, message
        As in `gpuint.Result`. DIVERGENT means no spot or two likely depths, and LIMIT a place at
        the end of the range.
    """

    position: Any
    photons: Any
    background: Any
    deviation: Any
    cost: Any
    status: Any
    success: bool
    message: str


def _localizer(h: object, shape: Shape) -> "Localizer":
    """Check the interpolant and the images' shape. It keeps what was made for the last shape."""
    from gpuint.psf._localizer import Localizer

    if not isinstance(h, Interpolant):
        raise TypeError(
            f"h is {reprlib.repr(h)}, but must come from psf.interpolant. To fit another model, "
            'use gpuint.curve_fit with loss="poisson"'
        )
    if len(shape) < 2 or not all(_LEAST_SIDE <= side <= _MOST_SIDE for side in shape[-2:]):
        raise ValueError(
            f"images has shape {shape}, but must have (..., ny, nx), with sides from {_LEAST_SIDE} "
            f"to {_MOST_SIDE}. Cut a small image around each spot"
        )
    if (side := max(shape[-2:])) > h.nx:
        raise ValueError(
            f"images has shape {shape}, but h covers only {h.nx} pixels. Make it with "
            f"nx={side + 8}, for emitters up to 4 pixels from the centre"
        )
    found = h.localizer
    if found is None or found.shape != shape[-2:]:
        found = h.localizer = Localizer(h, (shape[-2], shape[-1]))
    return found


def _as_variance(value: object, shape: Shape) -> Array:
    variance = as_real_array(value, "variance")
    if isinstance(variance, np.ndarray) and variance.ndim < 3 and variance.size:
        least, most = on_host(variance).min(), on_host(variance).max()
        if not 0 <= least <= most < math.inf:
            wrong = most if least >= 0 else least
            raise ValueError(f"variance holds {wrong}, but must be finite and not negative")
    try:
        return broadcast_to(variance, shape)
    except ValueError:
        raise ValueError(
            f"variance has shape {variance.shape}, but must broadcast to that of images, {shape}. "
            "Cut a camera's map as the images were cut"
        ) from None


def _images_at_once(localizer: "Localizer", device: int, stacks: list[Any]) -> int:
    room = _CPU_BYTES if device == CPU else _WORKING_BYTES - localizer.fixed_bytes
    return max(room // localizer.bytes_each(stacks, device), 1)


def _pieces(batch: Shape, most: int) -> Iterator[tuple[int | slice, ...]]:
    """Yield indices that cut a batch, in C order, into even pieces of at most so many images."""
    axis = next(d for d in range(len(batch)) if math.prod(batch[d + 1 :]) <= most)
    cuts = -(-batch[axis] // (most // math.prod(batch[axis + 1 :])))
    for outer in np.ndindex(batch[:axis]):
        for k in range(cuts):
            yield *outer, slice(k * batch[axis] // cuts, (k + 1) * batch[axis] // cuts)


def _as_stack(array: Any) -> Any:
    """Return images along one axis, as a view if their strides allow."""
    shape = (math.prod(array.shape[:-2]), *array.shape[-2:])
    try:
        return array.reshape(shape)
    except ValueError:  # a DeviceArray never copies by itself
        return empty(array.shape, array.dtype, array.device).copy_from(array).reshape(shape)


def _allocate(count: int, device: int, is_handle: bool) -> list[Any]:
    name = device_name(device)
    shapes = [((count, *own), dtype) for own, dtype in _FIELDS]
    return [empty(*each, name) if is_handle else np.empty(*each) for each in shapes]


def _fit_all(
    localizer: "Localizer", device: int, stacks: list[Any], fields: list[Any], bar: Progress
) -> None:
    """Fill the fields, whose batch is flat. The stacks are the images and their variances."""
    templates, start = localizer.templates_on(device), 0
    is_remote = device != CPU and isinstance(fields[0], np.ndarray)
    for index in _pieces(stacks[0].shape[:-2], _images_at_once(localizer, device, stacks)):
        images, variance = (_as_stack(each[index]) for each in stacks)
        own = [field[start : start + len(images)] for field in fields]
        results = _allocate(len(images), device, True) if is_remote else own
        localizer.fit(device, templates, images, variance, results)
        for result, target in zip(results, own, strict=True) if is_remote else ():
            result.numpy(target)
        start += len(images)
        bar(start / len(fields[0]))


def localize(
    images: Any,
    h: Any,
    *,
    variance: Any = 0,
    device: str | None = None,
    progress: bool | None = None,
) -> Localization:
    """Fit an emitter's position, its photons and an even background to each of many images.

    Each fit maximises Poisson's likelihood, from a first guess of its own. See docs/localize.md.

    Parameters
    ----------
    images : array_like or DeviceArray, shape (..., ny, nx)
        In photons, with the camera's offset and gain taken out. Each holds one spot.
    h : callable
        From `interpolant`. For emitters up to k pixels from the centre, its `nx` must exceed the
        images' sides by 2 k.
    variance : array_like or DeviceArray
        The camera's read noise in each pixel, in photons squared. It broadcasts to `images`.
    device, progress
        As in `debye`.

    Returns
    -------
    Localization
        With `position`, `photons`, `background`, `deviation`, `cost`, `status`, `success` and
        `message`. If any fit falls short, the others stay valid and there is one `AccuracyWarning`.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> optics = dict(NA=1.3, dxy=0.1, wvl=0.67, ns=1.33, zernike={(2, 2): 0.1})
    >>> h = gpuint.psf.interpolant((0.1, 1.7), 21, focus=1.0, **optics)
    >>> x = np.arange(-6, 7) * 0.1
    >>> found = gpuint.psf.localize(3000 * h(x - 0.12, x[:, None] + 0.05, 0.7) + 10, h)
    >>> found.position.round(3), found.deviation[:3].round(3)
    (array([ 0.12, -0.05,  0.7 ]), array([0.006, 0.004, 0.012]))
    """
    refuse_if_tracing("localize", "Make the images a batch, and use the result")
    images = as_real_array(images, "images")
    localizer, variance = _localizer(h, images.shape), _as_variance(variance, images.shape)
    batch, stacks = images.shape[:-2], [images, variance]
    size, sent = math.prod(batch), sum(map(stored_bytes, stacks))
    work = Work(size * localizer.seconds(), sent, 92 * size, True, 32 * size, True, 10)
    index, is_handle, *_ = place("localize", device, None, stacks, work)
    fields = _allocate(size, index, is_handle)
    with Progress("localize", progress) as bar:
        if size:
            _fit_all(localizer, index, stacks if batch else [x[None] for x in stacks], fields, bar)
    statuses = np.asarray(fields[-1])
    counts = count_each(statuses[statuses != 0])
    *values, status = (field.reshape(batch + field.shape[1:]) for field in fields)
    position, photons, background, deviation, cost = (
        values if is_handle else (x[()] for x in values)
    )
    outcome = verdict("localize", status, counts, _CAUSES)
    return Localization(position, photons, background, deviation, cost, *outcome)
