"""Records of the exponential and elliptic integrals, and of Lambert's W."""

from gpuint._ir.records import Operation

RECORDS: dict[str, Operation] = {}
