"""Whole public calls, timed beside their peers and the hardware's floor: `make bench`."""
