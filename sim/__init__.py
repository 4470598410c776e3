"""The models. Nothing in this package imports bpy."""
