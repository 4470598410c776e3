"""The position of the sun."""
