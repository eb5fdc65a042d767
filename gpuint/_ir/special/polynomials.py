"""Records of the orthogonal polynomials."""

from gpuint._ir.records import Operation

RECORDS: dict[str, Operation] = {}
