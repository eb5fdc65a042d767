"""Users' functions in large batches, and what a first call and a repeated one cost."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import integrate, special

import gpuint
from benchmarks import floors
from benchmarks.harness import (
    Row,
    add_peer,
    checked_error,
    measure,
    measure_numpy,
    measure_ours,
    one_thread,
    placed,
    scratch,
)
from benchmarks.psf.debye import X
from benchmarks.quad import children, problems

_FUSED = """
extern "C" __global__ void field(const double *x, int side, const double *__restrict__ scales,
                                 const double2 *__restrict__ weights, int angles, double2 *out) {
    int pixel = blockIdx.x * blockDim.x + threadIdx.x;
    if (pixel >= side * side)
        return;
    double r = hypot(x[pixel / side], x[pixel % side]);
    double2 sum = {0, 0};
    for (int k = 0; k < angles; k++) {
        double bessel = j0(r * scales[k]);
        double2 weight = weights[k];
        sum.x += weight.x * bessel;
        sum.y += weight.y * bessel;
    }
    out[pixel] = sum;
}"""


def bessel_row(work: str, k: Any, device: str, guard: bool = True) -> Row:
    def call() -> Any:
        where = "cpu" if device == "cpu" else None
        options = {"guard": guard, "device": where, **problems.BESSEL_TOLERANCES}
        return gpuint.quad(problems.bessel, 0, 1, (k,), **options)

    seconds, result = measure_ours(call, device)
    assert result.success, result.message
    error = checked_error(result.value, problems.bessel_integral(np.asarray(k)), 1e-10, 1)
    return Row(
        f"2^20 Bessel integrals by `quad`, {work}", seconds, None, {}, error, scratch(call, device)
    )


def quad_loop_seconds() -> float:
    """Time SciPy on an evenly spread sample of the wavenumbers, and scale that to them all."""
    step = 512
    sample = problems.WAVENUMBERS[step // 2 :: step]
    quad = functools.partial(integrate.quad, problems.bessel, 0, 1, epsabs=1e-10, epsrel=1e-10)
    seconds, values = measure_numpy(lambda: [quad(args=(k,))[0] for k in sample.tolist()])
    checked_error(values, problems.bessel_integral(sample), 1e-10, 1)
    return seconds * step


def bessel_rows(device: str) -> Iterator[Row]:
    k = problems.WAVENUMBERS
    if device == "cpu":
        with one_thread():
            row = bessel_row("one thread", k, device)
        add_peer(row, "a loop of SciPy's quad", quad_loop_seconds)
    else:
        row = bessel_row("on the card", placed(k, device), device)
        on_cupy = functools.partial(children.measured, "cubature_on_cupy", SCIPY_ARRAY_API="1")
        add_peer(row, "SciPy's cubature on CuPy", on_cupy)
    yield row
    yield bessel_row("all threads" if device == "cpu" else "NumPy to NumPy", k, device)


def check_field(field: Any, x: np.ndarray) -> float:
    """Compare some pixels with the same function run by NumPy, relative to that on the axis."""
    plain = problems.microscope()
    i, j = np.random.default_rng(0).integers(0, len(x), (2, 100))
    i[0] = j[0] = len(x) // 2
    expected = [plain(*point) for point in zip(x[i], x[j], strict=True)]
    return checked_error(np.asarray(field)[i, j], expected, 1e-10, abs(plain(0, 0)))


def fused_seconds(x: np.ndarray) -> float:
    """Time a kernel with a thread for each pixel. Its tables are made outside the timing."""
    import cupy

    kernel, side = cupy.RawKernel(_FUSED, "field"), len(x)
    scales, weights = map(cupy.asarray, problems.microscope_tables())
    inputs = (cupy.asarray(x), np.int32(side), scales, weights, np.int32(len(scales)))

    def call() -> Any:
        field = cupy.empty((side, side), np.complex128)
        kernel(((side * side + 255) // 256,), (256,), (*inputs, field))
        return field

    seconds, field = measure(call, cupy.cuda.Stream.null.synchronize)
    check_field(field.get(), x)
    return seconds


def numpy_field_seconds(x: np.ndarray) -> float:
    """Time NumPy at its best: the tables made once, and then a pixel at a time, in the cache."""

    def call() -> np.ndarray:
        scales, weights = problems.microscope_tables()
        parts, radii = np.array([weights.real, weights.imag]), np.hypot(x[:, None], x)
        sums = [np.einsum("ck,k", parts, special.j0(r * scales)) for r in radii.flat]
        return np.array(sums).view(complex).reshape(radii.shape)

    seconds, field = measure_numpy(call)
    check_field(field, x)
    return seconds


def field_row(work: str, x: np.ndarray, device: str) -> Row:
    there = placed(x, device)
    field = gpuint.vectorize(problems.microscope())
    call = functools.partial(field, there[:, None], there, device=device)
    seconds, result = measure_ours(call, device)
    work = f"`vectorize`, microscope {len(x)}², 10,000 angles, {work}"
    return Row(work, seconds, None, {}, check_field(result, x), scratch(call, device))


def field_rows(device: str) -> Iterator[Row]:
    if device != "cpu":
        row = field_row("on the card", X, device)
        add_peer(row, "a hand-fused kernel", lambda: fused_seconds(X))
        yield row
        return
    coarse = X[::48].copy()
    with one_thread():
        row = field_row("one thread", coarse, device)
    add_peer(row, "NumPy", lambda: numpy_field_seconds(coarse))
    yield row


def cubatures_row(device: str) -> Row:
    power = 14 if device == "cpu" else 18
    widths = np.linspace(1, 3, 2**power)
    there = placed(widths, device)

    def call() -> Any:
        return gpuint.cubature(problems.gaussian, 0, [1, 1, 1], (there,), device=device)

    def scipy_seconds() -> float:
        step = len(widths) // 256
        sample = widths[step // 2 :: step]
        seconds, result = measure_numpy(
            lambda: integrate.cubature(
                lambda x: problems.gaussian(x[:, None], sample), [0] * 3, [1] * 3, rtol=1e-6
            )
        )
        checked_error(result.estimate, problems.gaussian_integral(3, sample), 1e-6)
        return seconds * step

    seconds, result = measure_ours(call, device)
    assert result.success, result.message
    error = checked_error(result.value, problems.gaussian_integral(3, widths), 1e-6)
    row = Row(f"2^{power} 3-D Gaussians by `cubature`", seconds, None, {}, error)
    row.scratch = scratch(call, device)
    add_peer(row, "SciPy's cubature on the CPU", scipy_seconds)
    return row


def cheap_row(device: str) -> Row:
    x, y = np.random.default_rng(0).random((2, 2**26))
    inputs, some = (placed(x, device), placed(y, device)), slice(None, None, 4099)
    expected = 2.5 * x[some] + np.sin(y[some])
    ours = gpuint.vectorize(lambda x, y: 2.5 * x + np.sin(y))
    call = functools.partial(ours, *inputs, device=device)

    def fuse_seconds() -> float:
        import cupy

        @cupy.fuse()
        def fused(x: Any, y: Any) -> Any:
            return 2.5 * x + cupy.sin(y)

        theirs = cupy.asarray(x), cupy.asarray(y)
        seconds, result = measure(lambda: fused(*theirs), cupy.cuda.Stream.null.synchronize)
        checked_error(result[some].get(), expected, 1e-15)
        return seconds

    seconds, result = measure_ours(call, device)
    row = Row("`vectorize`, a x + sin(y), 2^26", seconds, scratch=scratch(call, device))
    row.error = checked_error(result[some], expected, 1e-15)
    if device == "cpu":
        row.floor = floors.threaded_add(x, y)
        add_peer(row, "NumPy", lambda: measure_numpy(lambda: 2.5 * x + np.sin(y))[0])
    else:
        row.floor = floors.gpu_copy(3 * x.nbytes)
        add_peer(row, "cupy.fuse", fuse_seconds)
    return row


def repeat_field_row(angles: int, device: str) -> Row:
    """Time one pixel at a new defocus each time. The floor is the function's own NumPy work."""
    theta, numbers = np.linspace(0, problems.ALPHA, angles), itertools.count(12.0, 1e-3)
    x = placed(np.array([30.0]), device)

    def call() -> tuple[Any, Any]:
        field = problems.microscope(next(numbers), theta)
        return field, gpuint.vectorize(field)(x, x, device=device)

    seconds, (field, result) = measure_ours(call, device)
    floor, _ = measure(lambda: (problems.pupil(theta, next(numbers)), np.sin(theta)))
    error = checked_error(result, field(30.0, 30.0), 1e-12)
    return Row(f"repeat call: one pixel, {angles:,} angles", seconds, floor, {}, error)


def repeat_quad_row(device: str) -> Row:
    """Time an integral of one panel, with a new captured number each time."""
    numbers = itertools.count(2.0, 1e-5)

    def call() -> tuple[float, Any]:
        k = next(numbers)
        return k, gpuint.quad(lambda r: problems.bessel(r, k), 0, 1, device=device)

    seconds, (k, result) = measure_ours(call, device)
    error = checked_error(result.value, problems.bessel_integral(k), 1e-10)
    row = Row("a batch of one: a small `quad`", seconds, error=error)
    theirs = functools.partial(integrate.quad, problems.bessel, 0, 1, (k,), epsabs=0, epsrel=1e-10)
    add_peer(row, "SciPy's quad on the CPU", lambda: measure(theirs)[0])
    return row


def run(device: str) -> Iterator[Row]:
    yield from bessel_rows(device)
    yield from field_rows(device)
    yield cubatures_row(device)
    yield cheap_row(device)
    yield repeat_quad_row(device)


def more(device: str) -> Iterator[Row]:
    yield bessel_row("`guard=False`", placed(problems.WAVENUMBERS, device), device, guard=False)
    yield from (repeat_field_row(angles, device) for angles in (10_000, 100))
    for name in children.FIRST_CALLS:  # NVRTC has a cache of its own
        seconds = children.measured("first_call", name, device, CUDA_CACHE_DISABLE="1")
        yield Row(f"first call, empty cache: {name}", seconds)
