"""From a Python function to C source, in three steps that meet only in `graph`.

Tracing (`tracing`, and every module not named here) calls the function on the stand-ins of `values`
and records a graph. `simplify` decides what is computed where, and `emit`, with `statements` and
`enclosure`, writes that as C. `program` runs the last two steps once for each new graph.
"""
