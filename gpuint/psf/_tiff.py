"""Volumes as ImageJ hyperstacks. docs/psf_files.md defines the stored format."""

import contextlib
import errno
import functools
import math
import os
import reprlib
import stat
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._base.errors import warn
from gpuint._base.numbers import check_flag
from gpuint._base.optional import require
from gpuint._base.version import __version__
from gpuint._device.inputs import as_real_array, on_host
from gpuint.psf._record import as_json, keywords_of, plain
from gpuint.psf._volumes import as_step, as_volume

_FORMAT, _FORMAT_VERSION = "gpuint.psf", 2
_TIFF_BYTES = 2**32  # as far as a TIFF's offsets reach
_PLANE_BYTES = 2**31  # ImageJ counts a plane's bytes in a signed 32-bit integer


def save(
    path: str | os.PathLike[str],
    volume: Any,
    *,
    dxy: float,
    dz: float | None = None,
    overwrite: bool = False,
    **optics: Any,
) -> None:
    """Write a volume as a TIFF with its axes, its voxel size and the optics that made it.

    The file is an ImageJ hyperstack of float32, since ImageJ has no float64. It is written whole
    or not at all. This needs tifffile: ``pip install "gpuint[tiff]"``.

    Parameters
    ----------
    path : str or path-like
        The file, in a folder that exists. A link is followed.
    volume : array_like or DeviceArray
        Real values with the axes (y, x), (z, y, x) or (pz, z, y, x). They are refused if any would
        overflow float32, or if all would underflow.
    dxy : float
        The pixels' pitch, in micrometres.
    dz : float, optional
        The planes' spacing, in micrometres. Several planes need it, or their positions as `z`.
    overwrite : bool
        Whether to replace a file that this function did not write. If not, that is a
        `FileExistsError`.
    **optics
        The keywords that made the volume, or any others, to be stored as JSON in ImageJ's "Info".
        A sequence `z` gives the planes' positions and overrides `dz`. If they are uneven, the file
        gets no spacing, with a warning. Of a function, only the name is stored. `load` gives them
        back.

    Examples
    --------
    >>> import numpy as np, gpuint, tempfile, tifffile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gpuint.psf.save(f"{folder}/psf.tif", np.ones((5, 8, 8)), dxy=0.05, dz=0.1, NA=1.4)
    ...     volume = tifffile.imread(f"{folder}/psf.tif")
    >>> print(volume.shape, volume.dtype)
    (5, 8, 8) float32
    """
    tifffile = require("tifffile", "psf.save", "tiff")
    name = _as_path(path)
    check_flag(overwrite, "overwrite")
    dxy, dz = as_step(dxy, "dxy"), None if dz is None else as_step(dz, "dz")
    stored = {key: plain(v, key) for key, v in optics.items() if key not in ("out", "progress")}
    volume = as_volume(volume, 4, "(y, x), (z, y, x) or (pz, z, y, x)")
    if 4 * math.prod(volume.shape[-2:]) >= _PLANE_BYTES:
        raise ValueError(f"volume has shape {volume.shape}, but a plane must take less than 2 GiB")
    stack = volume[(None,) * (4 - volume.ndim)]
    depths, planes = stack.shape[:2]
    pz = _positions(optics.get("pz"), "pz", depths) if volume.ndim == 4 else None
    z = _positions(optics.get("z"), "z", planes) if volume.ndim >= 3 else None
    if planes > 1 and z is None and dz is None:
        raise TypeError(f"volume has {planes} planes, so save needs dz, or their positions as z")
    low, high = _value_range(stack)
    if planes > 1 and z is not None:
        dz = _spacing(z)

    record = {
        "format": _FORMAT,
        "version": _FORMAT_VERSION,
        "gpuint": __version__,
        "axes": ["pz", "z", "y", "x"][-volume.ndim :],
        "shape": volume.shape,
        "dxy": dxy,
        "dz": dz,
        "defaults": {"oversample_factor": None},  # which was 3 in version 1
        "crc32": functools.reduce(lambda crc, plane: zlib.crc32(plane, crc), _stored(stack), 0),
    }
    metadata = {"axes": "TZCYXS", "unit": "um", "min": low, "max": high}
    metadata |= {"zunit": "plane"} if dz is None else {"spacing": dz}
    metadata["Info"] = info = as_json(record, stored)
    if pz is not None or z is not None:
        metadata["Labels"] = [
            f"{depth} {plane}".strip()
            for depth in _labels(pz, "pz", depths)
            for plane in _labels(z, "z", planes)
        ]
    # A generous bound on the file's size. Past a TIFF's reach, ImageJ's own way is to write one
    # directory, for the first plane, with all other planes straight after it.
    size = 4 * volume.size + 2 * len(info) + 512 * (depths * planes + 8)
    with _replacing(name, overwrite) as file:
        tifffile.imwrite(
            file,
            _stored(stack),
            shape=(depths, planes, 1, *stack.shape[2:], 1),  # in full, or a width of 1 is misread
            dtype="<f4",
            byteorder="<",
            imagej=True,
            bigtiff=False,
            truncate=size >= _TIFF_BYTES,
            photometric="minisblack",
            resolution=(_resolution(dxy),) * 2,
            metadata=metadata,
        )


def load(path: str | os.PathLike[str]) -> tuple[np.ndarray, dict[str, Any]]:
    """Read a file that `save` wrote, in this release or an earlier one.

    This needs tifffile: ``pip install "gpuint[tiff]"``.

    Parameters
    ----------
    path : str or path-like
        The file. If another program has changed its pixels, there is a warning.

    Returns
    -------
    volume : ndarray
        float32, with the shape that was saved.
    keywords : dict
        Given to `make_psf`, `excitation_psf` or `confocal_psf`, whichever made the volume, they
        make it again. They are those that `save` was given, less `device` and any that none of
        these takes. `z`, `nx` and `ny` come from the shape if they were not given. A `mask` that
        was a function must be replaced with that function.

    Examples
    --------
    >>> import gpuint, tempfile
    >>> optics = dict(dxy=0.05, dz=0.1, zernike={(2, 2): 0.1})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gpuint.psf.save(f"{folder}/psf.tif", gpuint.psf.make_psf(5, 9, **optics), **optics)
    ...     volume, keywords = gpuint.psf.load(f"{folder}/psf.tif")
    >>> keywords
    {'z': 5, 'nx': 9, 'dxy': 0.05, 'dz': 0.1, 'zernike': {(2, 2): 0.1}}
    >>> print(abs(gpuint.psf.make_psf(**keywords) - volume).max() < 1e-7)
    True
    """
    tifffile = require("tifffile", "psf.load", "tiff")
    name = _as_name(path)
    with open(name, "rb") as stream:
        with _or_refuse(f"{name!r} is no TIFF that psf.save wrote, or is cut short"):
            file = tifffile.TiffFile(stream)
            record = _record_of(file)
            version, shape = int(record["version"]), tuple(record["shape"])
        if version > _FORMAT_VERSION:
            raise ValueError(
                f"{name!r} has version {version} of the format, but gpuint {__version__} reads "
                f"only up to {_FORMAT_VERSION}. Upgrade gpuint"
            )
        with _or_refuse(f"{name!r} is damaged, or was changed: it has no volume of shape {shape}"):
            pixels = file.asarray().squeeze()
            if pixels.shape != tuple(length for length in shape if length > 1):
                raise ValueError(f"its shape is {pixels.shape}")
    volume = pixels.reshape(shape).astype(np.float32, copy=False)
    with _or_refuse(f"{name!r} has stored optics that no PSF takes"):
        keywords = keywords_of(record)
    if version > 1 and record.get("crc32") != zlib.crc32(volume.astype("<f4", copy=False).data):
        warn(f"the pixels of {name!r} have changed since it was saved, so its optics may not fit")
    return volume, keywords


@contextlib.contextmanager
def _or_refuse(message: str) -> Iterator[None]:
    """Name what is wrong with a file, which can make a reader fail in any way."""
    try:
        yield
    except (OSError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(f"{message}. tifffile.imread reads any TIFF's pixels alone") from error


def _record_of(file: Any) -> dict[str, Any]:
    """Return what `save` stored in an open TIFF. A foreign one raises some error."""
    import json

    record: dict[str, Any] = json.loads(file.imagej_metadata["Info"])
    if record["format"] != _FORMAT:
        raise ValueError(f"its format is {record['format']!r}")
    return record


def _planes(stack: np.ndarray) -> Iterator[np.ndarray]:
    return (plane for depth in stack for plane in depth)


def _stored(stack: np.ndarray) -> Iterator[bytes]:
    """Yield each plane as the file holds it."""
    for plane in _planes(stack):
        with np.errstate(under="ignore"):
            stored = plane.astype("<f4")
        yield stored.tobytes()


def _value_range(stack: np.ndarray) -> tuple[float, float]:
    """Return the least and greatest finite values, if float32 can hold them."""
    low, high = math.inf, -math.inf
    for plane in _planes(stack):
        if (finite := plane[np.isfinite(plane)]).size:
            low, high = min(low, float(finite.min())), max(high, float(finite.max()))
    if low > high:
        return 0.0, 0.0
    peak, single = max(-low, high), np.finfo(np.float32)
    if peak and not float(single.tiny) <= peak <= float(single.max):
        raise ValueError(
            f"volume's largest magnitude is {peak:g}, but the file's float32 holds only 1.2e-38 "
            "to 3.4e38. Divide it by its maximum"
        )
    return low, high


def _positions(value: object, name: str, count: int) -> Floats | None:
    """Return the positions along an axis, or None if the keyword is no sequence."""
    if value is None or not (array := as_real_array(value, name)).ndim:
        return None
    if array.shape != (count,):
        raise ValueError(
            f"{name} has shape {array.shape}, but volume has length {count} along its {name} axis"
        )
    positions = on_host(array).astype(float)
    if not np.isfinite(positions).all():
        raise ValueError(f"{name} is {reprlib.repr(value)}, but must be finite")
    return positions


def _spacing(z: Floats) -> float | None:
    """Return the planes' spacing, if each is within a hundredth of it from an even grid."""
    even, step = np.linspace(z[0], z[-1], len(z), retstep=True)
    if abs(z - even).max() < abs(step) / 100:
        return float(f"{abs(step):.12g}")
    warn(
        "z is not evenly spaced, so the file has no voxel depth, and viewers will draw its planes "
        "1 apart. Their positions are in its metadata and slice labels"
    )
    return None


def _labels(positions: Floats | None, name: str, count: int) -> list[str]:
    if positions is None:
        return [""] * count
    return [f"{name}={round(position, 9) + 0:.9g}" for position in positions.tolist()]


def _resolution(dxy: float) -> tuple[int, int]:
    """Return pixels per micrometre, as a fraction that survives being read as signed integers."""
    from fractions import Fraction

    ratio = (1 / Fraction(dxy)).limit_denominator(int(2e9 * min(dxy, 1)))
    return ratio.numerator, ratio.denominator


def _as_name(path: object) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"path is {reprlib.repr(path)}, but must be a string or a pathlib.Path")
    name = os.fsdecode(path)
    if not os.path.basename(name) or "\0" in name:
        raise ValueError(f"path is {name!r}, but must be a file's name")
    return name


def _as_path(path: object) -> str:
    """Return the name of a file that may be made or replaced."""
    name = _as_name(path)
    if not os.path.exists(folder := os.path.dirname(os.path.realpath(name))):
        raise FileNotFoundError(errno.ENOENT, f"path's folder {folder!r} does not exist", name)
    with contextlib.suppress(FileNotFoundError):
        mode = os.stat(name).st_mode
        if stat.S_ISDIR(mode):
            raise IsADirectoryError(errno.EISDIR, "path is a folder, but must be a file", name)
        if not stat.S_ISREG(mode):
            raise ValueError(f"path is {name!r}, which is not a regular file")
        if not os.access(name, os.W_OK):  # a rename would take no notice
            raise PermissionError(errno.EACCES, "path is a read-only file", name)
    return name


def _is_ours(name: str) -> bool:
    """Say whether `save` wrote a file. Other programs keep its Info when they save an edit."""
    tifffile = require("tifffile", "psf.save", "tiff")
    try:
        with tifffile.TiffFile(name) as file:
            record, page = _record_of(file), file.pages[0]
            return bool(
                page.software.startswith("tifffile")
                and page.dtype == np.float32
                and file.series[0].size == math.prod(record["shape"])
                and len(file.pages) <= math.prod(record["shape"][:-2])
                and (
                    record["version"] == 1  # which has no checksum
                    or record["crc32"] == zlib.crc32(tifffile.memmap(name, mode="r"))
                )
            )
    except Exception:  # a foreign file can fail in any way
        return False


def _refuse_foreign(name: str) -> None:
    """Refuse to lose a file's data. An empty one, as tempfile makes, has none."""
    if os.path.exists(name) and os.path.getsize(name) and not _is_ours(name):
        message = "path is a file that gpuint did not write. Pass overwrite=True to replace it"
        raise FileExistsError(errno.EEXIST, message, name)


def _stamp(name: str) -> tuple[int, ...] | None:
    """Return what changes when a file is written or replaced, or None if there is no file."""
    try:
        status = os.stat(name)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextlib.contextmanager
def _replacing(name: str, overwrite: bool) -> Iterator[BinaryIO]:
    """Give a new file that takes the place of `name` once it is whole and on the disk."""
    target = os.path.realpath(name)
    temporary = os.path.join(os.path.dirname(target), f".gpuint-{os.urandom(8).hex()}.tmp")
    checked = _stamp(name)
    if not overwrite:
        _refuse_foreign(name)
    try:
        with open(temporary, "xb") as file:
            with contextlib.suppress(OSError):  # no older file, or a disk without permissions
                os.chmod(temporary, os.stat(target).st_mode & 0o777)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not overwrite and _stamp(name) != checked:
            _refuse_foreign(name)
        os.replace(temporary, target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, name) from None
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
