"""The second trace of a call in which `ode.solve` has met a stiff system: see csrc/ode/entry.h."""

import contextvars

with_rodas = contextvars.ContextVar("with_rodas", default=False)  # whether this is that trace


class StiffError(Exception):
    """Ends a launch that needs it. The driver catches this."""
