"""The keywords that a file stores as JSON, and the way back. docs/psf_files.md defines them."""

import base64
import contextlib
import functools
import inspect
import math
import zlib
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from gpuint._device.inputs import as_array, on_host
from gpuint.psf._models import confocal_psf, excitation_psf, make_psf

_MOST_LISTED = 128**2  # values of a mask. As a list, each takes up to 120 bytes of the file


class LostFunction:
    """Takes the place of a function of which a file has only the name, so that none is left out."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __repr__(self) -> str:
        return f"<the function {self.__name__}, which was not stored>"

    def __call__(self, *_: object) -> NoReturn:
        raise ValueError(
            f"mask was the function {self.__name__}, of which the file has only the name. Set "
            "keywords['mask'] to that function"
        )


def plain(value: Any, name: str) -> object:
    """Return a keyword's value in JSON's types."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(float(value))
    if isinstance(value, complex):
        return {"real": plain(value.real, name), "imag": plain(value.imag, name)}
    if name == "dtype":
        with contextlib.suppress(TypeError):
            return np.dtype(value).name
    if isinstance(value, Mapping):
        if value and all(isinstance(key, str) for key in value):
            return {key: plain(item, name) for key, item in value.items()}
        return [
            plain((*key, item) if isinstance(key, tuple) else (key, item), name)
            for key, item in value.items()
        ]
    if isinstance(value, list | tuple):
        return [plain(item, name) for item in value]
    if callable(value):
        while isinstance(value, functools.partial):
            value = value.func
        return {"function": getattr(value, "__name__", type(value).__name__)}
    array = on_host(as_array(value, name))
    if name == "mask" and array.size > _MOST_LISTED:
        return _packed(array)
    return plain(array.tolist(), name)


def _packed(array: np.ndarray) -> dict[str, object]:
    array = array.astype(array.dtype.newbyteorder("<"), copy=False)
    data = base64.b64encode(zlib.compress(array.tobytes(), 1)).decode()
    return {"dtype": array.dtype.str, "shape": array.shape, "zlib": data}


def as_json(record: Mapping[str, object], optics: Mapping[str, object]) -> str:
    """Return JSON with a line for each keyword, which reads well in Fiji's Show Info."""
    import json

    def lines(items: Mapping[str, object], indent: str) -> str:
        return ",".join(f"\n{indent}{json.dumps(k)}: {json.dumps(v)}" for k, v in items.items())

    return "{" + lines(record, "  ") + ',\n  "optics": {' + lines(optics, "    ") + "\n  }\n}"


def _restored(value: Any) -> Any:
    """Undo `plain`, but for dicts. A sequence stays a list."""
    if isinstance(value, list):
        return [_restored(item) for item in value]
    if not isinstance(value, dict):
        return float(value) if value in ("inf", "-inf", "nan") else value
    if "function" in value:
        return LostFunction(value["function"])
    if "zlib" in value:
        data = zlib.decompress(base64.b64decode(value["zlib"]))
        return np.frombuffer(data, value["dtype"]).reshape(value["shape"]).copy()
    return complex(float(value["real"]), float(value["imag"]))


def keywords_of(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords that make a record's volume again, on any machine."""
    makers = (make_psf, excitation_psf, confocal_psf)
    known = {name for each in makers for name in inspect.signature(each).parameters} - {"device"}
    given = {name: _restored(value) for name, value in record["optics"].items() if name in known}
    for name, kind in (("dipole", tuple), ("polarization", tuple), ("mask", np.array)):
        if isinstance(given.get(name), list):
            given[name] = kind(given[name])
    if isinstance(given.get("zernike"), list):
        given["zernike"] = {(n, m): waves for n, m, waves in given["zernike"]}

    planes, ny, nx = [1, *record["shape"]][-3:]
    keywords = {"z": planes, "nx": nx, "dxy": record["dxy"]}
    if ny != nx:
        keywords["ny"] = ny
    if record["dz"] is not None and not isinstance(given.get("z"), list):
        keywords["dz"] = record["dz"]
    if record["version"] == 1:
        keywords["oversample_factor"] = 3
    return keywords | given
