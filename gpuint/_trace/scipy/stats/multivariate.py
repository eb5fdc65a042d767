"""scipy.stats.multivariate_normal. SciPy checks the shapes, and factors a fixed covariance."""

import functools
import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np

from gpuint._ir.graph import Graph
from gpuint._trace import arrays, raising
from gpuint._trace.scalars import INF, ZERO
from gpuint._trace.scipy.stats.methods import refuse
from gpuint._trace.scipy.stats.operands import Operand, is_traced, operand, where
from gpuint._trace.substitutes import replaces

_NAME = "scipy.stats.multivariate_normal"
_LOG_2PI = math.log(2 * math.pi)
# SciPy takes for 0 an eigenvalue below this share of the largest, and so a distance from the
# support below the second.
_LEAST_EIGENVALUE, _LEAST_DISTANCE = 1e6 * 2.0**-52, 1e9 * 2.0**-52


class _Covariance(NamedTuple):
    """What a density needs of one. The functions take deviations from the mean."""

    log_determinant: Operand  # of 2 pi times it, within the support
    distance: Callable[[Operand], Operand]  # the square of Mahalanobis's
    is_outside: Callable[[Operand], Operand] = lambda deviation: False


def _squares(vectors: Operand) -> Operand:
    return np.sum(vectors * vectors, axis=-1)


def _fixed(cov: Any) -> _Covariance:
    """Take one of SciPy's Covariance objects."""
    size = cov.shape[-1]
    whitening, constant = cov.whiten(np.eye(size)), cov.rank * _LOG_2PI + cov.log_pdet
    if cov.rank == size == np.count_nonzero(whitening):  # diagonal, which spares a long product
        weights = _squares(whitening)
        return _Covariance(constant, lambda deviation: np.sum(deviation**2 * weights, axis=-1))
    regular = _Covariance(constant, lambda deviation: _squares(deviation @ whitening))
    if cov.rank == size:
        return regular
    values, vectors = np.linalg.eigh(cov.covariance)
    null = vectors[:, : size - cov.rank]
    reach = 0 if type(cov).__name__ == "CovViaDiagonal" else _LEAST_DISTANCE * values[-1]
    return regular._replace(is_outside=lambda deviation: _squares(deviation @ null) > reach**2)


def _diagonal(variances: Operand, allow_singular: bool) -> _Covariance:
    if not allow_singular:
        constant = np.sum(np.log(variances) + _LOG_2PI)
        return _Covariance(constant, lambda deviation: np.sum(deviation**2 / variances, axis=-1))
    largest = np.max(abs(variances))
    is_null = abs(variances) <= _LEAST_EIGENVALUE * largest
    return _Covariance(
        np.sum(where(is_null, ZERO, np.log(variances) + _LOG_2PI)),
        lambda deviation: np.sum(where(is_null, ZERO, deviation**2 / variances), axis=-1),
        lambda deviation: np.sqrt(_squares(deviation * is_null)) > _LEAST_DISTANCE * largest,
    )


def _dense(matrix: Operand, allow_singular: bool) -> _Covariance:
    """Take the lower triangle of a traced matrix. An element fails if that is singular."""
    factor, size = np.linalg.cholesky(matrix), len(matrix)

    def distance(deviation: Operand) -> Operand:
        white: list[Operand] = []
        for i in range(size):
            rest = functools.reduce(
                np.subtract, [factor[i, j] * white[j] for j in range(i)], deviation[..., i]
            )
            white.append(rest / factor[i, i])
        return functools.reduce(np.add, [each * each for each in white])

    constant = 2 * np.sum(np.log(np.diagonal(factor))) + size * _LOG_2PI
    if allow_singular:  # SciPy would drop a direction only if this bound on the condition is large
        condition = np.trace(matrix) * np.sum(distance(np.eye(size)))
        error = np.linalg.LinAlgError("a traced covariance is too nearly singular")
        raising.fail_where(condition * _LEAST_EIGENVALUE > 1, error)
    return _Covariance(constant, distance)


class Frozen:
    """A multivariate normal distribution, any of whose parameters may be traced."""

    def __init__(
        self,
        graph: Graph,
        mean: object = None,
        cov: Any = 1,
        allow_singular: bool = False,
        *others: object,
        **options: object,
    ) -> None:
        def traced_or_as_given(value: object) -> Any:
            return operand(graph, value, _NAME) if arrays.holds_traced(value) else value

        mean, cov = map(traced_or_as_given, (mean, cov))
        model = sys.modules["scipy.stats"].multivariate_normal(
            np.zeros(np.shape(mean)) if is_traced(mean) else mean,
            _identity(cov.shape) if is_traced(cov) else cov,
            allow_singular,
            *others,
            **options,
        )
        self._graph, self.dim = graph, model.dim
        if model.cov_object.shape != (self.dim,) * 2:
            raise ValueError(f"{_NAME} has {self.dim} dimensions, but cov has shape {cov.shape}")
        self.mean: Operand = np.ravel(mean) if is_traced(mean) else model.mean
        if not is_traced(cov):
            self._covariance = _fixed(model.cov_object)
        elif cov.ndim == 2 and self.dim > 1:
            self._covariance = _dense(cov, allow_singular)
        else:
            variances = np.full_like(arrays.arange(graph, self.dim), np.ravel(cov), float)
            self._covariance = _diagonal(variances, allow_singular)

    def logpdf(self, x: object) -> Operand:
        """Return the logarithm of the density, in SciPy's shape."""
        return _log_density(self._graph, x, self.mean, self.dim, self._covariance)

    def pdf(self, x: object) -> Operand:
        """Return the density."""
        return np.exp(self.logpdf(x))

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise refuse(sys.modules["scipy.stats"].multivariate_normal, name)


def _identity(shape: tuple[int, ...]) -> Operand:
    return np.eye(*shape) if len(shape) == 2 else np.ones(shape)


def _log_density(graph: Graph, x: Operand, mean: Operand, size: int, cov: _Covariance) -> Operand:
    x = operand(graph, x, _NAME)
    deviation = (x[:, None] if x.ndim == size == 1 else x) - mean
    if deviation.shape[-1] not in (1, size):
        raise ValueError(f"{_NAME} has {size} dimensions, but x has shape {x.shape}")
    if deviation.shape[-1] != size:
        deviation = deviation + np.zeros(size)
    y = where(
        cov.is_outside(deviation), -INF, -0.5 * (cov.log_determinant + cov.distance(deviation))
    )
    return y[tuple(0 if length == 1 else slice(None) for length in y.shape)] if y.shape else y


def _check(generator: object, method: str) -> None:
    if type(generator) is not type(sys.modules["scipy.stats"].multivariate_normal):
        raise refuse(generator, method)


@replaces("scipy.stats", "multivariate_normal.__call__.__func__")
def _freeze(graph: Graph, generator: object, /, *arguments: Any, **keywords: Any) -> Frozen:
    _check(generator, "__call__")
    return Frozen(graph, *arguments, **keywords)


def _of_generator(
    method: str, graph: Graph, generator: object, /, x: object, *arguments: Any, **keywords: Any
) -> Operand:
    _check(generator, method)
    return getattr(Frozen(graph, *arguments, **keywords), method)(x)


def _of_frozen(method: str, graph: Graph, frozen: Any, /, x: object) -> Operand:
    if type(frozen).__module__ != "scipy.stats._multivariate":
        raise refuse(frozen, method)
    y = _log_density(graph, x, frozen.mean, frozen.dim, _fixed(frozen.cov_object))
    return np.exp(y) if method == "pdf" else y


for _method in ("pdf", "logpdf"):
    _path = f"multivariate_normal.{_method}.__func__"
    replaces("scipy.stats", _path)(functools.partial(_of_generator, _method))
    _path = f"multivariate_normal_frozen.{_method}"
    replaces("scipy.stats._multivariate", _path)(functools.partial(_of_frozen, _method))
