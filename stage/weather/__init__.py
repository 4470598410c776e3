"""Fog, rain and dust in rendered pictures."""
