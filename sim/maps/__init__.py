"""Raster and vector maps from files and servers, and their coordinate systems."""
