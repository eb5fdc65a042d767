"""SciPy's exponential and elliptic integrals, and Lambert's W."""
