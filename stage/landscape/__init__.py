"""Streamed ground and plants, and levels of detail, in Blender."""
