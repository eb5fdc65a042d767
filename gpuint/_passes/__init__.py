"""From a graph to a graph. `simplify` runs the passes in order."""
