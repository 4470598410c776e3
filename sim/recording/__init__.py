"""A recording's files: their layout, and how they are written and read."""
