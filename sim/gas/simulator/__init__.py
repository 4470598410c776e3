"""Simulates a gas leak with the filament model."""
