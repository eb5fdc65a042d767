"""The command line: see docs/command_line.md."""

import argparse
import inspect
import math
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import gpuint
from gpuint._base.errors import warn
from gpuint._base.optional import require
from gpuint._cli.typed_numbers import WithUnit, count, length, number, tidy
from gpuint.psf import _optics as checks

FAILED, MISUSED, INTERRUPTED = 1, 2, 130

_CAMERA_PIXEL = 8  # in wvl / NA. Microscopes sample more finely, even with binning
_IN_THE_SAMPLE = "--dxy is a pixel's size in the sample: the camera's, over the magnification"

# Keywords of make_psf, whose defaults they have, with their types and their help.
_OPTICS: dict[str, tuple[Callable[[str], float], str]] = {
    "z": (count, "number of planes"),
    "nx": (count, "pixels along x"),
    "ny": (count, "pixels along y (as many as along x)"),
    "dxy": (length, "a pixel's size in the sample"),
    "dz": (length, "step between planes"),
    "pz": (length, "the point's depth beyond the coverslip"),
    "ns": (number, "refractive index of the sample"),
    "ni": (number, "refractive index of the immersion"),
    "ni0": (number, "the immersion's index that the objective was designed for (that of --ni)"),
    "ng": (number, "refractive index of the coverslip"),
    "ng0": (number, "the coverslip's index that the objective was designed for"),
    "tg": (length, "thickness of the coverslip"),
    "tg0": (length, "the thickness that the objective was designed for"),
    "ti0": (length, "working distance"),
    "oversample_factor": (count, "samples along a pixel's side (none: its exact mean)"),
}
_CHOICES = {
    "model": (("vectorial", "scalar"), "the first has polarisation, which matters at a high NA"),
    "normalize": (("peak", "sum"), "which is to be 1"),
    "center": (("peak", "paraxial"), "centre the planes on the brightest, or on --pz"),
    "origin": (("symmetric", "fft"), "put the centre at index (n - 1) / 2, or n // 2"),
}


def _add_psf_options(parser: argparse.ArgumentParser) -> None:
    add, defaults = parser.add_argument, inspect.signature(gpuint.psf.make_psf).parameters
    add("--NA", "--na", type=number, required=True, metavar="X", help="numerical aperture")
    add("--wvl", type=length, required=True, metavar="X", help="emitted wavelength, as in 0.52")
    add("-o", "--output", required=True, metavar="FILE", help="the TIFF to write")
    add("-f", "--force", action="store_true", help="replace that file if it exists")
    for name, (kind, text) in _OPTICS.items():
        flags = [f"--{name.replace('_', '-')}", *["--nz"] * (name == "z")]
        default = defaults[name].default
        text += "" if default is None else f" ({default})"
        add(*flags, type=kind, default=default, metavar="N" if kind is count else "X", help=text)
    for name, (choices, text) in _CHOICES.items():
        add(f"--{name}", choices=choices, default=choices[0], help=f"{text} ({choices[0]})")
    text = "an aberration, in waves RMS; may be repeated"
    add("--zernike", nargs=3, type=number, action="append", metavar=("N", "M", "WAVES"), help=text)
    add("--ex-wvl", type=length, metavar="X", help="exciting wavelength, for a confocal PSF")
    add("--pinhole-au", type=number, metavar="X", help="its pinhole's diameter in Airy units (1)")
    add("--device", help="cpu, cuda or cuda:1 (the faster one)")


def _parser() -> argparse.ArgumentParser:
    about = "Numerical integration on NVIDIA GPUs, and on the CPU."
    parser = argparse.ArgumentParser("gpuint", description=about, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"gpuint {gpuint.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(
        name: str, run: Callable[..., None], text: str, more: str = ""
    ) -> argparse.ArgumentParser:
        description = f"{text[0].upper()}{text[1:]}. {more}"
        own = commands.add_parser(name, help=text, description=description, allow_abbrev=False)
        own.set_defaults(run=run)
        return own

    command("info", _info, "print versions, devices and libraries, for a bug report")
    demo = command("demo", _demo, "run trapz, a PSF and pi at full size")
    demo.add_argument("--picture", default="psf.png", metavar="FILE", help="the PSF's (psf.png)")
    demo.add_argument("-f", "--force", action="store_true", help="replace that file if it exists")
    units = "Lengths are micrometres, unless they end in nm or mm. Defaults are in brackets."
    _add_psf_options(command("psf", _psf, "write a microscope's PSF as a TIFF for Fiji", units))
    return parser


def _check_output(path: str, force: bool) -> None:
    if os.path.isdir(path):
        raise IsADirectoryError(f"{path} is a folder, but must name a file")
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise FileNotFoundError(f"there is no folder {folder}")
    if os.path.lexists(path) and not force:
        raise FileExistsError(f"{path} exists. Pass --force to replace it")


def _info() -> None:
    print(gpuint.info())


def _demo(picture: str, force: bool) -> None:
    from gpuint._cli import demo

    _check_output(picture, True)
    image = demo.run()
    try:
        _check_output(picture, force)
        demo.draw(*image, picture)
    except (ImportError, FileExistsError) as error:
        print(f"\nDrew nothing: {error}")
    else:
        print(f"\nDrew the PSF in {picture}")


def _as_aberrations(terms: Sequence[Sequence[float]]) -> dict[tuple[int, int], float]:
    if any(n % 1 or m % 1 for n, m, _ in terms):
        raise ValueError("--zernike takes the whole numbers N and M, and then the waves")
    aberrations = {(int(n), int(m)): waves for n, m, waves in terms}
    if len(aberrations) < len(terms):
        raise ValueError("--zernike names a term twice")
    return aberrations


def _refuse_other_units(optics: dict[str, float], ends: dict[str, checks.Ends]) -> None:
    """Refuse each of these lengths that has no unit, and cannot be micrometres."""
    for name, own in ends.items():
        value = optics.get(name, 0)
        if isinstance(value, WithUnit) or not math.isfinite(value):
            continue
        if unit := checks.likely_unit(value, own):
            symbol = {"nanometres": "nm", "millimetres": "mm"}.get(unit)
            meant = f"{value:g}{symbol}" if symbol else f"{value * checks.UNITS[unit]:g}"
            raise ValueError(
                f"--{name.replace('_', '-')} is {value:g}, which looks like {unit}. Type "
                f"{meant}, or {value:g}um if you do mean micrometres"
                + f". {_IN_THE_SAMPLE}"
                * (name == "dxy")
            )


def _check_lengths(optics: dict[str, float]) -> None:
    """Catch the slips for which make_psf would compute a PSF all the same."""
    warnings.filterwarnings("ignore", ".* which looks like")  # its doubts are settled here
    ends = dict.fromkeys(("wvl", "ex_wvl"), checks.WAVELENGTH_ENDS)
    _refuse_other_units(optics, ends | dict.fromkeys(("tg", "tg0", "ti0"), checks.THICKNESS_ENDS))
    wvl = checks.as_wavelength(optics["wvl"], "wvl")
    o = checks.as_layers(wvl, *(optics[name] for name in checks.Layers._fields if name != "wvl"))
    steps = {"dxy": o.resolution(), "dz": o.depth_of_field()}
    _refuse_other_units(optics, {name: checks.spacing_ends(step) for name, step in steps.items()})
    if optics["dxy"] > max(_CAMERA_PIXEL * o.resolution(), 2):
        warn(f"pixels of {optics['dxy']:g} um are far wider than the spot. {_IN_THE_SAMPLE}")
    if optics.get("ex_wvl", 0) > wvl:
        warn(
            f"--ex-wvl is {optics['ex_wvl']:g} and --wvl {wvl:g}, but fluorescence is longer than "
            "its excitation. Are they swapped? For two photons, use psf.excitation_psf"
        )
    if optics["pz"] * max(o.ni / o.ns, 1) > o.ti0:  # how far the objective must move
        warn(
            f"--pz is {optics['pz']:g} um, which is too deep for a working distance of {o.ti0:g} "
            "um. If it is nanometres, add nm; or give your objective's working distance as --ti0"
        )


def _psf(
    output: str,
    force: bool,
    device: str | None,
    zernike: list[list[float]] | None,
    ex_wvl: float | None,
    pinhole_au: float | None,
    **optics: Any,
) -> None:
    _check_output(output, force)
    if not output.lower().endswith((".tif", ".tiff")):
        raise ValueError(f"{output} will be a TIFF, so its name must end in .tif")
    require("tifffile", "writing a TIFF", "tiff")
    if zernike:
        optics["zernike"] = _as_aberrations(zernike)
    if ex_wvl is not None:
        optics |= {"ex_wvl": ex_wvl, "pinhole_au": 1.0 if pinhole_au is None else pinhole_au}
    elif pinhole_au is not None:
        raise ValueError("--pinhole-au is for a confocal PSF, which needs --ex-wvl too")
    if optics["z"] < 1:
        raise ValueError(f"z is {optics['z']}, but must be at least 1")
    _check_lengths(optics)
    make: Callable[..., np.ndarray] = gpuint.psf.make_psf
    if ex_wvl is not None:
        make, optics["em_wvl"] = gpuint.psf.confocal_psf, optics.pop("wvl")
    volume = make(**optics, dtype="float32", device=device)
    _check_output(output, force)  # that may have taken a while
    gpuint.psf.save(output, volume, overwrite=force, **optics)
    planes, rows, columns = volume.shape
    print(
        f"Wrote {output}: {columns} x {rows} pixels of {optics['dxy']:g} um, in {planes} "
        f"plane{'s' * (planes > 1)} {optics['dz']:g} um apart"
    )


def main(words: Sequence[str] | None = None) -> int:
    """Run the command that the words name, and return its exit code."""
    options = vars(_parser().parse_args(tidy(sys.argv[1:] if words is None else words)))
    name, run = f"gpuint {options.pop('command')}", options.pop("run")

    def tell(kind: str, message: object) -> None:
        print(f"{name}: {kind}: {message}", file=sys.stderr)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell("warning", message)
            run(**options)
    except (ValueError, TypeError) as error:
        tell("error", error)
        return MISUSED
    except (OSError, ImportError, MemoryError, gpuint.DeviceError, gpuint.CompileError) as error:
        tell("error", str(error) or "out of memory")
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0
