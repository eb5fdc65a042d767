"""The intermediate representation (IR): the graph, its operations and its diagnostics."""
