"""From a graph to C. `emit` writes the header, with the other modules' help."""
