"""Space maps, which say where objects are and when, and path planning around those objects."""
