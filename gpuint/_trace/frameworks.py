"""JAX and PyTorch inside a traced function: their elementwise functions, and their arrays.

PyTorch has a protocol, through which its calls reach a tracer. JAX has none, so a function that
uses it runs as a copy, whose calls of `jax.numpy` become NumPy's.
"""

import contextvars
import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from gpuint._device import watched
from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import arrays, callees, creation
from gpuint._trace.scalars import ONE, ZERO, tnp
from gpuint._trace.values import FUNCTIONS, Traced, current_graph

Function = Callable[..., Any]


class Met:
    """What a function's traces have met of the libraries' arrays."""

    has_arrays = False
    captured: Sequence[object] = ()  # those that are watched, kept so that their ids stay theirs


# While gpuint.jax or gpuint.torch traces a function: by the id of each watched array that it
# captures, the tracer that stands for that array.
captives: contextvars.ContextVar[tuple[Mapping[int, object], Met] | None]
captives = contextvars.ContextVar("captives", default=None)

_JAX_MODULES = ("jax.numpy", "jax.scipy.special", "jax.nn", "jax.lax")
_OF_LAX = "abs acos asin atan atan2 cbrt cos cosh erf erfc exp exp2 expm1 lgamma log log1p logistic"
_OF_LAX += " pow rsqrt sin sinh sqrt square tan tanh digamma"
_STOP_GRADIENTS = {
    "no_grad",
    "set_grad_enabled",
    "inference_mode",
    "decorate_context",
    "stop_gradient",
}

# Their names, each with NumPy's or SciPy's.
_PAIRS = """abs:absolute pow:power mul:multiply sub:subtract div:divide neg:negative mod:remainder
true_divide:divide lt:less le:less_equal gt:greater ge:greater_equal eq:equal ne:not_equal
clamp:clip lgamma:gammaln digamma:psi sigmoid:expit logistic:expit igamma:gammainc igammac:gammaincc
cat:concatenate concat:concatenate __and__:bitwise_and __or__:bitwise_or __xor__:bitwise_xor
__eq__:equal __floordiv__:floor_divide"""
_RENAMED = {
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{f"bessel_{name}": name for name in ("j0", "j1", "y0", "y1")},
    **{f"modified_bessel_{name}": name for name in ("i0", "i1", "k0", "k1")},
    **dict(pair.split(":") for pair in _PAIRS.split()),
}

# PyTorch's functions that are not elementwise, but mean what their namesakes in NumPy do. Others,
# such as max and var, do not.
_LIKE_NUMPYS = "clip round nan_to_num sum prod mean amax amin cumsum stack concatenate dot matmul"
_LIKE_NUMPYS += " zeros_like ones_like full_like real imag conj"

_FORMULAS: dict[str, Function] = {
    "rsqrt": lambda x: ONE / tnp.sqrt(x),
    "relu": lambda x: tnp.maximum(x, ZERO),
    "softplus": lambda x: tnp.logaddexp(x, ZERO),
    "log_sigmoid": lambda x: -tnp.logaddexp(-x, ZERO),
    "silu": lambda x: x * x.call("expit", x),
}


class Captured(BaseException):
    """Ends a trace that has met a watched array, for the caller to make that an argument."""

    def __init__(self, array: object) -> None:
        self.array = array


def seen_by_copy(array: Any) -> object:
    """Return what a copy of the user's function sees of an array of JAX's or PyTorch's."""
    if present := captives.get():
        tracers, met = present
        met.has_arrays = True
        if id(array) in tracers:
            return tracers[id(array)]
    if not watched.watcher(array):
        return np.asarray(array) if watched.library_of(array) == "jax" else array
    if present:
        raise Captured(array)
    return array


def _call(graph: Graph, name: str, arguments: Sequence[object], keywords: dict[str, Any]) -> Any:
    """Trace one of `_FORMULAS`, or the function that NumPy or SciPy has by this name."""
    if name not in _FORMULAS:
        return Traced.call(arrays.lift(graph, ZERO), name, *arguments, **keywords)
    if len(arguments) > 1 or any(keywords.values()):
        raise blame.refuse(f"passes options to {name}. Leave them out")
    return _FORMULAS[name](arrays.lift(graph, arguments[0]))


def _is_elementwise(name: str) -> bool:
    function = FUNCTIONS.get(name)
    return name in ("power", "where", "angle") or hasattr(function, "is_elementwise")


def call_torch(function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """Trace a function of PyTorch's, or a tensor's operator, that has been given a tracer."""
    own = str(getattr(function, "__name__", function))
    name = own.removeprefix("special_")
    name, graph = _RENAMED.get(name, name), current_graph()
    if name in ("max", "min") and len(arguments) == 2 and not isinstance(arguments[1], int):
        name += "imum"
    is_known = name in _FORMULAS or name in _LIKE_NUMPYS.split() or _is_elementwise(name)
    if graph is None or not is_known or (keywords and _is_elementwise(name)):
        options = f" with {', '.join(keywords)}=" if is_known else ""
        raise blame.refuse(
            f"calls PyTorch's {own}{options}, which cannot be traced. {callees.TABULATE}"
        )
    renamed = {"dim": "axis", "keepdim": "keepdims"}
    return _call(graph, name, arguments, {renamed.get(k, k): v for k, v in keywords.items()})


@functools.lru_cache(4)
def _of_jax(loaded: tuple[str, ...]) -> dict[int, tuple[str, str]]:
    """Return the module and the name of each of JAX's functions, by its id."""
    return {
        id(function): (module, name)
        for module in loaded[::-1]
        for name, function in vars(sys.modules[module]).items()
        if callable(function) and not isinstance(function, type)
        if module != "jax.lax" or name in _OF_LAX.split()
    }


def substitute(f: object) -> Function | None:
    """Return what takes the graph and does the work of one of JAX's functions, if this is one."""
    if "jax" not in sys.modules:
        return None
    found = _of_jax(tuple(name for name in _JAX_MODULES if name in sys.modules)).get(id(f))
    return found and functools.partial(_call_jax, *found)


def refuse_stopped_gradient(f: object) -> None:
    """Refuse a library's way to hide values from its derivatives, which ours would not heed."""
    if captives.get() is None or not isinstance(f, type | FunctionType):
        return
    name = f.__name__ if isinstance(f, type) else f.__code__.co_name
    home = f.__module__ if isinstance(f, type) else f.__globals__.get("__name__", "")
    if name in _STOP_GRADIENTS and home.startswith(("torch.", "jax.")):
        raise blame.refuse(
            "turns off gradients, which gpuint cannot follow. Detach that value outside f, and "
            "pass it in args"
        )


def within(f: Any) -> Any:
    """Return the function that `jax.jit` has wrapped, or that a module without hooks calls."""
    if type(f).__name__ == "PjitFunction":
        return f.__wrapped__
    module: Any = getattr(sys.modules.get("torch.nn"), "Module", ())
    if not isinstance(f, module):
        return None
    hooks = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
    is_plain = type(f).__call__ is module.__call__
    return f.forward if is_plain and not any(getattr(f, name) for name in hooks) else None


def _call_jax(module: str, own: str, graph: Graph, /, *arguments: Any, **keywords: Any) -> Any:
    """Call NumPy's namesake even on constants, since JAX may round those or make them tracers."""
    name = _RENAMED.get(own, own)
    if module == "jax.numpy" and hasattr(np, name):
        if isinstance(dtype := keywords.get("dtype"), type):  # JAX's own scalar types
            keywords["dtype"] = np.dtype(dtype)
        name = "array" if name == "asarray" else name
        function: Any = creation.SUBSTITUTES.get(name) or getattr(np, name)
        return function(*arguments, **keywords)
    if module == "jax.numpy" or not (name in _FORMULAS or _is_elementwise(name)) or keywords:
        if not arrays.holds_traced([*arguments, *keywords.values()]):
            return getattr(sys.modules[module], own)(*arguments, **keywords)
        raise blame.refuse(f"calls {module}.{own}, which cannot be traced. {callees.TABULATE}")
    return _call(graph, name, arguments, keywords)


FUNCTIONS["call_torch"] = call_torch
