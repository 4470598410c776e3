"""Comparing two clouds over the ground that both cover, as figures and as a page."""
