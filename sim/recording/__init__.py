"""The files of a recording: their layout, and how they are written and read."""
