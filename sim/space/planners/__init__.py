"""Path planners on arrays of free cells. They know nothing of metres or objects."""
