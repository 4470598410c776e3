"""The sun and the sky."""
