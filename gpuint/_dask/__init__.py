"""What all of Dask's tasks share: see docs/dask.md. It is imported only once Dask has been."""
