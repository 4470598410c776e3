"""Ways through free cells. They know neither metres nor objects."""
