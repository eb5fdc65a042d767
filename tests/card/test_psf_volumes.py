"""Volumes too large for the emulator."""

import numpy as np
import pytest

import gpuint
from gpuint import _core
from gpuint.psf import make_psf
from gpuint.psf._derivatives import psf_derivatives
from tests.reference import psf as reference


def test_more_than_2_to_the_31_voxels():
    options = {"dxy": 0.02, "dz": 0.01, "oversample_factor": 1, "dtype": "f", "device": "cuda"}
    with make_psf(521, 2049, **options) as psf:
        r = np.hypot(np.arange(-1024, 1025), 1024) * 0.02
        expected = reference.intensity(r, [2.6], reference.Optics(), n=600)[0]
        peak = reference.intensity([0], [0], reference.Optics()).item()
        assert np.allclose(psf[-1, -1].numpy(), expected / peak, 1e-6, 1e-12)
        assert psf[260, 1024, 1024].item() == 1


@pytest.mark.parametrize("options", [{}, {"zernike": {(2, 2): 0.1, (3, 1): 0.1}}], ids=str)
@pytest.mark.parametrize("shape", [(6, 100, 256, 256), (1, 300, 400, 400)], ids=str)
def test_scratch_stays_under_256_mb(shape, options):
    arguments, options = shape[1:3], {"pz": np.arange(shape[0]), "dxy": 0.02, **options}
    gpuint.synchronize("cuda")
    used = _core.gpu_usage(0)[0]
    got = make_psf(*arguments, out=np.empty(shape), device="cuda", **options)
    assert _core.gpu_usage(0)[1] - used < 256e6
    assert abs(got - make_psf(*arguments, device="cpu", **options)).max() < 1e-12


@pytest.mark.parametrize("term", [(4, 0), (3, -1)], ids=str)
def test_derivatives_in_several_slabs_are_the_cpus_and_take_under_512_mb(term):
    by, shape = [term, "ns", "pz"], (4, 2, 200, 256, 256)
    options = {"pz": [0.5, 1], "dxy": 0.02, "ns": 1.33, "zernike": {term: 0.1}}
    gpuint.synchronize("cuda")
    used = _core.gpu_usage(0)[0]
    got = psf_derivatives(by, 200, 256, out=np.empty(shape), device="cuda", **options)
    assert _core.gpu_usage(0)[1] - used < 512 << 20
    assert abs(got - psf_derivatives(by, 200, 256, device="cpu", **options)).max() < 1e-10
