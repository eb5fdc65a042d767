"""From a Python function to C source, in three steps that meet only in `graph`.

Tracing (`tracing`, and every module not named here) calls the function on the stand-ins of `values`
and records a graph. `simplify`, with `derivatives`, `kept`, `lines` and `switches`, decides what is
computed where. `emit`, with `emit_rule`, `emit_system`, `statements` and `enclosure`, writes that
as C. `program` takes the last two steps once for each new graph, and `gpuint._runs` launches it.
"""
