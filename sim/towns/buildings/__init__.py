"""Buildings as closed meshes, from their outlines and tags."""
