"""Fog, rain and dust: their settings, and what they do to light."""
