"""The fits of `localize`, for as many images as its working memory holds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._base.result import quietly
from gpuint._device.buffers import empty, to_device
from gpuint._device.devices import CPU, device_name
from gpuint._device.inputs import Array
from gpuint._fit import curve_fit
from gpuint._launch.jit import Jitted
from gpuint._trace import arrays
from gpuint._trace.arguments import whole
from gpuint.psf._interpolant import Interpolant
from gpuint.psf._templates import make_templates, reach

# A fit ends with a step that gains less than this, which is 0.2 standard deviations long.
_RTOL, _ITERATIONS = 0.02, 100
_DARKEST = 1e-6  # background, in photons: the likelihood needs a positive model
_ROUNDING = 1e-6  # of a range, within which a fit lies at its end


def _home(array: Array) -> int:
    return CPU if isinstance(array, np.ndarray) else array._index


class Localizer:
    """The model, the bounds and the templates for one interpolant and one shape of images.

    A fit's position has an origin far outside its range. So its tolerance, which is relative, is
    the same everywhere.
    """

    def __init__(self, h: Interpolant, shape: tuple[int, int]) -> None:
        self.shape, self.templates = shape, make_templates(h, shape)
        self.fixed_bytes = h.nbytes + self.templates.pixels.nbytes  # which a GPU needs copies of
        x, y = reach(h, shape[1]), reach(h, shape[0])
        low, high = np.array([(-x, x), (-y, y), h.z_range]).T
        self._origin = origin = tuple((2 * (high - low) - low).tolist())
        self._bounds = (
            np.append(low + origin, [0, _DARKEST]),
            np.append(high + origin, [np.inf] * 2),
        )
        margin = _ROUNDING * (high - low)
        low[2] = low[2] or -np.inf  # an emitter may lie on the coverslip
        self._ends = tuple(low + origin + margin), tuple(high + origin - margin), np.ptp(h.z_range)
        left, top = ((1 - count) / 2 * h.dxy for count in shape[::-1])

        def model(noise: Any, x: Any, y: Any, z: Any, photons: Any, background: Any) -> Any:
            variance, floor = noise
            rows, columns = (arrays.arange(x.graph, count) * h.dxy for count in shape)
            across, down = columns + (left + origin[0] - x), rows + (top + origin[1] - y)
            shares = np.maximum(h.traced(across, down[:, None], z - origin[2]), 0)
            return photons * shares + (background + (variance - floor))

        self._model = Jitted(model)

    def seconds(self) -> float:
        """Estimate the time of one image on a core."""
        return 2e-11 * self.templates.pixels.size + 1e-7 * self.shape[0] * self.shape[1]

    def bytes_each(self, stacks: Sequence[Array], device: int) -> int:
        """Return an image's working memory, with the copies that it and its variance may need."""
        copied = (x for x in stacks if any(x.strides[:-2]) and (x.ndim > 3 or _home(x) != device))
        each = 8 + sum(x.dtype.itemsize for x in copied)
        size = self.shape[0] * self.shape[1]
        return max(each * size + 8 * len(self.templates.pixels), (each - 4) * size + 520) + 200

    def templates_on(self, device: int) -> list[Array]:
        """Return a copy of its templates."""
        return [to_device(each, device_name(device)) for each in self.templates]

    def fit(
        self,
        device: int,
        templates: Sequence[Array],
        images: Array,
        variance: Array,
        results: Sequence[Array],
    ) -> None:
        """Fill the fields of a result, on the device, for a stack of images and their variances."""
        count, name, where = images.shape[0], device_name(device), (device, True, None, None)
        levels, starts = empty((count, 4), float, name), empty((2, count, 5), float, name)
        counts = empty(images.shape, np.float32, name)
        arrays = (*templates, levels, counts, starts)
        _core.guess_spots(where, images, variance, *templates[1].shape[:2], self._origin, arrays)
        with quietly():
            fits = curve_fit(
                self._model,
                (whole(variance, 2), whole(levels[:, 0], 0)),
                counts,
                starts,
                bounds=self._bounds,
                loss="poisson",
                nan_policy="propagate",
                rtol=_RTOL,
                max_iterations=_ITERATIONS,
                dtype=np.float32,
                device=name,
                progress=False,
            )
        arrays = (levels, fits.params, fits.covariance, fits.cost, fits.status, *results)
        _core.judge_spots(where, count, self._origin, *self._ends, arrays)
