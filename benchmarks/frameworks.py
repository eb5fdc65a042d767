"""gpuint.jax and gpuint.torch, with their derivatives. A library that is absent has no rows."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import gpuint
from benchmarks import floors
from benchmarks.harness import Row, add_peer, checked_error, measure, optional, peer

SUPERNOVAE = 1500
COSMOLOGY = np.array([0.3, -0.9])  # the share of matter, and dark energy's w


@gpuint.jit
def slowness(z: Any, matter: Any, w: Any) -> Any:
    """Return the Hubble constant over the rate of expansion at a redshift."""
    return (matter * (1 + z) ** 3 + (1 - matter) * (1 + z) ** (3 * (1 + w))) ** -0.5


def _supernovae() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return redshifts and magnitudes, and the misfit and its gradient by complex steps."""
    z, (nodes, weights) = np.linspace(0.01, 2, SUPERNOVAE), np.polynomial.legendre.leggauss(40)

    def magnitudes(parameters: Any) -> np.ndarray:
        distance = slowness(z[:, None] * (nodes + 1) / 2, *parameters) @ weights * z / 2
        return 5 * np.log10((1 + z) * distance)

    seen = magnitudes([0.28, -1.0])
    misfits = [np.sum((magnitudes(COSMOLOGY + 1e-30j * step) - seen) ** 2) for step in np.eye(2)]
    return z, seen, np.array([misfits[0].real, *np.imag(misfits) * 1e30])


def _jax_misfit(jax: Any, device: str) -> Row:
    from gpuint.jax import quad

    *data, expected = _supernovae()
    given = [jax.device_put(each, jax.devices(device)[0]) for each in (COSMOLOGY, *data)]

    def timed(distances: Callable[..., Any]) -> tuple[float, float]:
        def misfit(parameters: Any, z: Any, seen: Any) -> Any:
            magnitudes = 5 * jax.numpy.log10((1 + z) * distances(z, *parameters))
            return ((magnitudes - seen) ** 2).sum()

        compiled = jax.jit(jax.value_and_grad(misfit))
        seconds, got = measure(lambda: jax.block_until_ready(compiled(*given)))
        return seconds, checked_error(np.hstack(got), expected, 1e-8)

    seconds, error = timed(lambda z, *args: quad(slowness, 0, z, args).value)
    row = Row(
        f"{SUPERNOVAE} distances, `jax.jit(value_and_grad)` of a misfit", seconds, error=error
    )
    if quadax := peer("quadax"):

        def distance(z: Any, *args: Any) -> Any:
            interval = jax.numpy.stack([0 * z, z])
            return quadax.quadgk(slowness.function, interval, args, epsabs=0.0, epsrel=1e-10)[0]

        add_peer(row, "quadax", lambda: timed(jax.vmap(distance, (0, None, None)))[0])
    return row


def _wait_for(torch: Any, device: str) -> Callable[[], None]:
    return torch.cuda.synchronize if device != "cpu" else lambda: None


def _torch_misfit(torch: Any, device: str) -> Row:
    from gpuint.torch import quad

    *data, expected = _supernovae()
    parameters, z, seen = (torch.tensor(each, device=device) for each in (COSMOLOGY, *data))
    parameters.requires_grad_()

    def step() -> tuple[Any, Any]:
        distances = quad(slowness, 0, z, parameters.unbind()).value
        misfit = ((5 * torch.log10((1 + z) * distances) - seen) ** 2).sum()
        return misfit, *torch.autograd.grad(misfit, parameters)

    seconds, got = measure(step, _wait_for(torch, device))
    error = checked_error(np.hstack([each.detach().cpu() for each in got]), expected, 1e-8)
    return Row(
        f"{SUPERNOVAE} distances, a misfit and its gradient in PyTorch", seconds, error=error
    )


def _torch_trapz(torch: Any, device: str, dtype: str, lines: int, has_x: bool = False) -> Row:
    from gpuint.torch import trapz

    n = 2**30 // np.dtype(dtype).itemsize // lines
    y = torch.ones((lines, n), dtype=getattr(torch, dtype), device=device, requires_grad=True)
    scales = torch.arange(1, lines + 1, dtype=y.dtype, device=device)
    spacing = {"x": torch.arange(n, dtype=y.dtype, device=device) / 2} if has_x else {"dx": 0.5}

    def timed(rule: Callable[..., Any]) -> tuple[float, float]:
        def both_ways() -> tuple[Any, Any]:
            total = rule(y, **spacing)
            return total, *torch.autograd.grad(total, y, scales)

        seconds, (total, gradient) = measure(both_ways, _wait_for(torch, device))
        gradient[:, [0, -1]] *= 2
        extremes = torch.stack([gradient.amin(1), gradient.amax(1)]) / scales
        checked_error(extremes.cpu(), 0.5, 1e-6)
        return seconds, checked_error(total.detach().cpu(), (n - 1) / 2, 1e-6)

    seconds, error = timed(trapz)
    work = f"`trapz` of 1 GB, {dtype}, {lines} × {n}{', with x' * has_x}"
    floor = floors.threaded_copy(y.detach().numpy()) if device == "cpu" else floors.gpu_copy(2**31)
    row = Row(f"{work}, forward and backward in PyTorch", seconds, floor, error=error)
    add_peer(row, "torch.trapezoid", lambda: timed(torch.trapezoid)[0])
    return row


def run(device: str) -> Iterator[Row]:
    if jax := optional("jax"):
        yield _jax_misfit(jax, device)
    if torch := optional("torch"):
        yield _torch_misfit(torch, device)
        for dtype, lines in (("float64", 1), ("float32", 1), ("float32", 2**16)):
            yield _torch_trapz(torch, device, dtype, lines)


def more(device: str) -> Iterator[Row]:
    if torch := optional("torch"):
        trapz = functools.partial(_torch_trapz, torch, device)
        yield from (trapz("float64", 2**16, has_x=True), trapz("float32", 2**24))
