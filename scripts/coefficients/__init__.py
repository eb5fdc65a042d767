"""Each module here that names a HEADER derives its `tables()`."""
