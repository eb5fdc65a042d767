"""From a Python function to C source, in three steps that meet only in `graph`.

Tracing (`tracing`, with `values`, `scalars`, `arrays`, `numpy_api`, `scipy_api`, `tables`, `rules`
and `branches`) calls the function on stand-ins, and records a graph. `simplify` decides what is
computed where, and `emit` writes that as C. `program` runs the last two once for each new graph.
"""
