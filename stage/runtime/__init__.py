"""The Blender program itself: finding, loading and starting it. This loads without bpy."""
