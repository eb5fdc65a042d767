"""SciPy's orthogonal polynomials."""
