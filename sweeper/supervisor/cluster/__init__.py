"""Places sessions on a Dask cluster. Imported only with `--scheduler`, and by its hosts."""
