"""Install gpuint's extras without building it again: install_extras.py lint,dev [pip's options]."""

import importlib.metadata
import subprocess
import sys

extras, options = sys.argv[1].split(","), sys.argv[2:]
requirements = [line.split(";") for line in importlib.metadata.requires("gpuint") or []]
packages = [parts[0] for extra in extras for parts in requirements if f'"{extra}"' in parts[-1]]
subprocess.run([sys.executable, "-m", "pip", "install", *options, *packages], check=True)
