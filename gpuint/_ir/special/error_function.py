"""Records of the error function's kin."""

from gpuint._ir.records import ALWAYS, FOLDS, OTHER, SMOOTH, function

# fmt: off
RECORDS = {
    "DAWSN": function("x", 3, OTHER, SMOOTH, ALWAYS, [FOLDS], None, lambda y, x: 1 - 2 * x * y,
                      header="dawson"),
}
# fmt: on
