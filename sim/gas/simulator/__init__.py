"""Simulating a leak with the filament model."""
