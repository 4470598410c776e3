"""Helpers for Blender's data: properties, meshes, nodes, units and undo."""
