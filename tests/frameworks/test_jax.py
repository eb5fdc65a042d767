"""What is JAX's own: 32-bit mode, control flow, pytrees, and derivatives that come late."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import gpuint.jax
from tests.frameworks.test_integrals import P, decay


def test_32_bit_mode_gives_float32(with_jax):
    jax.config.update("jax_enable_x64", False)

    def both(p):
        result = gpuint.jax.quad(decay, 0, np.inf, (p,))
        return result.value + gpuint.jax.trapz(jnp.arange(3), dx=p), result

    for compiled in (jax.jit, lambda f: f):
        (value, result), slope = compiled(jax.vmap(jax.value_and_grad(both, has_aux=True)))(P)
        assert_allclose(value, np.float32(1 / P + 2 * P), 3e-7, strict=True)
        assert_allclose(slope, np.float32(2 - 1 / P**2), 3e-7, strict=True)
        assert isinstance(result, gpuint.Result)
        assert result.success.tolist() == [True] * 3
        assert (result.nfev.dtype, result.error.dtype) == (np.int32, np.float32)


def test_a_call_runs_in_a_scan_a_cond_and_a_checkpoint(with_jax):
    def area(p):
        return gpuint.jax.quad(decay, 0, np.inf, (p,)).value

    def step(total, p):
        return total + jax.lax.cond(p > 0.7, jax.checkpoint(area), lambda p: p, p), None

    slope = jax.jit(jax.grad(lambda p: jax.lax.scan(step, 0.0, p)[0]))(P)
    assert_allclose(slope, np.where(P > 0.7, -1 / P**2, 1), 1e-9)


def test_a_shared_parameter_under_shard_map(with_jax):
    mesh, spec = jax.sharding.Mesh([with_jax.device], "i"), jax.sharding.PartitionSpec

    @jax.shard_map(mesh=mesh, in_specs=(spec(), spec("i")), out_specs=spec())
    def total(p, ends):
        return jax.lax.psum(gpuint.jax.quad(decay, ends, np.inf, (p,)).value.sum(), "i")

    assert_allclose(jax.jit(jax.grad(total))(1.0, P), -np.sum((1 + P) * np.exp(-P)), 1e-9)


def test_a_variable_that_has_moved_on_is_never_read_again(with_jax):
    def total(p):
        terms = []
        for scale in (1.0, 2.0):
            f = lambda x, p: np.exp(-scale * p * x)  # noqa: B023, E731
            terms.append(gpuint.jax.quad(f, 0, np.inf, (p,)).value)
        return sum(terms)

    assert_allclose(jax.jit(jax.value_and_grad(total))(2.0), [1.5 / 2, -1.5 / 4], 1e-9)
    with pytest.raises(gpuint.TraceError, match="f has changed since it was handed to quad"):
        jax.grad(jax.jit(total))(2.0)


def test_a_jitted_helper_and_jax_constants_are_traced_in_float64(with_jax):
    jax.config.update("jax_enable_x64", False)
    table = jnp.array([1.0, 3.0])

    @jax.jit
    def helper(x):
        return jnp.sqrt(2.0) * jax.nn.softplus(x) * jnp.interp(x, jnp.array([0, 2]), 2 * table)

    expected = np.sqrt(2) * np.logaddexp(P, 0) * (2 + 2 * P)
    assert_allclose(gpuint.vectorize(lambda x: helper(x))(P), expected, 1e-14)
    assert_allclose(jax.jit(gpuint.jax.vectorize(helper))(P), expected, 2e-7)
