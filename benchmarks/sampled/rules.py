"""The sampled rules, with x, on each layout."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import integrate

import gpuint
from benchmarks import floors
from benchmarks.harness import (
    Row,
    checked_error,
    measure,
    measure_numpy,
    measure_ours,
    peer,
    scratch,
)

SHAPES = [
    ((2**27,), 0),
    ((16384, 8192), 1),
    ((16384, 8192), 0),
    ((2**24, 8), 1),
    ((8, 2**24), 0),
    ((2**25, 4), 0),
    ((512, 512, 512), 1),
]
PAIRS = [
    ((512, 512, 512), (1, 2)),
    ((2**21, 8, 8), (1, 2)),
    ((16384, 8192), (0, 1)),
    ((512, 512, 512), (0, 2)),
    ((2**24, 8), (0, 1)),
]

REFERENCES = {
    "trapz": getattr(np, "trapezoid", None) or np.trapz,  # noqa: NPY201
    "simpson": integrate.simpson,
    "cumulative_trapezoid": integrate.cumulative_trapezoid,
    "cumulative_simpson": integrate.cumulative_simpson,
}


@functools.cache
def samples(dtype: str) -> np.ndarray:
    return np.random.default_rng(0).random(2**27, np.dtype(dtype))


@functools.lru_cache(4)
def points(n: int, dtype: str) -> np.ndarray:
    """Return uneven, rising coordinates. float32 has enough only if they span several binades."""
    if dtype == "float32" and n > 2**20:
        return (np.arange(n, dtype=np.uint32) * 2 + np.float32(1).view(np.uint32)).view(np.float32)
    return np.random.default_rng(1).uniform(0.5, 1.5, n).cumsum().astype(dtype)


def spelled(shape: Sequence[int], axes: Sequence[int]) -> str:
    """Return a shape, with brackets round the axes that are integrated."""
    lengths = [f"2^{n.bit_length() - 1}" if n > 2**20 and n.bit_count() == 1 else n for n in shape]
    return " × ".join(f"[{n}]" if d in axes else str(n) for d, n in enumerate(lengths))


class Case:
    """One rule on one layout, and a sample of its lines with their answers from SciPy."""

    def __init__(self, rule: str, y: np.ndarray, axis: int) -> None:
        self.rule, self.y, self.axis = rule, y, axis
        self.x = points(y.shape[axis], y.dtype.name)
        self.running = rule.startswith("cumulative")
        self.single = y.dtype == np.float32
        self.lines = tuple(slice(None, None, max(n - 1, 1)) for n in y.shape)
        line = y[(*self.lines[:axis], slice(None), *self.lines[axis + 1 :])]
        # Each stretch of 2^16 intervals is integrated apart, which is quick and rounds little.
        parts, total = [], 0
        for first in range(0, len(self.x) - 1, 2**16):
            stretch = slice(first, first + 2**16 + 1)
            values = line[(slice(None),) * axis + (stretch,)].astype(float)
            part = REFERENCES[rule](values, x=self.x[stretch].astype(float), axis=axis)
            total = total + (part.take([-1], axis) if self.running else part)
            parts.append(total)
        self.expected = np.concatenate(parts, axis) if self.running else total

    def check(self, result: Any, bound: float) -> float:
        """Compare the first and last lines of a result; of a running one, every stretch's end."""
        before, after = self.lines[: self.axis], self.lines[self.axis + 1 :]
        if not self.running:
            return checked_error(fetch(result[(*before, *after, ...)]), self.expected, bound)
        count = len(self.x) - 1
        keys = slice(2**16 - 1, count - 1, 2**16), slice(count - 1, None)
        ends = [fetch(result[(*before, key, *after)]) for key in keys]
        return checked_error(np.concatenate(ends, self.axis), self.expected, bound)


def fetch(array: Any) -> np.ndarray:
    return np.asarray(
        array.cpu() if hasattr(array, "cpu") else getattr(array, "get", lambda: array)()
    )


def gpu_peers(rule: Any, inputs: list[np.ndarray], check: Any, every: bool) -> dict[str, float]:
    """Time `rule(library, *inputs)` in PyTorch, and in the rest if `every` library has the rule.

    They are not held to our accuracy in float32.
    """
    times: dict[str, float] = {}

    def add(name: str, call: Any, wait: Any) -> None:
        times[name], result = measure(call, wait, 0.03)
        check(result, 0.1 if inputs[0].dtype == np.float32 else 1e-9)

    if not (torch := peer("torch")):
        return times
    tensors = [torch.from_numpy(array).cuda() for array in inputs]
    add("torch", lambda: rule(torch, *tensors), torch.cuda.synchronize)
    if not every:
        return times
    torch.compiler.reset()
    compiled = torch.compile(lambda *tensors: rule(torch, *tensors), dynamic=False)
    add("torch.compile", lambda: compiled(*tensors), torch.cuda.synchronize)
    if jax := peer("jax"):
        arrays = jax.device_put(inputs)
        jitted = jax.jit(functools.partial(rule, jax.numpy))
        add("jax.jit", lambda: jitted(*arrays).block_until_ready(), lambda: None)
    if cupy := peer("cupy"):
        theirs = [cupy.from_dlpack(tensor) for tensor in tensors]
        add("CuPy", lambda: rule(cupy, *theirs), cupy.cuda.Stream.null.synchronize)
    return times


def their_trapezoid(library: Any, y: Any, x: Any, axis: int, running: bool = False) -> Any:
    rule = library.cumulative_trapezoid if running else library.trapezoid
    return rule(y, x, dim=axis) if library.__name__ == "torch" else rule(y, x, axis=axis)


def time_ours(work: str, call: Any, inputs: list[np.ndarray], device: str) -> tuple[Row, Any]:
    placed = inputs if device == "cpu" else [gpuint.to_device(array) for array in inputs]
    seconds, result = measure_ours(lambda: call(*placed), device)
    row = Row(work, seconds, scratch=scratch(lambda: call(*placed), device))
    running = result.size > inputs[0].size / 2
    if inputs[0].size > 1000 and device != "cpu":
        moved = sum(array.nbytes for array in inputs) + result.nbytes
        row.floor = floors.gpu_copy(moved) if running else floors.gpu_traffic(moved)
    elif inputs[0].size > 1000 and not running:
        row.floor = floors.threaded_read(*inputs)
    return row, result


def one_axis(rule: str, y: np.ndarray, axis: int, device: str) -> Row:
    case, ours = Case(rule, y, axis), getattr(gpuint, rule)
    work = f"`{rule}`, {y.dtype} {spelled(y.shape, [axis])}"
    row, result = time_ours(work, lambda y, x: ours(y, x=x, axis=axis), [y, case.x], device)
    row.error = case.check(result, 3e-7 if case.single else 1e-13)
    if device != "cpu" and not rule.endswith("simpson"):  # which no library has on a GPU
        theirs = functools.partial(their_trapezoid, axis=axis, running=case.running)
        row.peers = gpu_peers(theirs, [y, case.x], case.check, every=not case.running)
    elif device == "cpu" and peer("scipy"):
        seconds, result = measure_numpy(lambda: REFERENCES[rule](y, x=case.x, axis=axis))
        case.check(result, 1 if case.single else 1e-9)  # their float32 sums can stall altogether
        row.peers["NumPy" if rule == "trapz" else "SciPy"] = seconds
    return row


def two_axes(y: np.ndarray, axes: tuple[int, int], device: str) -> Row:
    xs = [points(y.shape[axis], y.dtype.name) for axis in axes]

    def nested(library: Any, y: Any, outer: Any, inner: Any) -> Any:
        return their_trapezoid(library, their_trapezoid(library, y, inner, axes[1]), outer, axes[0])

    def check(result: Any, bound: float) -> float:
        return checked_error(fetch(result), expected, bound)

    work = f"`trapz`, {y.dtype} {spelled(y.shape, axes)}"
    row, result = time_ours(work, lambda y, *xs: gpuint.trapz(y, xs, axis=axes), [y, *xs], device)
    weights = [np.convolve(np.diff(x.astype(float)), [0.5, 0.5]) for x in xs]
    expected = np.moveaxis(y, axes, (-2, -1)) @ weights[1] @ weights[0]
    row.error = check(result, 3e-7 if y.dtype == np.float32 else 1e-13)
    if device != "cpu":
        row.peers = gpu_peers(nested, [y, *xs], check, every=True)
    elif peer("scipy"):
        row.peers["SciPy"] = measure_numpy(lambda: nested(integrate, y, *xs))[0]
    return row


def rows(device: str, are_main: bool) -> Iterator[Row]:
    """Yield the main rows, `trapz` on every shape and each other job on one, or the rest."""
    for rule, dtype in itertools.product(REFERENCES, ("float64", "float32")):
        for k, (shape, axis) in enumerate(SHAPES):
            if are_main == (k == 1 or rule == "trapz"):
                yield one_axis(rule, samples(dtype).reshape(shape), axis, device)
        for k, (shape, axes) in enumerate(PAIRS if rule == "trapz" else []):
            if are_main == (k < 2):
                yield two_axes(samples(dtype).reshape(shape), axes, device)


run, more = functools.partial(rows, are_main=True), functools.partial(rows, are_main=False)
