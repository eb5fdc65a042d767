import numpy as np
import pytest
from scipy import ndimage

from gpuint import TraceError
from gpuint.stencil import correlate, derivative, evolve, jacobi, laplacian, per_step, poisson

LINE, GRID = np.arange(5.0), np.ones((4, 5))


def shift(u, *_):
    return u[1]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: correlate(1.0, [1]), ValueError, "u is 1.0, but must have at least one axis"),
        (lambda: correlate(LINE, GRID), ValueError, r"weights has shape \(4, 5\)"),
        (lambda: correlate(LINE, []), ValueError, r"weights has shape \(0,\)"),
        (lambda: correlate(LINE, ["a"]), TypeError, "weights"),
        (lambda: correlate(LINE.astype("f"), [1e300]), ValueError, "float32 cannot hold"),
        (lambda: correlate(LINE, [1], mode="periodic"), ValueError, "mode is 'periodic'.*wrap"),
        (lambda: correlate(LINE, [1], mode="one-sided"), ValueError, "mode is 'one-sided'"),
        (lambda: correlate(GRID, GRID, mode=["wrap"]), ValueError, "mode has 1 entries"),
        (lambda: correlate(LINE, [1], mode=[("wrap", "fixed")]), ValueError, "both ends"),
        (lambda: correlate(LINE, [1], cval=1j), TypeError, "the grid is real"),
        (lambda: correlate(LINE, [1], cval=[0, 1]), TypeError, "cval"),
        (lambda: correlate(LINE, [1], out=np.ones(4)), ValueError, "out has shape"),
        (lambda: derivative(LINE, 1), ValueError, "axis"),
        (lambda: derivative(LINE, order=0), ValueError, "order is 0"),
        (lambda: derivative(LINE, order=1.5), ValueError, "order"),
        (lambda: derivative(LINE, accuracy=3), ValueError, "must be even"),
        (lambda: derivative(LINE, accuracy=6), ValueError, "5 cells along axis 0.* takes 7"),
        (lambda: derivative(np.ones(99), accuracy=30), ValueError, "rounding ruins"),
        (lambda: derivative(LINE, dx=0), ValueError, "dx is 0.0"),
        (lambda: derivative(LINE, dx=LINE), ValueError, "For uneven steps"),
        (lambda: derivative(LINE.astype("f"), order=2, dx=1e-30), ValueError, "float32"),
        (lambda: derivative(LINE, x=LINE[1:]), ValueError, r"x has shape \(4,\)"),
        (lambda: derivative(LINE, x=[0, 1, 1, 2, 3]), ValueError, r"x\[1\] and x\[2\]"),
        (lambda: derivative(LINE, x=[0, 1, np.nan, 2, 3]), ValueError, r"x\[1\] and x\[2\]"),
        (lambda: derivative(LINE.astype("f"), x=[0, 1e-40, 1, 2, 3]), ValueError, "a step of x"),
        (lambda: derivative(LINE[:2], x=[0, 1], mode="fixed"), ValueError, "an uneven formula"),
        (lambda: derivative(LINE, x=LINE, dx=2), ValueError, "unused"),
        (lambda: derivative(LINE, x=LINE, mode="wrap"), ValueError, "beyond the edge"),
        (lambda: laplacian(GRID, accuracy=4), ValueError, "4 cells along axis 0"),
        (lambda: laplacian(GRID, dx=[1, 2, 3]), ValueError, "each of the 2 axes"),
        (lambda: laplacian(GRID, axes=(0, -2)), ValueError, "different"),
        (lambda: laplacian(np.ones((4,) * 4)), ValueError, "1 to 3"),
        (lambda: jacobi(1), ValueError, "broadcast to a grid"),
        (lambda: jacobi(LINE, GRID.T), ValueError, "broadcast to a grid"),
        (lambda: jacobi(GRID[:2]), ValueError, "needs 3 cells"),
        (lambda: jacobi(GRID, axes=0), ValueError, "the last axes"),
        (lambda: jacobi(GRID, rtol=np.nan), ValueError, "rtol is nan"),
        (lambda: jacobi(GRID, max_iterations=-1), ValueError, "max_iterations is -1"),
        (lambda: poisson(GRID, mode="mirror"), ValueError, "mode is 'mirror'.*'reflect'"),
        (lambda: poisson(GRID, mode=["wrap"]), ValueError, "mode has 1 entries"),
        (lambda: poisson(GRID, dx=(1, 0)), ValueError, "dx.1. is 0"),
        (lambda: poisson(GRID, rtol=-1), ValueError, "rtol is -1"),
        (lambda: evolve(None, LINE), TypeError, "must be a function"),
        (lambda: evolve(shift, LINE, -1), ValueError, "steps is -1"),
        (lambda: evolve(shift, (1, 2)), ValueError, "at least one axis"),
        (lambda: evolve(shift, ()), ValueError, "0 fields"),
        (lambda: evolve(shift, (LINE, LINE)), ValueError, "one for each of the 2 fields"),
        (lambda: evolve(shift, (LINE, LINE), out=LINE.copy()), ValueError, "out takes one"),
        (lambda: evolve(shift, LINE, args=(GRID.T,)), ValueError, r"\(5, 4\)"),
        (lambda: evolve(shift, LINE, 6, (per_step(LINE),)), ValueError, "5 values.* 6 steps"),
        (lambda: evolve(shift, LINE, mode="open"), ValueError, "mode is 'open'"),
        (lambda: evolve(shift, LINE, record=[1, 2]), TypeError, "must be a tuple"),
        (lambda: evolve(shift, LINE, record=([1.5],)), TypeError, "must hold integers"),
        (lambda: evolve(shift, LINE, record=([0, 5],)), IndexError, r"record\[0\] holds 5"),
        (lambda: evolve(shift, LINE, record=np.s_[::0]), ValueError, r"record\[0\] is slice"),
        (lambda: evolve(shift, GRID, record=np.s_[1, :2.5]), TypeError, r"record\[1\] is slice"),
        (lambda: evolve(shift, GRID, record=np.s_[..., 1]), TypeError, r"record\[0\] is Ellipsis"),
        (lambda: evolve(shift, GRID, record=([0, 1], [0, 1, 2])), ValueError, r"record\[1\] has"),
        (lambda: evolve(shift, LINE, every=0), ValueError, "every is 0"),
        (lambda: evolve(shift, LINE, every=1.5), ValueError, "every is 1.5"),
        (lambda: evolve(shift, LINE, 4, every=2, out=GRID.copy()), ValueError, "out has shape"),
        (lambda: evolve(shift, LINE, cval=(0, 1)), ValueError, "cval has 2 entries"),
        (lambda: evolve(shift, (LINE, 0j), cval=(1j, 1)), TypeError, r"cval\[0\] is 1j"),
        (lambda: evolve(shift, (LINE, 0), cval=np.eye(2)), TypeError, r"cval\[0\] is \[1"),
        (lambda: evolve(shift, LINE, 1, (LINE,) * 48), ValueError, "49 arrays.* limit is 48"),
        (lambda: evolve(lambda u: 1j * u[0], LINE), TypeError, "Make it complex"),
        (lambda: evolve(lambda u, k: u[k], LINE, 1, (LINE,)), TraceError, "is not a constant"),
        (lambda: evolve(lambda u: u[0.5], LINE), TraceError, "is no int"),
        (lambda: evolve(lambda u: u[1:], LINE), TraceError, "is no int"),
        (lambda: evolve(lambda u: u[0, 1], LINE), TraceError, "2 offsets"),
        (lambda: evolve(lambda u: u[0, 1] + u[1], GRID), TraceError, "2, as earlier"),
        (lambda: evolve(lambda u: u[65], LINE), TraceError, "limit is 64"),
        (lambda: evolve(lambda u: (2 * u)[1], LINE), TraceError, "no field"),
        (lambda: evolve(lambda u: np.roll(u * u, 1), LINE), TraceError, "roll on a single cell"),
        (lambda: evolve(lambda u: u - u.mean(), LINE), TraceError, "by their offsets"),
        (lambda: evolve(lambda u: u.T, GRID), TraceError, "transpose on a single cell"),
        (lambda: evolve(lambda u: ndimage.laplace(u), GRID), TraceError, "scipy.ndimage on a"),
        (lambda: evolve(lambda u: u[1] * LINE, LINE), ValueError, "or be in args"),
        (lambda: evolve(lambda u, v: (v, u), [LINE, LINE]), TypeError, "must be a tuple"),
        (lambda: evolve(shift, LINE, 1, [per_step(LINE)]), TypeError, "Pass a tuple"),
        (lambda: evolve(lambda u, c: c[1], LINE, 1, (2.0,)), TypeError, r"pass \[number\]"),
        (lambda: per_step(1.0), ValueError, "an axis of steps"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
