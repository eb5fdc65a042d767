"""Poisson's difference equations, solved by SciPy's sparse factorisation and by its transforms."""

import math

import numpy as np
from scipy import fft, sparse
from scipy.sparse.linalg import spsolve


def as_pairs(mode, count):
    """Return the low and the high mode of each axis."""
    entries = [mode] * count if isinstance(mode, str) else mode
    return [(entry, entry) if isinstance(entry, str) else entry for entry in entries]


def free_cells(shape, mode):
    return tuple(
        slice(int(low == "fixed"), n - (high == "fixed"))
        for n, (low, high) in zip(shape, as_pairs(mode, len(shape)), strict=True)
    )


def second_difference(n, wraps):
    """Return minus the second difference on a path or a ring of cells."""
    cells = sparse.identity(n, format="csr")
    links = cells[np.roll(range(n), -1)] - cells if wraps else cells[1:] - cells[:-1]
    return links.T @ links


def solved_directly(rhs, u0, steps, mode="fixed"):
    """With no fixed edge, one cell is pinned, and then the mean is made that of `u0`."""
    shape, matrix = u0.shape, 0
    for axis, (ends, step) in enumerate(zip(as_pairs(mode, u0.ndim), steps, strict=True)):
        second = second_difference(shape[axis], "wrap" in ends) / step**2
        before, after = (sparse.identity(math.prod(s)) for s in (shape[:axis], shape[axis + 1 :]))
        matrix += sparse.kron(before, sparse.kron(second, after))
    is_free = np.zeros(shape)
    is_free[free_cells(shape, mode)] = 1
    is_free, is_singular = is_free.ravel(), is_free.all()
    is_free[0] *= not is_singular
    matrix = sparse.diags(is_free) @ matrix + sparse.diags(1 - is_free)
    u = spsolve(matrix.tocsc(), np.where(is_free, rhs.ravel(), u0.ravel())).reshape(shape)
    return u + (u0.mean() - u.mean()) * is_singular


def solved_by_transforms(rhs, steps, modes):
    """Solve for u0 = 0, with one mode for each axis."""
    transforms = {
        "fixed": (lambda v, k: fft.dst(v, 1, axis=k), lambda v, k: fft.idst(v, 1, axis=k)),
        "reflect": (lambda v, k: fft.dct(v, axis=k), lambda v, k: fft.idct(v, axis=k)),
        "wrap": (lambda v, k: fft.fft(v, axis=k), lambda v, k: fft.ifft(v, axis=k)),
    }
    u, free = np.zeros(rhs.shape), free_cells(rhs.shape, modes)
    values, parts = rhs[free], []
    for axis, (n, step, mode) in enumerate(zip(values.shape, steps, modes, strict=True)):
        k = np.arange(n)
        turns = {"fixed": (k + 1) / (n + 1) / 2, "reflect": k / n / 2, "wrap": fft.fftfreq(n)}[mode]
        parts.append((2 * np.sin(np.pi * turns) / step) ** 2)
        values = transforms[mode][0](values, axis)
    eigenvalues = sum(np.ix_(*parts))
    values = values / np.where(eigenvalues > 0, eigenvalues, np.inf)
    for axis, mode in enumerate(modes):
        values = transforms[mode][1](values, axis)
    u[free] = values.real
    return u
