"""The command line, its demo, and the report on this machine."""
