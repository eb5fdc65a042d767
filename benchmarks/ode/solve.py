"""Batches of ODEs. Errors are against SciPy at tight tolerances, on an evenly spread sample."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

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
    scratch,
)
from tests.reference import odes

SAMPLE = 8


class Problem(NamedTuple):
    """A system from (1, 0, 0), for a range of its one parameter."""

    f: Callable[..., Any]
    end: float
    low: float
    high: float
    method: str
    scipy: str
    diffrax: str
    atol: float  # as a multiple of rtol


LORENZ = Problem(odes.lorenz, 1, 0, 21, "dopri5", "RK45", "Dopri5", 1)
ROBERTSON = Problem(odes.robertson, 1e5, 0.02, 0.06, "rodas", "LSODA", "Kvaerno5", 1e-4)


def sample_of(values: Any) -> Any:
    return np.asarray(values)[np.linspace(0, len(values) - 1, SAMPLE).astype(int)]


@functools.cache
def exact(problem: Problem, size: int) -> Any:
    method = "DOP853" if problem is LORENZ else "LSODA"
    rates = sample_of(np.linspace(problem.low, problem.high, size))
    return np.array(
        [
            odes.by_scipy(problem.f, (0, problem.end), [1, 0, 0], (k,), method, 1e-12, 1e-16)
            for k in rates
        ]
    )


def error_of(problem: Problem, size: int, sample: Any, rtol: float) -> float:
    return checked_error(sample, exact(problem, size), 100 * rtol)


def by_gpuint(problem: Problem, size: int, rtol: float, device: str, work: str = "") -> Row:
    rates = np.linspace(problem.low, problem.high, size)
    args = (placed(rates, device),)
    options = {
        "method": problem.method,
        "rtol": rtol,
        "atol": rtol * problem.atol,
        "device": device,
    }
    call = functools.partial(
        gpuint.ode.solve, problem.f, (0, problem.end), [1, 0, 0], args, **options
    )
    seconds, solution = measure_ours(call, device)
    error = error_of(problem, size, sample_of(np.asarray(solution.y)), rtol)
    steps = np.asarray(solution.nsteps).mean()
    return Row(
        f"{work}, rtol={rtol:.0e}, {steps:.0f} steps",
        seconds,
        error=error,
        scratch=scratch(call, device),
    )


def by_diffrax(problem: Problem, size: int, rtol: float, device: str) -> tuple[float, float]:
    """Return the seconds and the error. Kvaerno5 chooses its own root finder."""
    diffrax, jax = peer("diffrax"), peer("jax")
    term = diffrax.ODETerm(lambda t, y, k: jax.numpy.stack(problem.f(t, y, k)))
    controller = diffrax.PIDController(rtol=rtol, atol=rtol * problem.atol)

    def one(k: Any) -> Any:
        solver, y0 = getattr(diffrax, problem.diffrax)(), jax.numpy.array([1.0, 0, 0])
        options = {"args": k, "stepsize_controller": controller, "max_steps": 10**5}
        return diffrax.diffeqsolve(term, solver, 0, problem.end, None, y0, **options).ys[0]

    with jax.default_device(jax.devices("cpu" if device == "cpu" else "gpu")[0]):
        rates, solve = jax.numpy.linspace(problem.low, problem.high, size), jax.jit(jax.vmap(one))
        seconds, y = measure(lambda: solve(rates).block_until_ready())
    return seconds, error_of(problem, size, sample_of(np.asarray(y)), rtol)


def by_scipy(problem: Problem, size: int, rtol: float) -> tuple[float, float]:
    """Return the sample's seconds scaled to the batch, and the error."""
    options = {"method": problem.scipy, "rtol": rtol, "atol": rtol * problem.atol}
    rates = sample_of(np.linspace(problem.low, problem.high, size))
    seconds, y = measure_numpy(
        lambda: [
            solve_ivp(problem.f, (0, problem.end), [1, 0, 0], args=(k,), **options).y[:, -1]
            for k in rates
        ]
    )
    return seconds * size / SAMPLE, error_of(problem, size, y, rtol)


def beside(problem: Problem, power: int, rtol: float, device: str, name: str, theirs: Any) -> Row:
    """Return a row with one peer. Against another method, ours tightens until it is as exact."""
    work = f"2^{power} {problem.f.__name__.title()} systems"
    work += ", one thread" * (name == "solve_ivp")
    row, errors = by_gpuint(problem, 2**power, rtol, device, work), []

    def seconds() -> float:
        taken, error = theirs(problem, 2**power, rtol)
        errors.append(error)
        return taken

    add_peer(row, name, seconds)
    peers = {f"{name} (error {errors[0]:.0e})": row.peers[name]} if errors else {}
    while errors and problem is ROBERTSON and row.error > errors[0]:
        rtol /= 2
        row = by_gpuint(problem, 2**power, rtol, device, work)
    row.peers = peers
    return row


def more(device: str) -> Iterator[Row]:
    power = 16 if device == "cpu" else 20
    rho = np.linspace(0, 21, 2**power)
    rates = placed(rho, device)
    solve = functools.partial(gpuint.ode.solve, odes.lorenz, (0, 1), [1, 0, 0], (rates,), atol=1e-8)
    cases: dict[str, dict[str, Any]] = {
        "by dop853": {"method": "dop853"},
        "with 16 times in t_eval": {"t_eval": np.linspace(0, 1, 16)},
        "with an event that never comes": {"event": lambda t, y, rho: y[2] - 100},
    }
    for work, options in cases.items():
        call = functools.partial(solve, **options, device=device)
        seconds, solution = measure_ours(call, device)
        y = sample_of(np.asarray(solution.y)).reshape(SAMPLE, 3, -1)[..., -1]
        error = error_of(LORENZ, 2**power, y, 1e-8)
        yield Row(f"the Lorenz systems {work}", seconds, error=error, scratch=scratch(call, device))


def run(device: str) -> Iterator[Row]:
    diffrax = functools.partial(by_diffrax, device=device)
    lorenz, robertson = (16, 12) if device == "cpu" else (20, 16)
    for problem, power, rtol in ((LORENZ, lorenz, 1e-8), (ROBERTSON, robertson, 1e-6)):
        yield beside(problem, power, rtol, device, "diffrax", diffrax)
        if device == "cpu":
            with one_thread():
                yield beside(problem, power, rtol, device, "solve_ivp", by_scipy)
