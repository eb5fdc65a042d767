"""Pictures of a volume."""

import functools
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuint._base.optional import require
from gpuint.psf._volumes import as_step, as_volume

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LOG_RANGE = 1e-5
_FILE_BACKENDS = ("agg", "cairo", "pdf", "pgf", "ps", "svg", "template")


def show(volume: Any, *, dxy: float, dz: float | None = None, log: bool = False) -> "Figure":
    """Draw the xy and xz sections through a volume's brightest voxel, in true proportion.

    Jupyter shows the picture under the cell. A script opens a window, if there is a screen, and
    waits until it is closed. This needs Matplotlib: ``pip install "gpuint[plot]"``.

    Parameters
    ----------
    volume : array_like or DeviceArray
        Real values with the axes (z, y, x) or (y, x). A single plane has only the xy section.
        Values that are not finite are left blank.
    dxy : float
        The pixels' pitch, in micrometres. Each axis has its zero in the middle of the array.
    dz : float, optional
        The planes' spacing, in micrometres, which several planes need.
    log : bool
        Colour by the logarithm, over five decades below the peak, to bring out the rings.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import numpy as np, gpuint, matplotlib
    >>> matplotlib.use("agg")  # no window
    >>> z, y, x = np.ogrid[-10:11, -20:21, -20:21]
    >>> figure = gpuint.psf.show(np.exp(-(x**2 + y**2 + z**2) / 20), dxy=0.05, dz=0.1)
    >>> figure.axes[1].get_title()
    'xz at y = 0 µm'
    """
    pyplot = require("matplotlib.pyplot", "psf.show", "plot")
    from matplotlib.colors import LogNorm, Normalize

    dxy, dz = as_step(dxy, "dxy"), None if dz is None else as_step(dz, "dz")
    if not isinstance(log, bool | np.bool_):
        raise TypeError(f"log is {log!r}, but must be True or False")
    volume = as_volume(volume, 3, "(y, x) or (z, y, x). Of a stack of volumes, pass one")
    volume = volume[(None,) * (3 - volume.ndim)]
    nz, ny, nx = volume.shape
    if nz > 1 and dz is None:
        raise TypeError(f"volume has {nz} planes, so show needs dz")
    k = int(np.argmax([_finite(plane).max() for plane in volume]))
    j, i = divmod(int(_finite(volume[k]).argmax()), nx)
    peak = float(volume[k, j, i])
    if not np.isfinite(peak):
        raise ValueError("volume has no finite value to show")
    if log and peak <= 0:
        raise ValueError(f"log is True, but volume has no positive value: its maximum is {peak:g}")

    sections = [(volume[k], "y", dxy, "xy")]
    if nz > 1 and dz is not None:
        sections = [
            (volume[k], "y", dxy, f"xy at z = {(k - (nz - 1) / 2) * dz:g} µm"),
            (volume[:, j], "z", dz, f"xz at y = {(j - (ny - 1) / 2) * dxy:g} µm"),
        ]
    images = [np.ma.masked_invalid(section[0].astype(float)) for section in sections]
    low = peak * _LOG_RANGE if log else min(0, *(image.min() for image in images))
    norm = LogNorm(low, peak) if log else Normalize(low, peak)

    # Room for the taller section, so that both have one scale unless it is very tall.
    tallest = max(len(values) * step for values, _, step, _ in sections) / (nx * dxy)
    inches = (1 + 4 * len(sections), 1 + 3.6 * min(max(tallest, 0.5), 2.1))
    figure: Figure = pyplot.figure(figsize=inches, layout="constrained")
    panels = figure.subplots(1, len(sections), squeeze=False)[0]
    for panel, image, (_, axis, step, title) in zip(panels, images, sections, strict=True):
        width, height = nx * dxy, len(image) * step
        drawn = panel.imshow(
            image.clip(min=low),  # a logarithm would leave zeros blank
            norm=norm,
            cmap="magma",
            origin="lower",
            extent=(-width / 2, width / 2, -height / 2, height / 2),
            aspect="equal",
        )
        panel.set(title=title, xlabel="x (µm)", ylabel=f"{axis} (µm)")
    figure.colorbar(drawn, ax=list(panels))

    backend = pyplot.get_backend().lower()
    if backend.endswith("inline"):
        vars(figure)["_ipython_display_"] = functools.partial(_display_once, figure)
    elif backend in _FILE_BACKENDS:
        pyplot.close(figure)  # or pyplot would keep it for ever; it can still be saved
    else:
        pyplot.show()
    return figure


def _finite(plane: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(plane), plane, -np.inf)


def _display_once(figure: "Figure") -> None:
    """Display a cell's value, and close it, since Jupyter also draws all figures still open."""
    from matplotlib import pyplot

    del vars(figure)["_ipython_display_"]
    pyplot.close(figure)
    sys.modules["IPython.display"].display(figure)
