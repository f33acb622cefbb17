"""Array kernels. They know nothing of xarray or dask."""
