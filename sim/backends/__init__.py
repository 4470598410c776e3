"""The ray back ends that need no Blender, and helpers for the back ends that use its renderers."""
