"""Quasi-Monte Carlo."""
