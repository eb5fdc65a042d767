"""Devices and the arrays on them: inputs, exchange with other libraries, and placement."""
