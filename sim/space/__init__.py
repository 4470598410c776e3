"""Space maps: what is where, and when, and how to get past it."""
