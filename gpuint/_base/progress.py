"""A progress bar for calls that can run long."""

import sys
import time
from typing import Any

import numpy as np

_DELAY = 2.0  # seconds before an unasked bar appears


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """A context whose value the extension calls with the fraction done, 20 times a second."""

    def __init__(self, function: str, progress: bool | None) -> None:
        if progress is not None and not isinstance(progress, int | np.bool_):
            raise TypeError(f"progress is {progress!r}, but must be True, False or None")
        self._function, self._wanted = function, progress
        self._start = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> "Progress":
        if self._wanted:
            self._open()
        return self

    def __call__(self, done: float) -> None:
        if self._wanted is None and time.monotonic() > self._start + _DELAY:
            self._wanted = _is_watched()
            if self._wanted:
                self._open(done)
        if self._bar is not None and done > self._bar.n:
            self._bar.update(min(done, 1) - self._bar.n)

    def __exit__(self, failure: object, *details: object) -> None:
        if self._bar is not None:
            if failure is None:
                self._bar.n = 1
            self._bar.close()

    def _open(self, done: float = 0) -> None:
        from tqdm import tqdm

        layout = "{l_bar}{bar}| {remaining} left"
        self._bar = tqdm(desc=self._function, total=1, initial=done, bar_format=layout, miniters=0)
