"""The inputs of the demo."""
