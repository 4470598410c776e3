"""Planned paths as curves."""
