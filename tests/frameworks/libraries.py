"""JAX and PyTorch behind one face, so that a test serves both."""

import contextlib

import jax
import jax.numpy as jnp
import jax.scipy.special
import jax.test_util
import numpy as np
import torch

import gpuint.jax
import gpuint.torch


class Jax:
    name, gpuint, xp, special = "jax", gpuint.jax, jnp, jax.scipy.special
    grad, vmap, jacfwd, jacrev, hessian, compile = map(
        staticmethod, (jax.grad, jax.vmap, jax.jacfwd, jax.jacrev, jax.hessian, jax.jit)
    )

    def __init__(self, device):
        self.device = jax.devices(device)[0]

    @contextlib.contextmanager
    def in_use(self):
        # Not as contexts, which the threads that run callbacks would not see.
        before = jax.config.jax_enable_x64
        jax.config.update("jax_enable_x64", True)
        try:
            with jax.default_device(self.device):
                yield
        finally:
            jax.config.update("jax_enable_x64", before)

    def array(self, values):
        return jax.device_put(np.asarray(values), self.device)

    def numpy(self, array):
        assert isinstance(array, jax.Array)
        assert array.devices() == {self.device}
        return np.asarray(array)

    def check(self, f, *values, order=1):
        """Run the library's own check of forward and reverse derivatives."""
        jax.test_util.check_grads(jax.jit(f), [*map(self.array, values)], order, eps=1e-5)


class Torch:
    name, gpuint, xp, special = "torch", gpuint.torch, torch, torch.special
    grad, vmap, jacfwd, jacrev, hessian = (
        staticmethod(getattr(torch.func, name))
        for name in ("grad", "vmap", "jacfwd", "jacrev", "hessian")
    )

    def __init__(self, device):
        self.device = torch.empty(0, device=device).device

    def in_use(self):
        return contextlib.nullcontext()

    def compile(self, f, backend="aot_eager"):
        """By default leave out the code generator, which takes long and sees nothing of gpuint."""
        torch.compiler.reset()
        return torch.compile(f, backend=backend)

    def array(self, values):
        return torch.tensor(np.asarray(values), device=self.device)

    def numpy(self, array):
        assert array.device == self.device
        return array.detach().cpu().resolve_conj().numpy()

    def check(self, f, *values, order=1):
        inputs = [self.array(each).requires_grad_() for each in values]
        options = {"atol": 1e-7, "rtol": 1e-5, "eps": 1e-5, "fast_mode": True}
        assert torch.autograd.gradcheck(f, inputs, check_forward_ad=True, **options)
        assert order == 1 or torch.autograd.gradgradcheck(f, inputs, **options)
