"""numpy.linalg on small traced matrices, written out. Importing this adds to `values.FUNCTIONS`.

Up to three rows it uses cofactors, since the guard would take each change of pivot for a jump. With
compensated cofactors, that is as accurate as elimination, which serves for more rows.
"""

import functools
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._trace import arrays, complexes, raising, scalars
from gpuint._trace.numpy_api import provides
from gpuint._trace.reductions import with_axes
from gpuint._trace.scalars import ONE, ZERO, Exact, Real, tnp
from gpuint._trace.substitutes import replaces
from gpuint._trace.values import FUNCTIONS, Scalar, TracedComplex, Value

MAX_ROWS = 12
_MOST_FOR_COFACTORS = 3

Rows = list[list[Value]]


def _square(graph: Graph, a: object, name: str) -> Value:
    a = with_axes(graph, a, f"calls numpy.linalg.{name} on")
    if a.ndim < 2 or a.shape[-1] != a.shape[-2] or not a.size:
        raise np.linalg.LinAlgError(f"{name} is given shape {a.shape}, but needs a square matrix")
    if a.shape[-1] > MAX_ROWS:
        raise blame.refuse(
            f"calls numpy.linalg.{name} on a traced matrix of {a.shape[-1]} rows, but the limit is "
            f"{MAX_ROWS}. Factor what is constant outside the function"
        )
    return a if a.dtype.kind == "c" else a.astype(float)


def _rows(a: Value) -> Rows:
    """Return the entries of a matrix. Those of a stack of matrices are arrays."""
    a = arrays.unroll(a, [-2, -1])
    return [[a[..., i, j] for j in range(a.shape[-1])] for i in range(a.shape[-2])]


def _matrix(graph: Graph, rows: Rows) -> Value:
    shape = np.broadcast_shapes(*(entry.shape for row in rows for entry in row))
    full = [[tnp.broadcast_to(x, shape) if x.shape != shape else x for x in row] for row in rows]
    return arrays.stack(graph, [arrays.stack(graph, row, -1) for row in full], -2)


def _size(z: Value) -> Value:
    return abs(z.real) + abs(z.imag) if z.dtype.kind == "c" else abs(z)


def _eliminate(rows: Rows) -> Value:
    """Make rows upper triangular, by partial pivoting. Returns the sign of the permutation."""
    sign = arrays.lift(rows[0][0].graph, ONE)
    for k in range(len(rows) - 1):
        for i in range(k + 1, len(rows)):
            swaps = _size(rows[i][k]) > _size(rows[k][k])
            for j in range(k, len(rows[k])):
                upper, lower = rows[k][j], rows[i][j]
                rows[k][j], rows[i][j] = (
                    tnp.where(swaps, lower, upper),
                    tnp.where(swaps, upper, lower),
                )
            sign = tnp.where(swaps, -sign, sign)
        pivot = tnp.where(rows[k][k] == ZERO, ONE, rows[k][k])  # 0 only if all below it are
        for row in rows[k + 1 :]:
            factor = row[k] / pivot
            for j in range(k + 1, len(row)):
                row[j] = row[j] - factor * rows[k][j]
    return sign


def _dot(*pairs: tuple[Real, Real]) -> Real:
    errors = [scalars.operate(Op.PRODUCT_ERROR, *pair) for pair in pairs]
    return scalars.compensated_sum([a * b for a, b in pairs], errors)


def _cross(a: Scalar, b: Scalar, c: Scalar, d: Scalar) -> Scalar:
    """Return a b - c d, however nearly it cancels."""
    if type(a) is type(b) is type(c) is type(d) is Real:
        return _dot((a, b), (-c, d))
    (p, q), (r, s), (t, u), (v, w) = map(complexes.parts, (a, b, c, d))
    re = _dot((p, r), (-q, s), (-t, v), (u, w))
    return TracedComplex(re, _dot((p, s), (q, r), (-t, w), (-u, v)))


def _cofactor(rows: Rows, i: int, j: int) -> Value:
    if len(rows) == 1:
        return tnp.ones_like(rows[0][0])
    if len(rows) == 2:
        return -rows[1 - i][1 - j] if i != j else rows[1 - i][1 - j]
    corners = [rows[(i + p) % 3][(j + q) % 3] for p, q in ((1, 1), (2, 2), (1, 2), (2, 1))]
    return arrays.elementwise(rows[0][0].graph, _cross, corners)


def _total(terms: Iterable[Value]) -> Value:
    return functools.reduce(operator.add, terms)


def _factors(graph: Graph, a: Value) -> list[Value]:
    """Return numbers whose product is the determinant."""
    rows = _rows(a)
    if len(rows) > _MOST_FOR_COFACTORS:
        return [_eliminate(rows), *(row[k] for k, row in enumerate(rows))]
    return [_total(x * _cofactor(rows, 0, j) for j, x in enumerate(rows[0]))]


@provides("numpy.linalg.det")
def _det(graph: Graph, a: object) -> Value:
    return functools.reduce(operator.mul, _factors(graph, _square(graph, a, "det")))


@provides("numpy.linalg.slogdet")
def _slogdet(graph: Graph, a: object) -> Any:
    factors = _factors(graph, _square(graph, a, "slogdet"))
    signs = (
        tnp.sign(x) if x.dtype.kind != "c" else tnp.where(x == ZERO, x, x / abs(x)) for x in factors
    )
    logarithm = _total(tnp.log(abs(x)) for x in factors)
    return type(np.linalg.slogdet([[1.0]]))(functools.reduce(operator.mul, signs), logarithm)


def _solved(graph: Graph, a: Value, b: Value) -> Value:
    n, error = a.shape[-1], np.linalg.LinAlgError("Singular matrix")
    if n <= _MOST_FOR_COFACTORS:
        (det,), rows, right = _factors(graph, a), _rows(a), _rows(b)
        raising.fail_where(det * Exact(2.0**-53) == ZERO, error)  # or has lost digits by underflow
        adjugate = [[_cofactor(rows, i, j) for i in range(n)] for j in range(n)]
        columns = [*zip(*right, strict=True)]
        return _matrix(
            graph, [[_total(map(operator.mul, u, v)) / det for v in columns] for u in adjugate]
        )
    rows = [left + right for left, right in zip(_rows(a), _rows(b), strict=True)]
    _eliminate(rows)
    is_singular = functools.reduce(operator.or_, (rows[k][k] == ZERO for k in range(n)))
    raising.fail_where(is_singular, error)
    for k in reversed(range(n)):
        for j in range(n, len(rows[k])):
            known = (rows[k][i] * rows[i][j] for i in range(k + 1, n))
            rows[k][j] = functools.reduce(operator.sub, known, rows[k][j]) / rows[k][k]
    return _matrix(graph, [row[n:] for row in rows])


@provides("numpy.linalg.solve")
def _solve(graph: Graph, a: object, b: object) -> Value:
    b = with_axes(graph, b, "calls numpy.linalg.solve on")
    if not arrays.holds_traced(a) and (matrix := arrays.as_data(a)).ndim == 2:
        return _by_inverse(matrix, b)
    a = _square(graph, a, "solve")
    if not b.ndim or b.shape[-min(b.ndim, 2)] != a.shape[-1]:
        raise ValueError(f"solve is given shapes {a.shape} and {b.shape}, which do not fit")
    return _solved(graph, a, b[:, None])[..., 0] if b.ndim == 1 else _solved(graph, a, b)


def _by_inverse(a: arrays.Operand, b: Value) -> Value:
    """Solve with a constant matrix of any size: by its inverse, and one step of refinement."""
    inverse = np.linalg.inv(np.asarray(a))
    x = tnp.matmul(inverse, b)
    return x + tnp.matmul(inverse, b - tnp.matmul(a, x))


@provides("numpy.linalg.inv")
def _inv(graph: Graph, a: object) -> Value:
    a = _square(graph, a, "inv")
    n = a.shape[-1]
    identity = [[arrays.lift(graph, Exact(i == j)) for j in range(n)] for i in range(n)]
    return _solved(graph, a, _matrix(graph, identity))


@provides("numpy.linalg.cholesky")
def _cholesky(graph: Graph, a: object, *, upper: bool = False) -> Value:
    a = _square(graph, a, "cholesky")
    rows = _rows(_adjoint(a) if upper else a)
    for i, row in enumerate(rows):
        for j in range(i + 1):
            products = (row[k] * tnp.conj(rows[j][k]) for k in range(j))
            rest = functools.reduce(operator.sub, products, row[j])
            if j == i:
                error = np.linalg.LinAlgError("Matrix is not positive definite")
                raising.fail_where(rest.real <= ZERO, error)
            row[j] = tnp.sqrt(rest.real) if j == i else rest / rows[j][j]
        row[i + 1 :] = [arrays.lift(graph, ZERO)] * (len(rows) - i - 1)
    lower = _matrix(graph, rows).astype(a.dtype)
    return _adjoint(lower) if upper else lower


def _adjoint(a: Value) -> Value:
    return tnp.conj(tnp.swapaxes(a, -1, -2))


def _replace_scipys(name: str, **defaults: object) -> None:
    """Trace scipy.linalg's namesake, whose options are only hints unless `defaults` has them."""

    @replaces("scipy.linalg", name)
    def substitute(graph: Graph, *given: object, **options: object) -> object:
        for hint in ("overwrite_a", "overwrite_b", "check_finite"):
            options.pop(hint, None)
        if options.keys() - defaults or len(given) > 1 + (name == "solve"):
            raise blame.refuse(f"passes options to scipy.linalg.{name}. Use numpy.linalg.{name}")
        upper = {"upper": not (defaults | options)["lower"]} if defaults else {}
        return FUNCTIONS[f"numpy.linalg.{name}"](graph, *given, **upper)


for _name in ("solve", "inv", "det"):
    _replace_scipys(_name)
_replace_scipys("cholesky", lower=False)
