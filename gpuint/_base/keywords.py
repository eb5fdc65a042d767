"""SciPy's keywords that gpuint lacks, each with the way to do the same here.

A public function collects them in `**unknown`, which costs a call less than a wrapper would.
"""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

_FUNCTION = "Pass the function first"
_DEVICE = "Leave it out: gpuint uses every core, or the GPU that device names"
_ONE_POINT = "Leave it out, and write f for one point: gpuint vectorizes it"
_NO_CALLBACK = "A kernel cannot call Python. Pass progress=True to watch it"
_RESULT = "Leave it out: the result always has status, message and nfev"
_TOLERANCES = {"epsabs": "Use atol", "epsrel": "Use rtol"}
_BOX = {"a b ranges": "Pass the limits as lower and upper, with one entry for each dimension"}

# For each function, some keywords of its twins in SciPy, and what to do instead.
WAYS = {
    "quad": {  # quad, quad_vec and tanhsinh
        "func": _FUNCTION,
        "full_output": _RESULT,
        "complex_func": "Leave it out: f may always be complex",
        "wopts maxp1 limlst": "Leave it out: limit bounds the work for every weight",
        "norm": "Leave it out: each of f's values meets the tolerance by itself",
        "quadrature": "Leave it out: the rule has 21 points. fixed_quad has others",
        "kwargs": "Pass them by position in args, or bind them with functools.partial",
        "workers": _DEVICE,
        "cache_size maxlevel": "Use limit, the most panels for one integral",
        "minlevel": "Leave it out: the guard finds narrow features, and points names them",
        "preserve_shape": _ONE_POINT,
        "callback": _NO_CALLBACK,
    },
    **{name: {"func": _FUNCTION} for name in ("fixed_quad", "dblquad", "tplquad")},
    "nquad": {"func": _FUNCTION, "full_output": _RESULT},
    "cubature": {  # cubature and nquad
        **_BOX,
        **_TOLERANCES,
        "func": _FUNCTION,
        "rule": "Leave it out: the rule is Genz and Malik's. Nest quad for Gauss-Kronrod",
        "max_subdivisions": "Use max_nfev, the most evaluations for one integral",
        "workers": _DEVICE,
        "points": "Cut the box there, and pass the parts as a batch of lower and upper",
        "opts": "Use rtol, atol and max_nfev, or call gpuint.nquad",
        "full_output": _RESULT,
    },
    "qmc.integrate": {  # qmc_quad
        **_BOX,
        "func": _FUNCTION,
        "n_estimates": "Use replicates",
        "n_points": "Use n, or leave it out and set rtol",
        "qrng": 'Use sequence, which is "sobol" or "philox", and rng for the seed',
    },
    "ode.solve": {  # solve_ivp and odeint
        "fun func": _FUNCTION,
        "t": "Call solve(f, (t[0], t[-1]), y0, t_eval=t), with an f that takes (t, y)",
        "tfirst": "Leave it out: f always takes (t, y, *args)",
        "dense_output": "Pass the times at which you need y as t_eval",
        "vectorized": _ONE_POINT,
        "jac Dfun col_deriv jac_sparsity lband uband ml mu": "Leave it out: the Jacobian and its "
        "sparsity are derived from f",
        "first_step h0 min_step hmin": "Leave it out: the solver chooses its steps, up to max_step",
        "hmax": "Use max_step",
        "tcrit": "Use points",
        "mxstep": "Use limit, the most steps for a whole trajectory",
        "mxordn mxords": "Leave it out: method sets the order",
        "full_output printmessg ixpr mxhnil": "Leave it out: the result always has status, message "
        "and nsteps",
    },
    "curve_fit": {
        "xdata ydata": "Pass them by position, or as x and y",
        "check_finite": "Use nan_policy",
        "method": "Leave it out: one method takes bounds or none",
        "jac x_scale diff_step epsfcn": "Leave it out: derivatives and scales come from f",
        "full_output": "Leave it out: the result always has cost, nit, status and message",
        "maxfev max_nfev": "Use max_iterations",
        "xtol ftol gtol": "Use rtol",
    },
    "simpson": {"even": 'Leave it out: a last interval is always treated as by even="simpson"'},
    "swarm.minimize": {  # differential_evolution
        "func": _FUNCTION,
        "maxiter": "Use iterations",
        "popsize": "Use particles, which is the whole swarm's size and no multiple of dim",
        "tol atol": "Use target, a value at which to stop, or iterations",
        "seed": "Use rng",
        "strategy mutation recombination updating": "Leave it out: topology sets how a swarm moves",
        "init x0": "Leave it out: particles start all over bounds. Narrow those about a guess",
        "constraints": "Have f return infinity, or add a penalty, where a constraint fails",
        "integrality": "Round those variables in f, with np.round",
        "callback disp": _NO_CALLBACK,
        "workers": _DEVICE,
        "vectorized": _ONE_POINT,
    },
}


def hide_unknown(function: _Function) -> _Function:
    """Leave a function's last parameter, `**unknown`, out of the signature that `help` shows."""
    full = inspect.signature(function)
    vars(function)["__signature__"] = full.replace(parameters=[*full.parameters.values()][:-1])
    return function


def refusal(function: str, unknown: Iterable[str]) -> TypeError:
    """Return the error for keywords that a function does not take."""
    ways = {name: way for names, way in WAYS[function].items() for name in names.split()}
    reasons = [
        f"{function} does not take SciPy's {name}. {ways[name]}."
        if name in ways
        else f"{function}() got an unexpected keyword argument {name!r}"
        for name in unknown
    ]
    return TypeError("\n".join(reasons))
