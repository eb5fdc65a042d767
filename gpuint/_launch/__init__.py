"""From a trace to its results: plans and their cache, placing, and launching."""
