"""Occupancy grids, the objects on them, and the free space between the objects."""
