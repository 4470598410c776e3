"""Writes the HTML report of a recording."""
