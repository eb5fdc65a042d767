"""Independent answers."""

import functools
import inspect
import pickle
from pathlib import Path

from gpuint._compilers import cache


def kept(function):
    """Keep a slow function's answers on disk, for the next device and the next stage of CI.

    They must depend only on its arguments and on the file that defines it.
    """
    definition = [Path(inspect.getfile(function)).read_bytes(), function.__name__.encode()]

    @functools.wraps(function)
    def fetch(*arguments, **keywords):
        key = [*definition, pickle.dumps((arguments, keywords), protocol=5)]
        answer = cache.fetch(key, lambda: pickle.dumps(function(*arguments, **keywords)))
        return pickle.loads(answer)

    return fetch
