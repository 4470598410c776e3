"""Runs in shards, on local workers or on a Dask cluster."""
