"""Rigs, which move through the scene and carry sensors."""
