"""Everything that reads or writes Blender data. Only the main thread may call it."""
