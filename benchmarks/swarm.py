"""Particle swarms, and the search for a Lyapunov orbit."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

import gpuint
from benchmarks.harness import Row, checked_error, measure, measure_ours, scratch
from gpuint import orbits
from gpuint._base.result import quietly
from gpuint.orbits import _three_body

MU, BOX = 0.0121551, np.array([(0.75, 0.836893), (2, 5)])
ORBIT = np.array([0.768713810099343, 0.481640029066482, 4.334958846070432])


def evaluations_row(device: str, power: int) -> Row:
    """Time one of four iterations. Its floor is ode.solve on as many paths, all over the box."""
    search = functools.partial(
        gpuint.swarm.minimize, orbits._gap_after_a_period, BOX, (MU, 3.0), rng=0, device=device
    )
    call = functools.partial(search, particles=2**power, iterations=4, polish=False)
    seconds, found = measure_ours(call, device)
    checked_error(found.x, ORBIT[::2], 200 * 2 ** (-power / 2), 1)

    x0, period = np.random.default_rng(0).uniform(*BOX.T, (2**power, 2)).T
    start = np.c_[x0 - (1 - MU), 0 * x0, np.pi / 2 + 0 * x0]
    start, period = (gpuint.to_device(each, device) for each in (start, period))
    problem = (_three_body.by_heading, (0, period), start, (MU, 3.0))
    with quietly():  # a few paths end in a collision
        plain, _ = measure_ours(lambda: gpuint.ode.solve(*problem, **orbits._ROUGH), device)
    return Row(
        f"2^{power} orbits evaluated by a swarm", seconds / 4, plain, scratch=scratch(call, device)
    )


def orbit_row(work: str, **options: Any) -> Row:
    seeds = iter(range(10**6))
    seconds, orbit = measure(
        lambda: gpuint.orbits.lyapunov(MU, 3, rng=next(seeds), **options), budget=1
    )
    got = [float(each) for each in (orbit.x0, orbit.vy0, orbit.period)]
    return Row(work, seconds, error=checked_error(got, ORBIT, 1e-9, 1))


def bowl(x: Any, centre: Any) -> Any:
    return np.sum((x - centre) ** 2)


def bowls_row(device: str, swarms: int, particles: int) -> Row:
    centres = np.linspace(-1, 1, swarms)
    options = {"particles": particles, "rng": 0, "device": device}
    call = functools.partial(gpuint.swarm.minimize, bowl, [(-2, 2)] * 4, (centres,), **options)
    seconds, found = measure_ours(call, device)
    error = checked_error(found.x, centres[:, None], 1e-9, 1)
    work = f"{swarms} × {particles} particles on a 4-D bowl, 500 iterations"
    return Row(work, seconds, error=error, scratch=scratch(call, device))


def run(device: str) -> Iterator[Row]:
    on_cpu = device == "cpu"
    yield evaluations_row(device, 16 if on_cpu else 20)
    where = {} if on_cpu else {"device": device}
    yield orbit_row(
        f"the orbit at C = 3 from bounds{', device=None' * on_cpu}", bounds=BOX, **where
    )


def more(device: str) -> Iterator[Row]:
    on_cpu = device == "cpu"
    yield orbit_row("the orbit at C = 3 without bounds", device=device)
    yield bowls_row(device, 1, 64)
    yield bowls_row(device, 256 if on_cpu else 4096, 64)
