"""`trapz`, `simpson` and their running integrals."""
