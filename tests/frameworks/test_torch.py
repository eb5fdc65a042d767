"""What is PyTorch's own: `backward`, modules, strided tensors and streams."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import gpuint.torch
from tests.frameworks.test_integrals import P, decay


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_backward_through_trapz_gives_each_sample_its_weight(with_torch, dtype):
    rng = np.random.default_rng(1)
    y = with_torch.array(rng.normal(size=(5, 7, 6)).astype(dtype)).permute(2, 0, 1).requires_grad_()
    for axis, n in enumerate(y.shape):
        x = np.cumsum(rng.uniform(1, 2, n)).astype(dtype)
        for given, places in (({"x": with_torch.array(x)}, x), ({"dx": 0.5}, np.arange(n) / 2)):
            result = gpuint.torch.trapz(y, axis=axis, keepdims=True, **given)
            scales = rng.normal(size=result.shape).astype(dtype)
            (gradient,) = torch.autograd.grad(result, y, with_torch.array(scales))
            weights = np.trapezoid(np.eye(n), places).reshape(-1, *[1] * (2 - axis))
            assert_allclose(with_torch.numpy(gradient), scales * weights, 8 * np.finfo(dtype).eps)


def test_a_module_is_trained_through_its_captured_parameter_when_compiled(with_torch):
    class Decay(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.rate = torch.nn.Parameter(with_torch.array(2.0))

        def forward(self, x, scale):
            return (-self.rate * x.abs() / 2).exp().pow(2) * scale[1]

    model, scale = Decay(), with_torch.array([0.0, 3.0]).requires_grad_()

    def loss(scale):
        area = gpuint.torch.quad(model, 0, np.inf, (gpuint.whole(2 * scale),)).value
        return area + gpuint.torch.trapz(scale**2)

    with_torch.compile(loss, "inductor" if scale.is_cuda else "aot_eager")(scale).backward()
    assert_allclose(with_torch.numpy(model.rate.grad), -6 / 4, 1e-9)
    assert_allclose(with_torch.numpy(scale.grad), [0, 1 + 3], 1e-9)


def test_a_jitted_function_follows_its_variables_and_takes_new_numbers(with_torch):
    scale, p = 1.0, with_torch.array(P).requires_grad_()
    f = gpuint.jit(lambda x, p, q: scale * np.exp(-p * x) * q)
    for scale, q in ((1.0, 1.0), (1.0, 2.0), (3.0, 2.0)):
        result = gpuint.torch.quad(f, 0, np.inf, (p, q))
        (slope,) = torch.autograd.grad(result.value.sum(), p)
        assert_allclose(with_torch.numpy(slope), -scale * q / P**2, 1e-9)
        assert result.message == "Every element is OK."


def test_calls_keep_their_place_on_a_side_stream(with_torch):
    if with_torch.device.type != "cuda":
        pytest.skip("only a GPU has streams")
    p, y = with_torch.array(P * 0), with_torch.array(np.zeros(2**24))
    for k in (1, 2):  # the first compiles
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(10**8)
            y.fill_(k), p.fill_(k)
            total = gpuint.torch.trapz(y) + 0
            y.zero_()
            area = gpuint.torch.quad(decay, 0, np.inf, (p,)).value + 0
            assert total.item() == k * (2**24 - 1)
            assert_allclose(with_torch.numpy(area), 1 / k, 1e-10)


def test_no_grad_within_f_is_refused(with_torch):
    rate = with_torch.array(2.0).requires_grad_()

    def within(x):
        with torch.no_grad():
            return rate * x

    for f in within, lambda x: rate + torch.no_grad()(lambda: rate * x)(), torch.no_grad()(within):
        with pytest.raises(gpuint.TraceError, match="turns off gradients"):
            gpuint.torch.quad(f, 0, 1)
