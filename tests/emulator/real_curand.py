"""Where the real cuRAND is, even in a process where the emulator's mock has taken its name."""

import functools
import os
import subprocess
import sys
from pathlib import Path

_SEARCH = "import cuda.pathfinder as p; print(p.load_nvidia_dynamic_lib('curand').abs_path)"
_VARIABLE = "TESTS_REAL_CURAND"  # spares each of the tests' many subprocesses the search


@functools.cache
def path():
    if _VARIABLE not in os.environ:
        env = {**os.environ, "LD_PRELOAD": ""}
        done = subprocess.run([sys.executable, "-c", _SEARCH], env=env, capture_output=True)
        if done.returncode:
            raise RuntimeError('The tests need cuRAND. Run: pip install ".[test]"')
        os.environ[_VARIABLE] = os.fsdecode(done.stdout.strip())
    return Path(os.environ[_VARIABLE])
