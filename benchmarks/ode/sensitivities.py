"""Solutions with their derivatives. Errors are against SciPy on the variational equations."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

import gpuint
from benchmarks.harness import (
    Row,
    add_peer,
    checked_error,
    measure,
    measure_ours,
    peer,
    placed,
    scratch,
)
from benchmarks.ode.solve import sample_of
from tests.reference import odes

SIGMA, BETA, RTOL = 10.0, 2.666, 1e-8


def lorenz(t: Any, y: Any, sigma: Any, rho: Any, beta: Any) -> Any:
    return sigma * (y[1] - y[0]), y[0] * (rho - y[2]) - y[1], y[0] * y[1] - beta * y[2]


def by_hand(t: float, state: Any, rho: float) -> Any:
    (x, y, z), s = state[:3], state[3:].reshape(3, 3)
    jacobian = np.array([[-SIGMA, SIGMA, 0], [rho - z, -1, -x], [y, x, -BETA]])
    return [*lorenz(t, (x, y, z), SIGMA, rho, BETA), *(jacobian @ s + np.diag([y - x, x, -z])).flat]


def error_of(rho: Any, jacobians: Any) -> float:
    """Return that of a sample, with the axes of the batch, y and the parameters."""
    exact = [
        odes.by_scipy(by_hand, (0, 1), np.eye(12)[0], (k,), "DOP853", 1e-12, 1e-16) for k in rho
    ]
    return checked_error(jacobians, np.array(exact)[:, 3:].reshape(-1, 3, 3), 100 * RTOL)


def by_diffrax(rho: Any, device: str) -> float:
    """Return its seconds in forward mode, whose steps take no notice of the derivatives."""
    diffrax, jax = peer("diffrax"), peer("jax")
    term = diffrax.ODETerm(lambda t, y, p: jax.numpy.stack(lorenz(t, y, *p)))
    options = {
        "stepsize_controller": diffrax.PIDController(rtol=RTOL, atol=RTOL),
        "adjoint": diffrax.ForwardMode(),
        "max_steps": 10**5,
    }

    def one(p: Any) -> Any:
        y0 = jax.numpy.array([1.0, 0, 0])
        y = diffrax.diffeqsolve(term, diffrax.Dopri5(), 0, 1, None, y0, p, **options).ys[0]
        return y, y

    with jax.default_device(jax.devices("cpu" if device == "cpu" else "gpu")[0]):
        parameters = jax.numpy.stack(np.broadcast_arrays(SIGMA, rho, BETA), -1)
        solve = jax.jit(jax.vmap(jax.jacfwd(one, has_aux=True)))
        seconds, (jacobians, _) = measure(lambda: jax.block_until_ready(solve(parameters)))
    error_of(sample_of(rho), sample_of(np.asarray(jacobians)))
    return seconds


def by_gpuint(rho: Any, atol: float | None, device: str, work: str) -> Row:
    """Return a row whose floor is the time of the values alone."""
    options: dict[str, Any] = {"method": "dopri5", "rtol": RTOL, "atol": atol}
    args = SIGMA, placed(rho, device), BETA
    solve = functools.partial(gpuint.ode.solve, lorenz, (0, 1), [1, 0, 0], **options)
    values, _ = measure_ours(lambda: solve(args, device=device), device)
    both = gpuint.value_and_grad(lambda *p: solve(p).y, (0, 1, 2))
    call = functools.partial(both, *args, device=device)
    seconds, (_, derivatives) = measure_ours(call, device)
    error = error_of(sample_of(rho), np.stack([*map(sample_of, derivatives)], -1))
    return Row(work, seconds, values, error=error, scratch=scratch(call, device))


def run(device: str) -> Iterator[Row]:
    power = 16 if device == "cpu" else 20
    rho = np.linspace(0, 21, 2**power)
    work = f"2^{power} Lorenz systems with 3 sensitivities, over the values alone"
    row = by_gpuint(rho, RTOL, device, work)
    add_peer(row, "diffrax", lambda: by_diffrax(rho, device))
    yield row
    yield by_gpuint(rho, None, device, "the same with no atol")
