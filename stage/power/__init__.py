"""Power lines as objects."""
