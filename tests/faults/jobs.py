"""Small public calls that between them take every path through the runtime.

A new call joins the tests of failed calls, forks, threads and leaks with one more `@job` here.
"""

import functools

import numpy as np

import gpuint
from tests.helpers import ONE_LENSLET, OPTICS

JOBS = {}


def job(*shapes):
    """Register `function(device, *inputs)`, whose inputs are random arrays of these shapes."""

    def register(function):
        JOBS[function.__name__] = Job(function, shapes)
        return function

    return register


class Job:
    def __init__(self, function, shapes):
        rng = np.random.default_rng(0)
        self.function, self._inputs = function, [rng.random(shape) for shape in shapes]

    def __repr__(self):
        return self.function.__name__

    def inputs(self):
        return [array.copy() for array in self._inputs]

    def __call__(self, device, inputs=None):
        return np.asarray(self.function(device, *(self.inputs() if inputs is None else inputs)))

    def check(self, device):
        assert_close(self(device), self("cpu"))


def assert_close(got, expected):
    assert got.shape == expected.shape
    tolerance = 1e-5 if expected.dtype == np.float32 else 1e-11
    assert np.all(abs(got - expected) <= tolerance * abs(expected).max())


def check_all(device):
    for each in JOBS.values():
        each.check(device)


@job((3, 20), 20)
def trapz(device, y, x):
    return gpuint.trapz(y, x, device=device)


@job((2, 5, 6))
def trapz_over_two_axes_into_out(device, y):
    return gpuint.trapz(y, axis=(1, 2), out=np.ones(4, float)[::2], device=device)


@job(30, (2, 1))
def debye_from_a_table(device, x, y):
    return gpuint.psf.debye(gpuint.to_device(x, device), y, **OPTICS, device=device)


@job(2, (2, 3))
def debye_at_few_points(device, x, source):
    return gpuint.psf.debye(x, 0, source=source, **OPTICS, device=device)


@job((2, 3))
def light_field_into_strided_out(device, source):
    """It works in single precision, so it is compared in that."""
    out = np.ones((2, 2, 2), float).T
    return gpuint.psf.light_field(source, **ONE_LENSLET, device=device, out=out).astype(np.float32)


@job(2)
def confocal_psf_into_out(device, pz):
    options = {"ex_wvl": 0.5, "em_wvl": 0.6, "pz": pz, "out": np.ones((2, 1, 2, 2), float)}
    return gpuint.psf.confocal_psf([0.5], 2, **options, device=device)


@job(3)
def make_psf_of_a_dipole(device, dipole):
    return gpuint.psf.make_psf(2, 2, dipole=dipole, oversample_factor=1, device=device)


@job(2)
def excitation_by_two_photons(device, jones):
    return gpuint.psf.excitation_psf(
        1, 2, polarization=jones, photons=2, oversample_factor=1, device=device
    )


@job(3)
def richards_wolf(device, r):
    return gpuint.psf.richards_wolf(r, 0, NA=1, wvl=1, ni=1.3, device=device)[1]


@job()
def estimate_pi(device):
    return gpuint.qmc.estimate_pi(1000, device=device).inside


@job()
def estimate_pi_from_curand(device):
    return gpuint.qmc.estimate_pi(1000, method="stored", rng=1, device=device).inside


@job()
def sobol_into_strided_out(device):
    return gpuint.qmc.sobol(5, 3, rng=1, out=np.ones((3, 5), float).T, device=device)


@job((4, 3))
def strided_copy(device, values):
    return gpuint.zeros((4, 6), device=device)[:, ::2].copy_from(values)


@job(1 << 17)
def pinned_round_trip(device, values):
    return gpuint.to_device(values, device).numpy()


@job((40, 3), 40)
def simpson(device, y, x):
    return gpuint.simpson(y, x.cumsum(), axis=0, device=device)


@job(4200, 1)
def cumulative_simpson_in_tiles(device, y, initial):
    return gpuint.cumulative_simpson(y, initial=initial, device=device)


@job(100)
def trapz_over_gaps(device, y):
    return gpuint.trapz(np.where(y < 0.1, np.nan, y), nan_policy="omit", device=device)


@job((4, 2), (3, 2))
def scatter_mean(device, target, values):
    counts = np.ones(4, np.int32)
    return gpuint.scatter.mean(target.copy(), [3, 0, 3], values, counts=counts, device=device)


@job((2, 5), 5)
def derivative_at_uneven_places(device, u, x):
    return gpuint.stencil.derivative(u[:, ::-1], x=x.cumsum(), device=device)


@job((4, 4))
def laplacian_in_place(device, u):
    there = gpuint.to_device(u, device)
    return gpuint.stencil.laplacian(there, mode=["fixed", "one-sided"], out=there)


@job(3)
def jacobi(device, u0):
    return gpuint.stencil.jacobi(0, u0, rtol=1, device=device).u


@job(2)
def poisson(device, u0):
    return gpuint.stencil.poisson([1, -1], u0, rtol=1, mode="wrap", device=device).u


@job(6)
def shared_by_dlpack(device, values):
    lent = gpuint.to_device(values, device)
    return gpuint.from_dlpack(Lender(lent))


# Each function below costs a compilation for each kernel and device, so they are few.
@gpuint.vectorize
def waves(x):
    """The cosines are shared work, which runs as a kernel of its own."""
    return gpuint.fixed_quad(lambda t: np.cos(t) * (x + t), 0, 1, n=20).value


def peak(x, width):
    return 1 / (x * x + width * width)


def bowl(x, depth):
    return 1 / (x @ x + depth)


@job(3)
def vectorize_with_shared_work(device, x):
    return waves(x, device=device)


@job([2] * 7)
def vectorize_in_pieces(device, x):
    """A kernel takes six dimensions, and none of these merge."""
    return waves(x.T, device=device, out=np.empty_like(x))


@job(2)
def quad_in_a_pool(device, width):
    return gpuint.quad(peak, 0, 1, (width,), device=device).value


@job(1)
def cubature(device, depth):
    return gpuint.cubature(bowl, [0, 0], [1, 1], (depth + 1,), max_nfev=10**4, device=device).value


@job(2)
def quad_of_a_logarithm(device, width):
    return gpuint.quad(peak, 0, 1, (width + 2,), log=True, guard=False, device=device).value


@job(1)
def dblquad(device, width):
    return gpuint.dblquad(peak, 2, width + 3, 0, 1, guard=False, device=device).value


@job(2048)
def quad_on_a_thread_each(device, width):
    return gpuint.quad(peak, 0, 1, (width + 2,), device=device).value


@job(2)
def qmc_integrate_in_rounds(device, depth):
    options = {"rtol": 2e-4, "replicates": 4, "rng": 0, "device": device}
    return gpuint.qmc.integrate(bowl, 0, [1, 1], (depth + 1,), **options).value


def fall(t, y, k):
    return -k * y[0], y[0]


def landing(t, y, k):
    return y[1] - 0.1


def shot(x, k):
    return gpuint.ode.solve(fall, (0, 0.01), x, (k,), method="rk4", dt=1).y[0]


@job(2)
def ode_with_an_event(device, k):
    return gpuint.ode.solve(fall, (0, 1), [1, 0], (k,), event=landing, device=device).y_event


@job(2)
def swarm_with_a_workspace(device, k, polish=False):
    options = {"particles": 2, "iterations": 2, "rng": 0, "polish": polish, "device": device}
    return gpuint.swarm.minimize(shot, [(1, 2), (0, 1)], (k,), **options).history


def line(x, slope, level):
    return slope * x + level


@job((2, 3))
def fits(device, y):
    return gpuint.curve_fit(line, np.arange(3.0), y, [1, 1], device=device).params


def smear(u, share):
    return share * (u[0, 1] + u[-1, 0]) / 2


@job((2, 3), 1)
def evolve_with_snapshots_and_traces(device, u, share):
    out = np.arange(6.0).reshape(1, 2, 3)  # np.empty leaks a reference to its dtype in NumPy 2.4
    options = {"every": 2, "record": np.s_[1, :], "out": out, "device": device}
    snapshots, traces = gpuint.stencil.evolve(smear, u, 3, (share,), **options)
    return np.vstack([snapshots[0], np.asarray(traces)])


@functools.cache
def astigmatic():
    optics = {"dxy": 0.2, "zernike": {(2, 2): 0.1}, "device": "cpu"}
    return gpuint.psf.interpolant((0.9, 1.1), 4, focus=1, **optics)


@job((3, 3))
def localize(device, noise):
    """Its first guess is in single precision, so it is compared in that."""
    h, x = astigmatic(), np.array([-0.2, 0, 0.2])
    found = gpuint.psf.localize(1e4 * h(x, x[:, None], 1) + 9 + noise, h, device=device)
    return np.asarray(found.position, np.float32)


class Lender:
    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **arguments):
        return self.array.__dlpack__(**arguments)
