"""Poses, bounds, lenses, splines, colours and the regions that sensors view."""
