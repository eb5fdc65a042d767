"""numpy.linalg on small traced matrices, written out. Importing this adds to `values.FUNCTIONS`.

Up to three rows it uses cofactors, since the guard would take each change of pivot for a jump. In
twice the precision they are as stable as elimination, which serves for more rows.
"""

import operator
from collections.abc import Iterable, Sequence
from functools import partial, reduce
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
_BY_COFACTORS = (2, 3)  # rows
_NO_DETERMINANT = "Singular matrix, or one whose determinant needs other units to fit float64"

Rows = list[list[Value]]
Wide = tuple[Value, Value]  # a rounded number, and what the rounding has taken from it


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


def _total(terms: Iterable[Value]) -> Value:
    return reduce(operator.add, terms)


def _real_dot(*pairs: tuple[Real, Real]) -> tuple[Real, Real]:
    errors = [scalars.operate(Op.PRODUCT_ERROR, a, b) for a, b in pairs]
    total, error = scalars.sum_with_error([a * b for a, b in pairs], errors)
    return total + error, scalars.operate(Op.SUM_ERROR, total, error)


def _scalar_dot(part: int, *factors: Scalar) -> Scalar:
    """Return a b + c d + ... as it is rounded, or for part 1 the error of that."""
    if all(type(x) is Real for x in factors):
        reals = [complexes.parts(x)[0] for x in factors]
        return _real_dot(*zip(reals[::2], reals[1::2], strict=True))[part]
    re, im = [], []
    for a, b in zip(factors[::2], factors[1::2], strict=True):
        (p, q), (r, s) = complexes.parts(a), complexes.parts(b)
        re += [(p, r), (-q, s)]
        im += [(p, s), (q, r)]
    return TracedComplex(_real_dot(*re)[part], _real_dot(*im)[part])


def _dot(*factors: Value) -> Wide:
    """Return a b + c d + ..., however nearly it cancels."""
    graph = factors[0].graph
    high, low = (arrays.elementwise(graph, partial(_scalar_dot, k), factors) for k in (0, 1))
    return high, low


def _cofactor(rows: Rows, i: int, j: int) -> Wide:
    if len(rows) == 3:
        a, b, c, d = (rows[(i + p) % 3][(j + q) % 3] for p, q in ((1, 1), (2, 2), (1, 2), (2, 1)))
        return _dot(a, b, -c, d)
    entry = rows[1 - i][1 - j]
    return -entry if i != j else entry, arrays.lift(entry.graph, ZERO)


def _expanded(cofactors: Sequence[Wide], column: Sequence[Value]) -> Value:
    """Return a determinant, given one of its columns with their cofactors."""
    pairs = [*zip(cofactors, column, strict=True)]
    high, low = _dot(*(factor for (high, _), x in pairs for factor in (high, x)))
    return high + (low + _total(error * x for (_, error), x in pairs)) if len(pairs) > 2 else high


def _determinant(rows: Rows) -> Value:
    return _expanded([_cofactor(rows, i, 0) for i in range(len(rows))], [row[0] for row in rows])


def _is_out_of_range(det: Value) -> Value:
    """Say whether a determinant is 0, has lost digits by underflow, or has overflowed."""
    return tnp.logical_or(det * Exact(2.0**-53) == ZERO, tnp.isinf(det))


def _pivots(a: Value) -> list[Value]:
    """Return numbers whose product is the determinant."""
    rows = _rows(a)
    return [_eliminate(rows), *(row[k] for k, row in enumerate(rows))]


@provides("numpy.linalg.det")
def _det(graph: Graph, a: object) -> Value:
    a = _square(graph, a, "det")
    is_small = a.shape[-1] in _BY_COFACTORS
    return _determinant(_rows(a)) if is_small else reduce(operator.mul, _pivots(a))


def _sign_and_logarithm(factors: list[Value]) -> list[Value]:
    signs = (
        tnp.sign(x) if x.dtype.kind != "c" else tnp.where(x == ZERO, x, x / abs(x)) for x in factors
    )
    return [reduce(operator.mul, signs), _total(tnp.log(abs(x)) for x in factors)]


@provides("numpy.linalg.slogdet")
def _slogdet(graph: Graph, a: object) -> Any:
    a = _square(graph, a, "slogdet")
    parts = _sign_and_logarithm(_pivots(a))
    if a.shape[-1] in _BY_COFACTORS:  # pivots serve only where the determinant is no float64
        det = _determinant(_rows(a))
        choose = partial(tnp.where, _is_out_of_range(det) | tnp.isnan(det))
        parts = [*map(choose, parts, _sign_and_logarithm([det]))]
    return type(np.linalg.slogdet([[1.0]]))(*parts)


def _solved(graph: Graph, a: Value, b: Value) -> Value:
    n = a.shape[-1]
    if n in _BY_COFACTORS:
        rows, columns = _rows(a), [*zip(*_rows(b), strict=True)]
        det = _determinant(rows)
        raising.fail_where(_is_out_of_range(det), np.linalg.LinAlgError(_NO_DETERMINANT))
        adjugate = [[_cofactor(rows, i, j) for i in range(n)] for j in range(n)]
        return _matrix(graph, [[_expanded(u, v) / det for v in columns] for u in adjugate])
    rows = [left + right for left, right in zip(_rows(a), _rows(b), strict=True)]
    _eliminate(rows)
    is_singular = reduce(operator.or_, (rows[k][k] == ZERO for k in range(n)))
    raising.fail_where(is_singular, np.linalg.LinAlgError("Singular matrix"))
    for k in reversed(range(n)):
        for j in range(n, len(rows[k])):
            known = (rows[k][i] * rows[i][j] for i in range(k + 1, n))
            rows[k][j] = reduce(operator.sub, known, rows[k][j]) / rows[k][k]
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
            rest = reduce(operator.sub, products, row[j])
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
