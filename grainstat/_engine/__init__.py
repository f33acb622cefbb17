"""Fitting: plans of fits, run as dask tasks."""
