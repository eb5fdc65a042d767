"""Install the CUDA extra that suits this machine's driver, if a GPU lacks a suitable NVRTC."""

from install_extras import install

import gpuint
from gpuint import _core, _devices


def missing_extra() -> str | None:
    try:
        count, driver, _ = _core.count_gpus()
    except gpuint.DeviceError:
        return None  # no NVRTC would mend the driver, and gpuint will say what does
    if count == 0 or "pip install" not in gpuint.info()["cuda:0"]:
        return None
    return _devices.extra_for(_devices.describe(0), driver)


if __name__ == "__main__" and (extra := missing_extra()):
    install([extra])
