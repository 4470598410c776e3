"""Where plants stand, and the built-in plants."""
