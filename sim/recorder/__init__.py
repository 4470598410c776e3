"""Runs a simulation into a recording, and verifies the result."""
