"""Rebuilding a surface on a lattice: flooding, contouring and merging."""
