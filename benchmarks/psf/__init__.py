"""Point-spread functions."""
