"""Scattered plants as objects."""
