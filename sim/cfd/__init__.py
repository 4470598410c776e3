"""Repairing any triangles into a watertight surface, and exporting it to OpenFOAM and GADEN."""
