"""Models from files as objects, objects as COLLADA, and simplifying meshes."""
