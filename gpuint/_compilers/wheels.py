"""NVIDIA's libraries in the wheels of one version of CUDA.

cuda.pathfinder gives the copy that is already loaded, or else the newest, which may not suit the
driver or the GPU. The wheels of CUDA 12 and 13 can be installed side by side, and another package
may need the other one, so gpuint loads a second copy and never asks to uninstall any.
"""


def _distribution(package: str, extra: str) -> str:
    return f"nvidia-{package}" + ("-cu12" if extra == "cuda12" else "")


def find_library(package: str, extra: str, name: str) -> str | None:
    """Return the path of a library, as "nvrtc" of "cuda-nvrtc", if the extra's wheel is there."""
    from importlib import metadata

    try:
        files = metadata.files(_distribution(package, extra)) or []
    except metadata.PackageNotFoundError:
        return None
    return next((str(file.locate()) for file in files if file.match(f"lib{name}.so.*")), None)


def cure(package: str, extra: str, name: str) -> str:
    """Return what to do when no copy of a library is suitable."""
    if find_library(package, extra, name):
        return f"Run: pip install --upgrade {_distribution(package, extra)}. Then restart Python"
    return f'Run: pip install "gpuint[{extra}]"'
