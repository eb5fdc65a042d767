"""Install the CUDA extra that suits this machine's driver, if a GPU lacks a suitable NVRTC."""

import importlib.metadata
import subprocess
import sys

import gpuint
from gpuint import _core
from gpuint._device import devices


def missing_extra() -> str | None:
    try:
        count, driver, _ = _core.count_gpus()
    except gpuint.DeviceError:
        return None  # no NVRTC would mend the driver, and gpuint will say what does
    if count == 0 or "pip install" not in gpuint.info()["cuda:0"]:
        return None
    return devices.extra_for(devices.describe(0), driver)


if __name__ == "__main__" and (extra := missing_extra()):
    requirements = [line.split(";") for line in importlib.metadata.requires("gpuint") or []]
    packages = [parts[0] for parts in requirements if f'"{extra}"' in parts[-1]]
    subprocess.run([sys.executable, "-m", "pip", "install", *packages], check=True)
