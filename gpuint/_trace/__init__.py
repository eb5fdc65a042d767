"""From a Python function to a graph. `tracing` leads, and nothing here knows a subject."""
