"""The records of the special functions, by family. They become members of `Op`."""

from gpuint._ir.special import bessel, error_function, gamma, integrals, polynomials

RECORDS = {
    name: record
    for family in (bessel, error_function, gamma, integrals, polynomials)
    for name, record in family.RECORDS.items()
}
