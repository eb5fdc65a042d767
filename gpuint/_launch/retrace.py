"""The second trace of a call whose first program has met what it leaves out, to be quick."""

import contextvars

# Whether this is such a trace: for a stiff system (see csrc/ode/entry.h), and for an integral with
# a singular point that moves (see gpuint/_passes/leibniz.py).
with_rodas = contextvars.ContextVar("with_rodas", default=False)
in_pieces = contextvars.ContextVar("in_pieces", default=False)


class RetraceError(Exception):
    """Ends a launch that needs one, and holds what to set. The driver catches this."""
