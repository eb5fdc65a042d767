"""Products of SciPy's sparse matrices with a traced vector."""

from typing import Any

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import arrays, sparse
from gpuint._trace.substitutes import replaces
from gpuint._trace.values import Value


@replaces("scipy.sparse", "csr_matrix.__mul__")  # for the older classes * is the matrix product
@replaces("scipy.sparse", "csr_array.__matmul__", "csr_array.dot", "coo_array.dot")
def _product(graph: Graph, matrix: Any, other: object) -> Value:
    vector = arrays.lift(graph, other)
    if matrix.ndim != 2 or vector.ndim != 1:
        raise blame.refuse(
            f"multiplies a sparse matrix by an array of shape {vector.shape}, where only a vector "
            "can be traced. Use ravel(), or the matrix's toarray()"
        )
    if matrix.shape[1] != vector.size:
        raise ValueError(f"a sparse matrix of shape {matrix.shape} meets {vector.size} values")
    entries = matrix.tocsr().tocoo()  # by rows
    return sparse.by_entries(graph, matrix.shape[0], entries.row, entries.col, entries.data, vector)
