"""Helpers for Blender's data: properties, generated objects, meshes, nodes, units and undo."""
