"""The ray back ends that need no Blender, and helpers for those that do."""
