"""Install gpuint's extras without building it again: install_extras.py lint,dev [pip's options]."""

import importlib.metadata
import subprocess
import sys
from collections.abc import Sequence


def install(extras: Sequence[str], options: Sequence[str] = ()) -> None:
    requirements = [line.split(";") for line in importlib.metadata.requires("gpuint") or []]
    packages = [parts[0] for extra in extras for parts in requirements if f'"{extra}"' in parts[-1]]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *packages], check=True)


if __name__ == "__main__":
    install(sys.argv[1].split(","), sys.argv[2:])
