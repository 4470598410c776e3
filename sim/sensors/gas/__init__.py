"""Sensors of gas and wind."""
