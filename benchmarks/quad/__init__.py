"""`quad`, `cubature` and `vectorize`."""
