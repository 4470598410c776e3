"""Planned paths as Blender curves."""
