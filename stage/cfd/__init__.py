"""Preparing a Blender scene for CFD. The user's objects are only read."""
