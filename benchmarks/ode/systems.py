"""Large systems, stiff networks, and a population with its own doses."""

import functools
import os
import time
from collections.abc import Callable, Iterator
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import numpy as np
from scipy.integrate import solve_ivp

import gpuint
from benchmarks.harness import (
    Row,
    add_peer,
    checked_error,
    measure,
    measure_numpy,
    measure_ours,
    one_thread,
    peer,
    placed,
)
from tests.reference import odes

ABSORPTION, DOSES, VISITS, HOURS = 1.5, 5, 8, 48


def oral(t: Any, y: Any, clearance: Any) -> Any:
    return -ABSORPTION * y[0], ABSORPTION * y[0] - clearance * y[1]


def in_blood(dosed: Any, seen: Any, clearance: Any) -> Any:
    """Return Bateman's solution, summed over unit doses."""
    since, k = np.maximum(seen[..., None] - dosed[:, None], 0), clearance[:, None, None]
    return np.sum((np.exp(-k * since) - np.exp(-ABSORPTION * since)) / (1 - k / ABSORPTION), -1)


def patients_by_diffrax(given: tuple[Any, ...], device: str) -> tuple[float, Any]:
    """Solve from each dose or visit to the next."""
    diffrax, jax = peer("diffrax"), peer("jax")
    jnp = jax.numpy
    term = diffrax.ODETerm(lambda t, y, k: jnp.stack(oral(t, y, k)))
    controller = diffrax.PIDController(rtol=1e-8, atol=1e-10)

    def one(dosed: Any, seen: Any, k: Any) -> Any:
        times = jnp.concatenate([dosed, seen])
        order = jnp.argsort(times)

        def advance(state: Any, index: Any) -> Any:
            options = {"args": k, "stepsize_controller": controller}
            start, y = state
            y = diffrax.diffeqsolve(
                term, diffrax.Dopri5(), start, times[index], 0.1, y, **options
            ).ys[0]
            return (times[index], y.at[0].add(index < DOSES)), y[1]

        return jax.lax.scan(advance, (0.0, jnp.zeros(2)), order)[1][jnp.argsort(order)[DOSES:]]

    with jax.default_device(jax.devices("cpu" if device == "cpu" else "gpu")[0]):
        arrays, solve = [*map(jnp.asarray, given)], jax.jit(jax.vmap(one))
        return measure(lambda: solve(*arrays).block_until_ready())


def patients(device: str) -> Row:
    rng, count = np.random.default_rng(0), 10**5
    times = (np.sort(rng.uniform(0, HOURS, (count, n))) for n in (DOSES, VISITS))
    given = (*times, rng.uniform(0.05, 0.5, count))
    dosed, seen, clearance = (placed(each, device) for each in given)
    options = {"impulses": (dosed, [1, 0]), "t_eval": seen, "atol": 1e-10, "device": device}
    call = functools.partial(gpuint.ode.solve, oral, (0, HOURS), [0, 0], (clearance,), **options)
    seconds, solution = measure_ours(call, device)
    error = functools.partial(checked_error, expected=in_blood(*given), bound=1e-7)
    work = f"10^5 patients, each with {DOSES} doses and {VISITS} visits"
    row = Row(work, seconds, error=error(np.asarray(solution.y)[:, 1]))

    def theirs() -> float:
        seconds, blood = patients_by_diffrax(given, device)
        error(blood)
        return seconds

    add_peer(row, "diffrax", theirs)
    return row


def network(name: str, f: Callable[..., Any], y0: Any, end: float) -> Row:
    """Time one trajectory by the default method."""
    expected = odes.by_scipy(f, (0, end), y0, (1,), "LSODA", 1e-11, 1e-20)
    options: dict[str, Any] = {"args": (1,), "rtol": 1e-6, "atol": 1e-12}
    seconds, solution = measure(lambda: gpuint.ode.solve(f, (0, end), y0, **options, device="cpu"))
    row = Row(f"{name}, one thread", seconds, error=checked_error(solution.y, expected, 1e-6))

    def theirs() -> float:
        seconds, result = measure_numpy(lambda: solve_ivp(f, (0, end), y0, "LSODA", **options))
        checked_error(result.y[:, -1], expected, 1e-6)
        return seconds

    add_peer(row, "LSODA", theirs)
    return row


def batch(f: Any, y0: Any, k: float, method: str, device: str) -> tuple[float, float, float]:
    """Return the seconds, the error and the steps in all."""
    call = functools.partial(gpuint.ode.solve, f, (0, 1), placed(y0, device), (k,), method=method)
    seconds, solution = measure_ours(functools.partial(call, device=device), device)
    expected = odes.by_scipy(f, (0, 1), y0[-1], (k,), "LSODA" if method == "rodas" else "DOP853")
    error = checked_error(np.asarray(solution.y)[-1], expected, 1e-4)
    return seconds, error, float(np.asarray(solution.nsteps).sum())


def first_call(device: str) -> Row:
    """Time a system that this process has not met, with an empty cache."""
    rng = np.random.default_rng(0)
    y0, masses = rng.normal(size=180), rng.uniform(0, 1, 30)
    with TemporaryDirectory() as empty, mock.patch.dict(os.environ, GPUINT_CACHE_DIR=empty):
        start = time.perf_counter()
        solution = gpuint.ode.solve(
            odes.bodies, (0, 0.1), y0, (gpuint.whole(masses),), device=device
        )
        seconds = time.perf_counter() - start
    error = checked_error(solution.y, odes.by_scipy(odes.bodies, (0, 0.1), y0, (masses,)), 1e-6)
    return Row("the first call for 30 bodies, with its compilation", seconds, error=error)


def run(device: str) -> Iterator[Row]:
    yield patients(device)
    rng, power = np.random.default_rng(0), 10 if device == "cpu" else 16
    for n in 4, 128, 1000:
        y0 = rng.normal(8, 1, (2**power, n))
        seconds, error, steps = batch(odes.lorenz96, y0, 8, "auto", device)
        rate = f"{steps * n / seconds / 1e9:.2g} G equation-steps/s"
        yield Row(f"2^{power} Lorenz 96 systems of {n} equations, {rate}", seconds, error=error)
    for n in 10, 20, 200:
        y0 = rng.random((2 ** (power - 2), n))
        seconds, error, _ = batch(odes.ring_of_cells, y0, 1e4, "rodas", device)
        yield Row(f"`rodas`, 2^{power - 2} rings of {n} cells", seconds, error=error)
    yield first_call(device)
    if device == "cpu":
        many = odes.random_reactions(100, 200), np.full(100, 0.01), 10
        cases = {"POLLU": (odes.POLLU, odes.POLLU_START, 60), "100 species": many}
        with one_thread():
            for name, (reactions, y0, end) in cases.items():
                yield network(f"{name} by loops", odes.by_loops(reactions), y0, end)
                yield network(f"{name} by matrices", odes.by_matrices(reactions, len(y0)), y0, end)
