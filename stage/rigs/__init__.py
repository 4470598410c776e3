"""Rigs and sensors as objects, and their animation."""
