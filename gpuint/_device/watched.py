"""The arrays of JAX and PyTorch that a transformation watches, whose data alone would not do."""

import sys
from typing import Any


def library_of(value: object) -> str | None:
    """Return "jax" or "torch" for one of their arrays, without importing either."""
    for name, kind in (("jax", "Array"), ("torch", "Tensor")):
        if name in sys.modules and isinstance(value, getattr(sys.modules[name], kind, ())):
            return name
    return None


def unwrapped(tensor: Any) -> Any:
    """Return a tensor without the wrappers of torch.func, or None if anything watches it."""
    torch = sys.modules["torch"]
    while (
        not tensor.requires_grad and torch.autograd.forward_ad.unpack_dual(tensor).tangent is None
    ):
        inner = torch.func.debug_unwrap(tensor, recurse=False)
        if inner is tensor:
            return tensor
        if inner.ndim != tensor.ndim:  # it is mapped
            break
        tensor = inner
    return None


def watcher(value: object) -> str | None:
    """Return the library of a tracer, or of a tensor that has a derivative or is mapped."""
    library = library_of(value)
    if library == "jax":
        return library if isinstance(value, sys.modules["jax"].core.Tracer) else None
    return library if library and unwrapped(value) is None else None


def refuse(value: Any, name: str) -> None:
    """Refuse an array that is watched, and name the module that takes it."""
    if (library := watcher(value)) is None:
        return
    cure = f"Pass it as an argument to the function of the same name in gpuint.{library}"
    if library == "jax":
        raise TypeError(f"{name} is a tracer of JAX's, which has no data. {cure}")
    what = "requires gradients" if value.requires_grad else "has a tangent or a mapped axis"
    plain = "its detach()" if " " in name else f"{name}.detach()"
    raise TypeError(f"{name} {what}, which would be lost. {cure}, or pass {plain}")
