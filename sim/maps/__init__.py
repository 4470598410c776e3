"""Rasters in any CRS, brought into the scene's metres."""
